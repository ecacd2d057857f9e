"""Makes each of a history's steps again from the history's own row, so rounding never adds up."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from gdviz.advice.check.history import Reading
from gdviz.advice.check.mistakes import Loop
from gdviz.engine.descent import State, Stuck
from gdviz.engine.experiment.steps import transformed
from gdviz.engine.fast import tracing
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Quadratic
from gdviz.engine.transforms import Noisy
from gdviz.progress import checkpoint

NUMBERS_AT_A_TIME = 100_000


class Replay:
    """Several copies of one loop run side by side, each with its own rate, rows and noise."""

    def __init__(self, reading: Reading, loop: Loop) -> None:
        self.reading, self.loop, self.experiment = reading, loop, reading.experiment
        self._step = partial(loop.step, self.experiment.rule)
        self._losses: dict[int, Any] = {}
        # Otherwise every epoch has the same losses.
        self._never_repeats = reading.is_shuffled or self.experiment.takes_input("normal")
        self.updates = 0  # made so far; those of copies side by side count as one
        self._is_elementwise = tracing.is_elementwise(self.experiment.rule)
        has_memory = len(self._first_state(reading.path[0])) > 1
        self.goes_in_turn = has_memory or not self._is_elementwise
        is_summarised = self.experiment.is_quadratic and self.experiment.batches.is_full
        self.cost = self.experiment.size if is_summarised else self.experiment.batches.size

    def moves(self, points: Array, rates: Array, noise: Array) -> Iterator[Array]:
        """The move from each point, in ever longer stretches, so that a wrong loop is left early.

        `points` and `noise` are (copies, rows, parameters), and there is a rate for each copy.
        """
        copies, rows, _size = points.shape
        states = [self._first_state(start) for start in self._in_groups(points[:, 0])]
        first = 0
        while first < rows:
            end = min(2 * first + 1, first + 4096, rows)
            if self.goes_in_turn:
                reached = np.empty((copies, end - first, points.shape[2]))
                for row in range(first, end):
                    states = self._in_turn(states, points[:, row], row, rates, noise[:, row])
                    reached[:, row - first] = np.vstack([state[0] for state in states])
            else:
                part = slice(first, end)
                reached = self.at_once(
                    points[:, part], np.arange(first, end), rates, noise[:, part]
                )
            yield reached - points[:, first:end]
            first = end

    def at_once(self, points: Array, rows: Array, rates: Array, noise: Array) -> Array:
        """Without memory, all the rows that begin with the same batch can go together."""
        batches, stride = self.experiment.batches, self.reading.stride
        kinds = rows if self._never_repeats else rows * stride % batches.per_epoch
        order = np.argsort(kinds, kind="stable")
        most = max(NUMBERS_AT_A_TIME // (self.cost * len(points)), 1)
        reached = np.empty_like(points)
        for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
            for first in range(0, len(alike), most):
                some = alike[first : first + most]
                state, lr = (points[:, some],), rates[:, None, None]
                reached[:, some] = self._advance(state, rows[some, None], lr, noise[:, some])[0]
        return reached

    def _in_groups(self, copies: Array) -> list[Any]:
        """An elementwise rule takes all the copies at once, and any other one at a time."""
        return [copies] if self._is_elementwise else list(copies)

    def _in_turn(
        self, states: list[State], points: Array, row: int, rates: Array, noise: Array
    ) -> list[State]:
        each_rate = [rates[:, None]] if self._is_elementwise else rates.tolist()
        groups = zip(
            states, self._in_groups(points), each_rate, self._in_groups(noise), strict=True
        )
        return [
            self._advance((theta, *state[1:]), row, lr, error) for state, theta, lr, error in groups
        ]

    def _first_state(self, start: Array) -> State:
        state = self.experiment.optimizer.start(start)
        return (*state, self.loop.keeps(start)) if self.loop.keeps else state

    def _advance(self, state: State, row: Any, lr: Any, noise: Array) -> State:
        """From a row to the next."""
        checkpoint()
        experiment, stride = self.experiment, self.reading.stride
        self.updates += stride
        is_constant, first = experiment.has_constant_rate, int(np.ravel(row)[0]) * stride
        for update in range(stride):
            t = row * stride + update
            rate = lr if is_constant else experiment.rates(t, lr)
            try:
                state = self._step(
                    state, Noisy(self._loss(first + update), 1.0, noise), rate, t + 1
                )
            except Stuck:
                break
        return state

    def _loss(self, update: int) -> Any:
        batches = self.experiment.batches
        if self._never_repeats:
            return self._make_loss(update)
        place = update % batches.per_epoch
        if place not in self._losses:
            self._losses[place] = self._make_loss(place)
        return self._losses[place]

    def _make_loss(self, update: int) -> Any:
        experiment, batches = self.experiment, self.experiment.batches
        loss: Any
        if not experiment.has_rows or (batches.is_full and not self.loop.batch):
            loss = experiment.objective
        else:
            fit = experiment.fit
            loss = fit.all_rows if batches.is_full else fit.on_rows(batches.at(update))
            loss = self.loop.batch(loss) if self.loop.batch else loss
            if batches.is_full and experiment.is_quadratic:
                loss = Quadratic.of_rows(loss)
        (loss,) = transformed(experiment.without_autograd(), [loss], range(update, update + 1), {})
        return loss
