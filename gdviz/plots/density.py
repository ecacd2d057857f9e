"""Rows that are too many for dots, drawn as how thickly they lie."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots.drawing import Drawing
from gdviz.plots.frame import Frame
from gdviz.plots.shapes import Image

BLOCK = 16_384  # rows counted at a time, so that the work stays in the processor's cache


def density(x: Array, y: Array, frame: Frame, wide: int, high: int) -> Array:
    """The points in each cell of a grid, top row first. np.histogram2d would stall the window."""
    counts = np.zeros((high + 2, wide + 2), np.intp)  # the border takes the points outside
    for start in range(0, len(y), BLOCK):
        rows = slice(start, start + BLOCK)
        across = ((x[rows] - frame.left) * (wide / frame.size[0]) + 1).clip(0, wide + 1)
        down = ((frame.top - y[rows]) * (high / frame.size[1]) + 1).clip(0, high + 1)
        np.add.at(counts.ravel(), down.astype(np.intp) * (wide + 2) + across.astype(np.intp), 1)
    return counts[1:-1, 1:-1]


def draw_density(canvas: Drawing, x: Array, y: Array, frame: Frame, shade: str) -> None:
    """Over the canvas's box, in cells two pixels wide."""
    box = canvas.box
    counts = density(x, y, frame, max(int(box.width / 2), 1), max(int(box.height / 2), 1))
    opacity = np.where(counts, 60 + 195 * np.log1p(counts) / np.log1p(max(counts.max(), 1)), 0)
    pixels = opacity.astype(np.uint32) << 24 | int(shade[1:], 16)
    canvas.role("density").add(Image(pixels, box))
