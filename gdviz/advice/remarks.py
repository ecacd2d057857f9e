"""The remarks that follow a verdict: overfitting, underfitting, and fits that are not unique.

Overfitting and underfitting are found by solving rival models, with another degree or with no
penalty, and comparing their losses.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdviz.advice import convergence
from gdviz.advice.facts import Facts, is_undamped_newton
from gdviz.engine import limits
from gdviz.engine.caching import session_cached
from gdviz.engine.data import products
from gdviz.engine.data.dataset import Split, select_rows
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.model import Model
from gdviz.engine.objectives.multi_output import linear_fit
from gdviz.errors import InputError

CLEAR_RATIO = 1.25  # a ratio of two losses that is taken to be more than chance
OVERFIT = 1.5  # the least ratio of the held-out loss to the training loss
WORTH_SIMPLIFYING = 1.1  # and of that held-out loss to a lower degree's
UNDERFIT = 2.0  # the least ratio of the training loss to that of a richer model
NOTICEABLE = 0.05  # the least gain that is worth a remark, as a share of the best constant's loss
NEGLIGIBLE = 1e-4  # a difference that is too slight to count, as the same kind of share
ROWS_FOR_A_PARAMETER = 5  # with fewer, a richer model's lower loss may be overfitting
MOST_ROWS = 2000  # rival models are fitted to a sample of at most this many rows


class Rival(NamedTuple):
    """Another model of the same data, and the loss of its exact fit without any penalty."""

    degree: int
    training_loss: float
    held_out_loss: float  # NaN if no rows are held out


def remarks_on(facts: Facts, status: str, cause: str | None) -> list[str]:
    """Returns the keys, in explain.sentences.REMARKS, of the sentences that follow the verdict."""
    has_moved = bool((facts.start != facts.end).any())
    newton_found_saddle = status == "saddle" and has_moved and is_undamped_newton(facts.experiment)
    remarks = ["newton-is-blind"] if newton_found_saddle else []
    if not (facts.objective.fit and facts.objective.fit.data.rows):
        return remarks
    model, batches = facts.run.model, facts.experiment.batches
    if cause == "batch-noise" and 0 < batches.rows % batches.size <= batches.size / 4:
        remarks.append("short-batch")
    if facts.experiment.svrg_interval and "svrg" in facts.experiment.chosen:
        remarks.append("svrg")
    if model.fit.penalty and not model.fit.layout.weights:
        remarks.append("idle-penalty")
    if model.exact and not model.exact.unique:
        remarks.append(_why_many_fits(model))
    if status != "diverged" and _held_out_loss_has_risen(facts):
        remarks.append("overfits-late")
    elif status == "converged" and model.exact:
        remarks += _remarks_on_model(model)
    if not model.coefficients_are_accurate:
        remarks.append("digits-lost")
    return remarks


def _why_many_fits(model: Model) -> str:
    """Returns the key of the remark that says why the best fit is not unique."""
    if model.fit.formula:
        return "idle-parameters" if model.reference.is_isolated else "endless-parameters"
    if not model.reference.is_isolated:
        return "level-floor"
    if len(model.reference.free) == len(model.fit.summarised.free_shifts):
        return "shifts"
    return "few-rows" if model.fit.data.rows < model.fit.layout.columns else "collinear"


def _held_out_loss_has_risen(facts: Facts) -> bool:
    """Whether the held-out loss has clearly risen from its lowest while the training loss fell."""
    run = facts.run
    if run.holdout is None:
        return False
    best, recent = run.holdout.best_step, convergence.sample_of_judged_steps(run)
    lowest, lately = run.holdout.loss_at(best), run.holdout.loss_at(recent)
    if (
        not min(lately.mean(), lately[-1])
        > CLEAR_RATIO * lowest + NEGLIGIBLE * run.model.fit.baseline
    ):
        return False
    # A penalty can lower the loss while the fit to the training rows gets worse.
    training = run.model.without_penalty if run.experiment.has_penalty else run.model
    trained = training.value(run.path[recent])
    return bool(max(trained.mean(), trained[-1]) < training.value(run.path[best]))


def _remarks_on_model(model: Model) -> list[str]:
    """Returns the key of a remark if the model's exact fit overfits or underfits."""
    if model.fit.formula:
        return []
    if simpler_rival(model):
        return ["overfits"]
    own = own_losses(model)
    is_crowded = model.fit.data.rows < ROWS_FOR_A_PARAMETER * model.size
    highest_expected = 2 * OVERFIT * own.training_loss + NEGLIGIBLE * model.fit.baseline
    if is_crowded and own.held_out_loss > highest_expected:
        return ["overfits-few-rows"]
    if unpenalised_rival(model):
        return ["underfits-penalty"]
    return ["underfits"] if richer_rival(model) else []


