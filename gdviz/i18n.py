"""Translation. Wrap text in _() where it is shown, or mark it with N_() where it is declared."""

import gettext
import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager

from gdviz.errors import InputError
from gdviz.resources import ROOT

LANGUAGES = {"en": "English", "zh_CN": "简体中文"}

_language = "en"
_catalogue = gettext.NullTranslations()


def language() -> str:
    """Return the code of the current language, a key of LANGUAGES."""
    return _language


def system_language() -> str:
    """Return the supported language closest to the environment's or the system's locale."""
    names = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return closest_language(next(filter(None, names), locale.getlocale()[0] or ""))


def closest_language(locale_name: str) -> str:
    return "zh_CN" if locale_name.lower().startswith(("zh", "chinese")) else "en"


@contextmanager
def using_language(code: str | None) -> Iterator[None]:
    """Use this language inside a `with` block. None keeps the current one."""
    before = _language
    set_language(code or before)
    try:
        yield
    finally:
        set_language(before)


def set_language(code: str) -> None:
    global _language, _catalogue
    if code not in LANGUAGES:
        message = _("lang must be one of {choices}; got {value}.")
        raise InputError(message.format(choices=", ".join(LANGUAGES), value=code))
    _language = code
    _catalogue = gettext.translation("gdviz", ROOT / "locale", [code], fallback=code == "en")


def _(message: str) -> str:
    """Translate a message into the current language."""
    return _catalogue.gettext(message)


def N_(message: str) -> str:
    """Mark a message for extraction without translating it. Call _() on it when it is shown."""
    return message
