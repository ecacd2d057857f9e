"""Rates and scalings that suit an experiment, worked out without running it."""

from math import hypot
from typing import Any

import numpy as np

from gdviz.advice import geometry, stability
from gdviz.analysis import methods
from gdviz.analysis.fits.arrival import is_near, loss_allowance
from gdviz.engine.arrays import Array
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.objectives.gradients import GradientOnly
from gdviz.engine.objectives.landscape import Landscape
from gdviz.engine.objectives.model import Model
from gdviz.engine.rounding import significant

BADLY_SCALED = 1000  # a condition number
DECAYS_AT_A_KINK = (0.02, 0.002)  # of a function's exponential schedule
ROUND_RATES = np.array([float(f"{m}e{e}") for e in range(-307, 300) for m in (1, 2, 3, 5)])
ROUND_EPOCHS = [m * 10**e for e in range(7) for m in (1, 2, 3, 5)]


def round_down(rate: float) -> float:
    return float(ROUND_RATES[max(int(np.searchsorted(ROUND_RATES, rate * 1.001)) - 1, 0)])


def round_rates(rate: float, low: float, high: float) -> Array:
    """The round rates from `low` to `high` times this one."""
    return ROUND_RATES[(rate * low <= ROUND_RATES) & (rate * high * 1.001 >= ROUND_RATES)]


def scaling_needed(experiment: Experiment) -> str:
    """The fit's own scaling, or else the plainest one, that leaves no thin valley."""
    if not experiment.settings.applies("scaling"):
        return experiment.settings.scaling
    for scaling in (experiment.settings.scaling, "standardize"):
        if experiment.trial(scaling=scaling).model.curvature.condition <= BADLY_SCALED:
            return scaling
    return "whiten"


def may_use(experiment: Experiment, scaling: str) -> str:
    """Ridge on whitened powers keeps every wiggle, so a penalty gets standardising at most."""
    return "standardize" if scaling == "whiten" and experiment.has_penalty else scaling


def natural_rate(experiment: Experiment) -> float:
    """A rate at which the path is smooth and its first steps can be told apart."""
    if not experiment.has_rows:
        function = experiment.landscape
        rate, distance = _function_rate(experiment, function), function.width / 100
    else:
        objective = experiment.model
        way = np.abs(objective.reference_near(experiment.start) - experiment.start).max()
        rate, distance = _fit_rate(experiment, objective), way / 30 if way else 0.1
    if experiment.optimizer.search:
        return _share_of_a_step(experiment, plain_rate=rate)
    if experiment.optimizer.is_adaptive:
        rate = _adaptive_rate(experiment, distance, plain_rate=rate)
    return round_down(rate)


def sound_rate(experiment: Experiment) -> float:
    """A rate that does not hold the steps back. A search needs no more than plain descent does."""
    if not experiment.settings.matters("lr"):
        return 0.0
    return natural_rate(experiment.trial(line_search="none"))


def _share_of_a_step(experiment: Experiment, plain_rate: float) -> float:
    """A whole step, unless the direction is a bare gradient with nothing to check its length."""
    if methods.aims(experiment):
        return 1.0
    return max(1.0, round_down(10 * plain_rate)) if experiment.searches else round_down(plain_rate)


def is_held_back_by_decay(experiment: Experiment, optimum: Array) -> bool:
    """Adam's steps are at most about the rate, and weight decay takes back λ·θ times the rate."""
    s = experiment.settings
    return s.matters("weight_decay") and bool(s.weight_decay * np.abs(optimum).max() > 1)


def with_gentle_decay(experiment: Experiment, optimum: Array) -> Experiment:
    """With no more weight decay than lets the run reach this optimum with ease."""
    if not is_held_back_by_decay(experiment, 20 * optimum):
        return experiment
    return experiment.trial(weight_decay=round_down(0.05 / np.abs(optimum).max()))


def _adaptive_rate(experiment: Experiment, distance: float, plain_rate: float) -> float:
    """An adaptive rule's rate is a distance, unless the slope is so slight that its ε rules."""
    state = experiment.optimizer.start(np.zeros(1))
    with np.errstate(all="ignore"):
        slope = np.abs(experiment.objective.gradient(experiment.start)).max(keepdims=True)
        step = -experiment.rule(state, GradientOnly(lambda _theta: slope), 1.0, 1)[0][0]
    if usual := experiment.optimizer.usual_rate:  # its steps start tiny, and grow by themselves
        return max(usual, distance / 20 / step) if step > 0 else usual
    return max(distance, plain_rate * slope[0] / step) if 0 < step < 0.01 else distance


