"""Judges a history: the right loop is tried first, and then each mistake."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from gdviz.advice.check.history import History, Reading, other_starts, possible_losses, readings
from gdviz.advice.check.matching import Difference, closest_rate, first_difference, plain_moves
from gdviz.advice.check.mistakes import RIGHT, mistakes
from gdviz.advice.check.replay import Replay
from gdviz.advice.rates import natural_rate
from gdviz.engine import limits
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.fast import tracing
from gdviz.engine.numerics import Array

CAUSES = (
    *("aliased", "sign", "summed", "sequential", "broadcast"),
    *("accumulated", "stale", "frozen", "rate", "unknown"),
)
MOST_WASTED = 300_000  # updates made again for mistakes that turn out not to fit
BLOWN_UP = 1e18  # the square of this is about to overflow float32


@dataclass(frozen=True)
class CheckRequest:
    history: History
    experiment: Experiment
    knows_rate: bool = True  # otherwise the experiment's own means nothing
    knows_loss: bool = True

    @property
    def lr(self) -> float | None:
        s = self.experiment.settings
        return s.lr if self.knows_rate or not s.matters("lr") else None

    @property
    def losses(self) -> list[str]:
        if self.knows_loss:
            return [self.experiment.settings.loss]
        return possible_losses(self.experiment, knows_rate=self.lr is not None)


@dataclass(frozen=True, eq=False)
class Finding:
    question: CheckRequest
    reading: Reading
    lr: float  # of the right run
    cause: str | None = None
    difference: Difference | None = None  # the first from the right loop
    culprits: tuple[int, ...] = ()
    their_lr: float | None = None  # where the cause is the rate

    @property
    def step(self) -> int | None:
        """Counted as the history counts: in epochs, if it has a row for each."""
        return self.difference.row * self.question.history.every if self.difference else None

    @property
    def right(self) -> Experiment:
        """The right run with the same start, rate, loss and length."""
        history, reading, experiment = self.question.history, self.reading, self.reading.experiment
        steps = (len(reading.path) - 1 + len(history.rows) - len(history.usable)) * reading.stride
        most = limits.most_steps(experiment.size) // experiment.batches.per_epoch
        epochs = min(experiment.batches.epochs_for(steps), most)
        is_start_lost = self.cause == "aliased" and (reading.path == reading.path[0]).all()
        start = experiment.start if is_start_lost else reading.path[0]
        right = experiment.with_settings(lr=self.lr, epochs=epochs, init=experiment.init_for(start))
        return replace(right, chosen=frozenset())


def examine(question: CheckRequest) -> Finding:
    with np.errstate(all="ignore"):
        recorded = readings(question.history, question.experiment, question.losses)
        if len(question.history.usable) == 1:
            return _with_its_end(Finding(question, recorded[0], _any_rate(question)))
        if (question.history.rows == question.history.rows[0]).all():
            return _standing_still(question, recorded)
        others = [other for each in recorded for other in other_starts(each, question.lr)]
        misses = []
        for found in _as_right(question, [*recorded, *others]):
            if found.cause is None:
                return _with_its_end(found)
            misses.append(found)
        nearest = _at_a_telling_rate(max(misses[: len(recorded)], key=_nearness))
        rest = question.history.rows[1:]
        if len(rest) > 2 and (rest == rest[0]).all():  # only the start was copied
            return replace(nearest, cause="aliased")
        in_order = [each for each in (*recorded, *others) if not each.is_shuffled]
        return next(_explanations(question, in_order), nearest)


def _attempt(replay: Replay, lr: float | None) -> tuple[float, Difference | None]:
    return closest_rate(replay) if lr is None else (lr, first_difference(replay, lr))


def _as_right(question: CheckRequest, candidates: Iterable[Reading]) -> Iterator[Finding]:
    for reading in candidates:
        lr, difference = _attempt(Replay(reading, RIGHT), question.lr)
        yield Finding(question, reading, lr, "unknown" if difference else None, difference)


def _nearness(found: Finding) -> tuple[int, bool, float]:
    """An unusual reading is believed only if it lasts longer, or its wrong step comes close."""
    step = found.difference
    assert step
    is_usual = not (found.reading.bias_first or found.reading.is_shuffled)
    return step.row, is_usual or step.size < 0.3 * step.length, -step.size


def _at_a_telling_rate(found: Finding) -> Finding:
    """The rate that best fits a first step in the wrong direction is 0, which shows nothing."""
    step = found.difference
    assert step
    if found.question.lr or step.row > 1 or step.length > 0.01 * step.size:
        return found
    lr = _any_rate(found.question)
    return replace(found, lr=lr, difference=_step_to(found.reading, lr, 1, step.theirs))


def _explanations(question: CheckRequest, candidates: list[Reading]) -> Iterator[Finding]:
    """The mistakes that reproduce the whole history, in the order of CAUSES."""
    experiment = question.experiment
    suspects = [
        (loop, reading)
        for reading in candidates
        for loop in mistakes(reading.path, has_many_rows=experiment.batches.size > 1)
        if tracing.is_elementwise(experiment.rule)
    ]
    wasted = 0
    for loop, reading in sorted(suspects, key=lambda suspect: CAUSES.index(suspect[0].cause)):
        if wasted > MOST_WASTED:
            break
        replay = Replay(reading, loop)
        lr, difference = _attempt(replay, question.lr)
        wasted += replay.updates
        if difference is None:
            _lr, wrong = _attempt(Replay(reading, RIGHT), lr)
            cause = loop.cause if wrong else None
            yield Finding(question, reading, lr, cause, wrong, loop.culprits)
    if (given := question.lr) is None:
        return
    factors = (1,) if question.knows_loss else (0.5, 1, 2)  # between half-MSE and MSE
    for reading in candidates:
        lr, difference = _attempt(Replay(reading, RIGHT), None)
        # Batches in another order can pass for a slightly different rate.
        is_clear = experiment.batches.is_full or all(abs(lr / given / f - 1) > 0.1 for f in factors)
        if difference is None and is_clear:
            _lr, wrong = _attempt(Replay(reading, RIGHT), given)
            yield Finding(question, reading, given, "rate", wrong, their_lr=lr)


def _standing_still(question: CheckRequest, recorded: list[Reading]) -> Finding:
    """Rows that are all the same are right only where the steps are too small to show."""
    reading, objective = recorded[0], question.experiment.objective
    is_start = (reading.path[0] == question.experiment.start).all()
    # One array that was changed in place holds the end of the run, from which no step leads on.
    gaps = [objective.value(each.path[0]) - (objective.best_value or 0) for each in recorded]
    is_far = objective.fit and min(gaps) > 0.1 * objective.fit.baseline
    if question.lr and (is_start or is_far):
        for found in _as_right(question, recorded):
            if found.cause is None:
                return found
    lr = _any_rate(question)
    return Finding(question, reading, lr, "aliased", _step_to(reading, lr, 1, reading.path[1]))


def _with_its_end(found: Finding) -> Finding:
    """A right loop overflows only by blowing up. Any other gap in the numbers is a wrong step."""
    history, reading = found.question.history, found.reading
    if len(history.usable) == len(history.rows):
        return found
    theirs = np.roll(history.rows[len(history.usable)], -1 if reading.bias_first else 0)
    difference = _step_to(reading, found.lr, len(reading.path), theirs)
    if not np.abs([difference.before, difference.right]).max() < BLOWN_UP:
        return found
    return replace(found, cause="unknown", difference=difference)


def _step_to(reading: Reading, lr: float, row: int, theirs: Array) -> Difference:
    *_earlier, moves = plain_moves(Replay(reading, RIGHT), np.array([lr]), row)
    before = reading.path[row - 1]
    return Difference(row, row - 1, before, theirs, before + moves[0, -1])


def _any_rate(question: CheckRequest) -> float:
    """For a history that has no step to tell it by."""
    return question.lr or natural_rate(question.experiment)
