"""Finds a table's rows of totals and of statistics, which would otherwise be fitted as data."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from gdviz.engine.data.classes import folded
from gdviz.engine.data.dataset import Reason
from gdviz.engine.numerics import Array

FEWEST_SUMMED = 4  # rows; fewer add up to another by chance
MOST_SEARCHED = 200_000  # cells of text; in more, only whole labels are looked for
ROUNDED = 0.01  # how far a labelled sum or mean may be off, as a share of itself
_WORDS = (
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
    for word in _WORDS
    for cased in (word, word.upper(), word.title(), word.capitalize())
    for ending in ("", " ", ":", ": ", " :", "：")
}
_MENTIONS_TOTAL = re.compile(f"(?<![a-z])({'|'.join(_WORDS)})(?![a-z])")
_MEANS = {
    "mean", "average", "avg", "mittelwert", "durchschnitt", "moyenne", "media", "média", "promedio",
    "gemiddelde", "średnia", "среднее", "平均", "平均值", "均值", "평균",
}  # fmt: skip
_STATISTICS = _MEANS | {
    "sd", "std", "stdev", "stddev", "standarddeviation", "se", "sem", "var", "variance", "median",
    "min", "max", "minimum", "maximum", "range", "count", "n", "标准差", "方差", "中位数",
}  # fmt: skip


def summary_rows(
    texts: Mapping[int, Array], numbers: Sequence[Array], chosen: Collection[int]
) -> dict[int, Reason]:
    """The rows that their labels show to be totals or statistics.

    `texts` are the columns that hold any text, by index, and `chosen` those that the user asked for.
    """
    import pandas as pd  # a window with no table should not wait for it

    is_total = np.full(len(numbers[0]), False)
    for index, cells in texts.items():
        is_label = pd.Series(cells, dtype=object).isin(TOTAL_LABELS).to_numpy()
        if not _is_a_category(cells, is_label, numbers, index in chosen):
            is_total |= is_label
    statistics: list[int] = []
    if 0 < len(texts) * len(is_total) <= MOST_SEARCHED:
        rows = list(zip(*texts.values(), strict=True))
        for cells in texts.values():
            statistics = statistics or _statistics_at_the_end(cells, numbers, is_total)
        is_data = ~is_total
        is_data[statistics] = False
        is_total[_sums_with_longer_labels(rows, numbers, is_data)] = True
    found: dict[int, Reason] = dict.fromkeys(np.flatnonzero(is_total).tolist(), "total")
    return found | dict.fromkeys(statistics, "statistic")


def _is_a_category(
    cells: Array, is_label: Array, numbers: Sequence[Array], is_chosen: bool
) -> bool:
    """Whether a word for total is one of a column's categories, as in a total or a partial eclipse."""
    if is_label.sum() < 2:
        return False
    if len(set(cells) - {""}) == 2:
        return True
    labelled, others = (_sums(numbers, rows) for rows in (is_label, ~is_label))
    # Subtotals add up to all the other rows, or to twice as much with a grand total among them.
    adds_up = np.isclose(labelled, [others, 2 * others], rtol=ROUNDED, atol=0).any()
    return is_chosen and not adds_up


def _sums_with_longer_labels(
    rows: list[tuple[object, ...]], numbers: Sequence[Array], is_data: Array
) -> list[int]:
    """Rows such as "East Total" that are the sum of those since the last total, or of all others."""
    texts = {cell for row in rows for cell in row if isinstance(cell, str)}
    labels = {text for text in texts if _mentions_total(text)}
    labelled = [i for i, row in enumerate(rows) if is_data[i] and labels.intersection(row)]
    is_plain = is_data.copy()
    is_plain[labelled] = False
    whole, found, start = _sums(numbers, is_plain), [], 0
    for row in np.flatnonzero(~is_plain).tolist():
        is_subtotal = row - start > 1 and _agrees(numbers, row, _sums(numbers, slice(start, row)))
        if is_data[row] and (is_subtotal or (is_plain.sum() > 1 and _agrees(numbers, row, whole))):
            found.append(row)
        start = row + 1
    return found


def _mentions_total(text: str) -> bool:
    label = folded(text)
    return bool(_MENTIONS_TOTAL.search(label)) or label.replace(" ", "") in _WORDS


def _statistics_at_the_end(cells: Array, numbers: Sequence[Array], is_total: Array) -> list[int]:
    """The last rows, if this column labels them as Mean and SD are.

    One has to be the mean of the data, since SD is also a state.
    """
    labels: dict[int, str] = {}
    for row in reversed(np.flatnonzero(~is_total).tolist()):
        label = re.sub(r"\W", "", folded(str(cells[row])))
        if label not in _STATISTICS:
            break
        labels[row] = label
    mean_rows = [row for row, label in labels.items() if label in _MEANS]
    if not mean_rows:
        return []
    is_data = ~is_total
    is_data[list(labels)] = False
    if (total := summed_row([column[is_data] for column in numbers])) is not None:
        is_data[np.flatnonzero(is_data)[total]] = False
    with np.errstate(all="ignore"):
        means = _sums(numbers, is_data) / [np.isfinite(each[is_data]).sum() for each in numbers]
    return list(labels) if any(_agrees(numbers, row, means) for row in mean_rows) else []


@np.errstate(all="ignore")
def _sums(numbers: Sequence[Array], rows: Array | slice) -> Array:
    return np.array([np.nansum(column[rows]) for column in numbers])


def _agrees(numbers: Sequence[Array], row: int, expected: Array) -> bool:
    """Whether the row holds these values in two columns, or in the only one where it has a number."""
    cells = np.array([column[row] for column in numbers])
    has_number = np.isfinite(cells) & (cells != 0)
    matches = (has_number & np.isclose(cells, expected, rtol=ROUNDED, atol=0)).sum()
    return bool(matches and matches >= min(2, has_number.sum()))


def summed_row(numbers: Sequence[Array]) -> int | None:
    """The last or the first row, if in each of two or more columns it is the sum of all the others."""
    if len(numbers) < 2 or len(numbers[0]) <= FEWEST_SUMMED:
        return None
    sums = _sums(numbers, slice(None))
    for row in (len(numbers[0]) - 1, 0):
        cells = np.array([column[row] for column in numbers])
        is_finite = np.isfinite(sums).all()
        if is_finite and cells.any() and np.allclose(sums - cells, cells, rtol=1e-9, atol=0):
            return row
    return None
