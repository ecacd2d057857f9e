"""Reads the formats that hold columns ready-made: NumPy, MATLAB and Stata files.

`grid_of` also serves the JSON and ARFF readers, which have a data frame by then.
"""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO

import numpy as np
import pandas as pd

from gdviz.engine import limits
from gdviz.engine.data.dataset import check_size
from gdviz.engine.numerics import Array
from gdviz.errors import InputError
from gdviz.files.tables.cells import Kind, kinds_of
from gdviz.files.tables.grid import (
    Grid,
    check_shape,
    explaining_damage,
    no_numbers,
    too_large_unpacked,
)
from gdviz.files.tables.layout import SAMPLE_ROWS, Layout, majority_kind
from gdviz.files.tables.options import ReadOptions
from gdviz.files.tables.table import check_same_length
from gdviz.i18n import _

# Codes of MATLAB's MAT-file format, level 5.
_MAT_HEADER_SIZE = 128  # bytes, of which the last two show the byte order
_MATRIX, _COMPRESSED = 14, 15  # the types of element that hold other elements
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16}  # integers, floats and UTF-8 text
_NUMERIC_CLASSES = range(6, 16)  # the classes of a matrix of floats or integers
_COMPLEX_FLAG = 0x800


def grid_of(frame: pd.DataFrame, name: str, lines: Sequence[int] = ()) -> Grid:
    """Make a Grid of a data frame. Its rows are numbered from 1, unless their `lines` are given."""
    check_shape(*frame.shape)
    if frame.empty:
        raise no_numbers(name)
    header = tuple(title if isinstance(title, str) else "" for title in frame.columns)
    frame = pd.concat([_as_cells(cells, name) for _title, cells in frame.items()], axis=1)
    frame.columns, frame.index = range(len(header)), lines or range(1, len(frame) + 1)
    texts = frame.select_dtypes(object).head(SAMPLE_ROWS)
    text_kinds = dict(
        zip(texts.columns, map(majority_kind, kinds_of(texts.to_numpy().T.tolist())), strict=True)
    )
    kinds = [text_kinds.get(index, Kind.NUMBER) for index in frame.columns]
    return Grid(Layout(header, 0, tuple(kinds)), [frame], frame.index[-1], {})


def frame_of_array(array: Array, name: str) -> pd.DataFrame:
    """Make a data frame of a vector, a matrix or a structured array, if it is within the limits."""
    fields = [array[field] for field in array.dtype.names or ()]
    if array.ndim not in (1, 2) or any(field.ndim != 1 for field in fields):
        raise not_flat(name)
    check_shape(len(array), array.shape[1] if array.ndim == 2 else len(fields))
    if array.size * np.dtype(float).itemsize > limits.TABLE_BYTES:  # small integers grow eightfold
        raise too_large_unpacked(name)
    return pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False))


def _as_cells(column: pd.Series, name: str) -> pd.Series:
    """A column in the form that a Grid holds: floats, or objects that are text or floats."""
    if column.dtype.kind in "cV":
        raise not_flat(name)
    if column.dtype.kind in "iuf":
        with np.errstate(all="ignore"):  # what overflows is refused when it is chosen
            return column.astype(float)
    cells = [
        c.decode() if isinstance(c, bytes) else c for c in column.to_numpy(object, na_value="")
    ]
    texts = [cell if isinstance(cell, float) else str(cell).replace("\0", "") for cell in cells]
    return pd.Series(texts, column.index, dtype=object)


def not_flat(name: str) -> InputError:
    """The error for data that is not rows and columns of plain values."""
    message = _(
        "{name} is nested, or holds complex numbers. Save it as rows and columns of plain values."
    )
    return InputError(message.format(name=name))


def grid_of_arrays(arrays: Mapping[str, Array], options: ReadOptions, name: str) -> Grid:
    """Make a Grid of a file's named arrays side by side: x, any others of its length, and y."""
    # A row vector is as good as a column.
    arrays = {
        k: v.T if len(v) == 1 else v for k, v in arrays.items() if v.ndim in (1, 2) and v.size > 1
    }
    if len(arrays) == 1 and not {*options.x, options.y} & arrays.keys():
        return grid_of(frame_of_array(next(iter(arrays.values())), name), name)

    def arrays_with(column: str) -> list[str]:
        """A list of the array that has this name or this column, as X has X2. It may be empty."""
        keys = [key for key in arrays if re.fullmatch(rf"{re.escape(key)}\d*", column)]
        return sorted(keys, key=len)[-1:]

    xs = (
        [key for column in options.x for key in arrays_with(column)]
        or arrays_with("X")
        or arrays_with("x")
    )
    ys = arrays_with(options.y or "") or arrays_with("y") or arrays_with("Y")
    ambiguity = None
    if not ((xs and ys) or (xs and options.y_from)) and not _is_a_pair(arrays):
        ambiguity = _(
            "{name} has no arrays called X and y, outside any struct or cell. "
            "Choose them with --x and --y, from: {names}."
        ).format(name=name, names=", ".join(arrays) or "—")
        if not arrays:
            raise InputError(ambiguity)
    picked = [*xs, *ys] or [max(arrays, key=lambda key: len(arrays[key]))]
    rows = len(arrays[picked[0]])
    for key in picked:
        check_same_length(picked[0], rows, key, len(arrays[key]))
    others = [key for key in arrays if len(arrays[key]) == rows and key not in (*xs, *ys)]
    others.sort(key=lambda key: (arrays[key].size == rows, key.lower().startswith("y")))
    frames = {key: frame_of_array(arrays[key], name) for key in (*xs, *others, *ys)}
    ends = np.cumsum([frame.shape[1] for frame in frames.values()]).tolist()
    columns = {
        key: tuple(range(end - frames[key].shape[1], end))
        for key, end in zip(frames, ends, strict=True)
    }
    table = pd.concat([_with_column_names(frame, key) for key, frame in frames.items()], axis=1)
    return replace(grid_of(table, name), arrays=columns, ambiguity=ambiguity)


