"""Seeded subjects to draw, and their truth worked out with NumPy alone."""

from functools import cache

import numpy as np

from tests.drawing import scene_of

FUNCTIONS = {
    "x^2 + 10y^2": lambda x, y: x**2 + 10 * y**2,
    "sin(x)cos(y) + 0.1x^2": lambda x, y: np.sin(x) * np.cos(y) + 0.1 * x**2,
    "x^2 - y^2": lambda x, y: x**2 - y**2,
    "(x - 1)^2 + (x + y)^2 + 3": lambda x, y: (x - 1) ** 2 + (x + y) ** 2 + 3,
    "x^2": lambda x: x**2,
    "x^4/20 - x^2 + x/2": lambda x: x**4 / 20 - x**2 + x / 2,
    "x*cos(x)": lambda x: x * np.cos(x),
}
SEEDS = range(42)


class Case:
    """Even seeds are fits and odd seeds functions. Rates run from crawling to diverging."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.is_fit, self.data = seed % 2 == 0, None
        look = {name: bool(rng.integers(2)) for name in ("residuals", "squares", "batch_contours")}
        settings = {
            "look": look | {"log_loss": rng.random() < 0.8},
            "optimizer": str(rng.choice(["sgd", "sgd", "momentum", "adam"])),
        }
        steps = int(rng.choice([6, 40, 300, 1500]))
        if self.is_fit:
            settings |= self._fit(rng, steps, settings)
        else:
            text = list(FUNCTIONS)[seed // 2 % len(FUNCTIONS)]
            self.function, size = FUNCTIONS[text], 2 if "y" in text else 1
            settings |= {"function": text, "domain": [-5, 5], "epochs": steps}
            settings |= {"init": rng.uniform(-4, 4, size).tolist()}
            settings["lr"] = float(rng.choice([0.003, 0.05, 0.095, 0.3, 1.1]))
        scene = scene_of(self.data, **settings)
        self.run = scene.run
        self.step = int(rng.choice([0, rng.integers(self.run.steps + 1), *[self.run.steps] * 2]))
        self.scene = scene.at(self.step)
        self._zoom = rng.choice([1, 1, 0.3, 0.01]), rng.uniform(0.2, 0.8, 2)

    def _fit(self, rng, steps, chosen):
        rows, columns = int(rng.choice([4, 30, 120])), int(rng.choice([1, 1, 1, 2]))
        self.degree = int(rng.choice([1, 1, 2, 3])) if columns == 1 and rows > 4 else 1
        self.x = rng.normal(rng.uniform(-1, 2), 1, (rows, columns)) * 10.0 ** rng.integers(-1, 3)
        self.y = self.x @ rng.normal(size=columns) / self.x.std() + rng.normal(3, 0.5, rows)
        self.y *= 10.0 ** rng.integers(-3, 6)
        self.data = self.x, self.y
        self.scaling = str(rng.choice(["none", "standardize", "minmax", "whiten"]))
        batch = int(rng.choice([rows, rows // 3]))
        settings = {"degree": self.degree, "scaling": self.scaling, "batch_size": batch}
        settings["epochs"] = max(1, steps * batch // rows)
        design = self.design(self.x, scaled=True)
        limit = 2 / np.linalg.eigvalsh(design.T @ design / rows)[-1]
        settings["lr"] = limit * rng.choice([0.02, 0.4, 0.98, 1.06, 4])
        if chosen["optimizer"] == "adam":
            settings["lr"] = 0.05 * np.abs(self.y).mean()
        return settings

    def _powers(self, x):
        return np.hstack([x**power for power in range(1, self.degree + 1)])

    def design(self, x, scaled=False):
        columns, known = self._powers(x), self._powers(self.x)
        if scaled and self.scaling == "standardize":
            columns = (columns - known.mean(axis=0)) / known.std(axis=0)
        if scaled and self.scaling == "minmax":
            columns = (columns - known.min(axis=0)) / np.ptp(known, axis=0)
        if scaled and self.scaling == "whiten":
            mixture = np.linalg.cholesky(np.atleast_2d(np.cov(known.T, bias=True)))
            columns = np.linalg.solve(mixture, (columns - known.mean(axis=0)).T).T
        return np.column_stack([columns, np.ones(len(x))])

    def exact(self, scaled=False):
        return np.linalg.lstsq(self.design(self.x, scaled), self.y)[0]

    def height(self, theta, rows=slice(None)):
        """The loss or the function, at points in the optimiser's own coordinates."""
        with np.errstate(all="ignore"):
            if not self.is_fit:
                return self.function(*np.moveaxis(theta, -1, 0))
            errors = theta @ self.design(self.x, scaled=True)[rows].T - self.y[rows]
            return (errors**2).mean(axis=-1) / 2

    def slope(self, theta, rows=slice(None)):
        nudges = 1e-30j * np.eye(len(theta))  # a complex step loses no digits
        return self.height(theta + nudges, rows).imag / 1e-30

    def zoom(self, picture):
        """A part of this picture, or None for the whole."""
        share, around = self._zoom
        if share == 1:
            return None
        (left, top), (right, bottom) = picture.to_data(picture.box)
        size = np.array([right - left, top - bottom])
        low = (left, bottom) + size * around * (1 - share)
        return np.column_stack([low, low + share * size]).ravel().tolist()


case = cache(Case)
