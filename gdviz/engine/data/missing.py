"""Numbers such as −999 that stand for no value in a column."""

import math
from collections.abc import Mapping

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.errors import InputError
from gdviz.i18n import _

_NINES = [
    float(f"{'9' * whole}.{'9' * decimals}") for whole in range(2, 13) for decimals in range(7)
]
USUAL_CODES = frozenset([-200.0, *_NINES, *(-code for code in _NINES)])


class SuspectedCodes(InputError):
    """The data holds numbers that look like codes for no value. `codes` is as --missing takes them."""

    def __init__(self, finding: str, codes: str) -> None:
        advice = _("Leave those rows out with --missing {codes}, or keep them with --missing none.")
        super().__init__(f"{finding} {advice.format(codes=codes)}")
        self.finding, self.codes = finding, codes


def parse_codes(text: str) -> tuple[float, ...]:
    """The numbers of "-999,99". "none" has none."""
    if text.strip().lower() == "none":
        return ()
    try:
        codes = tuple(float(part) for part in text.replace("−", "-").split(","))
    except ValueError:
        codes = (math.nan,)
    if any(map(math.isnan, codes)):
        message = _("missing must be numbers separated by commas, or none; got {value}.")
        raise InputError(message.format(value=repr(text[:60])))
    return codes


def refuse_suspected_codes(columns: Mapping[str, Array]) -> None:
    """Raises SuspectedCodes if any of these columns of numbers, given by name, seems to hold a code."""
    found = {name: each for name, values in columns.items() if (each := _suspects(values))}
    if not found:
        return
    name, (code, *_others) = next(iter(found.items()))
    codes = ",".join(f"{each:.15g}" for each in sorted(set().union(*found.values())))
    message = _(
        'Column "{name}" has {code:.15g} in {count:,} rows, far from its other values, as if it meant no value.'
    )
    count = int((columns[name] == code).sum())
    raise SuspectedCodes(message.format(name=name, code=code, count=count), codes)


def _suspects(values: Array) -> list[float]:
    """The usual codes that repeat, and lie further from all the other values than those span."""
    if not {np.fmin.reduce(values), np.fmax.reduce(values)} & USUAL_CODES:
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_code = np.isin(distinct, list(USUAL_CODES))
    found = []
    for code in distinct[is_code & (counts > 1)].tolist():
        # Where a column has two codes, neither may hide the other.
        others = distinct[~is_code] if (~is_code).sum() > 1 else distinct[distinct != code]
        if len(others) > 1 and np.abs(others - code).min() > np.ptp(others):
            found.append(code)
    return found
