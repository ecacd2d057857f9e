"""How gdviz's own choices fare on the seeded problems of tests/problems.py."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import RANDOM, Row, costs, python, side_by_side

import gdviz

sys.path.append(str(Path(__file__).parent.parent))
from tests.problems import ends_worse, is_bare_newton, is_told_why, must_converge, problem

PROBLEMS = 1000
TIMED = 8  # of the slowest, as whole commands


def share(what, outcomes, target=0):
    result = np.mean(outcomes)
    counts = f"{sum(outcomes)} of {len(outcomes)}"
    wanted = f"≥ {target:.0%}" if target else ""
    return Row(what, counts, "", f"{result:.1%}", wanted, result >= target)


def defaults():
    first = int(RANDOM.integers(10**6, 10**9))
    converged, no_worse, told, seconds = {True: [], False: []}, [], [], {}
    for seed in range(first, first + PROBLEMS):
        data, settings = problem(seed)
        start = time.perf_counter()
        run = gdviz.run(data, **settings)
        run.diagnosis  # noqa: B018 - it includes the search for a fix
        seconds[seed] = time.perf_counter() - start
        if not is_bare_newton(settings):
            no_worse.append(not ends_worse(run))
        if run.exact and must_converge(settings):
            converged[run.experiment.batches.is_full].append(run.status == "converged")
        if run.status != "converged":
            told.append(is_told_why(run))
    yield share("Default runs that converge", converged[True] + converged[False], 0.99)
    yield share("Of those with full batches", converged[True], 0.99)
    yield share("Of those with small batches", converged[False], 0.99)
    yield share("Default runs that end no worse than they began", no_worse, 1)
    yield share("Unconverged runs that are told why", told, 1)
    slowest = sorted(seconds, key=seconds.get)[-TIMED:]
    times = max(map(command_times, slowest), key=lambda pair: pair[0] / pair[1])
    yield costs("The slowest `gdviz run` among them", *times, "a default run", 5)


def command_times(seed):
    """Of the problem's command, and of the one with no arguments."""
    (x, y), settings = problem(seed)
    names = [f"x{number}" for number in range(x.shape[1])]
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    flags += [f"--x={name}" for name in names]
    with tempfile.TemporaryDirectory() as folder:
        table, header = Path(folder, "table.csv"), ",".join([*names, "y"])
        np.savetxt(table, np.column_stack([x, y]), delimiter=",", header=header, comments="")
        return side_by_side(
            lambda _i: python("-m", "gdviz", "run", table, "--y=y", *flags),
            lambda _i: python("-m", "gdviz", "run"),
            2,
            1,
        )
