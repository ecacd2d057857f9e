"""Slow work off the GUI thread: a worker on a QThread, and a loader that shows its progress."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from PySide6.QtCore import QEventLoop, QObject, Qt, QThread, QTimer, Signal
from PySide6.QtWidgets import QProgressDialog, QWidget

from gdviz.engine.caching import cache_in_use
from gdviz.i18n import _
from gdviz.session.worker import Worker


class _Thread(QThread):
    delivered = Signal(int, object)

    def __init__(self, parent: QObject, receive: Callable[[int, Any], None]) -> None:
        super().__init__(parent)
        self._receive = receive
        self.delivered.connect(self._arrive, Qt.ConnectionType.QueuedConnection)

    def begin(self, work: Callable[[], None]) -> Callable[[], object]:
        self._work = work
        self.start()
        return self.wait

    def run(self) -> None:
        self._work()

    def _arrive(self, number: int, result: object) -> None:
        self._receive(number, result)


class QtWorker(Worker):
    def __init__(
        self, parent: QObject, receive: Callable[[int, Any], None], patience: float = 0.0
    ) -> None:
        thread = _Thread(parent, receive)
        super().__init__(thread.delivered.emit, thread.begin, patience)


ReportShare = Callable[[float], None]  # it is told the share of the work that is done
Work = Callable[[ReportShare], Any]
NOTCHES = 1000


def progress_dialog(parent: QWidget, text: str, cancelled: Callable[[], Any]) -> QProgressDialog:
    dialog = QProgressDialog(text, _("Cancel"), 0, NOTCHES, parent, minimumDuration=400)
    dialog.setWindowTitle("gdviz")
    dialog.setAutoReset(False)
    dialog.canceled.connect(cancelled)
    dialog.setValue(0)
    return dialog


def dismiss(dialog: QProgressDialog) -> None:
    dialog.canceled.disconnect()
    dialog.reset()
    dialog.deleteLater()


class _Done(NamedTuple):
    result: Any


class Loader(QObject):
    ended = Signal()

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._cache = cache_in_use()  # its window's, which is being built
        self._window = window
        self._worker = QtWorker(self, self._receive)
        self._dialog: QProgressDialog | None = None

    @property
    def busy(self) -> bool:
        return self._dialog is not None

    def load(
        self, work: Work, done: Callable[[Any], Any], failed: Callable[[Exception], Any]
    ) -> None:
        """The newest request wins. `done` and `failed` are called on the GUI thread."""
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
        """Waits for the work, and raises what it raised. Returns False if it was cancelled."""
        results: list[Any] = []
        errors: list[Exception] = []
        self.load(work, results.append, errors.append)
        self.wait()
        if errors:
            raise errors[0]
        return bool(results)

    def wait(self, most_seconds: float | None = None) -> None:
        """The window goes on painting meanwhile, but takes no input."""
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
        self.cancel()
        self._worker.stop()

    def _receive(self, number: int, result: Any) -> None:
        if number != self._worker.newest or self._dialog is None:
            return
        if isinstance(result, float):
            self._dialog.setValue(int(result * (NOTCHES - 1)))
            return
        self.cancel()
        if isinstance(result, _Done):
            self._done(result.result)
        else:
            self._failed(result)
