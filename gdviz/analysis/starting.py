"""New experiments, with the settings that were left out chosen to suit them."""

from dataclasses import replace
from typing import Any

from gdviz.analysis.defaults import suit
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import with_constants
from gdviz.engine.objectives.functions import FUNCTIONS

# These say how to descend rather than on what, so they outlast a change of data.
HABITS = (*with_constants("optimizer"), "gradient", "dx", "seed")


def create(table: Dataset | None = None, /, **settings: Any) -> Experiment:
    """An experiment on a table, or on what the settings name. None means left out."""
    given = configure.without_none(settings)
    plain = configure.plain(table, given)
    suited = suit(plain, given)
    chosen = {name for name, value in suited.settings if value != getattr(plain.settings, name)}
    chosen |= {"lr", "epochs", "scaling"}
    if suited.settings.function not in (None, *FUNCTIONS):
        chosen.add("domain")
    return replace(suited, chosen=frozenset(chosen - set(given)))


def change(experiment: Experiment, /, **changes: Any) -> Experiment:
    """Like configure.change, but a new data set or function starts afresh."""
    old, given = experiment.settings, configure.without_none(changes)
    if any(given.get(name) not in (None, getattr(old, name)) for name in ("dataset", "function")):
        return create(**{name: getattr(old, name) for name in HABITS} | given)
    return configure.change(experiment, **given)
