"""Reads tables as people save them: delimited text, workbooks and pasted cells."""

from collections.abc import Callable
from pathlib import Path

from gdviz.files.tables.options import ReadOptions
from gdviz.files.tables.table import Table, find_column

__all__ = ["ReadOptions", "Table", "find_column", "read_table"]


def read_table(
    source: Path | bytes,
    options: ReadOptions,
    name: str = "",
    progress: Callable[[float], None] = lambda share: None,
) -> Table:
    """Read a file, or pasted cells given as UTF-8. Anything unreadable raises InputError."""
    from gdviz.files.tables.reader import read  # the command line needs only the options

    return read(source, options, name, progress)
