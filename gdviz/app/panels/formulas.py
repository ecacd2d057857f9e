"""Typing a formula: its errors show in place, and so does how it was understood."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from gdviz.app.panels.control import Control
from gdviz.app.panels.widgets import column, explain, label, set_role
from gdviz.engine.formulas.parser import parse_model
from gdviz.engine.formulas.tree import Formula, FormulaError
from gdviz.errors import InputError
from gdviz.explain import wording
from gdviz.i18n import _


class FormulaField(QWidget):
    """`parse` gives None for text that is good but no formula."""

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
        explain(self.field, name, help_text)
        self.field.textEdited.connect(self._check)
        self.field.editingFinished.connect(self._finish)
        self.setLayout(column(self.field, self.note, spacing=3))

    def display(self, formula: Formula | None) -> None:
        """What the user is still typing stays."""
        if self.field.isModified():
            return
        if (text := formula.text if formula else "") != self.field.text():
            self.field.setText(text)
            self.field.setCursorPosition(0)
        self._say(wording.equation(formula) if formula else "", "note")

    def _say(self, text: str, role: str) -> None:
        set_role(self.note, role)
        self.note.setText(text)
        self.note.setVisible(bool(text))

    def _check(self, text: str) -> InputError | None:
        try:
            formula = self._parse(text)
        except InputError as error:
            self._say(error.problem if isinstance(error, FormulaError) else str(error), "error")
            return error
        understood = f"{wording.equation(formula)}\n" if formula else ""
        self._say(understood + _("Press Enter to use it."), "note")
        return None

    def _finish(self) -> None:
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
