"""One task's progress as a part of a longer one's."""

from collections.abc import Generator
from contextlib import closing
from typing import TypeVar

Result = TypeVar("Result")


def between(
    start: float, end: float, task: Generator[float, None, Result]
) -> Generator[float, None, Result]:
    with closing(task):
        try:
            while True:
                yield start + (end - start) * next(task)
        except StopIteration as finished:
            result: Result = finished.value
            return result
