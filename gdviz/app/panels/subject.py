"""The panel that picks the subject of the descent: a built-in data set, a table or a function."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QMenu, QPushButton, QSizePolicy, QWidget
from shiboken6 import isValid

from gdviz.app.controller import Controller
from gdviz.app.documents import Documents
from gdviz.app.panels.control import FormulaField
from gdviz.app.widgets import Choice, button, column, label
from gdviz.engine.data.built_in import DATASETS, GENERATED, SAMPLES
from gdviz.engine.experiment.settings import SPECS
from gdviz.engine.formulas.parser import parse_function
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.objectives.function import FUNCTIONS
from gdviz.explain import report, wording
from gdviz.files.tables import ReadOptions, Table, read_table
from gdviz.files.tables.table import feature_columns, target_columns
from gdviz.i18n import _

LONGEST_LABEL = 26  # characters
LONGEST_DERIVATIVE = 110  # characters; a longer line is cut short
MAX_MENU_COLUMNS = 200
EXAMPLE_FORMULA = "sin(x)*exp(-x^2/9) + y^2/10"


class ColumnButtons(QWidget):
    """Two buttons whose menus pick the x and y columns of the user's table.

    The table is read again for each menu, so that no copy of it has to be kept.
    """

    def __init__(self, controller: Controller, documents: Documents) -> None:
        super().__init__()
        self._controller, self._documents = controller, documents
        self.features = button(
            "x", lambda: self._read(self._offer_features), _("Choose the columns to predict from.")
        )
        self.target = button(
            "y", lambda: self._read(self._offer_target), _("Choose the column to predict.")
        )
        for each in (self.features, self.target):
            each.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setLayout(column(self.features, self.target, spacing=4))

    def refresh(self) -> None:
        origin = self._controller.revision.origin
        self.setVisible(origin.table is not None)
        if origin.table is not None:
            features, target = wording.columns(self._controller.study.current)
            self.features.setText(_button_text("x", wording.listed(features)))
            self.target.setText(_button_text("y", target))
            self.target.setEnabled(not origin.reading.get("y_from"))

    @property
    def _options(self) -> ReadOptions:
        return ReadOptions(**self._controller.revision.origin.reading)

    def _read(self, offer: Callable[[Table, tuple[int, ...], int], None]) -> None:
        """Read the table in the background, then call `offer` with it and its x and y columns."""
        source, options = self._controller.revision.origin.table, self._options
        count = self._controller.study.current.shape[1]
        assert source is not None

        def read(progress: Callable[[float], None]) -> tuple[Table, tuple[int, ...], int]:
            table = read_table(source, options, "", progress)
            return table, *table.choose(options.x, options.y, count)

        def show(found: tuple[Table, tuple[int, ...], int]) -> None:
            if isValid(self):  # a new theme may have replaced these buttons meanwhile
                offer(*found)

        self._documents.loader.load(read, show, self._controller.refuse)

    def _offer_features(self, table: Table, xs: tuple[int, ...], y: int) -> None:
        """Show the menu of x columns.

        If there is only one feature, a click replaces it, and more can be ticked in the table
        dialog. Once there are several, a click here adds or removes one.
        """

        def pick(index: int) -> None:
            features = sorted(set(xs) ^ {index}) if len(xs) > 1 else [index]
            self._open(table, features, y, self._options.positive)

        _show_column_menu(self.features, table, feature_columns(table, xs) - {y}, xs, pick)

    def _offer_target(self, table: Table, xs: tuple[int, ...], y: int) -> None:
        """Show the menu of y columns."""

        def pick(index: int) -> None:
            if index != y:  # a feature changes places with the old target
                self._open(table, [y if x == index else x for x in xs], index, None)

        _show_column_menu(self.target, table, target_columns(table, xs, y), [y], pick)

    def _open(self, table: Table, xs: list[int], y: int, positive: str | None) -> None:
        """Open the table again with these columns as x and y."""
        options = replace(self._options, x=tuple(table.reference(x) for x in xs))
        if options.y_from is None:
            options = replace(options, y=table.reference(y), positive=positive)
        source = self._controller.revision.origin.table
        if source is not None and self._documents.may_discard():
            self._documents.open_table(source, options)


def _button_text(role: str, names: str) -> str:
    """The text of a column button, such as "x: age ▾". Long names are cut short."""
    short = names if len(names) <= LONGEST_LABEL else f"{names[: LONGEST_LABEL - 1]}…"
    return f"{role}: {short.replace('&', '&&')} ▾"


def _show_column_menu(
    under: QPushButton,
    table: Table,
    offered: Iterable[int],
    ticked: Iterable[int],
    pick: Callable[[int], None],
) -> None:
    """Show a menu of columns under a button. `pick` is called with the clicked column's index."""
    menu = QMenu(under)
    menu.aboutToHide.connect(menu.deleteLater)
    for index in sorted(offered)[:MAX_MENU_COLUMNS]:
        text = wording.one_line(table.names[index]).replace("&", "&&")
        action = menu.addAction(text, partial(pick, index))
        action.setCheckable(True)
        action.setChecked(index in ticked)
    menu.popup(under.mapToGlobal(under.rect().bottomLeft()))


def _parse(text: str) -> Formula | None:
    """Parse a typed function. The name of a built-in function gives None."""
    return None if text.strip() in FUNCTIONS else parse_function(text)


class SubjectPanel(QWidget):
    """The list of data sets and functions, with the formula or the columns of the current one."""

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
        """Show a note on the subject: a function's derivatives, or the data's rows and credit."""
        run = self._controller.scene.run
        if run.objective.fit is None:
            slopes = zip(
                wording.symbols(run.experiment), run.function.derivatives.texts, strict=True
            )
            parts = (f"∂{run.function.formula.head}/∂{name} = {slope}" for name, slope in slopes)
            text = "\n".join(
                f"{line[:LONGEST_DERIVATIVE]}…" if len(line) > LONGEST_DERIVATIVE else line
                for line in parts
            )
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
        self.refresh()  # the list goes back to the old subject until the new one is open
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
        """Put the cursor in the formula field.

        A formula that the user has typed already stays. Otherwise an example is opened first.
        """
        if self.choice.value != ("formula", ""):
            self._documents.switch(self._focus_formula, function=EXAMPLE_FORMULA)
        else:
            self._focus_formula()

    def _focus_formula(self) -> None:
        if isValid(self):  # a new theme may have replaced this panel meanwhile
            self.formula.setFocus()
            self.formula.selectAll()
