"""Why a run has its status, as the keys of sentences."""

import numpy as np

from gdviz.analysis import method_causes
from gdviz.analysis.fits import causes as fit_causes
from gdviz.analysis.functions import causes as function_causes
from gdviz.engine.experiment.run import Run


def explain(run: Run, status: str) -> tuple[str, list[str]]:
    """The cause, and whatever else there is to know."""
    if status == "stopped":
        return str(run.stuck), []
    with np.errstate(all="ignore"):
        if run.objective.fit is None:
            cause, remarks = function_causes.cause(run, run.landscape, status), []
        else:
            cause = fit_causes.cause(run, run.model, status)
            remarks = fit_causes.remarks(run, run.model, cause, status)
    is_level = cause in ("saddle", "maximum", "minimum", "fit-saddle", "fit-maximum")
    return cause, remarks + (method_causes.remarks(run) if is_level else [])
