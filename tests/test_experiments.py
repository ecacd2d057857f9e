"""The sixteen classic experiments. Figures that depend on random data hold in size and shape."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.engine.optimizers import sgd


def plane(**settings):
    return gdviz.run(
        **{"dataset": "plane", "batch_size": 10, "epochs": 10, "init": "random"} | settings
    )


def about(values, expected, factor):
    ratios = np.asarray(values) / expected
    return ((1 / factor < ratios) & (ratios < factor)).all()


@pytest.mark.parametrize("start", [-2.5, 2.5])
def test_01_ascent_reaches_the_top_of_the_cosine(start):
    run = gdviz.run(function="cosine", maximize=True, init=start, epochs=100)
    assert run.params[-1, 0] == pytest.approx(0, abs=1e-9)


def test_02_descent_misses_the_foot_of_the_cliff():
    run = gdviz.run(function="cliff", epochs=200)
    assert (run.status, run.params[-1, 0]) == ("local-optimum", pytest.approx(-0.5))
    assert run.objective.best[0] == pytest.approx(1.59)


def test_03_all_parameters_move_at_once():
    state, passes = (np.array([1.0, 2.0]),), []
    for _ in range(5):
        for gradient in [(2, 1), (0.7, 0.4), (0.3, 0.2), (0.2, 0.1), (-0.1, -0.02)]:
            state = sgd(
                state, SimpleNamespace(gradient=lambda _theta, g=gradient: np.array(g)), 0.03, 1
            )
        passes.append(state[0])
    assert_allclose([passes[0], passes[4]], [(0.907, 1.9496), (0.535, 1.748)], rtol=1e-14)


def test_04_every_row_once_an_epoch():
    run = gdviz.run(samples=104, batch_size=10, epochs=2)
    first, second = ([run.batch(step) for step in range(at, at + 11)] for at in (1, 12))
    assert [len(rows) for rows in first] == [10] * 10 + [4]
    assert sorted(np.concatenate(first)) == sorted(np.concatenate(second)) == list(range(104))
    assert first[0].tolist() != second[0].tolist()


def test_05_the_normal_equation_in_one_go():
    assert_allclose(plane().exact.params, [2.6, -3.4, 4.2], atol=1e-3)


def test_06_three_full_batch_steps():
    assert about(
        plane(batch_size="full", lr=0.03, epochs=3, init=[1.6, -0.4, 2.2]).loss[[0, 3]],
        [20.8, 10.8],
        1.15,
    )


def test_07_a_good_rate():
    assert about(
        plane(lr=0.01).epoch_loss[[1, 2, 3, 4, 5, 6, 10]],
        [1.2, 0.16, 0.021, 0.0029, 4.3e-4, 1e-4, 5.1e-5],
        1.5,
    )


def test_08_a_large_rate_bounces():
    run = plane(lr=0.3)
    assert run.status == "noise-floor"
    assert about(run.epoch_loss[1:], 9e-5, 2)


def test_09_a_tiny_rate_crawls():
    assert about(plane(lr=1e-5).loss[[0, -1]], [43.8, 41.3], 1.06)


def test_10_autograd(torch):
    run = plane(
        true_params=[2.6, -3.4, 3.2],
        x_spread=1,
        loss="mse",
        init=[0, 0, 1],
        lr=0.03,
        epochs=3,
        gradient="torch",
    )
    assert about(run.epoch_loss[2:], 9.5e-5, 1.1)
    assert about(run.epoch_loss[1], 2.3e-4, 2)


def test_11_messy_noise_is_skewed_to_the_right():
    run = gdviz.run(dataset="messy", samples=100_000, lr=1e-3, epochs=1)
    data = run.experiment.data
    deviations = data.y - (105.5 - 2.2 * data.x[:, 0])
    assert_allclose(run.exact.params, [-2.2, 105.5], rtol=0.01)
    assert np.mean(deviations**3) / deviations.std() ** 3 > 0.2
    assert 0 <= data.x.min() < data.x.max() <= 20


def test_12_three_slices_have_different_minima(show):
    window = show(dataset="messy")
    window.controller.look(surface_tab="slice", slices_at="80,90,100")
    plot, data = window.workspace.grid.cards["surface_tab"].view.plot, window.run.experiment.data
    x = data.x[:, 0]
    lowest = []
    for member in plot._held_thetas():
        curve = plot._curve(member)
        lowest.append(
            np.interp(
                curve[curve[:, 1].argmax(), 0], [plot.box.left, plot.box.right], plot.frame[:2]
            )
        )
    assert_allclose(lowest, [x @ (data.y - b) / (x @ x) for b in (80, 90, 100)], atol=0.04)
    assert lowest[0] - lowest[2] > 1


def test_13_the_offset_of_a_forward_difference_shrinks_with_dx():
    exact, coarse, fine = (
        gdviz.run(dataset="messy", lr=0.005, epochs=500, **source).params
        for source in ({}, *({"gradient": "finite-difference", "dx": dx} for dx in (0.01, 0.001)))
    )
    assert np.abs(coarse - exact).max() < 0.2
    assert_allclose(coarse - exact, 10 * (fine - exact), atol=1e-6)


def test_14_the_parameters_explode():
    run = gdviz.run(dataset="messy", lr=0.1, epochs=30)
    assert run.status == "diverged"
    assert np.abs(run.params[-1]).min() > 1e25


def test_15_the_slope_moves_at_once_and_the_intercept_crawls():
    run = gdviz.run(dataset="messy", lr=2e-5, epochs=100_000)
    assert run.params[2000, 0] > 0.98 * run.params[:, 0].max()
    assert run.params[2000, 1] < 0.02 * run.exact.params[1]
    assert run.params[-1, 1] < 0.5 * run.exact.params[1]


def test_16_standardised_a_few_steps_suffice():
    run = gdviz.run(dataset="messy", scaling="standardize", lr=0.7, epochs=6)
    assert run.objective.curvature.condition == pytest.approx(1)
    assert run.status == "converged"
