"""Refuses an oversized zipped workbook before calamine loads a whole sheet into memory."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO, BinaryIO

from gdviz.engine import limits
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.data.dataset import check_size
from gdviz.files.tables.grid import MOST_CELLS, too_large_unpacked
from gdviz.files.tables.layout import SAMPLE_ROWS

Extent = tuple[int, int, int]  # so far: rows with content, the last such row, the widest

_XLSX_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_ODS_TAG = re.compile(rb"<table:table(-row|-cell|)(?=[\s>/])([^>]*)>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d+)"')


def check_unpacked_size(file: BinaryIO, name: str) -> None:
    with zipfile.ZipFile(file) as archive:
        for part in archive.infolist():
            if part.file_size > limits.TABLE_BYTES:
                raise too_large_unpacked(name)
            is_ods = part.filename == "content.xml"
            if is_ods or "worksheets/" in part.filename:
                with archive.open(part) as xml:
                    for rows, height, width in (_ods_extents if is_ods else _xlsx_extents)(xml):
                        check_size(rows - SAMPLE_ROWS, 1)
                        if height * width > MOST_CELLS:  # calamine allots them all
                            raise too_large_unpacked(name)


def _matches(pattern: re.Pattern[bytes], xml: IO[bytes]) -> Iterator[list[tuple[bytes, bytes]]]:
    rest = b""
    while chunk := xml.read(1 << 19):
        checkpoint()
        whole_tags, end, rest = (rest + chunk).rpartition(b">")
        if found := pattern.findall(whole_tags + end):
            yield found


def _xlsx_extents(xml: IO[bytes]) -> Iterator[Extent]:
    rows = width = 0
    counted: set[bytes] = set()
    for cells in _matches(_XLSX_FILLED_CELL, xml):
        letters, numbers = map(set, zip(*cells, strict=True))
        rows, counted = rows + len(numbers - counted), numbers
        width = max(width, *map(_column_number, letters))
        yield rows, max(map(int, numbers)), width


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _ods_extents(xml: IO[bytes]) -> Iterator[Extent]:
    rows = uncounted = height = width = column = 0
    for tags in _matches(_ODS_TAG, xml):
        for kind, attributes in tags:
            repeats = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
            if kind == b"-row":
                height, uncounted, column = height + repeats, repeats, 0
            elif kind == b"-cell":
                column += repeats
                if b"value-type" in attributes:
                    rows, uncounted, width = rows + uncounted, 0, max(width, column)
                    yield rows, height, width
            else:
                rows = height = width = 0
