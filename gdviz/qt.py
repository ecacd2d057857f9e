"""Guards around Qt, which would abort the process for a missing display or library, or a Ctrl+C."""

import ctypes
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gdviz.errors import InputError
from gdviz.i18n import _

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

PLATFORM = "QT_QPA_PLATFORM"
ENDING = ("SIGINT", "SIGTERM", "SIGHUP")  # by name, since Windows has no SIGHUP
SEARCH_SYSTEM32 = 0x800  # a flag of LoadLibraryEx


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds Ctrl+C back until the end. Raised in Python that Qt calls, it is lost or crashes."""
    is_main = threading.current_thread() is threading.main_thread()
    handled = [n for n in signal.Signals if n.name in ENDING and callable(signal.getsignal(n))]
    held: list[int] = []
    usual = {n: signal.signal(n, lambda n, _frame: held.append(n)) for n in handled if is_main}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


def never_show_windows() -> None:
    """Elsewhere the usual platform needs no display, and is the one that knows the fonts."""
    if sys.platform == "linux":
        os.environ[PLATFORM] = "offscreen"


def application(needs_display: bool) -> "QApplication":
    """Uses the display if there is one even for an export, so that a window can follow it."""
    if sys.platform == "win32":
        _load_system_icu()
    try:
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise InputError(_missing_library(error)) from None
    app = QApplication.instance()
    problem = app.property("display problem") if app else _display_problem()
    if problem and needs_display:
        raise InputError(problem)
    if app is None:
        from gdviz.qt_application import Application

        app = Application(_platform_flags(problem))
        app.setProperty("display problem", problem)
    assert isinstance(app, QApplication)
    return app


def _load_system_icu() -> None:
    """Qt needs Windows' own icuuc.dll, and in a conda environment would find conda's first."""
    with suppress(OSError):  # importing Qt then says whether it was needed
        ctypes.CDLL("icuuc.dll", winmode=SEARCH_SYSTEM32)


def _missing_library(error: Exception) -> str:
    if sys.platform != "linux":
        return _("Qt could not be loaded: {error}\nInstall gdviz again.").format(error=error)
    return _(
        "Qt needs a system library that is missing: {error}\n"
        "On Debian or Ubuntu, scripts/run installs it; docs/using.md lists the packages."
    ).format(error=error)


def _platform_flags(display_problem: str | None) -> list[str]:
    if display_problem:
        return ["-platform", "offscreen"]
    return ["-platform", "xcb"] if _wants_wayland() and _needs_x() else []


def _wants_wayland() -> bool:
    if platform := os.environ.get(PLATFORM):
        return platform.startswith("wayland")
    return bool(os.environ.get("WAYLAND_DISPLAY"))


def _wayland_answers() -> bool:
    """The variable outlives its desktop, as in a tmux session after a logout."""
    folder = Path(os.environ.get("XDG_RUNTIME_DIR", ""))
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(str(folder / os.environ.get("WAYLAND_DISPLAY", "wayland-0")))
        except OSError:
            return False
    return True


def _needs_x() -> bool:
    if sys.platform != "linux":
        return False
    if _wants_wayland():
        return not _wayland_answers()
    return (os.environ.get(PLATFORM) or "xcb") == "xcb"


def _display_problem() -> str | None:
    if not _needs_x():
        return None
    no_display = _(
        "There is no display to open a window on (DISPLAY is {display}). Start gdviz from a desktop "
        "or with ssh -X, or use gdviz run and gdviz export, which need none."
    ).format(display=os.environ.get("DISPLAY") or _("not set"))
    if not os.environ.get("DISPLAY"):
        return no_display
    import PySide6

    try:
        for plugin in Path(PySide6.__file__).parent.glob("Qt/plugins/platforms/libqxcb.so"):
            ctypes.CDLL(str(plugin))
        xcb = ctypes.CDLL("libxcb.so.1")
    except OSError as error:
        return _missing_library(error)
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    if failed:
        xcb.xcb_disconnect(connection)
    # A good one stays open: some X servers reset when their last client leaves.
    return no_display if failed else None
