"""The controls of single settings: a check box, a drop-down list, a text field or a formula.

Those with a slider are in sliders.py.
"""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from gdviz.app.controller import Controller
from gdviz.app.widgets import STRETCH, Choice, as_tooltip, column, label, row, set_help, set_role
from gdviz.engine import limits
from gdviz.engine.data import products
from gdviz.engine.declarations import Family
from gdviz.engine.experiment import named_start
from gdviz.engine.experiment.choices import OPTIMIZERS
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import SPECS, TYPED_SCALINGS
from gdviz.engine.formulas.parser import parse_model
from gdviz.engine.formulas.tree import Formula, FormulaError
from gdviz.engine.losses import LOSSES
from gdviz.engine.numerics import significant
from gdviz.errors import InputError
from gdviz.explain import wording
from gdviz.explain.wording import as_typed
from gdviz.i18n import _
from gdviz.plots.theme import Theme


def is_relevant(name: str, experiment: Experiment) -> bool:
    """Whether the named setting has any effect on this experiment, and so needs a control."""
    if not experiment.settings.matters(name):
        return False
    if name == "degree":
        return experiment.settings.degree != 1 or highest_degree(experiment, 2) == 2
    if name == "model":
        return not experiment.row_loss.has_link()
    if name == "shuffle":  # it also decides which rows are held out
        return not experiment.batches.is_full or experiment.held_rows > 0
    return True


def highest_degree(experiment: Experiment, most: int) -> int:
    """The highest polynomial degree, up to `most`, that keeps within the limit on parameters."""
    layout, features = experiment.layout, experiment.shape[1]
    room = limits.PARAMETERS // layout.outputs - layout.bias
    return max((d for d in range(1, most + 1) if products.count(features, d) <= room), default=1)


class Control(QWidget):
    """The base class of the control for one setting. It hides while the setting has no effect.

    It shows the value that was last asked for, even if that run has yet to arrive.
    """

    def __init__(self, name: str, controller: Controller, theme: Theme, scale: float) -> None:
        super().__init__()
        self.name, self.spec, self.controller, self.theme = name, SPECS[name], controller, theme
        self.title, self.help = _(self.spec.label), _(self.spec.help)
        self.setToolTip(as_tooltip(self.help))
        self.build(scale)
        controller.wanted.connect(self.refresh)

    def build(self, scale: float) -> None:
        """Create the widgets and the layout, enlarged by `scale`."""
        raise NotImplementedError

    def display(self, value: object) -> None:
        """Show this value of the setting, without changing the setting."""
        raise NotImplementedError

    def set(self, value: object) -> None:
        """Ask for the setting to be changed to this value."""
        self.controller.attempt(**{self.name: value})

    def refresh(self) -> None:
        experiment = self.controller.study.current
        relevant = is_relevant(self.name, experiment)
        if relevant == self.isHidden():
            self.setVisible(relevant)
        if relevant:
            self.display(getattr(experiment.settings, self.name))


class Switch(Control):
    """A check box for a setting that is on or off."""

    def build(self, scale: float) -> None:
        self.box = QCheckBox(self.title)
        set_help(self.box, self.title, self.help)
        self.box.clicked.connect(self.set)
        self.setLayout(row(self.box))

    def display(self, value: object) -> None:
        self.box.setChecked(bool(value))


class Chooser(Control):
    """A drop-down list for a setting with fixed choices."""

    def build(self, scale: float) -> None:
        self.choice = Choice(self.title, self.set, self.help)
        self.choice.setFixedWidth(round(146 * scale))
        self.setLayout(row(label(self.title), STRETCH, self.choice))

    def display(self, value: object) -> None:
        self.choice.offer({key: _(text) for key, text in self.spec.choices.items()}, value)


class ScalingChooser(Chooser):
    """The list of scalings. For a typed model it has only those that its parameters can have."""

    def display(self, value: object) -> None:
        is_typed = self.controller.study.current.settings.model
        offered = TYPED_SCALINGS if is_typed else self.spec.choices
        self.choice.offer({key: _(self.spec.choices[key]) for key in offered}, value)


class OptimizerChooser(Chooser):
    """The list of optimisers, under a heading for each family."""

    def display(self, value: object) -> None:
        labels: dict[object, str] = {}
        for family in Family:
            members = {key: _(o.label) for key, o in OPTIMIZERS.items() if o.family is family}
            if members:
                labels[family] = _(family.value)
                labels.update(members.items())
        self.choice.offer(labels, value, headings=list(Family))


class LossChooser(Chooser):
    """The list of losses. It offers only those that suit y, as classes or as numbers."""

    def build(self, scale: float) -> None:
        super().build(scale)
        self.controller.arrived.connect(self.refresh)

    def display(self, value: object) -> None:
        fit = self.controller.scene.objective.fit
        takes_classes, takes_numbers = False, True
        if fit and not fit.formula:
            data = self.controller.scene.experiment.data
            takes_classes = len(fit.data.y_values) <= 2 or bool(data.multiclass_labels)
            takes_numbers = data.class_count <= 2  # three or more words have no order
        labels = {
            key: _(loss.label)
            for key, loss in LOSSES.items()
            if key == value or (takes_classes if loss.row_loss.is_for_classes else takes_numbers)
        }
        self.choice.offer(labels, value)


