"""The objective of a typed model, which is a formula fitted to data and may have many valleys."""

import numpy as np

from gdviz.engine import limits
from gdviz.engine.caching import cached, session_cached
from gdviz.engine.data.dataset import Split
from gdviz.engine.data.features import qr_r_factor
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.numerics import Array, significant
from gdviz.engine.objectives import levenberg_marquardt, typed_solver
from gdviz.engine.objectives.fit import Design
from gdviz.engine.objectives.model import LOSS_TIE, Model, Optimum
from gdviz.engine.objectives.normal_equation import Exact
from gdviz.engine.objectives.typed_fit import TypedFit, root_mean_squares

# Past this many rows, a valley is found on a sample, and only its bottom on all the rows.
MANY_ROWS = 20_000
# A singular value of the Jacobian, with columns of length 1, that is only rounding.
ZERO_SINGULAR_VALUE = 1e-10
STATIONARY = 0.01  # the share of the loss that a Gauss–Newton step may promise at an optimum
SAME_PARAMETERS = 1e-5  # two optima are the same if their parameters differ by a smaller share


class TypedModel(Model):
    """A typed model's loss on its training rows, as an Objective.

    Its exact fit is the optimum of the valley that `start` is in or, with no start, the best that a
    search finds. The start is in the formula's own units, whatever the scaling.
    """

    fit: TypedFit
    coefficients_are_accurate = True

    def __init__(self, fit: TypedFit, start: tuple[float, ...] | None = None) -> None:
        super().__init__(fit)
        self._start = start

    @cached
    def _optimum(self) -> Optimum:
        fit, unscaled, start = self.fit, self.fit.unscaled, self._start
        params = _best_params(unscaled) if start is None else _local_optimum(unscaled, start)
        theta, free = fit.from_data_units(params), self._free_directions(params)
        with np.errstate(all="ignore"):
            loss = float(np.nan_to_num(unscaled.all_rows.value(params), nan=np.inf))
            promised = levenberg_marquardt.promised_gain(unscaled.all_rows, params)
        # Where the loss only levels off, as on the way to a flat line, the parameters say nothing.
        is_stationary = bool(promised <= STATIONARY * loss + fit.zero)
        exact = Exact(params.copy(), loss, free, lambda x: fit.predict(theta, x), is_stationary)
        return Optimum(exact, theta, np.linalg.qr(fit.from_data_units(free).T)[0].T)

    def _free_directions(self, params: Array) -> Array:
        """The directions that change no prediction, as where the formula has a*b, as rows."""
        rows = self.fit.unscaled.all_rows
        if self.fit.penalty:
            return np.zeros((0, self.size))
        sizes = rows.slope_sizes(params)
        with np.errstate(all="ignore"):
            slopes = (rows.score_slopes(params) / sizes).clip(-1e100, 1e100)  # an inf hangs the SVD
        _u, singular, directions = np.linalg.svd(qr_r_factor(slopes.__getitem__, *slopes.shape))
        is_idle = singular <= ZERO_SINGULAR_VALUE * np.sqrt(len(slopes))
        return np.linalg.qr((directions[is_idle] / sizes).T)[0].T

    @cached
    def spreads(self) -> Array:
        """The root mean square of ∂ŷ/∂θ at the optimum, for each parameter."""
        return root_mean_squares(self.fit.all_rows.score_slopes(self._optimum.theta))

    @cached
    def steepest(self) -> float:
        """The largest eigenvalue of the full Hessian at the optimum.

        Unlike `curvature`, this includes the second derivatives of the formula itself.
        """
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
            is_as_good = self.value(moved) <= self.reference.loss * (1 + LOSS_TIE) + self.zero
        return np.where(np.expand_dims(is_as_good, -1), moved, best)

    def around(self, theta: Array) -> "TypedModel":
        """The model whose exact fit is the optimum of the valley that theta is in."""
        start = tuple(self.to_data_units(theta).tolist())
        if self.fit.data.rows > MANY_ROWS:
            start = _rough_local_optimum(self.fit.unscaled, start)
        return _model_around(self.fit, start)

    def also_from(self, start: Array) -> "TypedModel":
        """The model to judge a run from this start by.

        That is this model, unless the start's own valley is another one that is as good or better.
        """
        own = self.around(start)
        if own.beats(self):
            return own
        is_same = np.allclose(
            own.reference.params, self.reference.params, rtol=SAME_PARAMETERS, atol=0
        )
        return self if is_same or self.beats(own) else _twin(own, self)


class _Twin(TypedModel):
    """A model for a valley that is as good as the best, as that of −s is where a formula has s².

    Descent is measured against this valley, but the exact fit is still the one that is found
    without a start.
    """

    def __init__(self, valley: TypedModel, best: TypedModel) -> None:
        super().__init__(valley.fit, valley._start)
        self._best_model = best

    @property
    def exact(self) -> Exact | None:
        return self._best_model.exact


@session_cached(16)
def _model_around(fit: TypedFit, start: tuple[float, ...]) -> TypedModel:
    return TypedModel(fit, start)


@session_cached(16)
def _twin(valley: TypedModel, best: TypedModel) -> TypedModel:
    return _Twin(valley, best)


@session_cached(limits.COMPARED_RUNS)
def _best_params(fit: TypedFit) -> Array:
    """The best parameters that a search finds without a start."""
    return typed_solver.best(fit.all_rows) if fit.data.rows else np.ones(fit.size)


@session_cached(16)
def _local_optimum(fit: TypedFit, start: tuple[float, ...]) -> Array:
    """The parameters at the local optimum downhill from the start."""
    return typed_solver.bottom(fit.all_rows, np.array(start)) if fit.data.rows else np.array(start)


@session_cached(16)
def _rough_local_optimum(fit: TypedFit, start: tuple[float, ...]) -> tuple[float, ...]:
    """The local optimum downhill from the start, on a sample of the rows.

    It is rounded, so that all the starts in one valley share the cached work on all the rows.
    """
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
    # Two digits are enough, and do not depend on the solver's rounding.
    scale = factors or [
        significant(size, 2) for size in fit.all_rows.slope_sizes(_best_params(fit))
    ]
    return TypedModel(fit.scaled_by(np.array(scale)))
