"""Draws the rows of the data, as markers or, if there are too many, as their density.

It also marks the held-out rows, the current batch and the misclassified rows.
"""

import numpy as np

from gdviz.engine.data.dataset import select_rows
from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots import geometry, off_scale
from gdviz.plots.axes import Frame
from gdviz.plots.data.axes import MOST_MARKED, DataAxes
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import Image
from gdviz.plots.text import shortened
from gdviz.session.data_view import accuracy_text

BLOCK = 16_384  # rows counted at a time, so that the work stays in the processor's cache

MOST_DOTS = 10_000  # rows; beyond this, their density is drawn
MOST_CHECKED = 500  # rows that are looked at for mistakes; more rings would hide the points
# By the number of the class. The last two come again, in colours that are far apart.
CLASS_SHAPES = (
    *("circle", "triangle", "square", "diamond", "wedge", "plus", "cross", "hexagon"),
    *("circle", "triangle"),
)


def density(x: Array, y: Array, frame: Frame, wide: int, high: int) -> Array:
    """Count the points in each cell of a grid, top row first.

    np.histogram2d is slow enough to stall the window.
    """
    counts = np.zeros((high + 2, wide + 2), np.intp)  # the border takes the points outside
    for start in range(0, len(y), BLOCK):
        rows = slice(start, start + BLOCK)
        across = ((x[rows] - frame.left) * (wide / frame.size[0]) + 1).clip(0, wide + 1)
        down = ((frame.top - y[rows]) * (high / frame.size[1]) + 1).clip(0, high + 1)
        np.add.at(counts.ravel(), down.astype(np.intp) * (wide + 2) + across.astype(np.intp), 1)
    return counts[1:-1, 1:-1]


def draw_density(canvas: Drawing, x: Array, y: Array, frame: Frame, shade: str) -> None:
    """Draw the density of the points over the canvas's box, in cells two pixels wide."""
    box = canvas.box
    counts = density(x, y, frame, max(int(box.width / 2), 1), max(int(box.height / 2), 1))
    opacity = np.where(counts, 60 + 195 * np.log1p(counts) / np.log1p(max(counts.max(), 1)), 0)
    pixels = opacity.astype(np.uint32) << 24 | int(shade[1:], 16)
    canvas.add(Image(pixels, box))


def spread_rows(count: int, most: int) -> Array:
    """The indices of up to `most` rows, evenly spread among `count`."""
    return np.linspace(0, count - 1, min(most, count)).round().astype(int)


def class_labels(plot: DataAxes) -> list[str]:
    """The legend's name for each class. A bare number is given its column's name."""
    target = plot.shown.problem.columns[1]
    return [
        f"{target} = {name}" if name.lstrip("-").isdecimal() else name for name in plot.class_names
    ]


def _shows_batch(plot: DataAxes) -> bool:
    return not (plot.shown.track.batches.is_full or plot.shown.comparing)


def _most_hollow(plot: DataAxes) -> int:
    """The most held-out rows to draw. Over a density there are few, since many would hide it."""
    return MOST_MARKED if plot.data.rows > MOST_DOTS else MOST_DOTS


def keys(plot: DataAxes) -> list[LegendEntry]:
    theme, held_out = plot.theme, plot.fit.split.held_out
    found: list[LegendEntry] = []
    if plot.has_classes:
        role = "density" if plot.data.rows > MOST_DOTS else "data"
        found += (
            LegendEntry(text, theme.classes[i], CLASS_SHAPES[i], role, value=i)
            for i, text in enumerate(class_labels(plot))
        )
        is_part = any(data.rows > MOST_CHECKED for data in plot.all_data)
        text = _("some of the misclassified") if is_part else _("misclassified")
        found.append(LegendEntry(plot.shown.with_run_label(text), theme.bad, "ring", "mistakes"))
    if held_out:
        text = _("some held out") if held_out.rows > _most_hollow(plot) else _("held out")
        found.append(LegendEntry(text, theme.data, "ring", "held out"))
    if _shows_batch(plot):
        is_part = plot.shown.track.batches.size > MOST_MARKED
        text = _("some of this batch") if is_part else _("this batch")
        found.append(LegendEntry(text, theme.batch, "ring", "batch"))
    if plot.data.rows > MOST_DOTS:
        found.append(LegendEntry(_("density of the rows"), theme.data, "square", "density"))
    return found


