"""The fast path, for rules whose next state is an affine function of the last.

On least squares the gradient is θ·A − c, so many steps of such a rule are one affine map too.
A chunk of steps is cut into blocks, and NumPy works on all the blocks side by side:

1. Run the ordinary rule through each block on a basis of states. That gives the block's map.
2. Chain the maps, which gives the state at the start of every block.
3. Run the ordinary rule through each block from its start.

Arrays here have the blocks on their last axis.
"""

from collections.abc import Iterator

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.rules import Optimizer, State


def advance(optimizer: Optimizer, beta: float, state: State, moments: Array, rates: Array) -> Array:
    """The state after each step, as (steps, len(state), parameters).

    len(rates) is a power of two. Missing moments count as zero, so that the arithmetic of early
    steps is the same to the last bit however many follow.
    """
    length, size = len(rates), len(state[0])
    width = len(state) * size
    block = min(length, 1 << max(length.bit_length() - 3, 2) // 2)
    blocks = length // block
    whole, rest = divmod(len(moments), block)
    stacked = np.zeros((block, size + 1, size, blocks))
    by_block = stacked.transpose(3, 0, 1, 2)
    by_block[:whole] = moments[: whole * block].reshape(whole, block, size + 1, size)
    by_block[whole : whole + 1, :rest] = moments[whole * block :]
    block_rates = rates.reshape(blocks, block).T.copy()

    def through_blocks(starts: Array) -> Iterator[State]:
        """Only the last of the starts has a homogeneous coordinate of 1, and so feels c."""
        states = tuple(np.split(starts, len(state), axis=1))
        for moment, rate in zip(stacked, block_rates, strict=True):
            gradient = np.einsum("sjb,jib->sib", states[0], moment[:-1])
            gradient[-1] -= moment[-1]
            states = optimizer.update(states, gradient, rate, 0, beta)
            yield states

    basis = np.eye(width + 1, width)[..., None].repeat(blocks, axis=-1)
    for images in through_blocks(basis):  # noqa: B007 - only the last is wanted
        pass
    maps = np.zeros((blocks, width + 1, width + 1))
    maps[..., :-1] = np.concatenate(images, axis=1).transpose(2, 0, 1)
    maps[:, -1, -1] = 1

    starts = np.ones((blocks, width + 1))
    starts[0, :-1] = np.concatenate(state)
    for before, block_map, after in zip(starts, maps[: whole + 1], starts[1:], strict=False):
        before.dot(block_map, after)

    states = np.array(list(through_blocks(starts.T[None, :-1].copy())))
    return states[:, :, 0].transpose(3, 0, 1, 2).reshape(length, len(state), size)
