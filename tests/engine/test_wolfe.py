"""Wolfe's line search: each step is held to the conditions, with SciPy's or the formula's gradient."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

import gdviz
from gdviz.explain.update import Update
from gdviz.explain.worked_step import work_step
from tests.drawing import draw
from tests.support import calculator

SHORT = {"function": "x^2", "init": [1], "line_search": "wolfe", "lr": 0.001, "epochs": 1}


@pytest.mark.parametrize("curvature", [0.9, 0.2])
@pytest.mark.parametrize("lr", [1e-6, 1, 1e4])
@pytest.mark.parametrize("optimizer", ["sgd", "bfgs", "newton", "conjugate-gradient"])
def test_every_step_meets_both_conditions(optimizer, lr, curvature):
    settings = {"optimizer": optimizer, "lr": lr, "curvature": curvature}
    run = gdviz.run(function="rosenbrock", line_search="wolfe", epochs=12, **settings)
    assert run.steps == 12
    for before, after in zip(run.path[:-1], run.path[1:], strict=True):
        if rosen(before) > 1e-12:
            promised = rosen_der(before) @ (after - before)
            assert rosen(after) <= rosen(before) + 0.1 * promised * (1 - 1e-9) < rosen(before)
            assert abs(rosen_der(after) @ (after - before)) <= curvature * -promised * (1 + 1e-9)


def test_it_starts_from_the_rate():
    assert gdviz.run(**SHORT | {"lr": 0.3}).final == pytest.approx([0.4])


@pytest.mark.parametrize("settings", [{"function": "rosenbrock"}, {"dataset": "blobs"}], ids=str)
def test_bfgs_converges_with_it_and_stays(settings):
    run = gdviz.run(**settings, optimizer="bfgs", line_search="wolfe", epochs=300)
    assert (run.status, run.ending) == ("converged", "complete")
    assert_allclose(run.final, run.goal, rtol=1e-5)


def test_in_ascent_it_makes_the_steps_of_the_negative():
    settings = SHORT | {"epochs": 3, "curvature": 0.3}
    climb = gdviz.run(**settings | {"function": "-x^2", "maximize": True})
    assert_allclose(climb.path, gdviz.run(**settings).path)


def test_at_a_kink_it_takes_the_lowest_step_and_says_so():
    run = gdviz.run(**SHORT | {"function": "abs(x - 0.3)"})
    assert run.final == pytest.approx([0.3])
    assert trials(run)[-1][-1] in ("the best found", "accepted")


def test_an_endless_slope_stops_the_run():
    run = gdviz.run(**SHORT | {"function": "x"})
    assert (run.status, run.cause) == ("stopped", "endless-ray")


def test_its_constant_is_refused_with_another_search():
    with pytest.raises(gdviz.InputError, match="--line-search wolfe"):
        gdviz.run(line_search="backtracking", curvature=0.5)


def trials(run):
    return next(t.rows for t in work_step(Update(run, 0), (0, 0), 30) if t.rows[0][0] == "t")


def test_the_worked_step_gives_both_sides_of_both_conditions():
    heading, *rows = trials(gdviz.run(**SHORT | {"lr": 0.1, "curvature": 0.3}))
    assert heading[3:5] == ["|g(θ + t·d)·d|", "c₂·|g·d|"]
    assert [row[-1] for row in rows] == ["still steep", "still steep", "accepted"]
    for row, t in zip(rows, [0.1, 0.2, 0.4], strict=True):
        x = 1 - 2 * t
        assert list(map(calculator, row[:5])) == pytest.approx([t, x**2, 1 - 0.4 * t, 4 * x, 1.2])


def test_the_plot_marks_the_lengths_that_meet_them():
    picture = draw("ray", step=0, **SHORT | {"curvature": 0.4})
    lengths = picture.lines("acceptable")[..., 0]
    assert [lengths.min(), lengths.max()] == pytest.approx([0.3, 0.7], abs=0.01)
    assert "acceptable" in picture.named
    assert np.isclose(picture.marks("accepted")[0, 0], 0.512)
