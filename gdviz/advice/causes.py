"""Why a run has not converged. Fits and functions share these causes.

A cause is a test of the run's facts, a sentence and a remedy. It is named only if the test holds
and the remedy, when tried, helps. The figures in a sentence come from explain/quoted_numbers.py.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from gdviz.advice import cost, remedies
from gdviz.advice.facts import (
    NEWTONS_LIMIT,
    Facts,
    follows_its_rate,
    is_bare_newton,
    is_newton_like,
)
from gdviz.advice.remedies import Remedy, retuned
from gdviz.advice.search import Goal, try_out
from gdviz.advice.valley import THIN, condition
from gdviz.engine.experiment import stability
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.objectives import geometry
from gdviz.i18n import N_
from gdviz.progress import finish

BEST_DX = 1e-8  # of a parameter's size; below it, rounding is the larger error
NARROW = 50  # a condition number from which a valley that cannot be rescaled is worth naming
TUNED = {"lr", "epochs", "schedule", "decay"}
MOST_TRIALS = 6
SHARE_OF_BUDGET = 1 / 15  # for each of them


@dataclass(frozen=True)
class Cause:
    holds: Callable[[Facts], object]
    sentence: str  # it follows the status and a colon
    remedy: Remedy


def _has_small_rate(f: Facts) -> bool:
    return any(remedies.much_higher_rate(f))


def _has_decayed(f: Facts) -> bool:
    """Whether the user's schedule has all but spent the rate."""
    # With no schedule an exact search has no rate either, which would hide one that is too small.
    is_rate_to_blame = not f.experiment.line_search.needs_rate and _has_small_rate(f)
    return f.share_of_rate_left < 0.1 and not (
        "schedule" in f.experiment.chosen or is_rate_to_blame
    )


def _is_thin(f: Facts) -> bool:
    """Whether a thin valley slows the run. It does not slow Newton's method."""
    is_scale_free = is_newton_like(f.experiment) and not f.experiment.optimizer.moves_one
    has_had_time = f.run.steps > 10 * f.condition
    # An adaptive rule steps by about its rate whatever the slope, so a small rate is its own cause.
    is_rate_to_blame = f.experiment.optimizer.is_adaptive and _has_small_rate(f)
    return f.condition > THIN and not (
        is_scale_free or has_had_time or is_rate_to_blame or f.is_worse
    )


def _scaling_is_enough(f: Facts) -> bool:
    """Whether standardising would take most of the thinness out of the valley."""
    # Once the features are centred, their sizes do not matter to coordinate descent.
    is_unaffected = f.experiment.optimizer.moves_one and f.settings.scaling != "none"
    if is_unaffected or not f.settings.applies("scaling"):
        return False
    scaled = condition(f.experiment.with_settings(scaling="standardize"))
    can_whiten = not (f.experiment.has_penalty or f.experiment.formula)
    return scaled <= min(f.condition / 10, THIN if can_whiten else np.inf)


def _are_collinear(f: Facts) -> bool:
    """Whether the features are nearly collinear, whatever their sizes and any penalty."""
    plain = f.experiment.with_settings(scaling="standardize", loss="half-mse", l2=0.0, l1=0.0)
    return not f.experiment.formula and condition(plain) > THIN


def _scale_by(scaling: str) -> Remedy:
    """A remedy that scales the features in this way, even where that changes a penalised fit."""

    def remedy(f: Facts) -> Iterator[Experiment]:
        yield retuned(f.experiment, scaling=scaling)

    return remedy


def _is_above_limit(f: Facts, rate: float) -> bool:
    return rate > f.limit * (1 + 1e-6)


def _grows_evenly(f: Facts) -> bool:
    """Whether each step multiplies the error by the same factor."""
    return stability.is_predictable(f.as_run) and f.as_run.has_constant_rate and not f.is_noisy


def _is_steep_from_scale(f: Facts) -> bool:
    """Whether unscaled features are what makes the valley so steep."""
    # Standardised, no curvature exceeds twice the number of parameters.
    is_steep = f.valley is not None and f.valley.steepest > 10 * f.objective.size
    return is_steep and f.condition > THIN and _scaling_is_enough(f)


def _has_too_small_batches(f: Facts) -> bool:
    """Whether it gets worse at a rate at which all the rows together would be stable."""
    limit_on_all_rows = f.full_batch_limit * f.experiment.batch_share
    is_batched = not f.experiment.batches.is_full
    return is_batched and f.is_worse and f.highest_rate <= limit_on_all_rows < np.inf


def _sets_off_uphill(f: Facts) -> bool:
    if not (is_bare_newton(f.experiment) and f.last_uphill_step) or f.is_noisy:
        return False
    before, after = f.last_uphill_step
    return bool(f.objective.sign * f.objective.gradient(before) @ (after - before) > 0)


