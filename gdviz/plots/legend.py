"""Legends, which sit above or below a plot and never on its data."""

from typing import NamedTuple

import numpy as np

from gdviz.plots.canvas import Canvas, shortened, width_of
from gdviz.plots.theme import SHAPES, Theme
from gdviz.teaching.scene import Scene

LINE_HEIGHT = 17
SAMPLE_WIDTH = 23


class Key(NamedTuple):
    text: str
    colour: str
    sample: str = ""  # line, dashed, arrow, a marker's shape or "line+shape"; nothing for a note


Placed = list[tuple[float, int, Key]]


def run_keys(scene: Scene, theme: Theme) -> list[Key]:
    labels = scene.labels if scene.comparing else []
    return [Key(label, theme.runs[i], f"line+{SHAPES[i]}") for i, label in enumerate(labels)]


def lay_out(keys: list[Key], room: float) -> tuple[Placed, float]:
    """Each key's place and line, and the height of them all."""
    placed: Placed = []
    x, line = 0.0, 0
    for key in keys:
        indent = SAMPLE_WIDTH * bool(key.sample)
        key = key._replace(text=shortened(key.text, room - indent))
        width = indent + width_of(key.text)
        if not key.text:  # a line break
            x, line = 0.0, line + 1
            continue
        if x and x + width > room:
            x, line = 0.0, line + 1
        placed.append((x, line, key))
        x += width + 13
    return placed, (line + 1) * LINE_HEIGHT * bool(keys)


def draw_sample(canvas: Canvas, x: float, y: float, key: Key) -> None:
    ends = np.array([[x + 1, y], [x + 18, y]])
    for part in filter(None, key.sample.split("+")):
        if part == "arrow":
            canvas.arrow(ends[0], ends[1], key.colour)
        elif part in ("line", "dashed"):
            canvas.line(ends, key.colour, 2.2 if part == "line" else 1.4, dashed=part == "dashed")
        else:
            canvas.markers(ends.mean(axis=0), key.colour, 7 if part == "star" else 3.8, part)


def draw(canvas: Canvas, placed: Placed, left: float, top: float) -> None:
    for x, line, key in placed:
        y = top + (line + 0.5) * LINE_HEIGHT
        draw_sample(canvas, left + x, y, key)
        shade = canvas.theme.muted if key.sample else key.colour
        canvas.text(left + x + SAMPLE_WIDTH * bool(key.sample), y, key.text, shade)
