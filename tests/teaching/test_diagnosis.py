import numpy as np
import pytest

import gdviz
from gdviz.engine import stability
from gdviz.engine.rules import OPTIMIZERS
from tests.support import FIVE

COUNTING = (np.arange(400), 4 * np.arange(400) + 3)
PLANE = {"dataset": "plane", "batch_size": 10, "epochs": 10}


@pytest.mark.parametrize(
    "data, settings, status, words, changes",
    [
        (
            FIVE,
            {"lr": 0.1, "loss": "mse", "epochs": 300},
            "diverged",
            "rate 0.1 is above the limit 0.0845",
            {"lr"},
        ),
        (FIVE, {"lr": 0.169048, "epochs": 3}, "unfinished", "close to the limit", {"lr", "epochs"}),
        (FIVE, {"lr": 0.05, "epochs": 20}, "unfinished", "too few epochs", {"epochs"}),
        (
            None,
            PLANE | {"lr": 0.4, "batch_size": 1, "epochs": 2},
            "diverged",
            "batches of 1 are too small",
            {"lr", "epochs"},
        ),
        (None, PLANE | {"lr": 0.3}, "noise-floor", "each batch of 10", {"lr"}),
        (None, PLANE | {"lr": 1e-5}, "unfinished", "too small", {"lr"}),
        (None, PLANE | {"lr": 0.01, "epochs": 4}, "unfinished", "too few epochs", {"epochs"}),
        (COUNTING, {"lr": 1e-5, "epochs": 100}, "unfinished", "badly scaled", {"scaling", "lr"}),
        (COUNTING, {"lr": 0.01, "epochs": 100}, "diverged", "badly scaled", {"scaling", "lr"}),
        (
            FIVE,
            {"lr": 0.1, "epochs": 2000, "schedule": "exponential", "decay": 0.1},
            "unfinished",
            "schedule",
            {"schedule"},
        ),
        (
            FIVE,
            {"lr": 0.1, "epochs": 2000, "gradient": "finite-difference", "dx": 0.5},
            "unfinished",
            "forward difference",
            {"dx"},
        ),
        (
            FIVE,
            {"lr": 0.5, "epochs": 2000, "optimizer": "rmsprop"},
            "noise-floor",
            "keep crossing",
            None,
        ),
    ],
)
def test_it_names_the_cause_and_changes_little(data, settings, status, words, changes):
    run = gdviz.run(data, **settings)
    assert run.status == status
    assert words in run.diagnosis
    assert changes is None or set(run.fix) == changes
    assert gdviz.run(data, **settings | run.fix).status == "converged"


def test_the_limit_is_two_over_the_hessians_largest_eigenvalue():
    x = np.column_stack([FIVE[0], np.ones(5)])
    assert gdviz.run(FIVE).lr_limit == pytest.approx(2 / np.linalg.eigvalsh(x.T @ x / 5)[-1])


@pytest.mark.parametrize(
    "optimizer, factor", [("sgd", 1), ("momentum", 1.9), ("nesterov", 1.9 / 2.8)]
)
def test_each_optimisers_own_limit_is_sharp(optimizer, factor):
    run = gdviz.run(FIVE, optimizer=optimizer, lr=0.01)
    limit = stability.rate_limit(run.experiment, run.objective)
    assert limit == pytest.approx(factor * run.lr_limit)
    below, above = (
        gdviz.run(FIVE, optimizer=optimizer, lr=limit * f, epochs=20_000) for f in (0.99, 1.01)
    )
    assert (below.status, above.status, above.ending) == ("converged", "diverged", "overflow")


def test_where_nothing_converges_it_says_so():
    x = np.linspace(2000, 2001, 50)
    run = gdviz.run((x, np.sin(20 * x)), degree=6)
    assert run.status == "unfinished"
    assert run.fix is None
    assert "No settings" in run.diagnosis


def random_case(seed):
    rng = np.random.default_rng(seed)
    rows, features = int(rng.choice([2, 5, 30, 200])), int(rng.integers(1, 4))
    x = rng.normal(rng.choice([0, 1, 30]), 1, (rows, features)) * 10 ** rng.uniform(
        -1.5, 2, features
    )
    y = (
        x @ rng.normal(size=features)
        + rng.normal() * 5
        + rng.choice([0, 0.1, 3]) * rng.normal(size=rows)
    )
    settings = {
        "optimizer": str(rng.choice([*OPTIMIZERS, "sgd", "sgd", "momentum"])),
        "scaling": str(rng.choice(["none", "none", "standardize", "minmax"])),
        "loss": str(rng.choice(["mse", "half-mse"])),
        "schedule": str(rng.choice(["constant"] * 3 + ["inverse", "exponential"])),
        "batch_size": ["full", "full", 1, 8][rng.integers(4)],
        "epochs": int(rng.choice([1, 10, 100])),
        "init": rng.normal(size=features + 1) * rng.integers(2),
    }
    limit = gdviz.run((x, y), lr=1, **settings | {"epochs": 1}).lr_limit
    return (x, y), settings | {
        "lr": limit * 10 ** rng.choice([rng.uniform(-4, 1), rng.uniform(-0.3, 0.1)])
    }


@pytest.mark.parametrize("seed", range(60))
def test_fixes_converge_and_longer_runs_bear_statuses_out(seed):
    data, settings = random_case(seed)
    run = gdviz.run(data, **settings)
    if run.status != "converged":
        assert gdviz.run(data, **settings | run.fix).status == "converged"
    if run.experiment.batches.is_full and run.status in ("converged", "diverged"):
        affine = run.experiment.optimizer.affine
        longer = gdviz.run(data, **settings | {"epochs": 200_000 if affine else 5000})
        if run.status == "diverged":
            assert longer.loss[-1] > 1e6 * run.loss[0]
        else:  # an adaptive rule goes on making small excursions for ever
            assert longer.status in (("converged",) if affine else ("converged", "noise-floor"))


@pytest.mark.parametrize(
    "settings",
    [
        {"schedule": "inverse", "decay": 5},
        {"optimizer": "adam", "batch_size": 5, "epochs": 2},
        {"lr": 1e-3},
        {"epochs": 1},
    ],
)
def test_a_fix_holds_beside_settings_that_gdviz_chose(settings):
    run = gdviz.run(dataset="engel", **settings)
    assert run.status == "converged" or run.fix
    assert gdviz.run(dataset="engel", **settings | (run.fix or {})).status == "converged"


def test_the_search_reports_its_progress_and_its_fix_is_remembered():
    run = gdviz.run(FIVE, lr=0.5, epochs=20)
    shares = list(run.fix_search())
    assert shares == sorted(shares)
    assert 0 <= shares[0] <= shares[-1] <= 1
    assert list(run.fix_search()) == []
    assert run.fix == gdviz.run(FIVE, lr=0.5, epochs=20).fix
