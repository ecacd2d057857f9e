"""Why a run has its status, as the keys of sentences."""

import numpy as np

from gdviz.analysis import fit_causes, function_causes
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.landscape import Landscape


def explain(run: Run, status: str) -> tuple[str, list[str]]:
    """The cause, and whatever else there is to know."""
    with np.errstate(all="ignore"):
        if isinstance(run.objective, Landscape):
            return function_causes.cause(run, run.objective, status), []
        cause = fit_causes.cause(run, run.objective, status)
        return cause, fit_causes.remarks(run, run.objective, cause)
