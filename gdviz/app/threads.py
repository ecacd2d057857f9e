"""A worker on a QThread, whose results arrive on the GUI thread."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Qt, QThread, Signal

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
