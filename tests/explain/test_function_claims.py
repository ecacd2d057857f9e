"""What is said about a function is true: each cause and each number, on examples and at random."""

from itertools import pairwise

import numpy as np
import pytest

import gdviz
from gdviz.engine.experiment.choices import OPTIMIZERS
from tests.explain import claims
from tests.explain.claims import agrees, goes_uphill_late, last_quarter
from tests.support import CLASSIC

NAMES = {
    "exp": np.exp,
    "cos": np.cos,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "step": lambda x: 1.0 * (x >= 0),
}


class Ground:
    """The facts about a run's function, from Python's own reading of it and from differences."""

    def __init__(self, run):
        self.run, self.s = run, run.settings
        self.code = compile(self.s.function, "formula", "eval")
        self.sign = -1 if self.s.maximize else 1
        self.start, self.end = run.path[[0, -1]]
        self.size, self.domain = len(self.end), np.reshape(self.s.domain, (-1, 2))
        self.width = np.ptp(self.domain, axis=1).max()
        self.heights = self.height(run.path)
        axes = [np.linspace(*ends, 20_001 if self.size == 1 else 201) for ends in self.domain]
        self.grid = self.height(np.stack(np.meshgrid(*axes), axis=-1))
        self.lowest, self.typical_range = (
            np.nanmin(self.grid),
            np.nanmean(self.grid) - np.nanmin(self.grid),
        )
        self.said = {k: claims.values(v) for k, v in claims.quoted(run).items()}

    def height(self, points):
        return self.sign * eval(
            self.code, NAMES | dict(zip("xy", np.moveaxis(points, -1, 0), strict=False))
        )

    def slope(self, point, h=1e-6):
        nudges = h * np.eye(self.size)
        return (self.height(point + nudges) - self.height(point - nudges)) / (2 * h)

    def curvatures(self, point, h=1e-4):
        rows = [self.slope(point + n, h) - self.slope(point - n, h) for n in h * np.eye(self.size)]
        return np.linalg.eigvalsh(np.array(rows) / (2 * h))

    def box(self, point, radius):
        side = np.linspace(-radius, radius, 41)
        return point + np.stack(np.meshgrid(*[side] * self.size), axis=-1).reshape(-1, self.size)

    def around(self, point, radius):
        return self.height(self.box(point, radius)) - self.height(point)

    def bottom(self, point):
        """Downhill by ever finer grids."""
        for radius in self.width * 0.5 ** np.arange(8, 30):
            for _move in range(300):
                box = self.box(point, radius)
                if not self.height(better := box[np.nanargmin(self.height(box))]) < self.height(
                    point
                ):
                    break
                point = better
        return point

    def is_at_optimum(self):
        size = max(
            np.linalg.norm(self.end), np.linalg.norm(self.end - self.start), 1e-4 * self.width
        )
        return np.linalg.norm(self.bottom(self.end) - self.end) <= 0.0105 * size

    def is_best(self):
        return (
            self.is_at_optimum()
            and self.height(self.bottom(self.end)) <= self.lowest + 1e-4 * self.typical_range
        )

    def limit(self):
        better = self.end if self.heights[-1] < self.heights[0] else self.start
        return claims.limit_at(self.s, self.curvatures(self.bottom(better))[-1])

    def condition(self):
        bends = self.curvatures(self.bottom(self.end))
        return bends[-1] / bends[0]

    def profiles(self):
        """The heights along each of the last steps."""
        shares = np.linspace(0, 1, 2001)[:, None]
        return [self.height(a + shares * (b - a)) for a, b in pairwise(self.run.path[-25:])]

    def hops(self):
        return any((np.diff(np.sign(np.diff(profile))) < 0).any() for profile in self.profiles())

    def crosses_kink(self):
        bends = (np.diff(profile, 2) for profile in self.profiles())
        return any(bend.max() > 0.1 * np.abs(bend).sum() for bend in bends)

    def crosses_optimum(self):
        offsets = last_quarter(self.run.path) - self.bottom(self.end)
        return (offsets @ offsets[-1] < 0).any()

    def again(self, **changes):
        return gdviz.Run.of(self.run.experiment.with_settings(**changes))

    def carried_on(self):
        return self.again(epochs=max(self.s.epochs, 2000))

    def grows(self):
        return self.height(self.carried_on().path[-1]) > self.heights[0]

    def has_no_end(self):
        ahead = self.end + np.geomspace(1e-3, 30, 30)[:, None] * (self.end - self.start)
        return (np.diff(self.height(ahead)) <= 0).all()

    def is_top(self):
        top = self.box(self.end, 0.02 * np.linalg.norm(self.end) + 1e-3)
        return self.around(top[self.height(top).argmax()], 0.01).max() < 1e-6 * self.typical_range

    def is_saddle(self):
        around = self.around(self.end, 0.3)
        return (
            around.min() < 0 < around.max()
            and np.abs(self.slope(self.end)).max() < 0.05 * np.ptp(around) / 0.3
        )

    def difference_is_off(self):
        measured = (
            self.height(self.end + self.s.dx * np.eye(self.size)) - self.heights[-1]
        ) / self.s.dx
        slope = self.slope(self.end)
        return self.s.gradient == "finite-difference" and np.linalg.norm(
            measured - slope
        ) > 0.4 * np.linalg.norm(slope)

    def is_inside(self):
        return ((self.domain[:, 0] <= self.end) & (self.end <= self.domain[:, 1])).all()


