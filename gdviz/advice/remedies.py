"""The changes of settings that can help a run.

A remedy takes the facts of a run and yields the experiments to try: none where it does not apply.
An experiment's `chosen` names the settings that are open to change.
"""

from collections.abc import Callable, Iterator
from math import sqrt
from typing import Any

import numpy as np

from gdviz.advice import rates, stability, starts, work
from gdviz.advice.arrival import is_noisy
from gdviz.advice.facts import (
    Facts,
    follows_its_rate,
    is_bare_newton,
    is_newton_like,
    without_noise,
)
from gdviz.advice.valley import THIN, condition, valley_of
from gdviz.engine.declaring import Family
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.configure import CONSTANT_RATE
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.rounding import significant

Remedy = Callable[[Facts], Iterator[Experiment]]

SMALL_PENALTY = 0.01  # enough to give separable classes an optimum
SOUND_DX = 1e-6
RATE_FACTOR = 4  # by which a rate that is nearly right is raised or lowered
LOWEST_RATE = 1e4  # times below the natural one; a lower rate is not tried
ROUND_BOWL = 10  # a condition number that no scaling would improve by much
GENTLE_DECAY = 0.05  # weight decay times the largest parameter, which Adam's steps overcome easily
SPENT = 0.05  # the share of its rate that a schedule has left, once the run has all but frozen
FAR_FROM_DONE = 1e5  # an error ratio that is too large to be noise
NEARLY_THERE = 1e-3  # the share of the way down that is left
CLEARLY_LOWER = 1.2  # the least factor between two rates that is worth a trial
HIGH_MOMENTUM = 0.99
PLAIN_DESCENT = {"optimizer": "sgd", "line_search": "none"}


def retuned(experiment: Experiment, **changes: Any) -> Experiment:
    """The experiment with changes that give the rate a new meaning, and with a rate to suit."""
    if "scaling" in changes:
        experiment = configure.rescaled(experiment, changes.pop("scaling"))
    experiment = experiment.trial(**changes)
    if not experiment.settings.matters("lr"):
        return experiment.trial(**CONSTANT_RATE)
    if "schedule" in experiment.chosen:
        if needs_decay(experiment):
            return experiment.trial(**CONSTANT_RATE | rates.decaying_rate(experiment))
        experiment = experiment.trial(**CONSTANT_RATE)
    return experiment.trial(lr=rates.natural_rate(experiment))


def needs_decay(experiment: Experiment) -> bool:
    """Whether its steps cannot shrink by themselves: at a kink, or when aimed by a noisy batch."""
    if is_noisy(experiment) and experiment.optimizer.family is Family.CURVATURE:
        return True
    valley = valley_of(experiment)
    return valley is not None and valley.has_kink and not experiment.searches


def plainest_scaling(experiment: Experiment, thinnest: float = THIN) -> str:
    """The first scaling, from its own on, that leaves no thinner valley than this.

    Under a penalty any but centring would change the problem, so it goes no further.
    """
    own = experiment.settings.scaling
    if not experiment.settings.applies("scaling") or condition(experiment) <= thinnest:
        return own
    if experiment.has_penalty:
        return "center" if own == "none" and experiment.settings.bias else own
    is_enough = condition(experiment.trial(scaling="standardize")) <= thinnest
    return "standardize" if is_enough else "whiten"


def methods_for_a_thin_valley(experiment: Experiment) -> Iterator[dict[str, Any]]:
    """Methods that the sizes of the features do not slow, best first."""
    newton = {"optimizer": "newton", "line_search": "none"}
    if experiment.formula:
        yield {"optimizer": "bfgs", "line_search": "backtracking"}
        return
    averaged = {"hessian": "averaged"}
    is_smooth = not (is_noisy(experiment) or experiment.row_loss.has_kink)
    # Only coordinate descent lands on the lasso's zeros, but it needs more steps among noise.
    has_zeros = experiment.has_rows and not experiment.model.reference_near(experiment.start).all()
    if experiment.settings.l1 and (has_zeros or not is_noisy(experiment)):
        if not (is_smooth and experiment.has_squares):
            yield {"optimizer": "coordinate"} | averaged
        if is_smooth:
            yield {"optimizer": "coordinate", "hessian": "exact"}
    elif is_smooth:
        search = "none" if experiment.has_squares else "backtracking"
        yield newton | {"line_search": search, "hessian": "exact"}
    if not (experiment.settings.l1 and has_zeros):
        yield newton | averaged


def with_gentle_weight_decay(experiment: Experiment) -> Experiment:
    """With no more weight decay than lets the run reach the optimum."""
    valley, s = valley_of(experiment), experiment.settings
    if not (valley and s.matters("weight_decay")):
        return experiment
    size = float(np.abs(valley.optimum).max())
    if s.weight_decay * size <= GENTLE_DECAY:
        return experiment
    return experiment.trial(weight_decay=rates.round_down(GENTLE_DECAY / size))


