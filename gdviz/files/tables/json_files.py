"""Reads a table from JSON or JSON Lines."""

import json
import re
from typing import Any

import pandas as pd

from gdviz.engine.data.dataset import check_size
from gdviz.errors import InputError
from gdviz.files.tables.arrays import grid_of, not_flat
from gdviz.files.tables.grid import (
    MOST_CELLS,
    Grid,
    explaining_damage,
    too_large_unpacked,
)
from gdviz.files.tables.layout import SAMPLE_ROWS
from gdviz.i18n import _

_BETWEEN_JSON_LINES = re.compile(r"(?<=[}\]])(?=[ \t]*\n\s*[{\[])")


def open_json(text: str, name: str) -> Grid:
    if text.lstrip().partition("\n")[0].rstrip().endswith(("}", "]")):
        joined, count = _BETWEEN_JSON_LINES.subn(",", text)
        text = f"[{joined}]" if count else text  # JSON Lines, as one list
    # Estimate the rows before parsing, which would take much memory for too many.
    check_size(text.count("},") + text.count("],") - SAMPLE_ROWS, 1)
    message = _("{name} is not a JSON table. It needs a list of records, or columns of one length.")
    with explaining_damage(message.format(name=name)):
        try:
            document = json.loads(text, parse_int=float)
        except json.JSONDecodeError as error:
            message = _("{name} is damaged JSON: see line {line}, character {place}.")
            raise InputError(
                message.format(name=name, line=error.lineno, place=error.colno)
            ) from None
        titles = None
        if isinstance(document, dict):
            document, titles = _unwrapped(document)
        _check_flat(list(document.values()) if isinstance(document, dict) else document, name)
        if not (isinstance(document, dict) and _is_by_row(document)):
            return grid_of(pd.DataFrame(document, columns=titles), name)
        frame = pd.DataFrame.from_dict(document, orient="index")
        return grid_of(frame if all(map(str.isdecimal, document)) else frame.reset_index(), name)


def _unwrapped(document: dict[str, Any]) -> tuple[Any, list[str] | None]:
    """Take the table out of an object that also describes it.

    Returns the table, or the object itself if it wraps none, and the names of the columns if they
    are given separately.
    """
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:  # pandas' split
        return document["data"], document["columns"]
    lists = [part for part in document.values() if isinstance(part, list) and part]
    records = [part for part in lists if all(isinstance(row, dict) for row in part)]
    table = records[0] if len(records) == 1 else document
    return table, None


def _is_by_row(document: dict[str, Any]) -> bool:
    """Whether an object's keys name rows, and not columns.

    If only the outer or only the inner keys are numbers, those are the rows. Otherwise the rows are
    whichever there are more of.
    """
    first = next(iter(document.values()), None)
    if not isinstance(first, dict | list):
        return False
    inner = first if isinstance(first, dict) else list(map(str, range(len(first))))
    is_numbered, is_inner_numbered = (all(map(str.isdecimal, keys)) for keys in (document, inner))
    return is_numbered if is_numbered != is_inner_numbered else len(document) > len(inner)


def _check_flat(parts: list[Any], name: str) -> None:
    """Raise InputError if the table is nested or too large.

    Each part is a record, a column or a single value.
    """
    keys: set[Any] = set()
    for part in parts:
        if isinstance(part, dict | list):
            keys.update(part if isinstance(part, dict) else range(len(part)))
            if {dict, list} & set(map(type, part.values() if isinstance(part, dict) else part)):
                raise not_flat(name)
    if len(parts) * len(keys) > MOST_CELLS:
        raise too_large_unpacked(name)
