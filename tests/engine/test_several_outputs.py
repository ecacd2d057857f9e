"""The loop, the rules, the searches and the transforms take a loss with several scores for a row."""

from itertools import repeat

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from sklearn.linear_model import LogisticRegression

from gdviz.engine.declarations import RowLoss, Rule, Search
from gdviz.engine.descent import descend, last
from gdviz.engine.line_search import LINE_SEARCHES
from gdviz.engine.objectives.rows import Penalty, Rows
from gdviz.engine.optimizers import OPTIMIZERS
from gdviz.engine.second_order import CURVATURE_RULES
from gdviz.engine.transforms import Clipped, ForwardDifference

CLASSES = 3


class Softmax(RowLoss):
    """y is a row of 0s with one 1."""

    is_for_classes = True
    curvature = best_constant = None

    def value(self, z, y, xp):
        return logsumexp(z, axis=-1) - (z * y).sum(axis=-1)

    def slope(self, z, y):
        return softmax(z, axis=-1) - y

    def is_right(self, z, y):
        return z.argmax(axis=-1) == y.argmax(axis=-1)


class SoftmaxRows(Rows):
    def scores(self, theta):
        return self.x @ theta.reshape(*theta.shape[:-1], CLASSES, -1).mT

    def gradient(self, theta):
        slopes = self.row_loss.slope(self.scores(theta), self.y)
        return self.weight * (slopes.T @ self.x).ravel() + self.penalty.gradient(theta)


@pytest.mark.parametrize(
    "rule, transform",
    [
        (Rule(OPTIMIZERS["momentum"], (0.8,)), lambda loss: Clipped(loss, 0.1)),
        (Rule(OPTIMIZERS["sgd"], ()), lambda loss: ForwardDifference(loss, 1e-7)),
        (Rule(CURVATURE_RULES["bfgs"], (Search(LINE_SEARCHES["wolfe"], (0.1, 0.9)),)), lambda x: x),
    ],
)
def test_softmax_regression_reaches_scikit_learns_fit(rule, transform):
    random = np.random.RandomState(0)
    x = random.normal(size=(90, 2))
    y = (x @ random.normal(size=(2, CLASSES)) + random.normal(size=(90, CLASSES))).argmax(axis=1)
    known = LogisticRegression(C=1 / 9, fit_intercept=False, tol=1e-10).fit(x, y)
    penalty = Penalty(np.full(6, 0.1), np.zeros(6))
    loss = SoftmaxRows(x, np.eye(CLASSES)[y], Softmax(), 1 / 90, penalty)
    start = rule.optimizer.start(np.zeros(6))
    theta = last(descend(rule, start, repeat(transform(loss), 300), repeat(1.0, 300)))[0]
    assert theta == pytest.approx(known.coef_.ravel(), abs=1e-5)
    assert loss.accuracy(theta) == known.score(x, y)
