"""Rows and predictions for a model that is typed as a formula of x."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.data.split import Split
from gdviz.engine.formulas.derivatives import differentiate
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.objectives.fit import Design, Fit
from gdviz.engine.objectives.rows import Penalty, Rows


@dataclass(eq=False, slots=True)
class TypedRows(Rows):
    formula: Formula = field(kw_only=True)
    derivatives: Any = field(kw_only=True)

    def _arguments(self, theta: Array) -> tuple[Array, ...]:
        """Each parameter, shaped to meet all the rows, and then x."""
        parameters = theta if theta.ndim == 1 else np.moveaxis(theta[..., None], -2, 0)
        return *parameters, self.x[..., 0]

    def scores(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            return self.formula.at(*self._arguments(theta))

    def score_slopes(self, theta: Array) -> Array:
        return self._stacked(self.derivatives, theta)

    def _stacked(self, derivatives: Any, theta: Array) -> Array:
        """A column for each derivative. One such as 0·log(0), of x^b at x = 0, counts as 0."""
        with np.errstate(all="ignore"):
            columns = derivatives.at(*self._arguments(theta))
        stacked = self._as_rows(columns, theta).mT
        return np.where(np.isnan(stacked), 0.0, stacked)

    def _as_rows(self, columns: list[Any], theta: Array) -> Array:
        rows = np.empty((*theta.shape[:-1], len(columns), len(self.y)))
        for i, column in enumerate(columns):
            rows[..., i, :] = column
        return rows

    def gradient(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            arguments = self._arguments(theta)
            slopes = self.row_loss.slope(self.formula.at(*arguments), self.y)
            columns = self.derivatives.at(*arguments)
            gradient = self.weight * np.vecdot(self._as_rows(columns, theta), slopes[..., None, :])
            if math.isnan(gradient.sum()):  # a derivative may have no value at some row
                sums = slopes[..., None, :] @ self.score_slopes(theta)
                gradient = self.weight * sums[..., 0, :]
        return gradient + self.penalty.gradient(theta) if self.penalty else gradient

    def hessian(self, theta: Array) -> Array:
        slopes = self.row_loss.slope(self.scores(theta), self.y)
        bending = self.weight * slopes @ self._stacked(self.derivatives.second, theta)
        return self.linearised(theta).hessian(theta) + bending.reshape(len(theta), len(theta))

    def linearised(self, theta: Array) -> Rows:
        """The linear model that has the same errors and the same slopes at theta."""
        x = self.score_slopes(theta)
        y = self.y - self.scores(theta) + x @ theta
        return Rows(x, y, self.row_loss, self.weight, self.penalty)

    def _scores_in_torch(self, theta: Any, torch: Any) -> Any:
        parameters = theta[..., None].unbind(-2)
        return self.formula.in_torch(torch, *parameters, torch.tensor(self.x[:, 0]))


class TypedFit(Fit):
    """x is never scaled, no bias is added, and a penalty counts every parameter."""

    has_squares = False

    def __init__(self, split: Split, design: Design, formula: Formula) -> None:
        super().__init__(split, design)
        self.formula: Formula = formula
        self.derivatives = differentiate(formula)

    @property
    def size(self) -> int:
        return len(self.formula.variables)

    @cached
    def all_rows(self) -> TypedRows:
        weight = float(self.weight(self.data.rows))
        return self._loss(self.data.x, self.data.y, weight, self.penalty)

    def _loss(self, x: Array, y: Array, weight: float, penalty: Penalty | None) -> TypedRows:
        return TypedRows(
            x, y, self.row_loss, weight, penalty, formula=self.formula, derivatives=self.derivatives
        )

    def _paired_scores(self, points: Array, batches: Array) -> Array:
        return self._loss(batches, self.data.y, 1.0, None).scores(points)

    def squared_error(self, theta: Array) -> float:
        errors = self.all_rows.scores(theta) - self.data.y
        return float(np.sum(errors**2) / max(self.data.rows, 1))
