"""Exports as generators that yield the share done, so that a window can run one between events.

Closing the generator cancels the export, and leaves the files as they were. The first step reads
and computes, which may take long but needs no Qt. The later ones are short.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gdviz.errors import InputError
from gdviz.exporters.options import ANIMATIONS, ExportOptions
from gdviz.files.atomic import replacing
from gdviz.files.saved import Document
from gdviz.i18n import _
from gdviz.qt import application
from gdviz.teaching.scene import Scene

if TYPE_CHECKING:
    from gdviz.exporters.figure import Figure
    from gdviz.plots.canvas import Medium

Steps = Generator[float, None, list[Path]]


def export_steps(options: ExportOptions, source: Callable[[], Document | Scene]) -> Steps:
    paths = [options.path]
    if options.steps and options.format in (".png", ".svg"):
        digits = max(3, len(str(len(options.steps))))
        numbers = range(1, len(options.steps) + 1)
        paths = [options.path.with_stem(f"{options.path.stem}-{n:0{digits}}") for n in numbers]
    with replacing(*paths) as drafts:
        if options.lesson:
            yield 0.0
            application(needs_display=False)
            from gdviz.exporters.handout import write_handout

            yield from write_handout(drafts[0], options)
        else:
            given = source()
            scene = given if isinstance(given, Scene) else Scene.of(given.study, given.view)
            yield 0.0
            yield from _write(
                drafts, options, replace(scene, view=scene.view.change(**options.look))
            )
    return paths


def _write(drafts: Sequence[Path], options: ExportOptions, scene: Scene) -> Iterator[float]:
    if options.format == ".csv":
        from gdviz.exporters.numbers import write_csv

        yield from write_csv(drafts[0], scene)
        return
    if options.format == ".py":
        from gdviz.exporters.script import write_script

        yield from write_script(drafts[0], scene, options.code)
        return
    playheads = playheads_for(options, scene)
    application(needs_display=False)
    names = plot_names(options.view, scene)
    for fuller in scene.completed(names):
        scene = fuller
        yield 0.0
    with make_figure(options, scene) as figure:
        if options.format in ANIMATIONS:
            from gdviz.exporters import animations

            fps = options.fps or (20 if options.format == ".gif" else 30)
            playheads = playheads if options.steps else animations.paced(scene, options.frames, fps)
            write = animations.write_gif if options.format == ".gif" else animations.write_mp4
            yield from write(drafts[0], figure, scene, playheads, fps)
        else:
            from gdviz.exporters.pictures import write_pictures

            yield from write_pictures(
                drafts, options.format, figure, [scene.at(p) for p in playheads]
            )


def playheads_for(options: ExportOptions, scene: Scene) -> list[int]:
    last = scene.timeline.length
    playheads = list(options.steps or [last if options.step is None else options.step])
    if max(playheads) > last:
        message = _("step must be from {low} to {high:,}; got {value}.")
        raise InputError(message.format(low=0, high=last, value=max(playheads)))
    return playheads


def plot_names(view: str, scene: Scene) -> list[str]:
    from gdviz.plots.catalogue import teaching_figure

    if not scene.offers(view):
        raise InputError(
            _("A function has no {view} view. Try surface, slice or loss.").format(view=view)
        )
    return teaching_figure(scene) if view == "all" else [view]


def make_figure(options: ExportOptions, scene: Scene, shrink: float = 1) -> "Figure":
    from gdviz.exporters.figure import Figure
    from gdviz.plots.theme import THEMES

    size = options.size[0] / shrink, options.size[1] / shrink
    medium: Medium = "vector" if options.format in (".svg", ".pdf") else "picture"
    names, theme = plot_names(options.view, scene), THEMES[options.theme]
    return Figure(scene, names, size, theme, medium, options.caption, options.transparent)
