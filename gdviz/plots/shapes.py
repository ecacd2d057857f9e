"""The few shapes that every picture is made of.

Each is measured in pixels, and holds all that is needed to paint it.
"""

from dataclasses import dataclass
from typing import NamedTuple

from gdviz.engine.numerics import Array
from gdviz.explain.maths import markup
from gdviz.plots.geometry import Rect

TEXT = 12  # the usual size of type
BASELINE = 0.36  # how far below its middle a line of text stands, as a share of its size


class Role(NamedTuple):
    """What a shape stands for."""

    name: str
    run: int | None = None  # the number of the run that it belongs to
    value: float | None = None  # such as a contour's level, or the number of a parameter


class Lines(NamedTuple):
    """Straight segments, each from a start to an end, in one style."""

    starts: Array
    ends: Array
    colour: str
    width: float
    opacity: float
    dashed: bool


class Marks(NamedTuple):
    """The same marker at each of many points."""

    points: Array
    colour: str
    radius: float
    symbol: str  # one of geometry.MARKERS, "circle", "ring", or "sphere", which rests on its point
    opacity: float
    halo: str | None  # the colour of an edge around each marker


class Fill(NamedTuple):
    """Filled polygons in one colour."""

    rings: list[Array]  # a ring inside another is a hole
    colour: str
    opacity: float
    smooth: bool  # whether it is antialiased


class Text(NamedTuple):
    """One line of text, with its middle at y."""

    x: float
    y: float
    marked: str  # the text, with any maths in it marked
    colour: str
    align: float  # 0 for left, 0.5 for centre and 1 for right
    size: float  # in whole or half pixels
    bold: bool
    backing: str | None  # the colour of a rectangle behind it
    upright: bool  # whether it is rotated to read upwards

    @property
    def text(self) -> str:
        """The text with any maths in its plain form."""
        return markup.plain(self.marked)


class Image(NamedTuple):
    """A bitmap, stretched over a rectangle."""

    pixels: Array  # 0xAARRGGBB, top row first
    place: Rect


@dataclass(frozen=True, eq=False)
class Mesh:
    """The parts of a 3-D surface that stay the same while the camera turns."""

    faces: Array  # for each, the numbers of its corners
    palette: Array  # rows of red, green, blue and opacity, from 0 to 255


class Faces(NamedTuple):
    """A mesh as the camera sees it, ready to paint."""

    mesh: Mesh
    corners: Array  # in pixels
    order: Array  # the faces from back to front
    shades: Array  # for each face, its row of the palette
    smooth: bool


Shape = Lines | Marks | Fill | Text | Image | Faces
