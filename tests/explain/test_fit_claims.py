"""What is said about a fit is true: each cause and each number, on examples and at random."""

import numpy as np
import pytest

import gdviz
from gdviz.advice import defaults
from gdviz.engine.data.dataset import Dataset
from tests.explain import claims
from tests.explain.claims import agrees, goes_uphill_late, last_quarter
from tests.support import CLASSIC, FIVE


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
    elif scaling == "center":
        columns = columns - columns.mean(axis=0)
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
        return gdviz.Run.of(self.run.experiment.with_settings(**changes))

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

    def ends_worse(self):
        lately = max(self.run.loss[-self.stretch :].mean(), self.run.loss[-1])
        return self.run.ending == "overflow" or lately > self.run.loss[0]

    def gains_from(self, **changes):
        lately = self.run.loss[-self.stretch :].mean()
        return self.again(**changes).loss[-self.stretch :].mean() < lately

    def is_calm_without_noise(self):
        """With all rows, the same steps end far closer, unless they are unstable."""
        tail = max(1, min(self.stretch, self.run.steps // 4))
        calm = self.again(batch_size="full", epochs=self.run.steps).loss[-tail:].mean() - self.best
        noisy = self.run.loss[-tail:].mean() - self.best
        return calm < 0.6 * noisy or self.s.lr > self.full_limit()

    def is_off_in_the_datas_units(self):
        optimum = least_squares(design(self.x, self.s.degree, "none"), self.y)
        squares = np.sum((self.run.params[-self.stretch :] - optimum) ** 2, axis=1)
        return np.sqrt(squares.mean()) > 0.0099 * np.linalg.norm(optimum)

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
    "converged": lambda f: f.has_arrived(f.run.path[-f.stretch :]),
    "above-limit": lambda f: f.is_full and f.s.lr > f.full_limit() and f.blows_up(),
    "above-limit-scaling": lambda f: (
        f.blows_up(schedule="constant")
        and f.condition > 1000
        and f.curvature[0] > 4 * f.curvature_under("standardize")[0]
    ),
    "above-local-limit": lambda f: f.blows_up(schedule="constant"),
    "was-above-limit": lambda f: f.s.schedule != "constant" and f.blows_up(schedule="constant"),
    "small-batches": lambda f: (
        not f.is_full and f.s.lr <= f.full_limit() and f.ends_worse() and f.is_calm_without_noise()
    ),
    "batch-noise": lambda f: not f.is_full and f.is_calm_without_noise(),
    "fixed-steps": lambda f: f.scatters_around_optimum(),
    "decayed": lambda f: claims.rate_at(f.s, f.run.steps) < f.s.lr / 10,
    "badly-scaled": lambda f: f.condition > 1000 > f.condition_when_standardised(),
    "collinear": lambda f: min(f.condition, f.condition_when_standardised()) > 1000,
    "near-limit": lambda f: (
        f.is_full and 0.9 < claims.rate_at(f.s, f.run.steps) / f.full_limit() < 1.001
    ),
    "large-rate": lambda f: (np.diff(f.run.loss) > 0).any() or f.run.ending == "overflow",
    "swings": lambda f: f.s.optimizer in ("momentum", "nesterov") and goes_uphill_late(f.run.loss),
    "small-rate": lambda f: f.gains_from_a_larger_rate(),
    "few-epochs": lambda f: f.is_falling() and f.gains_from(epochs=5 * f.s.epochs),
    "difference": lambda f: f.difference_is_off() and f.s.dx > 1e-9,
    "difference-rounded": lambda f: (
        f.difference_is_off() and f.s.dx < 1e-8 * max(1, *np.abs(f.run.path[-1]))
    ),
    # Where no cause is named, the verdict claims only what was seen.
    "diverged": lambda f: f.blows_up(),
    "overflow": lambda f: f.run.steps < f.run.experiment.steps,
    "noise-floor": lambda f: f.scatters_around_optimum(),
    "unfinished": lambda f: (
        not f.has_arrived(f.run.path[-f.stretch :]) or f.is_off_in_the_datas_units()
    ),
}


def check_numbers(fit, said):
    run, s = fit.run, fit.s
    truths = {
        "lr": lambda: (s.lr, 1e-15),
        "dx": lambda: (s.dx, 1e-15),
        "steps": lambda: (len(run.path) - 1, 0),
        "batch": lambda: (fit.batch, 0),
        "top_lr": lambda: (s.lr,),
        "start_loss": lambda: (fit.loss(run.path[0]),),
        "last_lr": lambda: (claims.rate_at(s, run.steps),),
        "loss": lambda: (fit.loss(run.path[-1]), 6e-3, fit.rounding),
        "recent": lambda: (fit.loss(run.path[-fit.stretch :]).mean(), 6e-3, fit.rounding),
        "best": lambda: (fit.best, 6e-3, fit.rounding),
        "end": lambda: (run.params[-1],),
        "full_limit": lambda: (fit.full_limit(),),
        "growth": lambda: (claims.growth_at(s, fit.curvature[0]), 1e-3),
    }
    if "symbol" in said:
        index = -1 if said["symbol"] == "b" else max("₁₂₃₄₅₆₇₈₉".find(said["symbol"][-1]), 0)
        assert said["value"] != said["best_value"]
        assert agrees(said["value"], run.params[-1, index])
        plain = design(fit.x, s.degree, "none")
        dust = 1e-9 * np.abs(fit.y).max() / np.abs(plain[:, index]).max()
        assert agrees(said["best_value"], least_squares(plain, fit.y)[index], 2e-2, dust)
    for name in said.keys() - {"symbol", "value", "best_value"}:
        if name == "excess":
            excess = fit.loss(run.path[-fit.stretch :]).mean() / fit.best - 1
            assert 100 * excess <= claims.values(said[name])[0]
        elif said[name] == ">1e24":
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
    """Returns the cause that it checked."""
    with np.errstate(all="ignore"):
        fit, said = Fit(run), claims.quoted(run)
        assert CLAIMS[run.cause](fit), run.summary
        if run.status == "diverged":
            assert fit.blows_up()
        if run.status == "noise-floor":
            ceiling = max(run.loss[0], fit.factor * fit.y.var())
            assert run.loss[-fit.stretch :].mean() <= ceiling and fit.scatters_around_optimum()
        claims.check_arrival(run, said)
        check_numbers(fit, said)
    return run.cause


COUNTING = (np.arange(400), 4 * np.arange(400) + 3)
PLANE = {"dataset": "plane", "batch_size": 10, "epochs": 10}
NUDGED = {"lr": 0.1, "epochs": 2000, "gradient": "finite-difference"}
EXAMPLES = {
    "converged": (None, {}),
    "above-limit": (FIVE, {"lr": 0.2, "epochs": 9}),
    "above-limit-scaling": (COUNTING, {"lr": 0.01, "epochs": 9}),
    "above-local-limit": (None, {"lr": 2}),
    "small-batches": (None, PLANE | {"lr": 0.4, "batch_size": 1, "epochs": 2}),
    "batch-noise": (None, {"lr": 0.701, "epochs": 20}),
    "fixed-steps": (FIVE, {"lr": 0.5, "epochs": 2000, "optimizer": "rmsprop"}),
    "was-above-limit": (FIVE, {"lr": 0.2, "epochs": 20, "schedule": "inverse"}),
    "decayed": (FIVE, {"lr": 0.01, "epochs": 99, "schedule": "exponential", "decay": 0.5}),
    "badly-scaled": (COUNTING, {"lr": 1e-5, "epochs": 100}),
    "collinear": (None, {"dataset": "engel", "degree": 4, "scaling": "standardize", "lr": 0.1}),
    "near-limit": (FIVE, {"lr": 0.169, "epochs": 30}),
    "large-rate": (FIVE, {"lr": 100, "epochs": 10, "optimizer": "adam"}),
    "swings": (FIVE, {"lr": 0.02, "epochs": 25, "optimizer": "momentum"}),
    "small-rate": (None, PLANE | {"lr": 1e-5}),
    "few-epochs": (FIVE, {"lr": 0.05, "epochs": 20}),
    "difference": (FIVE, NUDGED | {"dx": 0.5}),
    "difference-rounded": (FIVE, NUDGED | {"dx": 1e-17}),
    "unfinished": (FIVE, {"lr": 1, "epochs": 5, "optimizer": "adam"}),
}


@pytest.mark.parametrize("cause", EXAMPLES)
def test_each_cause_is_named_where_it_holds(cause):
    data, settings = EXAMPLES[cause]
    assert check(gdviz.run(data, **settings)) == cause


def test_many_best_fits_and_no_points_are_told_apart():
    few_rows = gdviz.run(([[1, 2]], [3]))
    collinear = gdviz.run(([[1, 2], [2, 4], [3, 6], [4, 8]], [1, 3, 2, 5]))
    nothing = Dataset(np.zeros((0, 1)), np.zeros(0), ("x",), "y")
    assert "fewer rows than parameters" in few_rows.summary
    assert "The features are collinear" in collinear.summary
    assert "no points" in gdviz.Run.of(defaults.create(nothing, lr=0.1, epochs=1)).summary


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
        assert check(gdviz.run(data, **settings | run.fix)) == "converged"


@pytest.mark.parametrize("seed", range(1000, 1012))
def test_with_no_rate_given_any_optimiser_converges(seed):
    data, settings = random_problem(np.random.default_rng(seed))
    assert check(gdviz.run(data, **settings | {"batch_size": "full"})) == "converged"
