"""A study: the experiment being worked on, and the pinned ones that it is compared with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gdviz.analysis import starting
from gdviz.engine import limits
from gdviz.engine.caching import cached
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.teaching.wording import listed, setting_text

SETS_THE_RATES_MEANING = ("optimizer", "scaling", "model", "line_search")
ALWAYS_LISTS = ("true_params", "domain", "rate_from")  # a comma never parts two of their values
Comparison = str | Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Study:
    experiments: tuple[Experiment, ...]
    focus: int = 0  # the one that the controls change
    names: tuple[str, ...] = ()  # the user's, one for each run; empty where it goes by its settings

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", self.names or ("",) * len(self.experiments))
        check_count(len(self.experiments))
        if len({experiment.has_rows for experiment in self.experiments}) > 1:
            raise InputError(_("A function cannot be compared with a fit to data."))

    @property
    def current(self) -> Experiment:
        return self.experiments[self.focus]

    def with_current(self, experiment: Experiment) -> Self:
        before, after = self.experiments[: self.focus], self.experiments[self.focus + 1 :]
        return replace(self, experiments=(*before, experiment, *after))

    def change(self, **changes: Any) -> "Study":
        """Pinned runs stay as they are, unless the subject itself changes."""
        old, changed = self.current.settings, starting.change(self.current, **changes)
        if changed.settings.subject != old.subject:
            return Study((changed,))
        return self.with_current(starting.by_user(changed, changes))

    def pinned(self) -> "Study":
        return Study((*self.experiments, self.current), len(self.experiments), (*self.names, ""))

    def without(self, index: int) -> "Study":
        rest = self.experiments[:index] + self.experiments[index + 1 :]
        names = self.names[:index] + self.names[index + 1 :]
        return Study(rest, min(self.focus - (index < self.focus), len(rest) - 1), names)

    def named(self, names: Sequence[str]) -> "Study":
        return Study(self.experiments, self.focus, tuple(names))

    @cached
    def differences(self) -> tuple[str, ...]:
        settings = [experiment.settings for experiment in self.experiments]
        names = [n for n in SPECS if len({getattr(s, n) for s in settings if s.matters(n)}) > 1]
        # These follow from the others: the start keeps its line when the scaling changes.
        implied = {"init"} if {"scaling", "degree", "bias", "model"} & set(names) else set()
        return tuple(sorted(set(names) - implied, key=lambda n: (n != "optimizer", names.index(n))))

    def labels(self) -> list[str]:
        """Each run by its name, or else by what sets it apart."""
        labels = [
            name or self._distinction(experiment)
            for name, experiment in zip(self.names, self.experiments, strict=True)
        ]
        shown = []
        for number, (name, label) in enumerate(zip(self.names, labels, strict=True), 1):
            is_clear = name or (label and labels.count(label) == 1)
            numbered = f"{_('run {number}').format(number=number)} {label}".strip()
            shown.append(label if is_clear else numbered)
        return shown

    def _distinction(self, experiment: Experiment) -> str:
        """An optimiser's name stands for its usual constants, search and schedule."""
        s = experiment.settings
        names = [name for name in self.differences if s.matters(name)]
        if "loss" in names:  # and a loss's name for the training that gdviz chose for it
            chosen = frozenset().union(*(each.chosen for each in self.experiments))
            names = [n for n in names if n not in chosen & set(starting.TRAINING)]
        if "optimizer" in names:
            usual = Settings().changed(optimizer=s.optimizer)
            implied = {"line_search", "schedule", *(c.name for c in s.constants("optimizer"))}
            names = [n for n in names if n not in implied or getattr(s, n) != getattr(usual, n)]
        return listed([setting_text(name, getattr(s, name)) for name in names])


def check_count(runs: int) -> None:
    if not 1 <= runs <= limits.COMPARED_RUNS:
        message = _("Compare 1 to {limit} runs; got {count}.")
        raise InputError(message.format(limit=limits.COMPARED_RUNS, count=runs))


