"""Causes that Newton's method and the line searches have on data and on functions alike."""

import numpy as np

from gdviz.analysis import methods, rates
from gdviz.engine.experiment.run import Run

NEWTONS_LIMIT = 2.0  # twice the whole step ends as far beyond the centre as it began before it


def of_newton(run: Run) -> str | None:
    """Why Newton's method, with nothing to check it, has lately gone uphill."""
    if not (methods.is_bare_newton(run.experiment) and run.steps and _is_exact(run)):
        return None
    objective, late = run.objective, run.path[(run.steps - 1) // 2 :][-9:]
    heights = objective.sign * objective.value(late)
    rises = np.flatnonzero(np.diff(heights) > 1e-9 * np.abs(heights[:-1]))
    if not len(rises):
        return None
    before, after = late[rises[-1]], late[rises[-1] + 1]
    if objective.sign * objective.gradient(before) @ (after - before) > 0:
        return "newton-climbs"
    if rates.last(run) >= NEWTONS_LIMIT:
        return "newton-rate"
    return "newton-overshoots" if rates.highest(run) <= 1 else None


def _is_exact(run: Run) -> bool:
    s = run.settings
    return (
        run.experiment.batches.is_full
        and not s.gradient_noise
        and s.gradient != "finite-difference"
    )


def has_stalled(run: Run) -> bool:
    """Whether a search had a rate to try, and still its last step went nowhere."""
    if not (run.experiment.searches and run.experiment.batches.is_full and run.steps > 1):
        return False
    if rates.share_left(run) < 1e-3:
        return False
    last_move, first_moves = (np.abs(run.path[-1] - run.path[i]).max() for i in (-2, 0))
    return bool(last_move <= 1e-9 * first_moves)


def remarks(run: Run) -> list[str]:
    """For a run that rests on a saddle or a top."""
    has_moved = (run.path[0] != run.path[-1]).any()
    return ["newton-is-blind"] if methods.is_bare_newton(run.experiment) and has_moved else []


def seen_to_diverge(run: Run) -> str:
    """What was seen, with the rate only where that sets the steps."""
    seen = "overflow" if run.ending == "overflow" else "grows"
    return seen if methods.follows_its_rate(run.experiment) else f"{seen}-aimed"
