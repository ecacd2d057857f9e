"""The changes of settings that can help a run.

A remedy takes the facts of a run and yields the candidates to try, which are experiments. It yields
none where it does not apply.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np

from gdviz.advice import rates, starts, work
from gdviz.advice.convergence import is_noisy
from gdviz.advice.facts import Facts, is_newton_like, without_noise
from gdviz.advice.valley import THIN_VALLEY, condition, valley_of
from gdviz.engine.declarations import Family, Transform
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.configure import CONSTANT_RATE
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.numerics import significant
from gdviz.engine.transforms import TRANSFORMS

Remedy = Callable[[Facts], Iterator[Experiment]]

SMALL_PENALTY = 0.01  # enough to give separable classes an optimum
ACCURATE_DX = 1e-6  # replaces a dx with which a forward difference misleads
RATE_FACTOR = 4  # the usual cut of a rate; one this far below the natural rate is too low
ROUND_BOWL = 10  # a condition number that no scaling would improve by much
GENTLE_PULL = 0.05  # a pull of weight decay that Adam's steps overcome easily
SPENT_RATE_SHARE = 0.05  # with less than this share of its rate left, a run has all but frozen
FAINT_NOISE = 16  # an error ratio that a lower rate can bring down to 1
NEARLY_THERE = 1e-3  # a run is nearly there with this share of the way down left
HIGH_MOMENTUM = 0.99  # for a run that crawls along a thin valley
SVRG_INTERVAL = 20  # steps, unless an epoch has fewer
SAFE_SHARE = 0.9  # the fastest rate is kept to this share of the stability limit
CLEARLY_ABOVE = 1.2  # a rate this many times the natural one is lowered straight to it
RAISE_FACTOR = 5  # the most by which a slow run's rate is raised at a time
LENGTHEN_FACTOR = 3  # the least by which an improving run is lengthened


def with_suitable_rate(experiment: Experiment, **changes: Any) -> Experiment:
    """Returns the experiment with these changes, and a rate and schedule that suit them.

    It is for changes, such as another optimiser or scaling, that give the rate a new meaning.
    """
    scaling = changes.pop("scaling", experiment.settings.scaling)
    experiment = configure.rescaled(experiment, scaling).with_settings(**changes)
    if "schedule" in experiment.chosen:
        if needs_decay(experiment):
            return rates.with_decay(experiment)
        experiment = experiment.with_settings(**CONSTANT_RATE)
    has_rate = experiment.settings.matters("lr")
    return experiment.with_settings(lr=rates.natural_rate(experiment)) if has_rate else experiment


def needs_decay(experiment: Experiment) -> bool:
    """Whether the rate has to fall, because the steps cannot shrink by themselves.

    That is so at a kink, and when a noisy gradient aims a rule that uses curvature.
    """
    if is_noisy(experiment) and experiment.optimizer.family is Family.CURVATURE:
        return True
    valley = valley_of(experiment)
    return valley is not None and valley.has_kink and not experiment.searches


def plainest_scaling(experiment: Experiment, thinnest: float, as_if_penalised: bool = False) -> str:
    """Returns the simplest scaling that brings the condition number down to `thinnest`.

    The experiment's own scaling is kept if it is enough. Under a penalty, any scaling but centring
    would change the problem, so it goes no further than that.
    """
    own = experiment.settings.scaling
    if not experiment.settings.applies("scaling") or condition(experiment) <= thinnest:
        return own
    if experiment.formula:  # its penalty is on its own parameters, however they are scaled
        scaled = condition(experiment.with_settings(scaling="standardize"))
        return "standardize" if scaled < condition(experiment) / 2 or scaled == np.inf else own
    if experiment.has_penalty or as_if_penalised:
        return "center" if own == "none" and experiment.settings.bias else own
    is_enough = condition(experiment.with_settings(scaling="standardize")) <= thinnest
    return "standardize" if is_enough else "whiten"


def method_for_a_thin_valley(experiment: Experiment) -> dict[str, Any]:
    """Returns the settings of an optimiser that badly scaled features do not slow."""
    # Along a shift of several outputs the lasso has no curvature, so Newton's method would stop
    # there and coordinate descent would crawl.
    if experiment.formula or (experiment.settings.l1 and experiment.layout.outputs > 1):
        return {"optimizer": "bfgs", "line_search": "backtracking"}
    # A batch's own Hessian misleads, and that of a loss with straight parts can be zero.
    is_curved = not experiment.row_loss.has_straight_parts
    hessian = "exact" if is_curved and not is_noisy(experiment) else "averaged"
    # Only coordinate descent lands on the lasso's zeros. Without any, Newton's method is faster.
    if experiment.settings.l1 and not experiment.model.reference_near(experiment.start).all():
        return {"optimizer": "coordinate", "hessian": hessian}
    is_smooth = not (is_noisy(experiment) or experiment.row_loss.has_kink())
    search = "backtracking" if is_smooth and not experiment.has_squares else "none"
    return {"optimizer": "newton", "line_search": search, "hessian": hessian}


def pull_of_weight_decay(experiment: Experiment) -> float:
    """How hard weight decay pulls on the largest parameter at the optimum.

    Above 1, Adam's steps cannot overcome it.
    """
    valley, s = valley_of(experiment), experiment.settings
    if not (valley and s.matters("weight_decay")):
        return 0.0
    return s.weight_decay * float(np.abs(valley.optimum).max())


def add_penalty(facts: Facts) -> Iterator[Experiment]:
    """Gives separable classes an optimum."""
    fit = facts.objective.fit
    if fit and fit.y_variance and not facts.has_optimum:
        penalised = facts.experiment.with_settings(l2=SMALL_PENALTY)
        # A penalty on whitened powers would keep every wiggle.
        is_fine = facts.settings.scaling != "whiten" and condition(penalised) <= THIN_VALLEY
        yield penalised if is_fine else with_suitable_rate(penalised, scaling="standardize")


def move_start(facts: Facts) -> Iterator[Experiment]:
    """Starts elsewhere, if the run's own start does not lead to the best optimum."""
    if "init" in facts.experiment.chosen and starts.misses_the_best(facts):
        for start in starts.leading_to_the_best(facts):
            yield facts.experiment.with_settings(init=start)
            yield with_suitable_rate(facts.experiment, init=start)


