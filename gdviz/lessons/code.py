"""A lesson's code, followed line by line with the run's own numbers. It is shown, never run."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array
from gdviz.explain.update import Update
from gdviz.explain.wording import point

SHOWN_ROWS = 5  # one more than `point` writes out, so that it adds its ellipsis


def _predictions(update: Update) -> Array:
    """Return the predictions for the batch's first rows or, for a function, its value."""
    fit = update.run.objective.fit
    if fit is None:
        return np.array([update.loss.value(update.before)])
    return fit.predict(update.before, fit.split.training.x[update.first_rows(SHOWN_ROWS)]).ravel()


def _errors(update: Update) -> Array:
    """Return prediction minus target for the batch's first rows or, for a function, its value."""
    fit = update.run.objective.fit
    if fit is None:
        return _predictions(update)
    targets = fit.row_loss.target(fit.data.y[update.first_rows(SHOWN_ROWS)])
    return _predictions(update) - targets.ravel()


# What a line can show. It asks for one of these with a mark: a final comment such as # {gradient}.
VALUES: dict[str, Callable[[Update], Array]] = {
    "predictions": _predictions,
    "errors": _errors,
    "gradient": lambda update: update.gradient,
    "first_slope": lambda update: update.gradient[:1],
    "last_slope": lambda update: update.gradient[-1:],
    "parameters": lambda update: update.after,
}
_MARK = re.compile(r"\s*#\s*\{(" + "|".join(VALUES) + r")\}\s*$")


class CodeLine(NamedTuple):
    """One line of a listing. The line that has just run is highlighted."""

    text: str
    value: str = ""  # what the line has just worked out
    is_highlighted: bool = False


def lines_of(code: str) -> list[str]:
    """Split the code into the lines that a reader sees, without the marks."""
    return [_MARK.sub("", line) for line in code.strip("\n").splitlines()]


def marked_lines(code: str) -> dict[int, str]:
    """Map the index of each marked line to the name of the value that it shows.

    These are the lines that are highlighted in turn, like a debugger's breakpoints.
    """
    marks = map(_MARK.search, code.strip("\n").splitlines())
    return {index: mark[1] for index, mark in enumerate(marks) if mark}


def listing(code: str, run: Run, step: int, ahead: int = 0) -> list[CodeLine]:
    """Annotate the code's lines with the values that they have worked out at this moment.

    The moment is when `step` steps are done and `ahead` marked lines of the next step have run.
    """
    lines, marked = [CodeLine(text) for text in lines_of(code)], marked_lines(code)
    if not marked:
        return lines
    if not (step or ahead):
        return [lines[0]._replace(is_highlighted=True), *lines[1:]]
    update = Update(run, step if ahead else step - 1)
    done = list(marked)[: ahead or None]
    with np.errstate(all="ignore"):
        for index in done:
            value = point(VALUES[marked[index]](update))
            lines[index] = CodeLine(lines[index].text, value, index == done[-1])
    return lines
