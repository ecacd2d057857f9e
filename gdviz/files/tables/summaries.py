"""Finds a table's rows of totals and of statistics, which would otherwise be fitted as data."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from gdviz.engine.data.classes import folded
from gdviz.engine.data.dataset import Reason
from gdviz.engine.numerics import Array

# An unlabelled total must sum at least this many rows, since fewer add up to another by chance.
FEWEST_SUMMED_ROWS = 4
# In a table with more cells of text than this, only the exact TOTAL_LABELS are looked for.
MOST_SEARCHED_CELLS = 200_000
LABELLED_RTOL = 0.01  # how far a labelled sum or mean may be off, since it may have been rounded
UNLABELLED_RTOL = 1e-9  # how far a sum with no label may be off
_TOTAL_WORDS = (
    "total", "totals", "grand total", "subtotal", "sub-total", "sum", "summe", "gesamt",
    "insgesamt", "gesamtsumme", "gesamtergebnis", "zusammen", "somme", "totaux", "total général",
    "total general", "total geral", "totale", "totale complessivo", "totaal", "eindtotaal",
    "totalt", "i alt", "summa", "suma", "soma", "razem", "ogółem", "celkem", "összesen",
    "yhteensä", "toplam", "genel toplam", "jumlah", "tổng", "tổng cộng", "σύνολο", "итого",
    "всего", "общий итог", "разом", "усього", "المجموع", "الإجمالي", "कुल", "รวม", "合计", "合計",
    "总计", "總計", "総計", "小计", "小計", "共计", "总和", "合 计", "总 计", "합계", "총계",
    "소계",
)  # fmt: skip
# Every spelling is listed, since folding each cell of a long table would be slow.
TOTAL_LABELS = {
    cased + ending
    for word in _TOTAL_WORDS
    for cased in (word, word.upper(), word.title(), word.capitalize())
    for ending in ("", " ", ":", ": ", " :", "：")
}
_MENTIONS_TOTAL = re.compile(f"(?<![a-z])({'|'.join(_TOTAL_WORDS)})(?![a-z])")
_MEAN_WORDS = {
    "mean", "average", "avg", "mittelwert", "durchschnitt", "moyenne", "media", "média", "promedio",
    "gemiddelde", "średnia", "среднее", "平均", "平均值", "均值", "평균",
}  # fmt: skip
_STATISTIC_WORDS = _MEAN_WORDS | {
    "sd", "std", "stdev", "stddev", "standarddeviation", "se", "sem", "var", "variance", "median",
    "min", "max", "minimum", "maximum", "range", "count", "n", "标准差", "方差", "中位数",
}  # fmt: skip


def summary_rows(
    texts: Mapping[int, Array], numbers: Sequence[Array], requested: Collection[int]
) -> dict[int, Reason]:
    """Find the rows that are labelled as totals or statistics. Returns the reason by row index.

    `texts` are the columns that hold any text, by index, and `numbers` the columns of values.
    `requested` are the indices of the columns that the user asked for.
    """
    import pandas as pd  # a window with no table should not wait for it

    is_total = np.full(len(numbers[0]), False)
    for index, cells in texts.items():
        is_label = pd.Series(cells, dtype=object).isin(TOTAL_LABELS).to_numpy()
        if not _is_a_category(cells, is_label, numbers, index in requested):
            is_total |= is_label
    statistics: list[int] = []
    if 0 < len(texts) * len(is_total) <= MOST_SEARCHED_CELLS:
        rows = list(zip(*texts.values(), strict=True))
        for cells in texts.values():
            statistics = statistics or _statistics_at_the_end(cells, numbers, is_total)
        is_data = ~is_total
        is_data[statistics] = False
        is_total[_sums_with_longer_labels(rows, numbers, is_data)] = True
    found: dict[int, Reason] = dict.fromkeys(np.flatnonzero(is_total).tolist(), "total")
    return found | dict.fromkeys(statistics, "statistic")


def _is_a_category(
    cells: Array, is_label: Array, numbers: Sequence[Array], is_requested: bool
) -> bool:
    """Whether a word for total is one of a column's categories, as with kinds of eclipse."""
    if is_label.sum() < 2:
        return False
    if len(set(cells) - {""}) == 2:
        return True
    labelled, others = (_sums(numbers, rows) for rows in (is_label, ~is_label))
    # Subtotals add up to all the other rows, or to twice as much with a grand total among them.
    adds_up = np.isclose(labelled, [others, 2 * others], rtol=LABELLED_RTOL, atol=0).any()
    return is_requested and not adds_up


