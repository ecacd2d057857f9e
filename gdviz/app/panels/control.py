"""The control of one setting: a switch, a choice or a typed value."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from gdviz.app.controller import Controller
from gdviz.app.panels.widgets import STRETCH, Choice, explain, label, row
from gdviz.engine.experiment.settings import SPECS
from gdviz.i18n import _
from gdviz.plots.theme import Theme
from gdviz.teaching.wording import typed


class Control(QWidget):
    """It shows the wanted value of one setting, and hides while the setting has no effect."""

    def __init__(self, name: str, controller: Controller, theme: Theme, scale: float) -> None:
        super().__init__()
        self.name, self.spec, self.controller, self.theme = name, SPECS[name], controller, theme
        self.title, self.help = _(self.spec.label), _(self.spec.help)
        self.setToolTip(f"<p>{self.help}</p>")
        self.build(scale)
        controller.wanted.connect(self.refresh)

    def build(self, scale: float) -> None:
        raise NotImplementedError

    def display(self, value: object) -> None:
        raise NotImplementedError

    def set(self, value: object) -> None:
        self.controller.attempt(**{self.name: value})

    def refresh(self) -> None:
        experiment = self.controller.study.current
        relevant = experiment.settings.matters(self.name) and {
            "degree": experiment.shape[1] == 1,
            "shuffle": not experiment.batches.is_full,
        }.get(self.name, True)
        if relevant == self.isHidden():
            self.setVisible(relevant)
        if relevant:
            self.display(getattr(experiment.settings, self.name))


class Switch(Control):
    def build(self, scale: float) -> None:
        self.box = QCheckBox(self.title)
        explain(self.box, self.title, self.help)
        self.box.clicked.connect(self.set)
        self.setLayout(row(self.box))

    def display(self, value: object) -> None:
        self.box.setChecked(bool(value))


class Chooser(Control):
    def build(self, scale: float) -> None:
        self.choice = Choice(self.title, self.set, self.help)
        self.choice.setFixedWidth(round(146 * scale))
        self.setLayout(row(label(self.title), STRETCH, self.choice))

    def display(self, value: object) -> None:
        self.choice.offer({key: _(text) for key, text in self.spec.choices.items()}, value)


class Typed(Control):
    def build(self, scale: float) -> None:
        self.setLayout(row(label(self.title), STRETCH, self.make_field(146 * scale)))

    def make_field(self, width: float) -> QLineEdit:
        self.field = QLineEdit(alignment=Qt.AlignmentFlag.AlignRight)
        self.field.setFixedWidth(round(width))
        explain(self.field, self.title, self.help)
        self.field.editingFinished.connect(self._typed)
        return self.field

    def _typed(self) -> None:
        if self.field.isModified():
            self.field.setModified(False)
            text = self.field.text().strip()
            self.set("full" if text == _("full") else text)
            self.refresh()

    def display(self, value: object) -> None:
        if isinstance(value, tuple):
            value = tuple(float(f"{part:.6g}") for part in value)
        text = _("full") if value == "full" else typed(value)
        if text != self.field.text() and not (self.field.hasFocus() and self.field.isModified()):
            self.field.setText(text)
            self.field.setCursorPosition(0)
