"""The columns of a run's steps, for its table and for the exported CSV."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gdviz.engine.data.batches import Batches
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array

if TYPE_CHECKING:
    import pandas as pd

COUNTERS = ("step", "epoch")  # the headings of the first columns


def spreadsheet_safe(cell: str) -> str:
    """Returns a cell in a form that a spreadsheet will treat as text.

    A spreadsheet would run a cell that starts like a formula; a leading apostrophe prevents that.
    """
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def value_heading(experiment: Experiment) -> str:
    """Returns the heading of the last column, which holds the objective's value."""
    return "loss" if experiment.has_rows else "value"


def parameter_headings(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Returns a heading for each parameter, distinct from the others and from those `taken`.

    A weight whose name is in use gets a suffix. The bias, which is last, keeps its name.
    """
    headings: list[str] = []
    for name in reversed(names):
        heading = spreadsheet_safe(name)
        while heading in taken or heading in headings:
            heading += " (weight)"
        headings.insert(0, heading)
    return headings


def columns(
    headings: Sequence[str], steps: Array, batches: Batches, params: Array, loss: Array
) -> dict[str, Array]:
    """Returns the table's columns by heading: the step, the epoch, each parameter and the loss.

    `headings` are those of the parameters, and then of the loss.
    """
    values = [steps, batches.rows_seen(steps) / batches.rows, *params.T, loss]
    return dict(zip([*COUNTERS, *headings], values, strict=True))


def table_of(run: Run) -> "pd.DataFrame":
    """Returns a table with a row for each step, and the parameters in the data's own units."""
    import pandas as pd

    experiment, last = run.experiment, value_heading(run.experiment)
    headings = parameter_headings(experiment.names, [*COUNTERS, last])
    steps = np.arange(run.steps + 1)
    return pd.DataFrame(columns([*headings, last], steps, experiment.batches, run.params, run.loss))
