"""The functions and constants that a formula may use."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gdviz.engine.arrays import Array


def step(x: Array) -> Array:
    return np.heaviside(x, 1.0)


def relu(x: Array) -> Array:
    return np.maximum(x, 0.0)


def sigmoid(x: Array) -> Array:
    return np.exp(-np.logaddexp(0.0, -x))


class Known(NamedTuple):
    compute: Callable[..., Any]
    slopes: tuple[str, ...]  # along its first argument x, and along its second y


# At a kink the slope is PyTorch's.
KNOWN = {
    "sin": Known(np.sin, ("cos(x)",)),
    "cos": Known(np.cos, ("-sin(x)",)),
    "tan": Known(np.tan, ("1/cos(x)^2",)),
    "asin": Known(np.arcsin, ("1/sqrt(1 - x^2)",)),
    "acos": Known(np.arccos, ("-1/sqrt(1 - x^2)",)),
    "atan": Known(np.arctan, ("1/(1 + x^2)",)),
    "sinh": Known(np.sinh, ("cosh(x)",)),
    "cosh": Known(np.cosh, ("sinh(x)",)),
    "tanh": Known(np.tanh, ("1 - tanh(x)^2",)),
    "exp": Known(np.exp, ("exp(x)",)),
    "log": Known(np.log, ("1/x",)),
    "log2": Known(np.log2, ("1/(x*log(2))",)),
    "log10": Known(np.log10, ("1/(x*log(10))",)),
    "sqrt": Known(np.sqrt, ("1/(2sqrt(x))",)),
    "abs": Known(np.abs, ("sign(x)",)),
    "sign": Known(np.sign, ("0",)),
    "step": Known(step, ("0",)),
    "relu": Known(relu, ("1 - step(-x)",)),
    "sigmoid": Known(sigmoid, ("sigmoid(x)*sigmoid(-x)",)),
    "max": Known(np.maximum, ("(1 + sign(x - y))/2", "(1 + sign(y - x))/2")),
    "min": Known(np.minimum, ("(1 + sign(y - x))/2", "(1 + sign(x - y))/2")),
}
NUMPY = {name: known.compute for name, known in KNOWN.items()}
OTHER_NAMES = {
    "ln": "log",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "maximum": "max",
    "minimum": "min",
    "fabs": "abs",
    "sgn": "sign",
}
CONSTANTS = {"pi": np.pi, "e": np.e}
