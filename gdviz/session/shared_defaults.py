"""Gives compared runs the same chosen settings, as far as that is fair to each.

gdviz first chooses each run's defaults separately. If they stayed different, they would hide the
effect of the settings that are being compared.
"""

from collections.abc import Iterator, Set
from dataclasses import replace
from statistics import median_low

import numpy as np

from gdviz.advice.defaults import may_tune_rate
from gdviz.advice.rates import natural_rate, round_up, with_decay
from gdviz.advice.remedies import needs_decay
from gdviz.engine import limits
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.stability import rate_limit
from gdviz.session.changes import choose_again, converges, step_of_arrival

# From the scaling that changes the features least to the one that changes them most.
SCALINGS_BY_STRENGTH = ("none", "center", "minmax", "standardize", "whiten")
# Mini-batch runs bounce wildly well below their stability limit, so a shared rate must be this many
# times lower than the limit.
MINI_BATCH_MARGIN = 4


def shared(runs: list[Experiment], compared: Set[str]) -> list[Experiment]:
    """Give the runs one scaling, domain, rate and number of epochs, where gdviz chose those.

    `compared` names the settings that the runs are meant to differ in, which are left as they are.
    Runs on different data sets or functions share nothing.
    """
    groups: dict[object, list[Experiment]] = {}
    for run in runs:
        groups.setdefault(run.settings.subject, []).append(run)
    made_fair = {
        subject: iter(_shared_on_one_subject(group, compared) if len(group) > 1 else group)
        for subject, group in groups.items()
    }
    return [next(made_fair[run.settings.subject]) for run in runs]


def _shared_on_one_subject(runs: list[Experiment], compared: Set[str]) -> list[Experiment]:
    """Do the work of `shared`, for runs on the same data set or function."""
    runs = _with_widest_domain(_with_one_scaling(runs))
    if not all(map(may_tune_rate, runs)):  # some of the user's rates are meant to fall short
        return _with_typical_epochs(runs)
    if "batch_size" in compared:
        runs = list(map(without_noise_reduction, runs))
    if not _rates_are_comparable(runs):
        return with_longest_epochs(runs)
    if "batch_size" in compared:  # how each fares at the same rate is the thing to see
        *faster, slowest, _longer = _at_one_rate(runs)
        return max([slowest, *filter(_none_blows_up, reversed(faster))], key=_count_converging)
    must_converge = list(map(converges, runs))
    for alike in _at_one_rate(runs):
        if all(converges(run) for run, must in zip(alike, must_converge, strict=True) if must):
            return alike
    return with_longest_epochs(runs)


def without_noise_reduction(run: Experiment) -> Experiment:
    """Removes the SVRG and the schedule that gdviz chose to calm a run's noise.

    A schedule stays if the loss or the method needs one.
    """
    run = run.with_settings(svrg=0) if "svrg" in run.chosen else run
    if "schedule" not in run.chosen or run.settings.schedule == "constant" or needs_decay(run):
        return run
    steady = run.with_settings(schedule="constant")
    return steady.with_settings(lr=natural_rate(steady))


def _count_converging(runs: list[Experiment]) -> int:
    return sum(map(converges, runs))


def _none_blows_up(runs: list[Experiment]) -> bool:
    """Whether every mini-batch run's rate is safely below its stability limit."""
    batched = [run for run in runs if not run.batches.is_full]
    return all(
        run.settings.lr < (rate_limit(run, run.model) or np.inf) / MINI_BATCH_MARGIN
        for run in batched
    )


def _at_one_rate(runs: list[Experiment]) -> Iterator[list[Experiment]]:
    """Yield versions of the runs that all share one rate, trying each run's from the highest down.

    The last version repeats the lowest rate, with more epochs to make up for it.
    """
    rates = sorted({run.settings.lr for run in runs}, reverse=True)
    lowest = rates[-1]
    for lr in rates:
        yield _with_most_epochs([run.with_settings(lr=lr) for run in runs])
    open_runs = [run for run in runs if "epochs" in run.chosen] or runs
    epochs = round_up(max(run.settings.epochs * run.settings.lr / lowest for run in open_runs))
    yield [_with_epochs(run.with_settings(lr=lowest), epochs) for run in runs]


