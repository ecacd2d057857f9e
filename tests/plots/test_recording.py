"""A recording and the real pixels show the same picture."""

import numpy as np
import pytest
from PySide6.QtGui import QImage, QPainter

from gdviz.plots.figure import Figure
from gdviz.plots.geometry import Rect
from gdviz.plots.theme import LIGHT
from gdviz.render.qt import Canvas, FigurePainter
from gdviz.session.view import PLOTS
from tests.drawing import Picture, scene_of

pytestmark = pytest.mark.usefixtures("qapp")
SIZE = (1280, 720)


def array(image):
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return pixels[..., 2::-1].astype(int)


def replayed(recordings, scale):
    image = QImage(*SIZE, QImage.Format.Format_RGB32)
    image.fill("white")
    for recording in recordings:
        left, top, wide, high = recording.place
        with QPainter(image) as painter:
            painter.scale(scale, scale)
            painter.translate(left, top)
            recording.replay(Canvas(painter, LIGHT, "picture", Rect(0, 0, wide, high), {}))
    return array(image)


@pytest.mark.parametrize("view, rows", [*((view, 200) for view in PLOTS), ("data", 20_000)])
def test_a_recording_holds_all_that_is_painted(view, rows):
    search = {"line_search": "backtracking"} if view == "ray" else {}
    search |= {"dataset": "plane", "noise": 2} if view == "data3d" else {}
    scene = scene_of(step=9, samples=rows, batch_size=rows // 20, **search)
    *_earlier, scene = scene.completed([view])
    figure = Figure(scene, [view], SIZE, LIGHT, "picture", caption=True)
    painted = array(FigurePainter(figure).image(scene))
    difference = np.abs(painted - replayed(figure.record(scene), 2)).max(axis=2)
    assert all(e.role.name for recording in figure.record(scene) for e in recording.shapes)
    assert (painted < 200).mean() > 0.01
    assert (difference > 50).mean() < 0.0002


@pytest.mark.parametrize("medium", ["screen", "picture"])
@pytest.mark.parametrize(
    "view, role", [("surface", "path"), ("loss", "path"), ("data", "fit"), ("parameters", "path")]
)
def test_a_runs_line_has_its_colour_in_real_pixels(view, role, medium):
    scene = scene_of(lr=0.01, batch_size="full", epochs=300, step=200, look={"exact_fit": False})
    figure = Figure(scene, [view], SIZE, LIGHT, medium)
    picture = Picture(scene, view, figure.plots[0], figure.record(scene)[0].shapes)
    image, corner = array(FigurePainter(figure).image(scene)), figure.plots[0].area[:2]
    points = picture.line_pixels(role).mean(axis=1)
    if view in ("loss", "parameters"):
        points = points[points[:, 0] < picture.mark_pixels("ball")[0, 0]]
    x, y = (2 * (points + corner)).astype(int).T
    assert (np.abs(image[y, x] - (0xD5, 0x5E, 0)).sum(axis=1) < 60).mean() > 0.8
