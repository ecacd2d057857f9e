"""Opening the window, and what a process needs while one is open."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdviz import i18n
from gdviz.files import saved
from gdviz.files.opening import Source, open_document, read_options
from gdviz.qt import application, seldom_collecting, uninterrupted
from gdviz.resources import ROOT

if TYPE_CHECKING:
    from gdviz.app.window import MainWindow

_open_windows: set["MainWindow"] = set()  # so that one stays open even if the caller drops it
_USUAL_SWITCH_INTERVAL = sys.getswitchinterval()


def launch(
    source: Source,
    settings: dict[str, Any],
    lesson: str | os.PathLike[str] | None,
    lang: str | None,
    block: bool,
) -> "MainWindow":
    i18n.set_language(lang or i18n.language())
    with seldom_collecting(), ExitStack() as on_failure:
        document, first_lesson = open_document(source, settings), None
        if lesson is not None:
            from gdviz.files import lessons

            first_lesson = lessons.load(lesson)
        with uninterrupted():
            window = _build(document, source, settings, lang)
            on_failure.callback(window.close)
            if first_lesson:
                window.tutor.begin(first_lesson)
            window.show()
        on_failure.pop_all()
    if block:
        _run_until_closed(window)
    return window


def _build(
    document: saved.Document, source: Source, settings: dict[str, Any], lang: str | None
) -> "MainWindow":
    application(needs_display=True)

    from PySide6.QtCore import QLocale, QSettings, QTimer
    from PySide6.QtGui import QIcon

    from gdviz.app import appearance
    from gdviz.app.window import MainWindow
    from gdviz.session.history import Origin

    memory = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "gdviz", "gdviz")
    chosen = lang or memory.value("language")
    appearance.speak(
        str(chosen)
        if chosen in i18n.LANGUAGES
        else i18n.closest_language(QLocale.system().uiLanguages()[0])
    )
    origin, path = Origin(), Path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.suffix.lower() == saved.SUFFIX:
        origin = Origin(path.resolve(), document.study)
    elif path:
        origin = Origin(table=(path.resolve(), read_options(settings)))
    window = MainWindow(document, origin, memory)
    # Loading the SVG plugin can wait until the plots are up.
    QTimer.singleShot(200, window, lambda: window.setWindowIcon(QIcon(str(ROOT / "icon.svg"))))
    if path:
        window.documents.remember(path)
    _open_windows.add(window)
    window.closed.connect(lambda: _forget(window))
    # By default the window would wait 5 ms for the worker each time it calls into Python.
    sys.setswitchinterval(0.0002)
    return window


def _forget(window: "MainWindow") -> None:
    _open_windows.discard(window)
    if not _open_windows:
        sys.setswitchinterval(_USUAL_SWITCH_INTERVAL)


def _run_until_closed(window: "MainWindow") -> None:
    from PySide6.QtCore import QEventLoop

    loop, usual_hook = QEventLoop(), sys.excepthook
    window.closed.connect(loop.quit)
    sys.excepthook = lambda _kind, error, _trace: window.report(error)
    gc.freeze()  # a full collection would otherwise walk every loaded module, and drop frames
    try:
        with _closing_on_interrupt(window):
            loop.exec()
    finally:
        gc.unfreeze()
        sys.excepthook = usual_hook


@contextmanager
def _closing_on_interrupt(window: "MainWindow") -> Iterator[None]:
    """Python handles Ctrl+C only when it runs, so a socket wakes the idle event loop."""
    from PySide6.QtCore import QSocketNotifier, QTimer

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: reader.recv(64))
        usual_socket = signal.set_wakeup_fd(writer.fileno())
        usual_handler = signal.signal(
            signal.SIGINT, lambda *_signal: QTimer.singleShot(0, window.close)
        )
        try:
            yield
        finally:
            notifier.setEnabled(False)
            signal.signal(signal.SIGINT, usual_handler)
            signal.set_wakeup_fd(usual_socket)
