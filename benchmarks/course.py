"""The other models and methods, at sizes drawn from a seed."""

from importlib.util import find_spec

import numpy as np
from loops import decay_loop, jax_adam, method_loop, model_loop
from measuring import RANDOM, faster, side_by_side
from peers import line_data

import gdviz

START = (-1.2, 1.0)


def model(what, target, x, y, batch_size, steps, **settings):
    per_epoch = 1 if batch_size == "full" else -(-len(y) // batch_size)
    settings |= {"lr": 0.002, "batch_size": batch_size, "epochs": max(steps // per_epoch, 1)}
    own = {"delta": 1} if settings.get("loss") == "huber" else {}
    times = side_by_side(
        lambda seed: gdviz.run((x, y), seed=seed, **settings, **own).loss,
        lambda _seed: model_loop(x, y, **settings),
        rounds=3,
    )
    size = f"{settings['epochs'] * per_epoch:,} steps, batch {batch_size} of {len(y):,}"
    return faster(f"{what}, {size}", *times, "NumPy loop", target)


def models():
    yield model("Ridge", 20, *line_data(1000), 10, 60_000, l2=0.1)
    for rows in (200, int(RANDOM.integers(500, 5000)), 10_000):
        x, y = line_data(rows, 2)
        yield model("Logistic", 3, x, 1.0 * (y > y.mean()), 10, 10_000, loss="cross-entropy")
    for batch_size in (int(RANDOM.integers(1, 40)), "full"):
        x, y = line_data(int(RANDOM.integers(50, 400)))
        yield model("Absolute error", 1, x, y, batch_size, 1000, loss="mae")
        yield model("Huber", 1, x, y, batch_size, 1000, loss="huber")
        yield model("Lasso", 1, x, y, batch_size, 1000, l1=0.1)
        yield typed_model(len(y), batch_size)


def typed_model(rows, batch_size):
    x = RANDOM.uniform(0, 4, rows)
    y = 3 * np.exp(-1.5 * x) + 0.5 + RANDOM.normal(0, 0.1, rows)
    epochs = 1000 if batch_size == "full" else 1000 * batch_size // rows
    settings = {"lr": 0.01, "batch_size": batch_size, "epochs": epochs}
    typed = {"model": "a*exp(-b*x) + c", "init": [1, 1, 1]}
    times = side_by_side(
        lambda seed: gdviz.run((x, y), seed=seed, **typed, **settings).loss,
        lambda _seed: decay_loop(x, y, **settings),
    )
    what = f"A typed model, about 1,000 steps, batch {batch_size} of {rows}"
    return faster(what, *times, "NumPy loop", 1)


def method(target, epochs, lr, formula="rosenbrock", **settings):
    times = side_by_side(
        lambda _i: gdviz.run(function=formula, init=START, lr=lr, epochs=epochs, **settings).loss,
        lambda _i: method_loop(START, lr, epochs, **settings),
    )
    what = f"{', '.join(settings.values())}, {epochs:,} steps on {formula}"
    return faster(what, *times, "NumPy loop", target)


def methods():
    yield method(
        2.5,
        int(RANDOM.integers(10_000, 30_000)),
        1e-3,
        "(1 - x)^2 + 100(y - x^2)^2",
        optimizer="sgd",
    )
    yield method(1, 1000, 1, optimizer="adadelta")
    yield method(1, 1000, 0.01, optimizer="adamw")
    yield method(1, 1000, 1, optimizer="sgd", line_search="backtracking")
    yield method(1, 1000, 1, optimizer="sgd", line_search="exact")
    yield method(1, 1000, 0.02, optimizer="newton")
    yield method(1, 1000, 1, optimizer="conjugate-gradient", line_search="exact")
    yield method(1, 1000, 1, optimizer="bfgs", line_search="backtracking")


def against_jax():
    if not (find_spec("jax") and find_spec("optax")):
        return
    for features in (1, 3):
        x, y = line_data(1000, features)
        settings = {"lr": 0.002, "batch_size": 10, "epochs": 1000}
        times = side_by_side(
            lambda seed, x=x, y=y, s=settings: (
                gdviz.run((x, y), optimizer="adam", seed=seed, **s).loss
            ),
            jax_adam(x, y, **settings),
            rounds=3,
        )
        what = f"adam, 100,000 steps, {features + 1} parameters"
        yield faster(what, *times, "JAX with optax, compiled", 1)
