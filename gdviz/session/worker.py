"""A thread that runs the newest job and abandons the rest, so that a drag builds no queue."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, QThread, QTimer, Signal

from gdviz.engine.cancellation import Cancelled, checkpoint, is_unwanted

Job = Callable[[], Iterator[object]]
FIRST_TURN = 0.015  # seconds in which a new job works undisturbed; most need no more
TURN = 0.002
LONGEST_COURTESY = 0.03


def linger(seconds: float) -> None:
    """In a job: wait, in case a newer job makes the rest of this one pointless."""
    worker = QThread.currentThread()
    assert isinstance(worker, Worker)
    with worker.changed:
        worker.changed.wait_for(worker.is_superseded, seconds)
    checkpoint()


class Worker(QThread):
    """Jobs get values, never widgets. What they yield or raise arrives with the job's number."""

    produced = Signal(int, object)

    def __init__(self, parent: QObject, patience: float = 0.0) -> None:
        """A job that has yielded nothing yet gets `patience` seconds, or a drag would show nothing."""
        super().__init__(parent)
        self.changed = threading.Condition()
        self.newest = 0
        self._patience = patience
        self._job: Job | None = None
        self._stopping = False
        self._gui_busy_until = self._turn_ends = 0.0
        self._painted = QTimer(self, singleShot=True, interval=0)  # it fires after pending paints
        self._painted.timeout.connect(self._gui_rests)

    def submit(self, job: Job | None) -> int:
        """GUI thread. None only cancels."""
        with self.changed:
            self.newest += 1
            self._job = job
            self.changed.notify()
        if job and not self._stopping and not self.isRunning():
            atexit.register(self.stop)  # destroying a running QThread aborts the process
            self.start()
        return self.newest

    def stop(self) -> None:
        """GUI thread. Returns once the thread has ended."""
        self._stopping = True
        self.submit(None)
        self.wait()
        atexit.unregister(self.stop)

    def run(self) -> None:
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self._job or self._stopping)
                job, number, self._job = self._job, self.newest, None
            if self._stopping or job is None:
                return
            self._work(job, number)

    def make_way(self) -> None:
        """GUI thread. A frame is due: a long job waits until it has been painted."""
        self._painted.start()
        self._gui_busy_until = time.monotonic() + LONGEST_COURTESY

    def _gui_rests(self) -> None:
        self._gui_busy_until = 0.0

    def _give_way(self) -> None:
        """NumPy drops and retakes the interpreter lock so often that the window would never get it."""
        if time.monotonic() > self._turn_ends:
            time.sleep(0.0001)
            give_up = time.monotonic() + LONGEST_COURTESY
            while time.monotonic() < min(self._gui_busy_until, give_up) and not self._stopping:
                time.sleep(0.001)
            self._turn_ends = time.monotonic() + TURN

    def _work(self, job: Job, number: int) -> None:
        spared_until = time.monotonic() + self._patience
        self._turn_ends = time.monotonic() + FIRST_TURN

        def is_superseded() -> bool:
            return self._stopping or (number != self.newest and time.monotonic() >= spared_until)

        def at_checkpoint() -> bool:
            self._give_way()
            return is_superseded()

        self.is_superseded = is_superseded
        is_unwanted.set(at_checkpoint)
        try:
            for result in job():
                self.produced.emit(number, result)
                spared_until = 0
                checkpoint()
        except Cancelled:
            pass
        except Exception as error:
            self.produced.emit(number, error)
