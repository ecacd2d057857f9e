"""Text files as people save them give the same numbers as clean ones."""

import pytest

from gdviz.errors import InputError
from gdviz.files.tables import ReadOptions, find_column, read_table

CLEAN = "size,price\n1200.5,-3.25\n950,7\n3100,12.5\n"
POINTS = [(1200.5, -3.25), (950, 7), (3100, 12.5)]
HEADER, BODY = CLEAN.split("\n", 1)


def table(text, **options):
    return read_table(text.encode(), ReadOptions(**options))


def points(text, **options):
    data = table(text, **options).dataset()
    return list(zip(data.x[:, 0].tolist(), data.y.tolist(), strict=True))


SAME_TABLE = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.strip(),
    "bom": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " "),
    "comma and space": CLEAN.replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "aligned": "  size   price\n1200.5 -3.25\n   950    7\n  3100\t 12.5  \n",
    "savetxt": "# " + CLEAN.replace(",", " "),
    "markdown": "| size | price |\n|---|---:|\n| 1200.5 | -3.25 |\n| 950 | 7 |\n| 3100 | 12.5 |",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "thousands points": "size;price\n1.200,5;-3,25\n950;7\n3.100;12,5\n",
    "thousands spaces": "size;price\n1\xa0200,5;-3,25 €\n950;7 €\n3 100;12,5 €\n",
    "thousands commas": 'size,price\n"1,200.5",($3.25)\n950,$7\n"3,100",$12.50 \n',
    "signs": "size\tprice\n1’200.5\t−3.25%\n９５０\t+7%\n3.1e3\t12.5 %\n",
    "title": "House prices\n\n" + CLEAN,
    "title with a comma": "House prices, by size\n\n" + CLEAN,
    "padded title": "House prices,\n,\n" + CLEAN,
    "export details": "Author,Ann\nRows,3\nExported,2024-01-05\n" + CLEAN,
    "details like data": "0,100\n" + CLEAN,
    "comments": "# made by Ann, Bo\n# 3 rows\n" + CLEAN.replace("950", "# later, by Bo\n950"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": f"{HEADER}\nm²,k$\n{BODY}",
    "one unit": f"{HEADER}\n(m²),\n{BODY}",
    "no unit": f"{HEADER}\n-,$\n{BODY}",
    "group names": "House,House\n" + CLEAN,
    "footer": CLEAN + "\nSource: the 2020 survey, table 3, page 4\nAll rights reserved,\n",
    "blank rows": CLEAN.replace("\n950", "\n\n,\n  \n950") + ",\n,\n",
    "R row names": '"size" "price"\n"1" 1200.5 -3.25\n"2" 950 7\n"3" 3100 12.5\n',
    "row counter": ",size,price\n0,1200.5,-3.25\n1,950,7\n2,3100,12.5\n",
    "labels": 'town,size,price\n"A,\nB",1200.5,-3.25\n#2,950,7\n5" Total,3100,12.5\n',
    "aligned labels": "town name  size  price\nNew York  1200.5  -3.25\nRome  950 7\nA  3100  12.5",
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_the_same_table(text):
    data = table(text).dataset()
    assert (data.x_names, data.y_name, data.skipped_rows) == (("size",), "price", 0)
    assert points(text) == POINTS


@pytest.mark.parametrize(
    "text",
    [BODY, "Houses\n" + BODY, BODY.replace(",", " ").replace(".", ","), BODY.replace(",", "\t")],
)
def test_no_header(text):
    assert table(text).names == ("column 1", "column 2")
    assert points(text) == POINTS


def test_a_sep_line_is_no_header():
    assert points("sep=,\n5,2,3\n7,5,6\n") == [(5, 3), (7, 6)]


def test_aligned_numbers_are_not_grouped_digits():
    assert table("100 200  30\n300 400  50\n").preview[0] == ["100", "200", "30"]


def test_years_as_names():
    assert table("land,2019,2020\nA,5,6\nB,7,9\n").names == ("land", "2019", "2020")
    assert points("2000,2005\n1500,1600\n") == [(2000, 2005), (1500, 1600)]


def test_a_repeated_header_drops_no_data():
    assert points("a,b\n1,2\na,b\n3,4\n5,7\n") == [(1, 2), (3, 4), (5, 7)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_encodings(tmp_path, encoding):
    path = tmp_path / "houses.csv"
    path.write_bytes(("房屋面积（平方米）,价格（万元）\n" + BODY).encode(encoding))
    read = read_table(path, ReadOptions())
    assert (read.name, read.names) == ("houses.csv", ("房屋面积（平方米）", "价格（万元）"))
    assert read_table(path, read.options).dataset().y.tolist() == [-3.25, 7, 12.5]


def test_options_settle_encoding_and_separator(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes("BMI:coût\n1:£2\n3:£5\n".encode("cp1252"))
    read = read_table(path, ReadOptions(encoding="cp1252", separator=":"))
    assert (read.names, read.dataset().y.tolist()) == (("BMI", "coût"), [2, 5])
    assert ReadOptions(separator="\\t") == ReadOptions(separator="tab")


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "?", "***", ".", "-", "NaN", "#DIV/0!", "ca. 5"])
def test_missing_values_are_counted(gap):
    data = table(f"Title\nx,y,z\n{gap},1,1\n\n2,3,{gap}\n4,{gap},1\n5,6,2\n7,8,3\n").dataset()
    assert (data.y.tolist(), data.skipped_rows, data.skipped_lines) == ([3, 6, 8], 2, (3, 6))


def test_a_last_row_of_missing_values_is_no_footer():
    assert table(CLEAN + "NA,NA\nThe end\n").dataset().skipped_lines == (5,)


def test_an_aligned_row_with_a_hole_is_left_out():
    data = table("a  b  c\n1  2  3\n4     6\n7  8  9\n").dataset(("a",), "b")
    assert (data.y.tolist(), data.skipped_lines) == ([2, 8], (3,))


def test_ambiguous_numbers_are_refused_only_when_chosen():
    text = "a\tb\tc\n4\t1,234\t7\n6\t2,500\t9\n"
    assert table(text).numeric == (0, 1, 2)
    assert points(text) == [(4, 7), (6, 9)]
    with pytest.raises(InputError, match=r'"1,234" on line 2.*--decimal'):
        points(text, y="b")
    assert points(text, y="b", decimal=".") == [(4, 1234), (6, 2500)]
    assert points(text, y="b", decimal=",") == [(4, 1.234), (6, 2.5)]


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ("1\t1,234\n2\t2,5\n", 1.234),
        ("1\t1,234\n2\t1,000,000\n", 1234),
        ("1.5\t1,234\n2\t2,500\n", 1234),
        ("1,5;1.234\n2;2.500\n", 1234),
        ("1,1.234\n2,2.500\n", 1.234),
    ],
)
def test_the_file_settles_the_decimal_mark(text, y):
    assert points(text)[0][1] == y


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("x;y\n1;1.234\n2;2.500\n", {}, "ambiguous"),
        ("x;y\n1;1,234\n2;2.5\n3;2,5\n", {}, "line 4.*decimal mark"),
        ("x;y\n1;1,234\n2;2,5\n", {"decimal": "."}, "line 3.*--decimal"),
        ("x,y\n03/04/2020,1\n05/04/2020,2\n", {}, "03/04/2020.*--date-order: dmy, mdy\\."),
        ("x,y\n03/04/2020,1\n15/04/2020,2\n", {"date_order": "mdy"}, "line 3.*--date-order"),
        ("x,y\n1,5\n2,1,200\n3,7\n", {}, "Line 3 has 3 cells"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", {}, "Line 2 has 4 cells"),
        ('n,x,y\na,1,2\n"b,3,4\nc,5,6\n', {}, "Line 3 has a quote"),
        ("x,y\n1,2\n2,inf\n", {}, "line 3"),
        ("x,y\n1,\n,2\n", {}, "No row"),
        ("x,y\n1,2 kg\n2,4 kg\n", {}, "2 kg"),
        ("n,x,y\nann,1,2\n", {"x": ("n",)}, 'does not hold numbers.*"ann"'),
    ],
)
def test_refusals_name_the_cause(text, options, cause):
    with pytest.raises(InputError, match=cause):
        points(text, **options)


