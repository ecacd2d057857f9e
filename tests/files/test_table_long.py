"""pandas reads a long table just as a short one is read cell by cell."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from gdviz.errors import InputError
from gdviz.files.tables import ReadOptions, bulk, read_table, text
from gdviz.files.tables.cells import read_number

ODD_ROWS = [
    "",
    "#a,1,2",
    "NA,NA,NA",
    "a,5",
    "a,5,6,,",
    "a,True,?",
    "a,$7,(8)",
    "The end",
    '"a\nb",1,2',
]
ODD_ROWS += ["a,1e400,99999999999999999999999", "a,1,2,3", '"a,1,2', "---,---", " a, 3, 4 ", ",,"]


def outcome(content):
    try:
        table = read_table(content.encode(), ReadOptions())
    except InputError as error:
        return str(error)
    numbers = [list(map(repr, column.values.tolist())) for column in table.numbers.values()]
    return table.lines.tolist(), numbers, [cells.tolist() for cells in table.words.values()]


@pytest.mark.parametrize("separator", [",", "\t", " ", "，"])
def test_odd_rows(monkeypatch, separator):
    choice = random.Random(0)
    for odd in ODD_ROWS:
        rows = [f"{choice.choice('pq')},{i},{choice.gauss()!r}" for i in range(500)]
        for place in (choice.randrange(330, 500), 500):
            rows.insert(place, odd)
        content = "\n".join(["w,x,y", *rows]).replace(",", separator)
        expected = outcome(content)
        with monkeypatch.context() as patch:
            patch.setattr(text, "_SAMPLE_SIZE", 8000)
            patch.setattr(text, "_BLOCK_SIZE", 1000)
            assert outcome(content) == expected, odd


def test_numbers_read_by_pattern_are_those_read_one_by_one():
    choice = random.Random(0)
    forms = [
        "$N,NNN.NN",
        "(N.N)",
        "NN-",
        "N.NNN,N €",
        "EUR N",
        "−N,N",
        "N.NNN",
        "Ne-N",
        "N５",
        "N²",
    ]
    forms += ["kr. NN", "N NNN", "inf", "NA", "", "N.NNNNNNNNNNNNNNNNN%", "-$N", "+N", "N-N", "N."]
    cells = [
        "".join(choice.choice("0123456789") if letter == "N" else letter for letter in form)
        for form in choice.choices(forms, k=3000)
    ]
    expected = np.array([read_number(cell) for cell in cells]).T
    assert np.array_equal(bulk.read_numbers(np.array(cells, object)), expected, equal_nan=True)


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S%z", "%d/%m/%Y %H:%M:%S", "%d %b %y %I:%M:%S %p"],
)
@pytest.mark.parametrize("last", ["", "never,1", "2021-01-01T02:00+02:00,1"])
def test_long_columns_of_dates(form, last):
    start = datetime(2020, 1, 13, tzinfo=UTC)
    rows = [f"{start + timedelta(seconds=611 * i):{form}},{i}" for i in range(10_000)]
    data = read_table("\n".join(["t,v", *rows, last]).encode(), ReadOptions()).dataset()
    later = [354] if last.startswith("2021") else []
    assert data.x[:, 0].tolist() == [611 * i / 86_400 for i in range(10_000)] + later
