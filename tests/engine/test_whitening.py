import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.engine.experiment import configure

random = np.random.default_rng(2)
COLUMNS = random.normal(3, 1, (30, 3)) @ [[1, 50, 0.1], [0, 1, 0.1], [0, 0, 1e-3]]
Y = random.normal(size=30)


def whitened(x, y=Y, **settings):
    return gdviz.run((x, y), **{"scaling": "whiten", "lr": 1, "epochs": 1} | settings)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("x, degree", [(COLUMNS, 1), (COLUMNS[:, :1], 4)])
def test_it_is_gram_schmidt_in_column_order(x, degree, bias):
    plain = x if degree == 1 else x ** np.arange(1, degree + 1)
    q, r = np.linalg.qr(plain - plain.mean(axis=0) if bias else plain)
    run = whitened(x, degree=degree, bias=bias)
    features = run.objective.fit.features
    for design in (features.of(x), features.of_rows(slice(None))):
        assert_allclose(design[:, : len(r)], q * np.sign(np.diag(r)) * 30**0.5, atol=1e-8)
    design = np.column_stack([plain, np.ones(30)]) if bias else plain
    assert_allclose(run.final, np.linalg.lstsq(design, Y)[0], rtol=1e-7)
    assert_allclose(features.from_data_units(run.final), run.path[-1], atol=1e-8)
    assert run.lr_limit == pytest.approx(2)


def test_a_dependent_column_stays_at_zero():
    x = np.column_stack([COLUMNS[:, 0], 3 * COLUMNS[:, 0] + 1e6, np.full(30, 0.1), COLUMNS[:, 1]])
    run = whitened(x)
    assert not run.objective.fit.features.of(x)[:, 1:3].any()
    assert not run.final[1:3].any()
    assert (run.status, run.objective.curvature.condition) == ("converged", pytest.approx(1))


def test_powers_beyond_what_the_points_can_tell_stay_at_zero():
    run = whitened([1, 2, 2, 5], [3, 1, 2, 4], degree=5)
    assert_allclose(run.final[[1, 0, 5]], np.polyfit([1, 2, 5], [3, 1.5, 4], 2))
    assert not run.final[2:5].any()
    assert (run.status, run.exact.unique) == ("converged", False)


def test_years_at_degree_ten_lose_no_digits():
    years = np.arange(1990.0, 2020)
    run = whitened(years, degree=10)
    expected = np.polynomial.Chebyshev.fit(years, Y, 10)
    between = years[:-1, None] + 0.5
    assert_allclose(run.objective.fit.features.of(between) @ run.path[-1], expected(between[:, 0]))
    assert run.loss[-1] == pytest.approx(np.mean((expected(years) - Y) ** 2) / 2, rel=1e-12)


def test_the_highest_degree_is_still_a_round_bowl():
    run = gdviz.run(degree=99, scaling="whiten", batch_size="full", lr=1, epochs=1)
    assert (run.status, run.objective.curvature.condition) == ("converged", pytest.approx(1))


def test_whitening_keeps_the_starting_curve():
    plain = whitened(COLUMNS[:, 0], degree=2, scaling="none", init=[1, -2, 3]).experiment
    assert_allclose(gdviz.Run.of(configure.change(plain, scaling="whiten")).params[0], [1, -2, 3])
