"""How a run ended up: converged, unfinished, on the noise floor, diverged, and so on."""

import numpy as np

from gdviz.analysis.fits import status as fit_status
from gdviz.analysis.functions import status as function_status
from gdviz.engine.experiment.run import Run


def status_of(run: Run) -> str:
    if run.ending == "stuck":
        if has_converged(run):
            return "converged"
        return "no-optimum" if run.objective.fit and run.exact is None else "stopped"
    if run.ending != "complete":
        return {"overflow": "diverged", "undefined": "undefined"}.get(run.ending, "unfinished")
    with np.errstate(all="ignore"):
        if run.objective.fit is None:
            return function_status.status(run, run.landscape)
        return fit_status.status(run, run.model)


def has_converged(run: Run, or_local: bool = False) -> bool:
    """Whether the status is `converged`, or else a local optimum. It is quick to say no."""
    if run.ending not in ("complete", "stuck"):
        return False
    with np.errstate(all="ignore"):
        if run.objective.fit is None:
            return function_status.has_converged(run, run.landscape, or_local)
        return fit_status.has_converged(run, run.model, or_local)