def _is_a_pair(arrays: Mapping[str, Array]) -> bool:
    """Whether there are just two arrays, of one length, and at least one is a single column."""
    is_same_length = len(arrays) == 2 and len({len(array) for array in arrays.values()}) == 1
    return is_same_length and any(array.size == len(array) for array in arrays.values())


def _with_column_names(frame: pd.DataFrame, array: str) -> pd.DataFrame:
    """The frame with its columns named after their array: X1, X2 and so on, or X if it has one."""
    numbers = range(1, frame.shape[1] + 1)
    return frame.set_axis([f"{array}{i}" for i in numbers] if len(numbers) > 1 else [array], axis=1)


def open_npy(content: bytes, options: ReadOptions, name: str) -> Grid:
    with explaining_damage(_("{name} is a damaged NumPy file.").format(name=name)):
        array = _load_without_pickles(io.BytesIO(content))
        if array is None:
            message = _(
                "{name} holds Python objects, which are unsafe to load. Save an array of numbers."
            )
            raise InputError(message.format(name=name))
        return grid_of(frame_of_array(array, name), name)


def open_npz(content: bytes, options: ReadOptions, name: str) -> Grid:
    with explaining_damage(_("{name} is a damaged NumPy file.").format(name=name)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > limits.TABLE_BYTES:
            raise too_large_unpacked(name)
        arrays = {
            key.removesuffix(".npy"): _load_without_pickles(archive.open(key))
            for key in archive.namelist()
        }
        return grid_of_arrays({k: v for k, v in arrays.items() if v is not None}, options, name)


def _load_without_pickles(file: IO[bytes]) -> Array | None:
    """The array in a .npy file, or None if it is one of Python objects."""
    try:
        return np.load(file, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" in str(error):
            return None
        raise


def open_dta(content: bytes, options: ReadOptions, name: str) -> Grid:
    """Read a Stata file. Labelled values stay the numbers that Stata itself would fit."""
    with explaining_damage(_("{name} is a damaged Stata file.").format(name=name)):
        with pd.read_stata(
            io.BytesIO(content), convert_categoricals=False, iterator=True
        ) as reader:
            width = len(reader.variable_labels())
            most_rows = min(limits.ROWS, limits.TABLE_BYTES // 8 // max(width, 1))
            frame = reader.read(most_rows + 1)
        check_size(len(frame), 1)
        if len(frame) > most_rows:  # small integers grow eightfold
            raise too_large_unpacked(name)
        return grid_of(frame, name)


def open_mat(content: bytes, options: ReadOptions, name: str) -> Grid:
    """Read the numeric matrices of a MATLAB file. The 7.3 format is refused."""
    from scipy.io import loadmat

    if content.startswith(b"MATLAB 7.3"):
        message = _("{name} is in MATLAB's 7.3 format. Save it with the option -v7.")
        raise InputError(message.format(name=name))
    with explaining_damage(_("{name} is a damaged MATLAB file.").format(name=name)):
        loaded = loadmat(io.BytesIO(b"".join(_numeric_parts(content, name))))
    variables = {key: value for key, value in loaded.items() if not key.startswith("__")}
    return grid_of_arrays(variables, options, name)


def _numeric_parts(content: bytes, name: str) -> Iterator[bytes | memoryview]:
    """Yield the pieces of a copy of a MATLAB file, unpacked and with only sound numeric matrices.

    SciPy is given this copy because it unpacks without a limit, and because an element of an
    unknown type crashes the process.
    """
    order = "<" if content[126:128] == b"IM" else ">"
    bytes_left = limits.TABLE_BYTES
    yield content[:_MAT_HEADER_SIZE]
    for kind, body in _mat_elements(memoryview(content)[_MAT_HEADER_SIZE:], order):
        if kind == _COMPRESSED:
            decompressor = zlib.decompressobj()
            element = decompressor.decompress(body, bytes_left + 1)
            bytes_left -= len(element)
            if bytes_left < 0:
                raise too_large_unpacked(name)
            if not decompressor.eof:
                raise ValueError("cut short")
            kind, body = next(_mat_elements(memoryview(element), order))
        (flags,) = struct.unpack_from(order + "I", body, 8)
        if kind == _MATRIX and flags & 0xFF in _NUMERIC_CLASSES:
            types = [inner for inner, _body in _mat_elements(body[16:], order)]
            expected = 4 if flags & _COMPLEX_FLAG else 3  # shape, name, real and imaginary parts
            if len(types) != expected or not _PLAIN_TYPES.issuperset(types):
                raise ValueError("not a matrix")
            yield from (struct.pack(order + "II", kind, len(body)), body)


def _mat_elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """Yield the type and the body of each MAT-file data element. `order` is the byte order."""
    while data:
        kind, size = struct.unpack_from(order + "II", data)
        if kind >> 16:  # a small element has its size, type and body in eight bytes
            yield kind & 0xFFFF, data[4:8]
            data = data[8:]
        elif size > len(data) - 8:
            raise ValueError("cut short")
        else:
            yield kind, data[8 : 8 + size]
            padding = 0 if kind == _COMPRESSED else -size % 8
            data = data[8 + size + padding :]
