"""The exact fit at each of many penalties, degrees or numbers of training rows.

These show what the model can do, so they use the solver and not descent, whose rate and epochs
would suit only a few of the values. Throughout, `over` names what is swept: "l2", "l1", "degree" or
"rows".
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gdviz.engine import limits
from gdviz.engine.data.dataset import Split, select_rows
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Design, Fit
from gdviz.engine.objectives.model import Model
from gdviz.engine.objectives.multi_output import linear_fit
from gdviz.engine.objectives.typed_fit import TypedFit
from gdviz.engine.objectives.typed_model import TypedModel
from gdviz.errors import InputError
from gdviz.progress import checkpoint

SWEPT_VALUES = 40  # in a sweep of penalties or of rows
USUAL_TOP_DEGREE = 10  # a sweep of degrees ends here, unless the experiment's own is higher
L1_TOP = 1.5  # the strongest L1 penalty, as a multiple of the steepest slope at zero weights
L2_TOP = 100  # the strongest L2 penalty, as a multiple of the largest curvature along a weight
# The weakest penalties, as shares of the slope (L1) or curvature (L2) in the flattest direction.
L1_BOTTOM, L2_BOTTOM = 0.001, 0.01
SURE_CURVATURE = 0.001  # p(1 − p) for a row that a good classifier is sure of
DECADES = {"l1": (4, 14), "l2": (8, 26)}  # the fewest and most powers of ten that a sweep spans
VALUES_IN_A_DECADE = 2  # at least, so a wide sweep has more than SWEPT_VALUES
COLLINEAR = 1e-13  # a singular value below this share of the largest is only rounding
MOST_ROWS = 2000  # the flattest direction is found from a sample of about this many rows


@dataclass(frozen=True, eq=False)
class ModelSweep:
    """The losses, and for a penalty the weights, of the exact fit at each swept value.

    NaN stands for a value that has not been reached yet, or has no optimum.
    """

    over: str
    values: Array
    training_loss: Array  # without the penalty
    held_out_loss: Array | None
    weights: Array | None  # for a penalty: (values, weights), as the optimiser sees them
    scaling: str
    done: int  # how many of the values have been reached

    @property
    def best(self) -> int | None:
        """The index of the value with the lowest held-out loss so far, or None."""
        if self.held_out_loss is None or not np.isfinite(self.held_out_loss).any():
            return None
        return int(np.nanargmin(self.held_out_loss))

    @property
    def is_lowest_at_an_end(self) -> bool:
        """Whether the lowest held-out loss is at the first or the last value that has one.

        If so, the sweep has not shown a best value, since one beyond it may be better.
        """
        if self.held_out_loss is None or self.best is None:
            return False
        return self.best in np.flatnonzero(np.isfinite(self.held_out_loss))[[0, -1]]


def applies(experiment: Experiment, over: str) -> bool:
    """Whether this kind of sweep can be made for the experiment."""
    if not (experiment.has_rows and experiment.shape[0] > 1):
        return False
    if over in ("l2", "l1"):
        return experiment.layout.weights > 0
    return over != "degree" or not experiment.formula


def sweep_key(experiment: Experiment, over: str) -> tuple[object, ...]:
    """Returns a key that is equal for experiments that have the same sweep."""
    design = _swept_design(experiment, over)
    if over != "rows":
        design = design._replace(**{over: 1 if over == "degree" else 0})  # type: ignore[arg-type]
    return (
        over,
        experiment.split,
        design,
        experiment.settings.model,
        tuple(_swept_values(experiment, over)),
    )


def sweep_model(experiment: Experiment, over: str) -> Iterator[ModelSweep]:
    """Fits the model at each value in turn, and yields the sweep so far after each."""
    values, design = _swept_values(experiment, over), _swept_design(experiment, over)
    losses = np.full((2, len(values)), np.nan)
    weights = np.full((len(values), experiment.layout.weights), np.nan)
    for i, value in enumerate(values.tolist()):
        checkpoint()
        model = _model_at(experiment, design, over, value)
        if model and model.exact:
            fit, theta = model.fit, model.optimum_near(np.zeros(model.size))
            penalty = fit.penalty.value(theta) if fit.penalty else 0
            losses[0, i] = max(model.exact.loss - penalty, 0)
            losses[1, i] = fit.held_out.value(theta) if fit.held_out else np.nan
            if over in ("l2", "l1"):
                weights[i] = theta[: weights.shape[1]]
        yield ModelSweep(
            over,
            values,
            losses[0].copy(),
            losses[1].copy() if experiment.held_rows else None,
            weights.copy() if over in ("l2", "l1") else None,
            design.scaling,
            i + 1,
        )


def _swept_design(experiment: Experiment, over: str) -> Design:
    """Returns the design of the model to sweep, with a scaling that suits the sweep.

    Under a penalty the scaling is part of the problem, so a sweep of penalties keeps only a scaling
    that the user set.
    """
    design = experiment.design
    if experiment.formula:  # its exact fit is the same however it is scaled
        return design._replace(scaling="none")
    if over in ("l2", "l1"):
        is_chosen = design.scaling != "none" and "scaling" in experiment.chosen
        return design._replace(scaling="center") if is_chosen else design
    if experiment.has_penalty:
        return design
    return design._replace(scaling="whiten")  # which keeps the digits of high degrees


def _swept_values(experiment: Experiment, over: str) -> Array:
    rows = experiment.shape[0]
    if over == "rows":
        fewest = min(experiment.size + 1, max(rows // 2, 1))
        return np.unique(np.linspace(fewest, rows, SWEPT_VALUES).round().astype(int))
    if over == "degree":
        top = max(min(USUAL_TOP_DEGREE, rows - 1), experiment.settings.degree)
        degrees = np.arange(experiment.lowest_degree, top + 1)
        sizes = [experiment.with_settings(degree=degree).size for degree in degrees.tolist()]
        return degrees[np.array(sizes) <= limits.PARAMETERS]
    return _penalty_strengths(experiment, over)


def _penalty_strengths(experiment: Experiment, over: str) -> Array:
    """Returns penalties from one that hardly matters to one that takes the weights to about 0.

    A penalty acts first along the direction in which the loss is flattest. For a high degree that
    is many powers of ten flatter than the steepest, so the sweep is as many wider.
    """
    fit = _make_fit(
        experiment, experiment.split, _swept_design(experiment, over)._replace(l2=0.0, l1=0.0)
    )
    start = experiment.with_settings(scaling="none").start
    slopes = fit.all_rows.score_slopes(start)[:, : fit.layout.features]
    y, weight = fit.row_loss.target(fit.data.y), fit.all_rows.weight
    if fit.features.bias:
        slopes, y = slopes - slopes.mean(axis=0), y - y.mean(axis=0)
    loss_slopes = y if fit.row_loss.has_link() else fit.row_loss.slope(0 * y, y)
    flattest = _least_spread(slopes, fit.features.bias)
    whole_weight = weight * len(y)
    if over == "l2":
        # How much a row's loss curves over the size of y: 1 for squares, 1/|y| for absolute error.
        curvature = _root_mean_square(loss_slopes) / (_root_mean_square(y) or 1) or 1
        if fit.row_loss.is_for_classes:
            curvature = SURE_CURVATURE
        top = L2_TOP * max(curvature, 1) * weight * (slopes**2).sum(axis=0).max()
        bottom = L2_BOTTOM * min(curvature, 1) * whole_weight * flattest**2
    else:
        top = L1_TOP * weight * np.abs(loss_slopes.T @ slopes).max()
        bottom = L1_BOTTOM * whole_weight * flattest * _root_mean_square(loss_slopes)
    highest, current = np.ceil(2 * np.log10(top or 1)) / 2, getattr(experiment.settings, over)
    needed = np.ceil(highest - np.log10(bottom)) if bottom > 0 else 0
    span = np.clip(np.nan_to_num(needed), *DECADES[over])
    lowest = highest - span
    if current:
        lowest = min(lowest, np.floor(np.log10(current)))
        highest = max(highest, np.ceil(np.log10(current)))
    return np.logspace(lowest, highest, max(SWEPT_VALUES, int(VALUES_IN_A_DECADE * span) + 1))


def _root_mean_square(values: Array) -> float:
    return float(np.hypot.reduce(values, axis=None) / np.sqrt(len(values)))


def _least_spread(columns: Array, is_centred: bool) -> float:
    """Returns the columns' spread along the direction in which they vary least, but do vary.

    Its square is the smallest eigenvalue of XᵀX/n that is not zero. It is 0 if there is none.
    """
    sample = columns[:: 1 + len(columns) // MOST_ROWS]
    if not np.isfinite(sample).all():
        return 0.0
    sample = sample - sample.mean(axis=0) if is_centred else sample
    spreads = np.linalg.svd(sample, compute_uv=False) / np.sqrt(len(sample))
    return float(spreads.min(where=spreads > COLLINEAR * spreads[0], initial=spreads[0]))


def _make_fit(experiment: Experiment, split: Split, design: Design) -> Fit:
    formula = experiment.formula
    return TypedFit(split, design, formula) if formula else linear_fit(split, design)


def _model_at(experiment: Experiment, design: Design, over: str, value: float) -> Model | None:
    """Returns the model at one swept value, or None if it cannot be made, as on an overflow."""
    split = experiment.split
    if over == "rows":
        random = np.random.RandomState([experiment.settings.seed, 3])
        order = random.permutation(split.training.rows)
        kept = np.sort(order[: int(value)]) if experiment.settings.shuffle else slice(int(value))
        split = replace(split, training=select_rows(split.training, kept), kept=None)
    else:
        design = design._replace(**{over: value})  # type: ignore[arg-type]
    try:
        fit = _make_fit(experiment, split, design)
        if isinstance(fit, TypedFit):
            model: Model = TypedModel(fit, tuple(experiment.model.reference.params))
        else:
            model = Model(fit)
        model.prepare()
    except InputError:
        return None
    return model
