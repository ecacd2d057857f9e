"""Reads Weka's ARFF files.

The arff library is stricter than Weka, so the text is first brought into the form that it takes.
"""

import re

import pandas as pd

from gdviz.errors import InputError
from gdviz.files.tables.arrays import grid_of, not_flat
from gdviz.files.tables.grid import (
    MOST_CELLS,
    Grid,
    check_shape,
    explaining_damage,
    too_large_unpacked,
    too_many_cells,
)
from gdviz.i18n import _

# A line that declares a column. The groups are its name and its type.
_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\{.*\}|\w+).*""")


def open_arff(text: str, name: str) -> Grid:
    import arff

    def simplified(attribute: re.Match[str]) -> str:
        """Rewrite an @attribute line for the library, which takes no dates, ranges or tabs there.

        Dates become strings, and are later read like those of any other text.
        """
        title, kind = attribute.groups()
        if kind.lower() == "relational":
            raise not_flat(name)
        kind = {"date": "string", "integer": "numeric"}.get(kind.lower(), kind)
        return f"@attribute {title} {kind}"

    text, width = _ATTRIBUTE.subn(simplified, text.replace("\t", " "))
    lines = [line.strip() for line in text.split("\n")]
    start = next(
        (i + 1 for i, line in enumerate(lines) if line.lower().startswith("@data")), len(lines)
    )
    data_lines = [
        i + 1 for i in range(start, len(lines)) if lines[i] and not lines[i].startswith("%")
    ]
    check_shape(len(data_lines), width)
    if len(data_lines) * width > MOST_CELLS:  # sparse rows unpack to all their cells
        raise too_large_unpacked(name)
    for number in data_lines:  # Weka also takes spaces between cells, and a comma after the last
        row = lines[number - 1].rstrip(", ")
        is_plain = not row.startswith("{") and "'" not in row and '"' not in row
        if is_plain and "," not in row:
            row = ",".join(row.split())
        lines[number - 1] = row
        if is_plain and row.count(",") >= width:
            raise too_many_cells(number, row.count(",") + 1, width)
    with explaining_damage(_("{name} is a damaged ARFF file.").format(name=name)):
        try:
            document = arff.load("\n".join(lines))
        except arff.ArffException as error:
            message = _(
                "Line {line} of {name} does not follow the ARFF format. Correct it, or save the table as CSV."
            )
            raise InputError(message.format(name=name, line=error.line)) from None
        titles = [title for title, _kind in document["attributes"]]
        return grid_of(pd.DataFrame(document["data"], columns=titles), name, data_lines)
