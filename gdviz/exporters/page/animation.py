"""The frames of one scene from start to end, as layers of SVG, with all that the player says about them."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from gdviz.plots import legend
from gdviz.plots.drawing import Layer, RecordedShape, Recorder, Recording
from gdviz.plots.figure import Figure
from gdviz.plots.geometry import Rect
from gdviz.plots.shapes import Role, Text
from gdviz.plots.text import width_of
from gdviz.plots.theme import Theme
from gdviz.progress import Task
from gdviz.render.svg import FOR_PAGES
from gdviz.session.scene import Scene, counter_text
from gdviz.session.track import Timeline


class SvgLayer(NamedTuple):
    clip: Rect
    opacity: float
    svg: str


LayerCache = dict[str, tuple[Hashable, list[SvgLayer], set[Role]]]


def layers_of(shapes: Sequence[RecordedShape]) -> list[SvgLayer]:
    return [
        SvgLayer(clip, opacity, "".join(FOR_PAGES.markup(recorded.shape) for recorded in layer))
        for (clip, opacity), layer in groupby(shapes, attrgetter("clip", "opacity"))
    ]


class LayerRecorder(Recorder):
    """`layer_cache` is kept from one frame of a plot to the next."""

    def __init__(self, theme: Theme, place: Rect, layer_cache: LayerCache) -> None:
        super().__init__(theme, place)
        self._layer_cache = layer_cache
        self._layers: list[SvgLayer] = []

    def layers(self) -> list[SvgLayer]:
        """All that has been drawn so far, from back to front."""
        self._layers += layers_of(self.recording.shapes)
        self.recording.shapes.clear()
        return self._layers

    def cached_layer(self, name: str, key: Hashable, draw: Layer, part: Rect | None = None) -> None:
        if name not in self._layer_cache or self._layer_cache[name][0] != key:
            whole = Recorder(self.theme, self.bounds)
            draw(whole)
            self._layer_cache[name] = key, layers_of(whole.recording.shapes), whole.drawn
        _key, still, roles = self._layer_cache[name]
        self.drawn.update(roles)
        for clip, opacity, svg in still:
            shown = self._clip.intersected(clip)
            if not shown.is_empty:
                self.layers().append(SvgLayer(shown, self._opacity * opacity, svg))


FIRST_SHARE = 6  # one in this many frames goes to the first steps, which people step through


@dataclass
class Animation:
    about: dict[str, Any]  # as the player reads it
    # For each plot, for each frame: a layer's opening, its SVG, the next layer's opening, …
    films: list[list[list[str]]]


def ticks_for(timeline: Timeline, frames: int, wanted: Collection[int] = ()) -> list[int]:
    """Every step if there is room, and otherwise steps spaced as playback shows them."""
    if timeline.length < frames:
        return list(range(timeline.length + 1))
    reached = (tick for tick in wanted if tick <= timeline.length)
    return sorted({0, *range(frames // FIRST_SHARE), *timeline.spread(frames), *reached})


def record(figure: Figure, scene: Scene, ticks: list[int]) -> Task[Animation]:
    """Yields the share done."""
    layer_cache: list[LayerCache] = [{} for _plot in figure.plots]
    films: list[list[list[str]]] = [[] for _plot in figure.plots]
    for done, tick in enumerate(ticks):
        figure.display(scene.at(tick))
        for plot, kept, film in zip(figure.plots, layer_cache, films, strict=True):
            recorder = LayerRecorder(figure.theme, plot.area, kept)
            plot.draw(recorder)
            layers = recorder.layers()
            film.append(
                [
                    s
                    for clip, fade, svg in layers
                    for s in (FOR_PAGES.layer_opening(clip, fade), svg)
                ]
            )
        yield done / len(ticks)
    timeline = scene.timeline
    about = {
        **_layout(figure),
        "keys": _keys(figure.record(scene.at(timeline.length))[-1]),
        "ticks": ticks,
        "times": [round(timeline.seconds * timeline.position_of(tick), 3) for tick in ticks],
        "counters": [counter_text(scene, tick) for tick in ticks],
        "verdicts": verdicts(scene),
    }
    return Animation(about, films)


def thinned(reel: Animation, frames: int, wanted: Collection[int] = ()) -> Animation:
    """With about so many of its frames, spaced in time as they were."""
    ticks, times = reel.about["ticks"], reel.about["times"]
    if len(ticks) <= frames:
        return reel
    spread = np.searchsorted(times, np.linspace(0, times[-1], frames)).tolist()
    asked = (index for index, tick in enumerate(ticks) if tick in wanted)
    kept = sorted({*range(frames // FIRST_SHARE), *spread, *asked, len(ticks) - 1})
    about = {name: [reel.about[name][i] for i in kept] for name in ("ticks", "times", "counters")}
    return Animation(reel.about | about, [[film[i] for i in kept] for film in reel.films])


def verdicts(scene: Scene) -> list[dict[str, str]]:
    return [
        {"status": run.status, "name": label if scene.comparing else "", "text": run.summary}
        for run, label in zip(scene.runs, scene.labels, strict=False)
    ]


def _layout(figure: Figure) -> dict[str, Any]:
    """Each plot's place is in hundredths of the area that they cover together."""
    area = figure.plots[0].area
    for plot in figure.plots:
        area = area.united(plot.area)
    plots = []
    for plot in figure.plots:
        x, y, width, height = plot.area.translated(-area.left, -area.top)
        place = x / area.width, y / area.height, width / area.width, height / area.height
        plots.append(
            {
                "title": plot.title(),
                "box": FOR_PAGES.view_box(plot.bounds),
                "place": [round(100 * share, 3) for share in place],
            }
        )
    return {"plots": plots, "aspect": round(area.width / area.height, 4)}


def _keys(footer: Recording) -> list[dict[str, str]]:
    """The legend's entries one by one, so that they can wrap on a narrow screen."""
    keys, sample = [], ""
    for shape, role, _clip, _opacity in footer.shapes:
        if role.name != "legend":
            continue
        if not isinstance(shape, Text):
            sample += FOR_PAGES.markup(shape)
            continue
        indent = legend.SAMPLE_WIDTH if sample else 0
        width, height = indent + width_of(shape.text), legend.LINE_HEIGHT
        box = FOR_PAGES.view_box(Rect(shape.x - indent, shape.y - height / 2, width, height))
        keys.append({"box": box, "svg": sample + FOR_PAGES.markup(shape)})
        sample = ""
    return keys
