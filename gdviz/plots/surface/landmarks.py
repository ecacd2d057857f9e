"""The points that a picture of a track should hold."""

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.session.track import Track


def landmarks(track: Track) -> Array:
    """The start, the optimum, a first step that overshoots, and where a path turns in each valley.

    None of them depends on the rate, so a frame around them holds still while it is dragged.
    """
    objective, start = track.objective, track.path[0]
    if objective.curvature is None:
        best = objective.survey.best if objective.survey else None
        return np.array([start, start if best is None else best])
    optimum, directions = objective.optimum_near(start), objective.curvature.directions
    turns = start + np.cumsum(directions * (directions @ (optimum - start))[:, None], axis=0)
    return np.concatenate([[start, optimum, start + 1.7 * (turns[0] - start)], turns])
