"""The user's own words in a figure: its title, and the names of its runs."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

LONGEST_TITLE = 200
LONGEST_NAME = 80


def one_line(text: str) -> str:
    """Without the control characters that an SVG or a comment in a script cannot hold."""
    unfit = ("Cc", "Cs")
    kept = (" " if unicodedata.category(c) in unfit or c in "\ufffe\uffff" else c for c in text)
    return " ".join("".join(kept).split())


def _read_names(value: Any) -> Any:
    if isinstance(value, str):
        return [name.replace("\\;", ";") for name in re.split(r"(?<!\\);", value)]
    return value


def written(names: Sequence[str]) -> str:
    """As the command line takes them. The space keeps a last backslash from joining two names."""
    return "; ".join(re.sub(r"\\$", r"\\ ", name.replace(";", "\\;")) for name in names)


Title = Annotated[str, AfterValidator(one_line), Field(max_length=LONGEST_TITLE)]
Name = Annotated[str, AfterValidator(one_line), Field(max_length=LONGEST_NAME)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_read_names)]
