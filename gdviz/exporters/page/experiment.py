"""The page of an experiment: a reel for each position of its sliders."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gdviz.engine import limits
from gdviz.engine.experiment.settings import SPECS
from gdviz.errors import InputError
from gdviz.explain import wording
from gdviz.explain.verdict import ExplainedRun
from gdviz.exporters import sliders
from gdviz.exporters.figures import make_figure, playheads_for, plot_names
from gdviz.exporters.options import ExportOptions
from gdviz.exporters.page import animation
from gdviz.exporters.page.animation import Animation
from gdviz.exporters.page.packing import pack, save
from gdviz.i18n import _
from gdviz.plots.theme import THEMES
from gdviz.progress import Task, between
from gdviz.session.scene import Scene, is_split
from gdviz.session.study import Study
from gdviz.session.view import View

MOST_FRAMES, FEWEST_FRAMES, FRAMES_IN_ALL = 401, 30, 1900
BYTES, BYTES_A_REEL = 305_000, 86_000  # a page of busy plots has fewer frames, to stay within this
RECORDING = 0.95  # of the work; the rest is packing
# By the number of plots: shapes at which each is still legible, alone, on a phone.
SIZES = {1: (1150, 1000), 2: (2100, 1000)}


def write_page(path: Path, options: ExportOptions, scene: Scene) -> Task[None]:
    save(path, (yield from page_of(options, scene)))


def page_of(
    options: ExportOptions, scene: Scene, verdict: dict[str, str] | None = None
) -> Task[str]:
    """`verdict` takes the place of the runs' own."""
    if "detail_tab" not in options.look:
        scene = with_worked_step(scene)
    studies = sliders.studies(scene.study, options.slider)
    frames = options.frames or min(max(FRAMES_IN_ALL // len(studies), FEWEST_FRAMES), MOST_FRAMES)
    if frames * len(studies) > limits.FRAMES:
        message = _("A page holds up to {limit:,} frames in all; got {count:,}.")
        raise InputError(message.format(limit=limits.FRAMES, count=frames * len(studies)))
    opening = None if options.step is None else playheads_for(options, scene)[0]
    wanted = [] if opening is None else [opening]
    recorded = []
    for done, study in enumerate(studies):
        start, end = (RECORDING * count / len(studies) for count in (done, done + 1))
        moved = yield from between(start, start, scene_of(study, scene))
        reel = yield from between(start, end, reel_of(options, moved, frames, wanted))
        reel.about |= _heading(moved, options)
        if verdict:
            reel.about["verdicts"] = [verdict]
        recorded.append(reel)
    title = _heading(scene, options)["title"]
    content = {
        "sliders": [described(slider, scene.study) for slider in options.slider],
        "opening": opening,
    }
    packed = partial(pack, "experiment", title, content, theme=THEMES[options.theme])
    html = yield from between(RECORDING, 0.99, packed(recorded))
    room = BYTES + BYTES_A_REEL * len(recorded)
    while (
        (size := len(html.encode(errors="replace"))) > room
        and frames > FEWEST_FRAMES
        and not options.frames
    ):
        frames = max(int(0.9 * frames * room / size), FEWEST_FRAMES)
        fewer = [animation.thinned(reel, frames, wanted) for reel in recorded]
        html = yield from between(0.99, 0.99, packed(fewer))
    return html


def _heading(scene: Scene, options: ExportOptions) -> dict[str, str]:
    """The settings leave out what the legend and the sliders say."""
    varied = (*scene.study.differences, *(slider.name for slider in options.slider))
    parts = wording.caption_parts(scene.experiment, varied)
    title = scene.view.title or parts.pop(0)
    return {"title": title, "settings": " · ".join(parts)}


def with_worked_step(scene: Scene) -> Scene:
    """A page has no tabs, so its fourth plot is the worked step unless another was chosen."""
    if scene.view.detail_tab != View().detail_tab:
        return scene
    return replace(scene, view=scene.view.change(detail_tab="step"))


def scene_of(study: Study, like: Scene) -> Task[Scene]:
    """With the view of `like`, and those of its runs that are the same."""
    if study is like.study:
        return like
    known = {id(run.experiment): run for run in like.runs}
    missing = [experiment for experiment in study.experiments if id(experiment) not in known]
    known |= zip(map(id, missing), (yield from ExplainedRun.compute_all(missing)), strict=True)
    runs = [known[id(experiment)] for experiment in study.experiments]
    return replace(like, study=study, runs=tuple(runs), swept={}, balls=None)


def reel_of(
    options: ExportOptions, scene: Scene, frames: int, wanted: Collection[int] = ()
) -> Task[Animation]:
    """`wanted` are ticks that must have a frame."""
    names = plot_names(options.view, scene)
    for fuller in scene.completed(names):
        scene = fuller
        yield 0.0
    is_sized = "size" in options.model_fields_set or is_split(scene)
    size = options.size if is_sized else SIZES.get(len(names), options.size)
    options = options.model_copy(update={"size": size, "caption": False})  # the heading has it
    ticks = animation.ticks_for(scene.timeline, frames, wanted)
    figure = make_figure(options, scene)
    return (yield from animation.record(figure, scene, ticks))


def described(slider: sliders.PageSlider, study: Study) -> dict[str, Any]:
    return {
        "label": _(SPECS[slider.name].label),
        "values": [_value_text(slider.name, value) for value in slider.values],
        "start": slider.nearest(study.current.settings),
    }


def _value_text(name: str, value: Any) -> str:
    """Without the setting's name, which the slider's label gives."""
    spec = SPECS[name]
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if isinstance(value, int | float):
        return wording.number(value, 4)
    if value in spec.choices:
        return _(spec.choices[value])
    if name == "init" and not isinstance(value, str):
        return wording.point(value)
    return wording.setting_text(name, value)
