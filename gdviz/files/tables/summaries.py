"""Finds a table's rows of totals, which would otherwise outweigh all the rest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.data.columns import Column

if TYPE_CHECKING:
    from pandas import DataFrame, Series

FEWEST_SUMMED = 4  # rows; fewer add up to another by chance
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


def labelled_totals(frames: Sequence["DataFrame"]) -> Array:
    """Which rows have a cell that is just a word for total."""
    found = np.full(sum(map(len, frames)), False)
    for index in frames[0].columns:
        if any(frame[index].dtype == object for frame in frames):
            is_label = np.concatenate([_is_label(frame[index]) for frame in frames])
            if is_label.any() and not _is_a_class(frames, index, int(is_label.sum())):
                found |= is_label
    return found


def _is_label(cells: "Series") -> Array:
    return (
        cells.isin(TOTAL_LABELS).to_numpy() if cells.dtype == object else np.full(len(cells), False)
    )


def _is_a_class(frames: Sequence["DataFrame"], index: int, count: int) -> bool:
    """Whether the word is one of a column's two classes, as in a total or a partial eclipse."""
    words = {word for frame in frames for word in frame[index].unique()} - {""}
    return count > 1 and len(words) == 2


def summed_row(columns: Sequence[Column]) -> int | None:
    """The last or the first row, if in every column it is the sum of all the others."""
    if not all(column.is_numbers for column in columns) or len(columns[0].cells) <= FEWEST_SUMMED:
        return None
    with np.errstate(all="ignore"):
        sums = np.array([np.nansum(column.cells) for column in columns])
    for row in (len(columns[0].cells) - 1, 0):
        cells = np.array([column.cells[row] for column in columns])
        is_finite = np.isfinite(sums).all()
        if is_finite and cells.any() and np.allclose(sums - cells, cells, rtol=1e-9, atol=0):
            return row
    return None