def _has_flat_bottom(f: Facts) -> bool:
    """Whether a function curves far less at its optimum than where the run has got to."""
    if (
        f.objective.fit
        or f.valley is None
        or f.valley.has_kink
        or f.is_restless
        or _has_small_rate(f)
    ):
        return False
    return abs(f.valley.curvatures[-1]) < 1e-3 * geometry.curvatures(f.run.function, f.end)[0]


def _step_past_kink(f: Facts) -> Iterator[Experiment]:
    """Tries a falling rate in place of the jammed search, and then a method that handles kinks."""
    yield from islice(remedies.decay_rate(f), 1)
    yield from remedies.use_curvature(f)


def _overshoots(f: Facts) -> bool:
    climbs = f.is_worse or f.was_cut_short or (f.goes_uphill and not f.is_noisy)
    return follows_its_rate(f.experiment) and climbs


def _is_jittery(f: Facts) -> bool:
    """Whether noise keeps it moving. If gdviz tuned the rate, a lower one has been tried in vain."""
    is_aimed_astray = f.goes_uphill and not follows_its_rate(f.experiment)
    is_tuned = "lr" in f.experiment.chosen and (f.condition <= THIN or is_newton_like(f.experiment))
    if f.experiment.formula:  # far from its optimum, much else can hold it up
        return f.is_held_by_noise
    return f.is_noisy and (is_tuned or is_aimed_astray or f.is_held_by_noise)


# fmt: off
CAUSES = {
    "difference-rounded": Cause(
        lambda f: f.has_false_slope and f.settings.dx < BEST_DX * max(np.abs(f.end).max(), 1),
        N_("dx = {dx} is so small that rounding swamps the forward difference."),
        remedies.mend_difference),
    "difference": Cause(
        lambda f: f.has_false_slope,
        N_("a forward difference with dx = {dx} is far off the true slope, and leads descent astray."),
        remedies.mend_difference),
    "above-limit-parameters": Cause(
        lambda f: f.experiment.formula and _is_above_limit(f, f.last_rate) and _is_steep_from_scale(f),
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
        _sets_off_uphill,
        N_("where the surface curves the wrong way, Newton's step aims at a top or a saddle, and "
           "makes things worse."),
        remedies.safeguard_newton),
    "newton-rate": Cause(
        lambda f: is_bare_newton(f.experiment) and f.last_rate >= NEWTONS_LIMIT,
        N_("rate {lr} is at least twice Newton's whole step, so each step ends as far beyond the "
           "centre as it began before it, or further."),
        remedies.lower_rate),
    "newton-overshoots": Cause(
        lambda f: is_bare_newton(f.experiment) and not f.is_noisy and f.last_uphill_step,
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
        lambda f: not f.experiment.batches.is_full and not follows_its_rate(f.experiment) and _is_jittery(f),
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
        lambda f: f.zigzags and not f.is_noisy and f.last_rate / f.limit > 0.9,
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
        and (f.condition > THIN or (f.experiment.formula and f.condition > NARROW)),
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
    """The first cause that holds and whose remedy helps, or None."""
    run = cost.run_to_try_on(facts.run)
    # A remedy is tried with the run's own rate and length. If gdviz tuned those it tunes them
    # again, and a run that has stopped making headway can fairly be set against a longer one.
    is_open = facts.experiment.chosen & TUNED if "lr" in facts.experiment.chosen else frozenset()
    if facts.was_cut_short or facts.is_at_a_standstill or facts.is_bouncing:
        is_open |= {"epochs"}
    tried_on = Facts(replace(run, experiment=replace(run.experiment, chosen=is_open)))
    has_failed: set[Experiment] = set()
    for name, cause in CAUSES.items():
        for remedied in islice(cause.remedy(tried_on), 2) if cause.holds(facts) else ():
            if remedied not in has_failed and _helps(tried_on, remedied):
                return name
            has_failed.add(remedied)
            if len(has_failed) == MOST_TRIALS:
                return None
    return None


def _helps(before: Facts, remedied: Experiment) -> bool:
    """Whether the remedied run settles, stops getting worse, or has less than half as far to go."""
    after = finish(try_out(remedied, Goal(), SHARE_OF_BUDGET * cost.budget_for(remedied)))
    if Goal().is_met(after):
        return True
    if after.is_worse or before.is_worse:
        return not (after.is_worse or after.was_cut_short)
    # A trial is far shorter than some runs, so it is also held against as many of their steps.
    epochs = before.experiment.batches.epochs_for(after.run.steps)
    is_shorter = 0 < epochs < before.run.steps // before.experiment.batches.per_epoch
    rivals = [before, Facts(before.run.first_epochs(epochs))] if is_shorter else [before]
    return any(
        after.share_to_go < rival.share_to_go / 2 or after.error_ratio < rival.error_ratio / 2
        for rival in rivals
    )
