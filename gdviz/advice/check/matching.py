"""Whether a loop reproduces a history, allowing for rounding, and at which learning rate."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from gdviz.advice.check.history import FLOAT32
from gdviz.advice.check.replay import Replay
from gdviz.engine.numerics import Array, significant

MARGIN = 2  # on the measured effect of rounding
PROBED_ROWS = 2_000_000  # of data; with more, that effect is measured at fewer steps


@dataclass(frozen=True, eq=False)
class Difference:
    """From row `since`, the history is at `theirs` by row `row`, and the loop at `right`."""

    row: int
    since: int
    before: Array
    theirs: Array
    right: Array

    @property
    def length(self) -> float:
        """Of the loop's own move."""
        return float(np.abs(self.right - self.before).max())

    @property
    def size(self) -> float:
        return float(np.nan_to_num(np.abs(self.theirs - self.right).max(), nan=np.inf))


def first_difference(replay: Replay, lr: float) -> Difference | None:
    """Each step must agree. So must their sum, which shows up steps too small to see singly."""
    path, rounding = replay.reading.path, replay.reading.rounding
    first, travelled, doubted = 0, np.zeros(path.shape[1]), np.zeros(path.shape[1])
    for moves, doubts in doubtful_moves(replay, lr, len(path) - 1):
        before = slice(first, first + len(moves))
        after = slice(first + 1, first + 1 + len(moves))
        # A wild loop is so sensitive to rounding that it would otherwise agree with anything.
        sizes = np.abs(path[before]) + np.abs(path[after]) + 100 * rounding[after]
        doubts = np.minimum(doubts, sizes.max(axis=1, keepdims=True))
        sums, summed_doubts = travelled + moves.cumsum(axis=0), doubted + doubts.cumsum(axis=0)
        step_misses = np.abs(path[after] - path[before] - moves)
        sum_misses = np.abs(path[after] - path[0] - sums)
        step_agrees = (step_misses <= doubts + rounding[before] + rounding[after]).all(axis=1)
        sum_agrees = (sum_misses <= summed_doubts + rounding[0] + rounding[after]).all(axis=1)
        if not (agrees := step_agrees & sum_agrees).all():
            index = int(agrees.argmin())
            row = first + index + 1
            since, move = (0, sums[index]) if step_agrees[index] else (row - 1, moves[index])
            return Difference(row, since, path[since], path[row], path[since] + move)
        first, travelled, doubted = first + len(moves), sums[-1], summed_doubts[-1]
    return None


def plain_moves(replay: Replay, rates: Array, rows: int) -> Iterator[Array]:
    """The moves from the first rows, at each of these rates."""
    path = replay.reading.path[:rows]
    points = np.broadcast_to(path, (len(rates), *path.shape))
    return replay.moves(points, rates, np.broadcast_to(0.0, points.shape))


def doubtful_moves(replay: Replay, lr: float, rows: int) -> Iterator[tuple[Array, Array]]:
    """Stretches of moves, each with how far a loop that is the same but for rounding may stray."""
    reading = replay.reading
    path, rounding = reading.path[:rows], reading.rounding[:rows]
    signs = np.vstack([np.zeros(path.shape[1]), _sign_patterns(path.shape[1])])[:, None]
    rates, noise = np.full(len(signs), lr), _gradient_rounding(replay, path)
    # Long sums in float32 lose digits, and so does each update of a parameter.
    share = 1e-5 + FLOAT32 * np.sqrt(replay.experiment.batches.size)
    held = FLOAT32 * reading.stride * np.abs(path)
    first = 0
    if replay.goes_in_turn:
        # What is remembered feels steady errors in one way, and changing ones in another.
        flips = np.random.RandomState(0).choice((1.0, -1.0), (len(signs), *path.shape))
        signs = np.vstack([signs * np.ones_like(path), flips])
        copies = replay.moves(path + signs * rounding, np.full(len(signs), lr), signs * noise)
        for moves in copies:
            part = slice(first, first + moves.shape[1])
            first = part.stop
            yield moves[0], _spread(moves) + share * np.abs(moves[0]) + held[part]
        return
    for (moves,) in plain_moves(replay, rates[:1], rows):
        part = slice(first, first + len(moves))
        first = part.stop
        skip = 1 + len(moves) * replay.cost * len(signs) // PROBED_ROWS
        picked = np.arange(0, len(moves), skip)
        points = path[part][picked] + signs * np.maximum.reduceat(rounding[part], picked)
        errors = signs * np.maximum.reduceat(noise[part], picked)
        probes = replay.at_once(points, part.start + picked, rates, errors) - points
        spread = np.repeat(_spread(probes), skip, axis=0)[: len(moves)]
        yield moves, spread + share * np.abs(moves) + held[part]


def _spread(moves: Array) -> Array:
    """How far the pushed copies stray from the first."""
    return MARGIN * np.nan_to_num(np.abs(moves[1:] - moves[0]), posinf=0).max(axis=0)


