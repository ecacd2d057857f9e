"""The objective of a linear model: features and a row loss, on a data set."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.data.features import Whitened, features_of, powers, triangle
from gdviz.engine.descent import Loss
from gdviz.engine.losses import LOSSES
from gdviz.engine.objectives import normal_equation
from gdviz.engine.objectives.curvature import Curvature
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.normal_equation import Exact
from gdviz.engine.objectives.quadratic import Quadratic
from gdviz.engine.objectives.rows import Rows


class Model:
    sign = 1.0
    domain = None

    def __init__(self, fit: Fit) -> None:
        self.fit, self.size = fit, fit.size
        self.quadratic: Quadratic | None = None
        if fit.row_loss.is_quadratic:
            self.quadratic = fit.squares(float(fit.weight(fit.data.rows)))
        self._on_all_rows = self.quadratic or fit.all_rows

    def value(self, theta: Array) -> Array:
        return self._on_all_rows.value(theta)

    def gradient(self, theta: Array) -> Array:
        return self._on_all_rows.gradient(theta)

    def hessian(self, theta: Array) -> Array:
        return self._on_all_rows.hessian(theta)

    def in_torch(self, theta: Any, torch: Any) -> Any:
        return self._on_all_rows.in_torch(theta, torch)

    def batch_losses(self, batches: Batches, first: int, last: int) -> Iterable[Loss]:
        if batches.is_full:
            return repeat(self._on_all_rows, last - first)
        return self.fit.on_batches(batches, first, last)

    def to_data_units(self, theta: Array) -> Array:
        return self.fit.features.to_data_units(theta)

    @property
    def zero(self) -> float:
        return self.fit.zero

    @property
    def best_value(self) -> float:
        return self.exact.loss

    @cached
    def _solution(self) -> tuple[Exact, Array]:
        """The optimum in the data's own units, and in the optimiser's."""
        fit, features = self.fit, self.fit.features
        exact = normal_equation.solve(fit.data, features.degree, features.bias)
        if self.quadratic or not fit.data.rows:
            exact = replace(exact, loss=exact.loss * fit.loss_of_error(1))
            is_whitened = isinstance(features, Whitened)  # its own units may have lost digits
            return exact, _least_squares(fit) if is_whitened else features.from_data_units(
                exact.params
            )
        from gdviz.engine.objectives import solvers

        # Whatever descent sees, the solver gets a round bowl.
        whitened = features_of(fit.data.x, features.degree, features.bias, "whiten")
        round_fit = Fit(fit.data, whitened, fit.choice, fit.row_loss)
        theta = solvers.solve(round_fit.all_rows, _least_squares(round_fit))
        params, loss = whitened.to_data_units(theta), float(round_fit.all_rows.value(theta))
        exact = Exact(params, loss, exact.free, lambda x: round_fit.predict(theta, x))
        return exact, theta if isinstance(features, Whitened) else features.from_data_units(params)

    @cached
    def exact(self) -> Exact:
        exact = self._solution[0]
        return exact if exact.loss > self.zero else replace(exact, loss=0.0)

    @cached
    def _free(self) -> Array:
        """Orthonormal rows: the directions in which the parameters can move at no cost."""
        if isinstance(self.fit.features, Whitened):
            return np.eye(self.size)[~self.fit.mean_squared_error.x.any(axis=0)]
        return np.linalg.qr(self.fit.features.from_data_units(self.exact.free).T)[0].T

    def prepare(self) -> None:
        self.curvature, self.zero, self.fit.baseline  # noqa: B018 - they are cached

    def optimum_near(self, theta: Array) -> Array:
        """The optimum that plain descent from theta heads for."""
        optimum = self._solution[1]
        return optimum + (theta - optimum) @ self._free.T @ self._free

    @cached
    def curvature(self) -> Curvature:
        rank = max(self.size - len(self._free), 1)
        if self.quadratic:
            return Curvature.of_squares(self.quadratic.x, rank)
        return Curvature.of_squares(_local_squares(self.fit.all_rows, self._solution[1]), rank)

    def r_squared(self, theta: Array, loss: float) -> float | None:
        if self.quadratic:  # the loss is known to more digits than theta gives
            return self.fit.r_squared(loss / self.fit.loss_of_error(1))
        return self.fit.r_squared(float(self.fit.mean_squared_error.value(theta)))

    @cached
    def own_units_hold(self) -> bool:
        """Whether the exact fit's coefficients, used as they stand, still give its predictions."""
        fit, params = self.fit, self.exact.params
        x = fit.data.x[:: 1 + fit.data.rows // 2000]
        if not len(x):
            return True
        with np.errstate(all="ignore"):
            scores = powers(x, fit.features.degree) @ params[: fit.features.weights]
            if fit.features.bias:
                scores += params[-1]
            errors = fit.row_loss.prediction(scores) - self.exact.predict(x)
            lost = fit.loss_of_error(np.sqrt(np.mean(errors**2)))
        return bool(lost <= max(0.02 * self.exact.loss, 1e-9 * fit.baseline, self.zero))

    survey = None


def _least_squares(fit: Fit) -> Array:
    """For whitened features, where a dependent column is zero and its weight idle."""
    x, y = fit.mean_squared_error.x, fit.mean_squared_error.y
    theta, used = np.zeros(fit.size), x.any(axis=0)
    theta[used] = np.linalg.lstsq(x[:, used], y)[0]
    return theta


def _local_squares(rows: Rows, theta: Array) -> Array:
    """An x for which ‖x·θ‖² curves as the loss does at theta."""
    shares = np.sqrt(rows.weight / 2 * rows.row_loss.curvature(rows.scores(theta), rows.y))
    return triangle(lambda part: shares[part, None] * rows.x[part], *rows.x.shape)


@lru_cache(maxsize=3)
def linear_model(
    data: Dataset, degree: int, bias: bool, scaling: str, loss: str, constants: tuple[float, ...]
) -> Model:
    features, choice = features_of(data.x, degree, bias, scaling), LOSSES[loss]
    return Model(Fit(data, features, choice, choice.row_loss(*constants)))
