"""The built-in data sets: generated ones and real samples.

Each generator returns x and y, given the true parameters, the mean and spread of x, and the noise
level. Exported scripts quote the generators word for word, so they use nothing but NumPy.

The random numbers never depend on the noise level, and are drawn row by row. So moving the noise
slider moves the points smoothly, and adding rows keeps the earlier ones. RandomState is used
because NumPy has frozen its streams.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.random import RandomState

from gdviz.engine.caching import Cache, session_cached
from gdviz.engine.data.dataset import Dataset, feature_names
from gdviz.engine.numerics import Array
from gdviz.i18n import N_
from gdviz.resources import ROOT

XY = tuple[Array, Array]  # x and y


def linear(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> XY:
    """A line or a plane with normal noise. `true` is the weights and then the bias."""
    draws = random.standard_normal((rows, len(true)))
    x = mean + spread * draws[:, :-1]
    return x, x @ true[:-1] + true[-1] + noise * draws[:, -1]


def messy(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> XY:
    """A line with uniform x, whose noise is skewed and varies with x."""
    u = random.uniform((0, 1, 1, 1), (20, 1.2, 10, 1.8), (rows, 4)).T
    deviation = 100 - 2 * u[0] * u[1] - u[2] ** 1.2 + 3 * u[3] ** 4 - (105.5 - 2.2 * u[0])
    x = mean + spread * (u[0] - 10) / (20 / 12**0.5)
    return x[:, None], true[0] * x + true[1] + noise * deviation


def outliers(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> XY:
    """A line with normal noise, where some points at large x lie far below it."""
    draws = random.standard_normal((rows, 3)).T
    x = mean + spread * draws[0]
    is_outlier = (draws[0] > 0.5) & (draws[2] > 0.7)
    return x[:, None], true[0] * x + true[1] + noise * (draws[1] - 12 * is_outlier)


def curve(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> XY:
    """A polynomial with normal noise. `true` is the weights of x, x², ... and then the bias."""
    draws = random.standard_normal((rows, 2)).T
    x = mean + spread * draws[0]
    powers = x[:, None] ** np.arange(1, len(true))
    return x[:, None], powers @ true[:-1] + true[-1] + noise * draws[1]


def blobs(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> XY:
    """Two classes as normal clouds. At mean 0, spread 1 and noise 1, `true` gives the log-odds."""
    y, weights = np.arange(rows) % 2.0, true[:-1]
    centres = np.outer(y - 0.5, weights) - true[-1] * weights / (weights @ weights or 1)
    return mean + spread * (centres + noise * random.standard_normal(centres.shape)), y


def circles(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> XY:
    """Two classes as concentric rings, whose radii are `true`."""
    draws, y = random.standard_normal((rows, 3)).T, np.arange(rows) % 2.0
    radius = np.where(y == 1, true[0], true[1]) + 0.4 * noise * draws[0]
    angle = np.arctan2(draws[1], draws[2])
    return mean + spread * np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), y


def wave(
    random: RandomState, rows: int, true: Array, mean: float, spread: float, noise: float
) -> XY:
    """A sine that fades on both sides (a Gabor function). `true` is its phase and frequency."""
    draws = random.uniform(-(3**0.5), 3**0.5, (rows, 2)).T
    x = mean + spread * draws[0]
    angle = true[0] + true[1] * x
    return x[:, None], np.sin(angle) * np.exp(-(angle**2) / 32) + 0.1 * noise * draws[1]


# Each of these gives the expected y of a generator's rows, or for classes the chance of a 1.
# The generators above cannot call them, because an exported script quotes a generator alone.


def _true_plane(x: Array, true: Array, mean: float, spread: float, noise: float) -> Array:
    return np.asarray(x @ true[:-1] + true[-1])


def _true_polynomial(x: Array, true: Array, mean: float, spread: float, noise: float) -> Array:
    return _true_plane(x ** np.arange(1, len(true)), true, mean, spread, noise)


def _true_wave(x: Array, true: Array, mean: float, spread: float, noise: float) -> Array:
    angle = true[0] + true[1] * x[:, 0]
    return np.asarray(np.sin(angle) * np.exp(-(angle**2) / 32))


def _true_chance(x: Array, true: Array, mean: float, spread: float, noise: float) -> Array:
    """The sigmoid of the log-odds, which grow as the clouds' variance shrinks."""
    log_odds = _true_plane((x - mean) / spread, true, mean, spread, noise) / max(noise**2, 1e-9)
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def _true_ring(x: Array, true: Array, mean: float, spread: float, noise: float) -> Array:
    """Along the radius, two rings are two normal clouds, so the log-odds are a line in it."""
    radius = np.hypot(*((x - mean) / spread).T)
    line = np.array([true[0] - true[1], (true[1] ** 2 - true[0] ** 2) / 2])
    return _true_chance(radius[:, None], line, 0, 1, 0.4 * noise)


