"""Schedules: the rate of each update t, counted from 0 across epochs."""

import numpy as np

from gdviz.engine.declarations import COUNT, NOT_NEGATIVE, Constant, Range, Schedule, registering
from gdviz.engine.numerics import Array
from gdviz.i18n import N_

Changes = tuple[tuple[int, float], ...]
SCHEDULES: dict[str, Schedule] = {}
schedule = registering(SCHEDULES, Schedule)

DECAY = Constant(
    "decay",
    "D",
    N_("Decay"),
    N_("How fast the schedule lowers the rate. In steps, it is the factor for each period."),
    Range(NOT_NEGATIVE.words, {}),  # a saved file may hold a negative one; new input may not
    slider=(1e-5, 1, "log"),
)
PERIOD = Constant(
    "period",
    "P",
    N_("Period"),
    N_("The steps in which the cosine reaches zero, or after which the rate is cut."),
    COUNT,
    (1, 100_000, "log"),
)


@schedule(N_("Constant"))
def constant(lr: float, t: Array) -> Array:
    return lr * np.ones_like(t)


@schedule(N_("Inverse decay"), "η/(1 + D·t)", {DECAY: 0.01})
def inverse(lr: float, t: Array, decay: float) -> Array:
    return lr / (1 + decay * t)


@schedule(N_("Exponential decay"), "η·exp(−D·t)", {DECAY: 0.01})
def exponential(lr: float, t: Array, decay: float) -> Array:
    return lr * np.exp(-decay * t)


@schedule(N_("Cosine"), "η·(1 + cos(π·min(t, P)/P))/2", {PERIOD: 100}, periods=1)
def cosine(lr: float, t: Array, period: int) -> Array:
    return lr * (1 + np.cos(np.pi * np.minimum(t, period) / period)) / 2


@schedule(N_("Cut in steps"), "η·D^⌊t/P⌋", {DECAY: 0.5, PERIOD: 100}, periods=5)
def step(lr: float, t: Array, decay: float, period: int) -> Array:
    return lr * decay ** (t // period)


def warm_up(t: Array, steps: int) -> Array:
    """The factor by which a warm-up of so many steps scales any schedule."""
    return np.minimum(1, (t + 1) / steps)


def changed_rate(lr: float, t: Array, changes: Changes) -> Array:
    """The rate before any schedule: lr, until each (update, rate) change takes its place."""
    rates = lr * np.ones_like(t)
    for first, rate in changes:
        rates = np.where(t >= first, rate, rates)
    return rates