def add_penalty(facts: Facts) -> Iterator[Experiment]:
    fit = facts.objective.fit
    if fit and fit.y_variance and not facts.has_optimum:
        penalised = facts.experiment.trial(l2=SMALL_PENALTY)
        # A penalty on whitened powers would keep every wiggle.
        is_fine = facts.settings.scaling != "whiten" and condition(penalised) <= THIN
        yield penalised if is_fine else retuned(penalised, scaling="standardize")


def move_start(facts: Facts) -> Iterator[Experiment]:
    if "init" in facts.experiment.chosen and starts.is_astray(facts):
        for start in starts.leading_to_the_best(facts):
            moved = facts.experiment.trial(init=start)
            yield moved
            yield retuned(moved)


def mend_difference(facts: Facts) -> Iterator[Experiment]:
    if facts.has_false_slope:
        yield facts.experiment.trial(dx=SOUND_DX)
        yield facts.experiment.trial(gradient="exact")


def drop_weight_decay(facts: Facts) -> Iterator[Experiment]:
    if facts.settings.matters("weight_decay") and facts.settings.weight_decay:
        gentle = with_gentle_weight_decay(facts.experiment)
        # Among noisy gradients, even a gentle pull shifts the place where the steps balance.
        if gentle != facts.experiment or facts.is_at_a_standstill or facts.is_noisy:
            yield facts.experiment.trial(weight_decay=0.0)


def steady_rate(facts: Facts) -> Iterator[Experiment]:
    """Takes away a schedule or a warm-up that holds the steps back."""
    is_held_back = facts.last_rate < facts.stated_rate / 2
    is_close = facts.error_ratio < FAR_FROM_DONE and facts.share_to_go < NEARLY_THERE
    needs_to_fall = needs_decay(facts.experiment) or (facts.is_noisy and is_close)
    has_fallen = facts.share_of_rate_left < 0.5
    if is_held_back and not (needs_to_fall and has_fallen):
        steady = facts.experiment.trial(**CONSTANT_RATE)
        is_too_high = facts.stated_rate > facts.limit
        yield steady.trial(lr=rates.natural_rate(steady) if is_too_high else facts.stated_rate)


def _scaled_to(facts: Facts, thinnest: float) -> Iterator[Experiment]:
    """Scales the features, if that is needed to bring the condition number down to this."""
    scaling = plainest_scaling(facts.experiment, thinnest)
    if scaling != facts.settings.scaling:
        yield retuned(facts.experiment, scaling=scaling)


def rescale(facts: Facts) -> Iterator[Experiment]:
    """Scales the features of a run that is in a thin valley."""
    is_scale_free = is_bare_newton(facts.experiment) and not facts.experiment.optimizer.moves_one
    if facts.run.stuck or not is_scale_free:
        yield from _scaled_to(facts, THIN)


def add_line_search(facts: Facts) -> Iterator[Experiment]:
    is_unchecked = is_newton_like(facts.experiment) and not facts.experiment.searches
    can_search = facts.settings.matters("line_search") and not facts.experiment.is_quadratic
    if is_unchecked and can_search and (facts.is_restless or facts.rest) and not facts.is_noisy:
        yield facts.experiment.trial(line_search="backtracking")


def drop_line_search(facts: Facts) -> Iterator[Experiment]:
    """Replaces a line search that has jammed at a kink with a falling rate."""
    if facts.experiment.searches and facts.meets_kink and not facts.is_noisy:
        unchecked = facts.experiment.trial(line_search="none", **CONSTANT_RATE)
        yield unchecked.trial(**rates.decaying_rate(unchecked))


def _with_rate(facts: Facts, rate: float) -> Experiment:
    return facts.experiment.trial(lr=rates.round_down(rate), rate_from=())


def _optimal_rate(facts: Facts) -> float:
    """The fastest rate in a bowl, 2/(λmax + λmin) for plain descent, kept a tenth below the limit."""
    return facts.full_batch_limit * min(1 / (1 + 1 / facts.condition), 0.9)


