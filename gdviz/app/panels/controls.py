"""The controls of many settings together: derived from their declarations, grouped, or in one row."""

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
    Typed,
    is_relevant,
)
from gdviz.app.panels.sliders import RateControl, SliderControl
from gdviz.app.widgets import column, label, row
from gdviz.engine.experiment.choices import TRANSFORM_SETTINGS, with_constants
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.i18n import N_, _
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
    return Chooser if SPECS[name].choices else SliderControl if SPECS[name].slider else Typed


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


ELSEWHERE = (*MAIN, "samples", "dataset", "function")
METHOD = N_("METHOD")  # it also takes every setting that no group names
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


def _names_under(heading: str) -> list[str]:
    names = list(GROUPS[heading])
    if heading == METHOD:
        placed = set(ELSEWHERE).union(*GROUPS.values())
        names += [name for name in SPECS if name not in placed]
    return names


class MoreSettings(QWidget):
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
    def __init__(self, controller: Controller, theme: Theme, scale: float) -> None:
        super().__init__()
        layout = row(spacing=round(14 * scale))
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        column = Controls(list(MAIN), controller, theme, scale)
        for control in column.findChildren(Control):
            layout.addWidget(control, 3 if control.name == "lr" else 2, Qt.AlignmentFlag.AlignTop)
            control.refresh()
