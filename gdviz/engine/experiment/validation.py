"""Refuses experiments that cannot run, though each of their settings is valid."""

import sys
from importlib.util import find_spec

import numpy as np

from gdviz.engine import limits
from gdviz.engine.data.built_in import GENERATED
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import TYPED_SCALINGS
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.protocol import Objective
from gdviz.errors import InputError
from gdviz.i18n import _

NARROWEST_DOMAIN = 1e-9  # a domain's least width, as a share of the size of its upper end


def check_size(experiment: Experiment) -> None:
    """Refuse a model that has no parameters, or too many."""
    if experiment.settings.degree == 0 and not experiment.settings.bias:
        raise InputError(
            _("Degree 0 is the bias alone, so it needs a bias. Keep the bias, or raise the degree.")
        )
    if experiment.size > limits.PARAMETERS:
        message = _("The model has {count:,} parameters; the limit is {limit}.")
        if experiment.settings.degree > 1 and experiment.shape[1] > 1:
            message = _(
                "The products up to this degree need {count:,} parameters; the limit is {limit}."
            )
        if experiment.layout.outputs > 1:
            message = _(
                "With its own weights for each class, the model has {count:,} parameters; the limit "
                "is {limit}."
            )
        raise InputError(message.format(count=experiment.size, limit=limits.PARAMETERS))


def check_settings(experiment: Experiment) -> None:
    """Refuse settings that are each valid alone but do not go together."""
    s = experiment.settings
    if s.dataset in GENERATED and (wanted := GENERATED[s.dataset].true_size):
        _check_count("true_params", s.true_params, wanted)
    if s.optimizer == "proximal" and not experiment.has_rows:
        raise InputError(
            _("A proximal step handles an L1 penalty, which a function does not have.")
        )
    if s.schedule == "step" and not 0 <= s.decay <= 1:
        message = _("For the step schedule, decay is a factor from 0 to 1; got {value}.")
        raise InputError(message.format(value=s.decay))
    if s.model and s.scaling not in TYPED_SCALINGS:
        raise InputError(_("A typed model's scaling is none or standardize."))
    if s.model and experiment.row_loss.has_link():
        message = _("A typed model predicts y itself, so it needs another loss than {loss}.")
        raise InputError(message.format(loss=s.loss))
    lowest = experiment.row_loss.lowest_target
    if experiment.has_rows and lowest > -np.inf and (experiment.data.y < lowest).any():
        message = _('The {loss} loss needs "{name}" to be {lowest:g} or more in every row.')
        raise InputError(message.format(loss=s.loss, name=experiment.data.y_name, lowest=lowest))
    if experiment.held_rows and not experiment.shape[0]:
        message = _("A holdout of {share} leaves none of the {rows:,} rows to train on.")
        raise InputError(message.format(share=s.holdout, rows=experiment.held_rows))
    if experiment.has_rows:
        _check_class_count(experiment)
    if s.init != "random":
        _check_count("init", s.init, experiment.size)
        # A typed model's parameter can be 1e200, as a is in a·exp(−b·x) where x is a year.
        if not s.model and np.abs(s.init).max() > limits.MAGNITUDE:
            raise InputError(
                _("The start holds a number beyond ±{limit}.").format(limit=limits.MAGNITUDE)
            )
    if s.applies("domain"):
        _check_count("domain", s.domain, 2 * experiment.size)
        low, high = np.reshape(s.domain, (-1, 2)).T
        if not all(high - low > NARROWEST_DOMAIN * np.abs(high) + 1e-100):
            raise InputError(_("The domain must go from low to high, as in -5,5."))
    if experiment.steps > (most := limits.most_steps(experiment.size)):
        message = _(
            "That is {steps:,} steps; the limit for this model is {limit:,}. "
            "Use fewer epochs or larger batches."
        )
        raise InputError(message.format(steps=experiment.steps, limit=most))
    if s.gradient == "torch" and find_spec("torch") is None:
        if getattr(sys, "frozen", False):  # pip cannot add to a built program
            raise InputError(
                _(
                    "This edition of gdviz has no PyTorch. Choose another gradient, or install gdviz with Python."
                )
            )
        raise InputError(_("PyTorch is not installed. Install it with: pip install torch"))


def _check_class_count(experiment: Experiment) -> None:
    """Refuse a loss or a model that does not suit the number of classes."""
    s, has_several_outputs = experiment.settings, experiment.layout.outputs > 1
    if experiment.has_classes and not has_several_outputs and len(experiment.data.y_values) > 2:
        message = _(
            'Cross-entropy needs classes, but "{name}" has more than two values, and they are not up '
            "to {most} whole numbers that each occur twice or more. Set one against the rest with "
            "--positive, or choose another loss."
        )
        raise InputError(message.format(name=experiment.data.y_name, most=limits.CLASSES))
    if not has_several_outputs and s.dataset not in GENERATED and experiment.data.class_count > 2:
        message = _(
            '"{name}" holds {count} classes, which need a linear model with the cross-entropy loss. '
            "For another model or loss, set one against the rest with --positive."
        )
        data = experiment.data
        raise InputError(message.format(name=data.y_name, count=data.class_count))


def _check_count(name: str, values: tuple[float, ...], wanted: int) -> None:
    """Refuse a list setting that does not have the wanted number of values."""
    if len(values) != wanted:
        message = _("{name} needs {wanted} numbers here; got {count}.")
        raise InputError(message.format(name=name, wanted=wanted, count=len(values)))


def check_model_start(fit: Fit, start: Array) -> None:
    """Refuse a start at which a typed model has no finite prediction for some row."""
    with np.errstate(all="ignore"):
        undefined = np.flatnonzero(~np.isfinite(fit.all_rows.scores(start)))
    if len(undefined):
        message = _(
            "The model is undefined on {count:,} of the rows, such as x = {x}, at the start "
            "({start}). Change the formula or the init, or leave those rows out."
        )
        first = ", ".join(f"{cell:g}" for cell in fit.data.x[undefined[0]])
        values = ", ".join(f"{part:g}" for part in fit.to_data_units(start))
        raise InputError(message.format(count=len(undefined), x=first, start=values))


def checked_start_value(objective: Objective, start: Array) -> float:
    """Return the objective's value at the start. Raises InputError if that is not finite."""
    if objective.fit and objective.fit.formula:
        check_model_start(objective.fit, start)
    with np.errstate(all="ignore"):
        value = float(objective.value(start))
    if not np.isfinite(value):
        message = _("There is no finite value at the start ({start}). Choose another init.")
        raise InputError(message.format(start=", ".join(f"{part:g}" for part in start)))
    return value
