"""One legend for several panels. What holds for only some of them says which."""

import re
from collections.abc import Hashable, Sequence

from gdviz.i18n import _
from gdviz.plots.legend import Key
from gdviz.plots.theme import Theme


def _kind(key: Key) -> Hashable:
    """Keys of one kind share a sample, and differ only in their words."""
    return key._replace(text="") if key.sample else key


def _lead(text: str) -> str:
    """The words before a value, such as "best step: "."""
    found = re.match(r".*?(: |：)", text)
    return found[0] if found else ""


def joined(
    panels: Sequence[list[Key]], names: Sequence[str], common: list[Key], theme: Theme
) -> list[Key]:
    """From each panel's keys. The `common` ones have samples that mean the same in all."""
    kinds: dict[Hashable, dict[Key, list[str]]] = {}
    for name, keys in zip(names, panels, strict=True):
        for key in keys:
            kinds.setdefault(_kind(key), {}).setdefault(key, []).append(name)
    result = []
    for variants in sorted(kinds.values(), key=lambda each: not next(iter(each)).sample):
        first = next(iter(variants))
        if first in common or len(variants[first]) == len(panels):
            result.append(first)
            continue
        lead = _lead(first.text) if len({_lead(key.text) for key in variants}) == 1 else ""
        for key, runs in variants.items():
            text = _("{text} ({runs})").format(text=key.text, runs=", ".join(runs))
            if key == first:
                result.append(key._replace(text=text))
            else:
                result.append(Key(text.removeprefix(lead), theme.muted))
    return result
