"""Exports as generators that yield the share done, so that a window can run one between events.

Closing the generator cancels the export, and leaves the files as they were. The first step reads
the data, which may take long but needs no Qt. The later ones are short.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from gdviz.explain import notation, wording
from gdviz.explain.verdict import ExplainedRun
from gdviz.exporters import sliders
from gdviz.exporters.figures import composed, make_figure, playheads_for, plot_names
from gdviz.exporters.options import PAGE, ExportOptions
from gdviz.files.atomic import refuse_to_replace, replacing
from gdviz.plots.figure import Figure
from gdviz.progress import Task, between
from gdviz.qt import application
from gdviz.render import svg
from gdviz.session.scene import Scene
from gdviz.session.study import Document

ExportTask = Task[list[Path]]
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
            yield from between(done, 1, _written_in(letters, _write(drafts, options, scene)))
    return paths


def _written_in(letters: notation.Notation, work: Task[None]) -> Task[None]:
    """Between the steps, a window goes on in its own notation."""
    with closing(work):
        while True:
            with notation.using(letters):
                share = next(work, None)
            if share is None:
                return
            yield share


def _compute(document: Document) -> Task[tuple[Scene, float]]:
    """Returns the scene, and the share of the export that computing it counts for."""
    experiments = document.study.experiments
    weight = 0.5 if sum(experiment.steps for experiment in experiments) > LONG_RUN else 0.0
    runs = yield from between(0, weight, ExplainedRun.compute_all(experiments))
    return Scene(document.study, runs, document.view), weight


def _write_lesson(path: Path, options: ExportOptions) -> Task[None]:
    if options.format == PAGE:
        from gdviz.exporters.page.lesson import write_lesson_page

        return write_lesson_page(path, options)
    application(needs_display=False)
    from gdviz.exporters.handout import write_handout

    return write_handout(path, options)


def _write(drafts: Sequence[Path], options: ExportOptions, scene: Scene) -> Task[None]:
    scene = composed(options, scene)
    if options.format == ".csv":
        from gdviz.exporters.csv_table import write_csv

        yield from write_csv(drafts[0], scene)
        return
    if options.format == ".py":
        from gdviz.exporters.scripts.script import write_script

        yield from write_script(drafts[0], scene, options.code)
        return
    playheads = playheads_for(options, scene)
    names = plot_names(options.view, scene, options.look)
    if options.format == PAGE:
        from gdviz.exporters.page.experiment import write_page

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
