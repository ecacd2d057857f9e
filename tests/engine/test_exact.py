from fractions import Fraction

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import gdviz

random = np.random.default_rng(1)


def in_exact_arithmetic(x, y, degree):
    rows = [[Fraction(v) ** k for k in (*range(1, degree + 1), 0)] for v in x]
    design, target = sympy.Matrix(rows), sympy.Matrix([Fraction(v) for v in y])
    return [float(value) for value in (design.T * design).LUsolve(design.T * target)]


@pytest.mark.parametrize(
    "x, degree, digits",
    [
        (np.arange(1990.0, 2020), 5, 10),
        (-np.arange(24, 72) / 8, 10, 8),
        (1.7e9 + np.arange(30.0), 1, 12),
        (1.5e5 * np.arange(1, 21), 2, 11),
    ],
    ids=["years", "degree 10", "timestamps", "large x"],
)
def test_it_matches_exact_arithmetic(x, degree, digits):
    y = (random.normal(size=len(x)) * 64).round() / 64
    exact = gdviz.run((x, y), degree=degree, lr=1e-99, epochs=1).exact
    assert_allclose(exact.params, in_exact_arithmetic(x, y, degree), rtol=10.0**-digits)
    assert exact.unique


def test_nists_certified_values():
    """Wampler1 and NoInt1, from NIST's Statistical Reference Datasets, which are made by formula."""
    x = np.arange(21.0)
    assert_allclose(
        gdviz.run((x, sum(x**k for k in range(6))), degree=5, epochs=1).exact.params, 1, rtol=1e-8
    )
    x = np.arange(60, 71)
    assert_allclose(gdviz.run((x, x + 70), bias=False).exact.params, [2.07438016528926], rtol=1e-14)


@pytest.mark.parametrize(
    "x, y, loss",
    [
        ([[1, 20], [3, 40], [5, 60]], [1, 2, 3], 0),
        ([2, 2, 2], [1, 2, 3], 1 / 3),
        ([0.1] * 7, range(7), 2),
        ([4], [5], 0),
        ([[v, v / 10 + 1e6] for v in (1, 2, 4, 7)], [1, 2, 4, 7], 0),
    ],
)
def test_many_best_fits(x, y, loss):
    run = gdviz.run((x, list(y)))
    design = np.column_stack([x, np.ones(len(x))])
    assert not run.exact.unique
    assert run.exact.loss == pytest.approx(loss, abs=1e-12)
    assert np.mean((design @ run.exact.params - list(y)) ** 2) / 2 == pytest.approx(loss, abs=1e-12)
    assert run.status == "converged"
    assert "one of many" in run.diagnosis


@pytest.mark.parametrize("x_size", [1e-150, 1, 1e150])
@pytest.mark.parametrize("y_size", [1e-150, 1, 1e150])
def test_extreme_magnitudes(x_size, y_size):
    run = gdviz.run((np.array([1, 2, 3, 4]) * x_size, np.array([3, 5, 8, 9]) * y_size))
    assert_allclose(run.exact.params, [2.1 * y_size / x_size, y_size], rtol=1e-12)
    assert_allclose(run.params[-1], run.exact.params, rtol=1e-3)
    assert run.status == "converged"


def test_predictions_are_sound_where_raw_powers_are_not():
    run = gdviz.run(dataset="co2", degree=9, lr=1e-70, epochs=1)
    x, y = run.experiment.data.x, run.experiment.data.y
    expected = np.polynomial.Chebyshev.fit(x[:, 0], y, 9)(x[:, 0])
    assert run.exact.predict(x) == pytest.approx(expected, rel=1e-9)
