import numpy as np
import pytest

from gdviz.engine.declarations import Family, Optimizer, Rule
from gdviz.engine.fast import tracing


def clipped(theta, g, lr, t):
    return theta - lr * (g if np.linalg.norm(g) < 1e9 else 0)


@pytest.mark.parametrize(
    "step, is_elementwise, is_linear",
    [
        (lambda theta, g, lr, t: theta - lr * g, True, True),
        (lambda theta, g, lr, t: (1 - lr / 10) * theta - g * np.sqrt(lr), True, True),
        (lambda theta, g, lr, t: theta - lr * g / t, True, False),
        (lambda theta, g, lr, t: theta - lr * g + 1e-30, True, False),
        (lambda theta, g, lr, t: theta - lr * np.sign(g), True, False),
        (lambda theta, g, lr, t: theta - lr * g * g, True, False),
        (lambda theta, g, lr, t: theta - lr * g / (2 if t > 10**9 else 1), False, False),
        (lambda theta, g, lr, t: theta - lr * g / (g @ g), False, False),
        (lambda theta, g, lr, t: theta - lr * g[::-1], False, False),
        (lambda theta, g, lr, t: theta - lr * g.mean(), False, False),
        (lambda theta, g, lr, t: theta - np.array([1, 2]) * g, False, False),
        (clipped, False, False),
    ],
)
def test_only_what_is_proved_gets_a_fast_path(step, is_elementwise, is_linear):
    def update(state, loss, lr, t):
        return (step(state[0], loss.gradient(state[0]), lr, t),)

    rule = Rule(Optimizer(update, "", Family.PLAIN, ""), ())
    assert (tracing.is_elementwise(rule), tracing.is_linear(rule)) == (is_elementwise, is_linear)
