"""Controls in a card's header that show only while they apply."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QLineEdit, QMenu, QToolButton, QWidget, QWidgetAction

from gdviz.app.controller import Controller
from gdviz.app.playback import Playback
from gdviz.app.widgets import Choice, explain, label, row
from gdviz.explain.wording import typed
from gdviz.i18n import N_, _
from gdviz.session import catalogue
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


SWEEP_CHOICES = {
    "lr": N_("Rate"),
    "l2": "L2",
    "l1": "L1",
    "degree": N_("Degree"),
    "rows": N_("Rows"),
}


class BestStepButton(QToolButton):
    def __init__(self, controller: Controller, playback: Playback) -> None:
        super().__init__()
        self._controller, self._playback = controller, playback
        self.setText(_("Best step"))
        explain(self, _("Best step"), _("Go to the step with the lowest held-out loss."))
        self.clicked.connect(self._go)

    def _go(self) -> None:
        scene = self._controller.scene
        if scene.track.best_step is not None:
            self._playback.seek(scene.timeline.tick_of(scene.track, scene.track.best_step))

    def refresh(self, plot: str) -> None:
        self.setVisible(plot == "loss" and self._controller.scene.track.held_out is not None)


class SweepChoice(Choice):
    def __init__(self, controller: Controller) -> None:
        super().__init__(_("Sweep over"), lambda over: controller.look(sweep_over=over))
        self._controller = controller
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)

    def refresh(self, plot: str) -> None:
        scene = self._controller.scene
        offered = catalogue.offered(scene.experiment) if plot == "sweep" else []
        if plot == "coefficients":
            offered = [over for over in catalogue.PENALTIES if scene.value_in_use(over)]
        self.setVisible(len(offered) > 1)
        self.offer({over: _(SWEEP_CHOICES[over]) for over in offered}, scene.swept_by(plot))


Tool = BestStepButton | RateChangeButton | SweepChoice


def tools_for(slot: str, controller: Controller, playback: Playback) -> list[Tool]:
    if slot == "loss":
        return [BestStepButton(controller, playback), RateChangeButton(controller, playback)]
    return [SweepChoice(controller)] if slot == "detail_tab" else []
