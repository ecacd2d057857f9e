"""The box that a 3-D plot stands in: its size, its floor and its axes.

The box runs from −1 to 1 across and from 0 to HEIGHT up.
"""

from collections.abc import Callable
from math import hypot
from typing import Protocol

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots.axes import Ticks
from gdviz.plots.drawing import Drawing
from gdviz.plots.text import width_of

HEIGHT = 1.2  # of the surface's highest point
BOX = np.array([[-1, -1, 0], [1, 1, 1.05 * HEIGHT]])  # what lies outside is off the plot
CLEARANCE = 0.14  # between the floor and the lowest point
# The outline of the box's floor.
FLOOR = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0]])
Project = Callable[[Array], Array]


class Scales(Protocol):
    def floor_ticks(self, axis: int, most: float) -> Ticks: ...
    def height_ticks(self, most: float) -> Ticks: ...


def in_box(points: Array) -> Array:
    """Whether each 3-D point lies in the box that the plot shows."""
    return ((points >= BOX[0] - 1e-6) & (points <= BOX[1] + 1e-6)).all(axis=-1)


def draw_floor_axis(
    canvas: Drawing, mesh: Scales, project: Project, axis: int, side: float, label: str
) -> None:
    """Draw one parameter's ticks and label along the edge of the floor on this side, −1 or 1."""
    theme, name, along = canvas.theme, "xy"[axis], np.eye(3)[axis]
    edge = np.eye(3)[1 - axis] * side
    first, last, middle, out = project(np.array([edge - along, edge + along, edge, 1.2 * edge]))
    way, (wide, high) = (out - middle) / (hypot(*(out - middle)) + 1e-9), abs(last - first)
    if hypot(*(out - middle)) < 1:  # seen from the level of the floor
        way = np.array([0.0, 1.0])
    most = max(wide / 45, high / 22)  # labels may stand side by side or above one another
    marks = mesh.floor_ticks(axis, most) if hypot(wide, high) > 70 else []
    places = project(edge + np.outer([share for share, _text in marks], along))
    ticks = canvas.role(f"{name} tick")
    ticks.segments(places, places + 4 * way, theme.muted, 1)
    drop = np.array([6 * way[0], max(12 * way[1], 11 * wide / (hypot(wide, high) + 1e-9))])
    for (x, y), (_share, text) in zip((places + drop).tolist(), marks, strict=True):
        ticks.text(x, y, text, theme.muted, 0.5 - way[0] / 2, 11)
    widest = max((width_of(text, 11) for _share, text in marks), default=0)
    x, y = middle + np.array([way[0] * (widest + 22), 2.6 * drop[1]])
    y = min(y, canvas.box.bottom - 8)
    canvas.role(f"{name} label").text(x, y, label, theme.ink, 0.5, 13, bold=True)


def draw_height_axis(canvas: Drawing, mesh: Scales, project: Project, label: str) -> None:
    """Draw the vertical axis, up from the floor's leftmost corner."""
    theme, box = canvas.theme, canvas.box
    post, up = FLOOR[project(FLOOR)[:, 0].argmin()], np.eye(3)[2]
    foot, top = project(np.array([post, post + HEIGHT * up]))
    if foot[1] - top[1] <= 40:
        return
    marks = mesh.height_ticks((foot[1] - top[1]) / 24)
    places = project(post + np.outer([z for z, _text in marks], up))
    canvas.role("z tick").segments(places, places - (4, 0), theme.muted, 1)
    canvas.role("axis").line(np.array([foot, top]), theme.muted, 1)
    for (x, y), (_z, text) in zip(places.tolist(), marks, strict=True):
        canvas.role("z tick").text(x - 7, y, text, theme.muted, 1, 11)
    widest = max((width_of(text, 11) for _z, text in marks), default=0)
    x = max(top[0] - widest - 19, box.left + 7)
    canvas.role("z label").text(x, (foot[1] + top[1]) / 2, label, theme.ink, 0.5, upright=True)
