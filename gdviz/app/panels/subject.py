"""What to descend on: a data set, a table of one's own or a function."""

from PySide6.QtWidgets import QLineEdit, QWidget

from gdviz.app.controller import Controller
from gdviz.app.documents import Documents
from gdviz.app.panels.widgets import Choice, button, column, explain, label, set_role
from gdviz.engine.data.built_in import DATASETS, GENERATED, SAMPLES
from gdviz.engine.experiment.settings import SPECS
from gdviz.engine.formulas.parser import parse_function
from gdviz.engine.formulas.tree import FormulaError
from gdviz.engine.objectives.functions import FUNCTIONS
from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.teaching import report, wording

FIRST_FORMULA = "sin(x)*exp(-x^2/9) + y^2/10"


class SubjectPanel(QWidget):
    def __init__(self, controller: Controller, documents: Documents) -> None:
        super().__init__()
        self._controller, self._documents = controller, documents
        self.choice = Choice(_("Data or function"), self._picked, _(SPECS["dataset"].help))
        self.formula = QLineEdit()
        explain(self.formula, _(SPECS["function"].label), _(SPECS["function"].help))
        self.formula.textEdited.connect(self._check_formula)
        self.formula.editingFinished.connect(self._use_formula)
        self.note = label(role="note", wrap=True)
        self.columns = button(_("Columns and format…"), documents.choose_columns)
        self.setLayout(column(self.choice, self.formula, self.note, self.columns, spacing=4))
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
        current = ("dataset", s.dataset or "")
        if s.function is not None:
            current = ("function", s.function) if s.function in FUNCTIONS else ("formula", "")
        elif s.dataset is None:
            entries = {current: wording.title(experiment)} | entries
        self.choice.offer(entries, current)
        self.formula.setVisible(experiment.formula is not None)
        if experiment.formula and not self.formula.isModified():
            self.formula.setText(experiment.formula.text)
            self.formula.setCursorPosition(0)
        self.columns.setVisible(self._controller.revision.origin.table is not None)
        self._describe()

    def _describe(self) -> None:
        run = self._controller.scene.run
        if self.formula.isModified() and self.formula.isVisible():
            return
        if run.objective.fit is None:
            slopes = zip(
                wording.symbols(run.experiment), run.landscape.derivatives.texts, strict=True
            )
            lines = (f"∂{run.landscape.formula.head}/∂{name} = {slope}" for name, slope in slopes)
            text = "\n".join(f"{line[:110]}…" if len(line) > 110 else line for line in lines)
        else:
            text = (
                ""
                if run.settings.dataset in GENERATED
                else report.rows_note(run.objective.fit.data)
            )
        if run.settings.dataset in SAMPLES:
            text += f"\n{_(SAMPLES[run.settings.dataset].credit)}"
        self._say(text, "note")

    def _say(self, text: str, role: str) -> None:
        set_role(self.note, role)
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
        elif kind == "formula":
            self._documents.switch(function=FIRST_FORMULA)
        elif name:
            self._documents.switch(**{kind: name})

    def _check_formula(self, text: str) -> InputError | None:
        try:
            if text.strip() not in FUNCTIONS:
                parse_function(text)
        except InputError as error:
            self._say(error.problem if isinstance(error, FormulaError) else str(error), "error")
            return error
        self._say(_("Press Enter to use it."), "note")
        return None

    def _use_formula(self) -> None:
        if not self.formula.isModified():
            return
        text = self.formula.text()
        error = self._check_formula(text)
        if isinstance(error, FormulaError):
            self.formula.setSelection(error.start, error.end - error.start)
        elif error is None:
            self.formula.setModified(False)
            self._documents.switch(function=text.strip())
