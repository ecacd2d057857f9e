"""Why a fit to data has its status. A cause is named only where the run shows it."""

from math import hypot

import numpy as np

from gdviz.advice import stability
from gdviz.analysis import difference_causes, method_causes, methods, rates, trends, tuning
from gdviz.analysis.fits import arrival, valleys
from gdviz.analysis.fits import status as fit_status
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.model import Model


def cause(run: Run, objective: Model, status: str) -> str:
    if not objective.fit.data.rows:
        return "no-points"
    if status == "no-optimum":
        return _why_endless(run, objective)
    if status == "saddle":
        ground = valleys.level_ground(run, objective)
        return f"fit-{ground}" if ground else "no-slope"
    if status in ("local-optimum", "undefined"):
        return "false-valley" if status == "local-optimum" else status
    if status == "converged":
        if objective.fit.formula and not objective.reference.unique:
            return "converged-idle"
        if not objective.reference.is_isolated:
            return "converged-level"
        if objective.fit.data.rows < objective.size and not objective.reference.loss:
            return "converged-few-rows"
        if objective.fit.formula:  # no search can prove that it has no deeper valley
            return "converged-typed"
        return "converged" if objective.reference.unique else "converged-collinear"
    if status == "diverged":
        return _why_diverged(run, objective)
    if status == "noise-floor":
        return _why_bouncing(run, objective)
    return _why_unfinished(run, objective)


def remarks(run: Run, objective: Model, key: str, status: str) -> list[str]:
    """What else there is to know about the fit, beside this cause."""
    found, batches = [], run.experiment.batches
    if key == "batch-noise" and 0 < batches.rows % batches.size <= batches.size / 4:
        found.append("short-batch")
    is_collinear = len(objective.reference.free) and not objective.fit.formula
    if is_collinear and not key.startswith(("converged", "no-points")):
        found.append("also-collinear")
    if status != "diverged" and _overfits(run):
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
    if not has_risen:
        return False
    # A penalty can lower the loss while the fit to the training rows gets worse.
    training = run.model.without_penalty if run.experiment.has_penalty else run.model
    trained = training.value(run.path[recent])
    return bool(max(trained.mean(), trained[-1]) < training.value(run.path[best]))


def _why_endless(run: Run, objective: Model) -> str:
    fit = objective.fit
    if not fit.y_variance:
        return "one-class"
    points = (run.path[-1], objective.reference_near(run.path[-1]))
    return "separable" if any(fit.accuracy(point) == 1 for point in points) else "weakly-separable"


def _why_bouncing(run: Run, objective: Model) -> str:
    experiment = run.experiment
    if fit_status.keeps_crossing(run, objective):
        return "above-local-limit"
    if not experiment.batches.is_full:
        if not methods.follows_its_rate(experiment):
            return "batch-noise-aimed"
        return "fixed-steps" if experiment.optimizer.is_adaptive else "batch-noise"
    if experiment.optimizer.is_adaptive and not objective.fit.row_loss.has_kink:
        return "fixed-steps"
    if tuning.needs_falling_rate(experiment):
        return "fit-kink"
    return method_causes.of_newton(run) or "bouncing"


def _why_diverged(run: Run, objective: Model) -> str:
    s, experiment = run.settings, rates.so_far(run)
    seen, rate = method_causes.seen_to_diverge(run), rates.stated(run)
    if not stability.is_predictable(experiment):
        is_too_fast = rates.last(run) > (stability.rate_limit(experiment, objective) or np.inf)
        return "above-limit-unevenly" if is_too_fast else method_causes.of_newton(run) or seen
    steepest = objective.curvature.steepest
    if rate <= stability.limit_at(experiment, steepest):
        return seen if experiment.batches.is_full else "small-batches"
    if rate <= (stability.rate_limit(experiment, objective) or 0):
        return seen
    # Standardised, no curvature exceeds 2·size.
    is_steep = s.scaling == "none" and steepest > 10 * objective.size
    if is_steep and objective.curvature.condition > tuning.BADLY_SCALED:
        return "above-limit-scaling"
    is_even = experiment.batches.is_full and experiment.has_constant_rate
    return "above-limit" if is_even else "above-limit-unevenly"


