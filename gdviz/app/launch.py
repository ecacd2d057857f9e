"""Opening the window, and waiting until it is closed."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdviz import i18n
from gdviz.app.own_loop import check_history
from gdviz.engine.caching import Cache
from gdviz.engine.data.columns import SuspectedCodes
from gdviz.errors import InputError
from gdviz.files import saved
from gdviz.files.atomic import Stamp, file_stamp
from gdviz.files.opening import READ_OPTION_NAMES, Source, open_document, read_options
from gdviz.files.tables import ReadOptions
from gdviz.i18n import _
from gdviz.qt import application, uninterrupted
from gdviz.resources import ROOT
from gdviz.session.study import Document
from gdviz.session.undo import Origin

if TYPE_CHECKING:
    from gdviz.app.window import MainWindow

# Seconds to wait for a lesson's first step. If it takes longer, the window opens before it.
FIRST_STEP_WAIT = 0.3
_open_windows: set["MainWindow"] = set()  # so that one stays open even if the caller drops it


def open_window(
    data: Source,
    settings: dict[str, Any],
    lesson: str | os.PathLike[str] | None,
    lang: str | None,
    history: Any = None,
) -> "MainWindow":
    """Open a window on this data with these settings, and return it without waiting.

    It can start in a lesson, or with the check of a learner's own `history`, but not both.
    """
    i18n.set_language(lang or i18n.language())
    path = Path(data).resolve() if isinstance(data, str | os.PathLike) else None
    is_saved = path is not None and Path(str(data)).suffix.lower() == saved.SUFFIX
    origin = _table_origin(path, settings) if path and not is_saved else Origin()
    stamp = file_stamp(path) if path else None  # before it is read, in case it changes meanwhile
    with Cache().in_use(), ExitStack() as on_failure:  # each window is a session of its own
        if history is None:
            document = open_document(data, settings)
        elif lesson is None:
            document, origin = check_history(history, data, settings, origin)
        else:
            raise InputError(_("A history does not go with a lesson."))
        first_lesson = None
        if lesson is not None:
            from gdviz.lessons import loading

            first_lesson = loading.load(lesson)
        with uninterrupted():
            window = _build_window(document, origin, lang)
            on_failure.callback(window.shut_down)
            if path and not settings.get("y_from"):
                window.parts.preferences.add_recent_file(path)
            if path and is_saved and history is None:
                _link_to_file(window, path, stamp, settings)
            if first_lesson:
                window.parts.tutor.go_to(first_lesson)
                window.parts.tutor.loader.wait(FIRST_STEP_WAIT)
            window.show()
        on_failure.pop_all()
    return window


def ask_about_codes(suspected: SuspectedCodes) -> str | None:
    """Ask whether suspicious numbers in a table, such as -999, stand for missing values.

    Return the value for the `missing` reading option, or None if the user cancels.
    """
    application(needs_display=True)

    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QAbstractButton, QMessageBox

    from gdviz.app import appearance
    from gdviz.app.widgets import message_box

    appearance.switch_language(i18n.language())
    box = message_box(None, suspected.finding)
    answers: dict[QAbstractButton, str] = {}
    for text, missing in ((_("Leave them out"), suspected.codes), (_("They are data"), "none")):
        button = box.addButton(text, QMessageBox.ButtonRole.AcceptRole)
        answers[button] = missing
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)  # it holds the answer
    box.exec()
    return answers.get(box.clickedButton())


def _table_origin(path: Path, settings: dict[str, Any]) -> Origin:
    """Record which file a table came from and how it was read, so that it can be read again."""
    reading = asdict(read_options(settings))
    if reading["y_from"]:
        reading["y_from"] = str(Path(reading["y_from"]).resolve())
    return Origin(path, reading)


def _link_to_file(window: "MainWindow", path: Path, stamp: Stamp, settings: dict[str, Any]) -> None:
    """Make a saved file the one that this window saves to, if the window shows its experiment.

    Settings given along with the file count as unsaved changes to it. Other data makes a new
    experiment, which is not linked.
    """
    given = {
        name
        for name, value in settings.items()
        if value is not None and name not in READ_OPTION_NAMES
    }
    if given & {"dataset", "function"} or read_options(settings) != ReadOptions():
        return
    window.parts.documents.link_to(path, stamp, is_changed=bool(given))


def _build_window(document: Document, origin: Origin, lang: str | None) -> "MainWindow":
    """Create the main window, and the Qt application if there is none. The window is not shown."""
    app = application(needs_display=True)

    from PySide6.QtCore import QTimer
    from PySide6.QtGui import QIcon

    from gdviz.app import appearance
    from gdviz.app.preferences import Preferences
    from gdviz.app.window import MainWindow
    from gdviz.qt_application import Application

    preferences = Preferences()
    appearance.switch_language(lang or preferences.language)
    window = MainWindow(document, origin, preferences)
    # Loading the SVG plugin can wait until the plots are up.
    QTimer.singleShot(200, window, lambda: window.setWindowIcon(QIcon(str(ROOT / "icon.svg"))))
    if isinstance(app, Application):
        app.file_opened.connect(window.open_files)
        window.closed.connect(lambda: app.file_opened.disconnect(window.open_files))
    _open_windows.add(window)
    window.closed.connect(lambda: _open_windows.discard(window))
    return window


def run_until_closed(window: "MainWindow", on_signals: Mapping[int, Callable[[], Any]]) -> None:
    """Run the event loop until the window is closed.

    Meanwhile the window reports uncaught exceptions, and each operating-system signal in
    `on_signals` calls its function.
    """
    from PySide6.QtCore import QEventLoop

    loop, usual_hook = QEventLoop(), sys.excepthook
    window.closed.connect(loop.quit)
    sys.excepthook = lambda _kind, error, _trace: window.report(error)
    try:
        with _handling_signals(on_signals):
            loop.exec()
    finally:
        sys.excepthook = usual_hook


@contextmanager
def _handling_signals(on_signals: Mapping[int, Callable[[], Any]]) -> Iterator[None]:
    """Call each signal's function from the event loop, for the length of the `with` block.

    Python handles a signal only while Python code runs, so a socket wakes the idle event loop. Only
    the main thread can handle signals; on any other this does nothing.
    """
    from PySide6.QtCore import QSocketNotifier, QTimer

    def handle(number: int, _frame: object) -> None:
        QTimer.singleShot(0, on_signals[number])

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: reader.recv(64))
        usual_socket = signal.set_wakeup_fd(writer.fileno())
        usual_handlers = {number: signal.signal(number, handle) for number in on_signals}
        try:
            yield
        finally:
            notifier.setEnabled(False)
            for number, handler in usual_handlers.items():
                signal.signal(number, handler)
            signal.set_wakeup_fd(usual_socket)
