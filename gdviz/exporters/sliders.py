"""The sliders of an exported web page: their values, and the study at each position.

A position is one combination of the sliders' values. This module needs no Qt.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from gdviz.engine import limits
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.settings import SPECS, Settings, validate
from gdviz.engine.numerics import significant
from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.session.changes import KEEP_THE_RATE, change
from gdviz.session.study import Study, split_values

MOST_SLIDERS = 2
MOST_POSITIONS = 100  # of the sliders together
SUGGESTED_MULTIPLES = (0.1, 0.2, 0.5, 2, 5, 10, 20)  # of the value in use, on a log scale


class PageSlider(NamedTuple):
    """A slider on a page: the name of a setting, and the values that it can take."""

    name: str
    values: tuple[Any, ...]

    def nearest(self, settings: Settings) -> int:
        """The index of the value in use, or else of the closest number, or else 0."""
        current = getattr(settings, self.name)
        if current in self.values:
            return self.values.index(current)
        if all(isinstance(value, int | float) for value in (current, *self.values)):
            return int(np.abs(np.subtract(self.values, current)).argmin())
        return 0


def parse(given: Any) -> tuple[PageSlider, ...]:
    """Read and check sliders given as "lr=0.1,0.3", {"lr": [0.1, 0.3]} or a list of those."""
    sliders: list[PageSlider] = []
    for each in given if isinstance(given, list | tuple) else [given]:
        pairs = each.items() if isinstance(each, Mapping) else [split_values(str(each))]
        sliders += [_checked_slider(str(name), values) for name, values in pairs]
    if len(sliders) > MOST_SLIDERS or len({slider.name for slider in sliders}) < len(sliders):
        raise InputError(_("A page has up to two sliders, each for a different setting."))
    _check_positions(prod(len(slider.values) for slider in sliders))
    return tuple(sliders)


def _checked_slider(name: str, values: Any) -> PageSlider:
    name = name.strip().replace("-", "_")
    is_list = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str)
    if name not in SPECS or not is_list or len(values) < 2:
        message = _("slider takes a setting and two or more values, as in lr=0.01,0.1,1.")
        raise InputError(message)
    _check_positions(len(values))
    return PageSlider(name, tuple(getattr(validate({name: value}), name) for value in values))


def _check_positions(count: int) -> None:
    if count > MOST_POSITIONS:
        message = _("A page holds up to {limit} positions of its sliders together; got {count:,}.")
        raise InputError(message.format(limit=MOST_POSITIONS, count=count))


def positions(sliders: Sequence[PageSlider]) -> list[dict[str, Any]]:
    """The sliders' settings at each position, with the last slider moving fastest."""
    _check_positions(prod(len(slider.values) for slider in sliders))
    names = [slider.name for slider in sliders]
    combinations = product(*(slider.values for slider in sliders))
    return [dict(zip(names, values, strict=True)) for values in combinations]


def studies(study: Study, sliders: Sequence[PageSlider]) -> list[Study]:
    """The study at each position of the sliders. A setting that has no slider is not set."""
    found = [_changed_study(study, changes) for changes in positions(sliders)]
    check_steps(found)
    return found


def check_steps(studies: Sequence[Study]) -> None:
    """Raise InputError if there are several studies, with too many steps in all for one page."""
    steps = sum(experiment.steps for study in studies for experiment in study.experiments)
    if len(studies) > 1 and steps > limits.STEPS:
        message = _("A page's sliders may cover {limit:,} steps in all; these need {steps:,}.")
        raise InputError(message.format(limit=limits.STEPS, steps=steps))


def _changed_study(study: Study, changes: dict[str, Any]) -> Study:
    """The study with these settings changed.

    A setting that the compared runs share changes in them all. One that sets them apart changes
    only in the current run.
    """
    shared = {name: value for name, value in changes.items() if name not in study.differences}
    own = {name: value for name, value in changes.items() if name in study.differences}
    if shared:
        # As under a dragged slider, the noise and the batch size show their effect at one rate.
        apply = configure.change if shared.keys() <= KEEP_THE_RATE else change
        experiments = tuple(apply(each, **shared) for each in study.experiments)
        study = replace(study, experiments=experiments)
    return study.change(**own) if own else study


def suggested_values(settings: Settings, name: str) -> list[Any]:
    """A few values to offer for a setting's slider, with the one in use among them."""
    spec, current = SPECS[name], getattr(settings, name)
    if not spec.slider:
        return list(spec.choices)
    low, high, scale = spec.slider
    if name == "batch_size":
        return [*sorted({1, 5, 10, 50, current} - {"full"}), "full"]
    if scale == "linear":
        spread = np.linspace(low, high, 10 if isinstance(current, int) else 6)
    elif current:
        spread = current * np.array(SUGGESTED_MULTIPLES)
    else:
        spread = np.geomspace(low, high, 8)
    kind = type(current)
    return sorted({current, *(kind(significant(v, 2)) for v in spread if low <= v <= high)})
