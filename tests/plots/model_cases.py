"""Seeded models of every kind, and their losses worked out with NumPy alone."""

from functools import cache

import numpy as np
from scipy.optimize import minimize

from tests.drawing import scene_of

COSTS = {
    "half-mse": lambda z, y: (z - y) ** 2 / 2,
    "sse": lambda z, y: (z - y) ** 2,
    "mae": lambda z, y: abs(z - y),
    "huber": lambda z, y: np.where(abs(z - y) <= 1, (z - y) ** 2 / 2, abs(z - y) - 0.5),
    "cross-entropy": lambda z, y: np.logaddexp(0, z) - y * z,
}
PENALTIES = ((0, 0), (0.3, 0), (0, 0.08), (0.2, 0.05))
SEEDS = range(20)  # each loss with each penalty
TRAINING = 30  # of 40 rows; the last are held out


class ModelCase:
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.loss, (self.l2, self.l1) = list(COSTS)[seed % 5], PENALTIES[seed % 4]
        self.x = rng.normal(rng.uniform(-0.5, 1), 1, (40, 1 + seed % 3))
        self.y = self.x @ rng.uniform(0.7, 2, self.x.shape[1]) + rng.normal(0, 1.5, 40)
        if self.loss == "cross-entropy":
            self.y = (self.y > np.median(self.y)).astype(float)
        self.settings = {"loss": self.loss, "l2": self.l2, "l1": self.l1, "holdout": 0.25}
        self.settings |= {"shuffle": False, "scaling": "none", "batch_size": "full", "epochs": 60}
        self.settings["lr"] = 0.002 if self.loss == "sse" else 0.15
        if self.loss == "huber":
            self.settings["delta"] = 1
        self.scene = self.scene_with(step=25)
        self.path = self.scene.run.path

    def scene_with(self, step=None, look=None, **changes):
        return scene_of((self.x, self.y), step, look, **self.settings | changes)

    def data_loss(self, theta, rows=slice(TRAINING)):
        each = COSTS[self.loss](theta[..., :-1] @ self.x[rows].T + theta[..., -1:], self.y[rows])
        return each.sum(axis=-1) if self.loss == "sse" else each.mean(axis=-1)

    def held_out(self, theta):
        return self.data_loss(theta, slice(TRAINING, None))

    def penalty(self, theta):
        weights = theta[..., :-1]
        return (self.l2 / 2 * weights**2 + self.l1 * abs(weights)).sum(axis=-1)

    def height(self, theta):
        return self.data_loss(theta) + self.penalty(theta)

    def in_slice(self, function):
        """The function of the two parameters on show, with the others at their best."""

        def sliced(places):
            theta = np.tile(self.scene.run.exact.params, (*places.shape[:-1], 1))
            theta[..., list(self.scene.pair)] = places
            return function(theta)

        return sliced


def is_lowest(function, place):
    found = minimize(function, place, method="Nelder-Mead")
    return function(place) <= found.fun * (1 + 1e-3)


model_case = cache(ModelCase)
