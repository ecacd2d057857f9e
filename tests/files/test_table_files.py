"""Workbooks, long files, limits and files that cannot be read."""

import contextlib
import datetime
import random
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest

from gdviz import progress
from gdviz.engine import limits
from gdviz.errors import InputError
from gdviz.files.tables import ReadOptions, read_table


def read(source, **options):
    return read_table(source, ReadOptions(**options))


def write_xlsx(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def write_ods(path, rows, repeats=1):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    start = f'<table:table-row table:number-rows-repeated="{repeats}">'
    body = "".join(f"{start}{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{body}</table:table>')
    return path


@pytest.fixture
def workbook(tmp_path):
    rows = [
        [],
        [None, "Sales"],
        [None, "day", "price", "sold"],
        [],
        [None, "date", "€", "€"],
        [None, datetime.date(2020, 3, 4), 1.234, "1,5"],
        [None, datetime.date(2020, 3, 5), "#N/A", 7],
        [None, datetime.datetime(2020, 3, 6, 12), 0.1 + 0.7, 9],
    ]
    return write_xlsx(tmp_path / "a.xlsx", Notes=[["Version", 2]], Data=rows, More=[[1, 2], [3, 5]])


def test_workbook(workbook):
    table = read(workbook)
    assert (table.sheets, table.options.sheet) == (("Notes", "Data", "More"), "Data")
    assert table.names == ("day", "price", "sold")
    assert table.preview[0] == ["2020-03-04", "1.234", "1,5"]
    data = table.dataset(("day", "price"))
    assert data.x.tolist() == [[0, 1.234], [2.5, 0.1 + 0.7]]
    assert (data.y.tolist(), data.skipped_lines) == ([1.5, 9], (7,))


def test_choice_of_sheet(workbook):
    assert read(workbook, sheet="more").dataset().y.tolist() == [2, 5]
    with pytest.raises(InputError, match="Notes, Data, More"):
        read(workbook, sheet="4")


def test_ods(tmp_path):
    assert read(write_ods(tmp_path / "a.ods", [[1, 2.5], [3, 4]])).dataset().y.tolist() == [2.5, 4]


@pytest.mark.parametrize(
    ("form", "decimal"),
    [("{},{},{}", "."), ('"a, {}",{},{}', "."), ("{};{};{}", ","), ("{}  {} {}", ".")],
)
def test_a_long_file_keeps_every_bit_and_line_number(form, decimal):
    values = np.random.RandomState(0).randn(20_000, 2)
    cells = [[repr(value).replace(".", decimal) for value in row] for row in values.tolist()]
    cells[9_000][0] = cells[15_000][0] = cells[15_000][1] = "NA"
    cells[12_000][1] = "$" + cells[12_000][1]
    lines = [form.format(index, *row) for index, row in enumerate(cells)]
    lines[10_000] += "\n"
    lines[11_000] += "\n#" + form.format("", 1, 2).replace('"a, "', "") * (form[0] != '"')
    shares = []
    text = "\n".join([form.format("n", "x", "y"), *lines, "The end"])
    data = read_table(text.encode(), ReadOptions(), progress=shares.append).dataset()
    assert np.array_equal(np.c_[data.x, data.y], np.delete(values, [9_000, 15_000], axis=0))
    assert data.skipped[0] == ("missing", 2, (9_002, 15_004))
    assert data.skipped[1:] == (() if " " in form else (("comment", 1, (11_004,)),))
    assert shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [("1,234", "2,5", [1.234, 2.5]), ("7", "2,5", [7, 2.5]), ("1,5", "1.234", [1.5, 1234])],
)
def test_the_decimal_mark_holds_for_the_whole_of_a_long_file(first, last, expected):
    text = f"1234567\t{first}\n" * 30_000 + f"1\t{last}\n"
    assert read(text.encode()).dataset().y[[0, -1]].tolist() == expected


def test_reading_can_be_cancelled(workbook):
    token = progress.cancel_check.set(lambda: True)
    try:
        for source in (workbook, b"1,2\n"):
            with pytest.raises(progress.Cancelled):
                read(source)
    finally:
        progress.cancel_check.reset(token)


def test_the_row_limit():
    text = b"x,y\n" + b"1,2\n" * limits.ROWS
    assert read(text + b"\nThe end\n").dataset().rows == limits.ROWS
    with pytest.raises(InputError, match="1,000,000 rows"):
        read(text + b"1,2\n")


def test_the_size_limit(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.TABLE_BYTES + 1)
    with pytest.raises(InputError, match="200 MB"):
        read(tmp_path / "big.csv")


def test_a_vast_sheet_is_refused_before_it_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="too large"):
        read(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="1,000,000 rows"):
        read(write_ods(tmp_path / "a.ods", [range(50)], repeats=1_040_000))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"x,y\n", "no rows of numbers"),
        (b"name,city\nann,oslo\n", "no rows of numbers"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "binary"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0" + "Workbook cut short".encode("utf-16-le"), "damaged"),
        (b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"), "holds no workbook"),
        (b"1," * 700_000, "longer than"),
    ],
    ids=range(9),
)
def test_unreadable_files(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.csv")


def test_no_file(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "a.csv")
    with pytest.raises(InputError, match="folder"):
        read(tmp_path)


def test_only_input_errors_escape(workbook):
    choice = random.Random(0)
    cells = ["1", "2", "2.5", "1,234", "x", "y", "NA", "", "#", '"', "3/4/20", "1e999", "\0", "²"]
    cells += ["2020", "2021", "9999-12-31 23:59:59.999999", "Jan 2020", "(", "---", "\n"]
    sources = []
    for _ in range(600):
        width, separator = choice.randint(1, 4), choice.choice(",;\t ")
        rows = [choice.choices(cells, k=width) for _ in range(choice.randint(1, 6))]
        sources.append("\n".join(map(separator.join, rows)).encode())
    for _ in range(50):
        damaged = bytearray(workbook.read_bytes())
        damaged[choice.randrange(len(damaged))] = choice.randrange(256)
        sources += [bytes(damaged), choice.randbytes(60)]
    for source in sources:
        with contextlib.suppress(InputError):
            data = read(source).dataset()
            assert np.isfinite(data.x).all() and np.isfinite(data.y).all()


def test_a_small_file_loads_only_pandas():
    code = (
        "import sys; from gdviz.files.tables import ReadOptions, read_table;"
        "assert 'pandas' not in sys.modules;"
        "read_table(b'x,y\\n1,2\\n', ReadOptions());"
        "print({'scipy', 'python_calamine', 'PySide6'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_y_from_a_file_of_its_own(tmp_path):
    (tmp_path / "y.dat").write_text("  5.5\n  7\n  9\n")
    data = read(b"1\n2\n4\n", y_from=tmp_path / "y.dat").dataset()
    assert (data.x.tolist(), data.y.tolist()) == ([[1], [2], [4]], [5.5, 7, 9])
    with pytest.raises(InputError, match=r"2 rows, but y\.dat has 3"):
        read(b"1\n2\n", y_from=tmp_path / "y.dat")
