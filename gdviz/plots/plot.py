"""The base class of all plots, with the title, legend, labels and run markers that they share.

A plot is drawn in two parts. The "ground" does not depend on the playhead, and is kept as a cached
layer. The "moment" is drawn over it at every tick.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.i18n import _, language
from gdviz.plots import direct_labels, geometry, legend, notes, off_scale, trails
from gdviz.plots.drawing import Drawing, Medium, RecordedShape, Recorder, Recording
from gdviz.plots.geometry import Point, Rect
from gdviz.plots.labels import Label
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import TEXT, Role, Text
from gdviz.plots.text import width_of, wrapped
from gdviz.plots.theme import SHAPES, Theme
from gdviz.session.annotations import Note
from gdviz.session.catalogue import CATALOGUE
from gdviz.session.layers import HiddenLayers, hidden_in
from gdviz.session.scene import Scene

MARGIN = 8
TITLE = 14  # the font size of a title
TITLE_LINE = 18
FAINT = 0.3  # the opacity of what lies beyond the playhead

USUAL_SHAPE, WIDE_SHAPE = 1.25, 1.9  # width over height
SMALLEST_BODY = 60  # pixels; a plot with less width or height than this is not drawn
DIVERGED_WIDTH = 0.65  # the width of a diverging run's line, as a share of the usual one


@dataclass(frozen=True)
class Style:
    """How a plot looks: its colours, the medium that it is for, and whether it has a title."""

    theme: Theme
    medium: Medium = "screen"
    titled: bool = False


@dataclass(frozen=True)
class Heading:
    """What a figure asks of a plot's heading, such as that its panels start at the same height."""

    title: str = ""  # in place of the plot's own
    role: str = "title"  # a run's name and an author's title are not hidden with the headings
    lines: int = 0
    padding: float = 0  # below the legend
    has_readout_line: bool = False  # below the title, where there is no room beside it
    shares_legend: bool = False  # its keys are listed once for all the panels


