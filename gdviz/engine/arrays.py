"""The name for a NumPy array in type annotations, and a way to share one safely."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


def read_only(array: Array) -> Array:
    """The same array, which can no longer be written to."""
    array.flags.writeable = False
    return array
