"""The parameters that someone's loop recorded, and the ways in which that record can be read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.layout import Layout
from gdviz.engine.numerics import Array

FLOAT32_EPS = float(np.finfo(np.float32).eps)
LARGEST = 1e100  # beyond this a run has blown up, and its loss is about to overflow
NEWTON_ROUNDS = 6  # the iterations that solve for a start that was not recorded
MOST_AMPLIFICATION = 100  # how many times the first row's rounding such a start may be off by


@dataclass(frozen=True, eq=False)
class History:
    """The parameters that a loop recorded, with a row for each time that it recorded them."""

    rows: Array  # (rows, parameters), in the order of columns that it came in
    every: int = 1  # steps or epochs from one row to the next

    @cached
    def usable(self) -> Array:
        """The rows before the first that has overflowed or is not a number."""
        is_usable = (np.abs(self.rows) < LARGEST).all(axis=1)
        return self.rows if is_usable.all() else self.rows[: is_usable.argmin()]

    @cached
    def rounding(self) -> Array:
        """How far each usable number may be from the one that the loop held."""
        rows = self.usable
        sizes = np.abs(rows)
        leading_place = 10 ** np.floor(np.log10(np.maximum(sizes, 1e-300)))
        to_decimals = _last_place(rows, np.ones_like(rows))
        to_digits = _last_place(rows, leading_place)
        return np.maximum(to_decimals, to_digits) / 2 + FLOAT32_EPS * sizes


def _last_place(values: Array, unit: Array) -> Array:
    """The largest of unit/100, unit/1000, … of which every value is a whole multiple, or 0."""
    for places in range(2, 13):
        place = unit / 10**places
        if (
            np.abs(values - np.round(values / place) * place) <= FLOAT32_EPS * np.abs(values)
        ).all():
            return place
    return np.zeros_like(values)


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to interpret a history: its experiment, its order of columns and its start."""

    experiment: Experiment
    path: Array  # in the optimiser's coordinates, with the bias last
    rounding: Array  # how far each number of the path may be off
    stride: int  # updates from one row to the next
    order: Array  # the index of the parameter in each of the history's columns
    by_epoch: bool = False
    start: Literal["recorded", "repeated", "missing"] = "recorded"

    @property
    def is_reordered(self) -> bool:
        """Whether the history's columns are in another order than gdviz's parameters."""
        return bool((np.diff(self.order) < 0).any())

    @property
    def is_shuffled(self) -> bool:
        return self.experiment.batches.shuffle and not self.experiment.batches.is_full


def readings(history: History, experiment: Experiment, losses: list[str]) -> list[Reading]:
    """Returns the ways to read a history, likeliest first. Each starts at the first row."""
    found = []
    for each in _experiment_variants(experiment, losses):
        per_epoch = each.batches.per_epoch
        for path, rounding, order in _paths(history, each):
            by_step = Reading(each, path, rounding, history.every, order)
            found.append(by_step)
            if per_epoch > 1:
                found.append(replace(by_step, stride=history.every * per_epoch, by_epoch=True))
    return found


def possible_losses(experiment: Experiment, knows_rate: bool) -> list[str]:
    """Returns the losses to try for a loop whose loss was not given."""
    losses = [experiment.settings.loss]
    if experiment.has_rows and experiment.layout.outputs == 1:
        losses.append("half-mse")
        if knows_rate or not rate_absorbs_loss_scale(experiment):
            losses.append("mse")
        if not experiment.formula and len(experiment.data.y_values) == 2:
            losses.append("cross-entropy")
    return list(dict.fromkeys(losses))


def rate_absorbs_loss_scale(experiment: Experiment) -> bool:
    """Whether twice the loss at half the rate makes the same steps."""
    is_scaled_away = experiment.optimizer.is_adaptive or experiment.optimizer.search
    has_fixed_part = experiment.has_penalty or experiment.settings.rate_from
    return experiment.has_rows and not (is_scaled_away or has_fixed_part)


def _experiment_variants(experiment: Experiment, losses: list[str]) -> Iterator[Experiment]:
    """Yields the experiment with each loss, and with its batches in order or shuffled."""
    for loss in losses:
        each = experiment.with_settings(loss=loss)
        if not each.batches.is_full:
            yield each.with_settings(shuffle=False)
        if each.batches.is_full or each.settings.shuffle:  # as gdviz itself shuffles
            yield each


def column_orders(layout: Layout) -> list[Array]:
    """The orders in which a loop may record its parameters, as their indices. gdviz's is first.

    The biases come last or first. With several outputs, the parameters may also be one matrix,
    recorded by rows or by columns.
    """
    usual, biases = np.arange(layout.size), layout.size - layout.weights
    orders = [usual, np.roll(usual, biases)]
    for matrix in (layout.places, np.roll(layout.places, layout.bias, axis=1)):
        orders += [matrix.ravel(), matrix.T.ravel()]
    return [np.array(order) for order in dict.fromkeys(map(tuple, orders))]


def _paths(history: History, experiment: Experiment) -> Iterator[tuple[Array, Array, Array]]:
    """Yields each way to read the columns, as (path, rounding, their order)."""
    rows, rounding = history.usable, history.rounding
    for order in column_orders(experiment.layout):
        yield rows[:, np.argsort(order)], rounding[:, np.argsort(order)], order
    if experiment.settings.scaling != "none":  # gdviz's own CSV is in the data's units
        mixture = experiment.fit.from_data_units(np.eye(experiment.size))
        yield rows @ mixture, rounding @ np.abs(mixture), np.arange(experiment.size)


def with_other_starts(reading: Reading, lr: float | None) -> Iterator[Reading]:
    """Yields the readings for a loop that records its start twice, or not at all."""
    path, rounding, experiment = reading.path, reading.rounding, reading.experiment

    def with_start(start: Array, uncertainty: Array) -> Reading:
        longer, uncertainties = np.vstack([start, path]), np.vstack([uncertainty, rounding])
        return replace(reading, path=longer, rounding=uncertainties, start="missing")

    if len(path) > 2 and (path[0] == path[1]).all():
        yield replace(reading, path=path[1:], rounding=rounding[1:], start="repeated")
    elif (path[0] != experiment.start).any():
        yield with_start(experiment.start, np.zeros(experiment.size))
        if lr and reading.stride == 1 and (earlier := _step_back(reading, lr)):
            yield with_start(*earlier)


def _step_back(reading: Reading, lr: float) -> tuple[Array, Array] | None:
    """Solves, by Newton's method, for the point from which a plain step reaches the first row.

    Returns that point and its uncertainty, or None if it cannot be found precisely enough.
    """
    experiment, first = reading.experiment, reading.path[0]
    (loss,) = experiment.objective.batch_losses(experiment.batches, 0, 1)
    theta, rate = first, float(experiment.rates(0, lr))
    for _round in range(NEWTON_ROUNDS):
        try:
            back = np.linalg.inv(np.eye(len(theta)) - rate * loss.hessian(theta))
        except np.linalg.LinAlgError:
            return None
        theta = theta - back @ (theta - rate * loss.gradient(theta) - first)
    uncertainty = np.abs(back) @ reading.rounding[0]
    # A start that is hardly known would excuse any steps.
    return (
        (theta, uncertainty)
        if uncertainty.max() < MOST_AMPLIFICATION * reading.rounding[0].max()
        else None
    )
