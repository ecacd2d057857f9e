"""Rates and schedules that suit an experiment, worked out from its valley without running it."""

from math import hypot

import numpy as np

from gdviz.advice import work
from gdviz.advice.convergence import is_noisy
from gdviz.advice.facts import is_newton_like
from gdviz.advice.valley import THIN_VALLEY, Valley, valley_of
from gdviz.engine.descent import GradientOnly
from gdviz.engine.experiment.configure import CONSTANT_RATE
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.numerics import significant
from gdviz.engine.objectives import geometry

# 1, 2, 3 and 5 times each power of ten, in increasing order.
ROUND_NUMBERS = np.array([float(f"{m}e{e}") for e in range(-307, 300) for m in (1, 2, 3, 5)])
SMOOTH_RATE = 0.3  # times 1/curvature: a rate at which the first steps can be told apart
STEPS_ACROSS = 25  # steps of a fixed length should reach the optimum in this many
# Batch noise lifts the loss by about rate·trace/(2·batch size). This keeps that under 1%.
NOISE_RATE_FACTOR = 0.018
# A decaying rate falls by a factor of e in this many steps or epochs, whichever is longer.
DECAY_STEPS, DECAY_EPOCHS = 50, 2
DECAYS_IN_A_RUN = 10  # a run has settled once its rate has fallen by this many factors of e
E_FOLDS = 30  # the factors of e by which the error must fall while the rate is still high
CROSSINGS = 5  # how many times over the steps of a decaying rate could cover the way
ROUNDING_SLACK = 1.001  # so that a value just below a round number is not rounded down past it
SLOWER = 5  # how many times as long a slower decay takes
FULL_SPEED_CONDITION = 100  # from this condition number on, the rate is a full 1/curvature
FUNCTION_STEPS_ACROSS = 20  # a first step crosses at most 1/20 of a function's domain
ROUNDING = 1e-12  # a distance below this share of the spread of y is only rounding error


def round_down(value: float) -> float:
    """Rounds down to 1, 2, 3 or 5 times a power of ten."""
    return float(
        ROUND_NUMBERS[max(int(np.searchsorted(ROUND_NUMBERS, value * ROUNDING_SLACK)) - 1, 0)]
    )


def round_up(value: float) -> int:
    """Rounds up to a whole number that is 1, 2, 3 or 5 times a power of ten."""
    return int(ROUND_NUMBERS[np.searchsorted(ROUND_NUMBERS, max(value, 1))])


def natural_rate(experiment: Experiment) -> float:
    """Returns a constant rate at which the path is smooth, and which any batch noise allows."""
    with np.errstate(all="ignore"):
        valley = valley_of(experiment)
        if is_newton_like(experiment):
            is_rough = experiment.settings.hessian == "averaged" and not experiment.has_squares
            return 0.5 if is_rough else 1.0
        if experiment.optimizer.is_adaptive:
            rate = _rate_for_step(
                experiment, _distance_to_optimum(experiment, valley) / STEPS_ACROSS
            )
            return round_down(max(rate, experiment.optimizer.usual_rate or 0))
        rate = _plain_rate(experiment, valley)
        if experiment.searches:  # the search can only shorten the step
            return round_down(10 * rate if rate > 0.1 else min(100 * rate, 1))
        return round_down(rate)


def with_decay(experiment: Experiment) -> Experiment:
    """Returns the experiment with a rate that falls exponentially.

    Long steps cover the way to the optimum, and then short ones settle there.
    """
    experiment = experiment.with_settings(**CONSTANT_RATE)
    decay_steps = max(DECAY_STEPS, DECAY_EPOCHS * experiment.batches.per_epoch)
    steps = _steps_per_cycle(experiment) * decay_steps
    decay = max(1 / steps, _slowest_decay(experiment))
    if "epochs" not in experiment.chosen:  # the schedule has to fit the user's epochs
        decay = DECAYS_IN_A_RUN / experiment.steps
    with np.errstate(all="ignore"):
        rate = _first_rate(experiment, 1 / decay)
    return experiment.with_settings(
        lr=round_down(rate), schedule="exponential", decay=significant(decay, 1)
    )


def with_slower_decay(experiment: Experiment) -> Experiment:
    """Returns the experiment with a slower decay, as far as a search can afford the longer run."""
    decay = max(experiment.settings.decay / SLOWER, _slowest_decay(experiment))
    return experiment.with_settings(decay=significant(decay, 1))


def _slowest_decay(experiment: Experiment) -> float:
    """Returns the decay with which a run settles just within the longest affordable candidate."""
    return DECAYS_IN_A_RUN / work.most_candidate_steps(experiment)


