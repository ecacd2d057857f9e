"""The session as the widgets see it: its events are Qt signals, on the GUI thread."""

from PySide6.QtCore import QObject, QTimer, Signal

from gdviz.app.threads import QtWorker
from gdviz.session.document import Document
from gdviz.session.history import Origin
from gdviz.session.state import Event, Session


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
        worker = QtWorker(parent, self.receive, patience=0.3)
        painted = QTimer(parent, singleShot=True, interval=0)  # it fires after pending paints
        painted.timeout.connect(worker.resume)
        self.moved.connect(worker.pause)
        self.moved.connect(painted.start)
        super().__init__(document, origin, worker, signals.notify)
