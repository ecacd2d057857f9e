"""Delimited and space-aligned text."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile

import numpy as np
import pandas as pd

from gdviz.engine.data.dataset import Reason
from gdviz.engine.numerics import Array
from gdviz.errors import InputError
from gdviz.files.tables.cells import VALUES, Cell, Kind, Row, kinds_of, seconds_of
from gdviz.files.tables.columns import read_frame, settle, start_columns
from gdviz.files.tables.grid import Grid, check_shape, frame_of, no_numbers
from gdviz.files.tables.layout import SAMPLE_ROWS, Layout, find_layout
from gdviz.files.tables.options import WIDE_GAP, ReadOptions
from gdviz.i18n import _
from gdviz.progress import checkpoint

_LONE_SIGN = re.compile(
    rb"(?<![\w\x80-\xff])[\x80-\xff](?=\d)|(?<=\d )[\x80-\xff](?![\w\x80-\xff])"
)
_SAMPLE_SIZE = 200_000


def decode(content: bytes, encoding: str | None, name: str) -> tuple[str, str]:
    """The text, with plain newlines, and its encoding."""
    encoding = encoding or _detect_encoding(content[:_SAMPLE_SIZE], name)
    try:
        text = content.decode(encoding, errors="replace")
    except UnicodeError:
        message = _("{name} is not text in that encoding. Check --encoding.")
        raise InputError(message.format(name=name)) from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\0", "\ufffd"), encoding


def _detect_encoding(head: bytes, name: str) -> str:
    if b"\0" not in head:  # UTF-16 and binary files have no lines to choose from
        if head.isascii():
            return "utf-8"
        # Digits mislead chardet, and so does a currency sign beside each of them.
        lines = _LONE_SIGN.sub(b"", head).splitlines(keepends=True)
        head = b"".join(line for line in lines if not line.isascii())
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    detected = chardet.detect(head, encoding_era=era, empty_input_encoding="cp1252")
    if encoding := detected["encoding"]:
        return encoding
    message = _(
        "{name} is a binary file, not a table. Save it as CSV, xlsx, xls or ods; "
        "or if it is text, set --encoding."
    )
    raise InputError(message.format(name=name))


_SEPARATORS = ("\t", ";", ",", "|", "，", WIDE_GAP, " ")  # the earlier wins a tie
_GAPS = {" ": re.compile(r"[ \t]+"), WIDE_GAP: re.compile(r"[ \t]{2,}")}
_MARGINS = re.compile(r"\t\n\t?|\n\t")
_RUN_TOGETHER = re.compile(r"[-+\d.]*\d[\s,;|][-+\d.\s,;|]*")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NO_VALUE = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", ".", "-", "***", "#N/A"]
_NO_DATA = ("#", "---", "===")  # how comments and ruled lines start
_NO_MARK = "\x1f"  # as a decimal mark, it leaves all but whole numbers as text
_AS_WRITTEN = {"keep_default_na": False, "skip_blank_lines": False, "skipinitialspace": True}
_HEAD_LINES = 2 * SAMPLE_ROWS  # the last row of the sample may span several
_PART_SIZE, _LONGEST_LINE = 4_000_000, 1_000_000  # characters


def open_text(text: str, options: ReadOptions, name: str) -> Grid:
    """The first rows show how the table is written; the rest is converted in that way."""
    if not text or text.isspace():
        raise InputError(_("{name} is empty.").format(name=name))
    head = next(_parts(text[: _start_of_line(text, _HEAD_LINES)]))
    _check_length(max(map(len, head.split("\n"))))
    separator, layout, sample = _choose_separator(head, options.separator, name)
    left_out: dict[int, Reason] = {}
    first = frame_of(dict(enumerate(sample[layout.start :], layout.start + 1)), layout, left_out)
    text = _tidied(text, separator)
    start = _start_of_line(text, len(sample))
    rest = _parts(text, start, max(_PART_SIZE, 2000 * layout.width))
    has_more = start < len(text)
    decimal, converted = _plan(first, layout, options, separator) if has_more else (None, [])
    frames = _frames(rest, len(sample) + 1, separator, layout, decimal, converted, left_out)
    last_line = len(sample) * len(text) // max(start, 1)
    return Grid(
        layout, chain([first], frames), last_line, {"separator": separator}, (), decimal, left_out
    )


def _choose_separator(head: str, given: str | None, name: str) -> tuple[str, Layout, list[Row]]:
    """The one that best turns the first rows into columns of intact numbers and dates."""
    tried, failure = [], no_numbers(name)
    candidates = [given] if given else [s for s in _SEPARATORS if s in head]
    for separator in candidates or [","]:
        try:
            lines = _tidied(head, separator, SAMPLE_ROWS).split("\n")
            sample = _rows(lines[:SAMPLE_ROWS], separator)
        except InputError as error:
            failure = error
            continue
        if not (layout := find_layout(sample, separator in _GAPS, separator == ",")):
            continue
        rows = [row for row in sample[layout.start :] if any(row)][:40]
        split = intact = 0
        for row, kinds in zip(rows, kinds_of(rows), strict=True):
            if len(row) > 1 and VALUES.intersection(kinds):
                split += 1
                cells = zip(row, kinds, strict=True)
                if not any(_is_run_together(cell, kind, layout) for cell, kind in cells):
                    intact += 1
        merit = (2 * split > len(rows), 2 * intact > len(rows), bool(layout.header))
        tried.append((merit, (separator, layout, sample)))
        if all(merit):
            break
    if not tried:
        raise failure
    return max(tried, key=lambda attempt: attempt[0])[1]


def _is_run_together(cell: Cell, kind: Kind, layout: Layout) -> bool:
    """Whether the cell looks like numbers that another separator would have parted."""
    if not _RUN_TOGETHER.fullmatch(text := str(cell).strip()[:100]):
        return False
    return kind not in VALUES or (layout.aligned and " " in text)


def _delimiter(separator: str) -> str:
    """pandas splits at one ASCII character, so any other separator is turned into a tab."""
    return separator if separator.isascii() and separator not in _GAPS else "\t"


def _tidied(text: str, separator: str, lines_needed: float = np.inf) -> str:
    """The text with one delimiter between cells, and each row all on the line where it starts."""
    if gap := _GAPS.get(separator):
        text = "\n".join(_MARGINS.sub("\n", gap.sub("\t", p)).strip("\t") for p in _parts(text))
    else:
        text = text.replace(separator, _delimiter(separator))
    if '"' not in text:
        return text
    ends = re.escape(_delimiter(separator)) + r"\n"
    # Plain text, inch marks and quotes that close on their line; then a quote that does not.
    simple = rf'(?:[^" ]++|(?<=[^{ends} ]) *+"| ++|"[^"\n]*+(?:""[^"\n]*+)*+")*+'
    spanning = rf'({simple})("(?:[^"]++|"")*+)?("(?![^{ends}]))?'
    parts: list[str] = []
    line, breaks = 1, 0
    for before, cell, closing in (found.groups("") for found in re.finditer(spanning, text)):
        line += before.count("\n")
        if cell and not closing:  # a stray quote must not swallow rows unnoticed
            if line > lines_needed:
                return "".join([*parts, before])
            message = _("Line {line} has a quote that is never closed.")
            raise InputError(message.format(line=line))
        if "\n" in before:  # blank lines keep the numbers of the lines below
            before, breaks = before.replace("\n", "\n" * (breaks + 1), 1), 0
        parts += [before, cell.replace("\n", " "), closing]
        line, breaks = line + cell.count("\n"), breaks + cell.count("\n")
    return "".join(parts)


def _rows(lines: Sequence[str], separator: str) -> list[Row]:
    """The cells of each line as text. Lines differ in length, so they are read as one column."""
    _check_length(max(map(len, lines)))
    delimiter = _delimiter(separator)
    text = "".join(f"{line}{delimiter}\n{delimiter}" for line in lines)
    column = pd.read_csv(
        io.StringIO(text),
        sep="\0",
        lineterminator=delimiter,
        names=[0],
        dtype=object,
        **_AS_WRITTEN,
    )
    cells = iter(column[0].tolist())
    rows: list[Row] = [list(takewhile(lambda cell: cell != "\n", cells)) for _line in lines]
    rows = [row if line else [] for line, row in zip(lines, rows, strict=True)]
    check_shape(0, max(map(len, rows)))
    if separator != WIDE_GAP:
        return rows
    # Numbers that fill their columns leave only one space between them.
    spaced = [[cell, *cell.split()] for cell in set(map(str, chain(*rows))) if " " in cell]
    numbers = {
        cell: parts
        for (cell, *parts), (kind, *kinds) in zip(spaced, kinds_of(spaced), strict=True)
        if kind not in VALUES and len(parts) > 1 and VALUES.issuperset(kinds)
    }
    return [[part for cell in row for part in numbers.get(str(cell), [cell])] for row in rows]


def _plan(
    first: pd.DataFrame, layout: Layout, options: ReadOptions, separator: str
) -> tuple[str | None, list[int]]:
    """The decimal mark for read_csv, and the columns that it can convert."""
    columns = start_columns(layout, options)
    read_frame(first, columns, None)
    marks = {i: mark for i, mark in settle(columns, separator).items() if not columns[i].is_date}
    decimal = next((mark for mark in marks.values() if mark), None)
    iso_dates = [i for i in columns if i not in marks and any(map(_ISO_DATE.match, first[i]))]
    return decimal, [i for i in layout.value_columns if marks.get(i, "") == decimal] + iso_dates


def _frames(
    parts: Iterator[str],
    line: int,
    separator: str,
    layout: Layout,
    decimal: str | None,
    converted: list[int],
    left_out: dict[int, Reason],
) -> Iterator[pd.DataFrame]:
    """Regular rows come converted; odd ones follow as text, to be lined up as the first were."""
    for part in parts:
        frame = _read_regular(part, separator, layout, decimal, converted)
        if frame is None:
            is_odd = np.ones(part.count("\n") + 1, dtype=bool)
        else:
            is_odd = _odd_rows(frame, part, layout)
            frame.index += line
            yield frame[~is_odd] if is_odd.any() else frame
        if is_odd.any():
            rows = _rows(np.array(part.split("\n"), dtype=object)[is_odd].tolist(), separator)
            lines = (line + np.flatnonzero(is_odd)).tolist()
            yield frame_of(dict(zip(lines, rows, strict=True)), layout, left_out)
        line += len(is_odd)


def _read_regular(
    part: str, separator: str, layout: Layout, decimal: str | None, converted: list[int]
) -> pd.DataFrame | None:
    """A row for each line, with a last column for a surplus cell. None if a line has several."""
    width, delimiter = layout.width, _delimiter(separator)
    if len(_rows([part[: _start_of_line(part, 1)].rstrip("\n")], separator)[0]) > width + 1:
        return None  # read_csv would widen every row to match the first
    try:
        frame = pd.read_csv(
            io.BytesIO(f"{delimiter * width}\n{part}\n".encode()),
            sep=delimiter,
            header=0,
            names=range(width + 1),
            decimal=decimal or _NO_MARK,
            dtype=dict.fromkeys(set(range(width)).difference(converted), object),
            parse_dates=[index for index in converted if layout.kinds[index] is Kind.DATE],
            date_format="ISO8601",
            na_values=dict.fromkeys(converted, _NO_VALUE) | {width: [""]},
            low_memory=False,
            **_AS_WRITTEN,
        )
    except pd.errors.ParserError:
        return None
    for index in converted:
        if frame[index].dtype.kind == "M":
            frame[index] = seconds_of(frame[index])
        elif frame[index].dtype.kind not in "if":
            frame[index] = frame[index].astype(str).fillna("").astype(object)
    return frame


def _odd_rows(frame: pd.DataFrame, part: str, layout: Layout) -> Array:
    """Which rows are too long, too short, comments or without values."""

    def is_empty(index: int) -> Array:
        cells = frame[index].to_numpy()
        return cells == "" if cells.dtype == object else np.isnan(cells)

    is_odd = np.logical_and.reduce([is_empty(index) for index in layout.value_columns])
    is_odd |= frame[layout.width].notna().to_numpy()
    if layout.aligned:
        is_odd |= is_empty(layout.width - 1)
    if frame[0].dtype == object and any(mark in part for mark in _NO_DATA):
        is_odd |= frame[0].str.startswith(_NO_DATA).to_numpy()
    return is_odd


def _parts(text: str, start: int = 0, size: int = _PART_SIZE) -> Iterator[str]:
    """Whole lines, a few at a time, so that reading can be cancelled."""
    while start < len(text):
        checkpoint()
        end = text.find("\n", start + size) + 1 or len(text)
        _check_length(end - start - size)
        yield text[start:end].removesuffix("\n")
        start = end


def _start_of_line(text: str, lines_above: int) -> int:
    start = 0
    for _line in range(lines_above):
        start = text.find("\n", start) + 1 or len(text)
    return start


def _check_length(characters: int) -> None:
    if characters > _LONGEST_LINE:
        message = _("A line is longer than {limit:,} characters. Put each row on its own line.")
        raise InputError(message.format(limit=_LONGEST_LINE))
