"""Estimates how long an experiment takes, so that searches can keep to a budget.

Work is in microseconds on an ordinary machine. It is worked out from the experiment's sizes and
never timed, so every machine gives the same advice.
"""

from dataclasses import replace

import numpy as np

from gdviz.engine import limits
from gdviz.engine.data.dataset import some_rows
from gdviz.engine.declarations import Family
from gdviz.engine.experiment.chunks import float_gradient_of, takes_blocks
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run

BUDGET = 800_000  # for a search on a small table
LONGEST_TRIAL = 0.6  # of the budget
MOST_STEPS = 500_000  # in a trial on rows, however cheap they are
MOST_STEPS_ON_A_FUNCTION = 100_000
MANY_ROWS = 20_000  # above this, settings are tried on a sample
SAMPLED_ROWS = 4000
TO_SET_UP, TO_JUDGE_A_ROW, TO_TRANSFORM = 8000, 25, 8


def per_step(experiment: Experiment, trials: float | None = None) -> float:
    """The work of one step, on its path through the engine, with this many trials of a line search."""
    experiment = experiment.without_autograd()
    s, optimizer, batches = experiment.settings, experiment.optimizer, experiment.batches
    size, state = experiment.size, experiment.size * (1 + len(optimizer.memory))
    rows = 0 if batches.is_full and experiment.has_squares else batches.size
    one_pass = rows * (size + 6) / 400
    recording = 0 if experiment.has_squares else min(batches.rows, 2000) / 150
    if takes_blocks(experiment):
        return 0.7 + state**2 / 50 + 2 * one_pass
    if float_gradient_of(experiment, experiment.objective):
        on_floats = 2 * one_pass if experiment.is_quadratic else rows * (size + 3) / 9
        return 0.5 + state / 3 + on_floats + recording
    evaluation = 4 + one_pass
    if experiment.has_rows:
        evaluation += (
            3
            + 4 * (not experiment.has_squares)
            + 3 * experiment.has_classes
            + 4 * experiment.has_penalty
        )
        evaluation *= 3 if experiment.formula else 1
    if s.gradient == "finite-difference":
        evaluation *= 3 + size / 10
    evaluation += TO_TRANSFORM * sum(not each.kind.is_linear for each in experiment.transforms)
    trials = experiment.line_search.usual_trials if trials is None else trials
    evaluations = 1 + trials * (1 + experiment.line_search.uses_slopes) + optimizer.uses_hessian
    if experiment.svrg_interval:  # a second gradient, and its share of a pass over all the rows
        evaluations += 1.5 + batches.rows * (size + 6) / 400 / evaluation / experiment.svrg_interval
    matrices = 15 + size**3 / 2000 if optimizer.family is Family.CURVATURE else 0
    if optimizer.first_memory:  # BFGS takes a second gradient, and updates its matrix
        matrices += 15 + evaluation
    if s.hessian == "averaged" and not experiment.has_squares:
        matrices += 12 + batches.rows * (size + 6) / 300
    return 3 + evaluations * evaluation + 4 * len(optimizer.memory) + matrices + recording


def of_run(run: Run) -> float:
    """The work that a run has taken. On rows, its line search's trials have been counted."""
    trials = run.trials / run.steps if run.trials and run.steps else None
    return run.steps * per_step(run.experiment, trials)


def of_a_step(run: Run) -> float:
    """The work of the run's average step."""
    return of_run(run) / run.steps if run.steps else per_step(run.experiment)


def of_trial(run: Run) -> float:
    """The work of making, setting up and judging a run. A loss other than squares reads every row."""
    experiment = run.experiment
    rows = experiment.shape[0] if experiment.has_rows and not experiment.has_squares else 0
    return of_run(run) + TO_SET_UP + TO_JUDGE_A_ROW * min(rows, 2000)


def budget_for(experiment: Experiment) -> float:
    """Large tables and formulas take a while in any case, so their search may take longer."""
    if not experiment.has_rows or experiment.formula or experiment.shape[0] > 1000:
        return 2 * BUDGET
    # Any loss but a quadratic has already spent some of the user's patience on importing SciPy.
    return BUDGET if experiment.is_quadratic else 0.65 * BUDGET


def _most_steps(experiment: Experiment) -> int:
    return MOST_STEPS if experiment.has_rows else MOST_STEPS_ON_A_FUNCTION


def affordable_epochs(experiment: Experiment, work: float) -> int:
    """As many as this much work pays for, within the limits, and at least one."""
    steps = min(
        work / per_step(experiment), _most_steps(experiment), limits.most_steps(experiment.size)
    )
    return max(int(steps) // experiment.batches.per_epoch, 1)


def on_a_sample(experiment: Experiment) -> Experiment | None:
    """The same problem on fewer rows, where each step is a pass over very many. Otherwise None."""
    rows = experiment.shape[0]
    if rows <= MANY_ROWS or experiment.has_squares or not experiment.batches.is_full:
        return None
    if experiment.fit.choice.is_summed:  # a sum over fewer rows is another loss
        return None
    table = some_rows(
        experiment.split.training, np.random.RandomState(0).randint(rows, size=SAMPLED_ROWS)
    )
    sample = replace(experiment.with_settings(dataset=None, holdout=0.0), table=table)
    return sample if sample.model.exact else None


def run_to_try_on(run: Run) -> Run:
    """The run itself or, where its rows are very many, the same on a sample of them."""
    sample = on_a_sample(run.experiment) if run.exact else None
    return Run.of(sample.without_autograd()) if sample else run


def on_all_rows(sample: Experiment, whole: Experiment) -> Experiment:
    """The settings that were found on a sample, for the experiment that it was taken from."""
    s = whole.settings
    return replace(sample.with_settings(dataset=s.dataset, holdout=s.holdout), table=whole.table)


def longest_trial(experiment: Experiment) -> float:
    """The number of steps that a search can afford in one run."""
    return min(
        LONGEST_TRIAL * budget_for(experiment) / per_step(experiment), _most_steps(experiment)
    )
