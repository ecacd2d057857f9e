"""The curvature of a loss at its optimum, and the learning rates that follow from it."""

from typing import NamedTuple

import numpy as np

from gdviz.engine.numerics import Array

LARGEST_SLOPE = 9e153  # a typed model's slope can be steeper, but twice its square would overflow


def condition_number(values: Array) -> float:
    """The ratio of a Hessian's largest eigenvalue to its smallest, given them largest first."""
    steepest = float(values.max(initial=0))
    if not steepest:
        return 1.0
    flattest = float(values[-1])
    return steepest / flattest if flattest > 0 else np.inf


class Curvature(NamedTuple):
    """The eigenvalues and eigenvectors of a Hessian, which describe a quadratic bowl."""

    values: Array  # the Hessian's eigenvalues, largest first and without the flat ones
    directions: Array  # the eigenvector of each, as a row

    @classmethod
    def of_squares(cls, x: Array, rank: int) -> "Curvature":
        """The curvature of ‖x·θ − y‖² along its `rank` steepest directions, by the SVD of x.

        The Hessian is not formed, since that would lose half the digits.
        """
        _u, singular, directions = np.linalg.svd(
            np.nan_to_num(x, posinf=LARGEST_SLOPE, neginf=-LARGEST_SLOPE)
        )
        return cls(2 * singular[:rank].clip(max=LARGEST_SLOPE) ** 2, directions[:rank])

    def rise(self, offsets: Array) -> Array:
        """How far the bowl has risen at these offsets from its bottom."""
        return np.sum((offsets @ self.directions.T * np.sqrt(self.values / 2)) ** 2, axis=-1)

    @property
    def steepest(self) -> float:
        return float(self.values[0])

    @property
    def condition(self) -> float:
        """The condition number: how many times steeper the valley's walls are than its floor."""
        return condition_number(self.values)

    @property
    def lr_limit(self) -> float:
        """The largest rate at which plain descent is stable: 2/λmax."""
        return 2 / self.steepest if self.steepest else np.inf

    @property
    def fastest_lr(self) -> float:
        """The rate at which plain descent converges fastest: 2/(λmax + λmin).

        The errors along the steepest and the flattest direction then shrink alike.
        """
        return self.lr_limit / (1 + 1 / self.condition)
