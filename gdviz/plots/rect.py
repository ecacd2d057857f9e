"""Points and rectangles in pixels, with y counted downwards."""

from math import floor
from typing import NamedTuple


class Point(NamedTuple):
    x: float
    y: float


class Rect(NamedTuple):
    left: float = 0
    top: float = 0
    width: float = 0
    height: float = 0

    @classmethod
    def between(cls, left: float, top: float, right: float, bottom: float) -> "Rect":
        return cls(left, top, right - left, bottom - top)

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def centre(self) -> Point:
        return Point(self.left + self.width / 2, self.top + self.height / 2)

    @property
    def is_empty(self) -> bool:
        return not (self.width > 0 and self.height > 0)

    def adjusted(self, left: float, top: float, right: float, bottom: float) -> "Rect":
        """With each edge moved right or down by so much."""
        return Rect(
            self.left + left,
            self.top + top,
            self.width + (right - left),
            self.height + (bottom - top),
        )

    def translated(self, across: float, down: float) -> "Rect":
        return Rect(self.left + across, self.top + down, self.width, self.height)

    def contains(self, point: Point) -> bool:
        return self.left <= point.x <= self.right and self.top <= point.y <= self.bottom

    def intersected(self, other: "Rect") -> "Rect":
        """The part that they share, which may be empty."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        shared = Rect.between(
            left, top, min(self.right, other.right), min(self.bottom, other.bottom)
        )
        return Rect() if shared.is_empty else shared

    def intersects(self, other: "Rect") -> bool:
        return not self.intersected(other).is_empty

    def united(self, other: "Rect") -> "Rect":
        """The smallest rectangle that holds both."""
        left, top = min(self.left, other.left), min(self.top, other.top)
        return Rect.between(left, top, max(self.right, other.right), max(self.bottom, other.bottom))

    def rounded(self) -> "Rect":
        """In whole pixels. The size takes up half of the corner's shift, so no edge moves far."""
        left, top = floor(self.left + 0.5), floor(self.top + 0.5)
        width = floor(self.width + (self.left - left) / 2 + 0.5)
        return Rect(left, top, width, floor(self.height + (self.top - top) / 2 + 0.5))
