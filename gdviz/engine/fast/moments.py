"""A quadratic loss's gradient on a batch is θ·A − c. A and c are made for many batches at once."""

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.data.batches import Batches
from gdviz.engine.objectives.protocol import Objective

NARROW = 12  # up to this many parameters, a batch's moments are cheaper to use than its rows


def batch_moments(objective: Objective, batches: Batches, first: int, last: int) -> Array:
    """For each of these updates, A with c as one more row."""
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
