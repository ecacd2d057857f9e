"""What to try for a run on a function that has not converged. The start moves last."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gdviz.advice import geometry
from gdviz.analysis import methods, trials, tuning
from gdviz.analysis.functions import race
from gdviz.analysis.functions import status as function_status
from gdviz.analysis.methods import BFGS, PLAIN_DESCENT
from gdviz.analysis.trials import Search
from gdviz.engine.arrays import Array
from gdviz.engine.experiment.configure import CONSTANT_RATE
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.parts import USUAL_SEARCH
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.functions import USUAL_DOMAIN
from gdviz.engine.objectives.landscape import Landscape

START_IS_THE_CAUSE = ("local-optimum", "saddle", "maximum", "minimum", "plateau")
WANTS_STEPS = ("on-its-way", "on-its-way-aimed", "thin-valley", "overruns", "zigzags")
WANTS_A_STEADY_RATE = ("rate-decayed", "still-warming-up")
FIRST_TRY = 2000  # steps


def plans(run: Run, function: Landscape, cause: str) -> Iterator[Search[Experiment]]:
    experiment = _without_the_cause(run, cause)
    has_moved = (run.path[0] != run.path[-1]).any()
    if experiment.searches and not run.experiment.searches and (has_moved or cause == "singular"):
        cause = "on-its-way"  # with a search, Newton's method keeps off tops and saddles
    if cause not in START_IS_THE_CAUSE and _leads_to_best(function, experiment.start):
        yield from _from_its_start(experiment, function, cause)
    for start in _other_starts(run, function, cause):
        if np.isfinite(function.cost(start)) and _leads_to_best(function, start):
            moved = experiment.trial(init=tuple(start.tolist()))
            yield from _from_its_start(moved, function, "on-its-way")


def _without_the_cause(run: Run, cause: str) -> Experiment:
    experiment, s = run.experiment, run.settings
    if cause.startswith("difference"):
        experiment = experiment.trial(dx=1e-6)
    if cause in WANTS_A_STEADY_RATE:
        experiment = experiment.trial(**CONSTANT_RATE)
    if s.rate_from:  # these would stand for whatever rate is tried
        experiment = experiment.trial(rate_from=())
    if cause == "decay-holds":
        experiment = experiment.trial(weight_decay=0.0)
    if cause == "failed-search":
        experiment = experiment.trial(gradient_noise=0.0)
    if cause == "singular":
        return experiment.trial(**BFGS)
    is_sound = cause in (*WANTS_STEPS, *WANTS_A_STEADY_RATE, "newton-rate", "local-optimum")
    if methods.is_bare_newton(experiment) and not is_sound:
        return experiment.trial(line_search="backtracking")
    return experiment


def _leads_to_best(function: Landscape, start: Array) -> bool:
    bottom = geometry.bottom(function, start)
    return bottom is not None and not function_status.is_beaten(function, bottom, margin=1e-6)


def _other_starts(run: Run, function: Landscape, cause: str) -> Iterator[Array]:
    if cause in ("saddle", "maximum", "minimum"):
        for offset in (0.01, -0.01):
            yield _rounded(run.path[0] + offset * function.width, function)
    if function.best is not None and function.best_value is not None:
        for offset in (0.05, -0.05, 0.02, 0.005):
            yield _rounded(function.best + offset * function.width, function)


def _rounded(start: Array, function: Landscape) -> Array:
    return np.round(start, 3 - int(np.log10(function.width)))


def _keeps_its_frame(experiment: Experiment, function: Landscape) -> bool:
    """Whether the domain, if it were left out again, would come out the same."""
    bottom = geometry.bottom(function, experiment.start)
    is_usual = experiment.settings.domain == USUAL_DOMAIN * function.size
    return is_usual and bool(function.contains(np.array([experiment.start, bottom])).all())


def _from_its_start(
    experiment: Experiment, function: Landscape, cause: str
) -> Iterator[Search[Experiment]]:
    if _keeps_its_frame(experiment, function):
        experiment = replace(experiment, chosen=experiment.chosen - {"domain"})
    if geometry.ends_at_kink(function, experiment.start):  # only shrinking steps settle there
        plain = experiment.trial(**PLAIN_DESCENT) if experiment.optimizer.search else experiment
        steady = plain.trial(**CONSTANT_RATE)
        for decay in tuning.DECAYS_AT_A_KINK:
            decaying = steady.trial(schedule="exponential", decay=decay)
            yield _tuned(decaying, function, keep_rate=not experiment.optimizer.search)
        return
    yield _tuned(experiment, function, keep_rate=cause in (*WANTS_STEPS, *WANTS_A_STEADY_RATE))
    if not experiment.has_constant_rate:
        experiment = experiment.trial(**CONSTANT_RATE)
        yield _tuned(experiment, function, keep_rate=False)
    if experiment.settings.gradient_noise:
        experiment = experiment.trial(gradient_noise=0.0)
        yield _tuned(experiment, function, keep_rate=True)
    for optimizer in ("sgd", "momentum", "adam", "bfgs"):
        other = experiment.trial(
            optimizer=optimizer, line_search=USUAL_SEARCH.get(optimizer, "none")
        )
        if other != experiment:
            yield _tuned(other, function, keep_rate=False)


def _tuned(experiment: Experiment, function: Landscape, keep_rate: bool) -> Search[Experiment]:
    """More steps, or the natural rate, or else the winner of a race."""
    s = experiment.settings
    least = s.epochs if s.epochs <= FIRST_TRY else 30
    most = max(least, tuning.epochs_before_standstill(experiment, FIRST_TRY))
    attempts = [(s.lr, most)] if keep_rate else []
    attempts.append((tuning.natural_rate(experiment), max(least, min(most, FIRST_TRY // 10))))
    for lr, steps in attempts:
        candidate = experiment.trial(lr=lr)
        if epochs := (yield from trials.epochs_to_converge(candidate, steps, least, nearby=True)):
            return candidate.trial(epochs=epochs)
    if experiment.optimizer.search:
        return None
    # Only a thin valley needs a long race, and only at a constant rate is it won.
    is_long = function.size > 1 and experiment.has_constant_rate
    longest = race.MOST_STEPS if is_long else race.MOST_STEPS // 4
    most = max(least, tuning.epochs_before_standstill(experiment, longest))
    return (yield from race.race(experiment, function, most, least, nearby=True))
