"""What descent runs on. Callers ask what an objective has, never what it is."""

from collections.abc import Hashable, Iterable
from typing import Any, Protocol

from gdviz.engine.caching import Cache
from gdviz.engine.data.batches import Batches
from gdviz.engine.descent import Loss
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.curvature import Curvature
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.normal_equation import Exact
from gdviz.engine.objectives.rows import Quadratic


class DomainSearch(Protocol):
    """What a search of a domain finds, for an objective that no solver can finish."""

    @property
    def domain(self) -> Array: ...

    @property
    def best(self) -> Array | None:
        """The best point that was found, even if it is beside a pole."""

    @property
    def optima(self) -> Array:
        """The points that are equally best; there may be none."""

    @property
    def on_a_slope(self) -> Array:
        """Which of the optima are best only because the domain ends there."""

    @property
    def typical_range(self) -> float:
        """A typical difference in height across the domain."""

    def grid(self, side: int) -> Array: ...


class Objective(Loss, Hashable, Protocol):
    """Points are in the optimiser's own coordinates. Its value and gradient take many at once."""

    @property
    def size(self) -> int:
        """The number of parameters."""

    @property
    def cache(self) -> Cache:
        """That of the session which made it."""

    @property
    def sign(self) -> float:
        """1 where lower is better, and −1 in ascent."""

    @property
    def fit(self) -> Fit | None:
        """Its rows and predictions."""

    @property
    def quadratic(self) -> Quadratic | None:
        """Its form as a sum of a few squares."""

    @property
    def domain(self) -> Array | None:
        """For each parameter, the two ends of the range in which its optima are sought."""

    @property
    def domain_search(self) -> DomainSearch | None:
        """Its optima by a search of that domain."""

    @property
    def exact(self) -> Exact | None:
        """Its optimum by a solver, in the data's own units."""

    @property
    def curvature(self) -> Curvature | None:
        """The shape of the bowl around that optimum."""

    @property
    def best_value(self) -> float | None: ...

    @property
    def zero(self) -> float:
        """Any smaller value is rounding."""

    def prepare(self) -> None:
        """Find the optimum now, on this thread, so that it is at hand for any other."""

    def optimum_near(self, theta: Array) -> Array:
        """Of the best points, the nearest; NaN if there is none."""

    def to_data_units(self, theta: Array) -> Array: ...

    def batch_losses(self, batches: Batches, first: int, last: int) -> Iterable[Loss]:
        """What each of these updates descends."""

    def in_torch(self, theta: Any, torch: Any) -> Any:
        """Its value from a tensor, for autograd."""
