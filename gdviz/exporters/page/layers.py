"""A plot's frame as layers of SVG. What holds still is drawn once, and then only named."""

from collections.abc import Hashable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from gdviz.plots.drawing import Layer, Recorded, Recorder
from gdviz.plots.rect import Rect
from gdviz.plots.shapes import Role
from gdviz.plots.theme import Theme
from gdviz.render.svg import FOR_PAGES


class SvgLayer(NamedTuple):
    clip: Rect
    opacity: float
    svg: str


Stills = dict[str, tuple[Hashable, list[SvgLayer], set[Role]]]


def layers_of(shapes: Sequence[Recorded]) -> list[SvgLayer]:
    return [
        SvgLayer(clip, opacity, "".join(FOR_PAGES.markup(recorded.shape) for recorded in layer))
        for (clip, opacity), layer in groupby(shapes, attrgetter("clip", "opacity"))
    ]


class LayerRecorder(Recorder):
    """`stills` is kept from one frame of a plot to the next."""

    def __init__(self, theme: Theme, place: Rect, stills: Stills) -> None:
        super().__init__(theme, place)
        self._stills = stills
        self._layers: list[SvgLayer] = []

    def layers(self) -> list[SvgLayer]:
        """All that has been drawn so far, from back to front."""
        self._layers += layers_of(self.recording.shapes)
        self.recording.shapes.clear()
        return self._layers

    def still(self, name: str, key: Hashable, draw: Layer, part: Rect | None = None) -> None:
        if name not in self._stills or self._stills[name][0] != key:
            whole = Recorder(self.theme, self.bounds)
            draw(whole)
            self._stills[name] = key, layers_of(whole.recording.shapes), whole.drawn
        _key, still, roles = self._stills[name]
        self.drawn.update(roles)
        for clip, opacity, svg in still:
            shown = self._clip.intersected(clip)
            if not shown.is_empty:
                self.layers().append(SvgLayer(shown, self._opacity * opacity, svg))