def _first_rate(experiment: Experiment, steps: float) -> float:
    """A rate that covers the way to the optimum, with plenty to spare, in so many steps."""
    valley = valley_of(experiment)
    distance = _distance_to_optimum(experiment, valley)
    if experiment.optimizer.is_adaptive:
        return _rate_for_step(experiment, distance * min(E_FOLDS / steps, 1))
    rate = _rate_for_step(experiment, CROSSINGS * distance / steps)
    if valley and valley.steepest and not experiment.row_loss.has_kink():
        rate = max(rate, E_FOLDS / steps / valley.curvatures[-1])
    rate = min(rate, _stable_rate(experiment, valley)) * _momentum_correction(experiment)
    if not is_newton_like(experiment):
        return rate
    stable = experiment.batches.size / experiment.size / 3
    share = min(_steps_per_cycle(experiment) * min(E_FOLDS / steps, stable), 0.5)
    # BFGS takes plain steps until it has learnt the curvature, and straight slopes teach it none.
    return share if experiment.optimizer.uses_hessian else max(share, rate)


def _steps_per_cycle(experiment: Experiment) -> int:
    """Returns the number of steps that it takes to move every parameter once."""
    return experiment.size if experiment.optimizer.moves_one else 1


def _distance_to_optimum(experiment: Experiment, valley: Valley | None) -> float:
    """Returns the distance from the start to the optimum.

    Where that is zero or unknown, it returns a typical length in the problem's units.
    """
    distance = hypot(*(valley.optimum - experiment.start)) if valley else 0
    if experiment.has_rows and distance < ROUNDING * experiment.fit.score_unit:
        distance = 0
    return distance or (1.0 if experiment.has_rows else experiment.function.width / 4)


def _rate_for_step(experiment: Experiment, length: float) -> float:
    """The rate at which the first steps are this long."""
    slope = np.nan_to_num(hypot(*experiment.objective.gradient(experiment.start)))
    slope *= experiment.batch_share
    if not experiment.optimizer.is_adaptive:
        return length / slope if slope else length
    # An adaptive rule steps by about its rate, unless the slope is so slight that its ε rules.
    state = experiment.optimizer.start(np.zeros(1))
    step = -experiment.rule(state, GradientOnly(lambda _theta: np.array([slope])), 1.0, 1)[0][0]
    return length / step if 0 < step < 1 else length


def _momentum_correction(experiment: Experiment) -> float:
    """Returns 1 − β, the factor for the rate that undoes momentum's lengthening of the steps."""
    return max(1 - experiment.momentum, 0.01)


def _stable_rate(experiment: Experiment, valley: Valley | None) -> float:
    """A rate at which plain steps cannot blow up. A loss with straight sides sets no limit."""
    s, batches = experiment.settings, experiment.batches
    if not experiment.has_rows:
        return 1 / valley.steepest if valley and valley.steepest else np.inf
    if experiment.row_loss.has_straight_parts and not experiment.formula:
        return 1 / s.l2 if s.l2 and experiment.layout.weights else np.inf
    assert valley
    steep_rows = 0 if batches.is_full else 2 * valley.curvatures.sum() / batches.size
    steepest = valley.steepest + steep_rows
    return 1 / steepest if steepest else np.inf


def _plain_rate(experiment: Experiment, valley: Valley | None) -> float:
    """Returns the natural rate, unrounded, for a rule whose step is the rate times a gradient."""
    if not experiment.has_rows:
        return _function_rate(experiment, valley)
    assert valley
    if not valley.steepest:
        return 0.1
    if experiment.row_loss.has_kink():
        step = _distance_to_optimum(experiment, valley) / STEPS_ACROSS
        return _rate_for_step(experiment, step) * _momentum_correction(experiment)
    # A thin valley needs all the speed that is safe.
    rate = min(max(SMOOTH_RATE, valley.condition / FULL_SPEED_CONDITION), 1) / valley.steepest
    if not experiment.has_squares:  # it may curve more sharply at the start than at the optimum
        hessian = np.nan_to_num(experiment.objective.hessian(experiment.start), posinf=0, neginf=0)
        rate = min(rate, 1 / np.abs(np.linalg.eigvalsh(hessian)).max())
    if is_noisy(experiment):
        rate = min(rate, NOISE_RATE_FACTOR * experiment.batches.size / valley.curvatures.sum())
    return rate * _momentum_correction(experiment) if valley.condition < THIN_VALLEY else rate


def _function_rate(experiment: Experiment, valley: Valley | None) -> float:
    """Returns a plain rate for a function: 1 over the largest of four estimates of curvature."""
    function, start = experiment.function, experiment.start
    slope = float(np.nan_to_num(np.abs(function.gradient(start)).max()))
    curvature = np.abs(geometry.curvatures(function, start)).max()
    # On a plateau the start says nothing of the slopes to come, but the drop beyond it does.
    drop = function.typical_range
    if function.best is not None and geometry.is_plateau(function, start):
        drop = float(function.cost(start) - function.cost(function.best))
    at_optimum = valley.steepest if valley else 0
    steepness = (
        curvature / SMOOTH_RATE,
        at_optimum,
        FUNCTION_STEPS_ACROSS * slope / function.width,
        drop / function.width**2,
    )
    return 1 / (max(steepness) or 1)
