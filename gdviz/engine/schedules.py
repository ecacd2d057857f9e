"""Schedules: the rate of each update t, counted from 0 across epochs."""

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.declaring import NOT_NEGATIVE, Constant, Range, Schedule, listing
from gdviz.i18n import N_

SCHEDULES: dict[str, Schedule] = {}
schedule = listing(SCHEDULES, Schedule)

DECAY = Constant(
    "decay",
    "D",
    N_("Decay"),
    N_("How fast the schedule lowers the rate, per step."),
    Range(NOT_NEGATIVE.words, {}),  # a saved file may hold a negative one; new input may not
    slider=(1e-5, 1, "log"),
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
