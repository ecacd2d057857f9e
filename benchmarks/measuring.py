"""Timing, and the rows of the table."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import count

import numpy as np

RANDOM = np.random.default_rng(int(os.environ.get("SEED", "0")))  # for sizes


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median(work, repeats=7):
    """`work` gets a new number each time, so that no cache can answer for it."""
    work(0)
    return statistics.median(seconds(lambda i=i: work(i)) for i in range(1, repeats + 1))


def side_by_side(ours, peer, rounds=5, each=3):
    """Medians of the two, taken in turns so that both meet the same load."""
    numbers = count()
    ours(next(numbers))
    times = [
        (
            [seconds(lambda: ours(next(numbers))) for _ in range(each)],
            seconds(lambda: peer(next(numbers))),
        )
        for _ in range(rounds)
    ]
    return statistics.median(t for mine, _ in times for t in mine), statistics.median(
        t for _, t in times
    )


def python(*arguments):
    """Run a fresh interpreter, and return what it printed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def megabytes(code):
    """The peak resident memory of a fresh interpreter that runs this code."""
    report = "print([l.split()[1] for l in open('/proc/self/status') if 'VmHWM' in l][0])"
    return int(python("-c", f"{code}\n{report}").split()[-1]) / 1024


def _time(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


@dataclass
class Row:
    what: str
    ours: str
    peer: str
    result: str
    target: str
    holds: bool

    def __str__(self):
        verdict = self.target + ("" if self.holds else " **missed**")
        return f"| {self.what} | {self.ours} | {self.peer} | {self.result} | {verdict} |"


def faster(what, ours, peer, peer_name, target=None):
    ratio, peer_text = peer / ours, f"{peer_name}, {_time(peer)}"
    goal = f"≥ {target:.3g}×" if target else "none"
    return Row(what, _time(ours), peer_text, f"{ratio:.3g}×", goal, ratio >= (target or 0))


def costs(what, ours, base, base_name, most):
    ratio = ours / base
    return Row(
        what,
        _time(ours),
        f"{base_name}, {_time(base)}",
        f"{ratio:.2g}× the time",
        f"≤ {most}×",
        ratio <= most,
    )


def within(what, value, most, unit):
    return Row(what, f"{value:.3g} {unit}", "", "", f"≤ {most} {unit}", value <= most)
