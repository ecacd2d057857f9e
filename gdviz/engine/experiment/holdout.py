"""How a run does on the rows that it was not trained on."""

from typing import Any

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.objectives.fit import Fit

SEARCHED_ROWS = 20_000_000  # steps times rows, in the search for the best step


class Holdout:
    def __init__(self, fit: Fit, path: Array) -> None:
        assert fit.split.held_out and fit.held_out
        self.rows = fit.split.held_out.rows
        self._held_out, self._path = fit.held_out, path

    def loss_at(self, steps: Any) -> Any:
        """Without the penalty."""
        with np.errstate(all="ignore"):
            return self._held_out.value(self._path[steps])

    @cached
    def loss(self) -> float:
        return float(self.loss_at(-1))

    @cached
    def best_step(self) -> int:
        """The first step with the lowest loss. Where that is costly, a sample is narrowed down."""
        low, high = 0, len(self._path) - 1
        count = int(np.clip(SEARCHED_ROWS // len(self._held_out.y), 40, 1_000_000))
        while high - low >= count:
            steps = np.unique(np.geomspace(1, high - low + 1, count).round().astype(int)) + low - 1
            best = self._lowest(steps)
            low, high = steps[max(best - 1, 0)], steps[min(best + 1, len(steps) - 1)]
        return int(low + self._lowest(np.arange(low, high + 1)))

    def _lowest(self, steps: Array) -> int:
        return int(np.nan_to_num(self.loss_at(steps), nan=np.inf).argmin())
