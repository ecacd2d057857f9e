"""Records a scene from start to end as frames of SVG, with the texts that the player shows.

A frame of a plot is a list of layers, so that the page can store and redraw only what changes.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from gdviz.explain.maths.markup import plain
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

# One in this many frames goes to the first steps, which people step through one by one.
FIRST_STEPS_ONE_IN = 6


class SvgLayer(NamedTuple):
    """The SVG of consecutive shapes that share a clip rectangle and an opacity."""

    clip: Rect
    opacity: float
    svg: str


# By a cached layer's name: the key that it was drawn for, its SVG, and the roles of its shapes.
LayerCache = dict[str, tuple[Hashable, list[SvgLayer], set[Role]]]


def layers_of(shapes: Sequence[RecordedShape]) -> list[SvgLayer]:
    """Turn recorded shapes into SVG, with a new layer wherever the clip or the opacity changes."""
    return [
        SvgLayer(clip, opacity, "".join(FOR_PAGES.markup(recorded.shape) for recorded in layer))
        for (clip, opacity), layer in groupby(shapes, attrgetter("clip", "opacity"))
    ]


class LayerRecorder(Recorder):
    """Records one frame of a plot as layers of SVG.

    `layer_cache` is kept from one frame of the plot to the next, so that a cached layer is drawn
    again only when its key changes.
    """

    def __init__(self, theme: Theme, place: Rect, layer_cache: LayerCache) -> None:
        super().__init__(theme, place)
        self._layer_cache = layer_cache
        self._layers: list[SvgLayer] = []

    def layers(self) -> list[SvgLayer]:
        """The layers of all that has been drawn so far, from back to front."""
        self._layers += layers_of(self.recording.shapes)
        self.recording.shapes.clear()
        return self._layers

    def cached_layer(self, name: str, key: Hashable, draw: Layer, part: Rect | None = None) -> None:
        if name not in self._layer_cache or self._layer_cache[name][0] != key:
            whole = Recorder(self.theme, self.bounds)
            whole.hidden = self.hidden
            draw(whole)
            self._layer_cache[name] = key, layers_of(whole.recording.shapes), whole.drawn
        _key, cached, roles = self._layer_cache[name]
        self.drawn.update(roles)
        for clip, opacity, svg in cached:
            shown = self._clip.intersected(clip)
            if not shown.is_empty:
                self.layers().append(SvgLayer(shown, self._opacity * opacity, svg))


@dataclass
class Animation:
    """The recorded frames of every plot of a figure, and the metadata that the player needs."""

    metadata: dict[str, Any]  # sent to the page as JSON, for its scripts to read
    # For each plot, for each frame: a layer's opening tags, its SVG, the next layer's tags, …
    plot_frames: list[list[list[str]]]


def ticks_for(timeline: Timeline, frames: int, wanted: Collection[int] = ()) -> list[int]:
    """The ticks of the timeline that get a frame.

    That is every tick if there are enough `frames`. Otherwise they are spaced as playback shows
    them, and the first few ticks and the `wanted` ones are added.
    """
    if timeline.length < frames:
        return list(range(timeline.length + 1))
    reached = (tick for tick in wanted if tick <= timeline.length)
    return sorted({0, *range(frames // FIRST_STEPS_ONE_IN), *timeline.spread(frames), *reached})


def record(figure: Figure, scene: Scene, ticks: list[int]) -> Task[Animation]:
    """Record the figure at each of the ticks. Yields the share done, and returns the animation."""
    caches: list[LayerCache] = [{} for _plot in figure.plots]
    plot_frames: list[list[list[str]]] = [[] for _plot in figure.plots]
    for done, tick in enumerate(ticks):
        figure.display(scene.at(tick))
        for plot, cache, frames in zip(figure.plots, caches, plot_frames, strict=True):
            recorder = LayerRecorder(figure.theme, plot.area, cache)
            plot.draw(recorder)
            frame: list[str] = []
            for clip, opacity, svg in recorder.layers():
                frame += [FOR_PAGES.layer_opening(clip, opacity), svg]
            frames.append(frame)
        yield done / len(ticks)
    timeline = scene.timeline
    metadata = {
        **_layout(figure),
        "legend": _legend_entries(figure.record(scene.at(timeline.length))[-1]),
        "ticks": ticks,
        "times": [round(timeline.seconds * timeline.position_of(tick), 3) for tick in ticks],
        "counters": [counter_text(scene, tick) for tick in ticks],
        "verdicts": verdicts(scene),
    }
    return Animation(metadata, plot_frames)


def thinned(animation: Animation, frames: int, wanted: Collection[int] = ()) -> Animation:
    """The animation with only about `frames` of its frames, evenly spaced in playing time.

    The first few frames, the last one and those of the `wanted` ticks are always kept.
    """
    ticks, times = animation.metadata["ticks"], animation.metadata["times"]
    if len(ticks) <= frames:
        return animation
    spread = np.searchsorted(times, np.linspace(0, times[-1], frames)).tolist()
    asked = (index for index, tick in enumerate(ticks) if tick in wanted)
    kept = sorted({*range(frames // FIRST_STEPS_ONE_IN), *spread, *asked, len(ticks) - 1})
    per_frame = ("ticks", "times", "counters")
    metadata = {name: [animation.metadata[name][i] for i in kept] for name in per_frame}
    plot_frames = [[all_frames[i] for i in kept] for all_frames in animation.plot_frames]
    return Animation(animation.metadata | metadata, plot_frames)


def verdicts(scene: Scene) -> list[dict[str, str]]:
    """How each run ended, as the page lists it: its status, its name and a summary."""
    return [
        {"status": run.status, "name": label if scene.comparing else "", "text": run.summary}
        for run, label in zip(scene.runs, scene.labels, strict=False)
    ]


def _layout(figure: Figure) -> dict[str, Any]:
    """The title, view box and place of each plot, and the aspect ratio of them all together.

    A place is left, top, width and height, in hundredths of the area that the plots cover.
    """
    area = figure.plots[0].area
    for plot in figure.plots:
        area = area.united(plot.area)
    plots = []
    for plot in figure.plots:
        x, y, width, height = plot.area.translated(-area.left, -area.top)
        place = x / area.width, y / area.height, width / area.width, height / area.height
        plots.append(
            {
                "title": plain(plot.title()),
                "box": FOR_PAGES.view_box(plot.bounds),
                "place": [round(100 * share, 3) for share in place],
            }
        )
    return {"plots": plots, "aspect": round(area.width / area.height, 4)}


def _legend_entries(footer: Recording) -> list[dict[str, str]]:
    """The legend's entries as separate pieces of SVG, so that they can wrap on a narrow screen."""
    entries, sample = [], ""
    for shape, role, _clip, _opacity in footer.shapes:
        if role.name != "legend":
            continue
        if not isinstance(shape, Text):
            sample += FOR_PAGES.markup(shape)
            continue
        indent = legend.SAMPLE_WIDTH if sample else 0
        width, height = indent + width_of(shape.marked), legend.LINE_HEIGHT
        box = FOR_PAGES.view_box(Rect(shape.x - indent, shape.y - height / 2, width, height))
        entries.append({"box": box, "svg": sample + FOR_PAGES.markup(shape)})
        sample = ""
    return entries
