"""Which of a table's columns are x and y, in the sidebar."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QMenu, QPushButton, QSizePolicy, QWidget
from shiboken6 import isValid

from gdviz.app.controller import Controller
from gdviz.app.documents import Documents
from gdviz.app.panels.widgets import button, column
from gdviz.app.table_columns import feature_columns, target_columns
from gdviz.explain import wording
from gdviz.files.tables import ReadOptions, Table, read_table
from gdviz.i18n import _

LONGEST_LABEL = 26  # characters
MOST_OFFERED = 200


class ColumnButtons(QWidget):
    """The table is read again for each menu, so that no copy of it has to be kept."""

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
            self.features.setText(_label("x", wording.listed(features)))
            self.target.setText(_label("y", target))
            self.target.setEnabled(not origin.reading.get("y_from"))

    @property
    def _options(self) -> ReadOptions:
        return ReadOptions(**self._controller.revision.origin.reading)

    def _read(self, offer: Callable[[Table, tuple[int, ...], int], None]) -> None:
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
        """A column replaces the only feature. More are ticked in the dialog, or here once there are several."""

        def pick(index: int) -> None:
            features = sorted(set(xs) ^ {index}) if len(xs) > 1 else [index]
            self._open(table, features, y, self._options.positive)

        _pop_up(self.features, table, feature_columns(table, xs) - {y}, xs, pick)

    def _offer_target(self, table: Table, xs: tuple[int, ...], y: int) -> None:
        def pick(index: int) -> None:
            if index != y:  # a feature changes places with the old target
                self._open(table, [y if x == index else x for x in xs], index, None)

        _pop_up(self.target, table, target_columns(table, xs, y), [y], pick)

    def _open(self, table: Table, xs: list[int], y: int, positive: str | None) -> None:
        options = replace(self._options, x=tuple(table.reference(x) for x in xs))
        if options.y_from is None:
            options = replace(options, y=table.reference(y), positive=positive)
        source = self._controller.revision.origin.table
        if source is not None and self._documents.may_discard():
            self._documents.open_table(source, options)


def _label(role: str, names: str) -> str:
    short = names if len(names) <= LONGEST_LABEL else f"{names[: LONGEST_LABEL - 1]}…"
    return f"{role}: {short.replace('&', '&&')} ▾"


def _pop_up(
    under: QPushButton,
    table: Table,
    offered: Iterable[int],
    ticked: Iterable[int],
    pick: Callable[[int], None],
) -> None:
    menu = QMenu(under)
    menu.aboutToHide.connect(menu.deleteLater)
    for index in sorted(offered)[:MOST_OFFERED]:
        text = wording.one_line(table.names[index]).replace("&", "&&")
        action = menu.addAction(text, partial(pick, index))
        action.setCheckable(True)
        action.setChecked(index in ticked)
    menu.popup(under.mapToGlobal(under.rect().bottomLeft()))
