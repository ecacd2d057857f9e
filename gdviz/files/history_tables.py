"""Tells a recorded history from a table of data, by the names of its columns."""

import re
from collections.abc import Sequence

_PARAMETER = re.compile(
    r"(w|b|weights?|bias|slope|intercept|theta|θ|beta|β)[ _\[]?[\d₀-₉]*\]?", re.IGNORECASE
)
COUNTER = re.compile(r"(step|epoch|iter|iteration)s?", re.IGNORECASE)
_MEASURE = re.compile(r"loss|cost|mse|value|j|lr", re.IGNORECASE)


def is_history(columns: Sequence[str], parameters: Sequence[str]) -> bool:
    """It has a column for each parameter. Named as the data names them, they need a counter too."""
    counters = [name for name in columns if COUNTER.fullmatch(name)]
    rest = [name for name in columns if name not in counters and not _MEASURE.fullmatch(name)]
    if len(rest) != len(parameters):
        return False
    return all(map(_PARAMETER.fullmatch, rest)) or (bool(counters) and {*rest} == {*parameters})
