"""Every step of every run as CSV."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gdviz.teaching.scene import Scene

NUMBERS_AT_A_TIME = 20_000


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_csv(path: Path, scene: Scene) -> Iterator[float]:
    """Parameters are in the data's own units. Compared runs follow one another, each labelled."""
    widest = max((run.names for run in scene.runs), key=len)
    names = widest + sorted({name for run in scene.runs for name in run.names} - set(widest))
    total, done = sum(run.steps + 1 for run in scene.runs), 0
    # The byte order mark is what makes Excel read other alphabets; plain text goes without.
    is_plain = "".join([*names, *scene.labels * scene.comparing]).isascii()
    with path.open("w", encoding="utf-8" if is_plain else "utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        value = "value" if scene.experiment.formula else "loss"
        writer.writerow([*["run"] * scene.comparing, "step", "epoch", *map(as_text, names), value])
        for run, label in zip(scene.runs, scene.labels, strict=True):
            batches, rows = run.experiment.batches, NUMBERS_AT_A_TIME // (len(names) + 3)
            for first in range(0, run.steps + 1, rows):
                steps = np.arange(first, min(first + rows, run.steps + 1))
                params = run.objective.to_data_units(run.path[steps]).T.tolist()
                if run.names != names:
                    own = dict(zip(run.names, params, strict=True))
                    params = [own.get(name, [""] * len(steps)) for name in names]
                epochs = batches.rows_seen(steps) / batches.rows
                columns = [steps.tolist(), epochs.tolist(), *params, run.loss[steps].tolist()]
                labels = [[as_text(label)] * len(steps)] * scene.comparing
                writer.writerows(zip(*labels, *columns, strict=True))
                done += len(steps)
                yield done / total
