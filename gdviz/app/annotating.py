"""What an author does to a plot in the window: notes, reference curves, hidden layers and limits."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtWidgets import QMenu, QWidget

from gdviz.app.controller import Controller
from gdviz.app.gestures import Cursor, Gesture
from gdviz.app.limits_dialog import LimitsDialog
from gdviz.app.widgets import ask_text
from gdviz.explain.maths import markup
from gdviz.i18n import N_, _
from gdviz.plots.catalogue import limits_option
from gdviz.plots.geometry import Point
from gdviz.plots.legend import LegendEntry
from gdviz.plots.notes import PlacedNote
from gdviz.plots.plot import Plot
from gdviz.session import annotations, layers
from gdviz.session.annotations import TRUE_CURVE, Note, ReferenceCurve
from gdviz.session.scene import is_split

ON_A_POINT = 6  # pixels within which the pointer is on a note's anchor, or on a step
FIRST_STEPS, LATER_STEPS = 60, 60  # of each run, among which a click looks for one
# The layers that have no key to click, or whose key hides only a part of them.
MENU_LAYERS = {
    "heading": N_("Heading"),
    "legend": N_("Legend"),
    "readout": N_("Readout"),
    "grid": N_("Grid"),
    "axes": N_("Axes"),
    "names": N_("Names of runs"),
    "path": N_("Path"),
    "later-steps": N_("Later steps"),
    "arrowheads": N_("Arrowheads"),
    "contours": N_("Contours"),
    "contour-labels": N_("Contour labels"),
    "shading": N_("Shading"),
    "points": N_("Points"),
}
IN_EVERY_FIGURE = ("heading", "legend", "readout")  # though the window may not draw them itself


def note_at(plot: Plot, at: Point) -> PlacedNote | None:
    """The note whose label, or whose dot, is under the pointer."""
    for note in reversed(plot.placed_notes):
        if note.label.contains(at) or (note.has_dot and np.hypot(*(note.anchor - at)) < ON_A_POINT):
            return note
    return None


def _set_note(controller: Controller, number: int, note: Note | None) -> None:
    """Replace the note with this number, or delete it. The number after the last adds one."""
    notes = controller.view.parsed_notes
    notes[number : number + 1] = [note] if note and note.text.strip() else []
    controller.guard(partial(controller.look, notes=notes))


def toggle_key(controller: Controller, plot: Plot, key: LegendEntry) -> None:
    """Hide the layer that a key names, or show it again."""
    controller.look(hide=layers.toggled(controller.view.hide, plot.name, key.role, key.value))


class DragNote(Gesture):
    """Moves a note's label or, held by its dot, the place that it points at."""

    def cursor(self, at: Point) -> Cursor:
        return Cursor.SizeAllCursor

    def press(self, at: Point) -> None:
        placed = note_at(self.plot, at)
        assert placed
        self._placed, self._note = placed, self.controller.view.parsed_notes[placed.number]
        self._pressed = at

    def drag(self, at: Point) -> None:
        placed, note = self._placed, self._note
        if placed.label.contains(self._pressed):
            right, down = (
                np.add(placed.label.centre, np.subtract(at, self._pressed)) - placed.anchor
            )
            note = note._replace(offset=(round(right), round(-down)))
        elif place := self.plot.place_at(at):
            note = note._replace(place=place)
        else:
            return
        _set_note(self.controller, placed.number, note)


def edit_note(parent: QWidget, controller: Controller, number: int, note: Note) -> None:
    """Ask for a note's text. With none, the note is deleted."""

    def use(text: str) -> None:
        _set_note(controller, number, note._replace(text=text))

    label = _("Text of the note. Maths goes between dollars, as in $\\theta_0$.")
    ask_text(parent, label, note.text, annotations.LONGEST_TEXT, use)


def _new_note(controller: Controller, plot: Plot, at: Point | None) -> Note | None:
    """A note with no text yet, for the step or the place under the pointer.

    With no pointer, it is for the step at the playhead or else the middle of the plot.
    """
    scene, has_steps = plot.shown, plot.name in annotations.PLOTS_WITH_STEPS
    panel = controller.study.focus if is_split(controller.scene) and not scene.comparing else None
    if plot.name not in annotations.PLOTS_WITH_NOTES:
        return None
    if has_steps and (
        found := (scene.study.focus, scene.step) if at is None else _step_at(plot, at)
    ):
        return Note("", plot.name, step=found[1], run=found[0] if scene.comparing else panel)
    place = plot.place_at(at or plot.note_box.centre)
    return Note("", plot.name, place, run=panel) if place else None