CLAIMS = {
    "optimum": lambda g: g.is_best(),
    "optimum-outside": lambda g: g.is_best() and not g.is_inside(),
    "best-plateau": lambda g: g.is_best() and np.ptp(g.around(g.end, 1e-3)) < 1e-12,
    "local-optimum": lambda g: g.is_at_optimum() and g.height(g.bottom(g.end)) > g.lowest,
    "saddle": lambda g: g.is_saddle(),
    "maximum": lambda g: g.sign == 1 and g.is_top(),
    "minimum": lambda g: g.sign == -1 and g.is_top(),
    "plateau": lambda g: np.ptp(g.around(g.end, g.width / 400)) < 1e-4 * (g.heights[-1] - g.lowest),
    "undefined": lambda g: not np.isfinite(g.height(g.end - g.s.lr * g.slope(g.end, 1e-9))),
    "unbounded": lambda g: g.has_no_end(),
    "endless": lambda g: g.has_no_end(),
    "above-local-limit": lambda g: g.s.lr > g.limit(),
    "was-above-limit": lambda g: g.s.lr > g.limit() and g.heights.max() > g.heights[0],
    "large-rate": lambda g: (
        goes_uphill_late(g.heights) or g.heights[-1] > g.heights[0] or g.run.steps < g.s.epochs
    ),
    "hops": lambda g: g.hops(),
    "kink": lambda g: g.crosses_kink(),
    "near-limit": lambda g: 0.9 < g.s.lr / g.limit() < 1.001 and g.crosses_optimum(),
    "fixed-steps": lambda g: g.crosses_optimum(),
    "decayed": lambda g: claims.rate_at(g.s, g.run.steps) < g.s.lr / 10,
    "swings": lambda g: g.s.optimizer in ("momentum", "nesterov") and goes_uphill_late(g.heights),
    "thin-valley": lambda g: g.size == 2 and g.said["condition"] >= 50 and not g.is_at_optimum(),
    "flat-bottom": lambda g: g.curvatures(g.bottom(g.end))[0] < 0.01 * g.curvatures(g.end)[0],
    "small-rate": lambda g: g.height(g.again(lr=2 * g.s.lr).path).min() < g.heights.min(),
    "few-steps": lambda g: g.height(g.again(epochs=5 * g.s.epochs).path[-1]) < g.heights[-1],
    "difference": lambda g: g.difference_is_off() and g.s.dx > 1e-9,
    "difference-rounded": lambda g: g.difference_is_off() and g.s.dx < 1e-8,
    # Where no cause is named, the verdict claims only what was seen.
    "diverged": lambda g: g.grows(),
    "overflow": lambda g: g.run.steps < g.s.epochs,
    "noise-floor": lambda g: g.crosses_optimum(),
    "unfinished": lambda g: (
        not g.is_at_optimum() or np.abs(g.end - g.run.path[-2]).max() > 1e-6 * g.width
    ),
}


def check_numbers(ground, said):
    run, s, dust = ground.run, ground.s, 1e-5 * ground.width
    truths = {
        "lr": lambda: (s.lr, 1e-15),
        "dx": lambda: (s.dx, 1e-15),
        "steps": lambda: (len(run.path) - 1, 0),
        "last_lr": lambda: (claims.rate_at(s, run.steps),),
        "end": lambda: (ground.end, 1e-3, dust),
        "loss": lambda: (ground.sign * ground.heights[-1],),
        "best": lambda: (ground.sign * ground.lowest, 6e-3, 2e-2 * ground.typical_range),
        "limit": lambda: (ground.limit(), 1e-2),
        "top_lr": lambda: (s.lr,),
        "arrival": lambda: (run.converged_at, 0),
        "condition": lambda: (ground.condition(), 6e-2),
    }
    for name, text in said.items():
        if name == "best_point":
            assert ground.height(claims.values(text)) <= ground.lowest + 1e-2 * ground.typical_range
        elif name == "bottom":
            point = claims.values(text)
            assert agrees(text, ground.bottom(point), 2e-3, 100 * dust)
        else:
            assert agrees(text, *truths[name]()), name


def check(run):
    """Returns the cause that it checked."""
    with np.errstate(all="ignore"):
        ground = Ground(run)
        assert CLAIMS[run.cause](ground), run.summary
        check_numbers(ground, claims.quoted(run))
    return run.cause


