import numpy as np
import pytest

import gdviz
from gdviz.engine.experiment import stability
from tests.support import CLASSIC, FIVE

COUNTING = (np.arange(400), 4 * np.arange(400) + 3)
PLANE = {"dataset": "plane", "batch_size": 10, "epochs": 10}


@pytest.mark.parametrize(
    "data, settings, status, words, changes",
    [
        (
            FIVE,
            {"lr": 0.1, "loss": "mse", "epochs": 500},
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
            {"schedule", "decay"},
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
    run = gdviz.run(function="exp(-x)")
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
        "optimizer": str(rng.choice([*CLASSIC, "sgd", "sgd", "momentum"])),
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
        affine = not run.experiment.optimizer.is_adaptive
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


@pytest.mark.parametrize("offset", [1e6, 1.7e12])
def test_a_large_intercept_hides_no_wrong_slope(offset):
    x = np.arange(1.0, 6)
    for epochs in (100, 300, 1000, 3000):
        run = gdviz.run((x, offset + 20 * x), epochs=epochs)
        fixed = gdviz.run((x, offset + 20 * x), **{"epochs": epochs} | (run.fix or {}))
        assert (fixed.status, fixed.final[0]) == ("converged", pytest.approx(20, rel=0.01))


def test_a_noisy_run_is_not_judged_on_its_last_step():
    run = gdviz.run(lr=0.08, epochs=20, batch_size=10)
    ends = (run.experiment.with_settings(epochs=epochs) for epochs in range(20, 60))
    assert {gdviz.Run.of(experiment).status for experiment in ends} == {run.status}


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "nesterov"])
@pytest.mark.parametrize("batch_size", [1, 3, 10, 50])
def test_the_limit_holds_for_the_batches_in_use(optimizer, batch_size):
    settings = {"optimizer": optimizer, "batch_size": batch_size, "epochs": 10 * batch_size}
    run = gdviz.run(lr=0.01, **settings)
    limit = stability.rate_limit(run.experiment, run.objective)
    below, above = (gdviz.run(lr=limit * factor, **settings) for factor in (0.85, 1.15))
    assert np.median(below.loss[-500:]) < 1e4 < 1e10 < above.loss[-1]
    ceiling = max(below.loss[0], np.var(run.experiment.data.y) / 2)
    is_near = below.loss[-below.steps // 5 :].mean() <= ceiling
    assert below.status == ("noise-floor" if is_near else "unfinished")
    assert above.status == "diverged"
    assert run.lr_limit == gdviz.run(batch_size="full").lr_limit


def test_it_says_where_coefficients_cannot_hold_the_fit():
    for degree in (2, 3, 9):
        run = gdviz.run(dataset="co2", degree=degree)
        x, y = run.experiment.data.x, run.experiment.data.y
        errors = x ** np.arange(1, degree + 1) @ run.exact.params[:-1] + run.exact.params[-1] - y
        is_lost = np.mean(errors**2) / 2 > 1.02 * run.exact.loss
        assert is_lost == (degree == 9) == ("cannot hold" in run.diagnosis)


def test_the_fix_whitens_where_standardising_is_not_enough():
    assert gdviz.run(dataset="co2", lr=1e-9).fix["scaling"] == "standardize"
    assert gdviz.run(dataset="co2", degree=9, lr=1e-70).fix["scaling"] == "whiten"


def test_a_fix_keeps_the_start_unless_the_start_is_the_cause():
    assert "init" not in gdviz.run(function="double-well", init=-2, lr=1e-5).fix
    assert "init" in gdviz.run(function="double-well", init=2, lr=0.02).fix
    assert "schedule" in gdviz.run(function="abs(x-2)", init=3, lr=0.3, epochs=100).fix


def test_a_search_that_finds_nothing_keeps_to_its_budget():
    run = gdviz.run(function="sqrt(|x - y|) + |x + y - 3|/50", init=[1, 0], lr=0.1, epochs=50)
    shares = list(run.fix_search())
    assert run.fix is None
    assert len(shares) > 20
    assert np.diff(shares).max() < 0.05
    assert shares[-1] < 1


def test_neighbouring_batch_sizes_agree_unless_an_epoch_ends_on_a_short_batch():
    runs = {size: gdviz.run(lr=0.08, epochs=20, batch_size=size) for size in range(8, 34)}
    by_status = {"noise-floor": [], "converged": [], "unfinished": []}
    for size, run in runs.items():
        if size in (18, 22, 28):
            assert f"ends on a batch of only {200 % size}," in run.summary
        else:
            by_status[run.status].append(size)
    in_order = [size for sizes in by_status.values() for size in sizes]
    assert in_order == sorted(in_order)
    assert len(by_status["converged"]) > 5


@pytest.mark.parametrize(
    "subject", [{"function": "bowl", "lr": 0.01}, {"dataset": "circles", "lr": 0.1}]
)
def test_a_run_of_three_steps_is_told_that_they_are_too_few(subject):
    assert "too few" in gdviz.run(epochs=3, **subject).summary


def test_a_typed_model_that_is_thrown_far_off_has_diverged():
    time = np.linspace(0, 60, 25)
    cooling = (time, 20 + 70 * np.exp(-0.06 * time) + np.sin(40 * time))
    run = gdviz.run(cooling, model="c+a*exp(-k*x)", optimizer="adam", lr=5, epochs=500)
    assert run.loss[-1] > 1e12 * run.loss[0] and run.status == "diverged"


def test_adam_is_given_settings_with_which_it_stays_once_it_has_arrived():
    time = np.linspace(0, 4, 30)
    run = gdviz.run(
        (time, 20 * time - 4.9 * time**2 + np.sin(40 * time)), degree=2, optimizer="adam"
    )
    assert run.steps < 10_000 and run.converged_at < 0.8 * run.steps


def test_summed_squares_are_judged_as_a_mean_at_the_rate_that_gives_the_same_steps():
    def outcome(loss, lr):
        run = gdviz.run(loss=loss, lr=lr, batch_size=10, epochs=20)
        return run.status, run.cause, stability.rate_limit(run.experiment, run.model)

    for lr in (0.001, 0.02, 0.2, 2):
        *verdict, limit = outcome("mse", lr)
        *verdict_on_sums, limit_on_sums = outcome("sse", lr / 10)
        assert verdict_on_sums == verdict and limit_on_sums == pytest.approx(limit / 10)


@pytest.mark.parametrize(
    ("lr", "batch_size", "epochs"), [(0.9, "full", 50), (2, "full", 50), (2, 10, 3)]
)
def test_a_run_that_blows_up_is_short_enough_to_watch(lr, batch_size, epochs):
    run = gdviz.run(lr=lr, batch_size=batch_size)
    assert (run.status, run.settings.epochs) == ("diverged", epochs)


def test_a_search_that_runs_off_until_rounding_stops_it_has_not_converged():
    run = gdviz.run(
        function="x + 1/x^2", init=3, optimizer="bfgs", lr=1, epochs=127, domain=[-5, 5]
    )
    assert run.final[0] < -1e20 and run.status == "diverged"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"svrg": 1, "batch_size": 4, "lr": 0.9}, "above-local-limit"),
        ({"svrg": 5, "lr": 2, "epochs": 20}, "above-local-limit"),
        ({"function": "x^4", "init": 2, "lr": 1e-7, "epochs": 100}, "small-rate"),
        ({"line_search": "exact", "schedule": "cosine", "lr": 1e-4, "epochs": 100}, "small-rate"),
        ({"dataset": "penguins", "optimizer": "adam", "lr": 0.01, "epochs": 2000}, "small-rate"),
    ],
)
def test_a_wrong_rate_is_not_put_down_to_something_else(settings, cause):
    assert gdviz.run(**settings).cause == cause
