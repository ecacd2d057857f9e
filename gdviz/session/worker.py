"""A worker that runs the newest job and abandons the rest, so that a drag builds no queue."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.progress import Cancelled, checkpoint, is_unwanted

Job = Callable[[], Iterator[object]]
Deliver = Callable[[int, object], None]
WaitForEnd = Callable[[], object]
StartThread = Callable[[Callable[[], None]], WaitForEnd]
FIRST_TURN = 0.015  # seconds in which a new job works undisturbed; most need no more
TURN = 0.002
LONGEST_PAUSE = 0.03

_at_work: ContextVar["Worker"] = ContextVar("at_work")


def linger(seconds: float) -> None:
    """Called by a job: waits, in case a newer job makes the rest of this one pointless."""
    worker = _at_work.get()
    with worker.changed:
        worker.changed.wait_for(worker.is_superseded, seconds)
    checkpoint()


class Worker:
    """Jobs are given values, never widgets.

    Whatever a job yields or raises goes to `deliver` with the job's number, on the worker's thread.
    """

    def __init__(self, deliver: Deliver, start_thread: StartThread, patience: float = 0.0) -> None:
        """A job that has yielded nothing yet gets `patience` seconds, or a drag would show nothing."""
        self._start_thread = start_thread
        self._wait_for_thread: WaitForEnd | None = None
        self.changed = threading.Condition()
        self.newest = 0
        self.deliver, self._patience = deliver, patience
        self._job: Job | None = None
        self._number = 0  # of the job at work
        self._stopping = False
        self._spared_until = self._paused_until = self._turn_ends = 0.0

    def submit(self, job: Job | None) -> int:
        """Owner's thread. Returns the job's number. None only cancels."""
        with self.changed:
            self.newest += 1
            self._job = job
            self.changed.notify()
        if job and not self._stopping and not self._wait_for_thread:
            atexit.register(self.stop)  # before whatever it delivers to is destroyed
            self._wait_for_thread = self._start_thread(self._work)
        return self.newest

    def stop(self) -> None:
        """Owner's thread. Returns once its thread has ended."""
        self._stopping = True
        self.submit(None)
        if self._wait_for_thread:
            self._wait_for_thread()
        atexit.unregister(self.stop)

    def pause(self) -> None:
        """Owner's thread. A frame is due, so a long job waits for `resume`, though not for long."""
        self._paused_until = time.monotonic() + LONGEST_PAUSE

    def resume(self) -> None:
        self._paused_until = 0.0

    def is_superseded(self) -> bool:
        has_successor = self._number != self.newest
        return self._stopping or (has_successor and time.monotonic() >= self._spared_until)

    def _work(self) -> None:
        _at_work.set(self)
        is_unwanted.set(self._at_checkpoint)
        while not self._stopping:
            self._work_on_next_job()

    def _work_on_next_job(self) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self._job or self._stopping)
            job, self._number, self._job = self._job, self.newest, None
        if self._stopping or job is None:
            return
        self._spared_until = time.monotonic() + self._patience
        self._turn_ends = time.monotonic() + FIRST_TURN
        try:
            for result in job():
                self.deliver(self._number, result)
                self._spared_until = 0
                checkpoint()
        except Cancelled:
            pass
        except MemoryError:
            message = _(
                "There is not enough memory. Use fewer rows or steps, or a smaller picture."
            )
            self.deliver(self._number, InputError(message))
        except Exception as error:
            self.deliver(self._number, error)

    def _at_checkpoint(self) -> bool:
        """NumPy drops and retakes the interpreter lock so often that the window would never get it."""
        if time.monotonic() > self._turn_ends:
            time.sleep(0.0001)
            give_up = time.monotonic() + LONGEST_PAUSE
            while time.monotonic() < min(self._paused_until, give_up) and not self._stopping:
                time.sleep(0.001)
            self._turn_ends = time.monotonic() + TURN
        return self.is_superseded()
