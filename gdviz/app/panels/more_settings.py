"""The settings that are folded away, in groups under quiet headings."""

from PySide6.QtWidgets import QWidget

from gdviz.app.controller import Controller
from gdviz.app.panels.control import is_relevant
from gdviz.app.panels.controls import MAIN, Controls
from gdviz.app.panels.widgets import column, label
from gdviz.engine.experiment.choices import TRANSFORM_SETTINGS, with_constants
from gdviz.engine.experiment.settings import SPECS
from gdviz.i18n import N_, _
from gdviz.plots.theme import Theme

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
