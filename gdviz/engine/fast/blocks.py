"""The fast path for linear rules on a quadratic loss.

There the gradient is θ·A − c, so many steps of such a rule are one affine map. A chunk of steps is
cut into blocks, and NumPy works on all the blocks side by side:

1. Descend through each block from a basis of states. That gives the block's map.
2. Chain the maps, which gives the state at the start of every block.
3. Descend through each block from its start.

Arrays here have the blocks on their last axis.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gdviz.engine.data.batches import Batches
from gdviz.engine.declarations import Rule
from gdviz.engine.descent import State, descend, last
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.protocol import Objective

# Up to this many parameters, a batch's moments (A and c) are cheaper to use than its rows.
MOST_MOMENT_PARAMETERS = 12


def batch_moments(objective: Objective, batches: Batches, first: int, last: int) -> Array:
    """The moments A and c of the batch of each update from `first` to `last` − 1.

    The shape is (updates, parameters + 1, parameters): c is one more row below A.
    """
    fit, quadratic = objective.fit, objective.quadratic
    assert fit and quadratic
    if batches.is_full:
        return np.broadcast_to(quadratic.moments, (last - first, *quadratic.moments.shape))
    tables, weights = fit.gather(batches, first, last)
    moments = tables.mT @ tables[..., :-1]
    moments *= weights[:, None, None]
    if fit.penalty:
        shares = fit.share(batches.counts(np.arange(first, last)))
        moments[:, :-1] += shares[:, None, None] * np.diag(fit.penalty.l2)
    return moments


class _BlockLosses(NamedTuple):
    """The loss of one batch from each block, evaluated for several starting states at once.

    Only the last start gets the constant term c. So the others yield the linear part of a block's
    affine map, and the last yields its offset.
    """

    moments: Array

    def gradient(self, theta: Array) -> Array:
        gradient = np.einsum("sjb,jib->sib", theta, self.moments[:-1])
        gradient[-1] -= self.moments[-1]
        return gradient


def advance(rule: Rule, state: State, moments: Array, rates: Array) -> Array:
    """Take one step for each rate, and return the states as (steps, len(state), parameters).

    len(rates) must be a power of two. Missing moments count as zero, so that the arithmetic of
    early steps is the same to the last bit however many follow.
    """
    length, size = len(rates), len(state[0])
    width = len(state) * size
    # The steps in a block: a power of two near half the square root of the length.
    block = min(length, 1 << max(length.bit_length() - 3, 2) // 2)
    blocks = length // block
    whole, rest = divmod(len(moments), block)
    stacked = np.zeros((block, size + 1, size, blocks))
    by_block = stacked.transpose(3, 0, 1, 2)
    by_block[:whole] = moments[: whole * block].reshape(whole, block, size + 1, size)
    by_block[whole : whole + 1, :rest] = moments[whole * block :]
    block_rates = rates.reshape(blocks, block).T.copy()

    def through_blocks(starts: Array) -> Iterator[State]:
        states = tuple(np.split(starts, len(state), axis=1))
        return descend(rule, states, map(_BlockLosses, stacked), block_rates)

    # 1. Each block's affine map, as a matrix in homogeneous coordinates.
    basis = np.eye(width + 1, width)[..., None].repeat(blocks, axis=-1)
    images = last(through_blocks(basis))
    maps = np.zeros((blocks, width + 1, width + 1))
    maps[..., :-1] = np.concatenate(images, axis=1).transpose(2, 0, 1)
    maps[:, -1, -1] = 1

    # 2. The state at the start of each block. `dot` writes its result into `after`.
    starts = np.ones((blocks, width + 1))
    starts[0, :-1] = np.concatenate(state)
    for before, block_map, after in zip(starts, maps[: whole + 1], starts[1:], strict=False):
        before.dot(block_map, after)

    # 3. Every state within each block.
    states = np.array(list(through_blocks(starts.T[None, :-1].copy())))
    return states[:, :, 0].transpose(3, 0, 1, 2).reshape(length, len(state), size)
