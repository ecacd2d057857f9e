"""Reads tables as people save them: text, workbooks, arrays and pasted cells.

Start with reader.py. It has each format opened as a Grid of cells (grid.py), and turns that into a
Table of columns (table.py), from which x and y are then picked.
"""

from collections.abc import Callable
from pathlib import Path

from gdviz.files.tables.options import ReadOptions
from gdviz.files.tables.table import Table, find_column

__all__ = ["SUFFIXES", "ReadOptions", "Table", "find_column", "read_table"]

# For file dialogs. The reader itself goes by the content.
SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".dat", ".data", ".xlsx", ".xls", ".ods"),
    *(".arff", ".json", ".jsonl", ".npy", ".npz", ".mat", ".dta", ".gz", ".bz2", ".xz", ".zip"),
)


def read_table(
    source: Path | bytes,
    options: ReadOptions,
    name: str = "",
    progress: Callable[[float], None] = lambda share: None,
) -> Table:
    """Read a file, or pasted cells given as UTF-8. Anything unreadable raises InputError."""
    from gdviz.files.tables.reader import read  # the command line needs only the options

    return read(source, options, name, progress)
