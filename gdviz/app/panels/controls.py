"""Groups of controls: a column of them, the sections of "More settings", and the presenter bar.

The kind of each control follows from its setting's declaration.
"""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from gdviz.app.controller import Controller
from gdviz.app.panels.control import (
    Chooser,
    Control,
    LossChooser,
    ModelControl,
    OptimizerChooser,
    ScalingChooser,
    StartControl,
    Switch,
    TextControl,
    is_relevant,
)
from gdviz.app.panels.sliders import RateControl, SliderControl
from gdviz.app.widgets import column, label, row
from gdviz.engine.experiment.choices import TRANSFORM_SETTINGS, with_constants
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.i18n import N_, _
from gdviz.plots.theme import Theme

# The settings whose controls are in view without unfolding, and in presenter mode.
MAIN = ("lr", "batch_size", "epochs", "noise")
# The settings that have a control class of their own.
SPECIAL_CONTROLS: dict[str, type[Control]] = {
    "lr": RateControl,
    "init": StartControl,
    "scaling": ScalingChooser,
    "model": ModelControl,
    "loss": LossChooser,
    "optimizer": OptimizerChooser,
}
# The settings whose controls are outside "More settings".
SHOWN_ELSEWHERE = (*MAIN, "samples", "dataset", "function")
METHOD = N_("METHOD")  # this group also takes every setting that no group names
# The headings of "More settings", each with its settings.
GROUPS = {
    N_("MODEL"): ["model", "degree", "bias", *with_constants("loss"), "l2", "l1", "holdout"],
    METHOD: [
        "optimizer",
        *sorted(with_constants("optimizer")[1:]),
        "hessian",
        *with_constants("line_search"),
    ],
    N_("RATE OVER TIME"): [*with_constants("schedule"), "warmup", "rate_from"],
    N_("START AND GRADIENT"): [
        "scaling",
        "init",
        "gradient",
        "dx",
        "svrg",
        *TRANSFORM_SETTINGS,
    ],
    N_("DATA AND CHANCE"): ["domain", "true_params", "x_mean", "x_spread", "seed", "shuffle"],
}


def _control_class(name: str) -> type[Control]:
    """The class of control for the named setting."""
    if name in SPECIAL_CONTROLS:
        return SPECIAL_CONTROLS[name]
    if Settings.model_fields[name].annotation is bool:
        return Switch
    if SPECS[name].choices:
        return Chooser
    return SliderControl if SPECS[name].slider else TextControl


class Controls(QWidget):
    """A column with a control for each of the named settings."""

    def __init__(
        self,
        names: list[str],
        controller: Controller,
        theme: Theme,
        scale: float = 1.0,
    ) -> None:
        super().__init__()
        controls = [_control_class(name)(name, controller, theme, scale) for name in names]
        self.setLayout(column(*controls, spacing=round(5 * scale**3)))
        for control in controls:
            control.refresh()


def _names_under(heading: str) -> list[str]:
    """The settings under one heading of "More settings"."""
    names = list(GROUPS[heading])
    if heading == METHOD:
        placed = set(SHOWN_ELSEWHERE).union(*GROUPS.values())
        names += [name for name in SPECS if name not in placed]
    return names


class MoreSettings(QWidget):
    """The controls of all the less common settings, under headings. An empty group is hidden."""

    def __init__(self, controller: Controller, theme: Theme) -> None:
        super().__init__()
        self._controller = controller
        self._groups: list[tuple[QWidget, list[str]]] = []
        for heading in GROUPS:
            group, names = QWidget(), _names_under(heading)
            group.setLayout(
                column(label(_(heading), "heading"), Controls(names, controller, theme))
            )
            self._groups.append((group, names))
        self.setLayout(column(*(group for group, _names in self._groups), spacing=12))
        controller.wanted.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        experiment = self._controller.study.current
        for group, names in self._groups:
            group.setVisible(any(is_relevant(name, experiment) for name in names))


class PresenterBar(QWidget):
    """The main controls in one row, for presenter mode."""

    def __init__(self, controller: Controller, theme: Theme, scale: float) -> None:
        super().__init__()
        layout = row(spacing=round(14 * scale))
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        controls = Controls(list(MAIN), controller, theme, scale)
        for control in controls.findChildren(Control):
            layout.addWidget(control, 3 if control.name == "lr" else 2, Qt.AlignmentFlag.AlignTop)
            control.refresh()
