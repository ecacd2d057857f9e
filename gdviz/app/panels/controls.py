"""A control for each setting, derived from its declaration."""

from PySide6.QtWidgets import QWidget

from gdviz.app.controller import Controller
from gdviz.app.panels.control import (
    Chooser,
    Control,
    LossChooser,
    OptimizerChooser,
    ScalingChooser,
    StartControl,
    Switch,
    Typed,
)
from gdviz.app.panels.formulas import ModelControl
from gdviz.app.panels.sliders import RateControl, Slid
from gdviz.app.panels.widgets import column
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.plots.theme import Theme

MAIN = ("lr", "batch_size", "epochs", "noise")
SPECIAL: dict[str, type[Control]] = {
    "lr": RateControl,
    "init": StartControl,
    "scaling": ScalingChooser,
    "model": ModelControl,
    "loss": LossChooser,
    "optimizer": OptimizerChooser,
}


def _kind(name: str) -> type[Control]:
    if name in SPECIAL:
        return SPECIAL[name]
    if Settings.model_fields[name].annotation is bool:
        return Switch
    return Chooser if SPECS[name].choices else Slid if SPECS[name].slider else Typed


class Controls(QWidget):
    def __init__(
        self,
        names: list[str],
        controller: Controller,
        theme: Theme,
        scale: float = 1.0,
    ) -> None:
        super().__init__()
        controls = [_kind(name)(name, controller, theme, scale) for name in names]
        self.setLayout(column(*controls, spacing=round(5 * scale**3)))
        for control in controls:
            control.refresh()