@pytest.mark.parametrize(
    ("first", "second", "order"),
    [
        ("2020-03-04", "2020-03-14", None),
        ("2020/3/4", "2020/3/14", None),
        ("2020年3月4日", "2020年3月14日", None),
        ("04.03.2020", "14.03.2020", None),
        ("3/4/20", "3/14/20", None),
        ("3/4/2020 12:00 AM", "3/14/2020 0:00", None),
        ("04/03/20", "14/03/20", "dmy"),
        ("20-03-04", "20-03-14", "ymd"),
        ("March 4, 2020", "14-Mar-20", None),
        ("2020-03-04T00:00:00Z", "2020-03-14T02:00:00+02:00", None),
    ],
)
def test_dates_are_days_since_the_earliest(first, second, order):
    data = table(f"y\tDate\n5\t{second}\n3\t{first}\n", date_order=order).dataset()
    assert (data.x_names, data.x[:, 0].tolist()) == (("Date (days since 2020-03-04)",), [10, 0])


@pytest.mark.parametrize(
    ("header", "x", "y", "chosen"),
    [
        ("id,a,b,c", (), None, ((1,), 3)),
        ("id,Y,b,X", (), None, ((3,), 1)),
        ("id,y,b,c", (), None, ((2,), 1)),
        ("id,a,b,c", (" C ",), None, ((3,), 2)),
        ("id,a,b,c", (), "a", ((2,), 1)),
        ("id,a,b,c", ("1", "b"), "2", ((0, 2), 1)),
    ],
)
def test_choice_of_columns(header, x, y, chosen):
    assert table(header + "\n1,5,7,9\n2,3,4,6\n").choose(x, y) == chosen


