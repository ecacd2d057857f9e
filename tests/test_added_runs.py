"""`also`: one more run, with some changes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.files import saved
from gdviz.files.opening import open_document
from gdviz.session.study import Document, Study
from tests.support import FIVE, command, report

BEALE = {"function": "beale", "optimizer": "sgd", "lr": 0.01, "epochs": 50}


def values(runs, *names):
    return [tuple(getattr(run.settings, name) for name in names) for run in runs]


@pytest.mark.parametrize(
    "also",
    [
        ["optimizer=adam;lr=0.1", " optimizer = momentum ; lr=0.003; init=1,2; "],
        [{"optimizer": "adam", "lr": 0.1}, {"optimizer": "momentum", "lr": 0.003, "init": (1, 2)}],
    ],
)
def test_each_added_run_is_the_flags_with_its_own_changes(also):
    changes = [
        {},
        {"optimizer": "adam", "lr": 0.1},
        {"optimizer": "momentum", "lr": 0.003, "init": "1,2"},
    ]
    for run, each in zip(gdviz.run(also=also, **BEALE), changes, strict=True):
        assert_array_equal(run.path, gdviz.run(**BEALE | each).path)


@pytest.mark.parametrize("also", ["batch-size=2", {"batch_size": 2}])
def test_one_added_run_needs_no_list(also):
    assert values(gdviz.run(FIVE, batch_size=1, also=also), "batch_size") == [(1,), (2,)]


def test_the_flag_repeats_and_follows_the_compared_runs():
    flags = ["--lr", 0.02, "--compare", "lr=0.01,0.1", "--also", "optimizer=adam"]
    printed = [each["settings"] for each in report(*flags, "--also", "bias=false;lr=0.05")]
    assert [(s["optimizer"], s["lr"], s["bias"]) for s in printed] == [
        ("sgd", 0.01, True),
        ("sgd", 0.1, True),
        ("adam", 0.02, True),
        ("sgd", 0.05, False),
    ]
    assert len({s["epochs"] for s in printed}) == 1


def test_the_lasso_beside_ridge(tmp_path):
    flags = ["--dataset", "plane", "--no-bias", "--l1", 0.8, "--also", "l1=0;l2=1"]
    done = command("export", *flags, "--split", "--view", "surface", "-o", tmp_path / "a.svg")
    assert done.returncode == 0, done.stderr
    lasso, ridge = gdviz.run(dataset="plane", bias=False, l1=0.8, also="l1=0;l2=1")
    x, y = ridge.experiment.data.x, ridge.experiment.data.y
    gram, moments = x.T @ x / len(y), x.T @ y / len(y)
    assert_allclose(ridge.exact.params, np.linalg.solve(gram + np.eye(2), moments))
    weights = lasso.exact.params
    assert_allclose(moments - gram @ weights, 0.8 * np.sign(weights), rtol=1e-5)
    assert lasso.status == ridge.status == "converged"


@pytest.mark.parametrize(
    ("first", "changes"),
    [
        ({"momentum": 0.8}, {"optimizer": "adam"}),
        ({"line_search": "backtracking", "shrink": 0.3}, {"optimizer": "adam"}),
        ({"schedule": "step", "decay": 0.3}, {"schedule": "constant"}),
        ({"init": (1, 2)}, {"degree": 3}),
        ({"degree": 3, "scaling": "whiten"}, {"model": "y = a*x + b"}),
        ({"samples": 50}, {"dataset": "penguins"}),
        ({"optimizer": "sgd"}, {"momentum": 0.5}),
    ],
    ids=str,
)
def test_a_setting_that_the_added_run_cannot_use_stays_with_the_first(first, changes):
    also = ";".join(f"{name}={value}" for name, value in changes.items())
    runs = gdviz.run(lr=0.01, epochs=2, also=also, **first)
    for run, wanted in zip(runs, (first, changes), strict=True):
        assert {name: getattr(run.settings, name) for name in wanted} == wanted


def test_another_scaling_starts_from_the_same_line():
    for run in gdviz.run(FIVE, init="1,2", scaling="none", also="scaling=standardize"):
        assert_allclose(run.params[0], [1, 2])


@pytest.mark.parametrize(
    ("name", "pair"), [("degree", (1, 9)), ("batch_size", (20, 1)), ("l2", (0, 1))]
)
def test_gdviz_chooses_as_it_does_for_a_comparison(name, pair):
    added = gdviz.run(dataset="curve", samples=40, **{name: pair[0]}, also={name: pair[1]})
    compared = gdviz.run(dataset="curve", samples=40, compare={name: pair})
    assert [run.settings for run in added] == [run.settings for run in compared]


def test_runs_on_other_data_leave_the_rest_as_they_were():
    two = gdviz.run(function="x^2 + y^2", init="1,2", also="init=-7,3")
    three = gdviz.run(function="x^2 + y^2", init="1,2", also=["init=-7,3", "function=x^2"])
    assert [run.settings for run in three[:2]] == [run.settings for run in two]


def test_an_added_run_that_fails_does_not_cut_the_first_one_short():
    first, second = gdviz.run(also="lr=3")
    assert (first.status, second.status) == ("converged", "diverged")


def test_the_epochs_of_an_added_run_are_its_own():
    first, second = gdviz.run(FIVE, also="epochs=50000")
    assert first.settings.epochs < second.settings.epochs == 50000


def test_a_saved_file_keeps_its_runs_and_adds_to_the_current_one(tmp_path):
    path = tmp_path / "a.gdviz"
    study = open_document(None, BEALE | {"compare": "lr=0.001,0.002"}).study
    saved.save(path, Document(Study(study.experiments, 1, ("slow", "fast"))))
    runs = gdviz.run(path, epochs=7, also="optimizer=adam")
    assert values(runs, "optimizer", "lr", "epochs") == [
        ("sgd", 0.001, 7),
        ("sgd", 0.002, 7),
        ("adam", 0.002, 7),
    ]
    assert open_document(path, {"also": "lr=0.1"}).study.labels() == ["slow", "fast", "rate 0.1"]
    runs = gdviz.run(path, compare="lr=0.003,0.004", also="optimizer=adam")
    assert values(runs, "optimizer", "lr") == [("sgd", 0.003), ("sgd", 0.004), ("adam", 0.002)]


def test_the_window_shows_the_added_run(show):
    labels = show(also="optimizer=adam;lr=0.1", **BEALE).controller.study.labels()
    assert labels == ["Plain descent, rate 0.01", "Adam, rate 0.1"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"also": "rate=1"}, "no setting called rate"),
        ({"also": "lr"}, "also takes settings and their values"),
        ({"also": ""}, "also takes settings and their values"),
        ({"also": 3}, "also takes settings and their values"),
        ({"also": "lr=fast"}, "Learning rate"),
        ({"also": ["lr=1"] * 8}, "1 to 8 runs; got 9"),
        ({"compare": "seed=1,2,3,4,5,6,7", "also": ["lr=1"] * 2}, "1 to 8 runs; got 9"),
        ({"also": "optimizer=adam;momentum=0.5"}, "momentum has no effect"),
        ({"beta1": 0.5, "also": "lr=1"}, "beta1 has no effect"),
        ({"also": "function=beale"}, "A function cannot be compared"),
    ],
    ids=str,
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(gdviz.InputError, match=message):
        gdviz.run(**settings)


def test_a_history_takes_no_added_run():
    with pytest.raises(gdviz.InputError, match="does not go with also"):
        gdviz.check([[0, 0], [1, 1]], FIVE, also="lr=1")


def test_a_comparison_of_a_second_setting_is_refused():
    done = command("run", "--compare", "lr=0.01,0.1", "--compare", "optimizer=sgd,adam")
    assert done.returncode == 2 and "got lr, optimizer" in done.stderr and "--also" in done.stderr
    with pytest.raises(gdviz.InputError, match="--also"):
        gdviz.run(compare={"lr": [0.01, 0.1], "seed": [1, 2]})


def test_the_last_comparison_of_one_setting_wins():
    printed = report("--compare", "batch-size=5,10", "--compare", "batch_size=20", "--epochs", 1)
    assert [each["settings"]["batch_size"] for each in printed] == [20]
