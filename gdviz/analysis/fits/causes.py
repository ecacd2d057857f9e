"""Why a fit to data has its status. A cause is named only where the run shows it."""

from math import hypot

import numpy as np

from gdviz.analysis import difference_causes, stability, trends, tuning
from gdviz.analysis.fits import status as fit_status
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.model import Model


def cause(run: Run, objective: Model, status: str) -> str:
    if not objective.fit.data.rows:
        return "no-points"
    if status == "no-optimum":
        return _why_endless(run, objective)
    if status in ("local-optimum", "saddle", "undefined"):
        return {"local-optimum": "false-valley", "saddle": "no-slope"}.get(status, status)
    if status == "converged":
        if objective.fit.formula and not objective.reference.unique:
            return "converged-idle"
        if not objective.reference.is_isolated:
            return "converged-level"
        if objective.fit.data.rows < objective.size and not objective.reference.loss:
            return "converged-few-rows"
        return "converged" if objective.reference.unique else "converged-collinear"
    if status == "diverged":
        return _why_diverged(run, objective)
    if status == "noise-floor":
        return _why_bouncing(run, objective)
    return _why_unfinished(run, objective)


def remarks(run: Run, objective: Model, key: str) -> list[str]:
    """What else there is to know about the fit, beside this cause."""
    found, batches = [], run.experiment.batches
    if key == "batch-noise" and 0 < batches.rows % batches.size <= batches.size / 4:
        found.append("short-batch")
    is_collinear = len(objective.reference.free) and not objective.fit.formula
    if is_collinear and not key.startswith(("converged", "no-points")):
        found.append("also-collinear")
    if not key.startswith(("above-limit", "overflow", "grows", "small-batches")) and _overfits(run):
        found.append("overfits")
    if not objective.own_units_hold:
        found.append("digits-lost")
    return found


def _overfits(run: Run) -> bool:
    """Whether, since its best step, the held-out loss has clearly risen while the training loss fell."""
    if run.holdout is None:
        return False
    best, recent = run.holdout.best_step, run.sampled_steps(run.steps + 1 - trends.stretch(run))
    lowest, lately = run.holdout.loss_at(best), run.holdout.loss_at(recent)
    has_risen = min(lately.mean(), lately[-1]) > 1.25 * lowest + 1e-4 * run.model.fit.baseline
    return bool(has_risen and max(trends.recent_loss(run), run.loss_at(-1)) < run.loss_at(best))


def _why_endless(run: Run, objective: Model) -> str:
    fit = objective.fit
    if not fit.y_variance:
        return "one-class"
    points = (run.path[-1], objective.reference_near(run.path[-1]))
    return "separable" if any(fit.accuracy(point) == 1 for point in points) else "weakly-separable"


def _why_bouncing(run: Run, objective: Model) -> str:
    if fit_status.keeps_crossing(run, objective):
        return "above-local-limit"
    has_noise = not run.experiment.batches.is_full
    if objective.rests_on_kink and not has_noise:
        return "fit-kink"
    return (
        "batch-noise" if has_noise and not run.experiment.optimizer.is_adaptive else "fixed-steps"
    )


def _why_diverged(run: Run, objective: Model) -> str:
    s, experiment = run.settings, run.experiment
    seen = "overflow" if run.ending == "overflow" else "grows"
    if not stability.is_predictable(experiment):
        is_too_fast = run.rate > (stability.rate_limit(experiment, objective) or np.inf)
        return "above-limit-unevenly" if is_too_fast else seen
    steepest = objective.curvature.steepest
    if run.rate <= stability.limit_at(experiment, steepest):
        return seen if experiment.batches.is_full else "small-batches"
    if run.rate <= (stability.rate_limit(experiment, objective) or 0):
        return seen
    # Standardised, no curvature exceeds 2·size.
    is_steep = s.scaling == "none" and steepest > 10 * objective.size
    if is_steep and objective.curvature.condition > tuning.BADLY_SCALED:
        return "above-limit-scaling"
    is_even = experiment.batches.is_full and experiment.has_constant_rate
    return "above-limit" if is_even else "above-limit-unevenly"


def _why_unfinished(run: Run, objective: Model) -> str:
    experiment = run.experiment
    natural, last_rate = tuning.natural_rate(experiment), experiment.rates(run.steps)
    if not experiment.has_constant_rate and run.rate > (
        stability.rate_limit(experiment, objective) or run.rate
    ):
        return "starts-above-limit"
    if objective.beats(objective.around(run.path[-1])):
        return "elsewhere"
    if tuning.is_held_back_by_decay(run.experiment, objective.reference_near(run.path[-1])):
        return "weight-decay"
    if misled := difference_causes.cause(run):
        return misled
    if _leaps(run, objective):
        return "leaps"
    if last_rate < min(run.rate, natural) / 10:
        return "decayed"
    is_slow = run.rate <= natural / 5
    # Given steps enough for the valley at a sound rate, the rate is to blame.
    if objective.curvature.condition > tuning.BADLY_SCALED and not (
        is_slow and run.steps > 10 * objective.curvature.condition
    ):
        if objective.fit.formula:
            return "thin-model"
        return "correlated" if tuning.scaling_needed(experiment) == "whiten" else "badly-scaled"
    if _zigzags(run, objective):
        return "near-limit"
    if (
        experiment.batches.is_full
        and experiment.momentum
        and trends.has_turned_back(trends.losses(run))
    ):
        return "swings"
    if is_slow:
        return "small-rate"
    if trends.stretch(run) > 1 and _ends_close(run, objective):
        return "settling"
    return "few-epochs" if trends.is_improving(trends.losses(run)) else "no-headway"


def _leaps(run: Run, objective: Model) -> bool:
    """Whether the first step flew far past the optimum, and that still shows."""
    if stability.is_predictable(run.experiment) or not run.steps:
        return False
    start, best = run.path[0], objective.reference.loss
    distance = hypot(*(objective.reference_near(start) - start))
    is_far_off = (
        trends.last_quarter(trends.losses(run)).mean() - best > (run.loss_at(0) - best) / 10
    )
    return bool(hypot(*(run.path[1] - start)) > 2 * distance and is_far_off)


def _zigzags(run: Run, objective: Model) -> bool:
    """Whether the steepest direction is the slowest to settle, because it is overshot."""
    experiment, curvature = run.experiment, objective.curvature.values[[0, -1]]
    if not experiment.batches.is_full or not stability.rate_limit(experiment, objective):
        return False
    rate = experiment.rates(run.steps)
    across, along = stability.growth(experiment, curvature, rate)
    return bool(
        rate > 0.9 * stability.limit_at(experiment, curvature[0]) and across >= along - 1e-9
    )


def _ends_close(run: Run, objective: Model) -> bool:
    is_near = fit_status.is_near(objective, run.path[0], run.path[-1:])
    late = run.sampled_steps(max(run.steps + 1 - 2 * trends.stretch(run), 0))
    return is_near and trends.is_improving(run.loss_at(late))
