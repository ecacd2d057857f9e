"""The penalties that docs/maths.md gives for scikit-learn's, glmnet's and Andrew Ng's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

import gdviz
from gdviz.engine.data.built_in import load_sample

random = np.random.default_rng(0)
ROWS = 40
X = random.normal(size=(ROWS, 3)) * [1, 3, 0.5] + 2
Y = X @ [2, -1, 0.3] + random.normal(size=ROWS)
CLASSES = (np.median(Y) < Y + random.normal(size=ROWS)).astype(float)
TIGHT = {"tol": 1e-12, "max_iter": 100_000}


@pytest.mark.parametrize(
    "theirs, y, ours",
    [
        (linear_model.Ridge(alpha=7), Y, {"l2": 7 / ROWS}),
        (linear_model.Lasso(alpha=0.3, **TIGHT), Y, {"l1": 0.3}),
        (linear_model.ElasticNet(alpha=0.5, l1_ratio=0.2, **TIGHT), Y, {"l1": 0.1, "l2": 0.4}),
        (linear_model.LogisticRegression(C=0.5, **TIGHT), CLASSES, {"l2": 1 / (0.5 * ROWS)}),
    ],
)
def test_scikit_learn(theirs, y, ours):
    theirs.fit(X, y)
    wanted = np.append(theirs.coef_, theirs.intercept_)
    assert_allclose(gdviz.run((X, y), **ours).exact.params, wanted, rtol=1e-5, atol=1e-8)


# From glmnet 5.0, by coef(glmnet(x, y, family, alpha, lambda = 0.05, thresh = 1e-16)) on
# resources/samples/penguin-sex.csv. The intercept is first.
@pytest.mark.parametrize(
    "family, alpha, coefficients",
    [
        ("gaussian", 1, [-3.4154104884891, 0.1393963754844, 0.0003630079232]),
        ("gaussian", 0.5, [-3.6785464124925, 0.1490923728501, 0.0003859944048]),
        ("gaussian", 0, [-3.8998768461391, 0.1572585257202, 0.0004052856866]),
        ("binomial", 1, [-22.164149052400, 0.788602457708, 0.002063037133]),
        ("binomial", 0.5, [-19.452407649871, 0.692764353200, 0.001807539942]),
        ("binomial", 0, [-18.1652309283, 0.6476413623, 0.0016848342]),
    ],
)
def test_glmnet(family, alpha, coefficients):
    loss, spread = "cross-entropy", 1
    if family == "gaussian":
        loss, spread = "half-mse", load_sample("penguin-sex").y.std()
    penalty = {"l1": 0.05 * alpha, "l2": 0.05 * (1 - alpha) / spread}
    run = gdviz.run(dataset="penguin-sex", loss=loss, scaling="standardize", **penalty)
    assert_allclose(np.roll(run.exact.params, 1), coefficients, rtol=1e-6)


@pytest.mark.parametrize(
    "y, predict", [(Y, lambda z: z), (CLASSES, lambda z: 1 / (1 + np.exp(-z)))]
)
def test_ngs_regularised_descent(y, predict):
    alpha, strength, w, b = 0.02, 10, np.zeros(3), 0.0
    for _step in range(50):
        errors = predict(X @ w + b) - y
        w = w * (1 - alpha * strength / ROWS) - alpha * errors @ X / ROWS
        b -= alpha * errors.mean()
    run = gdviz.run((X, y), l2=strength / ROWS, lr=alpha, epochs=50)
    assert_allclose(run.final, [*w, b])
