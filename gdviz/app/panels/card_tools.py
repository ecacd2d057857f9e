"""Controls in a card's header that show only while they apply."""

from PySide6.QtWidgets import QComboBox, QToolButton

from gdviz.app.controller import Controller
from gdviz.app.panels.rate_change import RateChangeButton
from gdviz.app.panels.widgets import Choice, explain
from gdviz.app.playback import Playback
from gdviz.i18n import N_, _
from gdviz.session import catalogue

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
