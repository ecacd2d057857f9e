"""A frame: the part of the plane that a chart shows."""

from math import floor, log10
from typing import NamedTuple

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots.rect import Rect
from gdviz.session.view import Sides


class Frame(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, points: Array, margin: float) -> "Frame":
        """Around the points, and never so thin that its two sides are the same number."""
        points = np.nan_to_num(points).clip(-1e300, 1e300)
        low, high = points.min(axis=0), points.max(axis=0)
        size = np.maximum(np.abs(low), np.abs(high))
        thin = high - low <= 1e-11 * size + 1e-290
        pad = np.where(thin, np.where(size > 1e-290, size / 2, 1), (high - low) * margin)
        return cls(*np.column_stack([low - pad, high + pad]).ravel().tolist())

    @property
    def low(self) -> Array:
        return np.array([self.left, self.bottom])

    @property
    def size(self) -> Array:
        return np.array([self.right - self.left, self.top - self.bottom])

    def to_pixels(self, box: Rect, x: Array | float, y: Array | float) -> Array:
        """Where these points are when the frame fills the box, with x and y on the last axis."""
        pixels = np.empty((*np.broadcast(x, y).shape, 2))
        pixels[..., 0] = box.left + (x - self.left) / (self.right - self.left) * box.width
        pixels[..., 1] = box.bottom - (y - self.bottom) / (self.top - self.bottom) * box.height
        return pixels

    def holds(self, points: Array) -> bool:
        shares = (points - self.low) / self.size
        return bool(((shares >= 0.005) & (shares <= 0.995)).all())

    def limited(self, sides: Sides) -> "Frame":
        """With the sides that are given. One given past the opposite side takes that along."""
        ends: list[float] = []
        for low, high, (own_low, own_high) in zip(
            sides[::2], sides[1::2], (self[:2], self[2:]), strict=True
        ):
            start, end = own_low if low is None else low, own_high if high is None else high
            if start >= end:
                span = max(own_high - own_low, 1e-6 * abs(start), 1e-6 * abs(end))
                start, end = (end - span, end) if low is None else (start, start + span)
            ends += [start, end]
        return Frame(*ends)

    def rounded(self) -> "Frame":
        """To far less than a pixel, so that it can be written down."""
        across, up = (4 - floor(log10(size)) for size in self.size)
        return Frame(*map(round, self, (across, across, up, up)))
