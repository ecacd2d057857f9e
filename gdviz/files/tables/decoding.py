"""Turns a file's bytes into text."""

import re

from gdviz.errors import InputError
from gdviz.i18n import _

_LONE_SIGN = re.compile(
    rb"(?<![\w\x80-\xff])[\x80-\xff](?=\d)|(?<=\d )[\x80-\xff](?![\w\x80-\xff])"
)
_SAMPLE_SIZE = 200_000


def decode(content: bytes, encoding: str | None, name: str) -> tuple[str, str]:
    """The text, with plain newlines, and its encoding."""
    encoding = encoding or _detect_encoding(content[:_SAMPLE_SIZE], name)
    try:
        text = content.decode(encoding, errors="replace")
    except UnicodeError:
        message = _("{name} is not text in that encoding. Check --encoding.")
        raise InputError(message.format(name=name)) from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\0", "\ufffd"), encoding


def _detect_encoding(head: bytes, name: str) -> str:
    if b"\0" not in head:  # UTF-16 and binary files have no lines to choose from
        if head.isascii():
            return "utf-8"
        # Digits mislead chardet, and so does a currency sign beside each of them.
        lines = _LONE_SIGN.sub(b"", head).splitlines(keepends=True)
        head = b"".join(line for line in lines if not line.isascii())
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    detected = chardet.detect(head, encoding_era=era, empty_input_encoding="cp1252")
    if encoding := detected["encoding"]:
        return encoding
    message = _(
        "{name} is a binary file, not a table. Save it as CSV, xlsx, xls or ods; "
        "or if it is text, set --encoding."
    )
    raise InputError(message.format(name=name))
