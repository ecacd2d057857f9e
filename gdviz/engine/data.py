"""A data set: the rows that a line is fitted to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdviz.engine import limits
from gdviz.errors import InputError
from gdviz.i18n import _

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Dataset:
    x: Array  # (rows, features)
    y: Array  # (rows,)
    x_names: tuple[str, ...]
    y_name: str
    name: str = ""
    skipped_rows: int = 0  # left out for a missing value
    skipped_lines: tuple[int, ...] = ()  # where the first few of those were

    def __post_init__(self) -> None:
        check_size(*self.x.shape)
        for values in (self.x, self.y):
            if not max(values.max(initial=0), -values.min(initial=0)) <= limits.MAGNITUDE:
                message = _("The data holds a number beyond ±{limit}. Use larger units.")
                raise InputError(message.format(limit=limits.MAGNITUDE))
            values.flags.writeable = False

    @property
    def rows(self) -> int:
        return len(self.y)


def check_size(rows: int, features: int) -> None:
    if rows > limits.ROWS:
        message = _("The data has more than {limit:,} rows, the limit. Use a sample of it.")
        raise InputError(message.format(limit=limits.ROWS))
    if not 1 <= features <= limits.PARAMETERS:
        message = _("The data has {count} features; gdviz takes 1 to {limit} parameters.")
        raise InputError(message.format(count=features, limit=limits.PARAMETERS))


def feature_names(count: int) -> tuple[str, ...]:
    return ("x",) if count == 1 else tuple(f"x{i + 1}" for i in range(count))


def _as_numbers(values: Any) -> Array:
    """Dates become days since the earliest, as in a table, and missing values NaN."""
    if hasattr(values, "columns"):
        return np.column_stack([_as_numbers(column) for _name, column in values.items()])
    if getattr(getattr(values, "dtype", None), "kind", "") == "M":
        dates = np.asarray(values, dtype="datetime64[us]")
        return (dates - np.nanmin(dates)) / np.timedelta64(1, "D")
    if hasattr(values, "isna"):
        values = values.to_numpy(dtype=float, na_value=np.nan)
    return np.array(values, dtype=float)


def from_arrays(x: Any, y: Any) -> Dataset:
    """Copy lists, arrays or pandas columns into a data set, leaving out rows with a NaN."""
    if np.iscomplexobj(x) or np.iscomplexobj(y):
        raise InputError(_("x and y must hold real numbers only."))
    features, target = _as_numbers(x), _as_numbers(y)
    if features.ndim == 1:
        features = features[:, None]
    if target.ndim == 2 and target.shape[1] == 1:
        target = target[:, 0]
    if features.ndim != 2 or target.shape != features.shape[:1]:
        message = _("x must have shape (n,) or (n, features) and y shape (n,); got {x} and {y}.")
        raise InputError(message.format(x=np.shape(x), y=np.shape(y)))
    missing = np.flatnonzero(np.isnan(features).any(axis=1) | np.isnan(target))
    if len(missing) == len(target):
        raise InputError(_("The data has no rows with both x and y."))
    if len(missing):
        features, target = np.delete(features, missing, axis=0), np.delete(target, missing)
    given = getattr(x, "columns", [getattr(x, "name", None)])
    named = all(isinstance(name, str) for name in given)
    y_name = getattr(y, "name", None)
    return Dataset(
        features,
        target,
        tuple(given) if named else feature_names(features.shape[1]),
        y_name if isinstance(y_name, str) else "y",
        skipped_rows=len(missing),
        skipped_lines=tuple((missing[:5] + 1).tolist()),
    )
