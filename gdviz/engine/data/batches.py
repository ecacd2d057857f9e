"""Which rows each step uses."""

from dataclasses import dataclass, field
from math import ceil

import numpy as np

from gdviz.engine.caching import Cache, cache_in_use, session_cached
from gdviz.engine.numerics import Array


@dataclass(frozen=True)
class Batches:
    """Each epoch visits every row once. Updates are counted from 0."""

    rows: int
    size: int
    shuffle: bool
    seed: int
    cache: Cache = field(default_factory=cache_in_use, compare=False, repr=False)

    @property
    def is_full(self) -> bool:
        return self.size == self.rows

    @property
    def per_epoch(self) -> int:
        return ceil(self.rows / self.size)

    def epochs_for(self, steps: int) -> int:
        """The fewest epochs that make this many steps."""
        return ceil(steps / self.per_epoch)

    def rows_seen(self, steps: Array | int) -> Array:
        epochs, rest = np.divmod(steps, self.per_epoch)
        return epochs * self.rows + rest * self.size

    def counts(self, updates: Array) -> Array:
        return np.minimum(self.size, self.rows - updates % self.per_epoch * self.size)

    def indices(self, first: int, last: int) -> Array:
        """One line of row numbers an update. A short batch is padded with `rows`, one past the end."""
        # Small data sets are shuffled many epochs at a time.
        epochs = max(1, 8192 // self.rows)
        span = epochs * self.per_epoch
        return np.concatenate(
            [
                _order(self, at // self.per_epoch, epochs)[max(first - at, 0) : last - at]
                for at in range(first // span * span, last, span)
            ]
        )

    def at(self, update: int) -> Array:
        if self.is_full:
            return np.arange(self.rows)
        padded = self.indices(update, update + 1)[0]
        return padded[padded < self.rows]


@session_cached(4)
def _order(batches: Batches, first_epoch: int, epochs: int) -> Array:
    rows = batches.rows
    order = np.full((epochs, batches.per_epoch * batches.size), rows)
    if batches.shuffle:
        # Sort by random keys, each with its row number in the low bits. Unlike its shuffles,
        # NumPy promises this stream for good, and it can jump straight to any epoch.
        keys = np.random.PCG64(batches.seed).advance(first_epoch * rows).random_raw((epochs, rows))
        low_bits = np.uint64((1 << rows.bit_length()) - 1)
        keys &= ~low_bits
        keys |= np.arange(rows, dtype=np.uint64)
        keys.sort()
        order[:, :rows] = keys & low_bits
    else:
        order[:, :rows] = np.arange(rows)
    return order.reshape(-1, batches.size)
