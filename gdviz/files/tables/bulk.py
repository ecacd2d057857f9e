"""Converts long runs of plain rows with Arrow, which rounds correctly and releases the GIL."""

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import csv

from gdviz.engine.data import Array
from gdviz.files.tables.cells import Row
from gdviz.files.tables.source import Plan


def convert(
    text: str, delimiter: str, width: int, plan: Plan
) -> tuple[int, dict[int, Row | Array]] | None:
    """The number of rows and the planned columns, or None if the text departs from the plan."""
    types = dict.fromkeys(plan.integers, pa.int64())
    types |= dict.fromkeys(plan.decimals, pa.float64()) | dict.fromkeys(plan.others, pa.string())
    try:
        table = csv.read_csv(
            pa.BufferReader(text.encode()),
            csv.ReadOptions(column_names=list(map(str, range(width))), block_size=1 << 17),
            csv.ParseOptions(
                delimiter=delimiter, newlines_in_values='"' in text, ignore_empty_lines=False
            ),
            csv.ConvertOptions(
                column_types={str(index): kind for index, kind in types.items()},
                include_columns=list(map(str, types)),
                null_values=list(plan.gaps),
                decimal_point=plan.decimal,
            ),
        )
    except ValueError:
        return None
    return table.num_rows, {
        index: column.to_pylist() if index in plan.others else _numbers(column)
        for index, column in zip(types, table.columns, strict=True)
    }


def _numbers(column: pa.ChunkedArray) -> Array:
    # Arrow's own to_numpy imports pandas where that is installed, which takes longer than the read.
    array = column.combine_chunks()
    present, data = array.buffers()
    kind = np.int64 if array.type == pa.int64() else np.float64
    numbers = np.frombuffer(data, kind, len(array)).astype(float)
    if array.null_count:
        bits = np.unpackbits(np.frombuffer(present, np.uint8), count=len(array), bitorder="little")
        numbers[bits == 0] = np.nan
    return numbers