def _groups(plot: DataAxes, y: Array) -> list[tuple[int | None, Array | slice, str, str]]:
    """The class, the rows, the colour and the shape of each kind of point."""
    if not plot.has_classes:
        return [(None, slice(None), plot.theme.data, "circle")]
    return [
        (i, y == i, plot.theme.classes[i], CLASS_SHAPES[i]) for i in range(plot.data.class_count)
    ]


def draw_rows(plot: DataAxes, canvas: Drawing) -> None:
    """Draw the training rows, and the held-out ones as hollow markers."""
    data, held_out, radius = plot.data, plot.fit.split.held_out, plot.radius
    opacity = 0.45 if data.rows > 500 else 0.9 if plot.has_classes else 0.75
    for value, rows, shade, shape in _groups(plot, data.y):
        if data.rows > MOST_DOTS:
            draw_density(
                canvas.role("density", value=value),
                *plot.coordinates(data, rows),
                plot.frame,
                shade,
            )
        else:
            points = plot.points(data, rows)
            canvas.role("data", value=value).markers(points, shade, radius, shape, opacity)
    if held_out:
        some = spread_rows(held_out.rows, _most_hollow(plot))
        points = plot.points(held_out, some)
        for value, rows, shade, shape in _groups(plot, held_out.y[some]):
            canvas.role("held out", value=value).markers(points[rows], shade, radius + 0.8, shape)
            canvas.role("hollow", value=value).markers(
                points[rows], plot.theme.paper, radius - 0.6, shape
            )


def count_rows_outside(plot: DataAxes, canvas: Drawing) -> None:
    """Say how many rows the user's limits leave out."""
    canvas.box = plot.box
    points = np.vstack([plot.points(data) for data in plot.all_data])
    if count := int((~geometry.inside(points, plot.box)).sum()):
        text = _("{rows} off the plot").format(rows=wording.rows(count))
        off_scale.draw_count(
            canvas.role("rows off scale"), text, plot.theme.muted, points, plot.lines_to_avoid()
        )


def draw_batch(plot: DataAxes, canvas: Drawing) -> None:
    """Draw a ring around the rows of the current batch."""
    if _shows_batch(plot) and (update := plot.shown.update):
        ringed = plot.points(plot.data, update.first_rows(MOST_MARKED))
        gap = 4.2 if plot.has_classes else 2.4  # outside the ring of a mistake
        canvas.role("batch").markers(ringed, plot.theme.batch, plot.radius + gap, "ring")


def draw_mistakes(plot: DataAxes, canvas: Drawing) -> None:
    """Draw a ring around the misclassified rows.

    Each row is judged by its own score, which takes all features into account. Each ring is two
    discs behind its point, so that rings merge where they meet and hide no row.
    """
    scene, fit = plot.shown, plot.fit
    theta = scene.track.path[scene.step]
    if plot.data.rows > MOST_DOTS or not np.isfinite(theta).all():
        return
    places = []
    for data in plot.all_data:
        rows = spread_rows(data.rows, MOST_CHECKED)
        wrong = rows[~fit.is_right(theta, select_rows(data, rows))]
        places.append(plot.points(data, wrong))
    points = np.vstack(places)
    canvas.role("mistakes").markers(points, plot.theme.bad, plot.radius + 2.2)
    canvas.role("inside of mistakes").markers(points, plot.theme.paper, plot.radius + 0.6)


def draw_accuracy(plot: DataAxes, canvas: Drawing) -> None:
    """Write the accuracy in the line that is kept free above the box."""
    theta, box = plot.shown.track.path[plot.shown.step], plot.box
    if np.isfinite(theta).all():
        text = shortened(plot.shown.with_run_label(accuracy_text(plot.fit, theta)), box.width)
        canvas.role("accuracy").text(box.left, box.top - 10, text, plot.theme.ink)
