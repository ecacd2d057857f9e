"""Estimates how long an experiment takes, so that searches can keep to a budget.

Work is in microseconds on an ordinary machine. It is worked out from the experiment's sizes and
never timed, so every machine gives the same advice.
"""

from dataclasses import replace

import numpy as np

from gdviz.engine import limits
from gdviz.engine.data.dataset import select_rows
from gdviz.engine.declarations import Family
from gdviz.engine.experiment.chunks import float_gradient_of, takes_blocks
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run

BUDGET = 800_000  # the work allowed for a search on a small table
CANDIDATE_SHARE = 0.6  # the most of that budget that one candidate may take
MOST_STEPS = 500_000  # in a candidate's run on rows, however cheap the steps are
MOST_STEPS_ON_A_FUNCTION = 100_000
MANY_ROWS = 20_000  # with more rows than this, candidates run on a sample
SAMPLED_ROWS = 4000  # the size of that sample
WORK_TO_SET_UP = 8000  # for each candidate
WORK_TO_JUDGE_A_ROW = 25  # for each candidate, unless its loss is a sum of squares
WORK_TO_TRANSFORM = 8  # for each nonlinear transform of a gradient
MOST_ROWS_CHARGED = 2000  # the work of recording or judging a run grows up to this many rows
LARGE_TABLE = 1000  # with more rows than this, a search gets twice the budget
SHARE_AFTER_SCIPY = 0.65  # the share of the budget that is left once SciPy has been imported


def per_step(experiment: Experiment, trials: float | None = None) -> float:
    """Estimates the work of one step, on the path through the engine that the experiment takes.

    `trials` is the number of points that a line search tries in a step; None means its usual
    number. The bare numbers below are the estimate's coefficients: microseconds for a fixed
    overhead, and divisors for how many numbers are processed in a microsecond.
    """
    experiment = experiment.without_autograd()
    s, optimizer, batches = experiment.settings, experiment.optimizer, experiment.batches
    size, state = experiment.size, experiment.size * (1 + len(optimizer.memory))
    rows = 0 if batches.is_full and experiment.has_squares else batches.size
    one_pass = rows * (size + 6) / 400
    recording = 0 if experiment.has_squares else min(batches.rows, MOST_ROWS_CHARGED) / 150
    if takes_blocks(experiment):
        return 0.7 + state**2 / 50 + 2 * one_pass
    if float_gradient_of(experiment, experiment.objective):
        on_floats = 2 * one_pass if experiment.is_quadratic else rows * (size + 3) / 9
        return 0.5 + state / 3 + on_floats + recording
    evaluation = 4 + one_pass
    if experiment.has_rows:
        for_loss = (
            4 * (not experiment.has_squares)
            + 3 * experiment.has_classes * experiment.layout.outputs
        )
        evaluation += 3 + for_loss + 4 * experiment.has_penalty
        evaluation *= 3 if experiment.formula else 1
    if s.gradient == "finite-difference":
        evaluation *= 3 + size / 10
    evaluation += WORK_TO_TRANSFORM * sum(not each.kind.is_linear for each in experiment.transforms)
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
    """Estimates the work that a run has taken, using its own count of line search trials if any."""
    trials = run.trials / run.steps if run.trials and run.steps else None
    return run.steps * per_step(run.experiment, trials)


def of_a_step(run: Run) -> float:
    """The work of the run's average step."""
    return of_run(run) / run.steps if run.steps else per_step(run.experiment)


def of_candidate(run: Run) -> float:
    """Estimates the work of setting up, running and judging a candidate.

    Judging a loss other than squares has to read the rows.
    """
    experiment = run.experiment
    rows = experiment.shape[0] if experiment.has_rows and not experiment.has_squares else 0
    return of_run(run) + WORK_TO_SET_UP + WORK_TO_JUDGE_A_ROW * min(rows, MOST_ROWS_CHARGED)


def budget_for(experiment: Experiment) -> float:
    """Returns the work that a search may spend on this experiment.

    Large tables and formulas take a while in any case, so their search may take longer.
    """
    if not experiment.has_rows or experiment.formula or experiment.shape[0] > LARGE_TABLE:
        return 2 * BUDGET
    # Any loss but a quadratic has already spent some of the user's patience on importing SciPy.
    return BUDGET if experiment.is_quadratic else SHARE_AFTER_SCIPY * BUDGET


def _most_steps(experiment: Experiment) -> int:
    return MOST_STEPS if experiment.has_rows else MOST_STEPS_ON_A_FUNCTION


def affordable_epochs(experiment: Experiment, work: float) -> int:
    """Returns as many epochs as this much work pays for, within the limits, and at least one."""
    steps = min(
        work / per_step(experiment), _most_steps(experiment), limits.most_steps(experiment.size)
    )
    return max(int(steps) // experiment.batches.per_epoch, 1)


def on_a_sample(experiment: Experiment) -> Experiment | None:
    """Returns the same problem on a sample of its rows, if each step passes over very many.

    Returns None if a sample would not save work, or would be a different problem.
    """
    rows = experiment.shape[0]
    if rows <= MANY_ROWS or experiment.has_squares or not experiment.batches.is_full:
        return None
    if experiment.fit.choice.is_summed:  # a sum over fewer rows is another loss
        return None
    table = select_rows(
        experiment.split.training, np.random.RandomState(0).randint(rows, size=SAMPLED_ROWS)
    )
    sample = replace(experiment.with_settings(dataset=None, holdout=0.0), table=table)
    return sample if sample.model.exact else None


def run_for_candidates(run: Run) -> Run:
    """Returns the run to base candidates on: this one or, for very many rows, one on a sample."""
    sample = on_a_sample(run.experiment) if run.exact else None
    return Run.of(sample.without_autograd()) if sample else run


def on_all_rows(sample: Experiment, whole: Experiment) -> Experiment:
    """Puts the settings that were found on a sample back on the whole experiment's rows."""
    s = whole.settings
    return replace(sample.with_settings(dataset=s.dataset, holdout=s.holdout), table=whole.table)


def most_candidate_steps(experiment: Experiment) -> float:
    """Returns the number of steps that a search can afford for one candidate."""
    return min(
        CANDIDATE_SHARE * budget_for(experiment) / per_step(experiment), _most_steps(experiment)
    )
