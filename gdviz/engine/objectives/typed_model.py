"""The objective of a typed model, which may have many valleys."""

from functools import lru_cache

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.data.split import Split
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.objectives.fit import Design
from gdviz.engine.objectives.model import Model
from gdviz.engine.objectives.normal_equation import Exact
from gdviz.engine.objectives.optimum import Optimum
from gdviz.engine.objectives.typed_fit import TypedFit
from gdviz.engine.rounding import significant

MANY_ROWS = 20_000  # a valley is then found on a sample, and only its bottom on all of them


class TypedModel(Model):
    """Its exact fit is the bottom of the valley at `start` or, with none, the best that is found."""

    fit: TypedFit
    own_units_hold = True

    def __init__(self, fit: TypedFit, start: Array | None = None) -> None:
        super().__init__(fit)
        self._start = start

    @cached
    def _optimum(self) -> Optimum:
        from gdviz.engine.objectives import typed_solver

        rows, theta = self.fit.all_rows, np.ones(self.size)
        if len(rows.y) > MANY_ROWS and self._start is None:
            roughly = typed_solver.best(typed_solver.thinned(rows, MANY_ROWS // 4), self.size)
            return self.around(roughly)._optimum
        if len(rows.y) and self._start is None:
            theta = typed_solver.best(rows, self.size)
        elif self._start is not None:
            theta = typed_solver.bottom(rows, self._start)
        free = self._idle_directions(theta)
        loss = float(np.nan_to_num(rows.value(theta), nan=np.inf))
        return Optimum(Exact(theta, loss, free, lambda x: self.fit.predict(theta, x)), theta, free)

    def _slopes(self, theta: Array) -> Array:
        return self.fit.all_rows.score_slopes(theta).clip(-1e150, 1e150)

    def _idle_directions(self, theta: Array) -> Array:
        """Those that change no prediction, as where the formula has a*b."""
        if self.fit.penalty:
            return np.zeros((0, self.size))
        slopes = np.vstack([self._slopes(theta), np.zeros((self.size, self.size))])
        sizes = np.linalg.norm(slopes, axis=0)
        sizes[sizes == 0] = 1
        _u, singular, directions = np.linalg.svd(slopes / sizes, full_matrices=False)
        return np.linalg.qr((directions[singular < 1e-10] / sizes).T)[0].T

    @cached
    def spreads(self) -> Array:
        slopes = self._slopes(self._optimum.theta)
        return np.sqrt((slopes**2).sum(axis=0) / max(len(slopes), 1))

    @cached
    def steepest(self) -> float:
        """Unlike the curvature of its bowl, this counts how the formula itself bends."""
        with np.errstate(all="ignore"):
            return float(np.linalg.eigvalsh(np.nan_to_num(self.hessian(self._optimum.theta)))[-1])

    @cached
    def without_penalty(self) -> Model:
        design = self.fit.design._replace(l2=0.0, l1=0.0)
        return typed_model(self.fit.split, design, self.fit.formula)

    def around(self, theta: Array) -> "TypedModel":
        start = tuple(theta.tolist())
        if self.fit.data.rows > MANY_ROWS:
            start = _rough_bottom(self.fit, start)
        return _around(self.fit, start)

    def also_from(self, start: Array) -> "TypedModel":
        """With the optimum that this start leads to as its exact fit, if that is as good or better."""
        own = self.around(start)
        is_same = np.allclose(own.reference.params, self.reference.params, rtol=1e-5, atol=1e-12)
        return self if is_same or self.beats(own) else own


@lru_cache(maxsize=16)
def _rough_bottom(fit: TypedFit, start: tuple[float, ...]) -> tuple[float, ...]:
    """Rounded, so that the points of one valley share the work on all the rows."""
    from gdviz.engine.objectives import typed_solver

    sample = typed_solver.thinned(fit.all_rows, MANY_ROWS // 4)
    return tuple(significant(value, 5) for value in typed_solver.bottom(sample, np.array(start)))


@lru_cache(maxsize=16)
def _around(fit: TypedFit, start: tuple[float, ...]) -> TypedModel:
    return TypedModel(fit, np.array(start))


@lru_cache(maxsize=3)
def typed_model(split: Split, design: Design, formula: Formula) -> TypedModel:
    return TypedModel(TypedFit(split, design, formula))
