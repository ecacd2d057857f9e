"""A series: a quantity that has a value at every step of a track."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array
from gdviz.session import thinning


@dataclass(frozen=True, eq=False)
class Series:
    at: Callable[[Any], Any]  # the values at a step, at an array of steps or over a slice
    sample: Array | None = None  # the steps to draw, where all of them would cost too much

    def values(self) -> Array:
        """At every step or, if it has a sample, at those."""
        with np.errstate(all="ignore"):
            return np.asarray(self.at(slice(None) if self.sample is None else self.sample))

    @cached
    def outline(self) -> Array:
        """The steps that draw it against time."""
        picks = thinning.extremes(self.values())
        return picks if self.sample is None else self.sample[picks]

    @cached
    def bounds(self) -> tuple[float, float]:
        values = self.at(self.outline)
        return float(values.min()), float(values.max())
