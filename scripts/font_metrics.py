"""Write the plots' text widths, and their usual symbols as typeset, to resources/fonts.

Reading either from its font would add a tenth of a second to every start.
"""

import json

from fontTools.ttLib import TTFont

from gdviz.explain.maths import latex, markup
from gdviz.explain.maths.typesetting import SYMBOLS_FILE, typeset
from gdviz.plots.text import FONT_FILES, METRICS_FILE

PARAMETERS = ["w", "w₁", "w₂", "b", "θ₀", "θ₁", "θ₂", "β₀", "β₁", "β₂"]
SYMBOLS = [*PARAMETERS, *(symbol + "′" for symbol in PARAMETERS)]
SYMBOLS += ["x", "x₁", "x₂", "y", "a", "f", "f(x)", "f(x, y)", "J", "L"]


def metrics_of(path):
    """In the font's own units, by character and by pair of characters."""
    with TTFont(path) as font:
        characters = {glyph: chr(code) for code, glyph in font.getBestCmap().items()}
        return {
            "units": font["head"].unitsPerEm,
            "widths": {chr(c): font["hmtx"][glyph][0] for c, glyph in font.getBestCmap().items()},
            "kerning": {
                characters[left] + characters[right]: units
                for (left, right), units in font["kern"].kernTables[0].kernTable.items()
                if left in characters and right in characters
            },
        }


def all_metrics():
    return {path.name: metrics_of(path) for path in FONT_FILES.values()}


def all_symbols():
    sources = [markup.split(latex.symbols(symbol))[0].latex for symbol in SYMBOLS]
    return {source: list(typeset(source)) for source in sources}


if __name__ == "__main__":
    SYMBOLS_FILE.write_text(json.dumps(all_symbols(), separators=(",", ":")) + "\n", "ascii")
    METRICS_FILE.write_text(json.dumps(all_metrics(), separators=(",", ":")) + "\n", "ascii")
