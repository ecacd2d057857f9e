"""The base class of all plots, with the title, legend and run markers that they share.

A plot is drawn in two parts. The "ground" does not depend on the playhead, and is kept as a cached
layer. The "moment" is drawn over it at every tick.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.i18n import _, language
from gdviz.plots import geometry, legend
from gdviz.plots.drawing import Drawing, Medium, Recorder, Recording
from gdviz.plots.geometry import Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import TEXT, Role
from gdviz.plots.text import width_of, wrapped
from gdviz.plots.theme import SHAPES, Theme
from gdviz.session.scene import Scene

MARGIN = 8
TITLE = 14  # the font size of a title
TITLE_LINE = 18
FAINT = 0.3  # the opacity of what lies beyond the playhead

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
    """The heading of one panel among several, whose plots must all start at the same height."""

    title: str = ""
    lines: int = 1
    has_readout_line: bool = False  # below the title, where there is no room beside it
    listed_elsewhere: tuple[LegendEntry, ...] = ()


class Plot:
    """Draws a scene as shapes in a rectangle.

    Call `display` with a scene, and then `draw` or `record`. A subclass overrides `arrange`,
    `draw_ground` and `draw_moment`.
    """

    shown: Scene  # the scene that was last given to `display`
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
        self._notes: list[LegendEntry] = []  # keys whose need shows only in arranging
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
        room = place, self.heading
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
        """Lay the plot out afresh, and once more if doing so changed the notes in its legend."""
        with np.errstate(all="ignore"), self.shown.in_notation():
            notes = self._notes
            self._arrange_below_heading()
            if self._notes != notes:
                self._arrange_below_heading()

    def _arrange_below_heading(self) -> None:
        whole, heading = self.bounds.adjusted(MARGIN, 2, -MARGIN, -4), self.heading
        keys = self.keys()
        keys = [*keys, *(note for note in self._notes if note not in keys)]
        self._keys = [key for key in keys if key not in heading.listed_elsewhere]
        height = legend.lay_out(self._keys, whole.width)[1]
        lines = max(len(self._title_lines(self._title_shown, whole.width)), heading.lines)
        self._title_height = lines * TITLE_LINE + 4 if self._title_shown else 0
        if heading.has_readout_line:
            self._title_height += TITLE_LINE
        self.body = whole.adjusted(0, self._title_height + height + 4, 0, 0)
        self.arrange()

    @property
    def _title_shown(self) -> str:
        return self.heading.title or (self.title() if self.style.titled else "")

    @staticmethod
    def _title_lines(title: str, room: float) -> list[str]:
        return wrapped(title, room, TITLE, True)

    def record(self) -> Recording:
        """Draw the plot into a list of shapes."""
        recorder = Recorder(self.theme, self.area)
        self.draw(recorder)
        return recorder.recording

    def draw(self, canvas: Drawing) -> None:
        if not (self.is_arranged and self.has_room):
            return
        self._arrow_labels = []
        with np.errstate(all="ignore"), self.shown.in_notation():
            if self.is_rotating:  # no two frames are alike, so an image of one would only cost time
                self.draw_ground(canvas)
            else:
                key = self.ground_key(), self.body, language(), self.shown.view.notation
                canvas.cached_layer("ground", key, self.draw_ground)
            self.draw_moment(canvas)
            self.drawn = set(canvas.drawn)
            title = self._title_shown
            keys = legend.present(self._keys, self.drawn)
            top = Rect(0, 0, self.bounds.width, self.body.top)
            canvas.cached_layer(
                "heading", (title, *keys), partial(self._draw_heading, title, keys), top
            )
            if title:
                self._draw_readout(canvas, width_of(title, TITLE, True))

    def _draw_heading(self, title: str, keys: list[LegendEntry], canvas: Drawing) -> None:
        for i, line in enumerate(self._title_lines(title, self.body.width)):
            y = 12 + i * TITLE_LINE
            canvas.role("title").text(MARGIN, y, line, self.theme.ink, size=TITLE, bold=True)
        placed = legend.lay_out(keys, self.body.width)[0]
        legend.draw(canvas, placed, MARGIN, 2 + self._title_height)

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
    ) -> None:
        """Draw a run's line.

        Compared runs carry their own marker shape too, for those who cannot tell colours apart.
        """
        kept, shade = geometry.until_last_exit(points, canvas.box), self.theme.runs[index]
        if len(kept) < len(points):  # its leaps cross everything else
            width *= DIVERGED_WIDTH
        canvas.role(role, index).line(kept, shade, width)
        if self.shown.comparing:
            places = geometry.evenly_along(kept, 85, 0.4 + index / 8)
            canvas.role("badge", index).markers(places, shade, 3.2, SHAPES[index])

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
        points = geometry.until_last_exit(points, box)
        tails, tips = geometry.clip_segments(points[:-1], points[1:], box, margin=-2)
        if not len(tips) or geometry.inside(tips[-1], box, margin=-3):  # it was not seen to leave
            centre = np.array([[box.centre.x, box.centre.y]])
            known = points[~np.isnan(points).any(axis=1)]
            tails, tips = geometry.clip_segments(centre, known[-1:], box, margin=-2)
        if len(tips) and (length := np.hypot(*(tips[-1] - tails[-1]))) > 1e-6:
            sign, tip = canvas.role("off scale", index), tips[-1]
            sign.arrow(tip - (tip - tails[-1]) * 14 / length, tip, shade, head=14)
            if label is not None:
                self._label_arrow(sign, tip, label or _("off the plot"), shade)

    def _label_arrow(self, canvas: Drawing, tip: Array, label: str, shade: str) -> None:
        """Label an arrow's tip, on the side with more room and clear of other arrows' labels."""
        box, width, (x, y) = canvas.box, width_of(label, bold=True), tip.tolist()
        left = x - 16 - width if x > box.centre.x else x + 16
        place = Rect(left, min(max(y - 8, box.top + 1), box.bottom - 19), width, 16)
        while any(place.intersects(other) for other in self._arrow_labels):
            place = place.translated(0, 17 if y < box.centre.y else -17)
        self._arrow_labels.append(place)
        canvas.text(left, place.centre.y, label, shade, bold=True, backed=True)
