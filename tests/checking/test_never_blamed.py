import numpy as np
import pytest

import gdviz
from tests.own_loops import numpy_loop, printed


def right_loop(seed):
    """A history, its data and the settings that its author might give."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    rows, features, logistic = pick(12, 30, 200), pick(1, 1, 2, 5), pick(False, False, True)
    unit = random.normal(size=(rows, features))
    x = (unit + pick(0, 1, 10)) * 10 ** random.uniform(-2, 3, features)
    y = unit @ random.normal(size=features) + random.normal(size=rows)
    y = (y > np.median(y)) * 1.0 if logistic else (y + pick(0, 50)) * 10 ** random.uniform(-2, 4)
    steepest = np.linalg.norm(np.column_stack([x, np.ones(rows)]), 2) ** 2 / rows
    lr = float(f"{pick(1e-4, 0.01, 0.3, 0.9, 1.9, 2.5) / steepest:.2g}")
    batch, factor = pick(None, None, None, 7), 1 if logistic else pick(1, 2)
    start = pick(None, random.normal(size=features + 1))
    steps, dtype = pick(3, 10) if batch else pick(3, 30, 300), pick(float, np.float32)
    history = numpy_loop(x, y, lr, None, steps, start, factor, logistic, batch, dtype)
    if batch and pick(True, False):
        history = history[:: -(-rows // batch)]
    elif not batch:
        history = history[pick(0, 1) :]
    history = np.roll(
        printed(history, pick(".17g", ".4f", ".4g", ".6f", ".3e")), pick(0, 1), axis=1
    )
    is_still = (history == history[0]).all()  # such a history cannot show a rate
    return history, (x, y), {"lr": lr if is_still else pick(lr, lr, None), "batch_size": batch}


@pytest.mark.parametrize("seed", [*range(100), 794, 1316])
def test_a_right_loop_is_never_blamed(seed):
    history, data, settings = right_loop(seed)
    found = gdviz.check(history, data, **settings)
    assert found.matches, found.message
