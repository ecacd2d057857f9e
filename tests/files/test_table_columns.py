"""Which columns are chosen, and how words become 0 and 1."""

import numpy as np
import pandas as pd
import pytest

from gdviz.engine.data.columns import from_arrays
from gdviz.errors import InputError
from gdviz.files.opening import open_document
from gdviz.files.tables import ReadOptions, read_table

FLOWERS = "x,y,kind,rank\n1.5,7,rose,1\n2.5,6,iris,2\n3.5,9,NA,3\n4.5,2,Rose ,2\n5.5,1,lily,1\n"


def table(text, **options):
    return read_table(text.encode(), ReadOptions(**options))


def csv(**columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "\n".join(",".join(map(str, row)) for row in rows)


@pytest.mark.parametrize(
    ("name", "values", "is_passed_over"),
    [
        ("one", [1, 1, 1, 1], True),
        ("group", [1, 2, 2, 1], True),
        *((name, [7, 3, 9, 4], True) for name in ("id", "PID", "No.", "index", "row.names")),
        *((name, [7, 3, 9, 4], True) for name in ("PassengerId", "house_id", "编号")),
        ("id", [7, 3, 7, 4], False),
        ("index", [7.5, 3, 9, 4], False),
        ("acid", [7, 3, 9, 4], False),
    ],
)
def test_x_passes_over_what_is_no_measurement(name, values, is_passed_over):
    text = csv(**{name: values}, age=[2, 5, 3, 8], height=[4, 6, 5, 9])
    assert table(text).dataset().x_names == ("age" if is_passed_over else name,)
    assert table(csv(**{name: values}, height=[4, 6, 5, 9])).dataset().x_names == (name,)


def test_two_features_by_default_where_there_are_two():
    read = table(csv(id=[7, 3, 9], a=[2, 5, 3], b=[4, 1, 2], c=[8, 2, 4], passed=[0, 1, 1]))
    assert (read.choose_y(), read.choose(x_count=2)) == (4, ((1, 2), 4))
    assert read.dataset(["c"], x_count=2).x_names == ("c",)
    assert table(csv(id=[7, 3, 9], a=[2, 5, 3], passed=[0, 1, 1])).choose(x_count=2) == ((1,), 2)


@pytest.mark.parametrize(
    ("zero", "one"), [("no", "Yes"), ("FALSE", "TRUE"), ("zero", "yes"), ("benign", "Malignant")]
)
def test_two_words_are_0_and_1(zero, one):
    text = csv(a=[2, 5, 3, 8], word=[one, zero, "?", one.lower()], b=[4, 6, 5, 9])
    assert table(text).choose() == ((0,), 2)
    data = table(text).dataset(["word"])
    assert (data.x[:, 0].tolist(), data.x_names) == ([1, 0, 1], (f"word (1 = {one})",))
    data = table(text).dataset(y="word")
    assert (data.y.tolist(), data.y_labels, data.skipped_lines) == ([1, 0, 1], (zero, one), (4,))


def test_beside_one_column_of_numbers_y_is_the_last_of_words():
    data = table(csv(name="abc", hours=[2, 5, 3], passed=["no", "yes", "no"])).dataset()
    assert (data.x_names, data.y_name, data.y.tolist()) == (("hours",), "passed", [0, 1, 0])


def test_a_label_against_the_rest():
    data = table(FLOWERS, positive="ROSE").dataset(x_count=2)
    assert (data.x_names, data.y_labels) == (("x", "y"), ("not rose", "rose"))
    assert data.y.tolist() == [1, 0, 1, 0]
    data = table(FLOWERS, positive="2.0", y="rank").dataset()
    assert (data.y.tolist(), data.y_labels) == ([0, 1, 0, 1, 0], ("not 2", "2"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"positive": "tulip"}, 'no "tulip".*"iris", "lily", "rose"'),
        ({"positive": "4", "y": "rank"}, 'no "4".*"1", "2", "3"'),
        ({"y": "kind"}, '3 different words: "iris", "lily", "rose".*--positive'),
    ],
)
def test_refusals_name_the_labels(options, cause):
    with pytest.raises(InputError, match=cause):
        table(FLOWERS, **options).dataset()


def test_y_from_takes_the_column_that_y_names(tmp_path):
    (path := tmp_path / "y.csv").write_text("n,cost,weight\n1,5,2\n2,7,3\n3,8,1\n")
    data = table("x,y\n1,9\n2,9\n4,9\n", y_from=path, y="cost").dataset()
    assert (data.x[:, 0].tolist(), data.y.tolist(), data.y_name) == ([1, 2, 4], [5, 7, 8], "cost")


WORDS, FLAGS = ["yes", "no", None, "yes"], [True, False, None, True]


@pytest.mark.parametrize(
    ("y", "labels"),
    [
        (WORDS, ("no", "yes")),
        (np.array(["yes", "no", "", "yes"]), ("no", "yes")),
        (pd.Series(WORDS), ("no", "yes")),
        (pd.Series(WORDS, dtype="category"), ("no", "yes")),
        (pd.DataFrame({"a": WORDS}), ("no", "yes")),
        (FLAGS, ("False", "True")),
        (pd.Series(FLAGS, dtype="boolean"), ("False", "True")),
        (pd.Series([1, 0, None, 1], dtype="Int64"), None),
        (["1", "0", "nan", "1"], None),
    ],
)
def test_words_and_booleans_from_python(y, labels):
    data = from_arrays([1, 2, 3, 4], y)
    assert (data.y.tolist(), data.y_labels, data.skipped_rows) == ([1, 0, 1], labels, 1)


def test_features_and_a_positive_label_from_python():
    x = pd.DataFrame({"age": [1, 2, 4], "watered": ["no", "yes", "no"]})
    data = open_document((x, ["a", "b", "c"]), {"positive": "b"}).study.current.table
    assert (data.x.tolist(), data.y.tolist()) == ([[1, 0], [2, 1], [4, 0]], [0, 1, 0])
    flipped = open_document(data, {"positive": "not b"}).study.current.table
    assert (flipped.y.tolist(), flipped.y_labels) == ([1, 0, 1], ("b", "not b"))
