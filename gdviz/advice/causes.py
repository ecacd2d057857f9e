"""Why a run has not converged. Fits and functions share these causes.

A cause is a test of the run's facts, a sentence and a remedy. It is named only if the test holds
and the remedy, when tried, helps. The numbers in a sentence come from explain/quoted_numbers.py.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from gdviz.advice import remedies, work
from gdviz.advice.facts import (
    NEWTONS_LIMIT,
    Facts,
    follows_its_rate,
    is_newton_like,
    is_undamped_newton,
)
from gdviz.advice.remedies import Remedy, with_suitable_rate
from gdviz.advice.search import Goal, try_out
from gdviz.advice.valley import THIN_VALLEY, condition
from gdviz.engine.experiment import stability
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.objectives import geometry
from gdviz.engine.transforms import TRANSFORMS
from gdviz.i18n import N_
from gdviz.progress import finish

# Below this share of a parameter's size, rounding is the main error of a forward difference.
BEST_RELATIVE_DX = 1e-8
NARROW_VALLEY = 50  # a condition number from which a valley that cannot be rescaled is worth naming
TUNED_SETTINGS = {"lr", "epochs", "schedule", "decay"}  # those that gdviz tunes together
MOST_CANDIDATES = 6  # remedies that may fail before the search for a cause gives up
SHARE_OF_BUDGET = 1 / 15  # the share of a search's budget that each candidate gets
DECAYED_SHARE = 0.1  # a rate that has fallen below this share of itself has decayed
# After this many steps for each unit of the condition number, a run has had time to cross its
# valley.
STEPS_PER_CONDITION = 10
SCALING_GAIN = 10  # the factor by which scaling must cut the condition number to be the cure
STEEP_PER_PARAMETER = 10  # a curvature, for each parameter, that only unscaled features reach
LIMIT_TOLERANCE = 1e-6  # a rate within this share of the stability limit is not above it
NEAR_LIMIT = 0.9  # the share of the stability limit from which a rate counts as close to it
# An optimum is flat if its least curvature is below this share of that at the run's end.
FLAT_BOTTOM = 1e-3


@dataclass(frozen=True)
class Cause:
    """One reason why a run may not converge: its test, its explanation and its remedy."""

    holds: Callable[[Facts], object]
    sentence: str  # it follows the status and a colon
    remedy: Remedy


def _has_small_rate(facts: Facts) -> bool:
    """Whether the rate is far below the natural one."""
    return any(remedies.much_higher_rate(facts))


def _has_decayed(facts: Facts) -> bool:
    """Whether a schedule that the user set has cut the rate to almost nothing."""
    # With no schedule an exact search has no rate either, which would hide one that is too small.
    is_rate_to_blame = not facts.experiment.line_search.needs_rate and _has_small_rate(facts)
    return facts.share_of_rate_left < DECAYED_SHARE and not (
        "schedule" in facts.experiment.chosen or is_rate_to_blame
    )


def _is_thin(facts: Facts) -> bool:
    """Whether a thin valley slows the run. It does not slow Newton's method."""
    is_scale_free = is_newton_like(facts.experiment) and not facts.experiment.optimizer.moves_one
    has_had_time = facts.run.steps > STEPS_PER_CONDITION * facts.condition
    # An adaptive rule steps by about its rate whatever the slope, so a small rate is its own cause.
    is_rate_to_blame = facts.experiment.optimizer.is_adaptive and _has_small_rate(facts)
    return facts.condition > THIN_VALLEY and not (
        is_scale_free or has_had_time or is_rate_to_blame or facts.is_worse
    )


def _scaling_is_enough(facts: Facts) -> bool:
    """Whether standardising would remove most of the ill-conditioning."""
    # Once the features are centred, their sizes do not matter to coordinate descent.
    is_unaffected = facts.experiment.optimizer.moves_one and facts.settings.scaling != "none"
    if is_unaffected or not facts.settings.applies("scaling"):
        return False
    scaled = condition(facts.experiment.with_settings(scaling="standardize"))
    can_whiten = not (facts.experiment.has_penalty or facts.experiment.formula)
    return scaled <= min(facts.condition / SCALING_GAIN, THIN_VALLEY if can_whiten else np.inf)


def _are_collinear(facts: Facts) -> bool:
    """Whether the features are nearly collinear, whatever their sizes and any penalty."""
    # Squares have one output, so there may be fewer parameters. A random start fits any number.
    squares = {"loss": "half-mse", "l2": 0.0, "l1": 0.0, "init": "random"}
    plain = facts.experiment.with_settings(scaling="standardize", **squares)
    return not facts.experiment.formula and condition(plain) > THIN_VALLEY


