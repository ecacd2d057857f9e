"""Long work as a generator that yields the share done, and returns its result.

Its caller can show progress, do other things between its steps, or close it to cancel it.
"""

from collections.abc import Callable, Generator
from contextlib import closing
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")
Task = Generator[float, None, Result]


def finish(task: Task[Result], report: Callable[[float], object] | None = None) -> Result:
    """Runs a task to its end, and returns its result. `report` is told each share."""
    with closing(task):
        while True:
            try:
                share = next(task)
            except StopIteration as finished:
                result: Result = finished.value
                return result
            if report:
                report(share)


def between(start: float, end: float, task: Task[Result]) -> Task[Result]:
    """The task as a part of a longer one, whose share goes from `start` to `end` meanwhile."""
    with closing(task):
        try:
            while True:
                yield start + (end - start) * next(task)
        except StopIteration as finished:
            result: Result = finished.value
            return result


class Cancelled(Exception):
    """The answer is no longer wanted."""


is_unwanted: ContextVar[Callable[[], bool]] = ContextVar("is_unwanted", default=lambda: False)


def checkpoint() -> None:
    if is_unwanted.get()():
        raise Cancelled
