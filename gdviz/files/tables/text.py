"""Delimited and space-aligned text."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from gdviz.errors import InputError
from gdviz.files.tables.cells import Cell, Kind, Row, is_value
from gdviz.files.tables.columns import read_columns, settle
from gdviz.files.tables.grid import Block, Grid, block_of, check_shape, no_numbers
from gdviz.files.tables.layout import SAMPLE_ROWS, Layout, find_layout
from gdviz.files.tables.options import WIDE_GAP, ReadOptions
from gdviz.i18n import _

_SEPARATORS = ("\t", ";", ",", "|", "，", WIDE_GAP, " ")  # the earlier wins a tie
_GAPS = {" ": re.compile(r"[ \t]+"), WIDE_GAP: re.compile(r"[ \t]{2,}")}
_MARGINS = re.compile(r"\t\n\t?|\n\t")
_RUN_TOGETHER = re.compile(r"[-+\d.]*\d[\s,;|][-+\d.\s,;|]*")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LONE_SIGN = re.compile(
    rb"(?<![\w\x80-\xff])[\x80-\xff](?=\d)|(?<=\d )[\x80-\xff](?![\w\x80-\xff])"
)
_SAMPLE_SIZE, _BLOCK_SIZE, _LONGEST_LINE = 200_000, 2_000_000, 1_000_000  # characters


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
    if encoding := chardet.detect(head, encoding_era=era, empty_input_encoding="cp1252")[
        "encoding"
    ]:
        return encoding
    message = _(
        "{name} is a binary file, not a table. Save it as CSV, xlsx, xls or ods; "
        "or if it is text, set --encoding."
    )
    raise InputError(message.format(name=name))


@dataclass(frozen=True)
class Dialect:
    separator: str

    @property
    def aligned(self) -> bool:
        return self.separator in _GAPS

    @property
    def delimiter(self) -> str:
        """pandas splits at one ASCII character, so any other separator is turned into a tab."""
        return self.separator if self.separator.isascii() and not self.aligned else "\t"

    def delimited(self, text: str) -> str:
        """The text with exactly one delimiter between cells."""
        if not self.aligned:
            return text.replace(self.separator, self.delimiter)
        return _MARGINS.sub("\n", _GAPS[self.separator].sub("\t", text)).strip("\t")

    def is_run_together(self, cell: Cell) -> bool:
        """Whether the cell looks like numbers that another separator would have parted."""
        if not _RUN_TOGETHER.fullmatch(text := str(cell).strip()[:100]):
            return False
        return not is_value(text) or (self.aligned and " " in text)

    def rows(self, text: str, first_line: int = 1) -> Iterator[tuple[int, Row]]:
        lines = io.StringIO(text).readlines()
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        start = 0
        try:
            for row in reader:
                if reader.line_num > start + 1:  # a stray quote must not swallow rows unnoticed
                    spanned = lines[start : reader.line_num]
                    next(csv.reader(spanned, reader.dialect, strict=True))
                if self.separator == WIDE_GAP:
                    row = [part for cell in row for part in _split_numbers(cell)]
                yield first_line + start, row
                start = reader.line_num
        except csv.Error:
            message = _("Line {line} has a quote that is never closed, or an overlong cell.")
            raise InputError(message.format(line=first_line + start)) from None


def _split_numbers(cell: str) -> list[str]:
    """Numbers that fill their columns leave only one space between them."""
    parts = cell.split()
    return parts if len(parts) > 1 and all(map(is_value, parts)) and not is_value(cell) else [cell]


def open_text(text: str, options: ReadOptions, name: str) -> Grid:
    if not text or text.isspace():
        raise InputError(_("{name} is empty.").format(name=name))
    head = text[: _end_of_row(text, 0, _SAMPLE_SIZE)]
    if head.count("\n") < 10:  # a very wide table
        head = "".join(islice(io.StringIO(text[: 10 * _LONGEST_LINE]), 10))
    dialect, layout = _choose_dialect(head, options.separator, name)
    blocks = _blocks(text, head, dialect, layout, options)
    return Grid(layout, blocks, {"separator": dialect.separator})


def _blocks(
    text: str, head: str, dialect: Dialect, layout: Layout, options: ReadOptions
) -> Iterator[Block]:
    """The first rows show how numbers are written; pandas then reads the rest in that way."""
    rows = islice(dialect.rows(dialect.delimited(head)), layout.start, None)
    sample = list(rows if head == text else islice(rows, SAMPLE_ROWS))
    if head == text:
        yield block_of(sample, layout)
        return
    line = sample.pop()[0] if len(sample) > 1 else sample[0][0] + 1
    start = sum(map(len, islice(io.StringIO(head), line - 1)))
    yield (first := block_of(sample, layout, start / len(text)))

    from gdviz.files.tables.bulk import split_columns

    decimal, as_text = _plan(first, layout, options, dialect)
    while start < len(text):
        end = _end_of_row(text, start, max(_BLOCK_SIZE, 2000 * layout.width))
        part, share = dialect.delimited(text[start:end]), end / len(text)
        split = split_columns(part, dialect.delimiter, layout, decimal, as_text)
        # Without quotes each line is a row, which saves counting them.
        count = len(split[1]) if split and '"' not in part else part.count("\n", 0, -1) + 1
        lines = np.arange(line, line + count)
        if split is None or len(split[1]) != len(lines):  # a quoted cell spans lines
            yield block_of(dialect.rows(part, line), layout, share)
        elif split[1].any():
            columns, odd = split
            yield Block(lines[~odd], [column[~odd] for column in columns], share, decimal)
            texts = part.split("\n")
            odd_rows = dialect.rows("\n".join(texts[i] for i in np.flatnonzero(odd)))
            numbered = zip(lines[odd].tolist(), (row for _line, row in odd_rows), strict=False)
            yield block_of(numbered, layout, share)
        else:
            yield Block(lines, split[0], share, decimal)
        start, line = end, line + len(lines)


def _plan(
    first: Block, layout: Layout, options: ReadOptions, dialect: Dialect
) -> tuple[str | None, set[int]]:
    """The decimal mark for pandas to use, and the columns that it must leave as text."""
    marks = settle(read_columns([first], layout, options), dialect.separator)
    dates = [index for index in marks if layout.kinds[index] is Kind.DATE]
    marks = {index: mark for index, mark in marks.items() if index not in dates}
    decimal = next((mark for mark in marks.values() if mark), None)
    numbers = {index for index, mark in marks.items() if mark == decimal}
    iso_dates = {index for index in dates if any(map(_ISO_DATE.match, first.columns[index]))}
    return decimal, set(range(layout.width)) - numbers - iso_dates


def _end_of_row(text: str, start: int, size: int) -> int:
    """Where the first row ends that reaches `size` characters past the start of a row."""
    end = start + size
    quotes = text.count('"', start, end) if text.find('"', start, end) >= 0 else 0  # find is faster
    for _line in range(100):  # an odd quote opens a cell, unless it is an inch mark
        previous, end = end, text.find("\n", end) + 1 or len(text)
        if end - previous > _LONGEST_LINE:
            message = _("A line is longer than {limit:,} characters. Put each row on its own line.")
            raise InputError(message.format(limit=_LONGEST_LINE))
        quotes += text.count('"', previous, end)
        if quotes % 2 == 0:
            break
    return end


def _choose_dialect(head: str, separator: str | None, name: str) -> tuple[Dialect, Layout]:
    """The separator that best turns the first rows into columns of intact numbers and dates."""
    tried, failure = [], no_numbers(name)
    for candidate in [separator] if separator else [s for s in _SEPARATORS if s in head] or ",":
        dialect = Dialect(candidate)
        try:
            sample = [
                row for _line, row in islice(dialect.rows(dialect.delimited(head)), SAMPLE_ROWS)
            ]
            check_shape(0, max(map(len, sample), default=0))
        except InputError as error:
            failure = error
            continue
        if not (layout := find_layout(sample, dialect.aligned)):
            continue
        rows = [row for row in sample[layout.start :] if any(row)][:40]
        split = [row for row in rows if len(row) > 1 and any(map(is_value, row))]
        intact = sum(not any(map(dialect.is_run_together, row)) for row in split)
        merit = (2 * len(split) > len(rows), 2 * intact > len(rows), bool(layout.header))
        tried.append((merit, (dialect, layout)))
        if all(merit):
            break
    if not tried:
        raise failure
    return max(tried, key=lambda attempt: attempt[0])[1]
