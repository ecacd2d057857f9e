"""Draws the curves that an author adds to a chart for comparison."""

from collections.abc import Callable

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.i18n import _
from gdviz.plots import geometry, labels
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import TEXT
from gdviz.plots.theme import Theme
from gdviz.session.annotations import ReferenceCurve

POINTS = 800
STRAY = 0.1  # pixels that a simplified curve may stray from the true one
SHADES = (0, 2, 3, 4)  # of the theme's class colours, those least like the first runs'


def _shade(number: int, theme: Theme) -> str:
    return theme.classes[SHADES[number % len(SHADES)]]


def key(number: int, curve: ReferenceCurve, theme: Theme) -> LegendEntry:
    return LegendEntry(curve.name, _shade(number, theme), "dashed", "reference", value=number)


def broken_at_poles(points: Array, box: Rect) -> Array:
    """The curve with no line across the box where it leaps from above it to below, or back."""
    side = (points[:, 1] < box.top).astype(int) - (points[:, 1] > box.bottom)
    return np.insert(points, np.flatnonzero(np.abs(np.diff(side)) == 2) + 1, np.nan, axis=0)


def draw(canvas: Drawing, number: int, points: Array, obstacles: Callable[[], Array]) -> None:
    """Draw a curve or, if none of it is in the box, say so in the clearest corner."""
    curve = canvas.role("reference", value=number)
    shade, box = _shade(number, canvas.theme), canvas.box
    if len(geometry.clip_segments(points[:-1], points[1:], box, 0)[0]):
        curve.line(geometry.simplified(points, STRAY), shade, 1.8, dashed=True)
    else:
        text = _("a reference curve is off the plot")
        half = labels.half_size(text, TEXT)
        inset = half + np.array([6, 5 + 17 * number])
        corners = geometry.outline(box.adjusted(*inset, *-inset))[:4]
        x, y = labels.least_covering(corners, half, obstacles()).tolist()
        curve.text(x, y, text, shade, 0.5, backed=True)
