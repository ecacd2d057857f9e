"""A linear model that gives a row one score for each class, as softmax regression does.

Each score has its own weights and bias, on the same features. Only the differences between a row's
scores count, so adding the same to every class's parameters, a shift, changes no prediction.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.data.dataset import Split
from gdviz.engine.layout import Layout
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Design, Fit
from gdviz.engine.objectives.rows import Penalty, Rows
from gdviz.progress import checkpoint

HESSIAN_BLOCK_ROWS = 4096  # rows added to the Hessian at a time, to bound the memory used
FLAT = 1e-13  # an eigenvalue below this share of the Hessian's largest is only rounding


def shifts(layout: Layout) -> Array:
    """For each column, the unit vector that adds the same to its parameter in every output."""
    return layout.kron(np.full(layout.outputs, layout.outputs**-0.5)[None], np.eye(layout.columns))


def contrasts(outputs: int) -> Array:
    """Orthonormal rows that span the differences between a row's scores."""
    return np.linalg.svd(np.ones((1, outputs)))[2][1:]


@dataclass(eq=False)
class MultiOutputRows(Rows):
    """The loss on some rows, whose scores have the shape (..., rows, outputs)."""

    layout: Layout = field(kw_only=True)

    def scores(self, theta: Array) -> Array:
        # With the rows last in memory, a sum over the few outputs is several times faster.
        return (self.layout.as_matrix(theta) @ self.x.T).mT

    def _scores_in_torch(self, theta: Any, torch: Any) -> Any:
        return torch.tensor(self.x) @ theta[..., torch.tensor(self.layout.places)].mT

    def margins(self, theta: Array) -> Array:
        scores, outputs = self.scores(theta), self.layout.outputs
        own_first = (self.y.astype(int)[:, None] + np.arange(outputs)) % outputs
        scores = scores[..., np.arange(len(self.y))[:, None], own_first]
        return scores[..., :1] - scores[..., 1:]

    def with_features(self, x: Array) -> "MultiOutputRows":
        layout = Layout(x.shape[1], bias=False, outputs=self.layout.outputs)
        return MultiOutputRows(x, self.y, self.row_loss, self.weight, layout=layout)

    @property
    def size(self) -> int:
        return self.layout.size

    @property
    def free_shifts(self) -> Array:
        every = shifts(self.layout)
        return every[every @ (self.penalty.l2 + self.penalty.l1) == 0] if self.penalty else every

    def gradient(self, theta: Array) -> Array:
        slopes = self.row_loss.slope(self.scores(theta), self.y)
        gradient = self.weight * self.layout.as_vector(slopes.mT @ self.x)
        return gradient + self.penalty.gradient(theta) if self.penalty else gradient

    def hessian(self, theta: Array) -> Array:
        order = self.layout.order
        hessian = self._hessian_on(self.x, self.scores(theta))[np.ix_(order, order)]
        return hessian + np.diag(self.penalty.l2) if self.penalty else hessian

    def _hessian_on(self, x: Array, scores: Array) -> Array:
        """The Hessian without the penalty, on these columns, ordered by output and then column."""
        outputs, columns = self.layout.outputs, x.shape[1]
        sums = np.zeros((outputs**2, columns**2))
        for first in range(0, len(x), HESSIAN_BLOCK_ROWS):
            checkpoint()
            part = slice(first, first + HESSIAN_BLOCK_ROWS)
            curvatures = self.row_loss.curvature(scores[part], self.y[part])
            products = x[part, :, None] * x[part, None, :]
            sums += curvatures.reshape(-1, outputs**2).T @ products.reshape(-1, columns**2)
        blocks = sums.reshape(outputs, outputs, columns, columns).swapaxes(1, 2)
        return self.weight * blocks.reshape(outputs * columns, outputs * columns)

    @cached
    def _qr(self) -> tuple[Array, Array]:
        return np.linalg.qr(self.x)

    def local_squares(self, theta: Array) -> tuple[Array, Array]:
        # A Hessian has only half the digits of its columns, so it is formed on orthonormal ones.
        (q, r), scores = self._qr, self.scores(theta)
        values, vectors = np.linalg.eigh(self._hessian_on(q, scores))
        is_curved = values > FLAT * values.max(initial=0)
        roots, directions = np.sqrt(values[is_curved]), vectors[:, is_curved].T
        gradient = self.weight * (self.row_loss.slope(scores, self.y).T @ q).ravel()
        columns = roots[:, None] * directions @ self.layout.kron(np.eye(self.layout.outputs), r)
        ridge = np.sqrt(self.penalty.l2) if self.penalty else np.zeros(len(theta))
        errors = np.append(directions @ gradient / roots, ridge * theta)
        return np.vstack([columns, np.diag(ridge)]), errors


class MultiOutputFit(Fit):
    """A linear model with a score for each class, on its training rows."""

    def _loss(self, x: Array, y: Array, weight: float, penalty: Penalty | None) -> MultiOutputRows:
        return MultiOutputRows(x, y, self.row_loss, weight, penalty, layout=self.layout)

    def _paired_scores(self, points: Array, batches: Array) -> Array:
        return batches @ self.layout.as_matrix(points).mT

    def with_shifts(self, free: Array) -> Array:
        return np.vstack(
            [self.layout.kron(contrasts(self.layout.outputs), free), shifts(self.layout)]
        )

    @cached
    def design_root(self) -> Array:
        return self.layout.kron(contrasts(self.layout.outputs), self.mean_squared_error.x)

    def hessian_products(
        self, theta: Array, batches: Batches, steps: int
    ) -> Iterator[Callable[[Array], Array]]:
        return (rows.hessian(theta).dot for rows in self.on_batches(batches, 0, steps))

    def averaged_hessian(self, theta: Array) -> Array:
        scores, y = self.all_rows.scores(theta), self.data.y
        slopes, total = self.row_loss.slope(scores, y), self.row_loss.value(scores, y, np).sum()
        average = slopes.T @ slopes / (2 * total) if total else np.eye(self.layout.outputs)
        hessian = self.layout.kron(average, self._hessian_of_squares)[self.layout.order]
        return hessian + np.diag(self.penalty.l2) if self.penalty else hessian


def linear_fit(split: Split, design: Design) -> Fit:
    """The linear model on these rows, with as many scores for a row as its loss takes."""
    has_several = design.row_loss(split.training.class_count).outputs > 1
    return MultiOutputFit(split, design) if has_several else Fit(split, design)
