"""Legends, which sit above or below a plot and never on its data."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gdviz.i18n import _
from gdviz.plots.drawing import Drawing
from gdviz.plots.shapes import Role
from gdviz.plots.text import width_of, wrapped
from gdviz.plots.theme import SHAPES, Theme
from gdviz.session.scene import Scene

LINE_HEIGHT = 17
SAMPLE_WIDTH = 23
BLANK = "+"  # a sample with no parts, which only indents


class LegendEntry(NamedTuple):
    """One entry of a legend: a text and, unless it is only a note, a sample of what it names."""

    text: str
    colour: str
    # "line", "thin", "dashed", "arrow", a marker's shape or "line+shape"; empty for a note.
    sample: str = ""
    role: str = ""  # it is listed only while something in this role is drawn
    run: int | None = None  # or only while something of this run is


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
        x += indent + width_of(placed[-1][2].text) + 13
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


def draw(canvas: Drawing, placed: Placed, left: float, top: float) -> None:
    for x, line, key in placed:
        y = top + (line + 0.5) * LINE_HEIGHT
        entry = canvas.role("legend", key.run)
        draw_sample(entry, left + x, y, key)
        shade = canvas.theme.muted if key.sample else key.colour
        entry.text(left + x + _indent(key), y, key.text, shade)


def _kind(key: LegendEntry) -> Hashable:
    """A value that is equal for keys that share a sample and differ only in their words."""
    return key._replace(text="") if key.sample else key


def _prefix(text: str) -> str:
    """The words before a value, such as "best step: "."""
    found = re.match(r".*?(: |：)", text)
    return found[0] if found else ""


def joined(
    panels: Sequence[list[LegendEntry]],
    names: Sequence[str],
    common: list[LegendEntry],
    theme: Theme,
) -> list[LegendEntry]:
    """Merge the keys of several panels into one legend.

    A key that applies to only some panels gets their names. The `common` keys have samples that
    mean the same in all.
    """
    kinds: dict[Hashable, dict[LegendEntry, list[str]]] = {}
    for name, keys in zip(names, panels, strict=True):
        for key in keys:
            kinds.setdefault(_kind(key), {}).setdefault(key, []).append(name)
    result = []
    for variants in sorted(kinds.values(), key=lambda each: not next(iter(each)).sample):
        first = next(iter(variants))
        if first in common or len(variants[first]) == len(panels):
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
