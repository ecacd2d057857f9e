"""New experiments, with the settings that were left out chosen to suit them."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from gdviz.analysis.defaults import suit
from gdviz.analysis.status import has_converged
from gdviz.analysis.trends import without_autograd
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.parts import with_constants
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.functions import FUNCTIONS

# These say how to descend rather than on what, so they outlast a change of data.
HABITS = (*with_constants("optimizer"), *with_constants("line_search"), "gradient", "dx", "seed")
TRAINING = ("lr", "epochs", "scaling", "schedule", "decay")
# When gdviz chooses again, these stand unless they are its own choice.
STANDING = ("lr", "epochs", "scaling", "batch_size", "init", "optimizer", "period", "domain")


def create(table: Dataset | None = None, /, **settings: Any) -> Experiment:
    """An experiment on a table, or on what the settings name. None means left out."""
    given = configure.without_none(settings)
    plain = configure.plain(table, given)
    suited = suit(plain, given)
    chosen = _differences(plain, suited) | {"lr", "epochs", "scaling"}
    if suited.settings.function not in (None, *FUNCTIONS):
        chosen.add("domain")
    return replace(suited, chosen=frozenset(chosen - set(given)))


def change(experiment: Experiment, /, **changes: Any) -> Experiment:
    """Like configure.change, but what gdviz chose is chosen again for a new kind of problem."""
    old, given = experiment.settings, configure.without_none(changes)
    if _is_new_subject(experiment, given):
        return create(**_habits(experiment, given) | given)
    changed = _changed(experiment, given)
    if _must_give_up_whitening(experiment, changed):
        changed = configure.change(changed, scaling="standardize")
        return _suited_again(changed, given)
    if _gives_the_rate_a_new_meaning(experiment, changed):
        changed = replace(changed, chosen=changed.chosen | {"lr"})
        if changed.optimizer.search and "batch_size" not in given:
            changed = changed.trial(batch_size="full")
        if changed.has_penalty:  # under a penalty, another scaling is another problem
            given = {**given, "scaling": changed.settings.scaling}
        return _suited_again(changed, given)
    if changed.settings.model != old.model:  # the old rate and start were for other parameters
        changed = replace(changed, chosen=changed.chosen | {"lr", "epochs", "scaling", "init"})
        return _suited_again(changed, given, also=["init"])
    return _suited_again(changed, given) if _is_new_problem(experiment, changed) else changed


def takes_time(experiment: Experiment, /, **changes: Any) -> bool:
    """Whether `change` would search for settings, which a window leaves to another thread."""
    given = configure.without_none(changes)
    if _is_new_subject(experiment, given):
        return True
    changed = _changed(experiment, given)
    tests = (_must_give_up_whitening, _gives_the_rate_a_new_meaning, _is_new_problem)
    return any(test(experiment, changed) for test in tests)


def still_settling(experiment: Experiment) -> Experiment:
    """An adaptive rule can leave the optimum again in a longer run. It then gets another rate."""
    if not (experiment.optimizer.is_adaptive and "lr" in experiment.chosen):
        return experiment
    if has_converged(Run.of(without_autograd(experiment)), or_local=True):
        return experiment
    return _suited_again(experiment, given=["epochs", "scaling"])


def by_user(experiment: Experiment, names: Iterable[str]) -> Experiment:
    """The user has set these, so gdviz will not choose them again."""
    return replace(experiment, chosen=experiment.chosen - set(names))


def _changed(experiment: Experiment, given: dict[str, Any]) -> Experiment:
    """A new rate or scaling is the user's own."""
    changed, old = configure.change(experiment, **given), experiment.settings
    names = [n for n in ("lr", "scaling") if getattr(changed.settings, n) != getattr(old, n)]
    return by_user(changed, set(names) & set(given))


def _habits(experiment: Experiment, given: dict[str, Any]) -> dict[str, Any]:
    if "optimizer" in given or (experiment.optimizer.settles_l1 and "function" in given):
        names = set(HABITS) & {"momentum", "gradient", "dx", "seed"}
    else:
        names = set(HABITS) - experiment.chosen
    return {name: getattr(experiment.settings, name) for name in names}


def _is_new_subject(experiment: Experiment, given: dict[str, Any]) -> bool:
    old = experiment.settings
    return any(
        given.get(name) not in (None, getattr(old, name)) for name in ("dataset", "function")
    )


def _must_give_up_whitening(old: Experiment, new: Experiment) -> bool:
    was_whitened_by_gdviz = new.settings.scaling == "whiten" and "scaling" in new.chosen
    return was_whitened_by_gdviz and new.has_penalty and not old.has_penalty


def _gives_the_rate_a_new_meaning(old: Experiment, new: Experiment) -> bool:
    """A rate of the user's outlasts a switch, unless one of the rules has a usual rate."""
    if "lr" in new.chosen and old.settings.line_search != new.settings.line_search:
        return True
    is_new_rule = old.optimizer is not new.optimizer or old.searches != new.searches
    has_usual_rate = bool(old.optimizer.usual_rate or new.optimizer.usual_rate)
    return is_new_rule and (has_usual_rate or "lr" in new.chosen)


def _is_new_problem(old: Experiment, new: Experiment) -> bool:
    """Half and whole mean squared error keep their rate, since the doubled gradient is the point."""
    losses = {old.settings.loss, new.settings.loss}
    has_new_loss = len(losses) > 1 and losses != {"half-mse", "mse"}
    return old.settings.model != new.settings.model or ("lr" in new.chosen and has_new_loss)


def _suited_again(
    experiment: Experiment, given: Collection[str], also: Iterable[str] = ()
) -> Experiment:
    open_to_choice = (experiment.chosen & {*TRAINING, *also}) - set(given)
    kept = {*STANDING, *given} - open_to_choice
    if "optimizer" not in given and "weight_decay" not in experiment.chosen:
        kept.add("weight_decay")
    if "schedule" in open_to_choice:
        experiment = experiment.trial(schedule="constant")
    elif not experiment.has_constant_rate:
        kept.add("schedule")
    suited = suit(experiment, kept)
    return replace(suited, chosen=experiment.chosen | _differences(experiment, suited))


def _differences(old: Experiment, new: Experiment) -> set[str]:
    return {name for name, value in new.settings if value != getattr(old.settings, name)}
