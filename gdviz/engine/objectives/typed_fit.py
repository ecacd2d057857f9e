"""The predictions and the loss of a typed model, which is a model that is given as a formula."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.data.dataset import Split
from gdviz.engine.data.features import Features
from gdviz.engine.formulas.derivatives import Derivatives, differentiate
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.layout import Layout
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Design, Fit
from gdviz.engine.objectives.rows import Penalty, Rows


@dataclass(eq=False, slots=True)
class TypedRows(Rows):
    """The loss of a typed model on some rows. θ is the formula's parameters, times any `scale`."""

    formula: Formula = field(kw_only=True)
    derivatives: Derivatives = field(kw_only=True)
    scale: Array | None = field(kw_only=True, default=None)

    @property
    def linear(self) -> Array:
        """A mask of the parameters that enter the formula linearly."""
        return self.derivatives.linear

    @property
    def is_sum_of_squares(self) -> bool:
        """Whether the loss is squared error with no L1 penalty."""
        return self.row_loss.is_quadratic() and not np.any(self.l1)

    def scaled_by(self, scale: Array) -> "TypedRows":
        """Express this unscaled loss in parameters that have been multiplied by `scale`."""
        return replace(self, scale=scale, penalty=self.penalty and self.penalty.scaled_by(scale))

    def _arguments(self, theta: Array) -> tuple[Array, ...]:
        """The formula's arguments: each parameter, shaped to broadcast, then each column of x."""
        own = theta if self.scale is None else theta / self.scale
        parameters = own if own.ndim == 1 else [own[..., i, None] for i in range(own.shape[-1])]
        return *parameters, *(self.x[..., i] for i in range(self.x.shape[-1]))

    def scores(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            return self.formula.at(*self._arguments(theta))

    def value_of_errors(self, errors: Array) -> float:
        """The loss if the rows had these errors, without the penalty."""
        return float(self.weight * self.row_loss.value(errors, np.zeros(1), np).sum())

    def errors_and_slopes(self, theta: Array, wanted: Array | None = None) -> tuple[Array, Array]:
        """The errors ŷ − y, and a row of ∂ŷ/∂θ for each parameter.

        `wanted` is a mask of the parameters to give rows for. It works only on an unscaled loss.
        """
        which = None if wanted is None else tuple(np.flatnonzero(wanted).tolist())
        with np.errstate(all="ignore"):
            scores, *columns = self.derivatives.with_value(which)(*self._arguments(theta))
            return scores - self.y, _without_nan(self._slope_rows(columns, theta))

    def score_slopes(self, theta: Array) -> Array:
        return self.errors_and_slopes(theta)[1].mT

    def slope_sizes(self, theta: Array) -> Array:
        """The root mean square of ∂ŷ/∂θ for each parameter, counting any L2 penalty.

        A size that is zero or not finite is given as 1.
        """
        ridge = np.sqrt(self.penalty.l2 / (self.weight * len(self.y))) if self.penalty else 0
        sizes = np.hypot(root_mean_squares(self.score_slopes(theta)), ridge)
        return np.where(np.isfinite(sizes) & (sizes > 1e-300), sizes, 1.0)

    def _slope_rows(self, columns: list[Any], theta: Array) -> Array:
        """Stack the formula's derivatives as rows, and convert them to derivatives along θ."""
        rows = self._as_rows(columns, theta)
        return rows if self.scale is None else rows / self.scale[:, None]

    def _as_rows(self, columns: list[Any], theta: Array) -> Array:
        """Stack values as rows with an entry for each data row, broadcasting any constant ones."""
        rows = np.empty((*theta.shape[:-1], len(columns), len(self.y)))
        for i, column in enumerate(columns):
            rows[..., i, :] = column
        return rows

    def gradient(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            scores, *columns = self.derivatives.with_value(None)(*self._arguments(theta))
            loss_slopes = self.row_loss.slope(scores, self.y)[..., None, :]
            slopes = self._slope_rows(columns, theta)
            gradient = self.weight * np.vecdot(slopes, loss_slopes)
            if math.isnan(gradient.sum()):
                gradient = self.weight * np.vecdot(_without_nan(slopes), loss_slopes)
        return gradient + self.penalty.gradient(theta) if self.penalty else gradient

    def hessian(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            loss_slopes = self.row_loss.slope(self.scores(theta), self.y)
            second = self._as_rows(self.derivatives.second.at(*self._arguments(theta)), theta)
            second_order_term = (self.weight * _without_nan(second) @ loss_slopes).reshape(
                len(theta), len(theta)
            )
            if self.scale is not None:
                second_order_term = second_order_term / self.scale / self.scale[:, None]
            return self.linearised(theta).hessian(theta) + second_order_term

    def linearised(self, theta: Array) -> Rows:
        """The linear model that has the same errors and the same slopes at theta."""
        errors, slopes = self.errors_and_slopes(theta)
        return Rows(slopes.T, theta @ slopes - errors, self.row_loss, self.weight, self.penalty)

    def _scores_in_torch(self, theta: Any, torch: Any) -> Any:
        own = theta if self.scale is None else theta / torch.tensor(self.scale)
        columns = torch.tensor(self.x).unbind(-1)
        return self.formula.in_torch(torch, *own[..., None].unbind(-2), *columns)


def _without_nan(slopes: Array) -> Array:
    """Replace NaN by 0 in place. It comes from derivatives such as 0·log(0), of x^b at x = 0."""
    slopes[np.isnan(slopes)] = 0
    return slopes


def root_mean_squares(columns: Array) -> Array:
    """The root mean square of each column, computed so that the squares cannot overflow."""
    with np.errstate(all="ignore"):
        largest = np.abs(columns).max(axis=0, initial=1e-300)
        return largest * np.linalg.norm(columns / largest, axis=0) / np.sqrt(max(len(columns), 1))


class ScaledParameters(Features):
    """The Features of a typed model, which scale its parameters and leave x as it is.

    Descent sees each parameter multiplied by its factor.
    """

    def __init__(self, x: Array, factors: Array) -> None:
        super().__init__(x, 1, False, "none")
        self.factors = factors

    def to_data_units(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            return theta / self.factors

    def from_data_units(self, params: Array) -> Array:
        with np.errstate(all="ignore"):
            return params * self.factors


class TypedFit(Fit):
    """A typed model on its training rows.

    x is never scaled and no bias is added. A penalty counts every parameter, in its own units.
    """

    has_squares = False

    def __init__(self, split: Split, design: Design, formula: Formula) -> None:
        super().__init__(split, design._replace(scaling="none"))
        self.formula: Formula = formula
        self.derivatives = differentiate(formula)
        self.features = ScaledParameters(self.data.x, np.ones(self.size))
        self.unscaled = self

    def scaled_by(self, scale: Array) -> "TypedFit":
        """The same problem, in which descent sees each parameter multiplied by its scale."""
        fit = TypedFit(self.split, self.design, self.formula)
        fit.design, fit.unscaled = self.design._replace(scaling="standardize"), self
        fit.features, fit.parameter_scale = ScaledParameters(self.data.x, scale), scale
        return fit

    @cached
    def layout(self) -> Layout:
        return Layout(len(self.formula.variables), bias=False)

    @cached
    def penalty(self) -> Penalty | None:
        l2, l1, scale = self.design.l2, self.design.l1, self.parameter_scale
        if not (l2 or l1):
            return None
        penalty = Penalty(np.full(self.size, l2), np.full(self.size, l1))
        return penalty if scale is None else penalty.scaled_by(scale)

    @cached
    def all_rows(self) -> TypedRows:
        weight = float(self.weight(self.data.rows))
        return self._loss(self.data.x, self.data.y, weight, self.penalty)

    def _loss(self, x: Array, y: Array, weight: float, penalty: Penalty | None) -> TypedRows:
        return TypedRows(
            x,
            y,
            self.row_loss,
            weight,
            penalty,
            formula=self.formula,
            derivatives=self.derivatives,
            scale=self.parameter_scale,
        )

    def _paired_scores(self, points: Array, batches: Array) -> Array:
        return self._loss(batches, self.data.y, 1.0, None).scores(points)
