"""Delimited and space-aligned text."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import BinaryIO, TextIO

import numpy as np

from gdviz.engine import limits
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.data import check_size
from gdviz.errors import InputError
from gdviz.files.tables.cells import Cell, Row, is_value
from gdviz.files.tables.layout import SAMPLE_ROWS, Layout, find_layout
from gdviz.files.tables.options import WIDE_GAP, ReadOptions
from gdviz.files.tables.source import Piece, Plan, Source, no_numbers, piece_of
from gdviz.i18n import _

_SEPARATORS = ("\t", ";", ",", "|", "，", WIDE_GAP, " ")  # the earlier wins a tie
_GAPS = {" ": re.compile(r"[ \t]+"), WIDE_GAP: re.compile(r"[ \t]{2,}")}
_MARGINS = re.compile(r"\t\n\t?|\n\t")
_RUN_TOGETHER = re.compile(r"[-+\d.]*\d[\s,;|][-+\d.\s,;|]*")
_SMALL_PIECE, _LARGE_PIECE = 16_000, 2_000_000  # characters
_SAMPLE_SIZE = 200_000
_LONGEST_LINE = 1_000_000


@dataclass(frozen=True)
class Dialect:
    separator: str

    @property
    def aligned(self) -> bool:
        return self.separator in _GAPS

    @property
    def delimiter(self) -> str:
        return "\t" if self.aligned else self.separator

    def delimited(self, text: str) -> str:
        """The text with exactly one delimiter between cells."""
        if not self.aligned:
            return text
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


def open_text(file: BinaryIO, size: int, options: ReadOptions, name: str) -> Source:
    encoding = options.encoding or _detect_encoding(file, name)
    stream = io.TextIOWrapper(file, encoding, errors="replace")
    if size > limits.ROWS * 50:  # a smaller file reaches the limit soon enough by being read
        _check_line_count(stream)
    head = next(_blocks(stream, _SAMPLE_SIZE), "").removeprefix("\ufeff")
    if not head.strip() and size < _SAMPLE_SIZE:
        raise InputError(_("{name} is empty.").format(name=name))
    dialect, sample, layout = _choose_dialect(head, options.separator, name)
    first_line = sample[layout.start][0]
    body = head.split("\n", first_line - 1)[-1]

    def pieces(plan: Callable[[], Plan]) -> Iterator[Piece]:
        line = first_line

        def read(text: str, in_bulk: bool) -> Iterator[Piece]:
            nonlocal line
            if in_bulk and (piece := _convert_in_bulk(text, line, dialect, layout, plan())):
                line += len(piece.lines)
                yield piece
            elif len(parts := list(_blocks(io.StringIO(text), _SMALL_PIECE))) > 1:
                for part in parts:  # one odd row slows down only its neighbours
                    yield from read(part, in_bulk=size > _SAMPLE_SIZE and line > first_line)
            else:
                yield piece_of(list(dialect.rows(text, line)), layout, dialect.aligned)
                line += text.count("\n")

        block_size = _LARGE_PIECE // (8 if dialect.aligned else 1)
        for text in chain([body], _blocks(stream, block_size)):
            yield from read(dialect.delimited(text), in_bulk=line > first_line)

    used = replace(options, sheet=None, encoding=encoding, separator=dialect.separator)
    return Source(layout, used, (), pieces, lambda: file.tell() / size)


def _detect_encoding(file: BinaryIO, name: str) -> str:
    import chardet

    found = chardet.detect(file.read(_SAMPLE_SIZE), encoding_era=chardet.EncodingEra.MODERN_WEB)
    file.seek(0)
    if found["encoding"] is None:
        message = _(
            "{name} is a binary file, not a table. Save it as CSV, xlsx, xls or ods; "
            "or if it is text, set --encoding."
        )
        raise InputError(message.format(name=name))
    return found["encoding"].replace("ascii", "utf-8")  # only the start has been seen


def _blocks(stream: TextIO, size: int) -> Iterator[str]:
    """The text in runs of whole rows."""
    while text := stream.read(size):
        rest = [stream.readline(_LONGEST_LINE)]
        if len(rest[0]) == _LONGEST_LINE:
            message = _("A line is longer than {limit:,} characters. Put each row on its own line.")
            raise InputError(message.format(limit=_LONGEST_LINE))
        quotes = rest[0].count('"') + (text.count('"') if '"' in text else 0)
        while quotes % 2 and len(rest) < 100:  # inside a cell, unless the quote is an inch mark
            rest.append(stream.readline(_LONGEST_LINE))
            quotes += rest[-1].count('"')
        yield text + "".join(rest)


def _check_line_count(stream: TextIO) -> None:
    lines = 0
    for text in _blocks(stream, _LARGE_PIECE):
        checkpoint()
        ends = np.flatnonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n"))
        lines += int(np.count_nonzero(np.diff(ends) > 1))
        check_size(lines - SAMPLE_ROWS, 1)
    stream.seek(0)


def _choose_dialect(
    head: str, separator: str | None, name: str
) -> tuple[Dialect, list[tuple[int, Row]], Layout]:
    """The separator that best turns the first rows into columns of intact numbers and dates."""
    tried, failure = [], no_numbers(name)
    for candidate in [separator] if separator else [s for s in _SEPARATORS if s in head] or ",":
        dialect = Dialect(candidate)
        try:
            sample = list(islice(dialect.rows(dialect.delimited(head)), SAMPLE_ROWS))
        except InputError as error:
            failure = error
            continue
        if not (layout := find_layout([row for _line, row in sample], dialect.aligned)):
            continue
        rows = [row for _line, row in sample[layout.start :] if any(row)][:40]
        split = [row for row in rows if len(row) > 1 and any(map(is_value, row))]
        intact = sum(not any(map(dialect.is_run_together, row)) for row in split)
        merit = (2 * len(split) > len(rows), 2 * intact > len(rows), bool(layout.header))
        tried.append((merit, (dialect, sample, layout)))
        if all(merit):
            break
    if not tried:
        raise failure
    return max(tried, key=lambda attempt: attempt[0])[1]


def _convert_in_bulk(
    text: str, first_line: int, dialect: Dialect, layout: Layout, plan: Plan
) -> Piece | None:
    """The same piece that `piece_of` leads to, far sooner; or None if any row is out of the way."""
    from gdviz.files.tables.bulk import convert

    if "#" in text and (text.startswith("#") or "\n#" in text):
        return None
    converted = convert(text, dialect.delimiter, layout.width, plan)
    if converted is None:
        return None
    count, columns = converted
    if '"' in text and count != text.count("\n") + (not text.endswith("\n")):
        return None  # a cell spans lines
    lines: list[str] = []

    def row(index: int) -> Row:
        lines.extend([] if lines else text.split("\n"))
        return next(dialect.rows(lines[index] + "\n"))[1]

    return Piece(np.arange(first_line, first_line + count), columns, row)