def test_a_counter_is_used_if_nothing_else_remains():
    assert points("n,v\n1,5\n2,8\n") == [(1, 5), (2, 8)]


def test_a_name_beats_a_position():
    assert find_column(("a", "1"), "1") == 1
    with pytest.raises(InputError, match=r'"3".*"a", "b"'):
        find_column(("a", "b"), "3")


@pytest.mark.parametrize(
    "bad", [{"decimal": ";"}, {"date_order": "ydm"}, {"separator": "ab"}, {"encoding": "hex"}]
)
def test_bad_options(bad):
    with pytest.raises(InputError, match=next(iter(bad.values()))):
        ReadOptions(**bad)


@pytest.mark.parametrize(
    ("header", "sign", "encoding"),
    [
        ("Größe,Preis", "", "cp1252"),
        ("Temp (°C),Sales", "", "cp1252"),
        ("面积,价格", "", "gbk"),
        ("area,price", "£", "cp1252"),
        ("Größe,Preis", "€", "cp1252"),
    ],
)
def test_an_encoding_is_found_among_many_digits(tmp_path, header, sign, encoding):
    rows = [f"{i * 7.25},{sign}{i}.5" for i in range(1000)]
    (tmp_path / "a.csv").write_bytes("\n".join([header, *rows]).encode(encoding))
    read = read_table(tmp_path / "a.csv", ReadOptions())
    assert (",".join(read.names), read.dataset().y[-1]) == (header, 999.5)


@pytest.mark.parametrize(
    ("comment", "is_header"),
    [
        ("# age height\n", True),
        ("# the trees\n#\n", False),
        ("# the trees\n\n", False),
        ("# of old trees\n", False),
    ],
)
def test_a_comment_is_a_header_only_right_above_the_data(comment, is_header):
    names = ("age", "height") if is_header else ("column 1", "column 2")
    assert table(comment + "1 3.1\n2 5.2\n").names == names


def test_a_comment_among_the_first_rows_drops_none():
    assert points("1,2\n# second run,later\n3,4\n5,7\n8,9\n") == [(1, 2), (3, 4), (5, 7), (8, 9)]


def test_two_digit_years_have_a_fixed_century():
    assert points("day,v\n1 Jan 69,1\n1 Jan 70,2\n1 Jan 68,4\n") == [(0, 1), (365, 2), (36159, 4)]
