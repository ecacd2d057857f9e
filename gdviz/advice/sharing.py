"""Makes the settings that gdviz chose for compared runs alike, as far as that is fair to each."""

from dataclasses import replace

import numpy as np

from gdviz.advice.changes import choose_again, converges
from gdviz.advice.defaults import has_open_rate
from gdviz.advice.rates import decaying_rate
from gdviz.engine import limits
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment

SCALINGS_BY_STRENGTH = ("none", "center", "minmax", "standardize", "whiten")


def shared(runs: list[Experiment], compared: str) -> list[Experiment]:
    """The runs with one scaling, domain, rate and length, unless that is the setting compared."""
    if compared in ("dataset", "function"):
        return runs
    runs = _with_widest_domain(_with_one_scaling(runs))
    if not all(map(has_open_rate, runs)):  # some of the user's rates are meant to fall short
        epochs = sorted(run.settings.epochs for run in runs)[(len(runs) - 1) // 2]
        return [_with_epochs(run, epochs) for run in runs]
    if _rates_are_comparable(runs):
        lr = min(run.settings.lr for run in runs)
        at_one_rate = _with_most_epochs([run.trial(lr=lr) for run in runs])
        # That full batches fall behind at the same rate is what their comparison shows.
        pairs = zip(runs, at_one_rate, strict=True)
        if compared == "batch_size" or all(
            converges(new) or not converges(old) for old, new in pairs
        ):
            return at_one_rate
    return with_longest_epochs(runs)


def with_longest_epochs(runs: list[Experiment]) -> list[Experiment]:
    """The runs with the epochs of the longest. One that would leave its optimum gets another rate."""
    found = []
    for run, longer in zip(runs, _with_most_epochs(runs), strict=True):
        may_leave = longer != run and run.optimizer.is_adaptive and "lr" in run.chosen
        if may_leave and not converges(longer):
            retuned = _chosen_with(longer, "epochs")
            if not converges(retuned) and "schedule" in run.chosen:
                retuned = retuned.trial(**decaying_rate(replace(retuned, chosen=frozenset())))
            longer = retuned
        found.append(longer)
    return found


def _chosen_with(run: Experiment, name: str, as_if_penalised: bool = False) -> Experiment:
    """Chooses gdviz's settings again, around the present value of one of them."""
    around = choose_again(replace(run, chosen=run.chosen - {name}), as_if_penalised)
    return replace(around, chosen=run.chosen)


def _with_one_scaling(runs: list[Experiment]) -> list[Experiment]:
    if not all("scaling" in run.chosen and run.settings.applies("scaling") for run in runs):
        return runs
    is_penalised = any(run.has_penalty for run in runs)
    if is_penalised:
        runs = [run if run.has_penalty else choose_again(run, as_if_penalised=True) for run in runs]
    scaling = max((run.settings.scaling for run in runs), key=SCALINGS_BY_STRENGTH.index)
    return [
        run
        if run.settings.scaling == scaling
        else _chosen_with(run.trial(scaling=scaling), "scaling", is_penalised)
        for run in runs
    ]


def _with_widest_domain(runs: list[Experiment]) -> list[Experiment]:
    if not all("domain" in run.chosen and not run.has_rows for run in runs):
        return runs
    sides = np.array([run.settings.domain for run in runs]).reshape(len(runs), -1, 2)
    widest = np.column_stack([sides[..., 0].min(axis=0), sides[..., 1].max(axis=0)])
    return [run.trial(domain=tuple(widest.ravel().tolist())) for run in runs]


def _rates_are_comparable(runs: list[Experiment]) -> bool:
    """Half and whole mean squared error do, since the doubled gradient is what they show."""

    def meaning(run: Experiment) -> tuple[object, ...]:
        s = run.settings
        decay = s.decay if "decay" in run.chosen and s.matters("decay") else None
        return s.optimizer, s.line_search, s.scaling, s.model, s.loss.removeprefix("half-"), decay

    return len(set(map(meaning, runs))) == 1


def _with_most_epochs(runs: list[Experiment]) -> list[Experiment]:
    return [_with_epochs(run, max(run.settings.epochs for run in runs)) for run in runs]


def _with_epochs(run: Experiment, epochs: int) -> Experiment:
    if "epochs" not in run.chosen:
        return run
    run = run.trial(epochs=min(epochs, limits.most_steps(run.size) // run.batches.per_epoch))
    return configure.with_its_period(run) if "period" in run.chosen else run
