"""Finds the table among a file's first rows: its header, its first row and its kinds of column."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np

from gdviz.engine.data.classes import are_several_classes
from gdviz.files.tables.cells import VALUE_KINDS, Cell, Kind, Row, kinds_of, text_of

SAMPLE_ROWS = 300  # how many of a file's first rows are examined to find its layout
_WIDTH_SAMPLE_ROWS = 20  # how many rows of data the header's width is compared with
_HEADER_SEARCH_ROWS = 20  # how far below the first row that looks like data a header may be
_FIRST_YEAR, _LAST_YEAR = 1800, 2100  # a number in this range may be a year that heads a column
_SPREADSHEET_ERROR = re.compile(r"#n/[a-z]|#[a-z/0]+[!?]|####+", re.I)
# A comma between digits, which may be part of a number and not a separator.
_SPLIT_NUMBER = re.compile(r"(?:^|,)[^.,]*\d,\d")


@dataclass(frozen=True)
class Layout:
    """Where a table starts in its file, and the names and kinds of its columns."""

    header: tuple[str, ...]  # empty if there is none
    start: int  # how many rows come before the data
    kinds: tuple[Kind, ...]  # one for each column; MISSING for one that is empty so far
    aligned: bool = False  # by spaces, so that an empty cell leaves no trace
    has_comments: bool = True  # or else every row starts with #, as a colour or a hashtag does

    def is_comment(self, row: Row) -> bool:
        """Whether the row is commented out.

        A row that starts with a rank such as #1 is data, unless the first column holds values.
        """
        if self.kinds[0] in VALUE_KINDS:
            return _starts_with_hash(row)
        return self.has_comments and _is_hash_but_no_rank(row)

    @property
    def width(self) -> int:
        return len(self.kinds)

    @property
    def value_columns(self) -> list[int]:
        """The indices of the columns that hold numbers or dates."""
        return [index for index, kind in enumerate(self.kinds) if kind in VALUE_KINDS]


def find_layout(rows: list[Row], aligned: bool = False, by_commas: bool = False) -> Layout | None:
    """Find the table among these rows. Returns None if no column holds numbers or dates.

    In `aligned` text, empty cells leave no trace. In text that is split `by_commas`, a number such
    as 1,5 may have been split too.
    """
    kinds = kinds_of(rows)
    filled = [i for i, row in enumerate(kinds) if VALUE_KINDS.intersection(row)]
    has_comments = not all(_starts_with_hash(rows[i]) for i in filled)
    filled = [i for i in filled if not (has_comments and _is_hash_but_no_rank(rows[i]))]
    filled = [i for i in filled if not _is_metadata(rows[i], aligned)] or filled
    if not filled:
        return None
    # Counted from the end, so that in a tie the data outvotes what stands above it.
    width = Counter(len(rows[i]) for i in reversed(filled)).most_common(1)[0][0]
    typical = [i for i in filled if len(rows[i]) == width]
    columns = Layout((), 0, _column_kinds([kinds[i] for i in typical], width)).value_columns
    if not columns:
        return None
    header, start = _find_header(rows, kinds, typical, columns, aligned)
    first = [rows[i] for i in typical if i >= start][:_WIDTH_SAMPLE_ROWS]
    is_too_short = len(header) < min(map(_used_width, first), default=0)
    if is_too_short and not (by_commas and _may_be_split(first)):
        header = []  # it does not name every column
    if header and not len(header) >= width >= _used_width(header):
        width = len(header)
    body = [i for i in filled if i >= start and (len(rows[i]) == width or not aligned)]
    column_kinds = list(_column_kinds([kinds[i] for i in body], width))
    for column, kind in enumerate(column_kinds):
        cells = [(rows[i][column], kinds[i][column]) for i in body if column < len(rows[i])]
        if kind is Kind.NUMBER and _are_numbered_classes(cells):
            column_kinds[column] = Kind.WORDS
    return Layout(tuple(header[:width]), start, tuple(column_kinds), aligned, has_comments)


def _are_numbered_classes(cells: list[tuple[Cell, Kind]]) -> bool:
    """Whether a column is a few values that repeat, one of them a word with a digit, as 1, 2, 3+.

    As a column of numbers, it would lose all the rows of that one.
    """
    words = Counter(text_of(cell) for cell, kind in cells if kind is Kind.WORDS)
    if not any(count > 1 and re.search(r"\d", word) for word, count in words.items()):
        return False
    counts = Counter(text_of(cell) for cell, kind in cells if kind is not Kind.MISSING)
    return are_several_classes(np.array(list(counts.values())))


def _find_header(
    rows: list[Row], kinds: list[list[Kind]], typical: list[int], columns: list[int], aligned: bool
) -> tuple[list[str], int]:
    """Return the columns' names, if there are any, and the index of the first row of data.

    A header is a row that has words above the columns of values. `typical` are the indices of the
    rows of the usual width that hold values, and `columns` those of the columns of values.
    """
    tallies = [Counter(row[i] for i in columns if i < len(row)) for row in kinds]
    words = [tally[Kind.WORDS] for tally in tallies]
    values = [tally[Kind.NUMBER] + tally[Kind.DATE] for tally in tallies]
    data = [i for i in typical if not words[i] and 2 * values[i] > len(columns)] or typical
    # Export details such as "Range,0,100" look like data, but come before the header.
    for i in range(min(data[len(data) // 2], data[0] + _HEADER_SEARCH_ROWS)):
        is_heading = words[i] == len(columns) and len({rows[i][c] for c in columns}) > 1
        if is_heading and not _is_hash_but_no_rank(rows[i]):
            data = [later for later in data if later > i]
            break
    start, body = data[0], [rows[i] for i in data]
    if len(body) > 1 and _is_numbered_header(body[0], kinds[start], body[1]):
        return [text_of(cell) for cell in body[0]], start + 1

    is_labelled = kinds[start][0] is Kind.WORDS
    named = {i: _as_names(rows[i], body, is_labelled, aligned) for i in range(start) if words[i]}
    headings = {i: names for i, names in named.items() if names}
    if aligned and named:  # any line of prose may have as many words as there are columns
        paragraph = max((i for i in range(max(named)) if not rows[i]), default=0)
        headings = {i: names for i, names in headings.items() if i >= paragraph}
    # A comment is a header only if it is right above the data, and just as wide.
    for i in [i for i in headings if _is_hash_but_no_rank(rows[i])]:
        is_right_above = all(
            rows[j] and not (words[j] or _is_hash_but_no_rank(rows[j])) for j in range(i + 1, start)
        )
        if not (is_right_above and _used_width(headings[i]) == max(map(_used_width, body))):
            del headings[i]
    if not headings:
        while start and not words[start - 1] and len(rows[start - 1]) == len(body[0]):
            start -= 1  # rows with missing values
        return [], start
    without_values = [i for i in headings if not values[i]]
    well_filled = [
        i
        for i in without_values
        if 2 * words[i] >= len(columns) and sum(map(bool, headings[i])) > 1
    ]

    def header_rank(i: int) -> tuple[int, bool, bool, int]:
        # Group names repeat, export details stand apart, and units come after the names.
        distinct = {headings[i][c].casefold() for c in columns if c < len(headings[i])} - {""}
        is_label = headings[i][0].endswith((":", "：")) or _is_hash_but_no_rank(rows[i])
        return len(distinct), {"x", "y"} <= distinct, not is_label, i - well_filled.index(i)

    best = max(well_filled, key=header_rank) if well_filled else max(headings)
    return headings[best], max(best, *without_values, 0) + 1


def _starts_with_hash(row: Row) -> bool:
    """Whether the row's first cell starts with #, and is not a spreadsheet's error such as #N/A."""
    first = row[0].strip() if row and isinstance(row[0], str) else ""
    return first.startswith("#") and not _SPREADSHEET_ERROR.fullmatch(first)