def correct_difference(facts: Facts) -> Iterator[Experiment]:
    """Replaces a misleading forward difference by one with a better dx, or by the true gradient."""
    if facts.has_inaccurate_difference:
        yield facts.experiment.with_settings(dx=ACCURATE_DX)
        yield facts.experiment.with_settings(gradient="exact")


def drop_weight_decay(facts: Facts) -> Iterator[Experiment]:
    """Switches off a weight decay that may be holding the run away from the optimum."""
    pull = pull_of_weight_decay(facts.experiment)
    if pull > GENTLE_PULL or (pull and facts.share_to_go < NEARLY_THERE):
        yield facts.experiment.with_settings(weight_decay=0.0)


def switching_off(kind: Transform) -> Remedy:
    """Makes the remedy that switches this transform off, and changes nothing else."""

    def remedy(facts: Facts) -> Iterator[Experiment]:
        if any(transform.kind is kind for transform in facts.experiment.transforms):
            yield facts.experiment.with_settings(**{kind.setting: 0.0})

    return remedy


def safeguard_newton(facts: Facts) -> Iterator[Experiment]:
    """Checks Newton-like steps with a line search, or aims them by a steadier Hessian."""
    if is_newton_like(facts.experiment) and facts.is_restless:
        if facts.settings.matters("line_search") and not facts.is_noisy:
            yield facts.experiment.with_settings(line_search="backtracking")
        if facts.settings.matters("hessian"):
            yield with_suitable_rate(facts.experiment, hessian="averaged")


def rescale(facts: Facts, thinnest: float = THIN_VALLEY) -> Iterator[Experiment]:
    """Scales the features, if that is needed to bring the condition number down to `thinnest`."""
    scaling = plainest_scaling(facts.experiment, thinnest)
    if scaling != facts.settings.scaling:
        yield with_suitable_rate(facts.experiment, scaling=scaling)


def rescale_further(facts: Facts) -> Iterator[Experiment]:
    """Scales the features even though the valley is not very thin."""
    yield from rescale(facts, ROUND_BOWL)


