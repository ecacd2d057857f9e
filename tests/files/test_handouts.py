"""Tables as courses hand them out: classes, categories, totals, comments and codes for no value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.explain import report
from gdviz.files import saved
from gdviz.files.opening import open_document

VISITS = ["North,12,300", "South,25,240", "East,9,310", "West,20,250", "Coast,23,220"]
LINE = np.polyfit([12, 25, 9, 20, 23], [300, 240, 310, 250, 220], 1)
OUTCOMES = [0, 0, 1, 0, 1, 1]


@pytest.fixture
def run(tmp_path):
    def run(*lines, **settings):
        (path := tmp_path / "handout.txt").write_text("\n".join(lines), encoding="utf-8")
        return gdviz.run(path, **settings)

    return run


@pytest.mark.parametrize(
    "labels",
    [("0", "1"), ("1", "2"), ("-1", "1"), ("2.5", "1000001"), ("nein", "ja"), ("否", "是"), ("ne", "ano"),
     ("нет", "да"), ("early", "late"), ("élève", "prof")],
)  # fmt: skip
def test_two_values_are_classes_and_the_report_says_which_is_1(run, labels):
    rows = [f"{hours},{labels[one]}" for hours, one in enumerate(OUTCOMES)]
    result = run("hours,outcome", *rows)
    assert result.experiment.split.training.y.tolist() == OUTCOMES
    assert report.as_json(result)["classes"] == list(labels)
    assert f"outcome against hours · class 1 is “{labels[1]}”" in report.verdict_text(result)


def test_a_value_in_a_single_row_is_no_class(run):
    result = run("x,y", "1,5", "2,5", "3,5", "4,7")
    assert (result.settings.loss, report.as_json(result)["classes"]) == ("half-mse", None)


@pytest.mark.parametrize(
    "header, last, y",
    [
        ("a,b,c", ["no", "yes", "no", "yes"], "c"),
        ("a,b,c", ["no", "yes", "no", "no"], "b"),
        ("a,b,c", ["ash", "oak", "elm", "oak"], "b"),
        ("a,b,c", [7, 7, 7, 7], "b"),
        ("x,y,c", ["no", "yes", "no", "yes"], "y"),
    ],
)
def test_y_is_a_last_column_of_two_words_and_never_a_constant(run, header, last, y):
    rows = [f"{a},{b},{c}" for a, b, c in zip([3, 5, 4, 9], [2, 8, 6, 7], last, strict=True)]
    assert run(header, *rows).experiment.data.y_name == y


@pytest.mark.parametrize(
    "heading, steps", [("Date", [1, 1]), ("日期", [1, 1]), ("serial", [8870, 1])]
)
def test_eight_digits_are_a_date_under_such_a_heading(run, heading, steps):
    data = run(f"{heading},level", "20231231,1", "20240101,2", "20240102,4").experiment.data
    assert np.diff(data.x[:, 0]).tolist() == steps


@pytest.mark.parametrize(
    "place, row, reason",
    [
        (5, "Total,89,1320", "total"),
        (2, "GESAMT:,50,777", "total"),
        (0, "合计,89,1320", "total"),
        (5, "Whole county,89,1320", "total"),
        (0, ",89,1320", "total"),
        (0, "#Old,70,999", "comment"),
        (5, "# Old,70,999", "comment"),
        (2, "Hill,#N/A,999", "missing"),
    ],
)
def test_a_row_that_is_left_out_is_reported_with_its_reason(run, place, row, reason):
    result = run("district,staff,visits", *VISITS[:place], row, *VISITS[place:])
    assert_allclose(result.exact.params, LINE)
    listed = report.as_json(result)
    assert listed["skipped"] == [{"reason": reason, "rows": 1, "lines": (place + 2,)}]
    assert (listed["skipped_rows"], listed["skipped_lines"]) == (1, [place + 2])
    assert f"1 left out {report.REASONS[reason]} (line {place + 2})" in report.verdict_text(result)


def test_a_total_is_found_in_a_column_of_numbers_that_is_not_chosen(run):
    rows = ["2001,3,9", "2002,5,4", "2003,6,7", "Total,14,20"]
    assert run("year,a,b", *rows, x="a").experiment.data.skipped == (("total", 1, (5,)),)


@pytest.mark.parametrize(
    "rows",
    [
        ["a,1,2", "b,2,4", "c,4,8", "d,7,14"],  # the sum of only three
        ["a,0,0", "b,-2,-4", "c,-1,-2", "d,1,2", "e,2,4"],
        [f"r,{2**i},{3 * 2**i}" for i in range(20)],
        ["Total SA,1,2", "Shell,2,5", "Sumatra,3,4"],
        ["total,1,2", "partial,2,5", "total,3,4", "partial,5,9"],
        ["#1,9,95", "#2,7,84", "#3,6,80"],
        ["#ff0000,9,95", "#00ff00,7,84", "#abcdef,6,80"],
        ["#N/A,9,95", "b,7,84", "c,6,80"],
    ],
)
def test_rows_that_only_look_like_totals_or_comments_are_data(run, rows):
    assert run("label,a,b", *rows).experiment.data.rows == len(rows)


def test_lines_that_were_left_out_are_listed_as_ranges_and_saved(run, tmp_path):
    result = run("x,y", "1,2", "2,", "3,", "4,", "5,7", "6,NA", "#7,1", "8,-1", "9,9", missing=-1)
    note = (
        "3 rows; 4 left out for a missing value (lines 3–5, 7); "
        "1 left out for a missing-value code (line 9); 1 left out as a comment (line 8)"
    )
    assert report.rows_note(result.experiment.data) == note
    saved.save(path := tmp_path / "a.gdviz", open_document(result.experiment.data, {}))
    assert report.rows_note(gdviz.run(path).experiment.data) == note


@pytest.mark.parametrize("code", [-200, 99, -99, 999, -9999, 99.9, -99.99, 999999])
def test_a_code_for_no_value_is_refused_until_it_is_named(run, code):
    rows = ["x,y", "1,3", f"2,{code}", "3,7", f"4,{code}", "5,11"]
    with pytest.raises(gdviz.InputError, match=f'"y" has {code} in 2 rows.*--missing {code},'):
        run(*rows)
    assert_allclose(run(*rows, missing=str(code)).exact.params, [2, 1])
    assert run(*rows, missing="none").experiment.data.rows == 5


@pytest.mark.parametrize(
    "y", [[10, 99, 60, 99, 30], [1, 999, 2, 3, 4], [0, 99, 0, 99, 0], [1, 500, 2, 500, 3]]
)
def test_a_number_that_is_near_or_alone_or_no_code_is_data(y):
    assert gdviz.run((range(5), y)).experiment.data.rows == 5


def test_codes_in_arrays_and_two_in_a_column():
    x, y = [1, 2, 3, 4, 5, 6, 7, 8], [0, 1, -999, 0, 999, 1, -999, 999]
    with pytest.raises(gdviz.InputError, match="--missing -999,999"):
        gdviz.run((x, y))
    assert gdviz.run((x, y), missing=[-999, 999]).settings.loss == "cross-entropy"
    with pytest.raises(gdviz.InputError, match="numbers separated by commas, or none"):
        gdviz.run((x, y), missing="unknown")


def test_categories_are_columns_against_the_first_that_is_in_use(run):
    shifts = {"south": 5, "East": 0, "north": 2}
    rows = [f"{i},{name},{3 * i + shifts[name] + 1}" for i, name in enumerate([*shifts] * 3)]
    result = run("spend,region,profit", *rows, "4,abroad,", "5,?,9", x=["spend", "region"])
    assert result.names == ["spend", "region (1 = north)", "region (1 = south)", "bias"]
    assert_allclose(result.exact.params, [3, 2, 5, 1])


@pytest.mark.parametrize("words, repeats", [(21, 2), (5, 1)])
def test_too_many_words_or_names_are_no_categories(run, words, repeats):
    rows = [f"w{i % words},{i},{i * i}" for i in range(words * repeats)]
    with pytest.raises(gdviz.InputError, match="2 to 20 words that repeat"):
        run("name,a,b", *rows, x="name")


NUMBERED = ("column 1", "column 3")


@pytest.mark.parametrize(
    "above, separator, names",
    [
        ("Data:  a  b  c", "  ", ("a", "c")),
        ("first    second    third\n\nRuns:  3\nb1 = 5  7\n\nData:  a  b  c", "  ", ("a", "c")),
        ("a\tb c", "\t", ("a", "c")),
        ("a;;c", ";", ("a", "c")),
        ("a;b", ";", NUMBERED),
        ("Sales, by month", ",", NUMBERED),
        ("# some notes\n#  of days", "  ", NUMBERED),
    ],
)
def test_a_header_names_each_column(run, above, separator, names):
    rows = [
        separator.join(row)
        for row in (["3.5", "1.5", "9"], ["5.5", "8.5", "4"], ["7.5", "2.5", "6"])
    ]
    data = run(above, *rows, decimal=".").experiment.data
    assert ((*data.x_names, data.y_name), data.y.tolist()) == (names, [9, 4, 6])


@pytest.mark.parametrize(
    "model, x, y",
    [
        ("a*t + b", ("t",), "mass (g)"),
        ("n = a*Mass + b", ("mass (g)",), "n"),
        ("a*n + b*t", ("n", "t"), "mass (g)"),
        ("n*x + t", ("n",), "mass (g)"),
    ],
)
def test_a_model_chooses_the_columns_that_it_names(run, model, x, y):
    data = run("n,t,mass (g)", "3,2,5", "7,5,9", "4,9,7", "8,3,4", model=model).experiment.data
    assert (data.x_names, data.y_name) == (x, y)


@pytest.mark.parametrize(
    "rows, skipped",
    [
        ([*VISITS[:2], "Inner Total,37,540", *VISITS[2:], "Outer Total,52,780"], [("total", 2)]),
        ([*VISITS, "Total (rounded),89,1325"], [("total", 1)]),
        (["合  计,89,1320", *VISITS], [("total", 1)]),
        ([*VISITS, "", "Mean,17.8,264", "Std. dev.,7,39"], [("statistic", 2)]),
        ([*VISITS, "All,89,1320", "Average,17.8,264"], [("statistic", 1), ("total", 1)]),
        ([*VISITS, "Sum,89,1320", "Mean,17.8,264", "Max,25,310"], [("total", 1), ("statistic", 2)]),
    ],
)
def test_subtotals_and_statistics_are_left_out(run, rows, skipped):
    result = run("district,staff,visits", *rows)
    assert_allclose(result.exact.params, LINE)
    assert [each[:2] for each in result.experiment.data.skipped] == skipped


@pytest.mark.parametrize("last", ["Media,40,100", "SD,7,39", "Total Recall,89,999"])
def test_a_last_row_is_data_if_its_numbers_belie_its_label(run, last):
    assert run("district,staff,visits", *VISITS, last).experiment.data.rows == 6


def test_total_is_a_category_of_a_chosen_column_unless_it_adds_up(run):
    eclipses = [f"{kind},{i},{i * i}" for i, kind in enumerate(["total", "annular", "partial"] * 3)]
    assert run("kind,a,b", *eclipses, x=["kind", "a"]).experiment.data.rows == 9
    sales = ["east,1,4", "west,2,9", "Total,3,13", "east,5,7", "west,4,2", "Total,9,9"]
    assert run("kind,a,b", *sales, x=["kind", "a"]).experiment.data.rows == 4


def test_a_row_of_sums_is_found_beside_a_category(run):
    rows = [f"{'ab'[i % 2]}{row[row.index(',') :]}" for i, row in enumerate(VISITS)]
    data = run("kind,staff,visits", *rows, "all,89,1320", x=["kind", "staff"]).experiment.data
    assert (data.rows, data.x_names) == (5, ("kind (1 = b)", "staff"))


def test_a_nameless_index_is_not_x_even_after_rows_were_filtered(run):
    result = run(",ads,sales", "7,1.5,4", "2,2.5,7", "19,4,11.5")
    assert_allclose(result.exact.params, [3, -0.5])


def test_plus_and_minus_are_classes(run):
    result = run("hours,test", *(f"{i},{'-+'[one]}" for i, one in enumerate(OUTCOMES)))
    assert result.experiment.data.y.tolist() == OUTCOMES


def test_a_full_stop_after_a_word_makes_no_new_class(run):
    result = run("hours,passed", "1,no", "2,no.", "3,Yes.", "4,no", "5,yes")
    assert result.experiment.data.y.tolist() == [0, 0, 1, 0, 1]


def test_a_last_row_with_n_for_no_is_no_statistic(run):
    rows = [f"p{i},{'YN'[i % 2]},{100 + i % 3},{200 + i % 5}" for i in range(30)]
    data = run("name,smoker,a,b", *rows, "Mean,,101,202").experiment.data
    assert (data.rows, data.skipped) == (30, (("statistic", 1, (32,)),))