def _scale_by(scaling: str) -> Remedy:
    """Makes a remedy that applies this scaling, even where that changes a penalised fit."""

    def remedy(facts: Facts) -> Iterator[Experiment]:
        yield with_suitable_rate(facts.experiment, scaling=scaling)

    return remedy


def _is_above_limit(facts: Facts, rate: float) -> bool:
    return rate > facts.limit * (1 + LIMIT_TOLERANCE)


def _grows_evenly(facts: Facts) -> bool:
    """Whether each step multiplies the error by the same factor."""
    return (
        stability.is_predictable(facts.experiment_as_run)
        and facts.experiment_as_run.has_constant_rate
        and not facts.is_noisy
    )


def _is_steep_from_scale(facts: Facts) -> bool:
    """Whether unscaled features are what makes the valley so steep."""
    # Standardised, no curvature exceeds twice the number of parameters.
    steep = STEEP_PER_PARAMETER * facts.objective.size
    is_steep = facts.valley is not None and facts.valley.steepest > steep
    return is_steep and facts.condition > THIN_VALLEY and _scaling_is_enough(facts)


def _has_too_small_batches(facts: Facts) -> bool:
    """Whether a mini-batch run gets worse at a rate at which full batches would be stable."""
    limit_on_all_rows = facts.full_batch_limit * facts.experiment.batch_share
    is_batched = not facts.experiment.batches.is_full
    return is_batched and facts.is_worse and facts.highest_rate <= limit_on_all_rows < np.inf


def _newton_heads_uphill(facts: Facts) -> bool:
    """Whether a Newton step that raised the cost pointed uphill, as opposed to going too far."""
    if not (is_undamped_newton(facts.experiment) and facts.last_uphill_step) or facts.is_noisy:
        return False
    before, after = facts.last_uphill_step
    return bool(facts.objective.sign * facts.objective.gradient(before) @ (after - before) > 0)


def _has_flat_bottom(facts: Facts) -> bool:
    """Whether a function curves far less at its optimum than where the run has got to."""
    if (
        facts.objective.fit
        or facts.valley is None
        or facts.valley.has_kink
        or facts.is_restless
        or _has_small_rate(facts)
    ):
        return False
    return (
        abs(facts.valley.curvatures[-1])
        < FLAT_BOTTOM * geometry.curvatures(facts.run.function, facts.end)[0]
    )


def _step_past_kink(facts: Facts) -> Iterator[Experiment]:
    """Tries a falling rate in place of the jammed search, and then a method that handles kinks."""
    yield from islice(remedies.decay_rate(facts), 1)
    yield from remedies.use_curvature(facts)


def _overshoots(facts: Facts) -> bool:
    """Whether steps whose length the rate sets make things worse, or end the run early."""
    climbs = facts.is_worse or facts.was_cut_short or (facts.goes_uphill and not facts.is_noisy)
    return follows_its_rate(facts.experiment) and climbs


def _is_jittery(facts: Facts) -> bool:
    """Whether noise keeps the run from settling.

    If gdviz tuned the rate, a lower one has already been tried in vain, so noise gets the blame.
    """
    is_misdirected = facts.goes_uphill and not follows_its_rate(facts.experiment)
    is_tuned = "lr" in facts.experiment.chosen and (
        facts.condition <= THIN_VALLEY or is_newton_like(facts.experiment)
    )
    if facts.experiment.formula:  # far from a formula's optimum, much else can slow a run
        return facts.is_held_by_noise
    return facts.is_noisy and (is_tuned or is_misdirected or facts.is_held_by_noise)


