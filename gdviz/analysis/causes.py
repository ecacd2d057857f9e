"""Why a run has its status, as the keys of sentences."""

import numpy as np

from gdviz.analysis.fits import causes as fit_causes
from gdviz.analysis.functions import causes as function_causes
from gdviz.engine.experiment.run import Run


def explain(run: Run, status: str) -> tuple[str, list[str]]:
    """The cause, and whatever else there is to know."""
    if status == "stopped":
        return str(run.stuck), []
    with np.errstate(all="ignore"):
        if run.objective.fit is None:
            cause = function_causes.cause(run, run.landscape, status)
            return cause, function_causes.remarks(run, cause)
        cause = fit_causes.cause(run, run.model, status)
        return cause, fit_causes.remarks(run, run.model, cause)
