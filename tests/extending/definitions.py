"""One definition of each kind, as a contributor would write it, by the file that it goes in."""

OPTIMIZERS = """
DRAG = Constant("drag", "c", "Drag", "How long the push stays weak.", POSITIVE, (1, 20, "linear"))


@rule("Ramp", Family.PLAIN, "d ← t/(t + c)·d + g; θ ← θ − η·d", ("d",), {DRAG: 3.0})
def ramp(state, loss, lr, t, c):
    theta, d = state
    d = t / (t + c) * d + loss.gradient(theta)
    return theta - lr * d, d


SHORTEST = 5


def rectified(s, t, beta2, epsilon):
    longest = 2 / (1 - beta2) - 1
    length = longest - 2 * t * beta2**t / (1 - beta2**t)
    if length <= SHORTEST:
        return np.ones_like(s)
    r = ((length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)) ** 0.5
    return r * np.sqrt(1 - beta2**t) / (np.sqrt(s) + epsilon)


@rule(
    "RAdam",
    Family.ADAPTIVE,
    "m ← β₁·m + (1 − β₁)·g; s ← β₂·s + (1 − β₂)·g²; M ← m/(1 − β₁ᵗ); "
    "R ← rectified 1/√s, or 1 in the first five steps; θ ← θ − η·R·M",
    memory=("m", "s"),
    constants={BETA1: 0.9, BETA2: 0.999, EPSILON: 1e-8},
    torch="RAdam(betas=(beta1, beta2), eps=epsilon)",
    terms=lambda v: {"M": v.m / (1 - v.beta1**v.t), "R": rectified(v.s, v.t, v.beta2, v.epsilon)},
)
def radam(state, loss, lr, t, beta1, beta2, epsilon):
    theta, m, s = state
    g = loss.gradient(theta)
    m = beta1 * m + (1 - beta1) * g
    s = beta2 * s + (1 - beta2) * g * g
    return theta - lr * rectified(s, t, beta2, epsilon) * m / (1 - beta1**t), m, s
"""

SCHEDULES = """
from gdviz.engine.declarations import POSITIVE

HALF_LIFE = Constant(
    "half_life", "H", "Half-life", "Steps in which the rate halves.", POSITIVE, (9, 900, "log")
)


HALF = 0.5


@schedule("Halving", "η·0.5^(t/H)", {HALF_LIFE: 500.0})
def halving(lr, t, half_life):
    return lr * HALF ** (t / half_life)
"""

LOSSES = """
from gdviz.engine.declarations import BETWEEN

QUANTILE = Constant(
    "quantile", "τ", "Quantile", "The share of rows below the fit.", BETWEEN, (0.1, 0.9, "linear")
)


@row_loss("Quantile", {QUANTILE: 0.9}, name="quantile")
@dataclass(frozen=True)
class Pinball(PiecewiseLinearLoss):
    tau: float

    slope_formula = "sign(e)/2 + 1/2 − τ"

    def value(self, z, y, xp):
        return xp.abs(z - y) / 2 + (0.5 - self.tau) * (z - y)

    def slope(self, z, y):
        return np.sign(z - y) / 2 + 0.5 - self.tau

    def best_constant(self, y):
        return np.quantile(y, self.tau, method="inverted_cdf")


@row_loss("Poisson", name="poisson")
class Poisson(RowLoss):
    solver = Solver.NEWTON
    slope_formula, slope_is_the_error = "e", True
    prediction_formula = "exp({})"
    lowest_target = 0

    def prediction(self, z):
        return np.exp(z)

    def value(self, z, y, xp):
        return xp.exp(z) - y * z - (y - y * xp.log(y + (y == 0)))

    def slope(self, z, y):
        return np.exp(z) - y

    def curvature(self, z, y):
        return np.exp(z)

    def best_constant(self, y):
        return np.log(y.mean())


@row_loss("Cauchy", name="cauchy")
class Cauchy(RowLoss):
    solver = Solver.NONE
    slope_formula = "e/(1 + e²)"
    has_bounded_slope = True

    def value(self, z, y, xp):
        return xp.log1p((z - y) ** 2) / 2

    def slope(self, z, y):
        return (z - y) / (1 + (z - y) ** 2)

    def curvature(self, z, y):
        return (1 - (z - y) ** 2) / (1 + (z - y) ** 2) ** 2

    def best_constant(self, y):
        constant = np.median(y)
        for _round in range(20):
            constant = np.average(y, weights=1 / (1 + (constant - y) ** 2))
        return constant
"""

TRANSFORMS = '''
CAP = Constant("cap", "K", "Cap", "No slope may exceed this.", NOT_NEGATIVE, (0.01, 100, "log"))


@transform(CAP, "max(−K, min(g, K))", hindrance="each slope is capped at {cap}.")
class Capped(Wrapper):
    """Limits each part of the gradient on its own."""

    def __init__(self, loss, cap):
        self.loss, self.cap = loss, cap

    def gradient(self, theta):
        return np.maximum(-self.cap, np.minimum(self.loss.gradient(theta), self.cap))
'''

LINE_SEARCHES = """
@line_search("Growing", {ARMIJO: 0.1, SHRINK: 0.5}, (SUFFICIENT_DECREASE,), usual_trials=4)
def growing(loss, theta, g, d, lr, armijo, shrink):
    d, slope = downhill(g, d)
    here, t = loss.value(theta), lr / shrink**2
    while loss.value(theta + t * d) > here + armijo * t * slope:
        t *= shrink
    return t, d
"""

BY_FILE = {
    "line_search": LINE_SEARCHES,
    "optimizers": OPTIMIZERS,
    "schedules": SCHEDULES,
    "losses": LOSSES,
    "transforms": TRANSFORMS,
}