# The causes, in the order in which they are tested. In each test, f is the run's Facts.
# fmt: off
CAUSES = {
    "difference-rounded": Cause(
        lambda f: f.has_inaccurate_difference
        and f.settings.dx < BEST_RELATIVE_DX * max(np.abs(f.end).max(), 1),
        N_("dx = {dx} is so small that rounding swamps the forward difference."),
        remedies.correct_difference),
    "difference": Cause(
        lambda f: f.has_inaccurate_difference,
        N_("a forward difference with dx = {dx} is far off the true slope, and leads descent astray."),
        remedies.correct_difference),
    "above-limit-parameters": Cause(
        lambda f: f.experiment.formula and _is_above_limit(f, f.last_rate)
        and _is_steep_from_scale(f),
        N_("rate {lr} is above the limit {limit}. The limit is so low because the curve is far more "
           "sensitive to some parameters than to others (condition number {condition})."),
        _scale_by("standardize")),
    "above-limit-scaling": Cause(
        lambda f: _is_above_limit(f, f.last_rate) and _is_steep_from_scale(f),
        N_("rate {lr} is above the limit {limit}. The limit is so low because the features are "
           "badly scaled (condition number {condition})."),
        _scale_by("standardize")),
    "above-limit": Cause(
        lambda f: _is_above_limit(f, f.last_rate) and _grows_evenly(f),
        N_("rate {lr} is above the limit {limit}, so each step overshoots and multiplies the error "
           "across the valley by {growth}."),
        remedies.lower_rate),
    "small-batches": Cause(
        _has_too_small_batches,
        N_("batches of {batch} are too small for rate {lr}. All rows together are stable up to "
           "{full_limit}, but a few rows alone can be far steeper, and those steps overshoot."),
        remedies.remove_noise),
    "hops": Cause(
        lambda f: f.hops and follows_its_rate(f.experiment),
        N_("at rate {lr} the steps are so long that they hop from one valley to another."),
        remedies.lower_rate),
    "above-local-limit": Cause(
        lambda f: _is_above_limit(f, f.last_rate),
        N_("rate {lr} is above the limit {limit} that the curvature at the optimum allows, so the "
           "steps overshoot it."),
        remedies.lower_rate),
    "was-above-limit": Cause(
        lambda f: _is_above_limit(f, f.highest_rate) and f.costs.max() > f.first_cost,
        N_("the rate has been as high as {top_lr}, above the limit {limit}, and those steps overshot."),
        remedies.lower_rate),
    "newton-climbs": Cause(
        _newton_heads_uphill,
        N_("where the surface curves the wrong way, Newton's step aims at a top or a saddle, and "
           "makes things worse."),
        remedies.safeguard_newton),
    "newton-rate": Cause(
        lambda f: is_undamped_newton(f.experiment) and f.last_rate >= NEWTONS_LIMIT,
        N_("rate {lr} is at least twice Newton's whole step, so each step ends as far beyond the "
           "centre as it began before it, or further."),
        remedies.lower_rate),
    "newton-overshoots": Cause(
        lambda f: is_undamped_newton(f.experiment) and not f.is_noisy and f.last_uphill_step,
        N_("the centre that Newton's step aims at lies far beyond the best point on its way, and "
           "nothing checks the step."),
        remedies.safeguard_newton),
    "weight-decay": Cause(
        lambda f: remedies.pull_of_weight_decay(f.experiment) > 1,
        N_("weight decay pulls every parameter towards zero, about as hard as Adam's steps can push "
           "it out, or harder."),
        remedies.drop_weight_decay),
    "decayed": Cause(
        _has_decayed,
        N_("the schedule has cut the rate to {last_lr}, too early."),
        remedies.steady_rate),
    **{name: Cause(lambda f: not f.is_worse, kind.hindrance, remedies.switching_off(kind))
       for name, kind in TRANSFORMS.items() if kind.hindrance},
    "unlike-parameters": Cause(
        lambda f: f.experiment.formula and _is_thin(f) and _scaling_is_enough(f),
        N_("the curve is far more sensitive to some parameters than to others (condition number "
           "{condition}), so descent crawls along a thin valley."),
        _scale_by("standardize")),
    "penalty-unscaled": Cause(
        lambda f: f.experiment.has_penalty and _is_thin(f) and _scaling_is_enough(f),
        N_("the features are badly scaled (condition number {condition}), so descent crawls along a "
           "thin valley. Standardising is usual with a penalty, but changes the answer: the penalty "
           "then holds back every feature alike, whatever its units."),
        _scale_by("standardize")),
    "badly-scaled": Cause(
        lambda f: _is_thin(f) and _scaling_is_enough(f),
        N_("the features are badly scaled (condition number {condition}), so descent crawls along a "
           "thin valley."),
        _scale_by("standardize")),
    "collinear": Cause(
        lambda f: _is_thin(f) and _are_collinear(f),
        N_("the features are nearly collinear (condition number {condition}), so descent crawls "
           "along a thin valley that standardising cannot round."),
        _scale_by("whiten")),
    "stiff-penalty": Cause(
        lambda f: _is_thin(f) and f.valley and f.settings.l2 > f.valley.steepest / 2,
        N_("the L2 penalty curves far more sharply than the rest of the loss (condition number "
           "{condition}), so a rate that is safe for the weights barely moves the bias."),
        remedies.use_curvature),
    "stalled-at-kink": Cause(
        lambda f: f.experiment.searches and f.meets_kink and (f.has_stalled or not f.is_noisy),
        N_("the line search is held up at a kink, where the slope jumps, and hardly any step "
           "along the gradient goes downhill."),
        _step_past_kink),
    "batch-aimed": Cause(
        lambda f: not f.experiment.batches.is_full and not follows_its_rate(f.experiment)
        and _is_jittery(f),
        N_("each step is aimed by its own batch of {batch}, and no two agree."),
        remedies.remove_noise),
    "batch-noise": Cause(
        lambda f: not f.experiment.batches.is_full and _is_jittery(f),
        N_("each batch of {batch} pulls its own way, and at rate {lr} that noise keeps the "
           "parameters from settling."),
        remedies.remove_noise),
    "gradient-noise": Cause(
        lambda f: f.settings.gradient_noise,
        N_("the noise on the gradient keeps the steps from settling."),
        remedies.remove_noise),
    "kink": Cause(
        lambda f: f.meets_kink and f.is_bouncing and not f.is_worse,
        N_("the steps keep crossing a kink. The slope does not shrink towards a kink, so neither do "
           "they, until the rate falls."),
        remedies.decay_rate),
    "fixed-steps": Cause(
        lambda f: f.experiment.optimizer.is_adaptive and f.is_bouncing and f.surrounds_optimum,
        N_("at rate {lr} the steps do not shrink enough near the optimum, so they keep crossing it."),
        remedies.decay_rate),
    "near-limit": Cause(
        lambda f: f.zigzags and not f.is_noisy and f.last_rate / f.limit > NEAR_LIMIT,
        N_("rate {lr} is so close to the limit {limit} that the steps zigzag, and settle slowly if "
           "at all."),
        remedies.lower_rate),
    "swings": Cause(
        lambda f: f.experiment.momentum and f.goes_uphill and not f.is_noisy,
        N_("momentum carries the steps past the lowest point, and they are still swinging back and "
           "forth."),
        remedies.change_momentum),
    "large-rate": Cause(
        _overshoots,
        N_("rate {lr} is too large, so the steps overshoot."),
        remedies.lower_rate),
    "warming-up": Cause(
        lambda f: 2 * f.run.steps < f.settings.warmup,
        N_("the run ends early in its warm-up, at a rate of only {warm_lr}."),
        remedies.steady_rate),
    "flat-bottom": Cause(
        _has_flat_bottom,
        N_("the optimum at {bottom} has a flat bottom, with no curvature, so the steps shrink faster "
           "than the way that is left."),
        remedies.use_curvature),
    "small-rate": Cause(
        lambda f: f.settings.matters("lr"),
        N_("rate {lr} is too small to arrive in time."),
        remedies.much_higher_rate),
    "thin-valley": Cause(
        lambda f: not is_newton_like(f.experiment) and not f.is_worse
        and (f.condition > THIN_VALLEY or (f.experiment.formula and f.condition > NARROW_VALLEY)),
        N_("the surface curves {condition} times as sharply across the valley as along it, so any "
           "step that is safe across it crawls along it."),
        remedies.use_curvature),
    "few-epochs": Cause(
        lambda f: f.objective.fit,
        N_("too few epochs."),
        remedies.more_epochs),
    "few-steps": Cause(
        lambda f: not f.objective.fit,
        N_("too few steps."),
        remedies.more_epochs),
}
# fmt: on