def _why_unfinished(run: Run, objective: Model) -> str:
    experiment = run.experiment
    if _was_above_limit(run, objective):
        is_highest_at_first = not (run.settings.rate_from or run.settings.warmup > 1)
        return "starts-above-limit" if is_highest_at_first else "was-above-limit"
    has_kinks = objective.fit.row_loss.has_kink or run.settings.l1
    if not has_kinks and (misled := method_causes.of_newton(run)):
        return misled
    if objective.beats(objective.around(run.path[-1])):
        return "elsewhere"
    if tuning.is_held_back_by_decay(experiment, objective.reference_near(run.path[-1])):
        return "weight-decay"
    if misled := difference_causes.cause(run):
        return misled
    if method_causes.has_stalled(run):
        return "stalled"
    if _leaps(run, objective):
        return "leaps"
    return _why_slow(run, objective)


def _why_slow(run: Run, objective: Model) -> str:
    experiment, condition = run.experiment, objective.curvature.condition
    sound, losses = tuning.sound_rate(experiment), trends.losses(run)
    if rates.share_left(run) < 0.1 and rates.share_left(run) * rates.stated(run) < sound / 10:
        return "decayed"
    is_slow = rates.stated(run) <= sound / 5 and rates.highest(run) <= sound
    # Given steps enough for the valley at a sound rate, the rate is to blame.
    is_thin = condition > tuning.BADLY_SCALED and not (is_slow and run.steps > 10 * condition)
    if is_thin and not methods.aims(experiment):
        if objective.fit.formula:
            return "thin-model"
        return "correlated" if tuning.scaling_needed(experiment) == "whiten" else "badly-scaled"
    if rates.is_warming_up(run) and rates.last(run) < sound and not is_slow:
        return "warming-up"
    if _zigzags(run, objective):
        return "near-limit"
    is_uphill = experiment.batches.is_full and trends.has_turned_back(losses)
    if is_uphill and experiment.momentum and not objective.rests_on_kink:
        return "swings"
    if is_slow and not is_uphill:
        return "small-rate"
    if trends.stretch(run) > 1 and _ends_close(run, objective):
        return "settling"
    if not trends.is_improving(losses):
        return "no-headway"
    is_sure = stability.is_predictable(experiment) or not (is_uphill or _is_jittery(run))
    return "few-epochs" if is_sure else "not-there"  # steps that go up and down may never settle


def _is_jittery(run: Run) -> bool:
    """Whether batch noise is as large as the headway that the run has lately made."""
    if run.experiment.batches.is_full:
        return False
    if not methods.follows_its_rate(run.experiment):  # each step makes all it can of its own batch
        return True
    late = trends.last_quarter(trends.losses(run))
    return bool(np.diff(late).max() > (late[0] - late[-1]) / 4)


def _was_above_limit(run: Run, objective: Model) -> bool:
    """Whether a rate that has since fallen, or is falling, made the loss rise."""
    limit = stability.rate_limit(run.experiment, objective) or np.inf
    if rates.so_far(run).has_constant_rate or rates.highest(run) <= limit:
        return False
    losses = trends.losses(run)
    return bool(losses.max() > losses[0] or losses[-1] > 1.1 * losses.min())


def _leaps(run: Run, objective: Model) -> bool:
    """Whether the first step flew far past the optimum, and that still shows."""
    experiment = run.experiment
    if stability.is_predictable(experiment) or not methods.follows_its_rate(experiment):
        return False
    if not run.steps or rates.stated(run) != experiment.base_rate(0):
        return False
    start, best = run.path[0], objective.reference.loss
    distance = hypot(*(objective.reference_near(start) - start))
    lately = trends.last_quarter(trends.losses(run)).mean()
    is_far_off = lately - best > (run.loss_at(0) - best) / 10
    return bool(hypot(*(run.path[1] - start)) > 2 * distance and is_far_off)


def _zigzags(run: Run, objective: Model) -> bool:
    """Whether the steepest direction is the slowest to settle, because it is overshot."""
    experiment, curvature = run.experiment, objective.curvature.values[[0, -1]]
    if not experiment.batches.is_full or not stability.rate_limit(experiment, objective):
        return False
    rate = rates.last(run)
    across, along = stability.growth(experiment, curvature, rate)
    return bool(
        rate > 0.9 * rates.stated(run)
        and 0.9 < rate / stability.limit_at(experiment, curvature[0]) <= 1.001
        and across >= along - 1e-9
        and (stability.is_predictable(experiment) or trends.reverses(run.path))
    )


def _ends_close(run: Run, objective: Model) -> bool:
    is_near = arrival.is_near(objective, run.path[0], run.path[-1:])
    late = run.sampled_steps(max(run.steps + 1 - 2 * trends.stretch(run), 0))
    return is_near and trends.is_improving(run.loss_at(late))
