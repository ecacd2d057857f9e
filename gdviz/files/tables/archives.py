"""Unpacks a compressed file, or a zip file that holds one table."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from pathlib import PurePosixPath
from typing import IO, Any

from gdviz.engine import limits
from gdviz.engine.data.classes import listed
from gdviz.errors import InputError
from gdviz.files.tables.grid import explaining_damage, too_large_unpacked
from gdviz.i18n import _

# The opener for each kind of compression, by a file's first bytes. R's files come in all three
# kinds, and can be told from tables only once they are unpacked.
_OPENERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# Entries of a zip file that are passed over: folders, hidden files and documentation.
_NOT_A_TABLE = re.compile(
    r"(^|/)(__MACOSX/|\.|readme|licen[cs]e(\.txt)?$|thumbs\.db)|/$|\.(names|pdf|md)$", re.I
)
ZIP_SIGNATURE = b"PK\x03\x04"


def zip_members(content: bytes, name: str) -> list[zipfile.ZipInfo]:
    """The entries of a zip file, or an empty list for any other file."""
    if not content.startswith(ZIP_SIGNATURE):
        return []
    with explaining_damage(_("{name} is a damaged workbook or zip file.").format(name=name)):
        return zipfile.ZipFile(io.BytesIO(content)).infolist()


def is_workbook(members: list[zipfile.ZipInfo]) -> bool:
    """Whether a zip file with these entries is an Excel or OpenDocument workbook."""
    return any(
        re.fullmatch(r"xl[/\\]workbook\.\w+|content\.xml", each.filename) for each in members
    )


def is_npz(members: list[zipfile.ZipInfo]) -> bool:
    """Whether a zip file with these entries is NumPy's archive of arrays."""
    return bool(members) and all(each.filename.endswith(".npy") for each in members)


def unpacked(content: bytes, name: str) -> bytes:
    """The table inside a compressed file. Any other file is returned as it is."""
    members = zip_members(content, name)
    with explaining_damage(_("{name} is damaged, and cannot be unpacked.").format(name=name)):
        for signature, opener in _OPENERS.items():
            if re.match(signature, content):
                return _read_within_limit(opener(io.BytesIO(content)), name)
        if not members or is_workbook(members) or is_npz(members):
            return content
        try:
            archive = zipfile.ZipFile(io.BytesIO(content))
            return _read_within_limit(archive.open(_only_table(members, name)), name)
        except RuntimeError:
            message = _("{name} has a password, or an unusual compression. Unpack it first.")
            raise InputError(message.format(name=name)) from None


def _only_table(members: list[zipfile.ZipInfo], name: str) -> zipfile.ZipInfo:
    """The one entry that may be a table. Raises InputError if there is none, or several."""
    tables = [each for each in members if not _NOT_A_TABLE.search(each.filename)]
    if len(tables) != 1:
        message = _("{name} must hold just one table, but it has {names}. Unpack the one to open.")
        names = [PurePosixPath(each.filename).name for each in tables or members]
        raise InputError(message.format(name=name, names=listed(names)))
    return tables[0]


def _read_within_limit(file: IO[bytes], name: str) -> bytes:
    """Read and close a file that unpacks as it is read, refusing one that grows too large."""
    with file:
        content = file.read(limits.TABLE_BYTES + 1)
    if len(content) > limits.TABLE_BYTES:
        raise too_large_unpacked(name)
    return content
