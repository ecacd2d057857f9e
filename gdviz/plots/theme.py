"""Colours, named by what they mean. Each means the same in every plot."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gdviz.engine.numerics import Array

# The marker of each compared run, by its number.
SHAPES = ("circle", "square", "triangle", "diamond", "wedge", "plus", "cross", "hexagon")


@dataclass(frozen=True)
class Theme:
    """A set of colours for the plots and the window, each as "#rrggbb"."""

    paper: str  # behind the plots
    desk: str  # behind the controls
    ink: str  # text, and whatever is exact
    muted: str  # labels and notes
    rule: str  # axes and borders
    grid: str
    data: str
    classes: tuple[str, ...]  # by number
    batch: str
    accent: str
    good: str
    warning: str
    bad: str
    runs: tuple[str, ...]  # after Okabe and Ito, for readers who are colour-blind
    map: tuple[str, ...]  # the shading of a contour map, from low to high
    heights: tuple[str, ...]  # the 3-D surface, from low to high


LIGHT = Theme(
    paper="#ffffff",
    desk="#f2f4f7",
    ink="#1c2430",
    muted="#5b6675",
    rule="#c3cad4",
    grid="#eceff3",
    data="#6b7c93",
    classes=(
        *("#3566b0", "#c48a00", "#a8449b", "#1f8f83", "#70502e"),
        *("#58a9d9", "#73891a", "#3b2a80", "#d9738c", "#59616b"),
    ),
    batch="#0072b2",
    accent="#0b6bcb",
    good="#067a57",
    warning="#b36b00",
    bad="#c62828",
    runs=("#d55e00", "#009e73", "#7a4fc0", "#d9a000", "#3fa9e6", "#cc79a7", "#7d5a3c", "#6f7780"),
    map=("#fdfefe", "#e2ecf3", "#bfd1e2"),
    heights=("#e2f0c4", "#9fd8c0", "#62b8cc", "#4a90c6", "#4a66b0"),
)
DARK = Theme(
    paper="#161b23",
    desk="#0e1218",
    ink="#e9edf2",
    muted="#9ba7b6",
    rule="#3d4756",
    grid="#222935",
    data="#8b9bb1",
    classes=(
        *("#6f9cf0", "#e8c04a", "#dd85d1", "#45c7b8", "#c49a6c"),
        *("#b0e0fa", "#a9c748", "#9a86e8", "#f7b1c0", "#aab2bc"),
    ),
    batch="#56b4e9",
    accent="#4da3ff",
    good="#3ecf9a",
    warning="#f0b23e",
    bad="#ff6f6f",
    runs=("#ff8a3d", "#2fd0a0", "#b592ff", "#f0e442", "#9adcff", "#f29bc8", "#c9a27e", "#b3bac3"),
    map=("#141a23", "#1f2c3d", "#31475f"),
    heights=("#13213f", "#1d4678", "#2479a0", "#43adb0", "#a5dfc0"),
)
THEMES = {"light": LIGHT, "dark": DARK}


def blend(stops: tuple[str, ...], shares: Array) -> Array:
    """Interpolate a colour map at shares from 0 to 1, giving red, green and blue from 0 to 255."""
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    places = np.linspace(0, 1, len(stops))
    return np.stack([np.interp(shares, places, channel) for channel in channels], axis=-1)


@lru_cache(maxsize=256)
def colour_at(stops: tuple[str, ...], share: float) -> str:
    """The colour at this share of the way along a colour map, as "#rrggbb"."""
    return "#" + bytes(blend(stops, np.array(share)).round().astype(np.uint8)).hex()


def sphere_shading(name: str) -> dict[float, str]:
    """The colours of a lit ball, by the share of the way from its highlight to its rim."""
    return {0: "#fff3e6", 0.4: name, 1: colour_at((name, "#000000"), 1 / 3)}


@lru_cache(maxsize=256)
def contrast(first: str, second: str) -> float:
    """The contrast ratio of two colours, from 1 to 21, as WCAG defines it."""
    channels = np.array([list(bytes.fromhex(name[1:])) for name in (first, second)]) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    luminances = linear @ (0.2126, 0.7152, 0.0722) + 0.05
    return float(luminances.max() / luminances.min())
