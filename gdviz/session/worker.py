"""A worker that runs the newest job and abandons the rest, so that a drag builds no queue."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.progress import Cancelled, cancel_check, checkpoint

Job = Callable[[], Iterator[object]]
Deliver = Callable[[int, object], None]
WaitForEnd = Callable[[], object]
StartThread = Callable[[Callable[[], None]], WaitForEnd]

# All of these are in seconds. A job sleeps briefly after each time slice, to let the window run.
FIRST_TIME_SLICE = 0.015  # most jobs finish within it
TIME_SLICE = 0.002
HANDOVER_SLEEP = 0.0001  # long enough for the window's thread to take the interpreter lock
LONGEST_PAUSE = 0.03  # the longest that a job waits while the window draws a frame
PAUSE_POLL_INTERVAL = 0.001

_current_worker: ContextVar["Worker"] = ContextVar("current_worker")


def wait_for_newer_job(seconds: float) -> None:
    """Wait inside a job, in case a newer job makes the rest of it pointless.

    Raises Cancelled if the job is superseded within this many seconds.
    """
    worker = _current_worker.get()
    with worker.changed:
        worker.changed.wait_for(worker.is_superseded, seconds)
    checkpoint()


class Worker:
    """Runs jobs, which are generators, one at a time on a background thread.

    Jobs are given values, never widgets. Whatever a job yields or raises goes to `deliver` with the
    job's number, on the worker's thread. Call `submit`, `stop`, `pause` and `resume` only from the
    thread that owns the worker.
    """

    def __init__(self, deliver: Deliver, start_thread: StartThread, patience: float = 0.0) -> None:
        """Set up a worker. Its thread is started, by `start_thread`, with the first job.

        A job that has yielded nothing yet is safe from newer jobs for `patience` seconds. Otherwise
        a drag could cancel every job in turn, and show nothing.
        """
        self._start_thread = start_thread
        self._wait_for_thread: WaitForEnd | None = None
        self.changed = threading.Condition()
        self.newest = 0  # the number of the last job submitted
        self.deliver = deliver
        self._patience = patience
        self._job: Job | None = None  # waiting to start
        self._number = 0  # of the job that is running
        self._stopping = False
        self._spared_until = 0.0  # until this time, a newer job does not cancel the running one
        self._paused_until = 0.0
        self._slice_ends = 0.0

    def submit(self, job: Job | None) -> int:
        """Replace any earlier job with this one, and return its number. None only cancels."""
        with self.changed:
            self.newest += 1
            self._job = job
            self.changed.notify()
        if job and not self._stopping and not self._wait_for_thread:
            atexit.register(self.stop)  # before whatever it delivers to is destroyed
            self._wait_for_thread = self._start_thread(self._work)
        return self.newest

    def stop(self) -> None:
        """Cancel any job, and return once the worker's thread has ended."""
        self._stopping = True
        self.submit(None)
        if self._wait_for_thread:
            self._wait_for_thread()
        atexit.unregister(self.stop)

    def pause(self) -> None:
        """Make a long job wait while a frame is drawn, until `resume` or for LONGEST_PAUSE."""
        self._paused_until = time.monotonic() + LONGEST_PAUSE

    def resume(self) -> None:
        self._paused_until = 0.0

    def is_superseded(self) -> bool:
        """Whether the running job should give up, for a newer job or because of `stop`."""
        has_successor = self._number != self.newest
        return self._stopping or (has_successor and time.monotonic() >= self._spared_until)

    def _work(self) -> None:
        _current_worker.set(self)
        cancel_check.set(self._at_checkpoint)
        while not self._stopping:
            self._work_on_next_job()

    def _work_on_next_job(self) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self._job or self._stopping)
            job = self._job
            self._number = self.newest
            self._job = None
        if self._stopping or job is None:
            return
        self._spared_until = time.monotonic() + self._patience
        self._slice_ends = time.monotonic() + FIRST_TIME_SLICE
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
        """Let the window's thread run if the time slice is over, and return whether to cancel.

        The sleep is needed because NumPy drops and retakes the interpreter lock so often that the
        window would otherwise never get it.
        """
        if time.monotonic() > self._slice_ends:
            time.sleep(HANDOVER_SLEEP)
            give_up = time.monotonic() + LONGEST_PAUSE
            while time.monotonic() < min(self._paused_until, give_up) and not self._stopping:
                time.sleep(PAUSE_POLL_INTERVAL)
            self._slice_ends = time.monotonic() + TIME_SLICE
        return self.is_superseded()
