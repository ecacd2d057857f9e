"""The bar that lists the compared runs, and the dialogs that name a run or title the plots."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from gdviz.app.controller import Controller
from gdviz.app.faults import reports_exceptions
from gdviz.app.widgets import ask_text, row, set_help, tool_button
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots import legend
from gdviz.plots.geometry import Rect
from gdviz.plots.text import wrapped
from gdviz.plots.theme import SHAPES, Theme
from gdviz.render.qt import Canvas
from gdviz.session.view import LONGEST_NAME, LONGEST_TITLE, clean_label


def ask_title(parent: QWidget, controller: Controller) -> None:
    """Ask for the title to show above the plots."""

    def use(title: str) -> None:
        controller.look(title=title)

    ask_text(
        parent, _("Title. Leave it empty for none."), controller.view.title, LONGEST_TITLE, use
    )


def ask_name(parent: QWidget, controller: Controller) -> None:
    """Ask for a name for the current run."""
    study = controller.study
    label = _("Name of this run. Leave it empty to name it by its settings.")
    with controller.scene.in_notation():
        shown = study.labels()[study.focus]
    ask_text(parent, label, shown, LONGEST_NAME, partial(_rename, controller, shown))


def _rename(controller: Controller, shown: str, name: str) -> None:
    """Name the current run, unless the user left the label that was `shown` as it was."""
    study, names = controller.study, list(controller.study.names)
    if name != shown:  # or a label such as "rate 0.1" would outlast its rate
        names[study.focus] = clean_label(name)
        controller.set_study(study.named(names))


def _legend_icon(theme: Theme, index: int) -> QIcon:
    """An icon of the line and marker with which plots draw the run at this index."""
    pixmap = QPixmap(80, 56)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.scale(4, 4)
        canvas = Canvas(painter, theme, "picture", Rect(0, 0, 20, 14), {})
        legend.draw_sample(
            canvas, 0, 7, legend.LegendEntry("", theme.runs[index], f"line+{SHAPES[index]}")
        )
    return QIcon(pixmap)


class RunBar(QWidget):
    """A legend of the compared runs. A click on an entry picks the run that the controls change.

    It is hidden while there is only one run.
    """

    def __init__(self, controller: Controller, theme: Theme, scale: float) -> None:
        super().__init__()
        self._controller, self._theme, self._scale = controller, theme, scale
        self._entries: list[QWidget] = []
        self.chips: list[QToolButton] = []
        self._laid_out_for: object = None
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.rename = tool_button(_("Rename…"), lambda _on: ask_name(self.window(), controller))
        set_help(self.rename, _("Rename…"), _("Give the current run a name of your own."))
        split_help = _("Show each run in a panel of its own.")
        self.split = tool_button(_("Split"), lambda on: controller.look(split=on), split_help, True)
        self._tools = QWidget(self)
        self._tools.setLayout(row(self.rename, self.split, spacing=2))
        controller.arrived.connect(self.refresh)
        controller.wanted.connect(self._show_split)

    @reports_exceptions
    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._lay_out()

    def _show_split(self) -> None:
        if self.split.isChecked() != self._controller.view.split:
            self.split.setChecked(self._controller.view.split)
        self._lay_out()

    def _lay_out(self) -> None:
        """Place the entries from left to right, starting a new line when one is full.

        Names are never cut: a name that is too long for the bar is wrapped.
        """
        scene, room = self._controller.scene, self.width()
        state = scene.labels, room, scene.view.split
        if state == self._laid_out_for or not 1 < len(scene.runs) <= len(self.chips):
            return
        self._laid_out_for = state
        for index, text in enumerate(scene.labels[: len(scene.runs)]):
            chip = self.chips[index]
            chip.ensurePolished()
            lines = wrapped(text, room - 100 * self._scale, chip.fontInfo().pixelSize(), True)
            chip.setText("\n".join(lines).replace("&", "&&"))
            # Split runs are told apart by their panels, and not by colour.
            chip.setIcon(QIcon() if scene.view.split else _legend_icon(self._theme, index))
        x = y = height = 0
        for widget in (*self._entries[: len(scene.runs)], self._tools):
            size = widget.sizeHint()
            if x and x + size.width() > room:
                x, y, height = 0, y + height, 0
            left = room - size.width() if widget is self._tools else x
            widget.setGeometry(left, y, size.width(), size.height())
            x, height = x + size.width() + 2, max(height, size.height())
        self.setFixedHeight(y + height)

    def _add_entries(self, count: int) -> None:
        """Create entries until there are `count`. Each has a run's button and one to remove it."""
        for index in range(len(self.chips), count):
            chip = tool_button(
                _("run {number}").format(number=index + 1),
                partial(self._focus, index),
                checkable=True,
            )
            chip.setIconSize(QSize(20, 14) * self._scale)
            chip.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            remove = tool_button("×", partial(self._remove, index))
            set_help(remove, _("Remove run {number}").format(number=index + 1))
            entry = QWidget(self)
            entry.setLayout(row(chip, remove, spacing=0))
            self._entries.append(entry)
            self.chips.append(chip)

    def _focus(self, index: int, _checked: bool) -> None:
        """Make the run at this index the current one."""
        study = self._controller.study
        self._controller.set_study(replace(study, focus=min(index, len(study.experiments) - 1)))
        self.refresh()

    def _remove(self, index: int, _checked: bool) -> None:
        study = self._controller.study
        if len(study.experiments) > max(index, 1):
            self._controller.remove_run(index)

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
                chip.setChecked(index == scene.study.focus)
                status = f"{_(wording.STATUS[findings.statuses[index]])}. " if findings else ""
                set_help(
                    chip,
                    text,
                    f"{text}: {status}{_('Click to change this run with the controls.')}",
                )
        self._show_split()
