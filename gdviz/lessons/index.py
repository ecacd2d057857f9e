"""The built-in lessons' names and titles. Listing them is quick, since no step is read."""

import tomllib
from functools import cache
from pathlib import Path

from gdviz.i18n import language
from gdviz.resources import ROOT


def paths() -> dict[str, Path]:
    """Map each built-in lesson's name to its file, in teaching order.

    The files are numbered to keep their order; the number is no part of the name.
    """
    return {path.stem.partition("-")[2]: path for path in sorted((ROOT / "lessons").glob("*.toml"))}


def titles() -> dict[str, str]:
    """Map each built-in lesson's name to its title in the current language."""
    return {name: title[language()] for name, title in _titles_by_language().items()}


@cache
def _titles_by_language() -> dict[str, dict[str, str]]:
    return {
        name: tomllib.loads(path.read_text(encoding="utf-8").partition("[[steps]]")[0])["title"]
        for name, path in paths().items()
    }
