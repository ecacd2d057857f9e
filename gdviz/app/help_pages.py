"""What the Help menu opens."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QMessageBox, QTextBrowser, QWidget

from gdviz.app import gestures
from gdviz.app.panels.widgets import column, message_box
from gdviz.engine.data.built_in import SAMPLES
from gdviz.i18n import _


def show_shortcuts(window: QWidget) -> None:
    native = QKeySequence.SequenceFormat.NativeText
    lines = [
        (" / ".join(keys.toString(native) for keys in action.shortcuts()), action.text())
        for action in window.actions()
        if action.shortcuts()
    ]
    lines += [
        ("Tab", _("Go to the next control")),
        ("Up / Down", _("Move the slider that has the focus")),
        ("Enter", _("Press the button that has the focus")),
        (_("Data"), f"{_(gestures.DragLine.hint)} {_(gestures.EditPoints.hint)}"),
        (_("Map"), _(gestures.SetStart.hint)),
        (_("3-D"), _(gestures.Turn.hint)),
        (_("Loss"), _(gestures.Scrub.hint)),
        (_("Sweep"), _(gestures.PickRate.hint)),
    ]
    cells = "".join(
        f"<tr><td><b>{escape(keys)}</b></td><td>{escape(text)}</td></tr>" for keys, text in lines
    )
    dialog, page = QDialog(window), QTextBrowser()
    page.setHtml(f"<table cellpadding=3>{cells}</table>")
    page.setAccessibleName(_("Keys and mouse"))
    dialog.setWindowTitle(_("Keys and mouse"))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(page))
    dialog.resize(560, 620)
    dialog.show()


def show_about(window: QWidget) -> None:
    from importlib.metadata import version

    lines = [f"gdviz {version('gdviz')}", _("Gradient descent, made visible. MIT licence."), ""]
    lines += [f"{_(sample.label)}. {_(sample.credit)}" for sample in SAMPLES.values()]
    box = message_box(window, "\n".join(lines))
    box.setIcon(QMessageBox.Icon.Information)
    box.open()
