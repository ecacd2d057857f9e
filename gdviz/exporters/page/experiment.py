"""Builds the web page of an experiment, which has an animation for each position of its sliders."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gdviz.engine import limits
from gdviz.engine.experiment.settings import SPECS
from gdviz.errors import InputError
from gdviz.explain import wording
from gdviz.explain.maths import markup
from gdviz.explain.verdict import ExplainedRun
from gdviz.exporters import sliders
from gdviz.exporters.figures import make_figure, playheads_for, plot_names
from gdviz.exporters.options import ExportOptions
from gdviz.exporters.page.animation import Animation, record, thinned, ticks_for
from gdviz.exporters.page.packing import outlines_in, pack, save
from gdviz.i18n import _
from gdviz.plots.theme import THEMES
from gdviz.progress import Task, subtask
from gdviz.session.scene import Scene, is_split
from gdviz.session.study import Study
from gdviz.session.view import View

# By default a page's animations share FRAMES_IN_ALL, with these bounds on the frames of each.
FRAMES_IN_ALL = 1900
FEWEST_FRAMES, MOST_FRAMES = 30, 401
# The budget for a page's size. A page of busy plots gets fewer frames, to stay within it.
BASE_BYTES, BYTES_PER_ANIMATION = 305_000, 86_000
BUDGET_MARGIN = 0.9  # dropping frames aims at this share of the budget, so as to need few rounds
# Where the progress bar stands once the frames are recorded, and once they are first packed.
RECORDED_SHARE = 0.95
PACKED_SHARE = 0.99
# By the number of plots: figure sizes at which each is still legible, alone, on a phone.
SIZES = {1: (1150, 1000), 2: (2100, 1000)}


def write_page(path: Path, options: ExportOptions, scene: Scene) -> Task[None]:
    """Write the scene's page to the path, and yield the share done."""
    save(path, (yield from build_page(options, scene)))


def build_page(
    options: ExportOptions, scene: Scene, verdict: dict[str, str] | None = None
) -> Task[str]:
    """Record and pack the scene's page. Yields the share done, and returns the HTML.

    If `verdict` is given, the page shows it in place of the runs' own verdicts.
    """
    if "detail_tab" not in options.look:
        scene = _with_worked_step(scene)
    studies = sliders.studies(scene.study, options.slider)
    frames = options.frames or min(max(FRAMES_IN_ALL // len(studies), FEWEST_FRAMES), MOST_FRAMES)
    if frames * len(studies) > limits.FRAMES:
        message = _("A page holds up to {limit:,} frames in all; got {count:,}.")
        raise InputError(message.format(limit=limits.FRAMES, count=frames * len(studies)))
    first_tick = None if options.step is None else playheads_for(options, scene)[0]
    wanted = [] if first_tick is None else [first_tick]
    recorded = []
    for done, study in enumerate(studies):
        start, end = (RECORDED_SHARE * count / len(studies) for count in (done, done + 1))
        variant = yield from subtask(start, start, _scene_for_study(study, scene))
        animation = yield from subtask(start, end, _record_scene(options, variant, frames, wanted))
        animation.metadata |= _heading(variant, options)
        if verdict:
            animation.metadata["verdicts"] = [verdict]
        recorded.append(animation)
    title = _heading(scene, options)["title"]
    content = {
        "sliders": [slider_json(slider, scene.study) for slider in options.slider],
        "firstTick": first_tick,
        "maths": outlines_in(title),
    }
    packed = partial(pack, "experiment", markup.plain(title), content, theme=THEMES[options.theme])
    html = yield from subtask(RECORDED_SHARE, PACKED_SHARE, packed(recorded))
    budget = BASE_BYTES + BYTES_PER_ANIMATION * len(recorded)
    while frames > FEWEST_FRAMES and not options.frames:
        size = len(html.encode(errors="replace"))
        if size <= budget:
            break
        frames = max(int(BUDGET_MARGIN * frames * budget / size), FEWEST_FRAMES)
        fewer = [thinned(animation, frames, wanted) for animation in recorded]
        html = yield from subtask(PACKED_SHARE, PACKED_SHARE, packed(fewer))
    return html


def _heading(scene: Scene, options: ExportOptions) -> dict[str, str]:
    """The page's marked title, and the settings that the legend and the sliders do not give."""
    varied = (*scene.study.differences, *(slider.name for slider in options.slider))
    parts = wording.caption_parts(scene.experiment, varied)
    title = markup.from_author(scene.view.title) or parts.pop(0)
    return {"title": title, "settings": " · ".join(parts)}


def _with_worked_step(scene: Scene) -> Scene:
    """The scene with the worked step as its fourth plot, unless the user picked another.

    A page has no tabs to switch between them.
    """
    if scene.view.detail_tab != View().detail_tab:
        return scene
    return replace(scene, view=scene.view.change(detail_tab="step"))


def _scene_for_study(study: Study, like: Scene) -> Task[Scene]:
    """Compute a scene of the study, with the view of `like` and any runs that the two share."""
    if study is like.study:
        return like
    known = {id(run.experiment): run for run in like.runs}
    missing = [experiment for experiment in study.experiments if id(experiment) not in known]
    known |= zip(map(id, missing), (yield from ExplainedRun.compute_all(missing)), strict=True)
    runs = [known[id(experiment)] for experiment in study.experiments]
    return replace(like, study=study, runs=tuple(runs), swept={}, balls=None)


def _record_scene(
    options: ExportOptions, scene: Scene, frames: int, wanted: Collection[int] = ()
) -> Task[Animation]:
    """Record the scene's plots in about `frames` frames. The `wanted` ticks each get a frame."""
    names = plot_names(options.view, scene)
    for more_complete in scene.completed(names):
        scene = more_complete
        yield 0.0
    is_sized = "size" in options.model_fields_set or is_split(scene)
    size = options.size if is_sized else SIZES.get(len(names), options.size)
    # The page's heading has the caption and the title.
    options = options.model_copy(update={"size": size, "caption": False})
    scene = replace(scene, view=scene.view.change(title=""))
    ticks = ticks_for(scene.timeline, frames, wanted)
    figure = make_figure(options, scene)
    return (yield from record(figure, scene, ticks))


def slider_json(slider: sliders.PageSlider, study: Study) -> dict[str, Any]:
    """A slider as the page's script reads it: its label, its values and the index to start at."""
    return {
        "label": _(SPECS[slider.name].label),
        "values": [_value_text(slider.name, value) for value in slider.values],
        "start": slider.nearest(study.current.settings),
    }


def _value_text(name: str, value: Any) -> str:
    """The text of a slider's value, without the setting's name, which the label gives."""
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
