"""What to descend on: a data set, a table of one's own or a function."""

from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from gdviz.app.controller import Controller
from gdviz.app.documents import Documents
from gdviz.app.panels.columns import ColumnButtons
from gdviz.app.panels.formulas import FormulaField
from gdviz.app.panels.widgets import Choice, button, column, label
from gdviz.engine.data.built_in import DATASETS, GENERATED, SAMPLES
from gdviz.engine.experiment.settings import SPECS
from gdviz.engine.formulas.parser import parse_function
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.objectives.built_in import FUNCTIONS
from gdviz.explain import report, wording
from gdviz.i18n import _

FIRST_FORMULA = "sin(x)*exp(-x^2/9) + y^2/10"


def _parse(text: str) -> Formula | None:
    return None if text.strip() in FUNCTIONS else parse_function(text)


class SubjectPanel(QWidget):
    def __init__(self, controller: Controller, documents: Documents) -> None:
        super().__init__()
        self._controller, self._documents = controller, documents
        self.choice = Choice(_("Data or function"), self._picked, _(SPECS["dataset"].help))
        spec = SPECS["function"]
        self.function = FormulaField(
            _(spec.label), _(spec.help), _parse, lambda text: documents.switch(function=text)
        )
        self.formula = self.function.field
        self.note = label(role="note", wrap=True)
        self.columns = button(_("Columns and format…"), documents.choose_columns)
        self.roles = ColumnButtons(controller, documents)
        parts = self.choice, self.function, self.note, self.roles, self.columns
        self.setLayout(column(*parts, spacing=4))
        controller.wanted.connect(self.refresh)
        controller.arrived.connect(self._describe)
        self.refresh()

    def refresh(self) -> None:
        experiment = self._controller.study.current
        s = experiment.settings
        entries = {("dataset", name): _(entry.label) for name, entry in DATASETS.items()}
        entries |= {("function", name): f"f: {_(entry.label)}" for name, entry in FUNCTIONS.items()}
        entries["formula", ""] = f"f: {_('Type a formula…')}"
        entries |= {("open", ""): _("Open a table…"), ("empty", ""): _("Draw my own points")}
        entries["classes", ""] = _("Draw my own two classes")
        current = ("dataset", s.dataset or "")
        if s.function is not None:
            current = ("function", s.function) if s.function in FUNCTIONS else ("formula", "")
        elif s.dataset is None:
            entries = {current: wording.title(experiment)} | entries
        self.choice.offer(entries, current)
        self.function.setVisible(not experiment.has_rows)
        if not experiment.has_rows:
            self.function.display(experiment.formula)
        self.columns.setVisible(self._controller.revision.origin.table is not None)
        self.roles.refresh()
        self._describe()

    def _describe(self) -> None:
        run = self._controller.scene.run
        if run.objective.fit is None:
            slopes = zip(
                wording.symbols(run.experiment), run.landscape.derivatives.texts, strict=True
            )
            parts = (f"∂{run.landscape.formula.head}/∂{name} = {slope}" for name, slope in slopes)
            text = "\n".join(f"{line[:110]}…" if len(line) > 110 else line for line in parts)
        else:
            s, lines = run.settings, list[str]()
            if s.dataset not in GENERATED:
                notes = report.classes_note(run.experiment), report.rows_note(run.experiment.data)
                lines += filter(None, notes)
            if s.dataset in SAMPLES:
                lines.append(_(SAMPLES[s.dataset].credit))
            text = "\n".join(lines)
        self.note.setText(text)
        self.note.setVisible(bool(text))

    def _picked(self, entry: tuple[str, str]) -> None:
        kind, name = entry
        self.formula.setModified(False)
        self.refresh()  # it shows the new subject once that is there
        if kind == "open":
            self._documents.browse()
        elif kind == "empty":
            self._documents.start_empty()
        elif kind == "classes":
            self._documents.start_empty_classes()
        elif kind == "formula":
            self._start_typing()
        elif name:
            self._documents.switch(**{kind: name})

    def _start_typing(self) -> None:
        """A formula that the user has typed already stays."""
        if self.choice.value != ("formula", ""):
            self._documents.switch(self._focus_formula, function=FIRST_FORMULA)
        else:
            self._focus_formula()

    def _focus_formula(self) -> None:
        if isValid(self):  # a new theme may have replaced this panel meanwhile
            self.formula.setFocus()
            self.formula.selectAll()
