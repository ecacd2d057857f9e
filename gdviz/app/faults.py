"""Tells the user that something went wrong, be it their input or a fault in an event handler."""

import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from PySide6.QtWidgets import QMessageBox, QWidget

from gdviz.app.widgets import message_box
from gdviz.errors import InputError
from gdviz.i18n import _


def complain(window: QWidget, error: BaseException) -> None:
    """Bad input gets its own message. Anything else is a fault in gdviz, shown one at a time."""
    if isinstance(error, InputError):
        message_box(window, str(error)).open()
        return
    details = "".join(traceback.format_exception(error))
    print(details, file=sys.stderr)
    if not window.findChild(QMessageBox, "fault"):
        text = _("Something went wrong inside gdviz. Your work is still here, and you can save it.")
        box = message_box(window, f"{text}\n\n{error!r}"[:600], details)
        box.setObjectName("fault")
        box.open()


Arguments = ParamSpec("Arguments")


def reporting(handler: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Qt shows and resizes many widgets in one call. An exception left pending there can crash it."""

    @wraps(handler)
    def handle(*arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        try:
            handler(*arguments, **named)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)

    return handle
