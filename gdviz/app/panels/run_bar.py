"""The compared runs: a legend whose entries choose the run that the controls change."""

from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QToolButton, QWidget

from gdviz.app.controller import Controller
from gdviz.app.panels.widgets import STRETCH, explain, row, tool
from gdviz.i18n import _
from gdviz.plots import legend
from gdviz.plots.canvas import Canvas
from gdviz.plots.theme import SHAPES, Theme
from gdviz.session.study import Study
from gdviz.teaching import wording


def _sample(theme: Theme, index: int) -> QIcon:
    pixmap = QPixmap(80, 56)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.scale(4, 4)
        canvas = Canvas(painter, theme, "picture", QRectF(0, 0, 20, 14), {})
        legend.draw_sample(canvas, 0, 7, legend.Key("", theme.runs[index], f"line+{SHAPES[index]}"))
    return QIcon(pixmap)


class RunBar(QWidget):
    def __init__(self, controller: Controller, theme: Theme, scale: float) -> None:
        super().__init__()
        self._controller = controller
        self._entries: list[QWidget] = []
        self.chips: list[QToolButton] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(0)
        self._grid.setColumnStretch(4, 1)
        self._theme, self._scale = theme, scale
        controller.arrived.connect(self.refresh)

    def _add_entries(self, count: int) -> None:
        theme, scale = self._theme, self._scale
        for index in range(len(self.chips), count):
            chip = tool(
                _("run {number}").format(number=index + 1),
                partial(self._focus, index),
                checkable=True,
            )
            chip.setIcon(_sample(theme, index))
            chip.setIconSize(QSize(20, 14) * scale)
            chip.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            chip.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
            chip.setMinimumWidth(50)
            remove = tool("×", partial(self._remove, index))
            explain(remove, _("Remove run {number}").format(number=index + 1))
            entry = QWidget(self)
            entry.setLayout(row(chip, remove, STRETCH, spacing=0))
            self._grid.addWidget(entry, *divmod(index, 4))
            self._entries.append(entry)
            self.chips.append(chip)

    def _focus(self, index: int, _checked: bool) -> None:
        experiments = self._controller.study.experiments
        self._controller.set_study(Study(experiments, min(index, len(experiments) - 1)))
        self.refresh()

    def _remove(self, index: int, _checked: bool) -> None:
        study = self._controller.study
        if len(study.experiments) > max(index, 1):
            self._controller.set_study(study.without(index))

    def refresh(self) -> None:
        scene, findings = self._controller.scene, self._controller.findings
        self.setVisible(scene.comparing)
        if not scene.comparing:
            return
        self._add_entries(len(scene.runs))
        for index, (entry, chip) in enumerate(zip(self._entries, self.chips, strict=True)):
            entry.setVisible(index < len(scene.runs))
            if index < len(scene.runs):
                text = scene.labels[index]
                chip.setText(text.replace("&", "&&"))
                chip.setChecked(index == scene.study.focus)
                status = f"{_(wording.STATUS[findings.statuses[index]])}. " if findings else ""
                explain(
                    chip,
                    text,
                    f"{text}: {status}{_('Click to change this run with the controls.')}",
                )
