"""Writes files all or nothing, protects the user's data, and tells when a file has changed."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

from gdviz.errors import InputError
from gdviz.i18n import _

Stamp = tuple[int, int, int] | None  # a file's modification time, size and inode


def refuse_to_replace(protected: Iterable[Path], targets: Iterable[Path]) -> None:
    """Raise InputError if any of the targets is one of the protected files.

    It compares files and not names, since a link or another letter case names the same file.
    """
    for path, target in product(protected, targets):
        with suppress(OSError):  # one of the two is not there
            if target.samefile(path):
                message = _("{name} is the data itself, and would be replaced. Use another name.")
                raise InputError(message.format(name=target.name))


@contextmanager
def atomic_write(*paths: Path) -> Iterator[list[Path]]:
    """Yield a draft file to write for each path, and move them into place only if all goes well.

    The drafts are made at once, so that an unwritable path is reported before any work. An OSError,
    even from the caller's writing, becomes an InputError.
    """
    drafts: list[Path] = []
    try:
        for path in paths:
            with suppress(FileNotFoundError):
                path.stat()  # reports a loop of links as an OSError, which resolve does not
        targets = [path.resolve() for path in paths]
        for target in targets:
            if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
                code = errno.EISDIR if target.is_dir() else errno.EACCES
                raise OSError(code, os.strerror(code))
            with suppress(FileNotFoundError):
                target.open("rb+").close()  # fails on Windows while Excel has it open
            draft = target.with_name(f".gdviz-{secrets.token_hex(6)}{target.suffix}")
            drafts.append(draft)  # first, in case a signal comes between the two
            draft.touch(exist_ok=False)
        yield drafts
        for draft, target in zip(drafts, targets, strict=True):
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
        for draft, target in zip(drafts, targets, strict=True):
            draft.replace(target)
    except OSError as error:
        message = _("Cannot write {path}: {reason}.")
        message = message.format(path=paths[0], reason=error.strerror or error)
        if isinstance(error, PermissionError) and sys.platform == "win32":
            message += " " + _("If another program has it open, close it there and try again.")
        raise InputError(message) from None
    finally:
        for draft in drafts:
            with suppress(OSError):  # it may never have been made
                draft.unlink()


def file_stamp(path: Path) -> Stamp:
    """A value that changes whenever the file is written or replaced, or None if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
