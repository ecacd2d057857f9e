"""The range that a chart's axes show, and the round numbers that are marked along them."""

from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain.wording import number, superscript
from gdviz.plots.geometry import Rect
from gdviz.session.view import Sides

THINNEST = 1e-11  # a range below this share of its values is treated as a single value
LEAST_LOG_RANGE = 0.8  # powers of ten; a shorter logarithmic axis gets ordinary round ticks


class Frame(NamedTuple):
    """The range of data that a chart shows, given by its four sides."""

    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, points: Array, margin: float) -> "Frame":
        """The frame around the points, with a margin that is a share of their range.

        It is never so thin that two opposite sides are the same number.
        """
        points = np.nan_to_num(points).clip(-1e300, 1e300)
        low, high = points.min(axis=0), points.max(axis=0)
        size = np.maximum(np.abs(low), np.abs(high))
        thin = high - low <= THINNEST * size + 1e-290
        pad = np.where(thin, np.where(size > 1e-290, size / 2, 1), (high - low) * margin)
        return cls(*np.column_stack([low - pad, high + pad]).ravel().tolist())

    @property
    def low(self) -> Array:
        """The bottom left corner."""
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

    def from_pixels(self, box: Rect, pixels: Array) -> Array:
        """The inverse of `to_pixels`."""
        shares = (pixels - (box.left, box.bottom)) / (box.width, -box.height)
        return self.low + self.size * shares

    def holds(self, points: Array) -> bool:
        """Whether all the points lie inside the frame, and not right on its edge."""
        shares = (points - self.low) / self.size
        return bool(((shares >= 0.005) & (shares <= 0.995)).all())

    def limited(self, sides: Sides) -> "Frame":
        """This frame with the given sides in place of its own.

        A side that is given past the opposite side pushes that one along, so the frame is never
        empty.
        """
        ends: list[float] = []
        for low, high, (own_low, own_high) in zip(
            sides[::2], sides[1::2], (self[:2], self[2:]), strict=True
        ):
            start = own_low if low is None else low
            end = own_high if high is None else high
            if start >= end:
                span = max(own_high - own_low, 1e-6 * abs(start), 1e-6 * abs(end))
                start, end = (end - span, end) if low is None else (start, start + span)
            ends += [start, end]
        return Frame(*ends)

    def rounded(self) -> "Frame":
        """This frame in numbers short enough to write down. It moves by far less than a pixel."""
        across, up = (4 - floor(log10(size)) for size in self.size)
        return Frame(*map(round, self, (across, across, up, up)))


Ticks = list[tuple[float, str]]  # each tick's position and label


def linear(low: float, high: float, most: float, least_spacing: float = 0) -> Ticks:
    """Ticks at round numbers from low to high, about `most` of them at most."""
    rough = max((high - low) / max(most, 2), least_spacing, 1e-300)
    power = 10.0 ** floor(log10(rough))
    choices = [m * power for m in (10, 5, 2, 1, 0.5, 0.2)]
    widest = min(choice for choice in choices if choice >= rough * 0.999)
    for spacing in choices[choices.index(widest) :]:  # a lone tick gives no scale
        multiples = range(ceil(low / spacing - 1e-9), floor(high / spacing + 1e-9) + 1)
        if len(multiples) >= 2:
            break
    values = [i * spacing for i in multiples]
    largest = max(abs(low), abs(high), spacing)
    digits = min(floor(log10(largest)) - floor(log10(spacing) + 1e-9) + 1, 15)
    if spacing >= 1 and largest < 1e7:
        grouped = "," if largest >= 10_000 else ""
        return [(value, f"{value:{grouped}.0f}".replace("-", "−")) for value in values]
    return [(value, number(value, digits)) for value in values]


def power_of_ten(power: int) -> str:
    """The label for 10 to this power: a plain number if that is short, else with an exponent."""
    return f"{10**power:,g}" if -2 <= power <= 4 else f"10{superscript(power)}"


def logarithmic(low: float, high: float, most: float) -> Ticks:
    """Ticks for a logarithmic axis. The limits and the positions returned are logarithms."""
    if high - low < LEAST_LOG_RANGE:
        return [(log10(v), text) for v, text in linear(10**low, 10**high, most) if v > 0]
    powers = range(floor(low), ceil(high) + 1)
    for leads in ((1, 2, 5), (1, 3)):
        if (high - low) * len(leads) <= most + 1 and high - low < 3:
            values = (lead * 10.0**power for power in powers for lead in leads)
            return [(log10(v), number(v)) for v in values if low <= log10(v) <= high]
    every = ceil((high - low) / max(most, 2))
    return [(p, power_of_ten(p)) for p in powers if p % every == 0 and low <= p <= high]


def vertical(bottom: float, top: float, room: float, is_log: bool) -> Ticks:
    """Ticks for a vertical axis that is `room` pixels high."""
    make = logarithmic if is_log else linear
    return make(bottom, top, max(room / 28, 3.5))


def position(values: Array | float, is_log: bool) -> Array:
    """Where these values lie on an axis.

    On a logarithmic axis, zero and less lie far below the bottom.
    """
    return np.log10(np.maximum(values, 1e-320)) if is_log else np.asarray(values)


def rounded_within(value: float, neighbour: float) -> float:
    """The value, without the digits that are too fine to tell it from its neighbour."""
    gap = abs(neighbour - value)
    return round(float(value), -floor(log10(gap))) if 0 < gap < np.inf else float(value)
