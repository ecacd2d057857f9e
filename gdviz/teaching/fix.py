"""The smallest change of settings that makes a run converge. Every offer has been run first."""

from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from gdviz.engine import configure, tuning
from gdviz.engine.experiment import Experiment
from gdviz.engine.landscape import Landscape
from gdviz.engine.run import Run
from gdviz.engine.tuning import trial
from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.teaching.wording import listed, setting_text

Fix = dict[str, Any]
WANTS_EPOCHS = ("few-epochs", "settling", "on-its-way")


def search(run: Run, cause: str) -> Generator[float, None, Fix | None]:
    experiment, objective = run.experiment, run.objective
    if isinstance(objective, Landscape):
        bases, must = _function_changes(experiment, objective, cause), {}
    else:
        badly_scaled = objective.condition > tuning.BADLY_SCALED or not objective.exact.unique
        bases = _fit_changes(experiment)
        must = {"scaling": "standardize"} if badly_scaled else {}
    tried = []
    plans = list(bases)
    for done, (base, seconds) in enumerate(plans):
        yield done / len(plans)
        try:
            # One epoch keeps the change within the limits; tuning sets them again.
            changed = configure.change(trial(experiment, epochs=1), **must | base)
        except InputError:
            continue
        if (changed, seconds) in tried:
            continue
        tried.append((changed, seconds))
        changed = trial(changed, epochs=experiment.settings.epochs)
        keep_rate = changed.surface_key == experiment.surface_key and not must
        for tuned in _tunings(changed, keep_rate, cause, seconds):
            old, new = experiment.settings.as_used(), tuned.settings.as_used()
            fix = {name: value for name, value in new.items() if value != old[name]}
            # Given with the same flags, the fix must not let gdviz choose these afresh.
            kept = {*experiment.chosen, *["lr"] * bool(must)}
            if new["scaling"] in (None, "none"):  # with a rate given, there is none anyway
                kept.discard("scaling")
            return must | {name: new[name] for name in sorted(kept)} | fix
    return None


def _fit_changes(experiment: Experiment) -> Iterator[tuple[Fix, float]]:
    """Ever larger changes beside rate and epochs, each with the time that a trial may take."""
    s, quick = experiment.settings, tuning.TRIAL_SECONDS
    yield {}, quick
    if s.gradient == "finite-difference":
        yield {"dx": min(s.dx, 1e-6)}, quick
    changes: Fix = {}
    for name, value in (("schedule", "constant"), ("batch_size", "full"), ("gradient", "exact")):
        changes[name] = value
        yield dict(changes), quick
    yield changes | {"scaling": "standardize"}, quick
    changes |= {"scaling": "standardize", "optimizer": "sgd"}
    yield changes, quick
    # What is left is a thin valley that scaling cannot round. Heavy momentum needs only about
    # the square root of the steps.
    for momentum in (0.9, 0.99, 0.999, 0.9999, 0.99999):
        yield changes | {"optimizer": "momentum", "momentum": momentum}, 10


def _function_changes(
    experiment: Experiment, function: Landscape, cause: str
) -> Iterator[tuple[Fix, float]]:
    quick = tuning.TRIAL_SECONDS / 2
    if cause not in ("local-optimum", "saddle"):
        yield {}, 4 * quick
    if cause == "difference-rests":
        yield {"dx": min(experiment.settings.dx, 1e-6)}, quick
    if cause == "fixed-steps":  # at a kink, only shrinking steps settle
        yield {"schedule": "exponential", "decay": 0.02}, quick
    if (
        function.best is None
        or function.settle(function.best, function.width / 1000, function.width / 100) is None
    ):
        return
    if cause == "saddle":
        yield {"init": _rounded(experiment.start + function.width / 100)}, quick
    for offset in (0.05, -0.05, 0.005):
        near_best = _rounded(function.best + offset * function.width)
        if np.isfinite(function.cost(np.array(near_best))):
            yield {"init": near_best}, quick


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.3g}") for value in values]


def _tunings(
    experiment: Experiment, keep_rate: bool, cause: str, seconds: float
) -> Iterator[Experiment]:
    """Converging versions of the experiment: as it is, with a new rate or new epochs, or both."""
    s = experiment.settings
    natural = tuning.natural_rate(experiment)
    # The least change first; but where the rate was wild or meant for other units, a sound one.
    aim = s.lr if keep_rate and natural / 5 < s.lr < 30 * natural else natural
    rates = sorted(tuning.rates_to_try(experiment), key=lambda lr: abs(np.log(lr) - np.log(aim)))
    most = tuning.affordable_epochs(experiment, seconds)

    def with_epochs(lr: float) -> Iterator[Experiment]:
        least = s.epochs if s.epochs < most else 1
        if epochs := tuning.epochs_to_converge(trial(experiment, lr=lr), most, least):
            yield trial(experiment, lr=lr, epochs=epochs)

    def with_rates() -> Iterator[Experiment]:
        affordable = tuning.affordable_epochs(experiment, 1.0) // s.epochs
        if s.epochs <= tuning.affordable_epochs(experiment, np.inf):
            for lr in ([s.lr] * keep_rate + rates)[: max(affordable, 0)]:
                candidate = trial(experiment, lr=lr)
                if tuning.epochs_to_converge(candidate, s.epochs, s.epochs):
                    yield candidate

    if keep_rate and cause in WANTS_EPOCHS:
        yield from with_epochs(s.lr)
    yield from with_rates()
    if keep_rate and cause not in (*WANTS_EPOCHS, "small-rate") and s.lr <= max(rates):
        yield from with_epochs(s.lr)
    for lr in dict.fromkeys(
        (natural, max(rates), *map(tuning.round_down, (natural / 5, natural / 30)))
    ):
        yield from with_epochs(lr)


def describe_fix(experiment: Experiment, fix: Fix) -> str:
    old = experiment.settings.as_used()
    carried_along = "init" if fix.get("scaling", old["scaling"]) != old["scaling"] else None
    parts = [
        _("standardised features") if name == "scaling" else setting_text(name, value)
        for name, value in fix.items()
        if value != old[name] and name != carried_along
    ]
    return _("Use {changes}").format(changes=listed(parts))
