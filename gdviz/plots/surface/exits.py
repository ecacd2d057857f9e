"""In the 3-D view: an arrow where a path last left the box, with words that say so."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.i18n import _
from gdviz.plots import labels
from gdviz.plots.drawing import Drawing
from gdviz.plots.shapes import TEXT

HEAD = 13


def draw_exits(canvas: Drawing, paths: dict[int, Array], floor: Array) -> None:
    """The paths are in pixels, by their run's number, and NaN outside the box."""
    text, room = _("off the plot"), labels.Room(canvas.box)
    half = labels.half_size(text, TEXT, bold=True)
    for points in paths.values():
        room.take_line(points)
    _keep_off_the_axes(room, floor)
    for index, points in paths.items():
        sign, shade = canvas.role("off scale", index), canvas.theme.runs[index]
        pieces = np.flatnonzero(np.hypot(*np.diff(points, axis=0).T) > 0)
        tip = np.array(
            [floor[:, 0].max() - half[0], canvas.box.top + 2 * TEXT]
        )  # if it was never seen
        if len(pieces):
            tail, tip = points[pieces[-1] : pieces[-1] + 2]
            sign.arrow(tip - (tip - tail) * HEAD / np.hypot(*(tip - tail)), tip, shade, head=HEAD)
        centres = np.vstack([labels.beside(tip[None], half, gap)[0] for gap in (12, 30)])
        centre = centres[room.crowd(centres, half + 3).argmin()]
        room.take_around(centre, half + 3)
        sign.text(centre[0], centre[1], text, shade, 0.5, bold=True, backed=True)


def _keep_off_the_axes(room: labels.Room, floor: Array) -> None:
    """Their labels lie left of the floor, and under its two nearer edges."""
    left, near, right = floor[[floor[:, 0].argmin(), floor[:, 1].argmax(), floor[:, 0].argmax()]]
    for shift in ((0, 10), (0, 20), (20, 12), (-20, 12)):
        room.take_line(np.array([left, near, right]) + shift)
    room.take_line(np.array([left, (left[0], room.box.top)]) - (8, 0))
