"""What is said of every model, by every method and schedule, is true, and its fix works."""

import numpy as np
import pytest

import gdviz
from gdviz.advice import rates
from tests.explain import claims, method_claims
from tests.explain.claims import agrees, goes_uphill_late, last_quarter
from tests.explain.method_claims import METHODS, Steps, pick, random_rates, with_fix_as_flags
from tests.explain.test_fit_claims import design

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TYPED = {
    "a*exp(-b*x)+c": lambda x, a, b, c: a * np.exp(-b * x) + c,
    "a*sin(b*x)": lambda x, a, b: a * np.sin(b * x),
}


class Problem(Steps):
    """The facts about a run's loss, from NumPy and from differences."""

    def __init__(self, run):
        super().__init__(run)
        s, split = self.s, run.experiment.split
        self.x, self.y, self.held = split.training.x, split.training.y, split.held_out
        self.design = None if s.model else design(self.x, s.degree, s.scaling)
        self.is_weight = np.arange(run.path.shape[1]) < run.path.shape[1] - (not s.model)
        self.scale = run.model.fit.parameter_scale if s.model and s.scaling != "none" else 1
        self.batch = len(self.y) if s.batch_size == "full" else s.batch_size
        self.is_full, self.end = self.batch == len(self.y), run.path[-1]
        per_epoch = -(-len(self.y) // self.batch)
        self.stretch = 1 if self.is_full else min(-(-s.epochs // 5) * per_epoch, run.steps)
        self.losses = self.height(run.path)
        self.optimum = run.model.reference_near(self.end)
        self.best = self.height(self.optimum)

    def scores(self, theta):
        if self.s.model:
            own = theta / self.scale
            return TYPED[self.s.model](self.x[:, 0], *np.moveaxis(own[..., None], -2, 0))
        return theta @ self.design.T

    def misfit(self, z, y):
        size, delta = np.abs(z - y), self.s.delta
        each = {
            "half-mse": lambda: size**2 / 2,
            "sse": lambda: len(y) * size**2,
            "mae": lambda: size,
            "huber": lambda: np.where(size < delta, size**2 / 2, delta * (size - delta / 2)),
            "cross-entropy": lambda: np.logaddexp(0, np.where(y == 1, -z, z)),
        }
        return each[self.s.loss]().mean(axis=-1)

    def height(self, theta):
        weights = np.abs((theta / self.scale)[..., self.is_weight])
        penalty = (weights * (self.s.l2 / 2 * weights + self.s.l1)).sum(axis=-1)
        return self.misfit(self.scores(theta), self.y) + penalty

    def hessian(self, theta):
        """Of all but the kinks. The scores' own slopes and bends are by complex steps."""
        nudges, z, delta = np.eye(len(theta)), self.scores(theta), self.s.delta
        sure = np.exp(-np.logaddexp(0, -z))
        slope, curvature = {
            "half-mse": (z - self.y, 1),
            "sse": (2 * len(z) * (z - self.y), 2 * len(z)),
            "mae": (np.sign(z - self.y), 0),
            "huber": (np.clip(z - self.y, -delta, delta), np.abs(z - self.y) <= delta),
            "cross-entropy": (sure - self.y, sure * np.exp(-np.logaddexp(0, z))),
        }[self.s.loss]

        def slopes(point):
            return self.scores(point + 1e-30j * nudges).imag / 1e-30

        bends = np.array([slopes(theta + h) - slopes(theta - h) for h in 1e-6 * nudges]) / 2e-6
        total = slopes(theta) * curvature @ slopes(theta).T + bends @ slope
        return total / len(z) + np.diag(self.s.l2 * self.is_weight / self.scale**2)

    def curvatures(self, theta):
        return np.linalg.eigvalsh(self.hessian(theta))

    def limit(self):
        return claims.limit_at(self.s, self.curvatures(self.optimum)[-1])

    def fall_around(self, theta, radius):
        """How much lower the best of many points nearby is."""
        ways = np.random.default_rng(0).normal(size=(300, len(theta)))
        around = theta + radius * (np.abs(theta) + 0.01) * ways
        return self.height(theta) - np.nanmin(self.height(around))

    def has_arrived(self):
        spread = self.misfit(np.full_like(self.y, np.median(self.y)), self.y)
        return self.losses[-self.stretch :].mean() <= 1.0201 * self.best + 1e-8 * spread

    def is_at_rest(self):
        return self.fall_around(self.end, 0.01) < 0.021 * self.losses[-1]

    def blows_up(self):
        longer = self.again(epochs=max(self.s.epochs, 2000 * self.batch // len(self.y)))
        late = np.median(last_quarter(longer.loss))
        return longer.ending == "overflow" or late > self.losses[0] or late > 10 * longer.loss.min()

    def is_above_limit(self, rate):
        return not self.is_full or rate > self.limit()

    def scatters(self):
        late = last_quarter(self.run.path)
        return self.height(late.mean(axis=0)) < self.height(late).mean()

    def is_falling(self):
        quarter = max(len(self.losses) // 4, 1)
        return self.losses[-quarter:].mean() < self.losses[-2 * quarter : -quarter].mean()

    def gains_from(self, **changes):
        return self.again(**changes).loss.min() < self.losses.min()

    def is_calm_without_noise(self):
        """With all rows, as many steps end less than half as far above the best."""
        share = self.batch / len(self.y) if self.s.loss == "sse" and self.follows_rate else 1
        calm = self.again(batch_size="full", epochs=self.run.steps, **self.faster(share))
        return calm.loss[-1] - self.best < (self.losses[-self.stretch :].mean() - self.best) / 2

    def faster(self, factor):
        changes = tuple((first, factor * rate) for first, rate in self.again().settings.rate_from)
        return {"lr": factor * self.s.lr, "rate_from": changes}

    def is_thin(self):
        curvatures = self.curvatures(self.optimum)
        return self.s.loss == "mae" or curvatures[-1] > 500 * curvatures[0]

    def has_kink(self):
        has_zero = self.s.l1 and not self.optimum[self.is_weight].all()
        return self.s.loss == "mae" or (has_zero and self.s.optimizer != "proximal")

    def is_separated_by(self, theta):
        return ((self.scores(theta) > 0) == (self.y == 1)).all()

    def held_losses(self):
        x, params = self.held.x, self.run.params
        if self.s.model:
            z = TYPED[self.s.model](x[:, 0], *params.T[..., None])
        else:
            z = params @ design(x, self.s.degree, "none").T
        return self.misfit(z, self.held.y)


CLAIMS = method_claims.CLAIMS | {
    "converged": lambda f: f.has_arrived() and not f.s.model,
    "converged-typed": lambda f: f.has_arrived() and f.s.model,
    "local-optimum": lambda f: f.is_at_rest() and f.losses[-1] > f.best,
    "plateau": lambda f: f.is_at_rest() and f.losses[-1] > f.best,
    "saddle": lambda f: f.is_at_rest() and f.curvatures(f.end)[0] < 0 < f.curvatures(f.end)[-1],
    "maximum": lambda f: f.is_at_rest() and f.curvatures(f.end)[-1] < 0,
    "undefined": lambda f: f.s.model and f.run.steps < f.run.experiment.steps,
    "separable": lambda f: f.is_separated_by(f.end) or f.is_separated_by(f.optimum),
    "weakly-separable": lambda f: f.s.loss == "cross-entropy" and not (f.s.l1 or f.s.l2),
    "endless-ray": lambda f: f.s.line_search == "exact" and f.s.model,
    "above-limit": lambda f: f.is_full and f.stated > f.limit() and f.blows_up(),
    "above-limit-scaling": lambda f: f.is_above_limit(f.stated) and f.is_thin(),
    "above-local-limit": lambda f: f.is_above_limit(f.rates[-1]),
    "small-batches": lambda f: (
        not f.is_full and f.rates[-1] <= f.limit() and f.losses.max() > f.losses[0]
    ),
    "was-above-limit": lambda f: f.is_above_limit(max(f.rates)) and np.diff(f.losses).max() > 0,
    "batch-noise": lambda f: not f.is_full and np.diff(f.losses).max() > 0,
    "batch-aimed": lambda f: not (f.is_full or f.follows_rate) and f.is_calm_without_noise(),
    "kink": lambda f: f.has_kink() and f.scatters(),
    "fixed-steps": lambda f: f.run.experiment.optimizer.is_adaptive and f.scatters(),
    "thin-valley": lambda f: f.s.model or f.is_thin(),
    "above-limit-parameters": lambda f: f.is_above_limit(f.stated) and f.s.model and f.is_thin(),
    "unlike-parameters": lambda f: f.s.model and f.is_thin() and f.s.scaling == "none",
    "badly-scaled": lambda f: f.is_thin() and f.s.scaling != "standardize",
    "penalty-unscaled": lambda f: (
        f.is_thin() and (f.s.l1 or f.s.l2) and f.s.scaling != "standardize"
    ),
    "stiff-penalty": lambda f: f.is_thin() and f.s.l2 > f.curvatures(f.optimum)[-1] / 2,
    "collinear": lambda f: np.linalg.cond(design(f.x, f.s.degree, "standardize")) ** 2 > 1000,
    "near-limit": lambda f: 0.9 < f.rates[-1] / f.limit() < 1.002,
    "large-rate": lambda f: f.run.ending != "complete" or np.diff(f.losses).max() > 0,
    "swings": lambda f: f.s.optimizer in ("momentum", "nesterov") and goes_uphill_late(f.losses),
    "small-rate": lambda f: f.gains_from(**f.faster(2)) or (f.searches and f.gains_from(lr=1.0)),
    "few-epochs": lambda f: f.is_falling() and f.gains_from(epochs=10 * f.s.epochs),
    "weight-decay": lambda f: f.s.weight_decay * np.abs(f.optimum).max() > 1,
    # Where no cause is named, the verdict claims only what was seen.
    "diverged": lambda f: f.blows_up(),
    "noise-floor": lambda f: f.scatters(),
    "unfinished": lambda f: f.losses[-1] > f.best,
}


def check_numbers(f, said):
    run = f.run
    truths = f.rate_truths() | {
        "batch": lambda: (f.batch, 0),
        "start_loss": lambda: (f.losses[0],),
        "loss": lambda: (f.losses[-1], 6e-3, 1e-20),
        "recent": lambda: (f.losses[-f.stretch :].mean(),),
        "best": lambda: (f.best, 6e-3, 1e-20),
        "end": lambda: (run.params[-1],),
        "best_point": lambda: (f.optimum / f.scale,),
        "limit": lambda: (f.limit(),),
        "full_limit": lambda: (f.limit(),),
        "growth": lambda: (claims.growth_at(f.s, f.curvatures(f.optimum)[-1], f.stated),),
        "accuracy": lambda: (100 * np.mean((f.scores(f.end) >= 0) == (f.y == 1)), 0, 0.51),
        "condition": lambda: (np.linalg.cond(f.hessian(f.optimum)), 2e-2),
    }
    if "symbol" in said:
        pairs = zip(run.params[-1], run.goal, strict=True)
        assert any(agrees(said["value"], a) and agrees(said["best_value"], b) for a, b in pairs)
    unchecked = {"symbol", "value", "best_value", "excess"}
    if not f.is_full:  # test_diagnosis.py holds this limit to the batches
        unchecked.add("limit")
    if f.s.model or f.s.loss == "mae":  # that of a bowl which only stands in for the loss
        unchecked.add("condition")
    for name in said.keys() - unchecked:
        assert agrees(said[name], *truths[name]()), name


def check_overfitting(f):
    held, training = f.held_losses(), f.misfit(f.scores(f.run.path), f.y)
    best = held.argmin()
    assert f"lowest at step {best:,}," in f.run.summary
    assert held[-1] > 1.2 * held[best]
    assert training[-1] < training[best]


def check(run):
    summary = run.summary
    with np.errstate(all="ignore"):
        f = Problem(run)
        assert CLAIMS[run.cause](f), summary
        claims.check_arrival(run, said := claims.quoted(run))
        check_numbers(f, said)
        method_claims.check_wording(f)
        if "was lowest at" in summary:
            check_overfitting(f)
        if run.exact and not f.s.model:
            assert min(f.losses) >= f.best * (1 - 1e-7)
            assert f.fall_around(f.optimum, 1e-3) <= 1e-7 * f.best
    return run.cause


def random_model(rng):
    rows, kind = pick(rng, [16, 60]), pick(rng, ["linear", "linear", "classes", "typed"])
    x = rng.normal(pick(rng, [0, 0, 2]), 1, (rows, 1 if kind == "typed" else pick(rng, [1, 2])))
    score = x @ rng.normal(size=x.shape[1]) + rng.normal()
    settings = pick(rng, [{}, {}, {}, {}, {"l2": 0.1}, {"l1": 0.1}, {"l1": 0.02, "l2": 0.02}])
    settings |= {"loss": pick(rng, ["half-mse", "half-mse", "sse", "mae", "huber"])}
    settings |= {"holdout": pick(rng, [0, 0, 0.5])}
    if kind == "typed":
        formula = pick(rng, list(TYPED))
        y = TYPED[formula](x[:, 0], *rng.uniform(0.5, 2, 2 + ("c" in formula)))
        return (x, y + 0.2 * rng.normal(size=rows)), settings | {"model": formula}
    y = score + 0.5 * rng.standard_t(3, rows)
    if kind == "classes":
        y, settings["loss"] = 1.0 * (y > np.median(y)), "cross-entropy"
    settings["degree"] = pick(rng, [1, 1, 3]) if x.shape[1] == 1 else 1
    return (x * pick(rng, [1, 1, 30]), y), settings


def random_case(seed):
    rng = np.random.default_rng(seed)
    (data, settings), method = random_model(rng), METHODS[seed % len(METHODS)]
    settings |= method | {
        "epochs": pick(rng, [1, 10, 100, 100]),
        "batch_size": pick(rng, ["full"] * 3 + [4]),
    }
    if "model" in settings:
        settings["init"] = rng.uniform(0.2, 3, 2 + ("c" in settings["model"])).round(1)
    else:
        settings["scaling"] = pick(rng, ["none", "standardize"])
    probe = gdviz.run(data, **settings | {"epochs": 1, "lr": 1e-9}).experiment
    steps = settings["epochs"] * probe.batches.per_epoch
    return data, settings | random_rates(rng, method, rates.natural_rate(probe), steps)


def check_fix(data, settings, run):
    fixed = with_fix_as_flags(data, settings, run)
    assert check(fixed).startswith("converged")
    kept = ["loss", "delta", "l1", "degree", "model", "holdout"]
    if run.status != "no-optimum":
        kept.append("l2")
    if run.settings.model:  # its scaling leaves the problem as it is
        assert fixed.exact.loss == pytest.approx(run.exact.loss)
    elif run.experiment.has_penalty:  # only centring leaves the problem as it is
        assert (run.settings.scaling, fixed.settings.scaling) in [
            ("none", "center"),
            (run.settings.scaling,) * 2,
        ]
    assert all(getattr(fixed.settings, name) == getattr(run.settings, name) for name in kept)
    nearby = fixed.path[0] + 0.013 * np.abs(fixed.path[-1] - fixed.path[0])
    assert (
        gdviz.Run.of(fixed.experiment.with_settings(init=fixed.experiment.init_for(nearby))).status
        == "converged"
    )


X = np.linspace(-2, 2, 12)
WIGGLY = (X, 2 * X + 1 + np.sin(40 * X))
CLASSES = (X, [0, 0, 0, 1, 0, 0, 1, 1, 0, 1, 1, 1])
SINE = (X, np.sin(1.5 * X) + 0.1 * np.sin(40 * X))
NEWTON = {"optimizer": "newton", "lr": 1, "epochs": 20}
EXAMPLES = [
    ("converged", WIGGLY, {"lr": 0.5, "epochs": 50, "rate_from": "50:100"}),
    ("above-limit", WIGGLY, {"lr": 3, "epochs": 9, "optimizer": "proximal"}),
    ("above-local-limit", WIGGLY, {"lr": 0.1, "epochs": 20, "rate_from": "10:3"}),
    ("was-above-limit", WIGGLY, {"lr": 3, "epochs": 20, "rate_from": "10:0.1"}),
    ("warming-up", WIGGLY, {"lr": 3, "epochs": 10, "warmup": 1000}),
    ("decayed", WIGGLY, {"lr": 0.1, "epochs": 99, "schedule": "cosine", "period": 5}),
    ("above-local-limit", WIGGLY, {"lr": 5, "epochs": 200, "loss": "huber"}),
    ("kink", WIGGLY, {"lr": 0.4, "epochs": 400, "loss": "mae"}),
    ("weight-decay", WIGGLY, {"lr": 0.1, "epochs": 200, "optimizer": "adamw", "weight_decay": 1}),
    ("small-rate", WIGGLY, {"lr": 1e-3, "epochs": 9, "line_search": "backtracking"}),
    ("batch-aimed", WIGGLY, {"epochs": 50, "line_search": "exact", "batch_size": 3, "lr": 1}),
    ("singular", WIGGLY, NEWTON | {"loss": "mae"}),
    ("newton-rate", WIGGLY, NEWTON | {"lr": 2.5}),
    ("newton-overshoots", CLASSES, NEWTON | {"init": [5, 0], "l2": 0.01, "epochs": 2}),
    ("saddle", SINE, NEWTON | {"model": "a*sin(b*x)", "init": [0.1, 0.1]}),
    ("local-optimum", SINE, {"model": "a*sin(b*x)", "init": [0.2, 5], "lr": 0.5, "epochs": 2000}),
    ("separable", (X, 1.0 * (X > 0)), {"lr": 1, "epochs": 20}),
]


@pytest.mark.parametrize("cause, data, settings", EXAMPLES, ids=[row[0] for row in EXAMPLES])
def test_each_cause_is_named_where_it_holds(cause, data, settings):
    run = gdviz.run(data, **settings)
    assert check(run) == cause
    if cause != "converged":
        check_fix(data, settings, run)


def test_overfitting_is_named_only_where_the_held_out_loss_rises_as_the_training_loss_falls():
    settings = {"holdout": 0.34, "scaling": "standardize", "lr": 0.1, "epochs": 20_000}
    wiggly, straight = (gdviz.run(WIGGLY, degree=degree, **settings) for degree in (7, 1))
    check(wiggly)
    assert "overfits" in wiggly.summary
    assert "overfits" not in straight.summary
    shrunk = gdviz.run(WIGGLY, holdout=0.34, l2=10, init=[2, 1], lr=0.05, epochs=200)
    assert shrunk.holdout.loss > 2 * shrunk.holdout.loss_at(0)
    assert "overfits" not in shrunk.summary


@pytest.mark.parametrize("seed", range(3 * len(METHODS)))
def test_what_is_said_of_any_run_is_true(seed):
    data, settings = random_case(seed)
    run = gdviz.run(data, **settings)
    check(run)
    if seed % 5 == 0 and run.fix:
        check_fix(data, settings, run)


@pytest.mark.parametrize("seed", range(1000, 1000 + len(METHODS)))
def test_with_no_rate_given_any_method_settles_or_says_why(seed):
    data, settings = random_model(np.random.default_rng(seed))
    run = gdviz.run(data, **settings | METHODS[seed % len(METHODS)])
    cause = check(run)
    has_reason = cause in ("stalled-at-kink", "collinear", "separable") or (
        cause in ("thin-valley", "penalty-unscaled") and run.experiment.has_penalty
    )
    assert (
        run.status in ("converged", "local-optimum")
        or has_reason
        or run.settings.optimizer == "newton"
    )