def cause_of(facts: Facts) -> str | None:
    """Returns the key of the first cause that holds and whose remedy helps, or None."""
    run = work.run_for_candidates(facts.run)
    # A remedy is tried with the run's own rate and length. If gdviz tuned those it tunes them
    # again, and a run that has stopped making headway can fairly be set against a longer one.
    chosen = facts.experiment.chosen
    may_change = chosen & TUNED_SETTINGS if "lr" in chosen else frozenset()
    if facts.was_cut_short or facts.is_at_a_standstill or facts.is_bouncing:
        may_change |= {"epochs"}
    before = Facts(replace(run, experiment=replace(run.experiment, chosen=may_change)))
    failed: set[Experiment] = set()
    for name, cause in CAUSES.items():
        if not cause.holds(facts):
            continue
        for remedied in islice(cause.remedy(before), 2):
            if remedied not in failed and _helps(before, remedied):
                return name
            failed.add(remedied)
            if len(failed) == MOST_CANDIDATES:
                return None
    return None


def _helps(before: Facts, remedied: Experiment) -> bool:
    """Whether the remedied run settles, stops getting worse, or has less than half as far to go."""
    after = finish(try_out(remedied, Goal(), SHARE_OF_BUDGET * work.budget_for(remedied)))
    if Goal().is_met(after):
        return True
    if after.is_worse or before.is_worse:
        return not (after.is_worse or after.was_cut_short)
    # The candidate may run far fewer steps, so it is also compared with the original at that step.
    epochs = before.experiment.batches.epochs_for(after.run.steps)
    is_shorter = 0 < epochs < before.run.steps // before.experiment.batches.per_epoch
    baselines = [before, Facts(before.run.first_epochs(epochs))] if is_shorter else [before]
    return any(
        after.share_to_go < baseline.share_to_go / 2 or after.error_ratio < baseline.error_ratio / 2
        for baseline in baselines
    )
