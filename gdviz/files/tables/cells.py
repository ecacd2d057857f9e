"""What one cell says. A number or date has one reading per convention, NaN where it has none."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from enum import Enum, auto
from functools import lru_cache
from math import isnan, nan

from gdviz.files.tables.options import DATE_ORDERS

Cell = str | float  # text gives no floats
Row = Sequence[Cell]

_NO_NUMBER, _NO_DATE = (nan, nan), (nan,) * len(DATE_ORDERS)
_EPOCH = date(1970, 1, 1)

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

_TIMED = re.compile(
    r"(.*?\d日?),?[ T]+([01]?\d|2[0-4]):([0-5]\d)(?::([0-6]\d(?:\.\d+)?))?"
    r" ?([AP]M)? ?(?:Z|UTC|GMT)?(?:([-+])(\d\d?):?(\d\d)?)?",
    re.I,
)
_DIGIT_DATE = re.compile(r"(\d{1,4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,4})日?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>[12]\d{3})"
_CLEAR_DATES = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?:[a-z]+,? )?{_DAY}\W+{_MONTH}\W+(?P<year>\d\d(?:\d\d)?)",
        rf"(?:[a-z]+,? )?{_MONTH}\W+{_DAY}\W+(?P<year>\d\d(?:\d\d)?)",
        rf"{_YEAR}\W{_MONTH}(?:\W{_DAY})?",
        rf"{_MONTH}\W+{_YEAR}",
        rf"{_YEAR}[-/年](?P<month>\d\d?)月?",
        rf"(?P<month>\d\d?)/{_YEAR}",
    )
]
_LONGEST_VALUE = 400


class Kind(Enum):
    MISSING = auto()
    WORDS = auto()
    NUMBER = auto()
    DATE = auto()


def kind_of(cell: Cell) -> Kind:
    if not all(map(isnan, read_number(cell))):
        return Kind.NUMBER
    if _MISSING.fullmatch(text_of(cell)):
        return Kind.MISSING
    return Kind.WORDS if all(map(isnan, read_date(cell))) else Kind.DATE


def is_value(cell: Cell) -> bool:
    return kind_of(cell) in (Kind.NUMBER, Kind.DATE)


def is_blank(row: Row) -> bool:
    """Empty, or only a ruled line."""
    return all(isinstance(cell, str) and _RULE.fullmatch(cell) for cell in row)


def text_of(cell: Cell) -> str:
    return " ".join(cell.split()) if isinstance(cell, str) else str(cell).removesuffix(".0")


def read_number(cell: Cell) -> tuple[float, float]:
    """The cell's value if the decimal mark is a point, and if it is a comma."""
    if not isinstance(cell, str):
        return cell, cell
    if len(cell) > _LONGEST_VALUE:
        return _NO_NUMBER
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
        return (float(text), nan) if _PLAIN.fullmatch(text) else _NO_NUMBER
    if not cell.isascii() and any(character in cell for character in "¹²³⁰⁴⁵⁶⁷⁸⁹"):
        return _NO_NUMBER  # normalising turned 10² into 102
    return (
        float(text.translate(_DROP_COMMAS)) if with_point else nan,
        float(text.translate(_DROP_POINTS)) if with_comma else nan,
    )


def read_date(cell: Cell) -> tuple[float, ...]:
    """Seconds since 1970 for each of DATE_ORDERS."""
    if not isinstance(cell, str) or len(cell) > _LONGEST_VALUE:
        return _NO_DATE
    if ":" not in cell or not (timed := _TIMED.fullmatch(cell.strip())):
        return _midnights(cell.strip())
    day, hour, minute, second, half, sign, zone_hours, zone_minutes = timed.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + (12 if half.upper() == "PM" else 0)
    zone = int(zone_hours) * 60 + int(zone_minutes)
    minutes = hours * 60 + int(minute) + (zone if sign == "-" else -zone)
    return tuple([midnight + minutes * 60 + float(second) for midnight in _midnights(day)])


@lru_cache(maxsize=65_536)
def _midnights(text: str) -> tuple[float, ...]:
    if digits := _DIGIT_DATE.fullmatch(text):
        orders = ["ymd"] * len(DATE_ORDERS) if len(digits[1]) == 4 else DATE_ORDERS
        return tuple(_midnight(*(digits[order.index(c) + 1] for c in "ymd")) for order in orders)
    for pattern in _CLEAR_DATES:
        if parts := pattern.fullmatch(text):
            month = parts["month"].lower()
            month = str(_MONTHS.index(month) + 1) if month in _MONTHS else month
            day = parts.groupdict().get("day") or "1"
            return (_midnight(parts["year"], month, day),) * len(DATE_ORDERS)
    return _NO_DATE


def _midnight(year: str, month: str, day: str) -> float:
    if len(year) not in (2, 4) or len(day) > 2:
        return nan
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as in strptime
    try:
        return (date(century + int(year), int(month), int(day)) - _EPOCH).total_seconds()
    except ValueError:
        return nan
