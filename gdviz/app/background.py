"""Slow work off the GUI thread: a worker on a QThread, and a loader that shows its progress."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from PySide6.QtCore import QEventLoop, QObject, Qt, QThread, QTimer, Signal
from PySide6.QtWidgets import QProgressDialog, QWidget

from gdviz.engine.caching import cache_in_use
from gdviz.i18n import _
from gdviz.session.worker import Worker

ReportShare = Callable[[float], None]  # called with the fraction of the work that is done
Work = Callable[[ReportShare], Any]
PROGRESS_MAXIMUM = 1000  # the value of a full progress bar
DIALOG_DELAY = 400  # milliseconds; quicker work shows no progress dialog


class _Thread(QThread):
    """The QThread of a worker. Whatever `delivered` carries reaches `receive` on the GUI thread."""

    delivered = Signal(int, object)

    def __init__(self, parent: QObject, receive: Callable[[int, Any], None]) -> None:
        super().__init__(parent)
        self._receive = receive
        self.delivered.connect(self._arrive, Qt.ConnectionType.QueuedConnection)

    def begin(self, work: Callable[[], None]) -> Callable[[], object]:
        """Start `work` on this thread, and return a function that waits for it to end."""
        self._work = work
        self.start()
        return self.wait

    def run(self) -> None:
        self._work()

    def _arrive(self, number: int, result: object) -> None:
        self._receive(number, result)


class QtWorker(Worker):
    """A worker on a QThread, which calls `receive` on the GUI thread with each job's results."""

    def __init__(
        self, parent: QObject, receive: Callable[[int, Any], None], patience: float = 0.0
    ) -> None:
        thread = _Thread(parent, receive)
        super().__init__(thread.delivered.emit, thread.begin, patience)


def progress_dialog(parent: QWidget, text: str, cancelled: Callable[[], Any]) -> QProgressDialog:
    """Make a progress dialog with a Cancel button. It appears only if the work takes a while."""
    dialog = QProgressDialog(
        text, _("Cancel"), 0, PROGRESS_MAXIMUM, parent, minimumDuration=DIALOG_DELAY
    )
    dialog.setWindowTitle("gdviz")
    dialog.setAutoReset(False)
    dialog.canceled.connect(cancelled)
    dialog.setValue(0)
    return dialog


def dismiss(dialog: QProgressDialog) -> None:
    """Close and delete a progress dialog, without calling its cancel function."""
    dialog.canceled.disconnect()
    dialog.reset()
    dialog.deleteLater()


class _Done(NamedTuple):
    """A job's final result, wrapped to tell it from a report of progress or an exception."""

    result: Any


class Loader(QObject):
    """Runs one slow task at a time on another thread, with a busy cursor and a progress dialog.

    `ended` is emitted when the task finishes, fails or is cancelled.
    """

    ended = Signal()

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._cache = cache_in_use()  # the cache of the window that is being built
        self._window = window
        self._worker = QtWorker(self, self._receive)
        self._dialog: QProgressDialog | None = None

    @property
    def busy(self) -> bool:
        return self._dialog is not None

    def load(
        self, work: Work, done: Callable[[Any], Any], failed: Callable[[Exception], Any]
    ) -> None:
        """Start `work`, and cancel any task that is still running.

        Its result goes to `done`, or its exception to `failed`. Both are called on the GUI thread.
        """
        self.cancel()
        self._done, self._failed = done, failed
        self._dialog = progress_dialog(self._window, _("Working…"), self.cancel)
        self._window.setCursor(Qt.CursorShape.BusyCursor)
        number = self._worker.newest + 1

        def job() -> Iterator[object]:
            with self._cache.in_use():
                result = work(lambda share: self._worker.deliver(number, float(share)))
            yield _Done(result)

        self._worker.submit(job)

    def finish(self, work: Work) -> bool:
        """Run `work` and wait for it. Raise what it raised, or return False if it was cancelled."""
        results: list[Any] = []
        errors: list[Exception] = []
        self.load(work, results.append, errors.append)
        self.wait()
        if errors:
            raise errors[0]
        return bool(results)

    def wait(self, most_seconds: float | None = None) -> None:
        """Wait until the task ends, or for `most_seconds` if that is sooner.

        The window goes on painting meanwhile, but takes no input.
        """
        loop = QEventLoop()
        self.ended.connect(loop.quit)
        if most_seconds is not None:
            QTimer.singleShot(round(1000 * most_seconds), loop, loop.quit)
        if self.busy:
            loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)

    def cancel(self) -> None:
        self._worker.submit(None)
        if self._dialog:
            dismiss(self._dialog)
            self._dialog = None
            self._window.unsetCursor()
            self.ended.emit()

    def stop(self) -> None:
        """Cancel the task, and end the thread for good."""
        self.cancel()
        self._worker.stop()

    def _receive(self, number: int, result: Any) -> None:
        if number != self._worker.newest or self._dialog is None:
            return
        if isinstance(result, float):
            self._dialog.setValue(int(result * (PROGRESS_MAXIMUM - 1)))
            return
        self.cancel()
        if isinstance(result, _Done):
            self._done(result.result)
        else:
            self._failed(result)
