"""Slow work on files, off the GUI thread, with a progress dialog if it lasts."""

from collections.abc import Callable, Iterator
from typing import Any

from PySide6.QtCore import QEventLoop, QObject, Qt
from PySide6.QtWidgets import QProgressDialog, QWidget

from gdviz.i18n import _
from gdviz.session.worker import Worker

Work = Callable[[Callable[[float], None]], Any]  # it is given a function to report its share done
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


class Loader(QObject):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._worker = Worker(self)
        self._worker.produced.connect(self._receive)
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
            yield (work(lambda share: self._worker.produced.emit(number, float(share))),)

        self._worker.submit(job)

    def finish(self, work: Work) -> None:
        """Returns when the work is done, or raises what it raised. The window goes on painting."""
        loop, errors = QEventLoop(), []

        def failed(error: Exception) -> None:
            errors.append(error)
            loop.quit()

        self.load(work, lambda _result: loop.quit(), failed)
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        if errors:
            raise errors[0]

    def cancel(self) -> None:
        self._worker.submit(None)
        if self._dialog:
            dismiss(self._dialog)
            self._dialog = None
            self._window.unsetCursor()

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
        self._failed(result) if isinstance(result, Exception) else self._done(result[0])
