"""Places and draws an author's notes: each a label, with a leader to what it is about."""

from typing import NamedTuple

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain.maths import markup
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.labels import Occupancy, beside
from gdviz.plots.shapes import Text
from gdviz.plots.text import ELLIPSIS, shrinkage, width_of, wrapped
from gdviz.session.annotations import Note
from gdviz.session.layers import HiddenLayers
from gdviz.session.scene import Scene

SIZE, LINE = 13, 17  # the font size and the line height
WIDTHS = (190, 260, 340, 480, np.inf)  # pixels; a note is wrapped in the first that holds it all
MOST_LINES = 12  # in a panel too narrow for the usual few
MOST_ENLARGED = 1.7  # a note that is one tall formula gets a taller line, and not smaller type
GAPS = (13, 24, 40, 62, 95, 140)  # pixels from the anchor, at which a label is tried
# What a label's position costs, for each cell that it covers, for each cell of a contour that it
# covers, and for each cell that its leader crosses. A pixel of distance costs 1.
COVERING, ON_CONTOUR, CROSSING = 20, 0.4, 10
LIKE_A_MINUS = 40  # the cost of a level leader in front of the text, where it reads as a sign
AROUND_ANCHOR = 11  # pixels; so near its anchor, a leader cannot help crossing what it points at
CLEAR_OF_STEP = 5  # pixels between a leader and its step, so that it hides no marker


class PlacedNote(NamedTuple):
    """A note in pixels."""

    number: int  # its index in the view's notes
    lines: list[str]
    size: int  # of its type
    anchor: Array  # held to the edge of the box, if it lies outside
    label: Rect
    has_dot: bool  # whether the anchor is marked; a step has its own marker
    covers_lines: bool  # if so, it needs a backing to be read


def notes_to_draw(scene: Scene, plots: tuple[str, ...], hidden: HiddenLayers) -> dict[int, Note]:
    """The view's notes for a plot with these names and for its visible runs, by their number."""
    runs = set(range(len(scene.tracks))) - hidden.runs

    def has_its_run(note: Note) -> bool:
        if note.run is None:
            return note.step is None or scene.study.focus in runs
        return note.run in runs

    return {
        number: note
        for number, note in enumerate(scene.view.parsed_notes)
        if note.plot in plots and has_its_run(note)
    }


def place_note(
    number: int, note: Note, anchor: Array, room: Occupancy, has_path: bool
) -> PlacedNote:
    """Put the note's label where its author dragged it, or else in the clearest place nearby."""
    box, text = room.box, markup.from_author(note.text)
    is_inside = bool(geometry.inside(anchor, box, margin=2))
    if not is_inside:
        text = _("{note} (off the plot)").format(note=text)
        anchor = np.nan_to_num(anchor, nan=box.right).clip(*geometry.corners(box))
    lines = _lines_of(text, box.width - 12)
    size = round(SIZE * min(1 / shrinkage(lines[0]), MOST_ENLARGED)) if len(lines) == 1 else SIZE
    width, height = max(width_of(line, size) for line in lines), LINE * len(lines) * size / SIZE
    half = np.array([width + 4, height]) / 2
    low, high = geometry.corners(box, -3)
    if note.offset:
        centres = anchor + np.array([note.offset]) * (1, -1)
    else:
        centres = np.vstack([beside(anchor[None], half, gap)[0] for gap in GAPS])
    centres = centres.clip(low + half, high - half)
    centre = centres[_costs(centres, half, anchor, room).argmin()]
    covers_lines = any(grid.count_taken(centre[None], half)[0] for grid in (room, room.contours))
    room.take_around(centre, half + 2)
    room.take_line(np.array([anchor, centre]))
    label = Rect(*(centre - half).tolist(), *(2 * half).tolist())
    has_dot = is_inside and (note.step is None or not has_path)
    return PlacedNote(number, lines, size, anchor, label, has_dot, covers_lines)


def _lines_of(text: str, room: float) -> list[str]:
    for width in WIDTHS:
        lines = wrapped(text, min(width, room), SIZE)
        if not any(line.endswith(ELLIPSIS) for line in lines):
            return lines
    return wrapped(text, room, SIZE, most_lines=MOST_LINES)


def _costs(centres: Array, half: Array, anchor: Array, room: Occupancy) -> Array:
    """How bad each centre is for a label of this size."""
    ends = anchor.clip(centres - half, centres + half)  # of the leaders
    gaps = np.hypot(*(ends - anchor).T)
    shares = np.linspace(np.minimum(AROUND_ANCHOR / gaps, 1), 1, 12)
    along = anchor + shares[..., None] * (ends - anchor)
    crossed = np.minimum(room.count_taken(along.reshape(-1, 2), 0.5), 1).reshape(12, -1).sum(axis=0)
    covered = np.minimum(room.count_taken(centres, half + 2), 1e4) + 1e3 * (gaps < GAPS[0] / 2)
    contours = np.minimum(room.contours.count_taken(centres, half), 1e3)
    is_level_in_front = (ends[:, 1] == anchor[1]) & (ends[:, 0] > anchor[0])
    costs = gaps + COVERING * covered + ON_CONTOUR * contours + CROSSING * crossed
    return np.asarray(costs + LIKE_A_MINUS * is_level_in_front)


def draw_note(canvas: Drawing, note: PlacedNote, backing: str | None) -> None:
    canvas, ink = canvas.role("note", value=note.number), canvas.theme.ink
    end = note.anchor.clip(*geometry.corners(note.label, 1))
    length, clear = float(np.hypot(*(end - note.anchor))), 0 if note.has_dot else CLEAR_OF_STEP
    if length > clear:
        start = note.anchor + (end - note.anchor) * clear / length
        canvas.line(np.array([start, end]), ink, 0.9)
    if note.has_dot:
        canvas.markers(note.anchor, ink, 2)
    for row, line in enumerate(note.lines):
        y = note.label.top + (row + 0.5) * note.label.height / len(note.lines)
        canvas.add(Text(note.label.centre.x, y, line, ink, 0.5, note.size, False, backing, False))