def _function_rate(experiment: Experiment, function: Landscape) -> float:
    with np.errstate(all="ignore"):
        slope = float(np.nan_to_num(np.abs(function.gradient(experiment.start)).max()))
    curvature = np.abs(geometry.curvatures(function, experiment.start)).max()
    # On a plateau the start says nothing of the slopes to come, but the relief does.
    relief = function.relief
    if function.best is not None and geometry.is_plateau(function, experiment.start):
        relief = float(function.cost(experiment.start) - function.cost(function.best))
    usual = relief / function.width**2
    return 1 / (max(curvature / 0.3, slope / (function.width / 20), usual) or 1)


def _fit_rate(experiment: Experiment, objective: Model) -> float:
    if not np.isfinite(objective.curvature.lr_limit):
        return 0.1
    if objective.fit.row_loss.has_kink:
        return striding_rate(experiment) * max(1 - experiment.momentum, 0.01)
    rate = objective.curvature.lr_limit / 2 * min(max(0.3, objective.curvature.condition / 100), 1)
    if not objective.quadratic:  # it may curve more sharply at the start than at the optimum
        with np.errstate(all="ignore"):
            hessian = np.nan_to_num(objective.hessian(experiment.start), posinf=0, neginf=0)
        rate = min(rate, 1 / (np.abs(np.linalg.eigvalsh(hessian)).max() + 1e-300))
    if not experiment.batches.is_full:
        # Batch noise lifts the loss by about rate·trace/(2·batch); keep that under 1%.
        rate = min(rate, 0.018 * experiment.batches.size / objective.curvature.values.sum())
    if objective.curvature.condition < BADLY_SCALED:
        rate *= max(1 - experiment.momentum, 0.01)
    return rate


def striding_rate(experiment: Experiment) -> float:
    """For a loss whose slope does not grow with the distance: twenty steps cover the way."""
    objective, start = experiment.model, experiment.start
    way = hypot(*(objective.reference_near(start) - start))
    slope = hypot(*objective.gradient(start))
    return way / 20 / slope if way and slope else 0.1


def needs_falling_rate(experiment: Experiment) -> bool:
    """At a kink the slope does not shrink, so the rate must."""
    model, optimizer = experiment.model, experiment.optimizer
    is_settled = experiment.searches or (optimizer.settles_l1 and not model.fit.row_loss.has_kink)
    return model.rests_on_kink and not is_settled


def fewest_steps(experiment: Experiment) -> int:
    """That a default run has. A rule that aims at the optimum is there in a handful."""
    return 10 if experiment.optimizer.search else 30


def falling_rates(experiment: Experiment) -> list[dict[str, Any]]:
    """Schedules with which steps that do not shrink by themselves still arrive, and settle."""
    rate = natural_rate(experiment)
    if not experiment.optimizer.is_adaptive and not experiment.has_squares:
        rate = max(rate, round_down(striding_rate(experiment) * (1 - experiment.momentum)))
    return [
        {"lr": round_down(rate * factor), "schedule": "exponential", "decay": decay}
        for factor, decay in ((1, 0.01), (3, 0.005), (3, 0.001))
    ]


def rates_to_try(experiment: Experiment) -> list[float]:
    """Round rates from far below the natural one to the largest that makes sense."""
    natural, curvature = natural_rate(experiment), experiment.objective.curvature
    if not methods.has_rate_to_tune(experiment):
        return [natural]
    highest = 30 * natural
    if curvature and stability.has_limit(experiment) and experiment.model.lr_limit:
        limit = stability.limit_at(experiment, curvature.steepest)
        highest = min(0.95 * limit, curvature.fastest_lr, 1e6 * natural)
    rates = round_rates(natural, 0.01, max(highest / natural, 1))
    return list(dict.fromkeys([*rates.tolist(), significant(highest, 2)]))


def epochs_before_standstill(experiment: Experiment, most: int) -> int:
    """The first round number of epochs by which a schedule has left nothing of the rate."""
    spent = (n for n in ROUND_EPOCHS if _is_spent(experiment, n * experiment.batches.per_epoch))
    return min(next(spent, most), most)


def _is_spent(experiment: Experiment, step: int) -> bool:
    share = 1e-6 if not experiment.has_rows else 1e-16  # a fit may have a large offset to cover
    return bool(experiment.rates(step) < share * experiment.settings.lr)


def is_hopeless(experiment: Experiment, epochs: int) -> bool:
    """Whether theory shows that the run would still be ten times too far from the optimum."""
    if not stability.is_predictable(experiment):
        return False
    objective = experiment.model
    with np.errstate(all="ignore"):
        left = stability.error_left(experiment, objective, epochs * experiment.batches.per_epoch)
        start, miss = experiment.start, np.sqrt(objective.curvature.rise(left))
        if miss > 10 * np.sqrt(loss_allowance(objective, start)):
            return True
        return not is_near(objective, start, (objective.reference_near(start) + left / 10)[None])
