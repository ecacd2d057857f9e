"""Writes a legend's keys beside the things that they name, where there is room for that."""

from collections.abc import Sequence

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots import geometry, labels
from gdviz.plots.drawing import RecordedShape
from gdviz.plots.geometry import Rect
from gdviz.plots.labels import Label, Occupancy
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import TEXT, Fill, Lines, Marks, Role, Text
from gdviz.plots.theme import Theme

# The roles that a label may lie over: freely, or only if there is no other place.
BACKGROUND = ("grid", "shading", "floor", "floor contours", "mesh lines", "outside", "earlier fit")
CONTOURS = ("contour", "outer data contour", "crease", "zero")
LARGEST_OBSTACLE = 20  # pixels; a larger fill is a tint that can be written on, not an arrowhead
MOST_MARKS = 1500  # of one shape, that labels keep clear of
MARK_GAP = 10  # pixels from a marker's centre to its label


def occupancy_of(shapes: Sequence[RecordedShape], box: Rect) -> Occupancy:
    """The room that these shapes take in the box."""
    room = Occupancy(box)
    for shape, role, _clip, _opacity in shapes:
        if role.name in BACKGROUND:
            continue
        if isinstance(shape, Lines):
            is_faint = role.name in CONTOURS or (role.name == "data contour" and shape.opacity < 1)
            (room.contours if is_faint else room).take_points(_dots_on(shape, box))
        elif isinstance(shape, Marks):
            room.take_markers(shape.points[:: 1 + len(shape.points) // MOST_MARKS], shape.radius)
        elif isinstance(shape, Text) and not shape.upright:
            half = labels.half_size(shape.marked, shape.size, shape.bold)
            centre = np.array([shape.x + (1 - 2 * shape.align) * half[0], shape.y])
            room.take_around(centre, half + 1)
        elif isinstance(shape, Fill):
            for ring in shape.rings:
                if len(ring) and np.ptp(ring, axis=0).max() < LARGEST_OBSTACLE:
                    room.take_points(ring)
    return room


def _dots_on(lines: Lines, box: Rect) -> Array:
    return labels.dots_on_segments(*geometry.clip_segments(lines.starts, lines.ends, box, 0))


def _is_named_by(key: LegendEntry, role: Role) -> bool:
    return role.name == key.role and key.value in (None, role.value)


def label_for(
    key: LegendEntry, shapes: Sequence[RecordedShape], room: Occupancy, theme: Theme, insists: bool
) -> Label | None:
    """Find a place for the key's words beside its lines or its markers, if there is a clear one.

    If it `insists`, a line that runs close to others is labelled all the same.
    """
    box, half = room.box, labels.half_size(key.text, TEXT)
    own = [shape for shape, role, *_clip in shapes if _is_named_by(key, role)]
    others = [
        shape
        for shape, role, *_clip in shapes
        if not _is_named_by(key, role) and role.name not in (*BACKGROUND, *CONTOURS, "axis")
    ]
    if lines := [_dots_on(shape, box) for shape in own if isinstance(shape, Lines)]:
        room.take_points(np.vstack(lines))  # even faint ones, since it must not hide what it names
        rivals = [_dots_on(shape, box) for shape in others if isinstance(shape, Lines)]
        centre = labels.place_beside_line(np.vstack(lines), rivals, half, room, around=0.8)
        if centre is None and insists:
            centre = _least_crowded(np.vstack(lines), half, room)
    elif marks := [shape for shape in own if isinstance(shape, Marks)]:
        marks.sort(key=lambda shape: -shape.opacity)  # in 3-D, a faint one is behind the surface
        anchors = np.vstack([shape.points for shape in marks])[:4]
        centres = [labels.beside(anchors, half, gap) for gap in (MARK_GAP, 1.5 * MARK_GAP)]
        centre = room.take_first_free(np.reshape(centres, (-1, 2)), half)
    else:
        return None
    if centre is None:
        return None
    shade = labels.legible(key.colour, theme)
    return Label(Role("label", None, key.value), key.text, centre, shade, False)


def _least_crowded(dots: Array, half: Array, room: Occupancy) -> Array | None:
    """Take the place beside these dots where a label covers least, if it fits in the box at all."""
    anchors = dots[:: 1 + len(dots) // labels.PLACES]
    centres = labels.beside(anchors, half, MARK_GAP).reshape(-1, 2)
    covered = room.count_taken(centres, half)
    if not np.isfinite(covered).any():
        return None
    room.take_around(centres[covered.argmin()], half + 2)
    return np.asarray(centres[covered.argmin()])
