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
from gdviz.session.annotations import (
    Note,
    ReferenceCurve,
)
from gdviz.session.catalogue import CATALOGUE, why_not
from gdviz.session.layers import BARE, run_of
from gdviz.session.scene import Scene, focused, is_split, named
from gdviz.session.view import SLOTS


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
    scene = scene if options.names is None else named(scene, options.names)
    return _annotated(options, scene)


def _annotated(options: ExportOptions, scene: Scene) -> Scene:
    """The scene with the options' hidden layers, notes and curves added to those that it has."""
    view = scene.view
    asked = [_placed_layer(name, options.view, scene) for name in options.hide]
    view = view.change(
        hide=(*view.hide, *asked, *(BARE if options.bare else ())),
        notes=(*view.notes, *options.note),
        curves=(*view.curves, *options.curve),
    )
    notes, curves, had = view.parsed_notes, view.parsed_curves, scene.view
    if notes or curves:
        plots = annotated_plots(options.view, scene)
        notes = [_placed_note(n, plots, scene, i >= len(had.notes)) for i, n in enumerate(notes)]
        curves = [
            _placed_curve(c, plots, scene, i >= len(had.curves)) for i, c in enumerate(curves)
        ]
    return replace(scene, view=view.change(notes=notes, curves=curves))


def _placed_layer(name: str, view: str, scene: Scene) -> str:
    """The layer under the figure's own name for its plot. Raises InputError for a missing run."""
    plot, _colon, layer = name.rpartition(":")
    if (run_of(layer) or 0) >= len(scene.tracks):
        message = _("The layer {name} is for a run that is not there. Runs: {runs}.")
        raise InputError(message.format(name=name, runs=len(scene.tracks)))
    if plot in SLOTS["surface_tab"] and scene.objective.size == 1:  # all three are one curve
        plot = next(
            (each for each in plot_names(view, scene) if each in SLOTS["surface_tab"]), plot
        )
    return f"{plot}:{layer}" if plot else layer


def annotated_plots(view: str, scene: Scene) -> dict[str, str]:
    """Map each name by which a note can ask for one of the figure's plots to that plot.

    With a single parameter, the map, the 3-D view and the slice are all the same curve.
    """
    plots = {plot: plot for plot in plot_names(view, scene)}
    curves = [plot for plot in plots if plot in SLOTS["surface_tab"] and scene.objective.size == 1]
    return (
        dict.fromkeys(SLOTS["surface_tab"], "slice") | {p: p for p in plots if p not in curves}
        if curves
        else plots
    )


def _plot_for(typed: Note | ReferenceCurve, plots: dict[str, str], able: Collection[str]) -> str:
    """The plot that a note or a curve names or, if it names none, the only one that can take it."""
    found = list(
        {plot: None for name, plot in plots.items() if plot in able and typed.plot in ("", name)}
    )
    if len(found) == 1:
        return found[0]
    if found:
        message = _("This figure has several plots, so put the view first, as in {example}.")
        raise InputError(message.format(example=f"{found[-1]}:{typed}"))
    message = _("{typed} needs one of these views in the figure: {views}.")
    raise InputError(message.format(typed=typed, views=typed.plot or ", ".join(able)))


def _placed_note(note: Note, plots: dict[str, str], scene: Scene, is_new: bool) -> Note:
    """The note with its plot filled in. A new one that could not be drawn raises InputError."""
    if note.plot and not is_new:
        return note
    note = note._replace(plot=_plot_for(note, plots, note.able_plots))
    if len(note.place) > 2 and note.place[2] not in range(1, scene.objective.size + 1):
        message = _("The note {note} is for a parameter that is not there. Parameters: {count}.")
        raise InputError(message.format(note=note, count=scene.objective.size))
    if (note.run or 0) >= len(scene.tracks):
        message = _("The note {note} is for a run that is not there. Runs: {runs}.")
        raise InputError(message.format(note=note, runs=len(scene.tracks)))
    last = (scene.track if note.run is None else scene.tracks[note.run]).planned_steps
    if (note.step or 0) > last:
        message = _("The note {note} is past the run's last step, {last:,}.")
        raise InputError(message.format(note=note, last=last))
    return note


def _placed_curve(
    curve: ReferenceCurve, plots: dict[str, str], scene: Scene, is_new: bool
) -> ReferenceCurve:
    """The curve with its plot filled in. A new one that could not be drawn raises InputError."""
    if curve.plot and not is_new:
        return curve
    if curve.is_true and scene.problem.truth is None:
        raise InputError(_("Only generated data has a true curve. Give a formula, as in 2x + 1."))
    able: Collection[str] = curve.able_plots
    if not curve.plot:
        able = [plot for plot in ("data", "slice") if plot in plots and plot in able][:1] or able
    return curve._replace(plot=_plot_for(curve, plots, able))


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
    scene = scene.at(playheads_for(options, scene)[0])  # labels keep clear of this moment too
    figure = Figure(
        scene, names, options.size, theme, medium, options.caption, options.transparent, shrink
    )
    figure.refuse_if_crowded(scene, allows_thumbnail=not ("," in options.view or is_split(scene)))
    figure.refuse_impossible_limits(scene)
    return figure
