"""From a history, data and settings, as the user names them, to the question for a check."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gdviz.advice.check.finding import Question
from gdviz.engine.experiment import configure
from gdviz.errors import InputError
from gdviz.files import saved
from gdviz.files.histories import history_of, read_recorded
from gdviz.files.opening import Source, open_document
from gdviz.i18n import _
from gdviz.session.document import Document


def open_question(
    history: Any, data: Source, options: Mapping[str, Any]
) -> tuple[Question, Document]:
    """gdviz chooses no rate or scaling here: what is left out is plain, or read off the history."""
    given = configure.without_none(options)
    if "compare" in given:
        raise InputError(_("A history is checked against one run, so it does not go with compare."))
    recorded = read_recorded(history)
    is_saved = isinstance(data, str | os.PathLike) and Path(data).suffix.lower() == saved.SUFFIX
    document = open_document(data, given if is_saved else {"lr": 1.0, "epochs": 1} | given)
    experiment = document.study.current
    if experiment.has_rows and experiment.settings.bias and "bias" not in given:
        has_ones = (experiment.data.x == 1).all(axis=0).any()
        if has_ones:  # the learner's X holds the bias's column already
            experiment = configure.change(experiment, bias=False)
    if experiment.has_rows and not experiment.shape[0]:
        raise InputError(_("There are no rows of data to check the history against."))
    if experiment.svrg_interval:
        raise InputError(_("A history cannot be checked against SVRG. Set svrg to 0."))
    knows_rate, knows_loss = (is_saved or name in given for name in ("lr", "loss"))
    return Question(history_of(recorded, experiment), experiment, knows_rate, knows_loss), document
