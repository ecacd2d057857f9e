"""The interface that every objective has, whether it is a model on rows or a function.

Callers ask what an objective has, such as a `fit` or a `domain`, and never what class it is. A part
that it lacks is None.
"""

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
    """The results of searching a domain, for an objective whose optimum no solver can find."""

    @property
    def domain(self) -> Array: ...

    @property
    def best(self) -> Array | None:
        """The best point that was found, even if it is beside a pole."""

    @property
    def optima(self) -> Array:
        """The points that are equally best; there may be none."""

    @property
    def is_on_domain_edge(self) -> Array:
        """A mask of the optima that are best only because the domain ends there."""

    @property
    def typical_range(self) -> float:
        """A typical difference in height across the domain."""

    def grid(self, side: int) -> Array:
        """Points all over the domain, with `side` of them along each axis."""


class Objective(Loss, Hashable, Protocol):
    """A loss to descend, with what is known about its optimum.

    Points are in the optimiser's own coordinates. `value` and `gradient` take many points at once.
    """

    @property
    def size(self) -> int:
        """The number of parameters."""

    @property
    def cache(self) -> Cache:
        """The cache of the session that made this objective."""

    @property
    def sign(self) -> float:
        """The factor that turns a value into a cost: 1 in descent, and −1 in ascent."""

    @property
    def fit(self) -> Fit | None:
        """A model's rows and predictions. A function has none."""

    @property
    def quadratic(self) -> Quadratic | None:
        """The objective as a sum of a few squares, if it is quadratic."""

    @property
    def domain(self) -> Array | None:
        """For each parameter, the two ends of the range in which optima are searched for."""

    @property
    def domain_search(self) -> DomainSearch | None:
        """The optima that a search of the domain finds. Only a function has this."""

    @property
    def exact(self) -> Exact | None:
        """The optimum that a solver finds, if any, in the data's own units."""

    @property
    def curvature(self) -> Curvature | None:
        """The Hessian's eigenvalues and eigenvectors at the solver's optimum."""

    @property
    def best_value(self) -> float | None:
        """The value at the optimum, or None if no optimum is known."""

    @property
    def zero(self) -> float:
        """The value below which a loss is only rounding error."""

    def prepare(self) -> None:
        """Find the optimum now, on this thread, so that other threads need not wait for it."""

    def optimum_near(self, theta: Array) -> Array:
        """The optimum that is nearest to theta, or NaNs if there is none."""

    def to_data_units(self, theta: Array) -> Array:
        """Convert parameters from the optimiser's coordinates to the data's own units."""

    def batch_losses(self, batches: Batches, first: int, last: int) -> Iterable[Loss]:
        """The loss that each update from `first` to `last` − 1 descends."""

    def in_torch(self, theta: Any, torch: Any) -> Any:
        """The value at a PyTorch tensor, for autograd."""
