"""Divides the training rows into the batches that the steps of a run use."""

from dataclasses import dataclass, field
from math import ceil

import numpy as np

from gdviz.engine.caching import Cache, cache_in_use, session_cached
from gdviz.engine.numerics import Array

# A small data set is shuffled for many epochs at once, about this many rows in all.
ROWS_SHUFFLED_AT_ONCE = 8192


@dataclass(frozen=True)
class Batches:
    """The sequence of batches for a number of rows, a batch size and a seed.

    Each epoch visits every row once, so its last batch may be short. Updates are counted from 0.
    """

    rows: int
    size: int
    shuffle: bool
    seed: int
    cache: Cache = field(default_factory=cache_in_use, compare=False, repr=False)

    @property
    def is_full(self) -> bool:
        """Whether each batch holds all the rows."""
        return self.size == self.rows

    @property
    def per_epoch(self) -> int:
        return ceil(self.rows / self.size)

    def epochs_for(self, steps: int) -> int:
        """The fewest epochs that make this many steps."""
        return ceil(steps / self.per_epoch)

    def rows_seen(self, steps: Array | int) -> Array:
        """The total number of rows in the batches of the first `steps` steps."""
        epochs, rest = np.divmod(steps, self.per_epoch)
        return epochs * self.rows + rest * self.size

    def counts(self, updates: Array) -> Array:
        """The number of rows in the batch of each of these updates."""
        return np.minimum(self.size, self.rows - updates % self.per_epoch * self.size)

    def indices(self, first: int, last: int) -> Array:
        """The row numbers for updates `first` to `last` − 1, as an (updates, size) array.

        A short batch is padded with `rows`, which is one past the last row number.
        """
        epochs = max(1, ROWS_SHUFFLED_AT_ONCE // self.rows)
        span = epochs * self.per_epoch
        return np.concatenate(
            [
                _batch_rows(self, at // self.per_epoch, epochs)[max(first - at, 0) : last - at]
                for at in range(first // span * span, last, span)
            ]
        )

    def at(self, update: int) -> Array:
        """The row numbers of one update's batch, without padding."""
        if self.is_full:
            return np.arange(self.rows)
        padded = self.indices(update, update + 1)[0]
        return padded[padded < self.rows]


@session_cached(4)
def _batch_rows(batches: Batches, first_epoch: int, epochs: int) -> Array:
    """The padded row numbers of every batch in these epochs, as a (batches, size) array."""
    rows = batches.rows
    order = np.full((epochs, batches.per_epoch * batches.size), rows)
    if batches.shuffle:
        # Sort by random keys, each with its row number in the low bits. NumPy may change its
        # shuffles, but promises never to change this stream, which can also jump to any epoch.
        keys = np.random.PCG64(batches.seed).advance(first_epoch * rows).random_raw((epochs, rows))
        low_bits = np.uint64((1 << rows.bit_length()) - 1)
        keys &= ~low_bits
        keys |= np.arange(rows, dtype=np.uint64)
        keys.sort()
        order[:, :rows] = keys & low_bits
    else:
        order[:, :rows] = np.arange(rows)
    return order.reshape(-1, batches.size)
