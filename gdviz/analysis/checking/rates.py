"""Finds the learning rate at which a loop comes closest to a history."""

import numpy as np

from gdviz.analysis.checking.comparing import (
    Difference,
    doubtful_moves,
    first_difference,
    plain_moves,
)
from gdviz.analysis.checking.replay import Replay
from gdviz.engine.numerics import Array, significant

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
