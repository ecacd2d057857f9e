"""Why a fit to data has its status. A cause is named only where the run shows it."""

from math import hypot

from gdviz.analysis import difference_causes, fit_status, stability, trends, tuning
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.model import LeastSquares


def cause(run: Run, objective: LeastSquares, status: str) -> str:
    if not objective.data.rows:
        return "no-points"
    if status == "converged":
        if objective.data.rows < objective.size and not objective.exact.loss:
            return "converged-few-rows"
        return "converged" if objective.exact.unique else "converged-collinear"
    if status == "diverged":
        return _why_diverged(run, objective)
    if status == "noise-floor":
        return "batch-noise" if run.experiment.optimizer.affine else "fixed-steps"
    return _why_unfinished(run, objective)


def remarks(run: Run, objective: LeastSquares, key: str) -> list[str]:
    """What else there is to know about the fit, beside this cause."""
    found, batches = [], run.experiment.batches
    if key == "batch-noise" and 0 < batches.rows % batches.size <= batches.size / 4:
        found.append("short-batch")
    if not objective.exact.unique and not key.startswith(("converged", "no-points")):
        found.append("also-collinear")
    if not objective.own_units_hold:
        found.append("digits-lost")
    return found


def _why_diverged(run: Run, objective: LeastSquares) -> str:
    s, experiment = run.settings, run.experiment
    seen = "overflow" if run.ending == "overflow" else "grows"
    if not experiment.optimizer.affine:
        return seen
    steepest = objective.curvature[0][0]
    if s.lr <= stability.limit_at(experiment, steepest):
        return seen if experiment.batches.is_full else "small-batches"
    if s.lr <= (stability.rate_limit(experiment, objective) or 0):
        return seen
    # Standardised, no curvature exceeds 2·size.
    is_steep = s.scaling == "none" and steepest > 10 * objective.size
    if is_steep and objective.condition > tuning.BADLY_SCALED:
        return "above-limit-scaling"
    is_even = experiment.batches.is_full and s.schedule == "constant"
    return "above-limit" if is_even else "above-limit-unevenly"


def _why_unfinished(run: Run, objective: LeastSquares) -> str:
    s, experiment = run.settings, run.experiment
    natural, last_rate = tuning.natural_rate(experiment), experiment.rates(run.steps)
    if s.schedule != "constant" and s.lr > (stability.rate_limit(experiment, objective) or s.lr):
        return "starts-above-limit"
    if misled := difference_causes.cause(run):
        return misled
    if _leaps(run, objective):
        return "leaps"
    if last_rate < min(s.lr, natural) / 10:
        return "decayed"
    is_slow = s.lr <= natural / 5
    # Given steps enough for the valley at a sound rate, the rate is to blame.
    if objective.condition > tuning.BADLY_SCALED and not (
        is_slow and run.steps > 10 * objective.condition
    ):
        return "correlated" if tuning.scaling_needed(experiment) == "whiten" else "badly-scaled"
    if _zigzags(run, objective):
        return "near-limit"
    if experiment.batches.is_full and _has_momentum(run) and trends.has_turned_back(run.loss):
        return "swings"
    if is_slow:
        return "small-rate"
    if trends.stretch(run) > 1 and _ends_close(run, objective):
        return "settling"
    return "few-epochs" if trends.is_improving(run.loss) else "no-headway"


def _has_momentum(run: Run) -> bool:
    return run.settings.matters("momentum") and run.settings.momentum > 0


def _leaps(run: Run, objective: LeastSquares) -> bool:
    """Whether an adaptive rule's first step flew far past the optimum, and that still shows."""
    if run.experiment.optimizer.affine or not run.steps:
        return False
    start, best = run.path[0], objective.exact.loss
    distance = hypot(*(objective.optimum_near(start) - start))
    is_far_off = trends.last_quarter(run.loss).mean() - best > (run.loss[0] - best) / 10
    return bool(hypot(*(run.path[1] - start)) > 2 * distance and is_far_off)


def _zigzags(run: Run, objective: LeastSquares) -> bool:
    """Whether the steepest direction is the slowest to settle, because it is overshot."""
    experiment, curvature = run.experiment, objective.curvature[0][[0, -1]]
    if not experiment.optimizer.affine or not experiment.batches.is_full:
        return False
    rate = experiment.rates(run.steps)
    across, along = stability.growth(experiment, curvature, rate)
    return bool(
        rate > 0.9 * stability.limit_at(experiment, curvature[0]) and across >= along - 1e-9
    )


def _ends_close(run: Run, objective: LeastSquares) -> bool:
    is_near = fit_status.is_near(objective, run.path[0], run.path[-1:])
    return is_near and trends.is_improving(run.loss[-2 * trends.stretch(run) :])
