"""A box to tick for each plot that a figure may have."""

from collections.abc import Collection

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from gdviz.i18n import _
from gdviz.session.scene import Scene
from gdviz.session.view import PLOTS, SLOTS


class PlotChoice(QWidget):
    changed = Signal()

    def __init__(self, scene: Scene, ticked: Collection[str]) -> None:
        super().__init__()
        self.setAccessibleName(_("Plots"))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        self.boxes: dict[str, QCheckBox] = {}
        offered = [name for names in SLOTS.values() for name in names if scene.offers(name)]
        for index, name in enumerate(offered):
            box = self.boxes[name] = QCheckBox(_(PLOTS[name]))
            box.setAccessibleName(_(PLOTS[name]))
            box.setChecked(name in ticked)
            box.toggled.connect(self.changed)
            grid.addWidget(box, *divmod(index, 2))

    @property
    def value(self) -> str:
        return ",".join(name for name, box in self.boxes.items() if box.isChecked())
