"""The session as the widgets see it: its events are Qt signals, on the GUI thread."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from gdviz.session.document import Document
from gdviz.session.history import Origin
from gdviz.session.state import Event, Session
from gdviz.session.worker import Worker


class Courier(QObject):
    """Carries what a worker delivers over to the GUI thread."""

    _sent = Signal(int, object)

    def __init__(self, parent: QObject, receive: Callable[[int, Any], None]) -> None:
        super().__init__(parent)
        self._receive = receive
        self._sent.connect(self._arrive, Qt.ConnectionType.QueuedConnection)

    def deliver(self, number: int, result: object) -> None:
        """Any thread."""
        self._sent.emit(number, result)

    def _arrive(self, number: int, result: object) -> None:
        self._receive(number, result)


class _Signals(QObject):
    wanted = Signal()
    arrived = Signal()
    moved = Signal()
    arranged = Signal()
    opened = Signal(object)
    failed = Signal(object)

    def notify(self, event: Event, *details: object) -> None:
        getattr(self, event).emit(*details)


class Controller(Session):
    """It has a signal for each of the session's events."""

    def __init__(self, parent: QObject, document: Document, origin: Origin) -> None:
        signals = _Signals(parent)
        self.wanted, self.arrived, self.moved = signals.wanted, signals.arrived, signals.moved
        self.arranged, self.opened, self.failed = signals.arranged, signals.opened, signals.failed
        worker = Worker(Courier(parent, self.receive).deliver, patience=0.3)
        painted = QTimer(parent, singleShot=True, interval=0)  # it fires after pending paints
        painted.timeout.connect(worker.resume)
        self.moved.connect(worker.pause)
        self.moved.connect(painted.start)
        super().__init__(document, origin, worker, signals.notify)