@dataclass(frozen=True)
class Generated:
    """A built-in data set that is drawn at random."""

    label: str
    draw: Callable[..., XY]
    # Its default settings, where they differ from those of the straight line.
    defaults: dict[str, Any] = field(default_factory=dict)
    truth: Callable[..., Array] = _true_plane  # what its rows scatter around
    true_size: int | None = None  # how many true parameters it takes, if that is fixed
    features: int | None = None  # how many, if that does not follow from the true parameters
    epochs: int = 0  # a run length that shows small batches well; used if the run then converges


@dataclass(frozen=True)
class Sample:
    """A built-in real data set, whose rows are in a CSV file in the samples folder."""

    label: str
    x_names: tuple[str, ...]
    y_name: str
    credit: str
    y_labels: tuple[str, str] | None = None


TWO_CLASSES = {"loss": "cross-entropy", "samples": 120, "x_mean": 0, "batch_size": "full"}
GENERATED = {
    "line": Generated(N_("Straight line"), linear, epochs=20),
    "plane": Generated(
        N_("Plane (two features)"),
        linear,
        {"true_params": (2.6, -3.4, 4.2), "x_mean": 0, "x_spread": 2}
        | {"samples": 1000, "noise": 0.01},
    ),
    "messy": Generated(
        N_("Messy line"),
        messy,
        {"true_params": (-2.2, 105.5), "x_mean": 10, "x_spread": 20 / 12**0.5}
        | {"samples": 100, "batch_size": "full"},
        true_size=2,
    ),
    "outliers": Generated(
        N_("Line with outliers"),
        outliers,
        {"samples": 80, "batch_size": "full"},
        true_size=2,
    ),
    "curve": Generated(
        N_("Curve"),
        curve,
        {"true_params": (-1, 1.5, 2), "x_mean": 0, "degree": 2, "batch_size": "full"},
        _true_polynomial,
        features=1,
    ),
    "wave": Generated(
        N_("Wave (typed model)"),
        wave,
        {"true_params": (1, 2), "x_mean": 0, "x_spread": 3, "samples": 60, "batch_size": "full"}
        | {"model": "sin(a + b*x)*exp(-(a + b*x)^2/32)", "init": (-0.5, 1.6)},
        _true_wave,
        true_size=2,
    ),
    "blobs": Generated(
        N_("Two classes"), blobs, TWO_CLASSES | {"true_params": (2, 1.5, -1)}, _true_chance
    ),
    "circles": Generated(
        N_("Two rings"),
        circles,
        TWO_CLASSES | {"true_params": (1, 2.2), "degree": 2},
        _true_ring,
        true_size=2,
        features=2,
    ),
}

SAMPLES = {
    "penguins": Sample(
        N_("Penguins"),
        (N_("Flipper length (mm)"),),
        N_("Body mass (g)"),
        N_("Data: Gorman and Palmer Station LTER, CC0"),
    ),
    "penguin-sex": Sample(
        N_("Penguins by sex"),
        (N_("Bill depth (mm)"), N_("Body mass (g)")),
        N_("Sex"),
        N_("Data: Gorman and Palmer Station LTER, CC0"),
        (N_("female"), N_("male")),
    ),
    "engel": Sample(
        N_("Food spending, 1857"),
        (N_("Income (francs)"),),
        N_("Food spending (francs)"),
        N_("Data: Engel (1857), public domain"),
    ),
    "co2": Sample(
        N_("Mauna Loa CO₂"),
        (N_("Year"),),
        N_("CO₂ (ppm)"),
        N_("Data: Keeling and Whorf (2004), public domain"),
    ),
}

DATASETS: dict[str, Generated | Sample] = {**GENERATED, **SAMPLES}


@session_cached(2)
def generate(
    _cache: Cache,
    name: str,
    samples: int,
    true_params: tuple[float, ...],
    x_mean: float,
    x_spread: float,
    noise: float,
    seed: int,
) -> Dataset:
    """Draw the generated data set of this name. `_cache` is only for `session_cached`."""
    random = np.random.RandomState(seed)
    with np.errstate(all="ignore"):  # Dataset refuses whatever overflows
        x, y = GENERATED[name].draw(random, samples, np.array(true_params), x_mean, x_spread, noise)
    return Dataset(x, y, feature_names(x.shape[1]), "y", name)


@cache
def load_sample(name: str) -> Dataset:
    """Read the real data set of this name. The last column of its file is y."""
    table = np.loadtxt(ROOT / "samples" / f"{name}.csv", delimiter=",", skiprows=1)
    about = SAMPLES[name]
    return Dataset(
        table[:, :-1], table[:, -1], about.x_names, about.y_name, name, y_labels=about.y_labels
    )
