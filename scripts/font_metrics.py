"""Write the widths and the kerning of the plots' font to resources/fonts/metrics.json.

Reading them from the font itself would add a tenth of a second to every start.
"""

import json

from fontTools.ttLib import TTFont

from gdviz.plots.text import FONT_FILES, METRICS_FILE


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


if __name__ == "__main__":
    METRICS_FILE.write_text(json.dumps(all_metrics(), separators=(",", ":")) + "\n", "ascii")
