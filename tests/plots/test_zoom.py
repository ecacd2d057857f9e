import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from gdviz.files.opening import open_document
from gdviz.plots.axes import Frame
from gdviz.plots.figure import Figure
from gdviz.plots.geometry import Point
from gdviz.plots.theme import LIGHT
from gdviz.render.qt import FigurePainter
from gdviz.session.scene import Scene
from tests.support import middle_of


@pytest.mark.parametrize("displayed_first", [False, True])
@pytest.mark.parametrize("function", ["x^2 + y^2", "x + y"])
def test_a_zoom_can_be_given_to_a_fresh_plot(qapp, function, displayed_first):
    document = open_document(None, {"function": function, "epochs": 5})
    scene, part = Scene.of(document.study, document.view), Frame(0, 1, 1, 2)
    figure = Figure(scene, ["surface"], (640, 360), LIGHT, "picture")
    (plot,) = figure.plots
    if displayed_first:
        FigurePainter(figure).image(scene)
    plot.zoomed = part
    FigurePainter(figure).image(scene.at(2))
    assert plot.zoomed == plot.frame == part


@pytest.mark.parametrize(
    "button, keys", [(Qt.MiddleButton, Qt.NoModifier), (Qt.LeftButton, Qt.ControlModifier)]
)
def test_a_drag_pans_the_map_and_leaves_the_start_alone(qtbot, show, button, keys):
    window = show(function="bowl")
    view = window.workspace.grid.cards["surface_tab"].view
    start, frame, grabbed = (
        window.run.settings.init,
        view.plot.frame,
        middle_of(view.plot).toPoint(),
    )
    dropped = grabbed + QPoint(60, -25)
    held = view.plot.to_data(Point(*grabbed.toTuple()))
    qtbot.mousePress(view.viewport(), button, keys, grabbed)
    qtbot.mouseMove(view.viewport(), dropped)
    qtbot.mouseRelease(view.viewport(), button, keys, dropped)
    window.wait()
    assert view.plot.to_pixels(*held) == pytest.approx(dropped.toTuple(), abs=1)
    assert view.plot.frame.size == pytest.approx(frame.size, rel=0.02)
    assert np.ravel(view.item.view_box.viewRange()) == pytest.approx(view.plot.frame)
    assert window.controller.view.surface_limits and window.run.settings.init == start
