"""Reads cells as numbers and dates, and tells what kind of thing each cell holds.

The same text can mean different values: 1,234 depends on the decimal mark, and 03/04/2020 on the
order of day and month. So a cell is read under every convention, giving NaN under one that cannot
read it. columns.py then settles each column's convention.
"""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from itertools import chain, islice

import numpy as np
import pandas as pd

from gdviz.engine.numerics import Array
from gdviz.files.tables.options import DATE_ORDERS, DECIMALS

Cell = str | float  # floats come from formats that store numbers, never from a text file
Row = Sequence[Cell]

_LONGEST_VALUE = 400  # characters; a longer cell is not tried as a number or a date
# A cell that marks a missing value: empty, only punctuation, a word such as NA, or a spreadsheet's
# error. A lone $ or % is not one: it is a unit, and so part of a heading.
MISSING = re.compile(
    r"(?![$%€£¥°+]$)[\W_]*|n[./]?a\.?|nan|nat|null|none|nil|missing|#[a-z/0]+[!?]?", re.I
)

# Turns a cell into its shape, in which every digit but 0 is a 1.
_TO_SHAPE = str.maketrans("23456789", "11111111")
# What may stand around a number: a space, a currency or a per cent sign.
_SYMBOL = r"(?:\s|[A-Z]{0,2}\$|[%¢£¥€₠-₿元円]|USD|EUR|GBP|CHF|CNY|RMB|kr\.?|zł|Kč)"
_NUMBER = (
    rf"^(?P<before>(?:{_SYMBOL}|[-−–+(])*+)"
    r"(?P<digits>[\d.,](?:[\d.,]|[ '’]\d)*+(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))"
    rf"(?P<after>(?:{_SYMBOL}|[-−–)])*+)\Z"
)
# The sign that the marks around a number give it. Accountants put a negative amount in brackets.
_SIGNS = {"": 1, "+": 1, "-": -1, "−": -1, "–": -1, "()": -1}
# Digits in groups, such as 1,234,567 or 12,34,567. The grouping mark is filled in for %s.
_GROUPED = r"[1-9]\d{0,2}(?:[%s '’]\d{2,3})*[%s '’]\d{3}"
# By decimal mark: the digits that are valid with it, and how to make them fit for float().
_DIGITS = {
    ".": rf"(?:(?:\d+|{_GROUPED % (',', ',')})(?:\.\d+)?|\.\d+|\d+\.)(?:e[-+]?\d+)?|inf.*",
    ",": rf"(?:(?:\d+|{_GROUPED % ('.', '.')})(?:,\d+)?|,\d+)(?:e[-+]?\d+)?|inf.*",
}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"({'|'.join(_MONTHS)})[a-z]*"
# A day, in numbers or with a month's name, and then perhaps a time and a time zone.
_DATE = (
    r"(?i)^\s*(?P<day>\d{1,4}[-/.年] ?\d\d?[-/.月] ?\d{1,4}日?|[12]\d{3}[-/年]\d\d?月?|\d\d?/[12]\d{3}"
    rf"|[\w ,./-]{{0,20}}?\b{_MONTH}\b[\w ,./'-]{{0,14}}?)"
    r"(?:,?[ T]+(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))?"
    r" ?(?P<half>[AP]M)? ?(?:Z|UTC|GMT)?(?:(?P<zone>[-+]\d\d?):?(?P<zone_minute>\d\d)?)?)?\s*\Z"
)
# The formats of a day that read the same under every date order.
# A month's name becomes m1 to m12, because %b would follow the computer's language.
_UNAMBIGUOUS_DAY_FORMATS = (
    *("%Y %m %d", "%Y %m", "%m %Y", "%Y m%m %d", "%Y m%m", "m%m %Y"),
    *("%d m%m %Y", "%d m%m %y", "m%m %d %Y", "m%m %d %y"),
)
_DATE_HEADING = re.compile(
    r"date|datum|fecha|data|day|time|ymd|yyyy|\b(dt|tag|jour|dag|dia|día)\b|_dt|日|时间|дата|날짜|일자",
    re.I,
)
# For each of DATE_ORDERS, the formats of a day that depend on it.
_DAY_FORMATS_BY_ORDER = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"), ("%y %m %d",))
# Dates written as YYYYMMDD lie between these numbers, which are the years 1000 and 3000.
_YMD_LOW, _YMD_HIGH = 1e7, 3e7
# The share of such a column that must be valid dates. The rest may be codes for no value.
_YMD_VALID_SHARE = 0.8


class Kind(Enum):
    """What a cell, or most of a column, holds."""

    MISSING = auto()
    WORDS = auto()
    NUMBER = auto()
    DATE = auto()


VALUE_KINDS = {Kind.NUMBER, Kind.DATE}


def kinds_of(rows: Sequence[Row]) -> list[list[Kind]]:
    """The kind of each cell. One call for many rows costs little more than for one."""
    codes, cells = pd.factorize(np.array([*chain(*rows)], dtype=object), use_na_sentinel=False)
    kinds = np.full(len(cells), Kind.NUMBER)
    rest = np.flatnonzero(np.isnan(read_numbers(cells)).all(axis=0))
    is_word = np.isnan(read_dates(cells[rest])).all(axis=0)
    kinds[rest[is_word]], kinds[rest[~is_word]] = Kind.WORDS, Kind.DATE
    kinds[[i for i in rest if MISSING.fullmatch(text_of(cells[i]))]] = Kind.MISSING
    in_order = iter(kinds[codes])
    return [list(islice(in_order, len(row))) for row in rows]


def text_of(cell: Cell) -> str:
    """A cell as text, with runs of white space made one space, and a float's ".0" dropped."""
    return " ".join(cell.split()) if isinstance(cell, str) else str(cell).removesuffix(".0")


