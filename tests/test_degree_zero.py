"""Degree 0, the bias alone, whose best value is a mean, a median or the log-odds."""

import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit, softmax

import gdviz
from gdviz.advice.model_sweep import sweep_model
from gdviz.engine.experiment.settings import SPECS
from gdviz.files import saved
from gdviz.files.opening import open_document
from gdviz.session.catalogue import CATALOGUE, offered_sweeps
from tests.drawing import draw, record, scene_of
from tests.support import control, drag, named_classes, place, report

X, Y = np.arange(7.0), np.array([3.0, 1, 4, 1, 5, 9, 26])  # the mean is 7, and the median 4
TWO_CLASSES = X, np.array([0, 1, 0, 1, 1, 1, 1])
THREE_CLASSES = named_classes(3)
SUBJECTS = {
    "one feature": ((X, Y), {}),
    "two features": (None, {"dataset": "plane", "samples": 30, "scaling": "whiten", "l2": 1}),
    "two classes": (None, {"dataset": "blobs", "samples": 31, "l1": 0.1}),
    "three classes": (THREE_CLASSES, {"holdout": 0.2, "scaling": "standardize"}),
}
each_subject = pytest.mark.parametrize(("data", "settings"), SUBJECTS.values(), ids=SUBJECTS)


@pytest.mark.parametrize("scaling", SPECS["scaling"].choices)
@pytest.mark.parametrize(
    ("data", "loss", "best"),
    [((X, Y), "half-mse", 7), ((X, Y), "mae", 4), (TWO_CLASSES, "cross-entropy", logit(5 / 7))],
)
def test_it_finds_the_best_constant(data, loss, best, scaling):
    run = gdviz.run(data, degree=0, loss=loss, scaling=scaling)
    assert_allclose(run.exact.params, [best])
    assert run.status == "converged" and run.params[-1] == pytest.approx([best], rel=0.05)


def test_softmax_predicts_the_share_of_each_class():
    counts = np.unique(THREE_CLASSES[1], return_counts=True)[1]
    run = gdviz.run(THREE_CLASSES, degree=0)
    assert_allclose(softmax(run.exact.params), counts / counts.sum())
    assert_allclose(softmax(run.params[-1]), counts / counts.sum(), atol=1e-3)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_a_penalty_changes_nothing_and_the_verdict_says_so(qapp, tmp_path, penalty):
    settings = {"degree": 0, "lr": 0.5, "epochs": 40}
    plain, run = gdviz.run((X, Y), **settings), gdviz.run((X, Y), **settings, **{penalty: 5})
    assert_allclose(run.path, plain.path)
    assert "The penalty has no effect" in run.summary and "penalty" not in plain.summary
    assert offered_sweeps(run.experiment) == ["lr", "degree", "rows"]
    with pytest.raises(gdviz.InputError, match="needs weights"):
        gdviz.export(tmp_path / "a.svg", run, view="coefficients")


def test_the_report_has_the_mean_of_the_training_rows():
    printed = report("--degree", 0, "--samples", 20, "--holdout", 0.5, "--no-shuffle")
    y = gdviz.run(samples=20).experiment.data.y
    assert_allclose(printed["exact"]["params"], [y[:10].mean()])


def test_a_rate_of_two_is_the_limit_and_the_fix_converges():
    run = gdviz.run((X, Y), degree=0, lr=2.1)
    assert run.status == "diverged" and "limit 2," in run.summary
    assert gdviz.run((X, Y), degree=0, **run.fix).status == "converged"


def test_it_needs_the_bias():
    with pytest.raises(gdviz.InputError, match="Degree 0 is the bias alone"):
        gdviz.run(degree=0, bias=False)


@each_subject
def test_scripts_checks_and_saved_files_follow_the_run(tmp_path, data, settings):
    settings = settings | {"degree": 0, "lr": 0.3, "epochs": 6, "batch_size": "full"}
    run = gdviz.run(data, **settings)
    assert gdviz.check(run.path, data, **settings).matches
    assert not gdviz.check(1.5 * run.path, data, **settings).matches
    saved.save(tmp_path / "a.gdviz", open_document(data, settings))
    assert_allclose(gdviz.run(tmp_path / "a.gdviz").path, run.path)
    gdviz.export(tmp_path / "a.csv", run)
    assert len((tmp_path / "a.csv").read_text(encoding="utf-8").splitlines()) == 8
    for code in ("numpy", "torch"):
        pytest.importorskip(code)
        gdviz.export(tmp_path / "a.py", run, code=code)
        assert_allclose(runpy.run_path(str(tmp_path / "a.py"))["theta"].tolist(), run.params[-1])


def test_a_column_of_ones_does_not_take_the_bias_from_a_checked_loop():
    history = [[0], [3.5], [5.25]]  # each step halves the way to the mean
    assert gdviz.check(history, (np.column_stack([np.ones(7), X]), Y), degree=0).matches


@each_subject
def test_every_view_that_applies_is_drawn(qapp, data, settings):
    scene = scene_of(data, step=1, degree=0, **settings)
    for view, entry in CATALOGUE.items():
        if entry.applies(scene.experiment) and not entry.compares_runs:
            assert record(scene, view)[0].recorded


def test_the_data_plot_has_a_level_line_and_no_x_in_its_equation(qapp):
    picture = draw("data", (X, Y), degree=0, lr=1, epochs=1)
    assert_allclose(picture.lines("fit")[..., 1], 7, atol=0.05)
    assert picture.texts("readout") == ["ŷ = 7"]
    assert record(picture.scene, "data", medium="screen")[0].texts("readout") == ["ŷ = 7.0000"]


def test_it_is_compared_with_higher_degrees(qapp, tmp_path):
    settings = {"dataset": "curve", "samples": 15, "compare": "degree=0,1,3,9"}
    for run in gdviz.run(**settings):
        x, y = run.experiment.data.x[:, 0], run.experiment.data.y
        fitted = np.polynomial.Polynomial.fit(x, y, run.settings.degree)
        assert run.loss[-1] == pytest.approx(np.mean((fitted(x) - y) ** 2) / 2, rel=1e-3)
    gdviz.export(tmp_path / "a.svg", split=True, view="data", **settings)
    assert "Degree 0" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_the_sweep_of_degrees_starts_at_zero_if_there_is_a_bias(qapp):
    *_earlier, sweep = sweep_model(gdviz.run((X, Y)).experiment, "degree")
    assert sweep.values[0] == 0 and sweep.training_loss[0] == pytest.approx(Y.var() / 2)
    assert next(sweep_model(gdviz.run((X, Y), bias=False).experiment, "degree")).values[0] == 1
    picture = draw("sweep", (X, Y), degree=0, look={"sweep_over": "degree"})
    assert_allclose(picture.lines("in use")[..., 0], 0, atol=0.05)


@pytest.mark.parametrize(("bias", "lowest"), [(True, 0), (False, 1)])
def test_the_slider_reaches_zero_if_there_is_a_bias(show, bias, lowest):
    window = show(degree=2, bias=bias)
    window.workspace.side.fold.click()
    control(window, "degree").slider.setValue(0)
    window.wait()
    assert window.run.settings.degree == lowest


def test_the_level_line_can_be_dragged(qtbot, show):
    window = show((np.column_stack([X, X**2]), Y), degree=0, lr=1, epochs=1)
    window.controller.look(feature=1)
    window.seek(1)
    window.wait()
    view = window.workspace.grid.cards["data"].view
    drag(qtbot, view.viewport(), place(view, 5, 7), place(view, 5, 12), place(view, 5, 15))
    window.wait()
    assert window.run.path[0] == pytest.approx([15], abs=0.3)
