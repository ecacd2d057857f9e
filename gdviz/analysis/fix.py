"""The smallest change of settings that makes a run converge. Every offer has been run first."""

from collections.abc import Generator
from typing import Any

from gdviz.analysis import samples, trials
from gdviz.analysis.fits import fixes as fit_fixes
from gdviz.analysis.functions import fixes as function_fixes
from gdviz.analysis.status import has_converged
from gdviz.analysis.trends import without_autograd
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run

Fix = dict[str, Any]
BUDGET = 120_000  # work, for the whole search


def search(run: Run, cause: str) -> Generator[float, None, Fix | None]:
    """Yields the share of the budget spent."""
    yield 0.0
    sample = samples.stand_in(run.experiment) if run.exact else None
    if sample is None:
        mended = yield from _mended(run, cause)
    elif mended := (yield from _mended(Run.of(sample), cause)):
        mended = samples.on_all_rows(samples.with_margin(mended), run.experiment)
        if not has_converged(Run.of(without_autograd(mended))):
            return None
    return _as_fix(run.experiment, mended) if mended else None


def _mended(run: Run, cause: str) -> Generator[float, None, Experiment | None]:
    """Each plan may take half of what is left."""
    if run.objective.fit is None:
        plans = function_fixes.plans(run, run.landscape, cause)
    else:
        plans = fit_fixes.plans(run, run.model, cause)
    spent = 0.0
    for plan in plans:
        limited = trials.within((BUDGET - spent) / 2, plan)
        try:
            while True:
                spent += next(limited)
                yield min(spent / BUDGET, 1.0)
        except StopIteration as done:
            if done.value:
                return done.value
    return None


def _as_fix(experiment: Experiment, mended: Experiment) -> Fix:
    old, new = experiment.settings.as_used(), mended.settings.as_used()
    # Given with the same flags, the fix must not let gdviz choose these afresh.
    kept = set(mended.chosen)
    if new["scaling"] != old["scaling"]:
        kept.add("lr")
    if not mended.settings.matters("lr"):
        kept.discard("lr")
    elif new["scaling"] == "none":  # with a rate given, there is none anyway
        kept.discard("scaling")
    if mended.settings.matters("period"):  # it would follow the epochs
        kept.add("period")
    if bool(mended.optimizer.search) != bool(experiment.optimizer.search):
        kept.add("batch_size")  # its default follows the method
    kept = {name for name in kept if mended.settings.applies(name)}
    return {name: value for name, value in new.items() if name in kept or value != old[name]}