def split_values(text: str) -> tuple[str, list[str]]:
    """The name and the values of "lr=0.1,0.3". Values that hold commas have ; between them."""
    name, _equals, values = text.partition("=")
    holds_lists = ";" in values or name.strip().replace("-", "_") in ALWAYS_LISTS
    parts = values.split(";" if holds_lists else ",")
    return name, [part.strip() for part in parts if part.strip()]


def parse_comparison(comparison: Comparison) -> tuple[str, list[Any]]:
    """The setting and its values, from "lr=0.1,0.3", "init=1,2;3,4" or {"lr": [0.1, 0.3]}."""
    name = ""
    values: list[Any] = []
    if isinstance(comparison, str):
        name, values = split_values(comparison)
    elif isinstance(comparison, Mapping) and len(comparison) == 1:
        ((name, listing),) = comparison.items()
        values = list(np.atleast_1d(listing)) if np.isscalar(listing) else list(listing)
    name = name.strip().replace("-", "_")
    if name not in SPECS or not values:
        message = _("compare takes a setting and its values, as in lr=0.01,0.1; got {value}.")
        raise InputError(message.format(value=comparison))
    check_count(len(values))
    return name, values


def compare(experiment: Experiment, comparison: Comparison) -> Study:
    name, values = parse_comparison(comparison)
    return Study(tuple(starting.change(experiment, **{name: value}) for value in values))


def create(
    table: Dataset | None, settings: Mapping[str, Any], comparison: Comparison | None
) -> Study:
    """Compared runs share whatever is left out: the epochs and, where that is fair, the rate."""
    if comparison is None:
        return Study((starting.create(table, **settings),))
    name, values = parse_comparison(comparison)
    alone = [starting.create(table, **each) for each in _settings_of_each(settings, name, values)]
    if name in ("dataset", "function"):
        return Study(tuple(alone))
    scalings = {e.settings.scaling for e in alone}
    if name not in ("scaling", "model") and len(scalings) > 1:
        may_whiten = not any(e.has_penalty for e in alone)
        scaling = "whiten" if "whiten" in scalings and may_whiten else "standardize"
        return create(table, {**settings, "scaling": scaling}, comparison)
    epochs = sorted(e.settings.epochs for e in alone)
    most = min(limits.most_steps(e.size) // e.batches.per_epoch for e in alone)
    # Where the rate is given, some runs are meant to fall short; otherwise all should arrive.
    shared: dict[str, Any] = {"epochs": epochs[(len(alone) - 1) // 2]}
    if name != "lr" and _share_a_rate(name, alone):
        shared = {"lr": min(e.settings.lr for e in alone), "epochs": min(epochs[-1], most)}
    elif name != "lr" and settings.get("lr") is None:
        shared = {"epochs": min(epochs[-1], most)}
    if name != "domain" and not alone[0].has_rows:
        corners = np.array([e.settings.domain for e in alone]).reshape(len(alone), -1, 2)
        widest = np.column_stack([corners[..., 0].min(axis=0), corners[..., 1].max(axis=0)])
        shared["domain"] = widest.ravel().tolist()
    shared.pop(name, None)
    if name == "scaling":  # every run starts from the first one's line
        pairs = zip(values, alone, strict=True)
        alone = [starting.change(alone[0], scaling=value, lr=e.settings.lr) for value, e in pairs]
    runs = [starting.change(experiment, **shared) for experiment in alone]
    if "lr" not in shared and settings.get("epochs") is None:
        runs = list(map(starting.still_settling, runs))
    return Study(tuple(runs))


def _settings_of_each(
    settings: Mapping[str, Any], name: str, values: list[Any]
) -> list[dict[str, Any]]:
    """A constant that only some of the runs have a use for goes to those."""
    each = [configure.without_none({**settings, name: value}) for value in values]
    idle = list(map(configure.idle, each))
    of_no_use = set.intersection(*idle)  # these are left in, to be refused
    return [
        {key: value for key, value in given.items() if key not in unused - of_no_use}
        for given, unused in zip(each, idle, strict=True)
    ]


def _share_a_rate(name: str, experiments: list[Experiment]) -> bool:
    """Half and whole mean squared error do, since the doubled gradient is what they show."""
    if name == "loss":
        return {e.settings.loss for e in experiments} <= {"half-mse", "mse"}
    return name not in SETS_THE_RATES_MEANING