def read_numbers(cells: Array) -> Array:
    """Read cells as numbers. The result has a row for each mark in DECIMALS.

    Cells that differ only in their digits share a shape, such as "$1,101.11". Each shape is
    examined once, for its sign and for where its digits are.
    """
    numbers = np.full((len(DECIMALS), len(cells)), np.nan)
    if not len(cells):
        return numbers
    if pd.api.types.infer_dtype(cells, skipna=False) != "string":
        is_text = np.array([isinstance(cell, str) for cell in cells])
        numbers[:, is_text], numbers[:, ~is_text] = read_numbers(cells[is_text]), cells[~is_text]
        return numbers
    text = "\0".join(cells)
    if not text.isascii():  # normalising would turn 10² into 102
        text = unicodedata.normalize("NFKC", re.sub("[¹²³⁰⁴-⁹]", "^", text))
        text = re.sub("(?<=[eE])[−–]", "-", text)
        cells = np.array(text.split("\0"), dtype=object)
    codes, shapes = pd.factorize(np.array(text.translate(_TO_SHAPE).split("\0"), dtype=object))
    parts = _extract(shapes, _NUMBER).fillna("")
    signs = (parts.before + parts.after).str.replace(_SYMBOL, "", regex=True).map(_SIGNS).to_numpy()
    starts = parts.before.str.len().to_numpy()
    stops = starts + parts.digits.str.len().to_numpy()
    for row, mark in zip(numbers, DECIMALS, strict=True):
        fits = parts.digits.str.fullmatch(_DIGITS[mark], case=False).to_numpy()[codes]
        if fits.any():
            shape = codes[fits]
            spans = zip(cells[fits], starts[shape].tolist(), stops[shape].tolist(), strict=True)
            digits = "\0".join([cell[start:stop] for cell, start, stop in spans])
            plain = np.array(digits.translate(_TO_PLAIN[mark]).split("\0"), dtype=object)
            row[fits] = signs[shape] * plain.astype(float)  # to_numeric may miss the last bit
    return numbers


def read_dates(cells: Array) -> Array:
    """Read cells as dates, in seconds since 1970. The result has a row for each of DATE_ORDERS."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    parts = _extract(np.array([str(cell) for cell in distinct], dtype=object), _DATE)
    if parts.day.isna().all():
        return np.full((len(DATE_ORDERS), len(cells)), np.nan)
    clock = parts[["hour", "minute", "second", "zone", "zone_minute"]].to_numpy(float).T
    hour, minute, second, zone, zone_minute = np.nan_to_num(clock)
    half = parts.half.fillna("").str.upper().to_numpy()
    hour = np.select([half == "AM", half == "PM"], [hour % 12, hour % 12 + 12], hour)
    minutes = (hour - zone) * 60 + minute - np.copysign(zone_minute, zone)
    day_codes, days = pd.factorize(parts.day.fillna(""))
    midnights = _midnights(pd.Series(days, dtype=object))[:, day_codes]
    return (midnights + minutes * 60 + second)[:, codes]


def eight_digit_dates(heading: str, values: Array) -> Array | None:
    """Read a column of numbers such as 20240131 as dates, in seconds since 1970.

    Returns None unless the heading suggests a date and most of the numbers are valid dates.
    """
    present = values[~np.isnan(values)] if _DATE_HEADING.search(heading) else values[:0]
    if not len(present) or not _YMD_LOW < np.median(present) < _YMD_HIGH:
        return None
    may_be_date = (values > _YMD_LOW) & (values < _YMD_HIGH) & (values % 1 == 0)
    whole = np.where(may_be_date, values, 0).astype(int)
    days, places = np.unique(whole, return_inverse=True)
    seconds = _read_days(pd.Series(days.astype(str)), "%Y%m%d")[places]
    return seconds if np.isfinite(seconds).sum() >= _YMD_VALID_SHARE * len(present) else None


def seconds_of(moments: pd.Series) -> Array:
    """Convert datetimes to seconds since 1970, with NaN for a missing one."""
    return (moments.to_numpy("datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _midnights(days: pd.Series) -> Array:
    """The start of each written day in seconds since 1970, with a row for each of DATE_ORDERS."""
    days = days.str.lower().str.replace(r"(?<=\d)(?:st|nd|rd|th)|[\W年月日]", " ", regex=True)
    days = days.str.replace(_MONTH, lambda name: f"m{_MONTHS.index(name[1]) + 1}", regex=True)
    days = days.str.replace(r"^[a-z]+ ", "", regex=True).str.strip()  # the day of the week

    seconds = np.full((len(DATE_ORDERS), len(days)), np.nan)
    is_unread = (days != "").to_numpy(copy=True)
    for form in _UNAMBIGUOUS_DAY_FORMATS:
        if is_unread.any():
            seconds[:, is_unread] = _read_days(days[is_unread], form)
            is_unread &= np.isnan(seconds[0])
    if is_unread.any():
        for row, forms in zip(seconds, _DAY_FORMATS_BY_ORDER, strict=True):
            row[is_unread] = np.fmax.reduce([_read_days(days[is_unread], form) for form in forms])
    return seconds


def _read_days(days: pd.Series, form: str) -> Array:
    return seconds_of(pd.to_datetime(days, format=form, errors="coerce"))


def _extract(texts: Array, pattern: str) -> pd.DataFrame:
    """The pattern's groups as columns, with a row for each text: NaN if it does not match."""
    short = [text if len(text) <= _LONGEST_VALUE else "" for text in texts]
    return pd.Series(short, dtype=object).str.extract(pattern)