def _as_text(value: object) -> str:
    """A setting's value as the user would type it."""
    if not isinstance(value, tuple):
        return _("full") if value == "full" else as_typed(value)
    if value and isinstance(value[0], tuple):
        return ", ".join(f"{step}:{as_typed(rate)}" for step, rate in value)
    return as_typed([significant(part, 6) for part in value])


class TextControl(Control):
    """A text field for a setting. The value is used on Enter, or when the field loses the focus."""

    def build(self, scale: float) -> None:
        self.setLayout(row(label(self.title), STRETCH, self.make_field(146 * scale)))

    def make_field(self, width: float) -> QLineEdit:
        """Create the text field, keep it as `field` and return it."""
        self.field = QLineEdit(alignment=Qt.AlignmentFlag.AlignRight)
        self.field.setFixedWidth(round(width))
        set_help(self.field, self.title, self.help)
        self.field.editingFinished.connect(self._finish_editing)
        return self.field

    def _finish_editing(self) -> None:
        if self.field.isModified():
            self.field.setModified(False)
            text = self.field.text().strip()
            self.set("full" if text == _("full") else text)
            self.refresh()

    def display(self, value: object) -> None:
        text = _as_text(value)
        if text != self.field.text() and not (self.field.hasFocus() and self.field.isModified()):
            self.field.setText(text)
            self.field.setCursorPosition(0)


class StartControl(TextControl):
    """The field for the starting parameters, as wide as there is room for.

    A typed model's start is shown with the names of its parameters.
    """

    def build(self, scale: float) -> None:
        field = self.make_field(146 * scale)
        field.setMaximumWidth(self.maximumWidth())
        self.setLayout(row(label(self.title), field))

    def display(self, value: object) -> None:
        experiment = self.controller.study.current
        if experiment.settings.model and isinstance(value, tuple):
            # Every digit is shown, since the start of a thin valley can need them all.
            value = named_start.format_start(experiment).replace(",", ", ")
        super().display(value)


class FormulaField(QWidget):
    """A field for a formula, above a note that shows how it was understood or what is wrong.

    `parse` raises InputError for bad text, and returns None for text that is valid but no formula.
    `use` is called with valid text when editing ends.
    """

    def __init__(
        self,
        name: str,
        help_text: str,
        parse: Callable[[str], Formula | None],
        use: Callable[[str], Any],
    ) -> None:
        super().__init__()
        self._parse, self._use = parse, use
        self.field, self.note = QLineEdit(), label(role="note", wrap=True)
        set_help(self.field, name, help_text)
        self.field.textEdited.connect(self._check)
        self.field.editingFinished.connect(self._finish)
        self.setLayout(column(self.field, self.note, spacing=3))

    def display(self, formula: Formula | None) -> None:
        """Show this formula, unless the user is still typing another."""
        if self.field.isModified():
            return
        if (text := formula.text if formula else "") != self.field.text():
            self.field.setText(text)
            self.field.setCursorPosition(0)
        self._show_note(wording.equation(formula) if formula else "", "note")

    def _show_note(self, text: str, role: str) -> None:
        set_role(self.note, role)
        self.note.setText(text)
        self.note.setVisible(bool(text))

    def _check(self, text: str) -> InputError | None:
        """Parse the text and show the outcome in the note. Return the error, if there is one."""
        try:
            formula = self._parse(text)
        except InputError as error:
            self._show_note(
                error.problem if isinstance(error, FormulaError) else str(error), "error"
            )
            return error
        understood = f"{wording.equation(formula)}\n" if formula else ""
        self._show_note(understood + _("Press Enter to use it."), "note")
        return None

    def _finish(self) -> None:
        """Use the edited text if it is valid, or else select the part that is wrong."""
        if not self.field.isModified():
            return
        text = self.field.text()
        error = self._check(text)
        if isinstance(error, FormulaError):
            self.field.setSelection(error.start, error.end - error.start)
        elif error is None:
            self.field.setModified(False)
            self.display(self._parse(text))
            self._use(text.strip())


class ModelControl(Control):
    """The field for a typed model's formula. Left empty, it means the linear model."""

    def build(self, scale: float) -> None:
        self.formula = FormulaField(
            self.title,
            self.help,
            self._parse,
            self.set,
        )
        self.field = self.formula.field
        self.field.setPlaceholderText(_("Formula, as in a*exp(-b*x)"))
        self.setLayout(column(self.formula))

    def _parse(self, text: str) -> Formula | None:
        return parse_model(text, self.controller.study.current.x_names) if text.strip() else None

    def display(self, value: object) -> None:
        self.formula.display(self.controller.study.current.formula)
