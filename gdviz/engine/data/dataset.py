"""A data set: the rows that a line is fitted to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdviz.engine import limits
from gdviz.engine.arrays import Array, read_only
from gdviz.engine.data import classes
from gdviz.errors import InputError
from gdviz.i18n import _


@dataclass(frozen=True, eq=False)
class Dataset:
    x: Array  # (rows, features)
    y: Array  # (rows,)
    x_names: tuple[str, ...]
    y_name: str
    name: str = ""
    skipped_rows: int = 0  # left out for a missing value
    skipped_lines: tuple[int, ...] = ()  # where the first few of those were
    y_labels: classes.Labels | None = None  # the words for 0 and 1, where y was classes

    def __post_init__(self) -> None:
        check_size(*self.x.shape)
        for values in (self.x, self.y):
            if not max(values.max(initial=0), -values.min(initial=0)) <= limits.MAGNITUDE:
                message = _("The data holds a number beyond ±{limit}. Use larger units.")
                raise InputError(message.format(limit=limits.MAGNITUDE))
            read_only(values)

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


def _as_cells(values: Any) -> Array:
    """Floats with NaN where missing, or else words. Dates become days since the earliest."""
    if getattr(getattr(values, "dtype", None), "kind", "") == "M":
        dates = np.asarray(values, dtype="datetime64[us]")
        return (dates - np.nanmin(dates)) / np.timedelta64(1, "D")
    if hasattr(values, "isna") and values.dtype.kind not in "iuf":
        values = values.to_numpy(dtype=object, na_value=None)
    cells = np.asarray(values)
    if cells.dtype.kind == "S":
        cells = cells.astype(str)
    if cells.dtype.kind not in "bOUT":
        return cells.astype(float)
    types = set(map(type, cells.ravel().tolist()))
    if not types & {bool, np.bool_}:
        try:
            return cells.astype(float)
        except ValueError:
            if not any(issubclass(kind, str) for kind in types):
                raise
    return cells.astype(object)


def _feature_columns(x: Any) -> list[Array]:
    if hasattr(x, "columns"):
        return [_as_cells(column) for _name, column in x.items()]
    cells = _as_cells(x)
    if cells.ndim != 2:
        return [cells]
    check_size(*cells.shape)
    return [_as_cells(column) if cells.dtype == object else column for column in cells.T]


def from_arrays(x: Any, y: Any, positive: str | None = None) -> Dataset:
    """Copy lists, arrays or pandas columns into a data set, leaving out rows with a NaN."""
    if np.iscomplexobj(x) or np.iscomplexobj(y):
        raise InputError(_("x and y must hold real numbers only."))
    if hasattr(y, "columns") and len(y.columns) == 1:
        y = y[y.columns[0]]
    columns, target = _feature_columns(x), _as_cells(np.asarray(y) if hasattr(y, "columns") else y)
    if target.ndim == 2 and target.shape[1] == 1:
        target = target[:, 0]
    if target.ndim != 1 or any(column.shape != target.shape for column in columns):
        message = _("x must have shape (n,) or (n, features) and y shape (n,); got {x} and {y}.")
        raise InputError(message.format(x=np.shape(x), y=np.shape(y)))
    check_size(0, len(columns))
    given = getattr(x, "columns", [getattr(x, "name", None)])
    names = given if all(isinstance(name, str) for name in given) else feature_names(len(columns))
    y_name = y.name if isinstance(getattr(y, "name", None), str) else "y"
    encoded = list(map(classes.encode_feature, columns, names))
    features = np.column_stack([values for values, _labels in encoded])
    target, y_labels = classes.encode_target(target, y_name, positive)
    missing = np.flatnonzero(np.isnan(features).any(axis=1) | np.isnan(target))
    if len(missing) == len(target):
        raise InputError(_("The data has no rows with both x and y."))
    if len(missing):
        features, target = np.delete(features, missing, axis=0), np.delete(target, missing)
    return Dataset(
        features,
        target,
        tuple(map(classes.feature_name, names, [labels for _values, labels in encoded])),
        y_name,
        skipped_rows=len(missing),
        skipped_lines=tuple((missing[:5] + 1).tolist()),
        y_labels=y_labels,
    )
