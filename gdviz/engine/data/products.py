"""Every product of the features up to a degree: x₁, x₂, x₁², x₁x₂, x₂², x₁³, …

Exported scripts hold `products` and `expansion` word for word.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from gdviz.engine.numerics import Array


def count(features: int, degree: int) -> int:
    """The number of products of this many features up to this degree, without the constant."""
    return comb(features + degree, degree) - 1


def factors(features: int, degree: int) -> list[tuple[int, ...]]:
    """List each product as the indices of its factors: (0, 0, 1) stands for x₁²x₂."""
    return [
        chosen
        for size in range(1, degree + 1)
        for chosen in combinations_with_replacement(range(features), size)
    ]


def products(x: Array, degree: int) -> Array:
    """The polynomial features of x: a column for each product up to this degree."""
    if degree <= 1:
        return x if degree else x[:, :0]
    columns: dict[tuple[int, ...], Array] = {(): np.ones(len(x))}
    for chosen in factors(x.shape[1], degree):
        columns[chosen] = columns[chosen[:-1]] * x[:, chosen[-1]]
    return np.column_stack(list(columns.values())[1:])


def expansion(shift: Array, degree: int) -> Array:
    """The matrix that expands products of x − shift into products of x, by the binomial theorem.

    Row i holds the coefficients of the i-th shifted product. The last row and column are for the
    constant 1.
    """
    terms = [*factors(len(shift), degree), ()]
    powers = np.array([[chosen.count(i) for i in range(len(shift))] for chosen in terms])
    whole, part = powers[:, None], powers[None]
    ways = np.vectorize(comb, otypes=[float])(whole, part)
    return (ways * (-shift) ** np.maximum(whole - part, 0)).prod(axis=-1)


def product_names(
    names: Sequence[str], degree: int, times: str, raised: Callable[[int], str]
) -> list[str]:
    """Name each product, given the names of the features.

    `times` is the multiplication sign, and `raised` writes an exponent.
    """
    return [
        times.join(
            names[i] + (raised(power) if power > 1 else "") for i, power in Counter(indices).items()
        )
        for indices in factors(len(names), degree)
    ]
