"""Legends, which sit above or below a plot and never on its data."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gdviz.i18n import _
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Point, Rect
from gdviz.plots.shapes import Role
from gdviz.plots.text import width_of, wrapped
from gdviz.plots.theme import SHAPES, Theme
from gdviz.session.layers import HiddenLayers
from gdviz.session.scene import Scene

LINE_HEIGHT = 17
SAMPLE_WIDTH = 23
KEY_GAP = 13
BLANK = "+"  # a sample with no parts, which only indents


class LegendEntry(NamedTuple):
    """One entry of a legend: a text and, unless it is only a note, a sample of what it names."""

    text: str
    colour: str
    # "line", "thin", "dashed", "arrow", a marker's shape or "line+shape"; empty for a note.
    sample: str = ""
    role: str = ""  # it is listed only while something in this role is drawn
    run: int | None = None  # or only while something of this run is
    value: float | None = None  # which of the role's shapes it names, such as one class

    def is_hidden_by(self, hidden: HiddenLayers) -> bool:
        return hidden.covers(self.role if self.sample else "remark", self.run, self.value)


Placed = list[tuple[float, int, LegendEntry]]  # each key with its x and the number of its line


def run_keys(scene: Scene, theme: Theme) -> list[LegendEntry]:
    """A key for each compared run, or none if there is a single run."""
    return [
        LegendEntry(track.label, theme.runs[i], f"line+{SHAPES[i]}", run=i)
        for i, track in enumerate(scene.tracks if scene.comparing else ())
    ]


def present(keys: Iterable[LegendEntry], drawn: set[Role]) -> list[LegendEntry]:
    """The keys whose role and run are among those that were drawn."""
    names, runs = {role.name for role in drawn}, {role.run for role in drawn}
    return [
        key
        for key in keys
        if (not key.role or key.role in names) and (key.run is None or key.run in runs)
    ]


def _indent(key: LegendEntry) -> int:
    return SAMPLE_WIDTH if key.sample else 0


def lay_out(keys: list[LegendEntry], room: float) -> tuple[Placed, float]:
    """Flow the keys into lines of this width, and return their places and the total height.

    A long key is wrapped over several lines.
    """
    placed: Placed = []
    x, line = 0.0, 0
    for key in keys:
        if not key.text:  # a line break
            x, line = 0.0, line + 1
            continue
        indent = _indent(key)
        if x and x + indent + width_of(key.text) > room:
            x, line = 0.0, line + 1
        first, *rest = wrapped(key.text, room - indent)
        placed.append((x, line, key._replace(text=first)))
        for text in rest:
            line += 1
            placed.append((x, line, key._replace(text=text, sample=BLANK if key.sample else "")))
        x += indent + width_of(placed[-1][2].text) + KEY_GAP
    return placed, (line + 1) * LINE_HEIGHT if keys else 0


def draw_sample(canvas: Drawing, x: float, y: float, key: LegendEntry) -> None:
    ends = np.array([[x + 1, y], [x + 18, y]])
    for part in filter(None, key.sample.split("+")):
        if part == "arrow":
            canvas.arrow(ends[0], ends[1], key.colour)
        elif part == "thin":
            canvas.line(ends, key.colour, 1, 0.5)
        elif part in ("line", "dashed"):
            canvas.line(ends, key.colour, 2.2 if part == "line" else 1.4, dashed=part == "dashed")
        else:
            canvas.markers(ends.mean(axis=0), key.colour, 7 if part == "star" else 3.8, part)


def width_in_one_line(keys: list[LegendEntry]) -> float:
    return sum(_indent(key) + width_of(key.text) + KEY_GAP for key in keys) - KEY_GAP


def key_at(placed: Placed, point: Point) -> LegendEntry | None:
    """The key with a sample that lies at this point, which is measured from the legend's corner."""
    for x, line, key in placed:
        place = Rect(x, line * LINE_HEIGHT, _indent(key) + width_of(key.text), LINE_HEIGHT)
        if key.sample and key.role and place.contains(point):
            return key
    return None


def draw(canvas: Drawing, placed: Placed, left: float, top: float) -> None:
    """Draw a legend. A window lists hidden layers too, struck out, so that a click can show them."""
    theme = canvas.theme
    for x, line, key in placed:
        y, start = top + (line + 0.5) * LINE_HEIGHT, left + x + _indent(key)
        entry, is_hidden = canvas.role("legend", key.run), key.is_hidden_by(canvas.hidden)
        draw_sample(entry, left + x, y, key._replace(colour=theme.rule) if is_hidden else key)
        entry.text(start, y, key.text, theme.muted if key.sample else key.colour)
        if is_hidden:
            entry.line(np.array([[start, y], [start + width_of(key.text), y]]), theme.muted, 1)


def keys_to_list(
    keys: Iterable[LegendEntry], hidden: HiddenLayers, can_click: bool
) -> list[LegendEntry]:
    """The keys to keep room for. Those of hidden layers stay only where they can be clicked."""
    if hidden.covers("legend"):
        return []
    return [key for key in keys if (can_click and key.sample) or not key.is_hidden_by(hidden)]


def _kind(key: LegendEntry) -> Hashable:
    """A value that is equal for keys that share a sample and differ only in their words."""
    return key._replace(text="") if key.sample else key


def _prefix(text: str) -> str:
    """The words before a value, such as "best step: "."""
    found = re.match(r".*?(: |：)", text)
    return found[0] if found else ""


def joined(
    panels: Sequence[list[LegendEntry]], names: Sequence[str], theme: Theme
) -> list[LegendEntry]:
    """Merge the keys of several panels into one legend.

    A sample shows by itself which panels it is in. So panels are named only where their words for
    it differ, or after a remark that holds for just some of them.
    """
    kinds: dict[Hashable, dict[LegendEntry, list[str]]] = {}
    for name, keys in zip(names, panels, strict=True):
        for key in keys:
            kinds.setdefault(_kind(key), {}).setdefault(key, []).append(name)
    result = []
    for variants in sorted(kinds.values(), key=lambda each: not next(iter(each)).sample):
        first = next(iter(variants))
        if len(variants[first]) == len(panels) or (first.sample and len(variants) == 1):
            result.append(first)
            continue
        prefix = _prefix(first.text) if len({_prefix(key.text) for key in variants}) == 1 else ""
        for key, runs in variants.items():
            text = _("{text} ({runs})").format(text=key.text, runs=", ".join(runs))
            if key == first:
                result.append(key._replace(text=text))
            else:
                result.append(LegendEntry(text.removeprefix(prefix), theme.muted))
    return result
