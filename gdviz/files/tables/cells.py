"""What one cell says. A number or date has one reading per convention, NaN where it has none."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from functools import lru_cache
from math import nan

from gdviz.files.tables.options import DATE_ORDERS

Cell = str | float  # only workbooks give floats
Row = Sequence[Cell]
Readings = tuple[float, ...]

EPOCH = datetime(1970, 1, 1)

# A lone $ or % is a unit, and so part of a heading.
_MISSING = re.compile(
    r"(?![$%€£¥°]$)[\W_]*|n[./]?a\.?|nan|nat|null|none|nil|missing|#[a-z/0]+[!?]?", re.I
)
_RULE = re.compile(r"(?:[\s:+|]*[-=_`]{3}[-=_`\s:+|]*)?\s*")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.I)
# Digits that need no thought: not 1.234, which is a thousand and more in much of the world.
_PLAIN = re.compile(r"(?![-+]?[1-9]\d{0,2}\.\d{3}$)[-+]?(?:\d+(\.\d*)?|(\.\d+))(?:[eE][-+]?\d+)?")
_SYMBOL = re.compile(
    r"(?:\b[A-Z]{1,2})?\$|[%¢£¥€₠-₿元円]|(?<![A-Za-z])(?:USD|EUR|GBP|CHF|CNY|RMB|kr\.?|zł|Kč)"
)
_SIGNED = re.compile(r"\(([\d.].*)\)|([\d.].*)-")
_GROUPED = r"[1-9]\d{0,2}(?:[%s '’]\d{2,3})*[%s '’]\d{3}"
_WITH_POINT, _WITH_COMMA = (
    re.compile(
        rf"[-+]?(?:(?:\d+|{_GROUPED % (group, group)})(?:[{mark}]\d+)?|[{mark}]\d+)(?:e[-+]?\d+)?",
        re.I,
    )
    for mark, group in (".,", ",.")
)
_DROP_COMMAS = str.maketrans("", "", ", '’")
_DROP_POINTS = str.maketrans(",", ".", ". '’")

_TIME = r"(?:,?[ T]+(\d{1,2}:\d\d[\d:.]*(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|GMT|[-+][\d:]{2,5}))?))?"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.]*(?:Z|[-+][\d:]+)?)?")
_DIGIT_DATE = re.compile(r"(\d{1,4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,4})日?" + _TIME)
_YEAR_MONTH = re.compile(r"(?P<year>[12]\d{3})[-/年](?P<month>\d\d?)月?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WORDED_DATE = re.compile(
    rf"(?:(?:[a-z]+,? )?(?:{_DAY}\W+{_MONTH}|{_MONTH}\W+{_DAY})\W+\d\d(?:\d\d)?"
    rf"|(?:{_MONTH}\W+|\d\d?/)[12]\d{{3}}|\d{{4}}\W{_MONTH}(?:\W\d\d?)?){_TIME}",
    re.I,
)
_LONGEST_VALUE = 400


class Kind(Enum):
    MISSING = auto()
    WORDS = auto()
    NUMBER = auto()
    DATE = auto()


def kind_of(cell: Cell) -> Kind:
    if isinstance(cell, float) or read_number(cell):
        return Kind.NUMBER
    if _MISSING.fullmatch(cell.strip()):
        return Kind.MISSING
    return Kind.DATE if read_date(cell) else Kind.WORDS


def is_value(cell: Cell) -> bool:
    return kind_of(cell) in (Kind.NUMBER, Kind.DATE)


def is_blank(row: Row) -> bool:
    """Empty, or only a ruled line."""
    return all(isinstance(cell, str) and _RULE.fullmatch(cell) for cell in row)


def text_of(cell: Cell) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(cell.split())


def read_number(cell: Cell) -> Readings | None:
    """The cell's value if the decimal mark is a point, and if it is a comma."""
    if isinstance(cell, float):
        return cell, cell
    if len(cell) > _LONGEST_VALUE:
        return None
    if plain := _PLAIN.fullmatch(cell):
        value = float(cell)
        return value, nan if plain.lastindex else value
    text = _SYMBOL.sub("", unicodedata.normalize("NFKC", cell)).strip()
    text = text.replace("−", "-").replace("–", "-").replace("- ", "-")
    if negative := _SIGNED.fullmatch(text):
        text = "-" + (negative[1] or negative[2]).strip()
    if _INFINITY.fullmatch(text):
        return float(text), float(text)
    with_point, with_comma = _WITH_POINT.fullmatch(text), _WITH_COMMA.fullmatch(text)
    if not (with_point or with_comma):
        return (float(text), nan) if _PLAIN.fullmatch(text) else None
    if not cell.isascii() and any(character in cell for character in "¹²³⁰⁴⁵⁶⁷⁸⁹"):
        return None  # normalising turned 10² into 102
    return (
        float(text.translate(_DROP_COMMAS)) if with_point else nan,
        float(text.translate(_DROP_POINTS)) if with_comma else nan,
    )


def read_date(cell: Cell) -> Readings | None:
    """Seconds since 1970 for each of DATE_ORDERS."""
    if isinstance(cell, float) or len(cell) > _LONGEST_VALUE:
        return None
    text = cell.strip()
    try:
        if _ISO_DATE.fullmatch(text):
            moment = datetime.fromisoformat(text)
        elif parts := _YEAR_MONTH.fullmatch(text):
            moment = datetime(int(parts["year"]), int(parts["month"]), 1)
        elif parts := _DIGIT_DATE.fullmatch(text):
            days = _midnights(parts[1], parts[2], parts[3])
            time = _seconds(_parse(parts[4])) if parts[4] else 0
            return tuple(day + time for day in days) if days else None
        elif _WORDED_DATE.fullmatch(text):
            moment = _parse(text)
        else:
            return None
        return (_seconds(moment),) * len(DATE_ORDERS)
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=4096)
def _midnights(*parts: str) -> Readings | None:
    # Asked for one order, dateutil quietly tries the others, which would hide the ambiguity.
    found = {}
    for order in DATE_ORDERS:
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        form = "%Y %m %d" if len(year) > 2 else "%y %m %d"
        try:
            found[order] = _seconds(datetime.strptime(f"{year} {month} {day}", form))
        except ValueError:
            continue
    if found and len(parts[0]) == 4:
        return (found["ymd"],) * len(DATE_ORDERS)
    return tuple(found.get(order, nan) for order in DATE_ORDERS) if found else None


@lru_cache(maxsize=4096)
def _parse(text: str) -> datetime:
    from dateutil.parser import parse

    return parse(text, default=EPOCH)


def _seconds(moment: datetime) -> float:
    return (moment - (EPOCH.replace(tzinfo=UTC) if moment.tzinfo else EPOCH)) / timedelta(seconds=1)