def _sums_with_longer_labels(
    rows: list[tuple[object, ...]], numbers: Sequence[Array], is_data: Array
) -> list[int]:
    """Find the rows with labels such as "East Total" whose numbers are indeed a sum.

    That is the sum of the rows since the last total, or of all the rows of data.
    """
    texts = {cell for row in rows for cell in row if isinstance(cell, str)}
    labels = {text for text in texts if _mentions_total(text)}
    labelled = [i for i, row in enumerate(rows) if is_data[i] and labels.intersection(row)]
    is_plain = is_data.copy()
    is_plain[labelled] = False
    whole, found, start = _sums(numbers, is_plain), [], 0
    for row in np.flatnonzero(~is_plain).tolist():
        is_subtotal = row - start > 1 and _row_matches(
            numbers, row, _sums(numbers, slice(start, row))
        )
        if is_data[row] and (
            is_subtotal or (is_plain.sum() > 1 and _row_matches(numbers, row, whole))
        ):
            found.append(row)
        start = row + 1
    return found


def _mentions_total(text: str) -> bool:
    label = folded(text)
    return bool(_MENTIONS_TOTAL.search(label)) or label.replace(" ", "") in _TOTAL_WORDS


def _statistics_at_the_end(cells: Array, numbers: Sequence[Array], is_total: Array) -> list[int]:
    """The indices of the last rows, if this column labels them as statistics, such as Mean and SD.

    One of them has to hold the mean of the data, since SD is also a US state.
    """
    labels: dict[int, str] = {}
    for row in reversed(np.flatnonzero(~is_total).tolist()):
        label = re.sub(r"\W", "", folded(str(cells[row])))
        if label not in _STATISTIC_WORDS:
            break
        labels[row] = label
    mean_rows = [row for row, label in labels.items() if label in _MEAN_WORDS]
    if not mean_rows:
        return []
    is_data = ~is_total
    is_data[list(labels)] = False
    total = unlabelled_total_row([column[is_data] for column in numbers])
    if total is not None:
        is_data[np.flatnonzero(is_data)[total]] = False
    with np.errstate(all="ignore"):
        means = _sums(numbers, is_data) / [np.isfinite(each[is_data]).sum() for each in numbers]
    return list(labels) if any(_row_matches(numbers, row, means) for row in mean_rows) else []


@np.errstate(all="ignore")
def _sums(numbers: Sequence[Array], rows: Array | slice) -> Array:
    """Each column's sum over these rows, leaving out missing values."""
    return np.array([np.nansum(column[rows]) for column in numbers])


def _row_matches(numbers: Sequence[Array], row: int, expected: Array) -> bool:
    """Whether the row holds the expected values in two columns, or in its only non-zero one."""
    cells = np.array([column[row] for column in numbers])
    has_number = np.isfinite(cells) & (cells != 0)
    matches = (has_number & np.isclose(cells, expected, rtol=LABELLED_RTOL, atol=0)).sum()
    return bool(matches and matches >= min(2, has_number.sum()))


def unlabelled_total_row(numbers: Sequence[Array]) -> int | None:
    """The index of an unlabelled row of totals, or None if there is none.

    It is the last or the first row, and in every column it is the sum of all the others. There must
    be at least two columns.
    """
    if len(numbers) < 2 or len(numbers[0]) <= FEWEST_SUMMED_ROWS:
        return None
    sums = _sums(numbers, slice(None))
    for row in (len(numbers[0]) - 1, 0):
        cells = np.array([column[row] for column in numbers])
        is_finite = np.isfinite(sums).all()
        if (
            is_finite
            and cells.any()
            and np.allclose(sums - cells, cells, rtol=UNLABELLED_RTOL, atol=0)
        ):
            return row
    return None
