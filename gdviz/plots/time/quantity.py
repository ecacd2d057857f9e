"""What the chart against time needs to know of a quantity, such as the loss or the rate.

A quantity gives steps and heights, and never pixels. A height is a place on the vertical axis: the
value itself or, on a logarithmic axis, its logarithm.
"""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots import axes
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import Role
from gdviz.plots.theme import Theme
from gdviz.session.blow_up import BlowUp
from gdviz.session.scene import Scene
from gdviz.session.track import Track


class Lane(NamedTuple):
    """A band of the chart with a vertical axis of its own."""

    bottom: float
    top: float
    label: str
    is_log: bool = False
    parameter: int | None = None  # the one that it shows, if each has a lane
    zero: float = -np.inf  # the height that stands for 0, where a logarithmic axis shows it

    def height_of(self, values: Array | float) -> Array:
        """The heights of these values."""
        return axes.position(values, self.is_log)


class Badges(NamedTuple):
    """Markers at even distances along a curve, by which it is told from the others."""

    shape: str
    spacing: float  # in pixels
    phase: float  # the share of a spacing before the first


class Curve(NamedTuple):
    """A line of one run's heights against its steps."""

    run: int
    role: Role
    steps: Array
    heights: Array
    colour: str
    # A run's "main" curve carries its name. A "trail" is one that thins out where it is crowded.
    style: Literal["main", "trail", "plain", "dashed"] = "main"
    width: float = 2.2
    badges: Badges | None = None
    lane: int = 0
    is_stairs: bool = False  # each step has a second point, where its value ends


class Level(NamedTuple):
    """A dashed line across a lane."""

    role: str
    height: float
    colour: str
    width: float = 1.3
    lane: int = 0


class Dots(NamedTuple):
    """Markers at some of one run's steps."""

    run: int
    role: Role
    steps: Array | int
    heights: Array
    colour: str
    radius: float
    shape: str
    opacity: float = 1.0
    halo: bool = False


class Ball(NamedTuple):
    """The marker of where a run is at the playhead.

    If it is off the lane, the steps before show which way it left.
    """

    run: int
    steps: Array
    heights: Array
    label: str  # its value, which is shown only off the lane
    lane: int = 0


class Quantity(ABC):
    """Something that can be drawn against time.

    One is made for each scene that is shown. `is_figure` is False in the window.
    """

    blows_up = True  # whether it leaves the plot when a run diverges

    def __init__(self, scene: Scene, theme: Theme, is_figure: bool, blow_up: BlowUp) -> None:
        self.scene, self.theme, self.is_figure, self.blow_up = scene, theme, is_figure, blow_up

    def first_steps(self) -> list[tuple[Track, Array]]:
        """Each track that blows up, with a sample of the steps that the plot should hold."""
        tracks = self.scene.tracks
        return [
            (tracks[index], np.linspace(0, min(last, tracks[index].steps), 64).round().astype(int))
            for index, last in self.blow_up.last_steps
            if index < len(tracks)
        ]

    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def readout(self) -> str:
        """The numbers at the playhead."""

    @abstractmethod
    def keys(self) -> list[LegendEntry]:
        """The entries that the legend may need."""

    @abstractmethod
    def lanes(self, height: float) -> list[Lane]:
        """The lanes from the top down, for a chart that is so many pixels high."""

    @abstractmethod
    def curves(self, lanes: list[Lane]) -> list[Curve]:
        """The curves of the whole of each run, from back to front."""

    @abstractmethod
    def balls(self, lanes: list[Lane]) -> list[Ball]:
        """The ball of each run at the playhead."""

    def levels(self, lanes: list[Lane]) -> list[Level]:
        """Dashed horizontal lines, such as at the best value."""
        return []

    def scatter(self, lanes: list[Lane]) -> list[Dots]:
        """Dots behind the curves. Like them, they are faint beyond the playhead."""
        return []

    def marks(self, lanes: list[Lane]) -> list[Dots]:
        """Dots on top of the curves, which may move with the playhead."""
        return []