def _step_at(plot: Plot, at: Point) -> tuple[int, int] | None:
    """The number of the run and the step that are drawn under the pointer, if any are."""
    scene, distances = plot.shown, {}
    for index, track in enumerate(scene.tracks):
        later = (scene.timeline.step_of(track, tick) for tick in scene.timeline.spread(LATER_STEPS))
        for step in sorted({*range(min(FIRST_STEPS, track.steps)), *later, scene.step_on(track)}):
            with np.errstate(all="ignore"):
                distances[index, step] = np.hypot(*(plot.pixels_of_step(index, step) - at))
    near = [key for key, distance in distances.items() if distance < ON_A_POINT]
    return min(near, key=lambda key: round(distances[key]), default=None)


def add_actions(
    menu: QMenu, parent: QWidget, controller: Controller, plot: Plot, at: Point | None
) -> None:
    """Add the author's commands to a plot's menu. `at` is where it was right-clicked, if it was."""
    notes = controller.view.parsed_notes
    if placed := note_at(plot, at) if at else None:
        number = placed.number
        menu.addAction(
            _("Edit the note…"), partial(edit_note, parent, controller, number, notes[number])
        )
        menu.addAction(_("Delete the note"), partial(_set_note, controller, number, None))
    elif note := _new_note(controller, plot, at):
        text = _("Add a note here…") if note.step is None else _("Add a note at step {step:,}…")
        menu.addAction(
            text.format(step=note.step), partial(edit_note, parent, controller, len(notes), note)
        )
    if plot.name in annotations.PLOTS_WITH_CURVES:
        _add_curve_actions(menu.addMenu(_("Reference curves")), parent, controller, plot)
    _add_layer_actions(menu.addMenu(_("Layers")), controller, plot)
    if option := limits_option(plot.name, plot.shown):
        menu.addAction(_("Axis limits…"), lambda: LimitsDialog(parent, controller, option).open())


def _add_check(menu: QMenu, text: str, is_checked: bool, act: Callable[[], object]) -> None:
    action = menu.addAction(text.replace("&", "&&"), act)
    action.setCheckable(True)
    action.setChecked(is_checked)


def _add_curve_actions(menu: QMenu, parent: QWidget, controller: Controller, plot: Plot) -> None:
    """List the plot's curves, each to be removed by a click, and the ways to add one."""
    curves = controller.view.curves

    def add(typed: str) -> None:
        if typed.strip():
            controller.guard(partial(controller.look, curves=(*curves, f"{plot.name}:{typed}")))

    for typed, curve in zip(curves, controller.view.parsed_curves, strict=True):
        if curve.plot in plot.view_names:
            text = _("The true curve") if curve.is_true else markup.plain(curve.name)
            rest = [other for other in curves if other != typed]
            _add_check(menu, text, True, partial(controller.look, curves=rest))
    has_truth = plot.name == "data" and plot.shown.problem.truth
    if has_truth and str(ReferenceCurve(TRUE_CURVE, plot.name)) not in curves:
        _add_check(menu, _("The true curve"), False, partial(add, TRUE_CURVE))
    label = _("A formula of x, such as 2x + 1. A label may follow a colon.")
    menu.addAction(
        _("Add a formula…"), lambda: ask_text(parent, label, "", annotations.LONGEST_TEXT, add)
    )


def _add_layer_actions(menu: QMenu, controller: Controller, plot: Plot) -> None:
    hide, drawn = controller.view.hide, {role.name for role in plot.drawn}
    if "path" in drawn:
        drawn.add("later steps")
    for layer, text in MENU_LAYERS.items():
        role = layers.LAYERS[layer][0]
        if layer in IN_EVERY_FIGURE or role in drawn:
            changed = layers.with_layer_toggled(hide, plot.name, layer)
            is_shown = not plot.hidden.covers(role)
            _add_check(menu, _(text), is_shown, partial(controller.look, hide=changed))
    menu.addSeparator()
    menu.addAction(_("Show all layers"), partial(controller.look, hide=())).setEnabled(bool(hide))
