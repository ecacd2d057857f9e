"""Typesets LaTeX with ziamath, as an outline that any renderer can fill."""

import json
import re
import threading
from functools import cache, lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element

from gdviz.engine.formulas.tree import SUBSCRIPTS
from gdviz.engine.formulas.typeset import raised_in_plain_text
from gdviz.resources import ROOT

EM = 1000  # the units of an outline in one em
# The usual axes' symbols, as scripts/font_metrics.py wrote them. Loading ziamath for these would add
# a tenth of a second to every start.
SYMBOLS_FILE = ROOT / "fonts/symbols.json"

_lock = threading.Lock()  # ziamath reads its font through one shared file position


class Outline(NamedTuple):
    """A typeset formula. It starts at the origin, on the baseline, with y counted downwards."""

    path: str  # SVG path data, of the absolute commands M, L, Q and Z and whole numbers
    width: int
    ascent: int
    descent: int
    plain: str  # the formula as a line of plain text


@cache
def _saved_symbols() -> dict[str, Outline]:
    return {tex: Outline(*parts) for tex, parts in json.loads(SYMBOLS_FILE.read_bytes()).items()}


@lru_cache(maxsize=1024)
def outline_of(latex: str) -> Outline | None:
    """The outline of this LaTeX, or None if it cannot be typeset."""
    return _saved_symbols().get(latex) or typeset(latex)


def typeset(latex: str) -> Outline | None:
    """Typeset LaTeX afresh. None means that it does not parse, or needs a glyph that is missing."""
    if not _has_balanced_braces(latex):  # ziamath would drop the rest without a word
        return None
    with _lock:
        import ziamath

        try:
            # In TeX a bare % starts a comment, but in one line an author means per cent.
            formula = ziamath.Latex(
                re.sub(r"(?<!\\)%", r"\\%", latex), size=EM, inline=True, margin=0
            )
            svg = formula.svgxml()
            left, top, width, height = map(float, svg.attrib["viewBox"].split())
            path, plain = _path_of(svg, -left), _plain(formula.mathml).strip()
        except Exception:  # it raises many kinds of error for bad input
            return None
    if not path or re.search(r"\\[A-Za-z]", plain):  # an unknown command is set as its own letters
        return None
    return Outline(path, round(width), round(-top), round(top + height), plain)


def _has_balanced_braces(latex: str) -> bool:
    unescaped = re.sub(r"\\.", "", latex)
    return unescaped.count("{") == unescaped.count("}")


def _path_of(svg: Element, shift: float) -> str:
    """Join ziamath's glyphs and rules into one path, moved right by `shift`."""
    glyphs, parts = {f"#{glyph.get('id')}": glyph for glyph in svg.findall("symbol")}, []
    for element in svg:
        if element.tag == "use":
            parts.append(_placed_glyph(glyphs[element.attrib["href"]], element, shift))
        elif element.tag == "rect" and "stroke" not in element.attrib:
            x, y, width, height = (float(element.attrib[key]) for key in _BOX)
            corners = f"M 0 0 L {width} 0 L {width} {height} L 0 {height} Z"
            parts.append(_moved(corners, 1, x + shift, y))
        elif element.tag == "path" and "stroke" not in element.attrib:
            parts.append(_moved(element.attrib["d"], 1, shift, 0))
        elif element.tag != "symbol":
            raise ValueError("a frame or a stroke cannot be filled")
    return "".join(parts)


_BOX = ("x", "y", "width", "height")


def _placed_glyph(glyph: Element, use: Element, shift: float) -> str:
    if glyph.attrib["id"].endswith("_0"):
        raise ValueError("glyph 0 is the box that stands for a missing one")
    left, top, _width, own_height = map(float, glyph.attrib["viewBox"].split())
    x, y, _width, height = (float(use.attrib[key]) for key in _BOX)
    scale = height / own_height
    return "".join(
        _moved(path.attrib["d"], scale, x + shift - scale * left, y - scale * top)
        for path in glyph.iter("path")
    )


def _moved(path: str, scale: float, across: float, down: float) -> str:
    """Scale path data, move it, and round it to whole numbers."""
    parts = []
    for command, numbers in commands_of(path):
        moved = (scale * value + (down if i % 2 else across) for i, value in enumerate(numbers))
        parts.append(command + " ".join(str(round(value)) for value in moved))
    return "".join(parts)


def commands_of(path: str) -> list[tuple[str, list[float]]]:
    """Split path data into its commands, each with its numbers."""
    found = re.findall("([MLQZ])([^MLQZ]*)", path)
    return [(command, [float(text) for text in numbers.split()]) for command, numbers in found]


def _plain(node: Element) -> str:
    """Write MathML as a line of plain text."""
    parts = [_plain(child) for child in node]
    match node.tag, parts:
        case "mfrac", [above, below]:
            return f"{_grouped(above)}/{_grouped(below)}"
        case "msqrt", _:
            return "√" + _grouped("".join(parts))
        case "mroot", [base, index]:
            return f"{_grouped(base)}^(1/{_grouped(index)})"
        case "msub" | "munder", [base, low]:
            return base + _lowered(low)
        case "msup", [base, high]:
            return base + _raised(high)
        case "msubsup" | "munderover", [base, low, high]:
            return base + _lowered(low) + _raised(high)
        case "mover", [base, accent]:
            return base + ACCENTS.get(accent, _raised(accent))
        case "mtr", _:
            return ", ".join(parts)
        case "mtable", _:
            return "; ".join(parts)
        case "mspace", _:
            return " "
    text = (node.text or "") + "".join(parts)
    return f" {text} " if node.tag == "mo" and text in RELATIONS else text


# The combining character for each accent, as ziamath's MathML spells it.
ACCENTS = {"ˆ": "\u0302", "\u0302": "\u0302", "~": "\u0303", "\u0303": "\u0303", "¯": "\u0304"}
RELATIONS = frozenset("=<>≤≥≠≈←→∈")


def _grouped(text: str) -> str:
    is_product = re.match(r"[0-9.]+[^0-9.]", text)  # 1/2n would be read as half of n
    is_one_term = len(text) == 1 or (text.replace(".", "").isalnum() and not is_product)
    return text if is_one_term else f"({text})"


def _lowered(text: str) -> str:
    return text.translate(SUBSCRIPTS) if text.isdecimal() else "_" + _grouped(text.replace(" ", ""))


def _raised(text: str) -> str:
    return text if text in ("′", "″", "*", "∗") else raised_in_plain_text(text)
