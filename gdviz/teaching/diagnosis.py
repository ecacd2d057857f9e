"""What happened to a run and why, in a sentence or two with the run's own numbers."""

from string import Formatter

import numpy as np

from gdviz.analysis import fit_causes, function_causes
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.landscape import Landscape
from gdviz.i18n import _
from gdviz.teaching import sentences
from gdviz.teaching.figures import figures

__all__ = ["cause", "figures", "sentence"]


def cause(run: Run, status: str) -> str:
    """The key of the sentence that explains this run."""
    with np.errstate(all="ignore"):
        if isinstance(run.objective, Landscape):
            return function_causes.cause(run, run.objective, status)
        return fit_causes.cause(run, run.objective, status)


def sentence(run: Run, key: str) -> str:
    parts = [sentences.SENTENCES[key]]
    if not isinstance(run.objective, Landscape):
        parts += fit_causes.remarks(run, run.objective, key)
    template = " ".join(map(_, parts))
    names = [name for _text, name, _format, _conversion in Formatter().parse(template) if name]
    return template.format(**figures(run, names))
