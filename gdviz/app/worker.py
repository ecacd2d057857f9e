"""A thread that runs the newest job and abandons the rest, so that a drag builds no queue."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, QThread, Signal

from gdviz.engine.cancellation import Cancelled, checkpoint, is_unwanted

Job = Callable[[], Iterator[object]]


def linger(seconds: float) -> None:
    """In a job: wait, in case a newer job makes the rest of this one pointless."""
    worker = QThread.currentThread()
    assert isinstance(worker, Worker)
    with worker.changed:
        worker.changed.wait_for(is_unwanted.get(), seconds)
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

    def _work(self, job: Job, number: int) -> None:
        spared_until = time.monotonic() + self._patience
        is_unwanted.set(
            lambda: self._stopping or (number != self.newest and time.monotonic() >= spared_until)
        )
        try:
            for result in job():
                self.produced.emit(number, result)
                spared_until = 0
                checkpoint()
        except Cancelled:
            pass
        except Exception as error:
            self.produced.emit(number, error)
