"""A seeded generator of ordinary problems, and what gdviz promises for each of them."""

import numpy as np

from gdviz.engine.experiment.choices import OPTIMIZERS
from gdviz.explain.sentences import HEADINGS

# The mean and standard deviation of columns as people measure them.
COLUMNS = {
    "score": (0, 1),
    "share": (0.4, 0.2),
    "hours": (6, 2.5),
    "age": (45, 15),
    "height in cm": (170, 9),
    "floor area": (1800, 600),
    "income": (52_000, 18_000),
    "year": (2000, 14),
    "concentration": (0.004, 0.0015),
}
TARGETS = [(0, 1), (3, 2), (70, 12), (0.5, 0.1), (4200, 800), (300_000, 90_000), (1013, 8)]
LOSSES = ["half-mse", "mse", "sse", "mae", "huber", "cross-entropy"]
PENALTIES = [[], [], ["l2"], ["l1"], ["l2", "l1"]]
SEARCHES = [
    {"line_search": "backtracking"},
    {"line_search": "exact"},
    {"optimizer": "newton", "line_search": "backtracking"},
]
METHODS = [*({"optimizer": name} for name in OPTIMIZERS), *SEARCHES]
BATCH_SIZES = [None, "full", 1, 8, 32]


def pick(rng, options):
    return options[rng.integers(len(options))]


def problem(seed):
    """A table as (x, y), and settings that leave the rate and the epochs to gdviz."""
    rng = np.random.default_rng(seed)
    degree = pick(rng, [1, 1, 1, 2, 3, 5])
    features = pick(rng, {1: [1, 1, 2, 3, 5], 2: [1, 2]}.get(degree, [1]))
    rows = pick(rng, [20, 50, 120, 300, 900])
    shared, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, features))
    z = 0.5 * shared + np.sqrt(0.75) * own  # the columns are a little correlated
    means, spreads = np.transpose([pick(rng, list(COLUMNS.values())) for _ in range(features)])
    signal = z @ rng.normal(size=features) + pick(rng, [0, 0.4]) * z[:, 0] ** 2
    signal /= signal.std()
    loss = pick(rng, LOSSES)
    if loss == "cross-entropy":
        y = 1.0 * (1.5 * (signal - signal.mean()) + rng.logistic(size=rows) > 0)
    else:
        noise = rng.standard_t(pick(rng, [3, 30]), rows)
        mean, spread = pick(rng, TARGETS)
        y = mean + spread * (signal + pick(rng, [0.05, 0.3, 1]) * noise)
    settings = {"degree": degree, "loss": loss}
    settings |= {name: pick(rng, [0.001, 0.01, 0.1, 1, 10]) for name in pick(rng, PENALTIES)}
    settings |= pick(rng, METHODS) if rng.random() < 2 / 3 else {}
    if batch_size := pick(rng, BATCH_SIZES):
        settings["batch_size"] = batch_size
    return (means + spreads * z, y), settings


def is_bare_newton(settings):
    """With no search it may fail in any way."""
    return settings.get("optimizer") == "newton" and "line_search" not in settings


def must_converge(settings):
    """Whether it counts towards the share of problems with an optimum that have to converge."""
    has_penalty = "l1" in settings or "l2" in settings
    has_method = "optimizer" in settings or "line_search" in settings
    is_lasso_on_powers = "l1" in settings and settings["degree"] > 1
    return not (is_bare_newton(settings) or is_lasso_on_powers or (has_penalty and has_method))


def ends_worse(run):
    return run.ending == "overflow" or run.loss_at(-1) > run.loss_at(0) * (1 + 1e-9)


def is_told_why(run):
    """A verdict with no cause has only a heading, such as "Unfinished", before its numbers."""
    return run.cause not in HEADINGS
