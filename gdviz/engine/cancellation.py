"""Lets a thread abandon long work: the work calls checkpoint(), and its owner decides."""

from collections.abc import Callable
from contextvars import ContextVar


class Cancelled(Exception):
    """The answer is no longer wanted."""


is_unwanted: ContextVar[Callable[[], bool]] = ContextVar("is_unwanted", default=lambda: False)


def checkpoint() -> None:
    if is_unwanted.get()():
        raise Cancelled
