"""Beside the plot of the rate: change it from the playhead on, or take a change away."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QMenu, QToolButton, QWidget, QWidgetAction

from gdviz.app.controller import Controller
from gdviz.app.panels.widgets import explain, label, row
from gdviz.app.playback import Playback
from gdviz.explain.wording import typed
from gdviz.i18n import _
from gdviz.session.rate_history import changed_from


class RateChangeButton(QToolButton):
    def __init__(self, controller: Controller, playback: Playback) -> None:
        super().__init__()
        self._controller, self._playback, self._plot = controller, playback, ""
        self.setText(_("Change from here"))
        explain(
            self,
            _("Change the rate from here"),
            _("Change the rate from this step on. The steps before it stay as they are."),
        )
        self.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setMenu(QMenu(self))
        self.menu().aboutToShow.connect(self._fill)
        controller.wanted.connect(self._show_if_it_applies)

    def refresh(self, plot: str) -> None:
        self._plot = plot
        self._show_if_it_applies()

    def _show_if_it_applies(self) -> None:
        settings = self._controller.study.current.settings
        self.setVisible(self._plot == "rate" and settings.matters("rate_from"))

    def _fill(self) -> None:
        self._playback.pause()
        menu, experiment = self.menu(), self._controller.study.current
        step = self._controller.scene.step
        menu.clear()
        if step < experiment.steps:
            self._add_entry(step, float(experiment.base_rate(step)))
        else:
            menu.addAction(_("The run ends here. Go back to an earlier step.")).setEnabled(False)
        for first, rate in experiment.settings.rate_from:
            text = _("Remove the change to {rate} at step {step:,}")
            menu.addAction(text.format(rate=typed(rate), step=first), partial(self._remove, first))

    def _add_entry(self, step: int, rate: float) -> None:
        text, entry, field = (
            _("Rate from step {step:,}").format(step=step),
            QWidget(),
            QLineEdit(typed(rate)),
        )
        explain(field, text, _("Type a rate and press Enter."))
        field.returnPressed.connect(lambda: self._change(step, field.text().strip()))
        entry.setLayout(row(label(text), field, margin=6))
        action = QWidgetAction(self.menu())
        action.setDefaultWidget(entry)
        self.menu().addAction(action)
        field.selectAll()
        field.setFocus()

    def _change(self, step: int, rate: str) -> None:
        self.menu().close()
        changes = self._controller.study.current.settings.rate_from
        self._controller.attempt(rate_from=changed_from(changes, step, rate))

    def _remove(self, step: int) -> None:
        changes = self._controller.study.current.settings.rate_from
        self._controller.attempt(rate_from=[change for change in changes if change[0] != step])
