import pytest

from gdviz.files.opening import open_document
from gdviz.plots.figure import Figure
from gdviz.plots.frame import Frame
from gdviz.plots.theme import LIGHT
from gdviz.session.scene import Scene


@pytest.mark.parametrize("displayed_first", [False, True])
@pytest.mark.parametrize("function", ["x^2 + y^2", "x + y"])
def test_a_zoom_can_be_given_to_a_fresh_plot(qapp, function, displayed_first):
    document = open_document(None, {"function": function, "epochs": 5})
    scene, part = Scene.of(document.study, document.view), Frame(0, 1, 1, 2)
    with Figure(scene, ["surface"], (640, 360), LIGHT, "picture") as figure:
        (plot,) = figure.plots
        if displayed_first:
            figure.image(scene)
        plot.zoomed = part
        figure.image(scene.at(2))
        assert plot.zoomed == plot.frame == part
