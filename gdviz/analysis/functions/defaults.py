"""Chooses a function's start, rate, steps and domain, where they were left out."""

from collections.abc import Collection

import numpy as np

from gdviz.advice import geometry, stability
from gdviz.analysis import methods, trials, tuning
from gdviz.analysis.functions import race
from gdviz.analysis.functions.status import optimum_reached
from gdviz.analysis.status import status_of
from gdviz.analysis.trends import LOOK_AHEAD, without_autograd
from gdviz.analysis.trials import Search
from gdviz.engine import limits
from gdviz.engine.arrays import Array
from gdviz.engine.declaring import Family
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.functions import FUNCTIONS
from gdviz.engine.objectives.landscape import Landscape
from gdviz.engine.rounding import significant

BUDGET = 150_000  # work
FIRST_TRY = 500  # steps
LONGEST_RUN = 50_000  # steps
MARGIN = 0.1  # of the width, around what a widened domain has to hold


def suit_function(experiment: Experiment, given: Collection[str]) -> Experiment:
    s = experiment.settings
    if s.function in FUNCTIONS:
        return _suit_built_in(experiment, given)
    if "init" not in given:
        experiment = experiment.trial(init=_starts_that_move(experiment.landscape)[0])
    if "domain" in given and {"lr", "epochs"} <= set(given):
        return experiment
    bottom = geometry.bottom(experiment.landscape, experiment.start)
    framed = experiment if "domain" in given else _holding(experiment, experiment.start, bottom)
    if "init" not in given and geometry.is_plateau(framed.landscape, framed.start):
        framed = framed.trial(init=_starts_that_move(framed.landscape)[0])
    first_choice = framed if "lr" in given else framed.trial(lr=tuning.natural_rate(framed))
    if "epochs" not in given:
        first_choice = first_choice.trial(epochs=20 if experiment.optimizer.search else 100)
    if bottom is not None and not {"lr", "weight_decay"} & set(given):
        first_choice = tuning.with_gentle_decay(first_choice, bottom)
    suited = first_choice if bottom is None else _settling(first_choice, given)
    if "domain" in given:
        return suited
    if "lr" in given and suited.steps > LOOK_AHEAD:  # too long to wait for
        return suited
    run = Run.of(without_autograd(suited).trial(epochs=min(suited.steps, race.MOST_STEPS)))
    with np.errstate(all="ignore"):
        reached = optimum_reached(run, suited.landscape) if run.ending == "complete" else None
    return _holding(suited, suited.start, reached)


def _suit_built_in(experiment: Experiment, given: Collection[str]) -> Experiment:
    s = experiment.settings
    known = FUNCTIONS[str(s.function)]
    is_plain = experiment.optimizer.family is Family.PLAIN
    lr = known.lr if is_plain else tuning.natural_rate(experiment)
    values = {
        "lr": lr,
        "epochs": min(known.epochs, 30) if experiment.optimizer.search else known.epochs,
    }
    experiment = experiment.trial(**{k: v for k, v in values.items() if k not in given})
    alterations = {"init", "schedule", "warmup", "rate_from", "gradient_noise"} & set(given)
    as_made = (
        s.optimizer == "sgd" and not experiment.searches and ("epochs" in given or not alterations)
    )
    if "lr" in given or (as_made and not s.maximize):
        return experiment
    if geometry.bottom(experiment.landscape, experiment.start) is None:
        return experiment
    return _settling(experiment, {*given, "init"}, least=min(known.epochs, FIRST_TRY))


def _settling(experiment: Experiment, given: Collection[str], least: int = 30) -> Experiment:
    """Settings near these with which the run comes to rest at an optimum, or else these."""
    if experiment.optimizer.search:
        least = tuning.fewest_steps(experiment)
        if not ({"init", "lr"} & set(given) or methods.is_bare_newton(experiment)):
            experiment = _clear_of_a_saddle(experiment)
    if "lr" not in given and methods.has_rate_to_tune(experiment):
        return trials.finish(trials.within(BUDGET, _search(experiment, given, least))) or experiment
    if "epochs" in given:
        return experiment
    most = 10_000 if experiment.searches else 2000
    search = trials.epochs_to_converge(experiment, most, least, or_local=True)
    epochs = trials.finish(trials.within(BUDGET, search))
    return experiment.trial(epochs=epochs or experiment.settings.epochs)