NUDGED = {"gradient": "finite-difference"}
EXAMPLES = {  # the formula, start, rate and other settings
    "optimum": ("(x-100)**2", 0, 0.1, {}),
    "optimum-outside": ("(x-100)**2", 0, 0.1, {"domain": [-5, 5]}),
    "best-plateau": ("step(x)", -1, 0.1, {}),
    "local-optimum": ("x**4-3*x**2+x", 2, 0.02, {}),
    "saddle": ("x**2-y**2+y**4", [1, 0], 0.1, {}),
    "maximum": ("x**4-x**2", 0, 0.1, {}),
    "minimum": ("x**2-x**4", 0, 0.1, {"maximize": True}),
    "plateau": ("-exp(-x**2-y**2)", [6, 1], 0.1, {}),
    "undefined": ("sqrt(x)", 1, 0.3, {}),
    "above-local-limit": ("x**2", 1, 1.001, {}),
    "large-rate": ("x**4", 3, 0.1, {}),
    "unbounded": ("x**2-y**2", [1, 1], 0.1, {}),
    "hops": ("x**2-4*cos(5*x)", 4, 0.08, {}),
    "kink": ("abs(x-2)", 3, 0.3, {}),
    "near-limit": ("x**2", 1, 0.99, {}),
    "fixed-steps": ("x**2", 1, 0.3, {"optimizer": "rmsprop", "epochs": 1000}),
    "endless": ("exp(-x)", 0, 0.1, {}),
    "decayed": ("x**2", 3, 0.01, {"schedule": "exponential", "decay": 0.1}),
    "swings": ("x**2", 3, 0.2, {"optimizer": "momentum", "epochs": 25}),
    "few-steps": ("x**2", 3, 0.1, {"epochs": 5}),
    "thin-valley": ("x**2+500*y**2", [3, 1], 0.001, {}),
    "flat-bottom": ("x**4", 2, 0.02, {}),
    "small-rate": ("abs(x-100)", 0, 0.01, {}),
    "unfinished": ("x**2", 1, 0.3, {"optimizer": "adam", "epochs": 7}),
    "difference": ("x**2", 3, 0.1, NUDGED | {"dx": 1}),
    "difference-rounded": ("x**2", 3, 0.1, NUDGED | {"dx": 1e-17}),
}


@pytest.mark.parametrize("cause", EXAMPLES)
def test_each_cause_is_named_where_it_holds(cause):
    formula, start, lr, more = EXAMPLES[cause]
    assert check(gdviz.run(function=formula, init=start, lr=lr, **{"epochs": 100} | more)) == cause


KINDS = [  # a is a place, and k is above 1
    "(x-{a}*40)**2",
    "k*(x-{a})**4",
    "(x-{a})**4-k*(x-{a})**2",
    "-k*exp(-(x-{a})**2)",
    "k*abs(x-{a})",
    "abs(x-{a})+k*(y-1)**2",
    "x**2-k*cos(5*x-{a})",
    "(x-{a})**2+20*k*(y-x)**2",
    "(x-{a})**2-y**2+y**4/k",
    "-k/(1+(x-{a})**2+4*y**2)",
]


def random_problem(seed):
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)].replace("k", f"{rng.uniform(1.5, 5):.1f}")
    formula, maximize = kind.format(a=f"{rng.uniform(0.5, 3):.1f}"), rng.random() < 0.2
    scale = rng.choice(["1", "1", "1", "1e-4", "1e6"])
    settings = {"function": f"{'-' if maximize else ''}{scale}*({formula})", "maximize": maximize}
    return rng, float(scale), settings | {"optimizer": str(rng.choice([*CLASSIC, "sgd", "sgd"]))}


@pytest.mark.parametrize("seed", range(30))
def test_what_is_said_of_any_run_is_true_and_its_fix_works_from_nearby(seed):
    rng, scale, settings = random_problem(seed)
    unit = 1 if OPTIMIZERS[settings["optimizer"]].is_adaptive else 1 / scale
    settings |= {
        "init": rng.uniform(-6, 6, 1 + ("y" in settings["function"])).round(1),
        "lr": float(f"{unit * 10 ** rng.uniform(-3, 0):.2g}"),
        "epochs": int(rng.choice([10, 100, 400])),
        "schedule": str(rng.choice(["constant"] * 4 + ["inverse", "exponential"])),
    }
    run = gdviz.run(**settings)
    check(run)
    if run.status != "converged" and seed % 3 == 0:
        fixed = gdviz.run(**settings | run.fix)
        assert check(fixed) == "optimum"
        nearby = fixed.path[0] + 0.02 * np.abs(fixed.path[-1] - fixed.path[0])
        assert gdviz.run(**settings | run.fix | {"init": nearby}).status == "converged"


@pytest.mark.parametrize("seed", range(1000, 1010))
def test_with_no_rate_given_any_optimiser_settles_inside_the_domain(seed):
    run = gdviz.run(**random_problem(seed)[2])
    assert check(run) in ("optimum", "local-optimum")
    assert Ground(run).is_inside()
