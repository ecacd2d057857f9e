import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.advice import defaults
from gdviz.engine.data.built_in import DATASETS, GENERATED
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.choices import OPTIMIZERS
from gdviz.engine.objectives.function import FUNCTIONS
from tests.support import FIVE


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"lr": -1}, "above 0"),
        ({"lr": float("nan")}, "lr"),
        ({"epochs": 2.5}, "whole number"),
        ({"batch_size": 0}, "'full'"),
        ({"optimizer": "lion"}, "nesterov"),
        ({"rate": 1}, "no setting called rate"),
        ({"init": [1, 2, 3]}, "needs 2 numbers"),
        ({"init": [1e153, 1e153], "x_mean": 1e100, "lr": 1, "epochs": 1}, "finite"),
        ({"samples": 1_000_001}, "1,000,000"),
        ({"samples": 1000, "batch_size": 1, "epochs": 5001}, "5,000,000"),
        ({"true_params": [1] * 100, "batch_size": "full", "epochs": 500_001}, "500,000"),
        ({"true_params": [1] * 101}, "100"),
        ({"degree": 100}, "101 parameters"),
        ({"true_params": [1] * 90, "degree": 90}, "the limit is 100"),
        ({"dataset": "plane", "degree": 13}, "products up to this degree need 105"),
        *(
            ({name: -1}, "from 0")
            for name in ("l2", "l1", "noise", "x_spread", "decay", "momentum")
        ),
        ({"holdout": 0.999}, "leaves none of the 200 rows"),
        ({"loss": "cross-entropy"}, "needs classes"),
        ({"maximize": True}, "only to a function"),
        ({"dataset": "engel", "noise": 3}, "generated"),
        ({"dataset": "line", "function": "x"}, "only one"),
        ({"function": "x^2", "domain": [1, -1]}, "low to high"),
        ({"compare": "lr=1,2,3,4,5,6,7,8,9"}, "8"),
        ({"compare": "lr"}, "as in"),
        ({"x": "a"}, "table"),
    ],
)
def test_bad_settings_say_what_would_work(settings, words):
    with pytest.raises(gdviz.InputError, match=words):
        gdviz.run(**settings)


@pytest.mark.parametrize(
    "data",
    [
        ([1, 2], [1]),
        ([], []),
        (["a"], ["b"]),
        ([1, np.inf], [1, 2]),
        5,
        ([1j], [1]),
        ([[1], [1, 2]], [1, 2]),
    ],
)
def test_bad_data_is_refused(data):
    with pytest.raises(gdviz.InputError):
        gdviz.run(data)


def test_arrays_are_copied_and_missing_rows_left_out():
    x = np.array([1, 2, np.nan, 4.0])
    run = gdviz.run((x, [2, 4, 6, 8]))
    x[0] = 99
    assert run.experiment.data.x[:, 0].tolist() == [1, 2, 4]
    assert run.experiment.data.skipped_lines == (3,)


@pytest.mark.parametrize("name", DATASETS)
def test_every_built_in_data_set_converges_by_default(name):
    assert gdviz.run(dataset=name).status == "converged"


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimiser_converges_by_default(optimizer):
    assert gdviz.run(dataset="penguins", optimizer=optimizer).status == "converged"


def test_a_given_rate_gets_no_scaling():
    assert gdviz.run(dataset="penguins").settings.scaling == "standardize"
    assert gdviz.run(dataset="penguins", lr=1e-6).settings.scaling == "none"
    assert {r.settings.scaling for r in gdviz.run(dataset="penguins", compare="lr=1e-6,1e-5")} == {
        "none"
    }


@pytest.mark.parametrize("name", GENERATED)
def test_noise_scales_the_same_draws_and_rows_only_add(name):
    none, one, three = (defaults.create(dataset=name, noise=n).data for n in (0, 1, 3))
    fixed = "y" if name in ("blobs", "circles") else "x"  # between classes the noise is in x
    assert_array_equal(getattr(none, fixed), getattr(three, fixed))
    assert_allclose(three.x - none.x, 3 * (one.x - none.x), atol=1e-9)
    assert_allclose(three.y - none.y, 3 * (one.y - none.y), atol=1e-9)
    assert_array_equal(defaults.create(dataset=name, noise=1, samples=9).data.y, one.y[:9])


def test_changing_the_scaling_keeps_the_starting_line():
    scaled = configure.change(
        gdviz.run(FIVE, lr=0.01, init=[1, -2]).experiment, scaling="standardize"
    )
    assert_allclose(gdviz.Run.of(scaled).params[0], [1, -2])
    assert_allclose(scaled.start, [2**0.5, 1])


def test_the_settings_reported_give_the_same_run():
    for subject in ({}, {"function": "x^2"}, {"dataset": "co2"}):
        run = gdviz.run(**subject)
        assert_array_equal(gdviz.run(**run.settings.as_used()).params, run.params)


def test_pandas_columns_with_dates_and_missing_values():
    pd = pytest.importorskip("pandas")
    dates = pd.to_datetime(["2020-01-03", "2020-01-01", None, "2020-01-11", "2020-01-05"])
    frame = pd.DataFrame({"when": dates, "count": pd.array([2, 1, 1, 7, None], dtype="Int64")})
    run = gdviz.run((frame, pd.Series([3, 5, 7, 11, 2], name="sales")))
    assert run.experiment.data.x.tolist() == [[2, 2], [0, 1], [10, 7]]
    assert (run.names, run.experiment.data.y_name) == (["when", "count", "bias"], "sales")


@pytest.mark.parametrize("degree, scaling", [(1, "standardize"), (3, "whiten"), (10, "whiten")])
def test_defaults_whiten_only_where_standardising_is_not_enough(degree, scaling):
    run = gdviz.run(dataset="co2", degree=degree)
    assert (run.settings.scaling, run.status) == (scaling, "converged")


@pytest.mark.parametrize(
    "optimizer", sorted(set(OPTIMIZERS) - {"proximal", "newton", "coordinate"})
)
@pytest.mark.parametrize("name", ["cosine", "double-well", "saddle", "beale"])
def test_built_in_functions_keep_their_starts_and_settle(name, optimizer):
    run = gdviz.run(function=name, optimizer=optimizer)
    assert run.settings.init == FUNCTIONS[name].init
    assert run.status in ("converged", "local-optimum")


def test_a_typed_domain_is_widened_once():
    assert defaults.create(function="(x-2)^2").settings.domain == (-5, 5)
    assert defaults.create(function="(x-100)^2", domain=[0, 1]).settings.domain == (0, 1)
    far = defaults.create(function="(x-100)^2 + y^2", init=[0, -8])
    assert far.settings.domain == (-5, 120, -10, 5)
    assert configure.change(far, init=[500, 0]).settings.domain == far.settings.domain


@pytest.mark.parametrize(
    "formula, cause",
    [
        ("sqrt(abs(x))", "optimum"),
        ("-exp(-(x-20)^2)", "optimum"),
        ("x^2+10000y^2", "optimum"),
        ("x^10", "flat-bottom"),
        ("x^2-y^2", "unbounded"),
        ("1/x", "endless"),
        ("tanh(x)", "endless"),
    ],
)
def test_an_awkward_formula_settles_or_is_told_why_not(formula, cause):
    run = gdviz.run(function=formula)
    assert run.cause == cause
    assert np.abs(run.settings.domain).max() < 30


def test_the_highest_degree_converges_by_default():
    assert gdviz.run(degree=99).status == "converged"
