"""Every step of every run as CSV."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from gdviz.session.scene import Scene

NUMBERS_AT_A_TIME = 20_000


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _headings(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """A weight whose name is in use gets a suffix. The bias, which is last, keeps its name."""
    headings: list[str] = []
    for name in reversed(names):
        heading = as_text(name)
        while heading in taken or heading in headings:
            heading += " (weight)"
        headings.insert(0, heading)
    return headings


def write_csv(path: Path, scene: Scene) -> Iterator[float]:
    """Parameters are in the data's own units. Compared runs follow one another, each labelled."""
    before = ["run", "step", "epoch"] if scene.comparing else ["step", "epoch"]
    last = "loss" if scene.experiment.has_rows else "value"
    headings = [_headings(run.names, [*before, last]) for run in scene.runs]
    widest = max(headings, key=len)
    header = [*before, *widest, *sorted(set().union(*headings) - set(widest)), last]
    labels = [as_text(label) if scene.comparing else "" for label in scene.study.labels()]
    total, done = sum(run.steps + 1 for run in scene.runs), 0
    rows = NUMBERS_AT_A_TIME // len(header)
    # The byte order mark is what makes Excel read other alphabets; plain text goes without.
    is_plain = "".join([*header, *labels]).isascii()
    with path.open("w", encoding="utf-8" if is_plain else "utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for run, label, own_headings in zip(scene.runs, labels, headings, strict=True):
            batches = run.experiment.batches
            for first in range(0, run.steps + 1, rows):
                steps = np.arange(first, min(first + rows, run.steps + 1))
                params = run.objective.to_data_units(run.path[steps]).T.tolist()
                columns = {
                    "run": [label] * len(steps),
                    "step": steps.tolist(),
                    "epoch": (batches.rows_seen(steps) / batches.rows).tolist(),
                    last: run.loss_at(steps).tolist(),
                } | dict(zip(own_headings, params, strict=True))
                blank = [""] * len(steps)
                writer.writerows(zip(*(columns.get(name, blank) for name in header), strict=True))
                done += len(steps)
                yield done / total
