"""Controls in the header of a plot's card. Each one shows only while it applies.

Each has a `refresh` method, which takes the name of the plot on show.
"""

from functools import partial

from PySide6.QtWidgets import QComboBox, QLineEdit, QMenu, QToolButton, QWidget, QWidgetAction

from gdviz.app.controller import Controller
from gdviz.app.playback import Playback
from gdviz.app.widgets import Choice, label, row, set_help
from gdviz.explain.wording import as_typed
from gdviz.i18n import N_, _
from gdviz.session import catalogue
from gdviz.session.rate_history import rate_from_text

# The label of each quantity that a sweep can vary.
SWEEP_CHOICES = {
    "lr": N_("Rate"),
    "l2": "L2",
    "l1": "L1",
    "degree": N_("Degree"),
    "rows": N_("Rows"),
}


class RateChangeButton(QToolButton):
    """A button whose menu changes the learning rate from the present step on."""

    def __init__(self, controller: Controller, playback: Playback) -> None:
        super().__init__()
        self._controller, self._playback, self._plot = controller, playback, ""
        self.setText(_("Change from here"))
        set_help(
            self,
            _("Change the rate from here"),
            _("Change the rate from this step on. The steps before it stay as they are."),
        )
        self.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setMenu(QMenu(self))
        self.menu().aboutToShow.connect(self._fill_menu)
        controller.wanted.connect(self._show_if_it_applies)

    def refresh(self, plot: str) -> None:
        self._plot = plot
        self._show_if_it_applies()

    def _show_if_it_applies(self) -> None:
        settings = self._controller.study.current.settings
        self.setVisible(self._plot == "rate" and settings.matters("rate_from"))

    def _fill_menu(self) -> None:
        """Pause, and fill the menu with a field for a new rate and entries to remove changes."""
        self._playback.pause()
        menu, experiment = self.menu(), self._controller.study.current
        step = self._controller.scene.step
        menu.clear()
        if step < experiment.steps:
            self._add_rate_field(step, float(experiment.base_rate(step)))
        else:
            menu.addAction(_("The run ends here. Go back to an earlier step.")).setEnabled(False)
        for first, rate in experiment.settings.rate_from:
            text = _("Remove the change to {rate} at step {step:,}")
            menu.addAction(
                text.format(rate=as_typed(rate), step=first), partial(self._remove, first)
            )

    def _add_rate_field(self, step: int, rate: float) -> None:
        text = _("Rate from step {step:,}").format(step=step)
        entry = QWidget()
        field = QLineEdit(as_typed(rate))
        set_help(field, text, _("Type a rate and press Enter."))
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
        self._controller.attempt(rate_from=rate_from_text(changes, step, rate))

    def _remove(self, step: int) -> None:
        changes = self._controller.study.current.settings.rate_from
        self._controller.attempt(rate_from=[change for change in changes if change[0] != step])


class BestStepButton(QToolButton):
    """A button that moves the playhead to the step with the lowest held-out loss."""

    def __init__(self, controller: Controller, playback: Playback) -> None:
        super().__init__()
        self._controller, self._playback = controller, playback
        self.setText(_("Best step"))
        set_help(self, _("Best step"), _("Go to the step with the lowest held-out loss."))
        self.clicked.connect(self._seek_best_step)

    def _seek_best_step(self) -> None:
        scene = self._controller.scene
        if scene.track.best_step is not None:
            self._playback.seek(scene.timeline.tick_of(scene.track, scene.track.best_step))

    def refresh(self, plot: str) -> None:
        self.setVisible(plot == "loss" and self._controller.scene.track.held_out is not None)


class SweepChoice(Choice):
    """A drop-down list that picks what a sweep varies."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(_("Sweep over"), lambda over: controller.look(sweep_over=over))
        self._controller = controller
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)

    def refresh(self, plot: str) -> None:
        scene = self._controller.scene
        offered = catalogue.offered_sweeps(scene.experiment) if plot == "sweep" else []
        if plot == "coefficients":
            offered = [over for over in catalogue.PENALTIES if scene.value_in_use(over)]
        self.setVisible(len(offered) > 1)
        self.offer({over: _(SWEEP_CHOICES[over]) for over in offered}, scene.swept_by(plot))


Tool = BestStepButton | RateChangeButton | SweepChoice


def tools_for(slot: str, controller: Controller, playback: Playback) -> list[Tool]:
    """Build the header controls for the card in this slot."""
    if slot == "loss":
        return [BestStepButton(controller, playback), RateChangeButton(controller, playback)]
    return [SweepChoice(controller)] if slot == "detail_tab" else []
