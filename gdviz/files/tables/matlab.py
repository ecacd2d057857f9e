"""MATLAB's .mat files, as far as they hold matrices of numbers."""

import io
import struct
import zlib
from collections.abc import Iterator

from gdviz.engine import limits
from gdviz.errors import InputError
from gdviz.files.tables.arrays import grid_of_arrays
from gdviz.files.tables.grid import Grid, explaining_damage, too_large_unpacked
from gdviz.files.tables.options import ReadOptions
from gdviz.i18n import _

_HEADER_SIZE = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16}
_NUMERIC_CLASSES = range(6, 16)
_COMPLEX_FLAG = 0x800


def open_mat(content: bytes, options: ReadOptions, name: str) -> Grid:
    from scipy.io import loadmat

    if content.startswith(b"MATLAB 7.3"):
        message = _("{name} is in MATLAB's 7.3 format. Save it with the option -v7.")
        raise InputError(message.format(name=name))
    with explaining_damage(_("{name} is a damaged MATLAB file.").format(name=name)):
        loaded = loadmat(io.BytesIO(b"".join(_numeric_parts(content, name))))
    variables = {key: value for key, value in loaded.items() if not key.startswith("__")}
    return grid_of_arrays(variables, options, name)


def _numeric_parts(content: bytes, name: str) -> Iterator[bytes | memoryview]:
    """The file again, unpacked and with only its sound matrices of numbers.

    SciPy unpacks without a limit, and an element of an unknown type crashes the process.
    """
    order = "<" if content[126:128] == b"IM" else ">"
    room = limits.TABLE_BYTES
    yield content[:_HEADER_SIZE]
    for kind, body in _elements(memoryview(content)[_HEADER_SIZE:], order):
        if kind == _COMPRESSED:
            unpacked = zlib.decompressobj()
            element = unpacked.decompress(body, room + 1)
            room -= len(element)
            if room < 0:
                raise too_large_unpacked(name)
            if not unpacked.eof:
                raise ValueError("cut short")
            kind, body = next(_elements(memoryview(element), order))
        (flags,) = struct.unpack_from(order + "I", body, 8)
        if kind == _MATRIX and flags & 0xFF in _NUMERIC_CLASSES:
            types = [inner for inner, _body in _elements(body[16:], order)]
            expected = 4 if flags & _COMPLEX_FLAG else 3  # shape, name, real and imaginary parts
            if len(types) != expected or not _PLAIN_TYPES.issuperset(types):
                raise ValueError("not a matrix")
            yield from (struct.pack(order + "II", kind, len(body)), body)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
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