def with_longest_epochs(runs: list[Experiment]) -> list[Experiment]:
    """Lengthen the runs to the epochs of the longest.

    An adaptive rule may leave its optimum again in the extra epochs. Such a run has its rate chosen
    again and, if that is not enough, may get a decaying schedule.
    """
    found = []
    for run, longer in zip(runs, _with_most_epochs(runs), strict=True):
        may_leave = longer != run and run.optimizer.is_adaptive and "lr" in run.chosen
        if may_leave and not _has_arrived_by(longer, run.steps):
            longer = _choose_again_keeping(longer, "epochs")
            if not _has_arrived_by(longer, run.steps) and "schedule" in run.chosen:
                decaying = with_decay(replace(longer, chosen=frozenset()))
                decaying = replace(decaying, chosen=run.chosen)
                longer = decaying if converges(decaying) or not converges(longer) else longer
        found.append(longer)
    return found


def _has_arrived_by(run: Experiment, step: int) -> bool:
    """Whether the run is at its optimum from this step on."""
    arrival = step_of_arrival(run)
    return arrival is not None and arrival <= step


def _choose_again_keeping(run: Experiment, name: str, as_if_penalised: bool = False) -> Experiment:
    """Choose the defaults again, but keep the present value of the setting with this name."""
    around = choose_again(replace(run, chosen=run.chosen - {name}), as_if_penalised)
    return replace(around, chosen=run.chosen)


def _with_one_scaling(runs: list[Experiment]) -> list[Experiment]:
    """Give all the runs the strongest of their scalings, if gdviz chose every one."""
    if not all("scaling" in run.chosen and run.settings.applies("scaling") for run in runs):
        return runs
    if len({run.settings.model for run in runs}) > 1:  # they have no parameters in common
        return runs
    is_penalised = any(run.scaling_changes_the_fit for run in runs)
    if is_penalised:
        runs = [run if run.has_penalty else choose_again(run, as_if_penalised=True) for run in runs]
    scaling = max((run.settings.scaling for run in runs), key=SCALINGS_BY_STRENGTH.index)
    return [
        run
        if run.settings.scaling == scaling
        else _choose_again_keeping(run.with_settings(scaling=scaling), "scaling", is_penalised)
        for run in runs
    ]


def _with_widest_domain(runs: list[Experiment]) -> list[Experiment]:
    """Give runs on a function a domain that covers all of theirs, if gdviz chose every one."""
    if not all("domain" in run.chosen and not run.has_rows for run in runs):
        return runs
    sides = np.array([run.settings.domain for run in runs]).reshape(len(runs), -1, 2)
    widest = np.column_stack([sides[..., 0].min(axis=0), sides[..., 1].max(axis=0)])
    return [run.with_settings(domain=tuple(widest.ravel().tolist())) for run in runs]


def _rates_are_comparable(runs: list[Experiment]) -> bool:
    """Whether the runs share their method, scaling, model, loss and any decay that gdviz chose.

    Half MSE and MSE count as one loss, since the doubled gradient is what they are compared for.
    """

    def rate_key(run: Experiment) -> tuple[object, ...]:
        s = run.settings
        decay = s.decay if "decay" in run.chosen and s.matters("decay") else None
        return s.optimizer, s.line_search, s.scaling, s.model, s.loss.removeprefix("half-"), decay

    return len(set(map(rate_key, runs))) == 1


def _with_most_epochs(runs: list[Experiment]) -> list[Experiment]:
    """Give each run whose epochs gdviz chose as many as the longest of those runs has."""
    most = max((run.settings.epochs for run in runs if "epochs" in run.chosen), default=1)
    return [_with_epochs(run, most) for run in runs]


def _with_typical_epochs(runs: list[Experiment]) -> list[Experiment]:
    """Give each run whose epochs gdviz chose the median of those.

    A run whose rate gdviz chose as well is meant to converge, so it is never cut short.
    """
    open_runs = [run for run in runs if "epochs" in run.chosen]
    median = median_low([run.settings.epochs for run in open_runs] or [1])
    epochs = max([median, *(run.settings.epochs for run in open_runs if "lr" in run.chosen)])
    return [_with_epochs(run, epochs) for run in runs]


def _with_epochs(run: Experiment, epochs: int) -> Experiment:
    """Set the run's epochs, within the limit on steps, unless the user set them."""
    if "epochs" not in run.chosen:
        return run
    most = limits.most_steps(run.size) // run.batches.per_epoch
    return configure.with_epochs(run, min(epochs, most))