def own_losses(model: Model) -> Rival:
    """The losses of the model's exact fit, to set beside those of its rivals."""
    fit, theta = model.fit, model.reference_near(np.zeros(model.size))
    training = model.reference.loss - (fit.penalty.value(theta) if fit.penalty else 0)
    held_out = fit.held_out.value(theta) if fit.held_out else np.nan
    return Rival(fit.design.degree, max(float(training), 0), float(held_out))


@session_cached(4)
def simpler_rival(model: Model) -> Rival | None:
    """The lower degree that does best on the held-out rows, if this model clearly overfits them."""
    own = own_losses(model)
    if not own.held_out_loss > OVERFIT * own.training_loss + NEGLIGIBLE * model.fit.baseline:
        return None
    degrees = sorted({1, 2, 3, own.degree // 2, own.degree - 1} & set(range(1, own.degree)))
    rivals = filter(None, (_rival(model.fit, degree) for degree in degrees))
    best = min(rivals, key=lambda rival: rival.held_out_loss, default=None)
    return best if best and WORTH_SIMPLIFYING * best.held_out_loss < own.held_out_loss else None


@session_cached(4)
def unpenalised_rival(model: Model) -> Rival | None:
    """The same model without its penalty, if the penalty makes it clearly underfit."""
    return _if_far_better(model, model.fit.design.degree) if model.fit.penalty else None


@session_cached(4)
def richer_rival(model: Model) -> Rival | None:
    """A model of a slightly higher degree, if this one clearly underfits beside it."""
    degree = model.fit.design.degree
    if own_losses(model).training_loss < NOTICEABLE * model.fit.baseline:
        return None
    return _if_far_better(model, degree + 1) or _if_far_better(model, degree + 2)


def _if_far_better(model: Model, degree: int) -> Rival | None:
    """Returns the rival of this degree if it fits far better, and otherwise None."""
    fit, own = model.fit, own_losses(model)
    size = replace(fit.layout, features=products.count(fit.data.x.shape[1], degree)).size
    may_overfit_unseen = not fit.held_out and fit.data.rows < ROWS_FOR_A_PARAMETER * size
    if size > limits.PARAMETERS // 2 or may_overfit_unseen:
        return None
    rival = _rival(fit, degree)
    if rival is None or own.training_loss - rival.training_loss < NOTICEABLE * fit.baseline:
        return None
    # The test is negated so that it passes on NaN, when no rows are held out.
    is_borne_out = not CLEAR_RATIO * rival.held_out_loss >= own.held_out_loss
    return rival if is_borne_out and own.training_loss > UNDERFIT * rival.training_loss else None


def _rival(fit: Fit, degree: int) -> Rival | None:
    """Solves the model with another degree or, at its own degree, without its penalty.

    Returns None if that fails, as on an overflow.
    """
    training = select_rows(fit.data, slice(None, None, 1 + fit.data.rows // MOST_ROWS))
    share = float(fit.share(training.rows))  # a sum over a sample is smaller
    design = fit.design._replace(degree=degree, l2=share * fit.design.l2, l1=share * fit.design.l1)
    if degree == fit.design.degree or not fit.penalty:
        design = design._replace(scaling="whiten", l2=0.0, l1=0.0)
    try:
        rival = Model(linear_fit(Split(training, fit.split.held_out, cache=fit.cache), design))
        losses = own_losses(rival)
    except InputError:
        return None
    return losses._replace(training_loss=losses.training_loss / share)
