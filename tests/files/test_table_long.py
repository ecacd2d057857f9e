"""The rows of a long table are read just as its first rows are."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from gdviz import progress
from gdviz.errors import InputError
from gdviz.files.tables import ReadOptions, read_table, text
from gdviz.files.tables.cells import read_numbers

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
            patch.setattr(text, "SAMPLE_ROWS", 1000)
            assert outcome(content) == expected, odd


def test_a_long_file_is_cancelled_part_way():
    shares = []
    token = progress.cancel_check.set(lambda: len(shares) > 1)
    try:
        with pytest.raises(progress.Cancelled):
            read_table(b"1.234567,2.345678\n" * 600_000, ReadOptions(), progress=shares.append)
    finally:
        progress.cancel_check.reset(token)
    assert 0 < shares[-1] < 0.5


@pytest.mark.parametrize("before", [299, 400])
def test_one_very_wide_row_does_not_widen_the_rest(before):
    content = "x,y\n" + "1,2\n" * before + "3,4" + "," * 10_000 + "\n" + "5,6\n" * 20_000
    assert read_table(content.encode(), ReadOptions()).dataset().rows == before + 20_001
    assert "longer than" in outcome(content.replace("," * 10_000, "," * 1_000_000))


def test_line_breaks_in_cells_keep_the_line_numbers():
    rows = ['"a\n\nb",1,"c\nd",2', 'a,NA,5",3'] * 200
    table = read_table("\n".join(["w,x,v,y", *rows]).encode(), ReadOptions())
    assert table.lines.tolist() == [line for i in range(200) for line in (5 * i + 2, 5 * i + 6)]


def test_numbers_of_many_shapes_in_one_column():
    choice = random.Random(0)
    forms = {"$N,NNN.NN": "NNNN.NN", "(N.N)": "-N.N", "NN-": "-NN", "EUR N": "N", "Ne-N": "Ne-N"}
    forms |= {"N５": "N5", "N²": "nan", "kr. NN": "NN", "N NNN": "NNNN", "inf": "inf", "": "nan"}
    forms |= {"-$N": "-N", "+N": "N", "N-N": "nan", "N.": "N", f"N.{'N' * 17}%": f"N.{'N' * 17}"}
    cells, expected = [], []
    for form, plain in choice.choices(list(forms.items()), k=3000):
        digits = choice.choices("123456789", k=18)
        cells.append(form.replace("N", "{}").format(*digits))
        expected.append(float(plain.replace("N", "{}").format(*digits)))
    assert np.array_equal(read_numbers(np.array(cells, object))[0], expected, equal_nan=True)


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
