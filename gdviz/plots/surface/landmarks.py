"""The points that a picture of a track should hold."""

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.session.track import Track


def landmarks(track: Track) -> Array:
    """The start, the optimum, a first step that overshoots, and where a path turns in each valley.

    None of them depends on the rate, so a frame around them holds still while it is dragged.
    For separable classes, a point well on the endless way stands in for the optimum.
    """
    objective, start = track.objective, track.path[0]
    model = track.problem.model
    if model is None:
        best = objective.survey.best if objective.survey else None
        return np.array([start, start if best is None else best])
    optimum = model.reference_near(start)
    if model.fit.formula:  # the start's own valley, unless that leads far away
        bottom = model.around(start).reference_near(start)
        is_near = (np.abs(bottom) <= 3 * (np.abs(start) + np.abs(optimum))).all()
        return np.array([start, optimum, bottom if is_near else start])
    directions = model.curvature.directions
    turns = start + np.cumsum(directions * (directions @ (optimum - start))[:, None], axis=0)
    return np.concatenate([[start, optimum, start + 1.7 * (turns[0] - start)], turns])
