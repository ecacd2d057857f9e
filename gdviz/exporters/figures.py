"""From export options to a figure: its scene, its plots and the steps that it shows."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product

from gdviz.errors import InputError
from gdviz.exporters.options import ExportOptions
from gdviz.i18n import _
from gdviz.plots.catalogue import plots_shown
from gdviz.plots.drawing import Medium
from gdviz.plots.figure import Figure
from gdviz.plots.theme import THEMES
from gdviz.session import catalogue
from gdviz.session.catalogue import CATALOGUE, why_not
from gdviz.session.scene import Scene, focused, is_split, named


def apply_options(options: ExportOptions, scene: Scene) -> Scene:
    """The scene with the view options, title, split, focus and names that the options ask for."""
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
    """The ticks to export: those of `steps` or `step`, or else the last."""
    last = scene.timeline.length
    playheads = list(options.steps or [last if options.step is None else options.step])
    if max(playheads) > last:
        message = _("step must be from {low} to {high:,}; got {value}.")
        raise InputError(message.format(low=0, high=last, value=max(playheads)))
    return playheads


def plot_names(view: str, scene: Scene, look: Collection[str] = ()) -> list[str]:
    """The plots that the option `view` names. Raises InputError if the scene cannot show one.

    `look` names the view options that the user asked for. A sweep that was asked for there and does
    not apply is refused, where otherwise another would take its place.
    """
    names = plots_shown(scene) if view == "all" else view.split(",")
    experiments = scene.study.experiments if is_split(scene) else [scene.experiment]
    for name, experiment in product(names, experiments):
        if not (CATALOGUE[name].applies(experiment) and scene.offers(name)):
            raise InputError(why_not(name, experiment))
    wanted = scene.view.sweep_over
    if "sweep" in view.split(",") and scene.swept_by("sweep") != wanted and "sweep_over" in look:
        message = _("This model has no sweep over {over}. Try {others}.")
        others = ", ".join(catalogue.offered_sweeps(scene.experiment))
        raise InputError(message.format(over=wanted, others=others))
    return names


def make_figure(options: ExportOptions, scene: Scene, shrink: float = 1) -> Figure:
    """Lay out the figure that the options describe. With `shrink`, it is a smaller preview."""
    medium: Medium = "vector" if options.format in (".svg", ".pdf") else "picture"
    names, theme = plot_names(options.view, scene), THEMES[options.theme]
    figure = Figure(
        scene, names, options.size, theme, medium, options.caption, options.transparent, shrink
    )
    if "," in options.view or is_split(scene):  # a thumbnail of the usual figure is allowed
        figure.refuse_if_crowded()
    figure.refuse_impossible_limits(scene)
    return figure