class Plot:
    """Draws a scene as shapes in a rectangle.

    Call `display` with a scene, and then `draw` or `record`. A subclass overrides `arrange`,
    `draw_ground` and `draw_moment`.
    """

    shown: Scene  # the scene that was last given to `display`
    # The roles that are drawn alike at every step. A figure writes their keys beside them.
    labelled_roles: tuple[str, ...] = ()
    is_arranged_each_step = False  # if so, its legend keeps room for the keys that it may label
    is_dragged = False  # while a control is dragged, the axes hold still
    has_neighbours = False  # other kinds of plot beside it, with which it must stay level
    has_camera = False
    is_rotating = False  # while its camera is dragged, the picture is rougher and quicker

    def __init__(self, name: str, style: Style) -> None:
        self.name = name  # in the catalogue
        self.style, self.theme = style, style.theme
        self.heading = Heading()
        self.body = Rect()  # what is left below the heading and the legend
        self.area = Rect()  # on the page, or in the window's panel
        self._arranged: Hashable = None
        self._tick = -1
        self._title_height = 0.0
        self.drawn: set[Role] = set()  # in the last picture
        self._keys: list[LegendEntry] = []
        self._late_keys: list[LegendEntry] = []  # keys that `arrange` adds, such as "stretched"
        self._is_legend_beside_title = False
        self._labels_of_keys: list[Label] = []
        self.placed_notes: list[notes.PlacedNote] = []
        self._arrow_labels: list[Rect] = []

    @property
    def bounds(self) -> Rect:
        """The plot's rectangle in its own coordinates, which start at its top left corner."""
        return Rect(0, 0, self.area.width, self.area.height)

    @property
    def is_arranged(self) -> bool:
        return self._arranged is not None

    @property
    def has_room(self) -> bool:
        """Whether the plot is large enough to be drawn at all."""
        return min(self.body.width, self.body.height) >= SMALLEST_BODY

    @property
    def is_figure(self) -> bool:
        """Whether the plot is for export, and not for the window."""
        return self.style.medium != "screen"

    @property
    def hidden(self) -> HiddenLayers:
        hidden = hidden_in(self.name, self.shown.view.hide)
        if self.shown.study.focus in hidden.runs:  # the readout is about that run
            hidden = hidden._replace(roles=hidden.roles | {"readout"})
        if 0 in hidden.runs and not self.shown.comparing:  # a lone run's shapes need not say whose
            whole_run = hidden_in(self.name, ("path", "fit", "earlier")).roles
            hidden = hidden._replace(roles=hidden.roles | whole_run)
        return hidden

    @property
    def shows_later_steps(self) -> bool:
        """Whether there are steps beyond the playhead to draw faintly."""
        is_at_end = self.shown.tick >= self.shown.timeline.length
        return not (is_at_end or self.hidden.covers("later steps"))

    @property
    def view_names(self) -> tuple[str, ...]:
        """The names in the catalogue that give just this picture."""
        return (self.name,)

    @property
    def note_box(self) -> Rect:
        """The rectangle in which notes and labels lie."""
        return self.body

    def pixels_of_place(self, place: tuple[float, ...]) -> Array:
        """Where a place in the plot's own units is drawn; NaN if it is nowhere."""
        return np.full(2, np.nan)

    def pixels_of_step(self, index: int, step: int) -> Array:
        """Where this step of the run with this number is drawn; NaN if it is nowhere."""
        return np.full(2, np.nan)

    def place_at(self, pixel: Point) -> tuple[float, ...] | None:
        """The inverse of `pixels_of_place`, or None where the plot has no place."""
        return None

    def backing_at(self, pixel: Array) -> str | None:
        """The colour to put behind a label at this pixel, or None if it can be read without."""
        return None

    def lines_to_avoid(self) -> Array:
        """Dots along the lines that the label of an arrow at the edge should keep clear of."""
        return np.empty((0, 2))

    def title(self) -> str:
        raise NotImplementedError

    def readout(self) -> str:
        """The numbers at the playhead, which are shown beside the title."""
        return ""

    def keys(self) -> list[LegendEntry]:
        """Every legend entry that the plot may need.

        Room is kept for them all, so that the plot does not shift as they come and go.
        """
        return []

    def all_keys(self) -> list[LegendEntry]:
        """The plot's own keys, and those of what the author has added to it."""
        return self.keys()

    def wanted_shape(self) -> float:
        """The width over the height that suits the plot's content."""
        return WIDE_SHAPE if CATALOGUE[self.name].is_wide else USUAL_SHAPE

    def arrange(self) -> None:
        """Work out whatever does not depend on the playhead."""

    def ground_key(self) -> Hashable:
        """A value that changes whenever `draw_ground` would draw something else."""
        return None

    def draw_ground(self, canvas: Drawing) -> None:
        """Draw what does not depend on the playhead."""

    def draw_moment(self, canvas: Drawing) -> None:
        """Draw what moves with the playhead."""

    def display(self, scene: Scene, place: Rect) -> bool:
        """Show the scene in this place, and return whether there is anything new to paint."""
        self.shown = scene
        view = scene.view if self.has_camera else scene.view.without_camera()
        sweeps = tuple(scene.swept.values())
        room = place, self.heading, self.is_dragged
        state = (scene.tracks, scene.study.focus, view, sweeps, scene.balls, room)
        if (state, scene.tick) == (self._arranged, self._tick):
            return False
        self._tick = scene.tick
        if state != self._arranged:
            self._arranged = state
            self.area = place
            self.rearrange()
        return True

    def rearrange(self) -> None:
        """Lay the plot out afresh, with as many of its keys beside their shapes as will fit."""
        with np.errstate(all="ignore"), self.shown.in_notation():
            keys = self.all_keys()
            direct = self._keys_to_label(keys) if self.is_figure else []
            keys = [] if self.heading.shares_legend else keys
            while True:  # a key that goes back to the legend may take room from the others
                self._arrange_with_legend([key for key in keys if key not in direct])
                unplaced = self._place_annotations(direct)
                if not unplaced:
                    break
                direct = [key for key in direct if key not in unplaced]

    def _keys_to_label(self, keys: list[LegendEntry]) -> list[LegendEntry]:
        """The keys to write beside their shapes. An author's curve keeps its own with no legend."""
        keys = [key for key in keys if key.sample and not key.is_hidden_by(self.hidden)]
        if self.hidden.covers("legend"):
            return [key for key in keys if key.role == "reference"]
        roles = () if self.heading.shares_legend else ("reference", *self.labelled_roles)
        return [key for key in keys if key.role in roles]

    def listed(self, keys: list[LegendEntry]) -> list[LegendEntry]:
        """Those of the keys that the legend keeps room for."""
        return legend.keys_to_list(keys, self.hidden, can_click=not self.is_figure)

    def _arrange_with_legend(self, keys: list[LegendEntry]) -> None:
        """Arrange the plot, and once more if doing so showed that its legend needs other keys."""
        late_keys = self._late_keys
        self._arrange_below_heading(keys)
        if self._late_keys != late_keys:
            self._arrange_below_heading(keys)

    def _arrange_below_heading(self, keys: list[LegendEntry]) -> None:
        whole, heading = self.bounds.adjusted(MARGIN, 2, -MARGIN, -4), self.heading
        self._keys = self.listed([*keys, *(key for key in self._late_keys if key not in keys)])
        title, has_readout = self._title_shown, self._shows_readout
        lines = len(self._title_lines(title, whole.width)) if title else int(has_readout)
        lines = max(lines, heading.lines)
        self._title_height = lines * TITLE_LINE + 4 if lines else 0
        if heading.has_readout_line:
            self._title_height += TITLE_LINE
        keeps_room = self.is_arranged_each_step and not heading.shares_legend
        needed = self.listed(self.all_keys()) if keeps_room else self._keys
        spare = whole.width - width_of(title, TITLE, True) - 2 * MARGIN
        is_free = self.is_figure and lines == 1 and not has_readout
        self._is_legend_beside_title = is_free and legend.width_in_one_line(needed) < spare
        height = 0 if self._is_legend_beside_title else legend.lay_out(needed, whole.width)[1]
        self.body = whole.adjusted(0, self._title_height + height + 4 + heading.padding, 0, 0)
        self.arrange()

    def _place_annotations(self, keys: list[LegendEntry]) -> list[LegendEntry]:
        """Place the author's notes, and then these keys' words. Returns the keys with no room.

        They keep clear of the picture at the last step, so that they hold still in every frame.
        """
        self.placed_notes, self._labels_of_keys, unplaced = [], [], []
        own_notes = notes.notes_to_draw(self.shown, self.view_names, self.hidden)
        if not (self.has_room and (keys or own_notes)):
            return []
        shapes, drawn = self.last_picture()
        room = direct_labels.occupancy_of(shapes, self.note_box)
        anchors = {number: self._anchor_of(note) for number, note in own_notes.items()}
        has_path = not self.hidden.covers("path")
        room.take_markers(np.array(list(anchors.values())), 3)
        for number in sorted(own_notes, key=lambda number: not own_notes[number].offset):
            placed = notes.place_note(number, own_notes[number], anchors[number], room, has_path)
            self.placed_notes.append(placed)
        if keys and self.shown.tick < self.shown.timeline.length:
            room.passing = direct_labels.occupancy_of(self._picture_of(self.shown)[0], room.box)
        for key in legend.present(keys, drawn):
            insists = self.hidden.covers("legend")  # there is nowhere else for an author's label
            if label := direct_labels.label_for(key, shapes, room, self.theme, insists):
                self._labels_of_keys.append(label)
            else:
                unplaced.append(key)
        return unplaced

    def last_picture(self) -> tuple[list[RecordedShape], set[Role]]:
        """The shapes of the plot at its last step, without heading or labels, and their roles."""
        return self._picture_of(self.shown.at(self.shown.timeline.length))

    def _picture_of(self, moment: Scene) -> tuple[list[RecordedShape], set[Role]]:
        now, recorder = self.shown, Recorder(self.theme, self.area)
        recorder.hidden = self.hidden
        self.shown, self._arrow_labels = moment, []
        try:
            with np.errstate(all="ignore"), now.in_notation():
                self.draw_ground(recorder)
                self.draw_moment(recorder)
        finally:
            self.shown = now
        return recorder.recording.shapes, recorder.drawn

    def _anchor_of(self, note: Note) -> Array:
        if note.step is None:
            return self.pixels_of_place(note.place)
        index = self.shown.study.focus if note.run is None else note.run
        if note.step > self.shown.tracks[index].steps:
            return np.full(2, np.nan)
        return self.pixels_of_step(index, note.step)

    @property
    def _title_shown(self) -> str:
        title = self.heading.title or (self.title() if self.style.titled else "")
        return "" if self.hidden.covers(self.heading.role) else title

    @property
    def _shows_readout(self) -> bool:
        """Whether the heading has a readout. In the window, a plot's card has the heading."""
        has_heading = self.heading.title or self.style.titled
        return bool(has_heading and not self.hidden.covers("readout") and self.readout())

    @staticmethod
    def _title_lines(title: str, room: float) -> list[str]:
        return wrapped(title, room, TITLE, True)

    def record(self) -> Recording:
        """Draw the plot into a list of shapes."""
        recorder = Recorder(self.theme, self.area)
        self.draw(recorder)
        return recorder.recording

    def draw(self, canvas: Drawing) -> None:
        if not self.is_arranged:
            return
        if not self.has_room:
            self._draw_no_room_message(canvas)
            return
        self._arrow_labels, canvas.hidden = [], self.hidden
        with np.errstate(all="ignore"), self.shown.in_notation():
            if self.is_rotating:  # no two frames are alike, so an image of one would only cost time
                self.draw_ground(canvas)
            else:
                key = self.ground_key(), self.body, language(), self.shown.view.notation
                canvas.cached_layer("ground", key, self.draw_ground)
            self.draw_moment(canvas)
            self._draw_annotations(canvas)
            self.drawn = set(canvas.drawn)
            title = self._title_shown
            keys = legend.present(self._keys, self.drawn)
            top = Rect(0, 0, self.bounds.width, self.body.top)
            heading = title, self._title_height, self._is_legend_beside_title, *keys
            canvas.cached_layer("heading", heading, partial(self._draw_heading, title, keys), top)
            if self._title_height:
                self._draw_readout(canvas, width_of(title, TITLE, True))

    def _draw_no_room_message(self, canvas: Drawing) -> None:
        centre = self.bounds.centre
        lines = wrapped(_("No room for this plot"), self.bounds.width)
        for row, line in enumerate(lines):
            y = centre.y + TITLE_LINE * (row - (len(lines) - 1) / 2)
            canvas.role("no room").text(centre.x, y, line, self.theme.bad, 0.5)

    def _draw_annotations(self, canvas: Drawing) -> None:
        if self._labels_of_keys or self.placed_notes:
            with canvas.within(self.body):  # a layer of their own, which a page stores once
                for label in self._labels_of_keys:
                    label.draw(canvas, self.backing_at(label.centre))
                for note in self.placed_notes:
                    backing = self.backing_at(np.array(note.label.centre)) or self.theme.paper
                    notes.draw_note(canvas, note, backing if note.covers_lines else None)

    def key_at(self, pixel: Point) -> LegendEntry | None:
        """The key that the window's legend shows at this pixel."""
        placed = legend.lay_out(legend.present(self._keys, self.drawn), self.body.width)[0]
        return legend.key_at(placed, Point(pixel.x - MARGIN, pixel.y - 2 - self._title_height))

    def _draw_heading(self, title: str, keys: list[LegendEntry], canvas: Drawing) -> None:
        for i, line in enumerate(self._title_lines(title, self.body.width)):
            y = 12 + i * TITLE_LINE
            canvas.role(self.heading.role).text(MARGIN, y, line, self.theme.ink, 0, TITLE, True)
        left, top = float(MARGIN), 2 + self._title_height
        if self._is_legend_beside_title:
            left, top = self.body.right - legend.width_in_one_line(keys), 4
        legend.draw(canvas, legend.lay_out(keys, self.body.width)[0], left, top)

    def _draw_readout(self, canvas: Drawing, title_width: float) -> None:
        scene, readout = self.shown, self.shown.with_run_label(self.readout())
        if self.heading.has_readout_line:
            size = TITLE if width_of(readout, TITLE) <= self.body.width else TEXT
            if width_of(readout, size) <= self.body.width:
                y = self._title_height - TITLE_LINE / 2
                canvas.role("readout").text(MARGIN, y, readout, self.theme.ink, size=size)
        elif width_of(readout) <= self.body.width - title_width - 12:
            shade = self.theme.runs[scene.study.focus] if scene.comparing else self.theme.ink
            canvas.role("readout").text(self.body.right, 13, readout, shade, align=1)

    def draw_run(
        self,
        canvas: Drawing,
        index: int,
        points: Array,
        width: float = 2.2,
        role: str = "path",
        is_stairs: bool = False,
    ) -> None:
        """Draw a run's line.

        On stairs, every other point is a step.
        """
        kept, shade = geometry.until_last_exit(points, canvas.box), self.theme.runs[index]
        if len(kept) < len(points):  # its leaps cross everything else
            width *= DIVERGED_WIDTH
        canvas.role(role, index).line(kept, shade, width)
        self.draw_steps(canvas, index, kept[::2] if is_stairs else kept)

    def draw_steps(self, canvas: Drawing, index: int, steps: Array) -> None:
        """Mark some of a compared run's steps, which are in pixels, with its own shape.

        The shapes tell runs apart for readers who cannot tell their colours apart.
        """
        if self.shown.comparing:
            places = trails.steps_to_mark(steps, 0.4 + index / 8)
            canvas.role("steps", index).markers(places, self.theme.runs[index], 3, SHAPES[index])

    def draw_ball(
        self,
        canvas: Drawing,
        index: int,
        points: Array,
        radius: float = 5.5,
        label: str | None = "",
    ) -> None:
        """Draw the last point as a ball or, if it is out of the frame, as an arrow where it left.

        Only the arrow gets the label, since only it cannot be read off the axes. A label of None
        leaves the arrow bare.
        """
        shade, box = self.theme.runs[index], canvas.box
        if geometry.inside(points[-1], box, margin=2):
            if self.shown.comparing:  # to stand out from the line's markers
                radius = max(radius, 6)
            canvas.role("ball", index).markers(points[-1], shade, radius, SHAPES[index], halo=True)
            return
        sign = canvas.role("off scale", index)
        tip = off_scale.draw_exit_arrow(sign, points, shade)
        if tip is not None and label is not None:
            self.label_arrow(sign, tip, label or _("off the plot"), shade)

    def label_arrow(self, canvas: Drawing, tip: Array, label: str, shade: str) -> None:
        """Label an arrow's tip, nearby and clear of the lines and of other arrows' labels."""
        place = off_scale.place_arrow_label(
            label, tip, canvas.box, self._arrow_labels, self.lines_to_avoid()
        )
        self._arrow_labels.append(place)
        x, y = place.centre
        backing = self.backing_at(np.array([x, y])) or self.theme.paper
        canvas.add(Text(x, y, label, shade, 0.5, TEXT, True, backing, False))
