"""The built-in data sets: generated ones and real samples."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from gdviz.engine.caching import Cache, session_cached
from gdviz.engine.data import generators
from gdviz.engine.data.dataset import Dataset, feature_names
from gdviz.i18n import N_
from gdviz.resources import ROOT


@dataclass(frozen=True)
class Generated:
    label: str
    draw: Callable[..., generators.Drawn]
    defaults: dict[str, Any] = field(default_factory=dict)  # where they differ from the line's
    true_size: int | None = None  # how many true parameters it takes, if that is fixed
    features: int | None = None  # if they do not follow from the true parameters
    epochs: int = 0  # that show its small batches well; they are used if the run then converges


@dataclass(frozen=True)
class Sample:
    label: str
    x_names: tuple[str, ...]
    y_name: str
    credit: str
    y_labels: tuple[str, str] | None = None


TWO_CLASSES = {"loss": "cross-entropy", "samples": 120, "x_mean": 0, "batch_size": "full"}
GENERATED = {
    "line": Generated(N_("Straight line"), generators.linear, epochs=20),
    "plane": Generated(
        N_("Plane (two features)"),
        generators.linear,
        {"true_params": (2.6, -3.4, 4.2), "x_mean": 0, "x_spread": 2}
        | {"samples": 1000, "noise": 0.01},
    ),
    "messy": Generated(
        N_("Messy line"),
        generators.messy,
        {"true_params": (-2.2, 105.5), "x_mean": 10, "x_spread": 20 / 12**0.5}
        | {"samples": 100, "batch_size": "full"},
        true_size=2,
    ),
    "outliers": Generated(
        N_("Line with outliers"),
        generators.outliers,
        {"samples": 80, "batch_size": "full"},
        true_size=2,
    ),
    "curve": Generated(
        N_("Curve"),
        generators.curve,
        {"true_params": (-1, 1.5, 2), "x_mean": 0, "degree": 2, "batch_size": "full"},
        features=1,
    ),
    "wave": Generated(
        N_("Wave (typed model)"),
        generators.wave,
        {"true_params": (1, 2), "x_mean": 0, "x_spread": 3, "samples": 60, "batch_size": "full"}
        | {"model": "sin(a + b*x)*exp(-(a + b*x)^2/32)", "init": (-0.5, 1.6)},
        true_size=2,
    ),
    "blobs": Generated(
        N_("Two classes"), generators.blobs, TWO_CLASSES | {"true_params": (2, 1.5, -1)}
    ),
    "circles": Generated(
        N_("Two rings"),
        generators.circles,
        TWO_CLASSES | {"true_params": (1, 2.2), "degree": 2},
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
    random = np.random.RandomState(seed)
    with np.errstate(all="ignore"):  # Dataset refuses whatever overflows
        x, y = GENERATED[name].draw(random, samples, np.array(true_params), x_mean, x_spread, noise)
    return Dataset(x, y, feature_names(x.shape[1]), "y", name)


@cache
def load_sample(name: str) -> Dataset:
    table = np.loadtxt(ROOT / "samples" / f"{name}.csv", delimiter=",", skiprows=1)
    about = SAMPLES[name]
    return Dataset(
        table[:, :-1], table[:, -1], about.x_names, about.y_name, name, y_labels=about.y_labels
    )
