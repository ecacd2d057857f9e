"""What is said of every method and schedule on a function is true, and its fix works."""

import numpy as np
import pytest

import gdviz
from gdviz.advice import rates
from tests.explain import claims, method_claims
from tests.explain import test_function_claims as classic
from tests.explain.claims import agrees, goes_uphill_late
from tests.explain.method_claims import Steps, pick, random_rates, with_fix_as_flags

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

METHODS = [method for method in method_claims.METHODS if method != {"optimizer": "proximal"}]


class Walk(Steps, classic.Ground):
    def __init__(self, run):
        Steps.__init__(self, run)
        classic.Ground.__init__(self, run)

    def hessian(self, point):
        h = 1e-4 * max(1, 1e-2 * np.abs(point).max())
        rows = [self.slope(point + n, h) - self.slope(point - n, h) for n in h * np.eye(self.size)]
        return np.array(rows) / (2 * h)

    def is_singular(self):
        sizes = np.abs(np.linalg.eigvalsh(self.hessian(self.end)))
        return sizes.min() <= 1e-6 * (sizes.max() + abs(self.heights[-1]))

    def carried_on(self):
        return self.again(epochs=max(self.s.epochs, 2000))

    def is_at_optimum(self):
        """With noise, it is the middle of the last fifth that must be there."""
        if self.s.gradient_noise and self.run.status in ("converged", "local-optimum"):
            self.end = self.run.path[-self.run.steps // 5 :].mean(axis=0)
        return super().is_at_optimum()

    def has_kink(self):
        return "abs" in self.s.function


CLAIMS = (
    classic.CLAIMS
    | method_claims.CLAIMS
    | {
        "above-local-limit": lambda g: g.rates[-1] > g.limit(),
        "was-above-limit": lambda g: max(g.rates) > g.limit(),
        "near-limit": lambda g: 0.9 < g.rates[-1] / g.limit() < 1.001 and g.crosses_optimum(),
        "undefined": lambda g: g.run.steps < g.s.epochs,
        "unfinished": lambda g: g.s.gradient_noise or classic.CLAIMS["unfinished"](g),
        "weight-decay": lambda g: g.s.weight_decay * np.abs(g.bottom(g.end)).max() > 1,
        "gradient-noise": lambda g: (
            g.s.gradient_noise and (goes_uphill_late(g.heights) or g.searches)
        ),
    }
)


def check(run):
    summary = run.summary
    with np.errstate(all="ignore"):
        walk, said = Walk(run), claims.quoted(run)
        truths = walk.rate_truths()
        for name in said.keys() & truths.keys():
            assert agrees(said.pop(name), *truths[name]()), name
        classic.check_numbers(walk, said)
        method_claims.check_wording(walk)
        assert CLAIMS[run.cause](walk), summary
    return run.cause


def random_function(seed):
    rng, _scale, settings = classic.random_problem(seed)
    del settings["optimizer"]
    return rng, settings, METHODS[seed % len(METHODS)]


def random_case(seed):
    rng, settings, method = random_function(seed)
    settings |= method | {
        "init": rng.uniform(-6, 6, 1 + ("y" in settings["function"])).round(1),
        "epochs": pick(rng, [1, 10, 100, 100]),
    }
    probe = gdviz.run(**settings | {"epochs": 1, "lr": 1e-9}).experiment
    if rng.random() < 0.2:
        settings["gradient_noise"] = 0.1 * np.abs(probe.objective.gradient(probe.start)).max()
    return settings | random_rates(rng, method, rates.natural_rate(probe), settings["epochs"])


NEWTON = {"optimizer": "newton", "lr": 1}
EXAMPLES = [  # the cause, formula, start and other settings
    ("maximum", "x**4-x**2", 0.2, NEWTON),
    ("saddle", "x**2-y**2+y**4", [1, 0.1], NEWTON),
    ("newton-overshoots", "sqrt(1+x**2)", 1.1, NEWTON | {"epochs": 4}),
    ("newton-climbs", "-1/(1+x**2)", 1, NEWTON | {"epochs": 3}),
    ("newton-rate", "x**2", 1, NEWTON | {"lr": 2.5}),
    ("singular", "abs(x-1)", 3, NEWTON),
    ("few-steps", "x**2+30*y**2", [30, 1], {"line_search": "exact"}),
    ("above-local-limit", "x**2", 1, {"lr": 0.1, "rate_from": "5:2"}),
    ("warming-up", "x**2", 1, {"lr": 2, "warmup": 1000}),
    ("decayed", "x**2", 1, {"lr": 0.1, "schedule": "cosine", "period": 5}),
    ("weight-decay", "(x-4)**2", 0, {"lr": 0.1, "optimizer": "adamw", "weight_decay": 1}),
    ("gradient-noise", "(x-1)**2", 3, {"lr": 0.3, "gradient_noise": 1, "epochs": 100}),
]


@pytest.mark.parametrize("cause, formula, start, more", EXAMPLES, ids=[row[0] for row in EXAMPLES])
def test_each_cause_is_named_where_it_holds(cause, formula, start, more):
    settings = {"function": formula, "init": start, "epochs": 20} | more
    run = gdviz.run(**settings)
    assert check(run) == cause
    assert ("Newton's method heads" in run.summary) == (cause in ("maximum", "saddle"))
    assert with_fix_as_flags(None, settings, run).status == "converged"


@pytest.mark.parametrize("seed", range(2 * len(METHODS)))
def test_what_is_said_of_any_run_is_true(seed):
    settings = random_case(seed)
    run = gdviz.run(**settings)
    check(run)
    if seed % 4 == 0 and run.fix:
        assert with_fix_as_flags(None, settings, run).status == "converged"


@pytest.mark.parametrize("seed", range(1000, 1000 + len(METHODS)))
def test_with_no_rate_given_any_method_settles_or_says_why(seed):
    _rng, settings, method = random_function(seed)
    run = gdviz.run(**settings | method)
    has_reason = check(run) == "stalled-at-kink" or run.settings.optimizer == "newton"
    assert run.status in ("converged", "local-optimum") or has_reason


@pytest.mark.parametrize("method", [{"line_search": "exact"}, {"optimizer": "bfgs"}])
def test_a_search_is_not_started_on_the_ridge_of_a_saddle(method):
    assert check(gdviz.run(function="(x-2)**2-y**2+y**4/3", **method)) == "optimum"
