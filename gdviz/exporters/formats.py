"""Exports as generators that yield the share done, so that a window can run one between events.

Closing the generator cancels the export, and leaves the files as they were. The first step reads
the data, which may take long but needs no Qt. The later ones are short.
"""

from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

from gdviz.errors import InputError
from gdviz.exporters.options import PAGE, ExportOptions
from gdviz.exporters.page import sliders
from gdviz.files.atomic import refuse_to_replace, replacing
from gdviz.i18n import _
from gdviz.plots.catalogue import teaching_figure
from gdviz.plots.drawing import Medium
from gdviz.plots.figure import Figure
from gdviz.plots.theme import THEMES
from gdviz.qt import application
from gdviz.render import svg
from gdviz.session import sweeps
from gdviz.session.catalogue import CATALOGUE, why_not
from gdviz.session.composing import focused, is_split, named
from gdviz.session.document import Document
from gdviz.session.scene import Scene
from gdviz.teaching import notation, wording
from gdviz.teaching.explained import ExplainedRun

ExportTask = Generator[float, None, list[Path]]
LONG_RUN = 10_000  # steps; computing more is worth half of the progress bar


def export_task(
    options: ExportOptions, load: Callable[[], Document | Scene], protected: Sequence[Path]
) -> ExportTask:
    """`protected` are the files that the data came from."""
    paths = options.paths
    refuse_to_replace(protected, paths)
    with replacing(*paths) as drafts:
        if options.lesson:
            yield 0.0
            yield from _written_in(notation.Notation(), _write_lesson(drafts[0], options))
        else:
            given = load()
            sliders.studies(given.study, options.slider)  # refuses a bad one before any work
            yield 0.0
            scene, done = (given, 0.0) if isinstance(given, Scene) else (yield from _compute(given))
            letters = scene.view.change(**options.look).notation
            with closing(_written_in(letters, _write(drafts, options, scene))) as writing:
                for share in writing:
                    yield done + (1 - done) * share
    return paths


def _written_in(
    letters: notation.Notation, work: Generator[float, None, None]
) -> Generator[float, None, None]:
    """Between the steps, a window goes on in its own notation."""
    with closing(work):
        while True:
            with notation.using(letters):
                share = next(work, None)
            if share is None:
                return
            yield share


def _compute(document: Document) -> Generator[float, None, tuple[Scene, float]]:
    """Returns the scene, and the share of the export that computing it counts for."""
    experiments, runs = document.study.experiments, []
    weight = 0.5 if sum(experiment.steps for experiment in experiments) > LONG_RUN else 0.0
    for index, experiment in enumerate(experiments):
        for run in ExplainedRun.stream(experiment):
            yield weight * (index + run.steps / experiment.steps) / len(experiments)
        runs.append(run)
    return Scene(document.study, tuple(runs), document.view), weight


def _write_lesson(path: Path, options: ExportOptions) -> Generator[float, None, None]:
    if options.format == PAGE:
        from gdviz.exporters.page.lesson import write_lesson_page

        return write_lesson_page(path, options)
    application(needs_display=False)
    from gdviz.exporters.handout import write_handout

    return write_handout(path, options)


def _write(
    drafts: Sequence[Path], options: ExportOptions, scene: Scene
) -> Generator[float, None, None]:
    scene = composed(options, scene)
    if options.format == ".csv":
        from gdviz.exporters.numbers import write_csv

        yield from write_csv(drafts[0], scene)
        return
    if options.format == ".py":
        from gdviz.exporters.scripts.writing import write_script

        yield from write_script(drafts[0], scene, options.code)
        return
    playheads = playheads_for(options, scene)
    names = plot_names(options.view, scene, options.look)
    if options.format == PAGE:
        from gdviz.exporters.page.writing import write_page

        yield from write_page(drafts[0], options, scene)
        return
    for fuller in scene.completed(names):
        scene = fuller
        yield 0.0
    figure, scenes = make_figure(options, scene), [scene.at(tick) for tick in playheads]
    if options.format == ".svg":
        yield from _write_svgs(drafts, figure, scenes)
        return
    application(needs_display=False)
    from gdviz.exporters import pictures

    if options.format == ".pdf":
        yield from pictures.write_pdf(drafts[0], figure, scenes)
    elif options.format == ".png":
        yield from pictures.write_pngs(drafts, figure, scenes)
    else:
        from gdviz.exporters import animations

        fps = options.fps or (20 if options.format == ".gif" else 30)
        playheads = playheads if options.steps else animations.paced(scene, options.frames, fps)
        write = animations.write_gif if options.format == ".gif" else animations.write_mp4
        yield from write(drafts[0], figure, scene, playheads, fps)


def _write_svgs(paths: Sequence[Path], figure: Figure, scenes: Sequence[Scene]) -> Iterator[float]:
    for done, (path, scene) in enumerate(zip(paths, scenes, strict=True), 1):
        text = svg.document(figure, scene, wording.caption(scene.experiment))
        path.write_text(text, encoding="utf-8", errors="replace")
        yield done / len(scenes)


def composed(options: ExportOptions, scene: Scene) -> Scene:
    """With the view options, the title, the names and the split that the options ask for."""
    asked = options.model_dump(include={"split", "title"}, exclude_none=True)
    scene = replace(scene, view=scene.view.change(**options.look | asked))
    if options.split and not is_split(scene):
        raise InputError(_("split needs compared runs. Add compare, as in lr=0.01,0.1."))
    if options.view in CATALOGUE and CATALOGUE[options.view].compares_runs:
        scene = replace(scene, view=scene.view.change(split=False))
    if options.focus and options.focus > len(scene.runs):
        message = _("focus must be from 1 to {high}; got {value}.")
        raise InputError(message.format(high=len(scene.runs), value=options.focus))
    if options.focus:
        scene = focused(scene, options.focus - 1)
    return scene if options.names is None else named(scene, options.names)


def playheads_for(options: ExportOptions, scene: Scene) -> list[int]:
    last = scene.timeline.length
    playheads = list(options.steps or [last if options.step is None else options.step])
    if max(playheads) > last:
        message = _("step must be from {low} to {high:,}; got {value}.")
        raise InputError(message.format(low=0, high=last, value=max(playheads)))
    return playheads


def plot_names(view: str, scene: Scene, look: Collection[str] = ()) -> list[str]:
    """`look` names the view options that were asked for, and so may not be passed over."""

    names = teaching_figure(scene) if view == "all" else view.split(",")
    experiments = scene.study.experiments if is_split(scene) else [scene.experiment]
    for name, experiment in product(names, experiments):
        if not (CATALOGUE[name].applies(experiment) and scene.offers(name)):
            raise InputError(why_not(name, experiment))
    wanted = scene.view.sweep_over
    if "sweep" in view.split(",") and scene.swept_by("sweep") != wanted and "sweep_over" in look:
        message = _("This model has no sweep over {over}. Try {others}.")
        others = ", ".join(sweeps.offered(scene.experiment))
        raise InputError(message.format(over=wanted, others=others))
    return names


def make_figure(options: ExportOptions, scene: Scene, shrink: float = 1) -> Figure:

    medium: Medium = "vector" if options.format in (".svg", ".pdf") else "picture"
    names, theme = plot_names(options.view, scene), THEMES[options.theme]
    figure = Figure(
        scene, names, options.size, theme, medium, options.caption, options.transparent, shrink
    )
    if "," in options.view or is_split(scene):  # a thumbnail of the usual figure is allowed
        figure.refuse_if_crowded()
    figure.refuse_impossible_limits(scene)
    return figure
