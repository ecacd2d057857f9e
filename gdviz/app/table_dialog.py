"""The dialog that previews a table, and sets its sheet, its x and y columns and how it is read."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from gdviz.app.background import Loader
from gdviz.app.widgets import Choice, button, column, label, row, set_help, set_role
from gdviz.engine.data.columns import SuspectedCodes
from gdviz.engine.data.dataset import Dataset
from gdviz.errors import InputError
from gdviz.explain import report, wording
from gdviz.files.opening import default_dataset
from gdviz.files.tables import ReadOptions, Table, read_table
from gdviz.files.tables.table import feature_columns, target_columns
from gdviz.i18n import N_, _

ENCODINGS = (
    "utf-8",
    "utf-16",
    "cp1252",
    "cp1250",
    "cp1251",
    "gb18030",
    "big5",
    "shift_jis",
    "euc-kr",
    "mac-roman",
)
MAX_PREVIEW_COLUMNS = 200
POSITIVE = N_("Counts as 1")
MISSING = N_("Missing values")
# For each reading option that has a fixed list: its label, and the label of each value.
FORMAT_OPTIONS = {
    "separator": (
        N_("Separator"),
        {
            "comma": N_("Comma"),
            "semicolon": N_("Semicolon"),
            "tab": N_("Tab"),
            "space": N_("Spaces"),
            "|": "|",
        },
    ),
    "decimal": (N_("Decimal mark"), {".": "1,234.5", ",": "1.234,5"}),
    "date_order": (N_("Dates"), {"dmy": "31/12/2020", "mdy": "12/31/2020", "ymd": "2020/12/31"}),
    "encoding": (N_("Encoding"), {name: name for name in ENCODINGS}),
}


def _with_label_options(table: Table, options: ReadOptions) -> Table:
    """The table with the positive label and the codes for missing values from `options`.

    Changing these two needs no second reading of the file.
    """
    given = replace(table.options, positive=options.positive, missing=options.missing)
    return replace(table, options=given)


class TableDialog(QDialog):
    """Previews a table while the user changes how it is read. `options` holds the result.

    OK is enabled only while the options give a usable data set.
    """

    def __init__(
        self, parent: QWidget, source: Path | bytes, options: ReadOptions, loader: Loader
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(source.name if isinstance(source, Path) else _("Pasted cells"))
        self._source, self.options, self._loader = source, options, loader
        self._table: Table | None = None
        self._y: int | None = None
        self._x_indices: list[int] = []  # the columns that can be chosen as x
        helps = {option.name: _(option.metadata["help"]) for option in fields(ReadOptions)}
        self._form = form = QFormLayout()
        self.choices = {"sheet": Choice(_("Sheet"), partial(self._reread, "sheet"), helps["sheet"])}
        form.addRow(_("Sheet"), self.choices["sheet"])
        self.y_column = Choice(_("y, to predict"), self._columns_picked)
        self.x_columns = QListWidget()
        self.x_columns.setAccessibleName(_("x, the features"))
        self.x_columns.itemChanged.connect(self._columns_picked, Qt.ConnectionType.QueuedConnection)
        form.addRow(_("y, to predict"), self.y_column)
        self.positive = Choice(_(POSITIVE), self._label_picked, helps["positive"])
        form.addRow(_(POSITIVE), self.positive)
        form.setRowVisible(self.positive, False)
        form.addRow(_("x, the features"), self.x_columns)
        self.missing = QLineEdit(options.missing or "", placeholderText=_("Such as -999"))
        set_help(self.missing, _(MISSING), helps["missing"])
        self.missing.editingFinished.connect(lambda: self._set_missing_codes(self.missing.text()))
        form.addRow(_(MISSING), self.missing)
        for name, (text, values) in FORMAT_OPTIONS.items():
            self.choices[name] = choice = Choice(_(text), partial(self._reread, name), helps[name])
            given = getattr(options, name)
            labels = {None: _("Automatic")} | {value: _(shown) for value, shown in values.items()}
            choice.offer(labels | ({given: repr(given)} if given not in labels else {}), given)
            form.addRow(_(text), choice)
        settings = QWidget()
        settings.setLayout(form)
        settings.setFixedWidth(350)
        self.preview = QTableWidget()
        self.preview.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.preview.setAccessibleName(_("Preview"))
        self.preview.setTabKeyNavigation(False)
        self.preview.verticalHeader().hide()  # messages count the file's lines, not these rows
        self.message = label(wrap=True)
        self._suspected_codes = ""  # the possible codes for "missing" that the message asks about
        self.leave_out = button(
            _("Leave them out"), lambda: self._set_missing_codes(self._suspected_codes)
        )
        self.keep = button(_("They are data"), lambda: self._set_missing_codes("none"))
        self.leave_out.hide()
        self.keep.hide()
        self.buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        answers = row(self.leave_out, self.keep, self.buttons)
        self.setLayout(column(row(settings, self.preview), self.message, answers, margin=10))
        self.resize(940, 520)
        self._read()

    def done(self, result: int) -> None:
        self._loader.cancel()
        super().done(result)

    def _reread(self, name: str, value: str | None) -> None:
        """Change one reading option, and read the file again."""
        changes: dict[str, Any] = {name: value}
        if name not in ("decimal", "date_order"):  # the others change which columns there are
            changes |= {"x": ()} if self.options.y_from else {"x": (), "y": None, "positive": None}
        self.options, self._table = replace(self.options, **changes), None
        self._read()

    def _columns_picked(self, *_unused: object) -> None:
        """Put the picked x and y columns in the options, and update the preview."""
        if self._table is None:
            return
        y = self.y_column.value
        ticked = [
            index
            for line, index in enumerate(self._x_indices)
            if self.x_columns.item(line).checkState() == Qt.CheckState.Checked and index != y
        ]
        self.options = replace(self.options, x=tuple(self._table.reference(x) for x in ticked))
        if self.options.y_from is None and y not in (None, -1):
            positive = self.options.positive if y == self._y else None
            self.options = replace(self.options, y=self._table.reference(y), positive=positive)
        self._read()

    def _label_picked(self, positive: str | None) -> None:
        self.options = replace(self.options, positive=positive)
        self._columns_picked()

    def _set_missing_codes(self, codes: str) -> None:
        """Use these codes for missing values, and update the preview."""
        self.missing.setText(codes)
        if (codes.strip() or None) == self.options.missing:
            return
        try:
            self.options = replace(self.options, missing=codes.strip() or None)
        except InputError as error:
            self._show_message(error)
        else:
            self._read()

    def _read(self) -> None:
        """Make a data set with the present options in the background, and show the outcome.

        The file is read only if no table has been kept from an earlier reading.
        """
        source, options, known = self._source, self.options, self._table

        def work(progress: Callable[[float], None]) -> tuple[Table, Dataset | InputError]:
            table = known or read_table(source, options, "", progress)
            try:
                return table, default_dataset(_with_label_options(table, options), options)
            except InputError as error:
                return table, error

        self.buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(False)
        self._loader.load(
            work, lambda result: self._show(*result), lambda error: self._show(None, error)
        )

    def _show(self, table: Table | None, outcome: Dataset | Exception) -> None:
        self._show_message(outcome)
        if table is not self._table or table is None:
            self._table = table
            self._fill_preview(table)
        if table is not None:
            self._offer_columns(table, outcome.x.shape[1] if isinstance(outcome, Dataset) else 1)

    def _show_message(self, outcome: Dataset | Exception) -> None:
        """Show a summary of the data that was read, or else the error that stands in the way."""
        is_good = isinstance(outcome, Dataset)
        text = report.data_note(outcome) if isinstance(outcome, Dataset) else str(outcome)
        if isinstance(outcome, SuspectedCodes):
            self._suspected_codes, text = outcome.codes, outcome.finding
        for answer in (self.leave_out, self.keep):
            answer.setVisible(isinstance(outcome, SuspectedCodes))
        # Messages name command-line flags. Here they should name this dialog's controls.
        for name, (control, _values) in FORMAT_OPTIONS.items():
            text = text.replace(f"--{name.replace('_', '-')}", f"“{_(control)}”")
        self.message.setText(text.replace("--positive", f"“{_(POSITIVE)}”"))
        set_role(self.message, "" if is_good else "error")
        self.buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(is_good)

    def _fill_preview(self, table: Table | None) -> None:
        """Show the table's first rows, and only the reading options that its format has."""
        names, rows = (table.names, table.preview) if table else ((), [])
        self.preview.clear()
        self.preview.setColumnCount(min(len(names), MAX_PREVIEW_COLUMNS))
        self.preview.setRowCount(len(rows))
        self.preview.setHorizontalHeaderLabels([wording.one_line(name) for name in names])
        for i, cells in enumerate(rows):
            for j, cell in enumerate(cells[:MAX_PREVIEW_COLUMNS]):
                self.preview.setItem(i, j, QTableWidgetItem(cell))
        self.preview.resizeColumnsToContents()
        if table:
            self.choices["sheet"].offer({name: name for name in table.sheets}, table.options.sheet)
        self._form.setRowVisible(self.choices["sheet"], self.choices["sheet"].count() > 1)
        for name in ("separator", "encoding"):  # a table's options hold those that its format takes
            applies = table is None or getattr(table.options, name) is not None
            self._form.setRowVisible(self.choices[name], applies)
        for name in ("decimal", "date_order"):
            applies = table is None or bool(table.sheets or table.options.encoding)
            self._form.setRowVisible(self.choices[name], applies)

    def _offer_labels(self, words: list[str]) -> None:
        """List y's labels, for the user to pick the one that counts as 1."""
        given = self.options.positive
        offered = {word: word for word in [*words, given] if word is not None}
        self.positive.offer({None: _("Automatic")} | offered, given)
        self._form.setRowVisible(self.positive, bool(offered))

    def _offer_columns(self, table: Table, x_count: int) -> None:
        """List the columns that can be x and y, and select those in use.

        If the options name no x columns, up to `x_count` likely ones are ticked.
        """
        try:
            xs, y = _with_label_options(table, self.options).choose(
                self.options.x, self.options.y, x_count
            )
        except InputError:  # what has been picked so far stays
            xs = tuple(i for i, name in enumerate(table.names) if name in self.options.x)
            y = table.names.index(self.options.y) if self.options.y in table.names else -1
        self._y = y
        self._offer_labels(table.labels.get(y, []))
        usable = feature_columns(table, xs)
        has_own_file = self.options.y_from is not None
        self._x_indices = sorted(usable - {y} if has_own_file else usable)
        targets = {y} if has_own_file else target_columns(table, xs, y)
        shown = [wording.one_line(name) for name in table.names]
        self.y_column.offer({i: shown[i] if i >= 0 else "" for i in sorted(targets)}, y)
        labels = {i: shown[i] for i in self._x_indices}
        self.x_columns.blockSignals(True)
        listed = [self.x_columns.item(i).text() for i in range(self.x_columns.count())]
        if listed != list(labels.values()):
            self.x_columns.clear()
            for text in labels.values():
                QListWidgetItem(text, self.x_columns)
        for line, index in enumerate(labels):
            self.x_columns.item(line).setCheckState(
                Qt.CheckState.Checked if index in xs else Qt.CheckState.Unchecked
            )
        self.x_columns.blockSignals(False)
