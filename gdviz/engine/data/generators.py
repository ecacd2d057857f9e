"""Generated data. Each function draws x and y from `random`, around the model `true`.

Draws never depend on the noise, and are made row by row, so that moving the noise slider makes
the points glide and adding rows keeps the earlier ones. RandomState is used because NumPy has
frozen its streams.
"""

import numpy as np
from numpy.random import RandomState

from gdviz.engine.arrays import Array

Drawn = tuple[Array, Array]


def linear(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> Drawn:
    draws = random.standard_normal((rows, len(true)))
    x = mean + spread * draws[:, :-1]
    return x, x @ true[:-1] + true[-1] + noise * draws[:, -1]


def messy(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> Drawn:
    u = random.uniform((0, 1, 1, 1), (20, 1.2, 10, 1.8), (rows, 4)).T
    deviation = 100 - 2 * u[0] * u[1] - u[2] ** 1.2 + 3 * u[3] ** 4 - (105.5 - 2.2 * u[0])
    x = mean + spread * (u[0] - 10) / (20 / 12**0.5)
    return x[:, None], true[0] * x + true[1] + noise * deviation


def outliers(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> Drawn:
    draws = random.standard_normal((rows, 3)).T
    x = mean + spread * draws[0]
    is_outlier = (draws[0] > 0.5) & (draws[2] > 0.7)
    return x[:, None], true[0] * x + true[1] + noise * (draws[1] - 12 * is_outlier)


def curve(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> Drawn:
    draws = random.standard_normal((rows, 2)).T
    x = mean + spread * draws[0]
    powers = x[:, None] ** np.arange(1, len(true))
    return x[:, None], powers @ true[:-1] + true[-1] + noise * draws[1]


def blobs(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> Drawn:
    """Two normal clouds. At mean 0, spread 1 and noise 1, `true` gives the log-odds exactly."""
    y, weights = np.arange(rows) % 2.0, true[:-1]
    centres = np.outer(y - 0.5, weights) - true[-1] * weights / (weights @ weights or 1)
    return mean + spread * (centres + noise * random.standard_normal(centres.shape)), y


def circles(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> Drawn:
    """Two rings, whose radii are `true`."""
    draws, y = random.standard_normal((rows, 3)).T, np.arange(rows) % 2.0
    radius = np.where(y == 1, true[0], true[1]) + 0.4 * noise * draws[0]
    angle = np.arctan2(draws[1], draws[2])
    return mean + spread * np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), y


def wave(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> Drawn:
    """A sine that fades away on both sides: a Gabor function, with its phase and its frequency."""
    draws = random.uniform(-(3**0.5), 3**0.5, (rows, 2)).T
    x = mean + spread * draws[0]
    angle = true[0] + true[1] * x
    return x[:, None], np.sin(angle) * np.exp(-(angle**2) / 32) + 0.1 * noise * draws[1]
