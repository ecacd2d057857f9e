"""The name for a NumPy array in annotations, and small helpers for arrays and numbers."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


def read_only(array: Array) -> Array:
    """The same array, which can no longer be written to."""
    array.flags.writeable = False
    return array


def significant(value: float, digits: int) -> float:
    """The value, rounded to this many significant digits."""
    return float(f"{value:.{digits}g}")
