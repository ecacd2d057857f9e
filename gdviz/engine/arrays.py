"""The name for a NumPy array in type annotations."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
