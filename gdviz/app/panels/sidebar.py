"""The sidebar: the data, the main controls with the rest folded away, and the result."""

from PySide6.QtWidgets import QMenu, QWidget

from gdviz.app.actions import Actions
from gdviz.app.controller import Controller
from gdviz.app.documents import Documents
from gdviz.app.panels.controls import MAIN, Controls, MoreSettings
from gdviz.app.panels.notices import Invitation, is_invited
from gdviz.app.panels.results import ResultsTable
from gdviz.app.panels.subject import SubjectPanel
from gdviz.app.panels.terms import TermsButton
from gdviz.app.preferences import Preferences
from gdviz.app.widgets import STRETCH, button, column, label, row, scrolling, tool_button
from gdviz.i18n import _
from gdviz.plots.theme import Theme
from gdviz.session.comparisons import COMPARISONS

WIDTH = 264  # pixels


class Sidebar(QWidget):
    """The panel of controls beside the plots, outside lessons and presenter mode."""

    def __init__(
        self,
        controller: Controller,
        documents: Documents,
        actions: Actions,
        theme: Theme,
        preferences: Preferences,
    ) -> None:
        super().__init__()
        self._controller, self._theme, self._preferences = controller, theme, preferences
        self._more: MoreSettings | None = None
        self.fold = tool_button(
            _("More settings"),
            self._unfold,
            _("Model, loss, penalties, optimiser, scaling and the rest"),
            True,
        )
        self.fold.setObjectName("fold")
        pin = button(
            _("Pin this run"),
            actions["pin"].trigger,
            _("Keep this run in the plots, and go on changing a copy of it."),
        )
        compare = button(_("Compare") + " ▾", lambda: None, _("Ready-made comparisons"))
        menu = QMenu(compare)
        menu.addActions([actions[name] for name in (*COMPARISONS, "unpin")])
        compare.setMenu(menu)
        self._settings = column(
            label(_("DATA"), "heading"),
            SubjectPanel(controller, documents),
            Controls(["samples", "noise"], controller, theme),
            label(_("TRAINING"), "heading"),
            Controls([name for name in MAIN if name != "noise"], controller, theme),
            row(pin, compare),
            self.fold,
            STRETCH,
            spacing=7,
        )
        self._settings.setContentsMargins(0, 0, 4, 0)
        results = ResultsTable(controller, theme)
        self.terms = TermsButton(lambda: " ".join(line[0] for line in results.rows))
        controller.wanted.connect(self._offer_terms)
        layout = column(
            scrolling(self._settings, _("Settings")),
            row(label(_("RESULT"), "heading"), self.terms, STRETCH),
            results.area,
        )
        if is_invited(preferences):
            layout.insertWidget(1, Invitation(actions["first_lesson"], preferences))
        self.setLayout(layout)
        self._offer_terms()
        self.setFixedWidth(WIDTH)
        self._unfold(preferences.value("unfolded", False, bool) is True)

    def _offer_terms(self) -> None:
        """Show the button that explains the result's terms, if the experiment has data."""
        self.terms.setVisible(self._controller.study.current.has_rows)

    def _unfold(self, unfolded: bool) -> None:
        """Show or hide the settings under "More settings", and remember that for the next start."""
        self._preferences.setValue("unfolded", unfolded)
        self.fold.setChecked(unfolded)
        self.fold.setText(f"{'▾' if unfolded else '▸'} {_('More settings')}")
        if unfolded and self._more is None:  # built on demand, for a quick start
            self._more = MoreSettings(self._controller, self._theme)
            self._settings.insertWidget(self._settings.count() - 1, self._more)
            before: QWidget = self.fold
            for control in self._more.findChildren(QWidget):
                if control.accessibleName():
                    QWidget.setTabOrder(before, control)
                    before = control
        if self._more:
            self._more.setVisible(unfolded)
