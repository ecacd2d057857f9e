"""A linear model with a score for each class, against scikit-learn and PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import PolynomialFeatures

from gdviz.engine.data.dataset import Dataset, Split, feature_names
from gdviz.engine.objectives.fit import Design
from gdviz.engine.objectives.model import linear_model
from tests.support import several_classes


def model_of(x, y, count=None, degree=1, bias=True, scaling="none", **penalty):
    labels = tuple(map(str, range(count or y.max() + 1)))
    data = Dataset(x.copy(), y.astype(float), feature_names(x.shape[1]), "y", y_labels=labels)
    return linear_model(Split(data), Design(degree, bias, scaling, "cross-entropy", (), **penalty))


def flat(known):
    return np.append(known.coef_, known.intercept_ if known.fit_intercept else [])


@pytest.mark.parametrize("count", [3, 4, 10])
@pytest.mark.parametrize("bias", [True, False])
def test_the_value_gradient_and_hessian_are_pytorchs(count, bias, torch):
    x, y = several_classes(count, 40)
    model, random = model_of(x, y, count, bias=bias, l2=0.3), np.random.RandomState(1)

    def loss(theta):
        weights, biases = theta[: 2 * count].reshape(count, 2), theta[2 * count :]
        scores = torch.nn.functional.linear(torch.tensor(x), weights, biases if bias else None)
        return (
            torch.nn.functional.cross_entropy(scores, torch.tensor(y)) + 0.15 * (weights**2).sum()
        )

    points = random.normal(size=(3, model.size)) * [[1], [30], [1000]]
    tensors = torch.tensor(points)
    assert_allclose(model.value(points), [loss(each) for each in tensors], rtol=1e-12)
    assert_allclose(model.in_torch(tensors, torch), model.value(points), rtol=1e-12)
    assert_allclose(model.gradient(points), torch.vmap(torch.func.grad(loss))(tensors), atol=1e-11)
    hessian = torch.autograd.functional.hessian(loss, tensors[0])
    assert_allclose(model.hessian(points[0]), hessian, atol=1e-12)


@pytest.mark.parametrize("count, rows", [(3, 120), (4, 120), (10, 600), (3, 45_000)])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("l2", [0, 0.05])
def test_the_exact_fit_is_scikit_learns(count, rows, bias, l2):
    x, y = several_classes(count, rows)
    strength = 1 / (l2 * rows) if l2 else np.inf
    known = LogisticRegression(C=strength, fit_intercept=bias, solver="newton-cg", tol=1e-12)
    known.fit(x, y)
    model = model_of(x, y, bias=bias, l2=l2)
    assert_allclose(model.exact.params, flat(known), atol=1e-7)
    assert_allclose(model.exact.predict(x[:9]), known.predict_proba(x[:9]), atol=1e-7)
    lowest = log_loss(y, known.predict_proba(x)) + l2 / 2 * (known.coef_**2).sum()
    assert model.exact.loss == pytest.approx(lowest, rel=1e-11)
    assert model.exact.unique == bool(l2 and not bias)
    curvatures = np.linalg.eigvalsh(model.hessian(flat(known)))[::-1]
    assert_allclose(model.curvature.values, curvatures[curvatures > 1e-9], rtol=1e-6)


@pytest.mark.parametrize("count, is_isolated", [(3, True), (4, False), (5, True)])
def test_the_lasso_is_scikit_learns(count, is_isolated):
    """With an even number of classes, a feature's weights can shift between their middle two."""
    x, y = several_classes(count, 300, features=3)
    known = LogisticRegression(C=1 / 1.5, l1_ratio=1, solver="saga", tol=1e-11, max_iter=10**5)
    known.fit(x, y)
    exact = model_of(x, y, l1=0.005).exact
    lowest = log_loss(y, known.predict_proba(x)) + 0.005 * np.abs(known.coef_).sum()
    assert exact.loss == pytest.approx(lowest, rel=1e-10)
    assert exact.is_isolated == is_isolated
    if is_isolated:
        assert_allclose(exact.params, flat(known), atol=1e-6)
        assert ((exact.params == 0) == (flat(known) == 0)).all()


@pytest.mark.parametrize("scaling", ["none", "center", "standardize", "minmax", "whiten"])
def test_scaling_and_units_change_no_prediction(scaling):
    x, y = several_classes(3)
    products = PolynomialFeatures(2, include_bias=False).fit_transform(x)
    known = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-12).fit(products, y)
    far = x * [20, 1e-3] + [2000, 0]
    model = model_of(far, y, degree=2, scaling=scaling)
    theta = model.optimum_near(np.zeros(model.size))
    assert_allclose(model.fit.predict(theta, far), known.predict_proba(products), atol=1e-7)
    assert model.coefficients_are_accurate


def test_a_repeated_column_adds_free_directions_and_no_gain():
    x, y = several_classes(3)
    once, twice = model_of(x, y), model_of(x[:, [0, 1, 1]], y)
    assert twice.exact.loss == pytest.approx(once.exact.loss, rel=1e-12)
    assert (len(once.exact.free), len(twice.exact.free)) == (3, 6)
    moved = twice.exact.params + twice.exact.free
    assert_allclose(twice.value(moved), once.exact.loss, rtol=1e-12)


@pytest.mark.parametrize("rows", [60, 45_000])
def test_there_is_no_optimum_if_any_class_can_be_separated(rows):
    x, y = several_classes(3, rows, noise=0)
    assert model_of(x, y).has_no_optimum
    assert model_of(x, y, l2=1e-4).exact
    x, y = several_classes(3, rows)
    x[y == 0, 0] += 20
    assert model_of(x, y).has_no_optimum
    x[np.flatnonzero(y == 0)[:9], 0] -= 20
    assert model_of(x, y).exact


def test_a_class_with_no_rows_leaves_no_optimum_even_under_a_penalty():
    x, y = several_classes(3)
    assert model_of(x, y, count=4, l2=0.1).has_no_optimum
    assert model_of(x, y, count=4, l2=0.1, bias=False).exact
