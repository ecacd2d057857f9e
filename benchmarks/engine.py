"""gdviz.run and the table reader."""

import tempfile
from pathlib import Path

import numpy as np
from measuring import RANDOM, Row, costs, faster, median, megabytes, side_by_side, within
from peers import line_data, numpy_loop, torch_loop

import gdviz
from gdviz.advice.rate_sweep import sweep_rates


def against_loop(what, rows, batch_size, epochs, target, optimizer="sgd", features=1):
    x, y = line_data(rows, features)
    settings = {"lr": 0.002, "batch_size": batch_size, "epochs": epochs, "optimizer": optimizer}
    ours, peer = side_by_side(
        lambda seed: gdviz.run((x, y), seed=seed, **settings).params,
        lambda _seed: numpy_loop(x, y, **settings),
        rounds=3 if epochs * rows > 5e4 else 9,
    )
    return faster(what, ours, peer, "NumPy loop", target)


def runs():
    yield against_loop("100,000 steps, full batch of 100", 100, "full", 100_000, 30)
    yield against_loop("100,000 steps, batch 1 of 1,000", 1000, 1, 100, 30)
    yield against_loop("100,000 steps, batch 10 of 10,000", 10_000, 10, 100, 20)
    for steps in (800, 1050, 10 * int(RANDOM.integers(110, 300)), 3000):
        yield against_loop(f"{steps:,} steps, batch 10 of 100", 100, 10, steps // 10, 5)
    for name in ("momentum", "nesterov"):
        yield against_loop(f"{name}, 100,000 steps, batch 1 of 1,000", 1000, 1, 100, 20, name)
    for name in ("adagrad", "rmsprop", "adam"):
        yield against_loop(f"{name}, 20,000 steps, batch 10 of 10,000", 10_000, 10, 20, 6, name)
    yield against_loop(
        "adam, 10,000 steps, 4 parameters, batch 10 of 1,000", 1000, 10, 100, 6, "adam", 3
    )
    yield against_loop("adam, 1,000 steps, full batch of 5", 5, "full", 1000, 1, "adam")
    yield against_loop(
        "1,000 steps, 20 features, full batch of 30", 30, "full", 1000, 1, features=20
    )
    yield against_loop("1,000 steps, 99 features, batch 10 of 200", 200, 10, 50, 1, features=99)
    yield against_loop("adam, 1,000 steps, 15 features, batch 2 of 20", 20, 2, 100, 1, "adam", 15)
    yield against_loop("1,000 steps, batch 1,000 of 1,000,000", 1_000_000, 1000, 1, 1)


def other_peers():
    from sklearn.linear_model import SGDRegressor

    x, y = line_data(1000)
    ours, peer = side_by_side(
        lambda seed: gdviz.run((x, y), lr=0.01, batch_size=10, epochs=10, seed=seed).params,
        lambda _seed: torch_loop(x, y, 0.01, 10, 10),
        rounds=7,
    )
    yield faster("1,000 steps, batch 10 of 1,000", ours, peer, "PyTorch loop", 40)
    compiled = SGDRegressor(penalty=None, learning_rate="constant", max_iter=100, tol=None)
    ours, peer = side_by_side(
        lambda seed: gdviz.run((x, y), lr=0.01, batch_size=1, epochs=100, seed=seed).params,
        lambda _seed: compiled.fit(x, y),
    )
    yield faster("100,000 steps, batch 1 of 1,000", ours, peer, "scikit-learn, no steps recorded")
    experiment = gdviz.run((x, y), lr=0.01, batch_size=10, epochs=10).experiment
    ours, peer = side_by_side(
        lambda _i: list(sweep_rates(experiment)),
        lambda _i: [
            numpy_loop(x, y, lr, 10, 10, record=False) for lr in np.geomspace(1e-5, 0.3, 200)
        ],
        rounds=3,
    )
    yield faster("Sweep of 200 rates, 1,000 steps", ours, peer, "loop over the rates", 30)


def growth():
    def timed(rows, **settings):
        x, y = line_data(rows)
        return median(lambda seed: gdviz.run((x, y), lr=0.01, seed=seed, **settings).params, 5)

    many = timed(1_000_000, batch_size=10, epochs=1)
    yield costs(
        "1,000,000 rows, one epoch", many, timed(100_000, batch_size=10, epochs=1), "a tenth", 12
    )
    many = timed(1000, batch_size=1, epochs=5000)
    yield costs("5,000,000 steps", many, timed(1000, batch_size=1, epochs=500), "a tenth", 12)
    run = "import gdviz; gdviz.run(true_params=[1]*10, lr=.01, batch_size='full', epochs={})"
    idle, tenth, whole = (megabytes(run.format(epochs)) for epochs in (1, 500_000, 5_000_000))
    ratio = (whole - idle) / (tenth - idle)
    yield within("Memory, 5,000,000 steps of 10 parameters", whole, 1000, "MB")
    yield Row(
        "The same, above a 1-step run",
        f"{whole - idle:.0f} MB",
        f"a tenth, {tenth - idle:.0f} MB",
        f"{ratio:.2g}× the memory",
        "≤ 12×",
        ratio <= 12,
    )


def tables():
    import pandas as pd

    from gdviz.files.tables import ReadOptions, read_table

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        np.savetxt(
            path, np.column_stack(line_data(1_000_000)), "%.6f", ",", header="x,y", comments=""
        )
        ours, peer = side_by_side(
            lambda _i: read_table(path, ReadOptions()).dataset(), lambda _i: pd.read_csv(path)
        )
        yield costs("Read a 1,000,000-row CSV", ours, peer, "pandas.read_csv", 3)
        yield within(
            "Memory, reading and fitting it",
            megabytes(f"import gdviz; gdviz.run({str(path)!r})"),
            500,
            "MB",
        )


def tables_of_text():
    import pandas as pd

    from gdviz.files.tables import ReadOptions, read_table

    def read_prices(path):
        return pd.read_csv(path).x.str.replace("[$,]", "", regex=True).astype(float)

    x, y = (np.ravel(values) for values in line_data(1_000_000))
    kinds = {
        "dates": (
            np.datetime64("2001-01-01T00:00:00") + 61 * np.arange(len(x)),
            lambda path: pd.read_csv(path, parse_dates=["x"]),
        ),
        "currency": ([f"${abs(value) * 1000:,.2f}" for value in x], read_prices),
    }
    for kind, (cells, parse) in kinds.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "large.csv")
            pd.DataFrame({"x": cells, "y": y}).to_csv(path, index=False, float_format="%.6f")
            ours, peer = side_by_side(
                lambda _i, path=path: read_table(path, ReadOptions()).dataset(),
                lambda _i, path=path, parse=parse: parse(path),
            )
        yield costs(f"Read a 1,000,000-row CSV with {kind}", ours, peer, "pandas", 3)
