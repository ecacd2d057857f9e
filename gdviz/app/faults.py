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

LONGEST_MESSAGE = 600  # characters; the box's details hold the whole traceback
Arguments = ParamSpec("Arguments")


def show_error(window: QWidget, error: BaseException) -> None:
    """Show an error in a message box.

    An InputError shows just its message. Anything else is a fault in gdviz: its traceback is
    printed and added to the box, and only one such box is open at a time.
    """
    if isinstance(error, InputError):
        message_box(window, str(error)).open()
        return
    details = "".join(traceback.format_exception(error))
    print(details, file=sys.stderr)
    if not window.findChild(QMessageBox, "fault"):
        text = _("Something went wrong inside gdviz. Your work is still here, and you can save it.")
        box = message_box(window, f"{text}\n\n{error!r}"[:LONGEST_MESSAGE], details)
        box.setObjectName("fault")
        box.open()


def reports_exceptions(handler: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Decorate a Qt event handler, so that its exceptions go straight to `sys.excepthook`.

    Qt shows and resizes many widgets in one call, and an exception left pending there can crash it.
    """

    @wraps(handler)
    def handle(*arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        try:
            handler(*arguments, **named)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)

    return handle
