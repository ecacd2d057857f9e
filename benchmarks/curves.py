"""How typed models fare with no start: on the laws of tests/laws.py, and on NIST's sets."""

import os
import re
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from defaults import share
from measuring import RANDOM, costs, python, seconds, side_by_side
from scipy.optimize import curve_fit

import gdviz

sys.path.append(str(Path(__file__).parent.parent))
from tests.laws import is_fitted, law, predict, starts_visibly_off

LAWS = 660
TIMED = 5  # of the slowest, as whole commands
LARGE = 1000  # rows times parameters


def laws():
    first = int(RANDOM.integers(10**6, 10**9))
    problems = [law(seed) for seed in range(first, first + LAWS)]
    runs, times = fit_each(problems)
    fitted = [is_fitted(run, best) for run, (*_rest, best) in zip(runs, problems, strict=True)]
    yield share("Everyday laws that arrive at the best fit", fitted, 0.98)
    yield share("Of those that start visibly off", list(map(starts_visibly_off, runs)), 0.98)
    yield share("Those that `curve_fit` finds", [by_curve_fit(*each) for each in problems])
    yield slowest("The slowest `gdviz run` among them", problems, times, 3)


def nist():
    """NIST=FOLDER names the 27 .dat files of NIST's reference data for non-linear regression."""
    if "NIST" not in os.environ:
        return
    problems = list(map(nist_problem, sorted(Path(os.environ["NIST"]).glob("*.dat"))))
    runs, times = fit_each(problems)
    # Lanczos1's errors are only rounding, which gdviz reports as 0.
    fitted = [
        run.status == "converged" and run.exact.loss <= (1 + 1e-6) * best
        for run, (*_rest, best) in zip(runs, problems, strict=True)
    ]
    yield share("NIST's sets that arrive at the certified loss", fitted, 1)
    is_large = np.array([run.experiment.shape[0] * len(run.names) > LARGE for run in runs])
    yield slowest("The slowest of the smaller", problems, np.where(is_large, 0, times), 3)
    yield slowest("The slowest of the largest", problems, np.where(is_large, times, 0), 10)


def nist_problem(path):
    text, table = path.read_text(), np.loadtxt(path, skiprows=60)
    model = re.search(
        r"^ +(log\[y\]|y) += (.*?)\+ +e\s*$", text[text.index("Model:") :], re.S | re.M
    )
    y = np.log(table[:, 0]) if model[1] == "log[y]" else table[:, 0]
    squares = float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1])
    return (table[:, 1:], y), " ".join(model[2].split()), squares / 2 / len(y)


def fit_each(problems):
    """Each problem's default run, and the seconds that it took."""
    runs = []

    def fit(data, formula):
        runs.append(gdviz.run(data, model=formula))
        return runs[-1].diagnosis

    return runs, [seconds(partial(fit, data, formula)) for data, formula, _best in problems]


def by_curve_fit(data, formula, best):
    """Whether SciPy reaches the best fit from its own start, which is all ones."""
    ones = np.ones(len(set(re.findall(r"\b[a-d]\b", formula))))
    with warnings.catch_warnings(action="ignore"):
        try:
            found = curve_fit(lambda x, *params: predict(formula, params, x), *data, ones)[0]
        except RuntimeError:
            return False
        return np.mean((predict(formula, found, data[0]) - data[1]) ** 2) / 2 <= 1.001 * best


def slowest(what, problems, times, most):
    pairs = [command_times(*problems[index][:2]) for index in np.argsort(times)[-TIMED:]]
    return costs(what, *max(pairs, key=lambda pair: pair[0] / pair[1]), "a default run", most)


def command_times(data, formula):
    """Of the problem's command, and of the one with no arguments."""
    columns = np.column_stack(data)
    header = "x,y" if columns.shape[1] == 2 else "x1,x2,y"
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(
            table := Path(folder, "table.csv"), columns, delimiter=",", header=header, comments=""
        )
        return side_by_side(
            lambda _i: python("-m", "gdviz", "run", table, "--model", formula),
            lambda _i: python("-m", "gdviz", "run"),
            3,
            1,
        )
