import pytest

import gdviz
from gdviz.plots.time.chart import TimeChart


def fail(_plot, _canvas):
    raise ZeroDivisionError("in painting")


def test_a_fault_in_painting_is_reported_and_the_window_lives(qtbot, show, monkeypatch):
    window = show()
    with qtbot.captureExceptions() as caught, monkeypatch.context() as patched:
        patched.setattr(TimeChart, "draw_moment", fail)
        window.seek(3)
        window.wait()
    assert {kind for kind, _error, _trace in caught} == {ZeroDivisionError}
    window.change(lr=0.02)
    window.wait()
    assert window.run.settings.lr == 0.02


def test_a_fault_in_painting_stops_an_export(qapp, tmp_path, monkeypatch):
    monkeypatch.setattr(TimeChart, "draw_moment", fail)
    with pytest.raises(ZeroDivisionError):
        gdviz.export(tmp_path / "figure.png")
    assert not list(tmp_path.iterdir())