def steady_rate(facts: Facts) -> Iterator[Experiment]:
    """Takes away a schedule or a warm-up that holds the steps back."""
    has_to_fall = facts.share_to_go < NEARLY_THERE or needs_decay(facts.experiment)
    if facts.last_rate < facts.stated_rate / 2 and not (has_to_fall and facts.is_noisy):
        steady = facts.experiment.with_settings(**CONSTANT_RATE)
        is_too_high = facts.stated_rate > facts.limit
        yield steady.with_settings(
            lr=rates.natural_rate(steady) if is_too_high else facts.stated_rate
        )


def _with_rate(facts: Facts, rate: float) -> Experiment:
    """Returns the run's experiment with this rate, rounded down, and no later changes of rate."""
    return facts.experiment.with_settings(lr=rates.round_down(rate), rate_from=())


def _optimal_rate(facts: Facts) -> float:
    """The fastest rate in a bowl, 2/(λmax + λmin) for plain descent, kept below the limit."""
    return facts.full_batch_limit * min(1 / (1 + 1 / facts.condition), SAFE_SHARE)


def lower_rate(facts: Facts) -> Iterator[Experiment]:
    """Lowers the rate of a run whose steps look too long."""
    if not facts.settings.matters("lr"):
        return
    natural, rate = rates.natural_rate(facts.experiment), max(facts.highest_rate, facts.stated_rate)
    has_failed = facts.is_worse or facts.was_cut_short or facts.last_rate > facts.limit
    if not (has_failed or (facts.is_restless and (rate > natural or _would_calm_down(facts)))):
        return
    optimal = significant(_optimal_rate(facts), 2)
    if natural < optimal < rate and not facts.is_noisy:
        yield facts.experiment.with_settings(lr=optimal, rate_from=())
    yield _with_rate(facts, natural if rate > CLEARLY_ABOVE * natural else rate / RATE_FACTOR)
    if has_failed and facts.experiment.formula:  # its slopes may be far steeper on the way
        yield _with_rate(facts, min(natural, rate) / RATE_FACTOR**3)


def _would_calm_down(facts: Facts) -> bool:
    """Whether a rate below the natural one is the way to settle a restless run.

    Noise or an adaptive rule makes any run restless. Unless the noise is faint, a schedule is
    better.
    """
    always_bounces = facts.is_noisy or facts.experiment.optimizer.is_adaptive
    return not always_bounces or (facts.error_ratio < FAINT_NOISE and facts.is_held_by_noise)


def much_higher_rate(facts: Facts) -> Iterator[Experiment]:
    """Raises a rate that is far below the natural one."""
    is_meant_to_be_low = needs_decay(facts.experiment) and not facts.experiment.has_constant_rate
    if facts.settings.matters("lr") and not facts.was_cut_short:
        natural = rates.natural_rate(facts.experiment)
        if facts.stated_rate <= natural / RATE_FACTOR and not is_meant_to_be_low:
            yield _with_rate(facts, natural)


def higher_rate(facts: Facts) -> Iterator[Experiment]:
    """Raises the rate of a run that is getting closer, but too slowly."""
    is_calm = facts.is_noisy or not facts.is_restless
    if facts.settings.matters("lr") and is_calm and not (facts.is_worse or facts.is_bouncing):
        yield _with_rate(facts, min(RAISE_FACTOR * facts.stated_rate, _optimal_rate(facts)))


def more_epochs(facts: Facts) -> Iterator[Experiment]:
    """Lets a run that is still improving go on for as long as it needs."""
    if facts.is_improving and not facts.was_cut_short and facts.last_rate <= facts.limit:
        longer = configure.with_epochs(
            facts.experiment_as_run, rates.round_up(LENGTHEN_FACTOR * facts.settings.epochs)
        )
        yield replace(longer, chosen=longer.chosen | {"epochs"})


def change_momentum(facts: Facts) -> Iterator[Experiment]:
    """Halves the momentum of a run that swings, or raises it for one that crawls along a valley."""
    momentum = facts.experiment.momentum
    if momentum and not facts.is_noisy and (facts.goes_uphill or facts.condition > THIN_VALLEY):
        other = round(momentum / 2, 1) if facts.goes_uphill else HIGH_MOMENTUM
        yield facts.experiment.with_settings(momentum=other)


