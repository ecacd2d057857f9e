"""A panel's title and tabs. Short of room, the title goes, names shorten, and a menu takes the rest."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLabel, QMenu, QSizePolicy, QToolButton, QWidget

from gdviz.app.panels.faults import reporting
from gdviz.app.panels.widgets import STRETCH, row, tool
from gdviz.i18n import _
from gdviz.session.catalogue import CATALOGUE

SPACING = 2


class TabRow(QWidget):
    def __init__(
        self, title: QLabel, names: Sequence[str], open_tab: Callable[[str], None]
    ) -> None:
        super().__init__()
        self._title, self._open_tab, self._open = title, open_tab, ""
        self.wanted: list[str] = []
        self.tabs = {
            name: tool(_(CATALOGUE[name].title), partial(self._clicked, name), checkable=True)
            for name in names
        }
        self.more = tool("»", lambda _on: None, _("More plots"))
        self.more.setAccessibleName(_("More plots"))
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.more.setMenu(QMenu(self))
        self.setLayout(row(title, *self.tabs.values(), self.more, STRETCH, spacing=SPACING))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def _clicked(self, name: str, _checked: bool) -> None:
        self._open_tab(name)

    def offer(self, names: list[str], open_name: str) -> None:
        self.wanted, self._open = names, open_name
        for name, tab in self.tabs.items():
            tab.setChecked(name == open_name)
        self.setMinimumWidth(_width_of(self.tabs[open_name], self.more) if names else 1)
        self._fit()

    @reporting
    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        shown, room = {name: self.tabs[name] for name in self.wanted}, self.width()
        for name, tab in shown.items():
            tab.setText(_(CATALOGUE[name].title))
        has_room = _width_of(self._title, *shown.values()) <= room
        self._title.setVisible(not shown or (has_room and bool(self._title.text())))
        if _width_of(*shown.values()) > room:
            for name, tab in shown.items():
                tab.setText(_(CATALOGUE[name].short_title or CATALOGUE[name].title))
        if _width_of(*shown.values()) > room:
            # The table of compared runs is there only for a while, so it is the last to give way.
            by_need = sorted(self.wanted, key=lambda name: not CATALOGUE[name].compares_runs)
            for name in reversed(by_need):
                if name != self._open and _width_of(*shown.values(), self.more) > room:
                    del shown[name]
        for name, tab in self.tabs.items():
            tab.setVisible(name in shown)
        menu = self.more.menu()
        menu.clear()
        for name in self.wanted:
            if name not in shown:
                menu.addAction(_(CATALOGUE[name].title), partial(self._open_tab, name))
        self.more.setVisible(not menu.isEmpty())


def _width_of(*widgets: QWidget) -> int:
    return sum(widget.sizeHint().width() + SPACING for widget in widgets) - SPACING
