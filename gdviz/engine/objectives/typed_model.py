"""The objective of a typed model, which may have many valleys."""

import numpy as np

from gdviz.engine import limits
from gdviz.engine.caching import cached, session_cached
from gdviz.engine.data.dataset import Split
from gdviz.engine.data.features import triangle
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.numerics import Array, significant
from gdviz.engine.objectives import levenberg_marquardt, typed_solver
from gdviz.engine.objectives.fit import Design
from gdviz.engine.objectives.model import Model, Optimum
from gdviz.engine.objectives.normal_equation import Exact
from gdviz.engine.objectives.typed_fit import TypedFit, root_mean_squares

MANY_ROWS = 20_000  # a valley is then found on a sample, and only its bottom on all of them
IDLE = 1e-10  # a singular value of the Jacobian, with columns of length 1, that is only rounding
STATIONARY = 0.01  # the share of the loss that a Gauss–Newton step may promise at an optimum


class TypedModel(Model):
    """Its exact fit is the bottom of the valley at `start` or, with none, the best that is found.

    The start is in the formula's own units, whatever the scaling.
    """

    fit: TypedFit
    own_units_hold = True

    def __init__(self, fit: TypedFit, start: tuple[float, ...] | None = None) -> None:
        super().__init__(fit)
        self._start = start

    @cached
    def _optimum(self) -> Optimum:
        fit, unscaled = self.fit, self.fit.unscaled
        params = _best(unscaled) if self._start is None else _bottom(unscaled, self._start)
        theta, free = fit.features.from_data_units(params), self._idle_directions(params)
        with np.errstate(all="ignore"):
            loss = float(np.nan_to_num(unscaled.all_rows.value(params), nan=np.inf))
            promised = levenberg_marquardt.promised_gain(unscaled.all_rows, params)
        # Where the loss only levels off, as on the way to a flat line, the parameters say nothing.
        is_stationary = bool(promised <= STATIONARY * loss + fit.zero)
        exact = Exact(params.copy(), loss, free, lambda x: fit.predict(theta, x), is_stationary)
        return Optimum(exact, theta, np.linalg.qr(fit.features.from_data_units(free).T)[0].T)

    def _idle_directions(self, params: Array) -> Array:
        """The directions that change no prediction, as where the formula has a*b."""
        rows = self.fit.unscaled.all_rows
        if self.fit.penalty:
            return np.zeros((0, self.size))
        sizes = rows.slope_sizes(params)
        with np.errstate(all="ignore"):
            slopes = (rows.score_slopes(params) / sizes).clip(-1e100, 1e100)  # an inf hangs the SVD
        _u, singular, directions = np.linalg.svd(triangle(slopes.__getitem__, *slopes.shape))
        is_idle = singular <= IDLE * np.sqrt(len(slopes))
        return np.linalg.qr((directions[is_idle] / sizes).T)[0].T

    @cached
    def spreads(self) -> Array:
        return root_mean_squares(self.fit.all_rows.score_slopes(self._optimum.theta))

    @cached
    def steepest(self) -> float:
        """Unlike the curvature of its bowl, this counts how the formula itself bends."""
        hessian = self.hessian(self._optimum.theta)
        return float(np.linalg.eigvalsh(np.nan_to_num(hessian).clip(-1e300, 1e300))[-1])

    @cached
    def without_penalty(self) -> Model:
        design = self.fit.design._replace(l2=0.0, l1=0.0)
        return typed_model(self.fit.split, design, self.fit.formula)

    def reference_near(self, theta: Array) -> Array:
        """The best fit or, where there are many, one that is nearer to theta if that is as good.

        Equally good fits may lie on a curve, as those of a·b do, which a straight move leaves.
        """
        moved, best = super().reference_near(theta), self._optimum.theta
        if not len(self._optimum.free):
            return moved
        with np.errstate(all="ignore"):
            is_as_good = self.value(moved) <= self.reference.loss * (1 + 1e-6) + self.zero
        return np.where(np.expand_dims(is_as_good, -1), moved, best)

    def around(self, theta: Array) -> "TypedModel":
        start = tuple(self.to_data_units(theta).tolist())
        if self.fit.data.rows > MANY_ROWS:
            start = _rough_bottom(self.fit.unscaled, start)
        return _around(self.fit, start)

    def also_from(self, start: Array) -> "TypedModel":
        """The model for a run from this start, whose own valley may be as good as the best, or better."""
        own = self.around(start)
        if own.beats(self):
            return own
        is_same = np.allclose(own.reference.params, self.reference.params, rtol=1e-5, atol=0)
        return self if is_same or self.beats(own) else _twin(own, self)


class _Twin(TypedModel):
    """A valley that is as good as the best, as that of −s is where a formula has s².

    Descent is measured against this valley, but the exact fit is still the one from no start.
    """

    def __init__(self, valley: TypedModel, best: TypedModel) -> None:
        super().__init__(valley.fit, valley._start)
        self._best = best

    @property
    def exact(self) -> Exact | None:
        return self._best.exact


@session_cached(16)
def _around(fit: TypedFit, start: tuple[float, ...]) -> TypedModel:
    return TypedModel(fit, start)


@session_cached(16)
def _twin(valley: TypedModel, best: TypedModel) -> TypedModel:
    return _Twin(valley, best)


@session_cached(limits.COMPARED_RUNS)
def _best(fit: TypedFit) -> Array:
    return typed_solver.best(fit.all_rows) if fit.data.rows else np.ones(fit.size)


@session_cached(16)
def _bottom(fit: TypedFit, start: tuple[float, ...]) -> Array:
    return typed_solver.bottom(fit.all_rows, np.array(start)) if fit.data.rows else np.array(start)


@session_cached(16)
def _rough_bottom(fit: TypedFit, start: tuple[float, ...]) -> tuple[float, ...]:
    """Rounded, so that the points of one valley share the work on all the rows."""
    sample = typed_solver.sampled(fit.all_rows, typed_solver.JUDGED_ROWS)
    return tuple(significant(value, 5) for value in typed_solver.bottom(sample, np.array(start)))


def typed_model(
    split: Split, design: Design, formula: Formula, factors: tuple[float, ...] = ()
) -> TypedModel:
    """The objective of a typed model, standardised if the design says so.

    Unless the factors are given, each is the size of ∂ŷ/∂θ at the best fit.
    """
    unscaled = _unscaled(split, design._replace(scaling="none"), formula)
    return unscaled if design.scaling == "none" else _standardised(unscaled.fit, factors)


@session_cached(limits.COMPARED_RUNS)
def _unscaled(split: Split, design: Design, formula: Formula) -> TypedModel:
    return TypedModel(TypedFit(split, design, formula))


@session_cached(limits.COMPARED_RUNS)
def _standardised(fit: TypedFit, factors: tuple[float, ...]) -> TypedModel:
    # Two digits are enough, and do not hang on the solver's rounding.
    scale = factors or [significant(size, 2) for size in fit.all_rows.slope_sizes(_best(fit))]
    return TypedModel(fit.scaled_by(np.array(scale)))
