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
    return comb(features + degree, degree) - 1


def factors(features: int, degree: int) -> list[tuple[int, ...]]:
    """For each product, the features that are multiplied."""
    return [
        chosen
        for size in range(1, degree + 1)
        for chosen in combinations_with_replacement(range(features), size)
    ]


def products(x: Array, degree: int) -> Array:
    if degree == 1:
        return x
    columns: dict[tuple[int, ...], Array] = {(): np.ones(len(x))}
    for chosen in factors(x.shape[1], degree):
        columns[chosen] = columns[chosen[:-1]] * x[:, chosen[-1]]
    return np.column_stack(list(columns.values())[1:])


def expansion(shift: Array, degree: int) -> Array:
    """A row for each product of x − shift, and then for 1: how much of each product of x it holds."""
    terms = [*factors(len(shift), degree), ()]
    powers = np.array([[chosen.count(i) for i in range(len(shift))] for chosen in terms])
    whole, part = powers[:, None], powers[None]
    ways = np.vectorize(comb, otypes=[float])(whole, part)
    return (ways * (-shift) ** np.maximum(whole - part, 0)).prod(axis=-1)


def product_names(
    names: Sequence[str], degree: int, times: str, raised: Callable[[int], str]
) -> list[str]:
    """The name of each product, from those of the features and the way to write a power."""
    return [
        times.join(
            names[i] + (raised(power) if power > 1 else "") for i, power in Counter(chosen).items()
        )
        for chosen in factors(len(names), degree)
    ]
