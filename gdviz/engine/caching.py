"""A cached property that two threads can use at once."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from gdviz.engine.arrays import read_only

T = TypeVar("T")


class cached(Generic[T]):
    """Works a property out once. An array is made read-only, since every caller shares it.

    Python 3.11's cached_property locks every instance, so the window would wait for the worker.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        if isinstance(value, np.ndarray):
            read_only(value)
        return value
