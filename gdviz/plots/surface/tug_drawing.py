"""On the map: the data's own contours, the penalty's shape, and the fit with no penalty."""

from collections.abc import Callable

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.frame import Frame
from gdviz.plots.legend import Key
from gdviz.plots.surface.relief import contour_shade
from gdviz.plots.surface.tug import Tug
from gdviz.plots.theme import Theme

DATA = 2  # of the runs' colours, one that is neither the path's nor a batch's


def tug_keys(tug: Tug, theme: Theme) -> list[Key]:
    free = _("no penalty") if tug.is_whole_free_fit else _("no penalty, in this slice")
    return [
        Key(_("data's loss"), theme.runs[DATA], "line", "data contour"),
        Key(_("equal penalty"), theme.good, "line", "penalty"),
        Key(_("loss + penalty"), contour_shade(theme), "line", "contour"),
        Key(free, theme.runs[DATA], "plus", "free fit"),
    ]


def _is_speck(line: Array) -> bool:
    """So small that the mark at its centre would cover it."""
    points = line[np.isfinite(line).all(axis=1)]
    return not len(points) or bool(np.hypot(*np.ptp(points, axis=0)) < 4)


def draw_tug(canvas: Drawing, tug: Tug, frame: Frame, place: Callable[[Array], Array]) -> None:
    theme, shape = canvas.theme, place(tug.shape(frame))
    if len(shape):
        canvas.role("penalty").fill([shape.clip(-1e5, 1e5)], theme.good, 0.13)
        canvas.role("penalty").line(shape, theme.good, 2)
    for i, (level, rings) in enumerate(tug.data_contours(frame)):
        width, opacity = (1.1, 0.7) if i else (2, 1)
        line = place(geometry.apart(rings))
        if _is_speck(line):
            break
        canvas.role("data contour", value=level).line(line, theme.runs[DATA], width, opacity)
    canvas.role("free fit").markers(place(tug.free_fit), theme.runs[DATA], 4, "plus", halo=True)
