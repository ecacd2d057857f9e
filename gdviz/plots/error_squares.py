"""Squared errors, drawn as squares."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.rect import Rect

MOST_SQUARES = 25


def draw_squares(canvas: Drawing, points: Array, predicted: Array, shade: str) -> None:
    """For an even sample of these rows, which are in pixels."""
    few = slice(None, None, -(-len(points) // MOST_SQUARES))
    for (x, y), fit in zip(points[few].tolist(), predicted[few, 1].tolist(), strict=True):
        _draw_square(canvas.role("square"), x, y, fit, shade)


def _draw_square(canvas: Drawing, x: float, y: float, fit: float, shade: str) -> None:
    """With the error as one side, and towards the middle of the plot."""
    side = abs(fit - y) if x < canvas.box.centre.x else -abs(fit - y)
    square = np.array([[x, y], [x + side, y], [x + side, fit], [x, fit], [x, y]])
    square = square.clip(*geometry.corners(canvas.box, 10))
    left, top = square.min(axis=0)
    canvas.rectangle(Rect(left, top, *np.ptp(square, axis=0)), shade, 0.07)
    canvas.line(square, shade, 1, 0.4)