def _gains_from_decay(facts: Facts) -> bool:
    """Whether a falling rate would help the run.

    It would if the steps do not shrink by themselves at the end, or must be very long at first.
    """
    experiment = facts.experiment
    has_bounded_slope = experiment.has_rows and experiment.row_loss.has_bounded_slope
    has_fixed_steps = experiment.optimizer.is_adaptive or has_bounded_slope
    return facts.is_noisy or facts.meets_kink or (has_fixed_steps and not experiment.searches)


def decay_rate(facts: Facts) -> Iterator[Experiment]:
    """Gives the run a rate that starts high and falls, and clears away what would defeat that."""
    experiment = facts.experiment
    if experiment.searches and not facts.is_noisy:  # a kink has jammed the search
        experiment = experiment.with_settings(optimizer="sgd", line_search="none")
    if facts.is_noisy and "scaling" in experiment.chosen:  # among noise, any valley is slow
        experiment = configure.rescaled(experiment, plainest_scaling(experiment, ROUND_BOWL))
    if _gains_from_decay(facts):
        decaying = rates.with_decay(experiment)
        yield decaying
        yield rates.with_slower_decay(decaying)


def slow_the_decay(facts: Facts) -> Iterator[Experiment]:
    """Lets a rate that has all but gone fall more slowly."""
    is_exponential = facts.settings.schedule == "exponential"
    is_spent = is_exponential and facts.share_of_rate_left < SPENT_RATE_SHARE
    if is_spent and _gains_from_decay(facts) and not facts.is_worse:
        yield rates.with_slower_decay(facts.experiment)


def remove_noise(facts: Facts) -> Iterator[Experiment]:
    """Takes full batches for as many steps, or switches a function's gradient noise off."""
    if facts.settings.gradient_noise:
        yield facts.experiment.with_settings(gradient_noise=0.0)
    elif facts.is_noisy:
        full = without_noise(facts.experiment, min(facts.experiment.steps, work.MOST_STEPS))
        yield with_suitable_rate(full) if "lr" in full.chosen else full
        yield rates.with_decay(full)  # some rules bounce even without noise


def reduce_variance(facts: Facts) -> Iterator[Experiment]:
    """Takes full batches, or else adds SVRG, where a falling rate has not calmed small batches."""
    experiment, batches = facts.experiment, facts.experiment.batches
    # A slower decay is the plainer cure, but its work grows as the root of the error that is left.
    is_faint = work.of_run(facts.run) * sqrt(facts.error_ratio) < work.BUDGET / 4
    if not (batches.is_full or experiment.has_constant_rate or is_faint):
        if "batch_size" in experiment.chosen:
            yield from remove_noise(facts)
        else:
            yield experiment.with_settings(svrg=min(batches.per_epoch, SVRG_INTERVAL))


def use_curvature(facts: Facts) -> Iterator[Experiment]:
    """Changes to a method that is not slowed by a thin or a flat valley."""
    can_scale = facts.settings.applies("scaling") and not facts.experiment.scaling_changes_the_fit
    if not (can_scale and facts.experiment.has_squares) and facts.has_optimum:
        yield with_suitable_rate(facts.experiment, **method_for_a_thin_valley(facts.experiment))


def use_plain_descent(facts: Facts) -> Iterator[Experiment]:
    """Changes to plain gradient descent or, under an L1 penalty, to its proximal form."""
    optimizer = "proximal" if facts.settings.l1 else "sgd"
    yield with_suitable_rate(facts.experiment, optimizer=optimizer, line_search="none")


# The remedies that tune the run's rate, momentum and length.
TUNING = (
    slow_the_decay,
    steady_rate,
    much_higher_rate,
    more_epochs,
    lower_rate,
    change_momentum,
    decay_rate,
    higher_rate,
)
# All remedies, in the order to try them: for a particular obstacle, tuning, then larger changes.
REMEDIES: tuple[Remedy, ...] = (
    add_penalty,
    safeguard_newton,
    move_start,
    correct_difference,
    drop_weight_decay,
    rescale,
    reduce_variance,
    *TUNING,
    *(switching_off(kind) for kind in TRANSFORMS.values() if kind.hindrance),
    rescale_further,
    remove_noise,
    use_curvature,
    use_plain_descent,
)
