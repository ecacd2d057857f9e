"""Each window is a session, with a notation and a cache of its own."""

import gc
import weakref

from PySide6.QtCore import QCoreApplication, QEvent

import gdviz
from gdviz.plots.shapes import Text


def words(window):
    plots = [card.view.plot for card in window.workspace.grid.shown]
    drawn = [entry.shape for plot in plots for entry in plot.record().shapes]
    return " ".join(shape.text for shape in drawn if isinstance(shape, Text))


def test_a_notation_stays_in_its_window(show):
    greek, plain = show(lr=0.001, epochs=2), show(lr=0.001, epochs=2)
    greek.controller.look(parameter_symbol="theta")
    for window in (plain, greek, plain):
        window.change(epochs=window.run.settings.epochs + 1)
        window.wait()
    assert "θ₁" in words(greek) and "θ" not in words(plain)
    assert "θ₁" in greek.controller.findings.diagnosis
    assert " w " in plain.controller.findings.diagnosis
    assert " w " in gdviz.run(lr=0.001, epochs=2).diagnosis


def test_one_windows_work_does_not_push_out_anothers(show):
    first, second = show(), show()
    model = first.run.experiment.model
    for seed in range(1, 9):
        second.change(seed=seed)
        second.wait()
        gdviz.run(seed=seed)
    assert first.run.experiment.model is model


def test_every_experiment_of_a_window_shares_its_cache(show):
    window = show()
    cache = window.run.cache
    for changes in ({"lr": 0.01}, {"loss": "huber"}, {"function": "bowl"}, {"dataset": "penguins"}):
        window.controller.attempt(**changes)
        window.wait()
        assert window.run.cache is window.run.objective.cache is cache
    assert gdviz.run().cache is not cache


def test_closing_a_window_frees_its_data(qapp):
    window = gdviz.show(block=False, samples=321)
    window.wait()
    data = weakref.ref(window.run.experiment.data)
    window.shut_down()
    window.deleteLater()
    del window
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    for _round in range(3):
        gc.collect()
    assert data() is None
