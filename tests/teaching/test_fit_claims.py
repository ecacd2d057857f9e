"""What is said about a fit is true: each cause and each number, on examples and at random."""

import numpy as np
import pytest

import gdviz
from gdviz.analysis import starting
from gdviz.engine.data.dataset import Dataset
from tests.support import CLASSIC, FIVE
from tests.teaching import claims
from tests.teaching.claims import agrees, goes_uphill_late, last_quarter


def design(x, degree, scaling):
    columns = x if degree == 1 else x ** np.arange(1, degree + 1)
    if scaling == "whiten":
        if degree > 1:
            columns = np.polynomial.chebyshev.chebvander(2 * (x - x.min()) / np.ptp(x) - 1, degree)
            columns = columns[:, 0, 1:]
        q, r = np.linalg.qr(columns - columns.mean(axis=0))
        columns = q * np.sign(np.diag(r)) * np.sqrt(len(x))
    elif scaling == "standardize":
        columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    elif scaling == "minmax":
        columns = (columns - columns.min(axis=0)) / np.ptp(columns, axis=0)
    return np.column_stack([columns, np.ones(len(x))])


def least_squares(matrix, y):
    sizes = np.abs(matrix).max(axis=0)
    solution = np.linalg.lstsq(matrix / sizes, y - y.mean(), rcond=1e-15)[0] / sizes
    solution[-1] += y.mean()
    return solution