def _sign_patterns(size: int) -> Array:
    """Ways to push each parameter up or down: all of them, or a few of very many."""
    if size <= 3:
        return np.array(list(product((1.0, -1.0), repeat=size)))
    some = np.random.RandomState(0).choice((1.0, -1.0), (6, size))
    some[0] = 1
    return np.vstack([some, -some])


def _gradient_rounding(replay: Replay, path: Array) -> Array:
    """What float32 loses of a gradient: a share of its terms, however nearly they cancel."""
    if not replay.experiment.has_rows:
        return np.zeros_like(path)
    fit, rows = replay.experiment.fit, replay.experiment.batches.size
    sample = fit.on_rows(np.arange(0, fit.data.rows, 1 + fit.data.rows // 2000))
    slopes = np.sqrt(np.mean(np.nan_to_num(sample.score_slopes(path[0])) ** 2, axis=0))
    terms = np.abs(path) @ slopes + np.sqrt(np.mean(sample.y**2))
    weight = fit.weight(rows) * rows * (rows if replay.loop.cause == "summed" else 1)
    return 2 * FLOAT32 * weight * terms[:, None] * slopes


Attempt = tuple[float, Difference | None]


def closest_rate(replay: Replay) -> Attempt:
    """The roundest rate that reproduces the history, or else the one that lasts longest."""
    path, rounding = replay.reading.path, replay.reading.rounding
    has_moved = (np.abs(path - path[0]) > 20 * (rounding + rounding[0])).any(axis=1)
    rows = int(has_moved.argmax()) if has_moved.any() else len(path) - 1
    attempts = []
    for guess in _guesses(replay, rows):
        attempts.append(_followed(replay, guess, rows))
        if attempts[-1][1] is None:
            break
    lr, difference = max(attempts, key=_length)
    for digits in (3,) if difference else range(1, 7):
        rounder = significant(lr, digits)
        attempt = rounder, first_difference(replay, rounder)
        if _length(attempt) >= _length((lr, difference)):
            return attempt
    return lr, difference


def _length(attempt: Attempt) -> float:
    return attempt[1].row if attempt[1] else np.inf


def _guesses(replay: Replay, rows: int) -> list[float]:
    """The best few of a wide range. Many updates to a row can come close at several rates."""
    path, has_many = replay.reading.path, replay.reading.stride > 1
    rates = np.logspace(-16, 4, 801 if has_many else 21)
    moves = np.concatenate(list(plain_moves(replay, rates, rows)), axis=1)
    misses = np.abs(path[0] + moves.sum(axis=1) - path[rows]).sum(axis=1)
    misses = np.pad(np.nan_to_num(misses, nan=np.inf), 1, constant_values=np.inf)
    is_dip = (misses[1:-1] <= misses[:-2]) & (misses[1:-1] < misses[2:])
    is_dip &= misses[1:-1] < np.abs(path[rows] - path[0]).sum() / 2
    best = np.lexsort((misses[1:-1], ~is_dip))
    return rates[best[: np.clip(is_dip.sum(), 1, 4)]].tolist()


def _followed(replay: Replay, lr: float, rows: int) -> Attempt:
    """Fits the rate to the first rows, and to more of them for as long as that helps."""
    attempts: list[Attempt] = []
    while True:
        lr = _refined(replay, lr, rows)
        attempts.append((lr, difference := first_difference(replay, lr)))
        if difference is None or difference.row <= rows:
            return max(attempts, key=_length)
        rows = min(4 * difference.row, len(replay.reading.path) - 1)


def _refined(replay: Replay, lr: float, rows: int) -> float:
    """Gauss–Newton on the steps and their sums, each weighed by how well it is known."""
    path, rounding = replay.reading.path[: rows + 1], replay.reading.rounding[: rows + 1]
    doubts = np.concatenate([doubt for _moves, doubt in doubtful_moves(replay, lr, rows)])
    of_steps, of_sums = rounding[:-1] + rounding[1:], rounding[0] + rounding[1:]
    allowed = _with_sums(doubts) + np.vstack([of_steps, of_sums])
    allowed = np.maximum(allowed, 1e-12 * allowed.max(axis=1, keepdims=True) + 1e-100)
    for _round in range(8):
        pair = np.array([lr, 1.0001 * lr])
        moves, faster = np.concatenate(list(plain_moves(replay, pair, rows)), axis=1)
        misses = _with_sums(np.diff(path, axis=0) - moves) / allowed
        slopes = _with_sums(faster - moves) / 0.0001 / allowed
        change = np.sum(misses * slopes) / np.sum(slopes**2)
        if not change > -1:  # no rate above 0 helps
            break
        lr *= 1 + min(float(change), 10)
        if abs(change) < 1e-8 or np.sum((change * slopes) ** 2) < 1e-4 * np.sum(misses**2):
            break
    return lr


def _with_sums(steps: Array) -> Array:
    return np.vstack([steps, steps.cumsum(axis=0)])
