"""Random methods and schedules, and the claims about them that hold on data and on functions."""

import re

import numpy as np

import gdviz
from gdviz.engine.experiment.choices import OPTIMIZERS
from gdviz.explain import report
from tests.explain import claims

METHODS = [
    *({"optimizer": name} for name in OPTIMIZERS),
    {"line_search": "backtracking"},
    {"line_search": "exact"},
    {"optimizer": "newton", "line_search": "backtracking"},
    {"optimizer": "bfgs", "line_search": "exact"},
    {"optimizer": "bfgs", "line_search": "none"},
    {"optimizer": "conjugate-gradient", "line_search": "backtracking"},
]
BLAMES_THE_RATE = re.compile(r"(?<!the )\brate [\d.]|\blimit\b")


def pick(rng, options):
    return options[rng.integers(len(options))]


def is_exact(method):
    return method.get("line_search") == "exact" or method == {"optimizer": "conjugate-gradient"}


def random_rates(rng, method, natural, steps):
    """A rate from far too small to far too large, with any kind of schedule."""
    if is_exact(method):
        return {}
    lr, other = (float(f"{natural * 10 ** rng.uniform(-1.5, 2.3):.2g}") for _each in range(2))
    schedules = [
        *[{}] * 3,
        {"schedule": "inverse"},
        {"schedule": "exponential", "decay": 0.1},
        {"schedule": "cosine"},
        {"schedule": "cosine", "period": 5, "warmup": 3},
        {"schedule": "step"},
        {"warmup": pick(rng, [5, 5 * steps])},
        {"rate_from": [[pick(rng, [steps // 2, steps, 2 * steps]), other]]},
    ]
    return {"lr": pick(rng, [lr, lr, lr, natural])} | pick(rng, schedules)


class Steps:
    """What a run's method and rates were. A subclass has `height`, `slope` and `hessian`."""

    def __init__(self, run):
        self.run, self.s = run, run.settings
        self.tried = run.steps + (run.ending != "complete")
        self.rates = [claims.rate_at(self.s, step) for step in range(self.tried)]
        self.stated = claims.stated_rate(self.s, self.tried - 1)
        self.searches = self.s.line_search != "none"
        self.follows_rate = not self.searches and self.s.optimizer not in (
            "newton",
            "bfgs",
            "coordinate",
        )
        self.is_bare_newton = self.s.optimizer in ("newton", "coordinate") and not self.searches

    def again(self, **changes):
        reached = tuple(change for change in self.s.rate_from if change[0] < self.tried)
        return gdviz.Run.of(self.run.experiment.with_settings(**{"rate_from": reached} | changes))

    def rate_truths(self):
        reached = self.again(epochs=1).settings
        return {
            "lr": lambda: (self.stated, 1e-15),
            "steps": lambda: (len(self.run.path) - 1, 0),
            "last_lr": lambda: (claims.rate_at(reached, self.run.steps),),
            "warm_lr": lambda: (self.rates[-1],),
            "top_lr": lambda: (max(self.rates),),
        }

    def has_decayed(self):
        return claims.scheduled_share(self.s, self.run.steps) < 0.1

    def is_warming_up(self):
        return self.run.steps < self.s.warmup / 2

    def newtons_rises(self):
        """For each step that went uphill, whether it set out uphill."""
        path = self.again(epochs=2000).path if self.run.status == "diverged" else self.run.path
        rises = np.flatnonzero(np.diff(self.height(path)) > 0)[-9:]
        return [np.linalg.eigvalsh(self.hessian(path[i]))[0] < 0 for i in rises]

    def is_singular(self):
        hessian = self.hessian(self.run.path[-1])
        sizes = np.sqrt(np.abs(hessian.diagonal()))
        return not sizes.min() > 1e-150 or np.linalg.cond(hessian / np.outer(sizes, sizes)) > 1e6


def _overflowed(steps):
    return steps.again(epochs=max(steps.s.epochs, 2000)).ending == "overflow"


CLAIMS = {
    "overflow": _overflowed,
    "stalled-at-kink": lambda f: f.searches and f.has_kink(),
    "decayed": lambda f: f.has_decayed(),
    "warming-up": lambda f: f.is_warming_up(),
    "singular": lambda f: (
        f.s.optimizer in ("newton", "coordinate") and (f.s.batch_size != "full" or f.is_singular())
    ),
    "failed-search": lambda f: f.searches and f.run.steps < f.run.experiment.steps,
    "newton-climbs": lambda f: f.is_bare_newton and any(f.newtons_rises()),
    "newton-overshoots": lambda f: f.is_bare_newton and f.newtons_rises() and f.rates[-1] < 2,
    "newton-rate": lambda f: f.is_bare_newton and f.newtons_rises() and f.stated >= 2,
}


def check_wording(steps):
    run = steps.run
    assert not re.search(r"\b1 steps|\bnan\b|[{}]", run.summary, re.IGNORECASE)
    if not steps.follows_rate and run.cause not in ("newton-rate", "small-rate"):
        assert not BLAMES_THE_RATE.search(run.summary)
    if steps.s.line_search == "exact":
        assert not re.search(r"\brate\b", run.summary)
    if steps.has_decayed() and claims.scheduled_share(steps.s, run.steps) == 0:
        assert "too few" not in run.summary


def with_fix_as_flags(data, settings, run):
    """The run that the printed flags give, beside the first ones."""
    flags = report.fix_text(run).rpartition(": --")[2].split(" --")
    typed = {name.replace("-", "_"): text.strip('"') for name, text in map(str.split, flags)}
    assert typed.keys() == {name for name, value in run.fix.items() if value is not None}
    return gdviz.run(data, **settings | run.fix | typed)
