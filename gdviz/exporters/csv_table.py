"""Every step of every track as CSV."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gdviz.explain.step_table import (
    COUNTERS,
    columns,
    parameter_headings,
    spreadsheet_safe,
    value_heading,
)
from gdviz.session.scene import Scene

NUMBERS_AT_A_TIME = 20_000  # how many cells are written between two reports of progress


def write_csv(path: Path, scene: Scene) -> Iterator[float]:
    """Write a row for each step, and yield the share done.

    Parameters are in the data's own units. Compared runs follow one another, each labelled.
    """
    first_headings = ["run", *COUNTERS] if scene.comparing else list(COUNTERS)
    last_heading = value_heading(scene.experiment)
    headings = [
        parameter_headings(track.problem.names, [*first_headings, last_heading])
        for track in scene.tracks
    ]
    widest = max(headings, key=len)
    header = [*first_headings, *widest, *sorted(set().union(*headings) - set(widest)), last_heading]
    labels = [spreadsheet_safe(label) if scene.comparing else "" for label in scene.labels]
    total, done = sum(track.steps + 1 for track in scene.tracks), 0
    rows_at_a_time = NUMBERS_AT_A_TIME // len(header)
    # The byte order mark is what makes Excel read other alphabets; plain text goes without.
    is_plain = "".join([*header, *labels]).isascii()
    with path.open("w", encoding="utf-8" if is_plain else "utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for track, label, own_headings in zip(scene.tracks, labels, headings, strict=True):
            for first in range(0, track.steps + 1, rows_at_a_time):
                steps = np.arange(first, min(first + rows_at_a_time, track.steps + 1))
                params, loss = track.params_at(steps), np.asarray(track.loss.at(steps))
                numbers = columns([*own_headings, last_heading], steps, track.batches, params, loss)
                cells = {"run": [label] * len(steps)} | {n: v.tolist() for n, v in numbers.items()}
                blank = [""] * len(steps)
                writer.writerows(zip(*(cells.get(name, blank) for name in header), strict=True))
                done += len(steps)
                yield done / total
