"""Translation. Wrap text in _() where it is shown, or mark it with N_() where it is declared."""

import gettext

from gdviz.errors import InputError
from gdviz.resources import ROOT

LANGUAGES = {"en": "English", "zh_CN": "简体中文"}

_language = "en"
_catalogue = gettext.NullTranslations()


def language() -> str:
    return _language


def set_language(code: str) -> None:
    global _language, _catalogue
    if code not in LANGUAGES:
        message = _("lang must be one of {choices}; got {value}.")
        raise InputError(message.format(choices=", ".join(LANGUAGES), value=code))
    _language = code
    _catalogue = gettext.translation("gdviz", ROOT / "locale", [code], fallback=code == "en")


def _(message: str) -> str:
    return _catalogue.gettext(message)


def N_(message: str) -> str:
    return message