def lower_rate(facts: Facts) -> Iterator[Experiment]:
    """Lowers the rate of a run whose steps look too long."""
    if not (facts.settings.matters("lr") and (facts.is_restless or facts.last_rate > facts.limit)):
        return
    natural, rate = rates.natural_rate(facts.experiment), max(facts.highest_rate, facts.stated_rate)
    is_above_natural = rate > CLEARLY_LOWER * natural
    has_failed = facts.is_worse or facts.was_cut_short or facts.last_rate > facts.full_batch_limit
    is_frozen = facts.share_of_rate_left < SPENT or facts.has_stalled
    if is_frozen and not has_failed:
        return
    if facts.is_noisy and not (has_failed or is_above_natural or _a_lower_rate_would_calm(facts)):
        return
    if stability.is_predictable(facts.experiment) and not facts.is_noisy:
        optimal = significant(_optimal_rate(facts), 2)
        if natural < optimal < rate:
            yield facts.experiment.trial(lr=optimal, rate_from=())
    if rate > natural / LOWEST_RATE:
        yield _with_rate(facts, natural if is_above_natural else rate / RATE_FACTOR)
    if has_failed and facts.experiment.formula:  # its slopes may be far steeper on the way
        yield _with_rate(facts, min(natural, rate) / RATE_FACTOR**3)


def _a_lower_rate_would_calm(facts: Facts) -> bool:
    """Whether it is the way to quieten a noisy run. For loud noise a schedule is better, if allowed."""
    is_faint = facts.error_ratio < RATE_FACTOR**2
    return (is_faint or "schedule" not in facts.experiment.chosen) and facts.is_held_by_noise


def much_higher_rate(facts: Facts) -> Iterator[Experiment]:
    """Raises a rate that is far below the natural one."""
    is_meant_to_be_low = needs_decay(facts.experiment) and not facts.experiment.has_constant_rate
    if facts.settings.matters("lr") and not (facts.was_cut_short or is_meant_to_be_low):
        natural = rates.natural_rate(facts.experiment)
        if facts.stated_rate <= natural / RATE_FACTOR:
            yield _with_rate(facts, natural)


def higher_rate(facts: Facts) -> Iterator[Experiment]:
    """Raises the rate of a run that only ever goes downhill."""
    is_smooth = facts.is_noisy or not facts.is_restless
    if facts.settings.matters("lr") and is_smooth and not (facts.is_worse or facts.is_bouncing):
        rate = RATE_FACTOR * 1.25 * facts.stated_rate
        if is_newton_like(facts.experiment):
            rate = min(rate, 1, facts.experiment.batches.size / 3 if facts.is_noisy else 1)
        elif facts.experiment.is_quadratic or not facts.objective.fit:
            rate = min(rate, _optimal_rate(facts))
        if rates.round_down(rate) > facts.stated_rate:
            yield _with_rate(facts, rate)


def more_epochs(facts: Facts) -> Iterator[Experiment]:
    if facts.is_improving and not facts.was_cut_short and facts.last_rate <= facts.limit:
        yield configure.with_epochs(facts.as_run, rates.round_up(3 * facts.settings.epochs))


def less_momentum(facts: Facts) -> Iterator[Experiment]:
    if facts.experiment.momentum > 0.1 and facts.goes_uphill:
        yield facts.experiment.trial(momentum=round(facts.experiment.momentum / 2, 1))


def more_momentum(facts: Facts) -> Iterator[Experiment]:
    has_little = 0 < facts.experiment.momentum < HIGH_MOMENTUM
    if has_little and facts.condition > THIN and not facts.is_noisy:
        yield facts.experiment.trial(momentum=HIGH_MOMENTUM)


def _would_gain_from_decay(facts: Facts) -> bool:
    """Whether its steps must be long at first, or would not shrink by themselves at the end."""
    experiment = facts.experiment
    if experiment.searches or not experiment.settings.matters("lr"):
        return facts.is_noisy
    has_bounded_slope = bool(facts.objective.fit) and not experiment.row_loss.is_quadratic
    return (
        facts.is_noisy or facts.meets_kink or experiment.optimizer.is_adaptive or has_bounded_slope
    )


def decay_rate(facts: Facts) -> Iterator[Experiment]:
    """Gives the run a rate that starts high and falls."""
    if _would_gain_from_decay(facts):
        experiment = facts.experiment.trial(**CONSTANT_RATE)
        if not experiment.settings.matters("lr"):
            experiment = experiment.trial(line_search="backtracking")
        if facts.is_noisy and {"scaling", "weight_decay"} <= experiment.chosen:
            # Every pull on the fit, and every thin direction, costs many more steps among noise.
            experiment = configure.rescaled(experiment, plainest_scaling(experiment, ROUND_BOWL))
            if facts.settings.matters("weight_decay"):
                experiment = experiment.trial(weight_decay=0.0)
        yield experiment.trial(**rates.decaying_rate(experiment))


