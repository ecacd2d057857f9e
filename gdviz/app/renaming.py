"""Asking for the figure's title and for a run's name."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QLineEdit, QWidget

from gdviz.app.controller import Controller
from gdviz.i18n import _
from gdviz.session.view import LONGEST_NAME, LONGEST_TITLE, one_line


def _ask(parent: QWidget, label: str, text: str, most: int, use: Callable[[str], None]) -> None:
    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("gdviz")
    dialog.setLabelText(label)
    dialog.setTextValue(text)
    if field := dialog.findChild(QLineEdit):
        field.setMaxLength(most)
    dialog.textValueSelected.connect(use)
    dialog.open()


def ask_title(parent: QWidget, controller: Controller) -> None:
    def use(title: str) -> None:
        controller.look(title=title)

    _ask(parent, _("Title. Leave it empty for none."), controller.view.title, LONGEST_TITLE, use)


def ask_name(parent: QWidget, controller: Controller) -> None:
    """For the current run."""
    study = controller.study
    label = _("Name of this run. Leave it empty to name it by its settings.")
    with controller.scene.in_notation():
        shown = study.labels()[study.focus]
    _ask(parent, label, shown, LONGEST_NAME, partial(_rename, controller, shown))


def _rename(controller: Controller, shown: str, name: str) -> None:
    study, names = controller.study, list(controller.study.names)
    if name != shown:  # or a label such as "rate 0.1" would outlast its rate
        names[study.focus] = one_line(name)
        controller.set_study(study.named(names))