class Fit:
    """The facts about a run's problem, from NumPy alone."""

    def __init__(self, run):
        self.run, self.s = run, run.settings
        self.x, self.y = run.experiment.data.x, run.experiment.data.y
        self.factor = 0.5 if self.s.loss == "half-mse" else 1
        self.design = design(self.x, self.s.degree, self.s.scaling)
        self.curvature = self.curvature_under(self.s.scaling)
        self.condition = self.curvature[0] / self.curvature[-1]
        self.optimum = least_squares(self.design, self.y)
        sound = design(self.x, self.s.degree, "whiten")
        self.best = self.factor * np.mean((sound @ least_squares(sound, self.y) - self.y) ** 2)
        self.rounding = 1e-24 * np.mean(self.y**2)
        batch = len(self.y) if self.s.batch_size == "full" else min(self.s.batch_size, len(self.y))
        self.batch, self.is_full = batch, batch == len(self.y)
        epochs = -(-self.s.epochs // 5)
        self.stretch = 1 if self.is_full else min(epochs * -(-len(self.y) // batch), run.steps)

    def curvature_under(self, scaling):
        singular = np.linalg.svd(design(self.x, self.s.degree, scaling), compute_uv=False)
        return 2 * self.factor * singular**2 / len(self.y)

    def condition_when_standardised(self):
        curvature = self.curvature_under("standardize")
        return curvature[0] / curvature[-1]

    def loss(self, theta):
        return self.factor * np.mean((theta @ self.design.T - self.y) ** 2, axis=-1)

    def full_limit(self):
        return claims.limit_at(self.s, self.curvature[0])

    def again(self, **changes):
        return gdviz.Run.of(self.run.experiment.trial(**changes))

    def carried_on(self, steps=3000, **changes):
        return self.again(epochs=max(self.s.epochs, steps * self.batch // len(self.y)), **changes)

    def blows_up(self, **changes):
        longer = self.carried_on(**changes)
        return longer.ending == "overflow" or np.median(last_quarter(longer.loss)) > longer.loss[0]

    def has_arrived(self, points):
        allowance = max(0.02 * self.best, 1e-9 * self.factor * self.y.var(), self.rounding)
        errors = np.sqrt(np.mean((points - self.optimum) ** 2, axis=0))
        weights_close = errors * self.design.std(axis=0) <= 0.0101 * self.y.std()
        return self.loss(points).mean() - self.best <= 1.01 * allowance and weights_close.all()

    def scatters_around_optimum(self):
        late = last_quarter(self.run.path)
        return self.loss(late.mean(axis=0)) - self.best < 0.6 * (self.loss(late).mean() - self.best)

    def is_calm_without_noise(self):
        """With all rows, the same steps end far closer, unless they are unstable."""
        tail = max(1, min(self.stretch, self.run.steps // 4))
        calm = self.again(batch_size="full", epochs=self.run.steps).loss[-tail:].mean() - self.best
        noisy = self.run.loss[-tail:].mean() - self.best
        return calm < 0.6 * noisy or self.s.lr > self.full_limit()

    def difference_is_off(self):
        end, dx = self.run.path[-1], self.s.dx
        slope = 2 * self.factor * self.design.T @ (self.design @ end - self.y) / len(self.y)
        measured = (self.loss(end + dx * np.eye(len(end))) - self.loss(end)) / dx
        is_off = np.linalg.norm(measured - slope) > 0.4 * np.linalg.norm(slope)
        return self.s.gradient == "finite-difference" and is_off

    def gains_from_a_larger_rate(self):
        faster = self.again(lr=2 * self.s.lr).path
        if self.loss(faster[-1]) == self.loss(faster[0]):  # too slight to show in the loss
            return np.abs(faster[-1] - faster[0]).max() < 1e-6 * np.abs(self.optimum).max()
        return (
            self.loss(last_quarter(faster)).mean() < self.loss(last_quarter(self.run.path)).mean()
        )

    def is_falling(self):
        quarter = max(len(self.run.loss) // 4, 1)
        return self.run.loss[-quarter:].mean() < self.run.loss[-2 * quarter : -quarter].mean()


CLAIMS = {
    "Converged: after": lambda f: f.has_arrived(f.run.path[-f.stretch :]),
    "multiplies the error": lambda f: f.is_full and f.s.lr > f.full_limit() and f.blows_up(),
    "The limit is so low": lambda f: (
        f.blows_up()
        and f.condition > 1000
        and f.curvature[0] > 4 * f.curvature_under("standardize")[0]
    ),
    "and the error grows": lambda f: f.s.lr > f.full_limit() and f.blows_up(),
    "are too small for rate": lambda f: not f.is_full and f.s.lr <= f.full_limit() and f.blows_up(),
    "the loss grows if": lambda f: f.blows_up(),
    "numbers overflowed": lambda f: f.run.steps < f.run.experiment.steps,
    "pulls its own way": lambda f: not f.is_full and f.is_calm_without_noise(),
    "keep crossing it": lambda f: f.scatters_around_optimum(),
    "starts above the limit": lambda f: (
        f.s.schedule != "constant" and f.blows_up(schedule="constant")
    ),
    "schedule has cut": lambda f: claims.rate_at(f.s, f.run.steps) < f.s.lr / 10,
    "badly scaled (condition number {}), so": lambda f: (
        f.condition > 1000 > f.condition_when_standardised()
    ),
    "nearly collinear": lambda f: min(f.condition, f.condition_when_standardised()) > 1000,
    "steps zigzag": lambda f: (
        f.is_full and 0.9 < claims.rate_at(f.s, f.run.steps) / f.full_limit() < 1.001
    ),
    "The first step went": lambda f: (
        np.linalg.norm(f.run.path[1] - f.run.path[0])
        > 2 * np.linalg.norm(f.optimum - f.run.path[0])
    ),
    "momentum carries": lambda f: (
        f.s.optimizer in ("momentum", "nesterov") and goes_uphill_late(f.run.loss)
    ),
    "too small to arrive": lambda f: f.gains_from_a_larger_rate(),
    "too few epochs. After": lambda f: f.is_falling(),
    "only just come close": lambda f: f.stretch > 1 and f.run.loss[-1] < f.run.loss[0],
    "stopped falling": lambda f: not f.is_falling(),
    "A smaller dx": lambda f: f.difference_is_off() and f.s.dx > 1e-9,
    "rounding swamps": lambda f: (
        f.difference_is_off() and f.s.dx < 1e-8 * max(1, *np.abs(f.run.path[-1]))
    ),
}


def check_numbers(fit, said):
    run, s = fit.run, fit.s
    truths = {
        "lr": lambda: (s.lr, 1e-15),
        "dx": lambda: (s.dx, 1e-15),
        "steps": lambda: (len(run.path) - 1, 0),
        "batch": lambda: (fit.batch, 0),
        "stretch": lambda: (fit.stretch, 0),
        "last_lr": lambda: (claims.rate_at(s, run.steps),),
        "loss": lambda: (fit.loss(run.path[-1]), 6e-3, fit.rounding),
        "recent": lambda: (fit.loss(run.path[-fit.stretch :]).mean(), 6e-3, fit.rounding),
        "best": lambda: (fit.best, 6e-3, fit.rounding),
        "end": lambda: (run.params[-1],),
        "full_limit": lambda: (fit.full_limit(),),
        "growth": lambda: (claims.growth_at(s, fit.curvature[0]), 1e-3),
        "first_step": lambda: (np.linalg.norm(run.path[1] - run.path[0]),),
        "distance": lambda: (np.linalg.norm(fit.optimum - run.path[0]),),
    }
    if "symbol" in said:
        index = -1 if said["symbol"] == "b" else max("₁₂₃₄₅₆₇₈₉".find(said["symbol"][-1]), 0)
        assert said["lagging"] != said["wanted"]
        assert agrees(said["lagging"], run.params[-1, index])
        plain = design(fit.x, s.degree, "none")
        dust = 1e-9 * np.abs(fit.y).max() / np.abs(plain[:, index]).max()
        assert agrees(said["wanted"], least_squares(plain, fit.y)[index], 2e-2, dust)
    for name in said.keys() - {"symbol", "lagging", "wanted"}:
        if said[name] == ">1e24":
            assert fit.condition > 1e23
        elif name == "condition":
            assert agrees(said[name], fit.condition, 2e-2)
        elif name == "limit" and not fit.is_full:
            (limit,) = claims.values(said[name])
            assert fit.blows_up(lr=1.3 * limit, schedule="constant")
            assert fit.carried_on(lr=0.7 * limit, schedule="constant").ending == "complete"
        elif name == "limit":
            assert agrees(said[name], fit.full_limit())
        else:
            assert agrees(said[name], *truths[name]()), name


def check(run):
    """Returns the phrase that it checked."""
    with np.errstate(all="ignore"):
        fit, said = Fit(run), claims.quoted(run.summary)
        phrase = claims.claim_of(
            run.summary.replace(said.get("condition", "{}") + ")", "{})"), CLAIMS
        )
        assert CLAIMS[phrase](fit), run.summary
        check_numbers(fit, said)
    return phrase


COUNTING = (np.arange(400), 4 * np.arange(400) + 3)
PLANE = {"dataset": "plane", "batch_size": 10, "epochs": 10}
NUDGED = {"lr": 0.1, "epochs": 2000, "gradient": "finite-difference"}
EXAMPLES = {
    "Converged: after": (None, {}),
    "multiplies the error": (FIVE, {"lr": 0.2, "epochs": 9}),
    "The limit is so low": (COUNTING, {"lr": 0.01, "epochs": 9}),
    "and the error grows": (None, {"lr": 2}),
    "are too small for rate": (None, PLANE | {"lr": 0.4, "batch_size": 1, "epochs": 2}),
    "the loss grows if": (None, {"lr": 0.84, "batch_size": 2, "epochs": 5, "seed": 1}),
    "numbers overflowed": (FIVE, {"lr": 1e200, "epochs": 9, "optimizer": "adam"}),
    "pulls its own way": (None, {"lr": 0.701, "epochs": 20}),
    "keep crossing it": (FIVE, {"lr": 0.5, "epochs": 2000, "optimizer": "rmsprop"}),
    "starts above the limit": (FIVE, {"lr": 0.2, "epochs": 20, "schedule": "inverse"}),
    "schedule has cut": (FIVE, {"lr": 0.01, "epochs": 99, "schedule": "exponential", "decay": 0.5}),
    "badly scaled (condition number {}), so": (COUNTING, {"lr": 1e-5, "epochs": 100}),
    "nearly collinear": (
        None,
        {"dataset": "engel", "degree": 4, "scaling": "standardize", "lr": 0.1},
    ),
    "steps zigzag": (FIVE, {"lr": 0.169, "epochs": 30}),
    "The first step went": (FIVE, {"lr": 100, "epochs": 10, "optimizer": "adam"}),
    "momentum carries": (FIVE, {"lr": 0.02, "epochs": 25, "optimizer": "momentum"}),
    "too small to arrive": (None, PLANE | {"lr": 1e-5}),
    "too few epochs. After": (FIVE, {"lr": 0.05, "epochs": 20}),
    "only just come close": (None, PLANE | {"lr": 0.01, "epochs": 6}),
    "stopped falling": (FIVE, {"lr": 1, "epochs": 5, "optimizer": "adam"}),
    "A smaller dx": (FIVE, NUDGED | {"dx": 0.5}),
    "rounding swamps": (FIVE, NUDGED | {"dx": 1e-17}),
}


@pytest.mark.parametrize("phrase", EXAMPLES)
def test_each_cause_is_named_where_it_holds(phrase):
    data, settings = EXAMPLES[phrase]
    assert check(gdviz.run(data, **settings)) == phrase


def test_many_best_fits_and_no_points_are_told_apart():
    few_rows = gdviz.run(([[1, 2]], [3]))
    collinear = gdviz.run(([[1, 2], [2, 4], [3, 6], [4, 8]], [1, 3, 2, 5]))
    nothing = Dataset(np.zeros((0, 1)), np.zeros(0), ("x",), "y")
    assert "fewer rows than parameters" in few_rows.summary
    assert "The features are collinear" in collinear.summary
    assert "no points" in gdviz.Run.of(starting.create(nothing, lr=0.1, epochs=1)).summary


def random_problem(rng):
    degree = int(rng.choice([1, 1, 1, 2, 5, 9]))
    rows, features = int(rng.choice([12, 30, 200])), 1 if degree > 1 else int(rng.integers(1, 4))
    centre = rng.choice([0, 1, 30]) if degree < 5 else rng.choice([0, 1])
    x = rng.normal(centre, 1, (rows, features))
    y = x @ rng.normal(size=features) + rng.choice([0, 0.1, 3]) * rng.normal(size=rows)
    y += rng.choice([0, 5, 5, 1e6, 1e9])
    x *= 10 ** rng.uniform(-1.5, 2, features) * (
        rng.choice([1, 1, 1e-30, 1e30]) if degree == 1 else 1
    )
    settings = {
        "degree": degree,
        "optimizer": str(rng.choice([*CLASSIC, "sgd", "sgd"])),
        "loss": str(rng.choice(["mse", "half-mse"])),
        "batch_size": ["full", "full", 1, 8][rng.integers(4)],
    }
    return (x, y * rng.choice([1, 1, 1, 1e-30, 1e30])), settings


@pytest.mark.parametrize("seed", range(70))
def test_what_is_said_of_any_run_is_true_and_its_fix_works(seed):
    rng = np.random.default_rng(seed)
    data, settings = random_problem(rng)
    settings |= {
        "scaling": str(rng.choice(["none", "none", "standardize", "minmax", "whiten"])),
        "schedule": str(rng.choice(["constant"] * 3 + ["inverse", "exponential"])),
        "epochs": int(rng.choice([1, 10, 100])),
    }
    limit = gdviz.run(data, lr=1e-300, **settings | {"epochs": 1}).lr_limit
    settings["lr"] = limit * 10 ** rng.choice([rng.uniform(-4, 1), rng.uniform(-1, 0.1)])
    run = gdviz.run(data, **settings)
    check(run)
    if run.status != "converged" and seed % 2:
        assert check(gdviz.run(data, **settings | run.fix)) == "Converged: after"


@pytest.mark.parametrize("seed", range(1000, 1012))
def test_with_no_rate_given_any_optimiser_converges(seed):
    data, settings = random_problem(np.random.default_rng(seed))
    assert check(gdviz.run(data, **settings | {"batch_size": "full"})) == "Converged: after"
