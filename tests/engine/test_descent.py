import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.advice.rate_sweep import drop_balls, sweep_rates
from gdviz.engine import optimizers
from gdviz.engine.data.batches import Batches
from tests.support import FIVE, TWO, plain_loop, textbook_descent

random = np.random.default_rng(0)
UNIT = random.normal(size=103)
AWKWARD = {
    "house prices": (2000 + 800 * UNIT, 3e5 + 1e5 * UNIT + 5e4 * random.normal(size=103)),
    "years": (np.arange(1900, 2003), UNIT),
    "timestamps": (1.7e9 + 60 * np.arange(103), UNIT),
    "collinear": (np.column_stack([UNIT, 2 * UNIT]), UNIT + random.normal(size=103)),
    "wide": (random.normal(size=(103, 30)), UNIT),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("batch_size", ["full", 10, 1])
@pytest.mark.parametrize("optimizer", ["sgd", "momentum"])
def test_every_step_matches_a_textbook_loop(name, batch_size, optimizer):
    lr = gdviz.run(AWKWARD[name], lr=1e-30, epochs=1).lr_limit / 300
    epochs = {"full": 1300, 10: 120, 1: 13}[batch_size]
    run = gdviz.run(AWKWARD[name], lr=lr, batch_size=batch_size, epochs=epochs, optimizer=optimizer)
    path, loss = textbook_descent(run)
    assert (np.abs(run.params - path) <= 1e-10 * np.abs(path).max(axis=0)).all()
    assert_allclose(run.loss, loss, rtol=1e-10)


@pytest.mark.parametrize("optimizer", optimizers.OPTIMIZERS)
def test_the_fast_paths_match_the_plain_loop(optimizer):
    run = gdviz.run(
        dataset="curve",
        degree=10,
        scaling="standardize",
        batch_size=7,
        lr=1e-3,
        epochs=400,
        optimizer=optimizer,
        schedule="inverse",
        decay=1e-3,
    )
    states = plain_loop(run)
    assert_allclose(run.path[1:], [state[0] for state in states], atol=1e-11)
    for step in (1, 1024, 1025, 9999):
        assert_allclose(run.state(step), states[step - 1], atol=1e-10)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"batch_size": "full"},
        {"optimizer": "adam"},
        {"lr": 0.83, "batch_size": "full"},
        {"true_params": [1] * 20, "lr": 0.01},
    ],
)
def test_more_epochs_only_extend_a_run(settings):
    long = gdviz.run(**{"lr": 0.05, "epochs": 600} | settings)
    for epochs in (1, 7, 60):
        short = gdviz.run(**{"lr": 0.05, "epochs": epochs} | settings)
        assert_array_equal(short.params, long.params[: short.steps + 1])
        assert_array_equal(short.loss, long.loss[: short.steps + 1])


def test_shuffles_and_data_are_pinned_to_known_values():
    keys = np.random.PCG64(7).random_raw(30)[20:]
    assert (
        np.concatenate([Batches(10, 4, True, 7).at(update) for update in (6, 7, 8)]).tolist()
        == np.argsort(keys).tolist()
    )
    assert Batches(10, 10 - 1, True, 0).at(0).tolist() == [3, 2, 1, 8, 6, 0, 7, 4, 5]
    data = gdviz.run(samples=2).experiment.data
    assert_allclose(data.x[:, 0], [2.764052345967664, 1.9787379841057392], rtol=1e-15)


def test_overflow_ends_at_the_last_finite_loss():
    run = gdviz.run(TWO, lr=100, epochs=5000)
    assert np.isfinite(run.loss).all()
    assert run.loss[-1] * (run.loss[-1] / run.loss[-2] / 1e308) > 1.79
    assert run.status == "diverged"


@pytest.mark.parametrize("data, start", [(FIVE, [2, 3]), (([0, 1, 2], [1, 1, 4]), [1.5, 0.5])])
def test_an_unstable_rate_leaves_a_start_on_the_optimum_alone(data, start):
    run = gdviz.run(data, lr=5, epochs=2000, init=start)
    assert (run.params == start).all()
    assert run.status == "converged"


@pytest.mark.parametrize("scaling", ["standardize", "minmax"])
@pytest.mark.parametrize("bias", [True, False])
def test_scaling_never_changes_the_model(scaling, bias):
    x = np.column_stack([5 + 3 * UNIT, 100 * random.normal(size=103)])
    y = x @ [2, 0.03] + 7 + random.normal(size=103)
    run = gdviz.run((x, y), scaling=scaling, bias=bias)
    design = np.column_stack([x, np.ones(103)]) if bias else x
    assert_allclose(run.params[-1], np.linalg.lstsq(design, y)[0], rtol=1e-4)
    assert_allclose(run.loss[3], np.mean((design @ run.params[3] - y) ** 2) / 2)


def test_a_forward_difference_is_off_by_half_dx_times_the_curvature():
    run = gdviz.run(TWO, gradient="finite-difference", dx=0.01, lr=0.01, epochs=1)
    assert_allclose(run.params[1], [6.5 - 0.01 * 0.005 * 2.5, 4 - 0.01 * 0.005], rtol=1e-9)


@pytest.mark.parametrize(
    "subject",
    [
        {},
        {"batch_size": "full"},
        {"function": "beale"},
        {"function": "cliff"},
        {"function": "sin(2)*abs(x) + log2(y^2 + 1)", "init": [1, 1]},
    ],
)
def test_autograd_agrees_with_the_formula(torch, subject):
    runs = [
        gdviz.run(lr=0.01, epochs=5, gradient=source, **subject) for source in ("exact", "torch")
    ]
    assert_allclose(runs[0].params, runs[1].params, atol=1e-12)


@pytest.mark.parametrize("settings", [{}, {"optimizer": "adam"}, {"function": "bowl"}])
def test_a_sweep_equals_separate_runs(settings):
    *_, result = sweep_rates(gdviz.run(lr=0.05, epochs=15, **settings).experiment)
    for index in (0, 70, 140):
        assert_allclose(
            result.loss[index],
            gdviz.run(lr=result.rates[index], epochs=15, **settings).loss[-1],
            rtol=1e-7,
        )


def test_a_sweep_shades_exactly_the_rates_above_the_limit():
    run = gdviz.run(FIVE, lr=0.01, epochs=5)
    *_, result = sweep_rates(run.experiment)
    assert_array_equal(result.diverged, result.rates > run.lr_limit)


def test_dropped_balls_find_himmelblaus_four_minima():
    balls = drop_balls(gdviz.run(function="himmelblau").experiment)
    known = [(-3.779310, -3.283186), (-2.805118, 3.131312), (3, 2), (3.584428, -1.848126)]
    assert_allclose(sorted(balls.ends.tolist()), known, atol=1e-4)
    for index in (45, 150, 290):
        alone = gdviz.run(function="himmelblau", init=balls.starts[index])
        assert_allclose(balls.ends[balls.basin[index]], alone.params[-1], atol=1e-3)


def test_a_long_run_replays_the_state_that_it_does_not_keep():
    short, long = (gdviz.run(optimizer="momentum", lr=0.01, epochs=n) for n in (2000, 60_000))
    assert (short.memory_stride, long.memory_stride) == (1, 64)
    for step in (0, 1, 64, 1023, 1025, 39_999):
        assert_allclose(long.state(step), short.state(step), atol=1e-11)