def slow_the_decay(facts: Facts) -> Iterator[Experiment]:
    """Lets a rate that has all but gone fall more slowly, as far as a trial can afford.

    The factors here have no theory behind them. They did best on the problems in tests/problems.py.
    """
    s, valley = facts.settings, facts.valley
    is_spent = s.schedule == "exponential" and facts.share_of_rate_left < SPENT
    if not (is_spent and valley and _would_gain_from_decay(facts)) or facts.is_worse:
        return
    # The run froze after about this many factors of e, and a slower one will take as many.
    moving = np.flatnonzero(facts.costs - valley.cost > 2 * facts.gap)
    frozen_at = (moving[-1] + 1) / len(facts.costs) * facts.run.steps if len(moving) else 0
    e_folds = max(1.25 * frozen_at * s.decay + 1, 6)
    allowance = work.LONGEST_TRIAL * work.budget_for(facts.experiment)
    longest = min(allowance * facts.run.steps / work.of_run(facts.run), work.MOST_STEPS)
    decay = rates.round_down(s.decay / np.clip(facts.error_ratio**0.6, 3, 30))
    if decay < 2.5 * e_folds / longest:
        decay = significant(e_folds / longest, 2)
    if decay < s.decay / 1.3:
        # Noise needs a lower rate as well as more time, and a long way needs only more time.
        is_on_its_way = facts.error_ratio > FAR_FROM_DONE
        lr = s.lr if is_on_its_way else rates.round_down(1.5 * s.lr * sqrt(decay / s.decay))
        yield facts.experiment.trial(lr=lr, decay=decay)


def remove_noise(facts: Facts) -> Iterator[Experiment]:
    """Takes full batches for as many steps, or switches a function's gradient noise off."""
    if facts.settings.gradient_noise:
        yield facts.experiment.trial(gradient_noise=0.0)
    elif facts.is_noisy:
        full = without_noise(facts.experiment, min(facts.experiment.steps, work.MOST_STEPS))
        yield (
            retuned(full)
            if "lr" in full.chosen
            else full.trial(lr=significant(full.settings.lr, 6))
        )


def average_hessian(facts: Facts) -> Iterator[Experiment]:
    if facts.settings.matters("hessian") and facts.settings.hessian == "exact":
        yield retuned(facts.experiment, hessian="averaged")


def round_the_bowl(facts: Facts) -> Iterator[Experiment]:
    """Scales the features even though the valley is not very thin."""
    yield from _scaled_to(facts, ROUND_BOWL)


def round_a_noisy_bowl(facts: Facts) -> Iterator[Experiment]:
    """Rescales, or changes the method, where batch noise makes even a slightly thin valley slow."""
    if facts.is_noisy and facts.condition > ROUND_BOWL and not facts.is_worse:
        yield from round_the_bowl(facts)
        thinnest = THIN if facts.experiment.is_quadratic else THIN / 10  # quadratics run faster
        if facts.experiment.has_penalty and facts.condition > thinnest:
            yield from use_curvature(facts)


def use_curvature(facts: Facts) -> Iterator[Experiment]:
    """Changes to a method that is not slowed by a thin or a flat valley."""
    can_scale = facts.settings.applies("scaling") and not facts.experiment.has_penalty
    if not (can_scale and facts.experiment.has_squares) and facts.has_optimum:
        for method in methods_for_a_thin_valley(facts.experiment):
            yield retuned(facts.experiment, **method)


def give_up_true_zeros(facts: Facts) -> Iterator[Experiment]:
    """Changes a lasso run in a very thin valley to Newton's method.

    Its weights then come near zero without reaching it, so this is a fix but never a default.
    """
    if facts.settings.l1 and facts.settings.applies("scaling") and facts.condition > THIN:
        yield retuned(facts.experiment, optimizer="newton", line_search="none", hessian="averaged")


def use_plain_descent(facts: Facts) -> Iterator[Experiment]:
    if not (facts.has_plain_steps and follows_its_rate(facts.experiment)) or facts.meets_kink:
        method = PLAIN_DESCENT | {"optimizer": "proximal" if facts.settings.l1 else "sgd"}
        yield retuned(facts.experiment, **method)


# In the order to try them: those for a particular obstacle, then the rate and the length of the
# run, and last of all other batches or another method.
REMEDIES: tuple[Remedy, ...] = (
    add_penalty,
    add_line_search,
    move_start,
    mend_difference,
    drop_weight_decay,
    rescale,
    drop_line_search,
    round_a_noisy_bowl,
    slow_the_decay,
    steady_rate,
    much_higher_rate,
    more_epochs,
    lower_rate,
    round_the_bowl,
    more_momentum,
    decay_rate,
    higher_rate,
    less_momentum,
    remove_noise,
    average_hessian,
    use_curvature,
    use_plain_descent,
)
# Those that only tune the rate and the length of the run.
TUNING = (
    slow_the_decay,
    steady_rate,
    much_higher_rate,
    more_epochs,
    lower_rate,
    decay_rate,
    higher_rate,
    round_a_noisy_bowl,
)