def _clear_of_a_saddle(experiment: Experiment) -> Experiment:
    """With the second start, where the first leads straight to a saddle."""
    run = Run.of(without_autograd(experiment).trial(epochs=min(experiment.steps, FIRST_TRY)))
    others = _starts_that_move(experiment.landscape)[1:]
    return experiment.trial(init=others[0]) if others and status_of(run) == "saddle" else experiment


def _search(experiment: Experiment, given: Collection[str], least: int) -> Search[Experiment]:
    function, s = experiment.landscape, experiment.settings
    most, first_try = race.MOST_STEPS, FIRST_TRY
    if "epochs" in given:
        least = most = first_try = s.epochs
        if s.epochs > race.MOST_STEPS:
            return None
    variants = [experiment]
    if not {"schedule", "decay"} & set(given):  # at a kink, only shrinking steps settle
        decays = tuning.DECAYS_AT_A_KINK
        decaying = [experiment.trial(schedule="exponential", decay=decay) for decay in decays]
        at_kink = geometry.ends_at_kink(function, experiment.start)
        variants = [*decaying, experiment] if at_kink else [experiment, *decaying]
    if "init" not in given:  # the first start may lead straight to a saddle
        variants += [experiment.trial(init=start) for start in _starts_that_move(function)[1:2]]
    plain = variants[0]
    if epochs := (yield from trials.epochs_to_converge(plain, first_try, least, or_local=True)):
        return plain.trial(epochs=epochs)
    if "epochs" not in given and (found := (yield from _along_thin_valley(plain, function))):
        return found
    for variant in variants:
        steps = most if "epochs" in given else tuning.epochs_before_standstill(variant, most)
        search = race.race(variant, function, steps, min(least, steps), or_local=True)
        if found := (yield from trials.within(0.6 * BUDGET, search)):
            return found
    return None


def _along_thin_valley(experiment: Experiment, function: Landscape) -> Search[Experiment]:
    """Where a race would be too short, one long run at close to the limit."""
    bottom = geometry.bottom(function, experiment.start)
    is_plain = stability.has_limit(experiment) and not experiment.optimizer.memory
    if bottom is None or not (is_plain and experiment.has_constant_rate):
        return None
    if not race.MOST_STEPS / 5 < geometry.thinness(function, bottom) < LONGEST_RUN / 2:
        return None
    limit = stability.limit_at(experiment, geometry.curvatures(function, bottom)[-1])
    brisk = experiment.trial(lr=significant(0.9 * limit, 2))
    epochs = yield from trials.epochs_to_converge(brisk, LONGEST_RUN, FIRST_TRY, or_local=True)
    return brisk.trial(epochs=epochs) if epochs else None


def _starts_that_move(function: Landscape) -> list[tuple[float, ...]]:
    """Best first: zero, unless the function is flat there, has no value or is framed elsewhere."""
    low, high = function.domain.T
    shares = np.array([[0.8, 0.7], [0.2, 0.3], [0.6, 0.55], [0.45, 0.45], [0.55, 0.52]])
    starts = np.array([np.zeros_like(low), *(low + shares[:, : function.size] * (high - low))])
    with np.errstate(all="ignore"):
        slope = np.abs(function.gradient(starts)).max(axis=1)
        on_plateau = [geometry.is_plateau(function, start) for start in starts]
    usable = np.isfinite(function.value(starts)) & np.isfinite(slope) & function.contains(starts)
    order = np.lexsort((on_plateau, slope == 0, ~usable))[: max(usable.sum(), 1)]
    return [tuple(significant(value, 10) for value in start) for start in starts[order]]


def _holding(experiment: Experiment, start: Array, optimum: Array | None) -> Experiment:
    """The experiment with its domain widened to round numbers, if these points lie outside."""
    low, high = experiment.landscape.domain.T
    points = np.array([start, start if optimum is None else optimum])
    least, most = points.min(axis=0), points.max(axis=0)
    margin = MARGIN * (np.maximum(high, most) - np.minimum(low, least))
    unit = 10 ** np.floor(np.log10(margin))
    low = np.where(least < low, np.floor((least - margin) / unit) * unit, low)
    high = np.where(most > high, np.ceil((most + margin) / unit) * unit, high)
    domain = np.column_stack([low, high]).clip(-limits.MAGNITUDE, limits.MAGNITUDE)
    return experiment.trial(domain=tuple(domain.ravel().tolist()))
