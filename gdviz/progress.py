"""Progress and cancellation for long computations.

A Task is a generator that yields the fraction done, from 0 to 1, and returns its result. Its caller
can show progress, do other things between its steps, or close it to cancel it. Code that is not a
generator calls `checkpoint` now and then, so that it can be cancelled too.
"""

from collections.abc import Callable, Generator
from contextlib import closing
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")
Task = Generator[float, None, Result]


def finish(task: Task[Result], report: Callable[[float], object] | None = None) -> Result:
    """Run a task to its end and return its result. `report` is called with each fraction done."""
    with closing(task):
        while True:
            try:
                share = next(task)
            except StopIteration as finished:
                result: Result = finished.value
                return result
            if report:
                report(share)


def subtask(start: float, end: float, task: Task[Result]) -> Task[Result]:
    """Run a task as part of a longer one, rescaling its progress to go from `start` to `end`."""
    with closing(task):
        try:
            while True:
                yield start + (end - start) * next(task)
        except StopIteration as finished:
            result: Result = finished.value
            return result


class Cancelled(Exception):
    """Raised by `checkpoint` to abandon work whose result is no longer wanted."""


# The test that `checkpoint` calls. Whoever runs cancellable work sets it for that thread.
cancel_check: ContextVar[Callable[[], bool]] = ContextVar("cancel_check", default=lambda: False)


def checkpoint() -> None:
    """Raise Cancelled if the work on this thread is no longer wanted."""
    if cancel_check.get()():
        raise Cancelled