def _is_hash_but_no_rank(row: Row) -> bool:
    """Whether the row starts with a # that is not that of a rank such as #1."""
    return _starts_with_hash(row) and not str(row[0]).strip()[1:2].isdigit()


def _is_metadata(row: Row, aligned: bool) -> bool:
    """Whether the row is a line of aligned text such as "Observations: 14" or "b1 = 500"."""
    return aligned and any(text_of(cell).endswith((":", "=")) for cell in row)


def _may_be_split(rows: list[Row]) -> bool:
    """Whether a row may have more cells than its header only because a number holds a comma."""
    return any(_SPLIT_NUMBER.search(",".join(map(text_of, row))) for row in rows)


def majority_kind(column: Sequence[Kind | None]) -> Kind:
    """The commonest kind among a column's cells that are not missing. Words lose a tie."""
    kind = max((Kind.NUMBER, Kind.DATE, Kind.WORDS), key=column.count)
    return kind if kind in column else Kind.MISSING


def _column_kinds(rows: list[list[Kind]], width: int) -> tuple[Kind, ...]:
    """The kind of each of `width` columns, from the kinds of the cells in these rows."""
    return (*map(majority_kind, zip_longest(*rows)), *[Kind.MISSING] * width)[:width]


def _used_width(row: Row) -> int:
    """The row's length without the empty cells at its end."""
    return max((index + 1 for index, cell in enumerate(row) if text_of(cell)), default=0)


def _is_numbered_header(row: Row, kinds: list[Kind], below: Row) -> bool:
    """Whether a row of numbers is a header: years, or the ",0,1" of a nameless data frame."""

    def years(cells: Row) -> list[int]:
        texts = [text for text in map(text_of, cells) if len(text) == 4 and text.isdecimal()]
        return [int(text) for text in texts if _FIRST_YEAR <= int(text) <= _LAST_YEAR]

    found = years(row)
    if len(row) > 2 and list(row) == ["", *map(str, range(len(row) - 1))] and below[0] == "0":
        return True
    steps = {abs(later - earlier) for earlier, later in pairwise(found)}
    is_series = (
        len(row) > 2 and len(found) == kinds.count(Kind.NUMBER) and steps in ({1}, {5}, {10})
    )
    return is_series and not years(below)


def _as_names(row: Row, data: list[Row], is_labelled: bool, aligned: bool) -> list[str] | None:
    """The row as a header of the data, or None if it has the wrong shape for one."""
    names, width = [text_of(cell) for cell in row], len(data[0])
    has_lead_in = names[0] == "#" or names[0].endswith((":", "："))
    if has_lead_in and (len(names) == width + 1 or (aligned and names[0] == "#")):
        names = names[1:] or [""]
    elif names[0].startswith("#") and names[0] != "#":
        names[0] = names[0].lstrip("# ")
    if len(names) < width and _used_width(names) < 2:  # a title
        return None
    if len(names) == width - 1:  # R writes no name above its row labels
        labels = [text_of(cells[0]) for cells in data]
        counted = len(labels) > 2 and labels == [str(n + 1) for n in range(len(labels))]
        if counted or is_labelled:
            return ["", *names]
    return None if aligned and len(names) != width else names
