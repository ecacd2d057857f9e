"""A fault while Qt lays the window out is reported, and the window lives on."""

import pytest

from gdviz.app.panels.plot_grid import PlotGrid
from gdviz.app.panels.verdict import Verdict


@pytest.mark.parametrize("kind, method", [(Verdict, "_make_room"), (PlotGrid, "draw")])
def test_a_fault_in_a_resize_is_reported(qtbot, show, monkeypatch, kind, method):
    window = show()
    with qtbot.captureExceptions() as faults, monkeypatch.context() as patched:
        patched.setattr(kind, method, lambda _self: 1 / 0)
        window.resize(1100, 700)
        qtbot.wait(10)
    assert faults and {fault[0] for fault in faults} == {ZeroDivisionError}
    window.seek(3)
    assert window.controller.scene.step == 3
