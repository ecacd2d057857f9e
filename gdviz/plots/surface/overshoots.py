"""Room on a function's curve for the steps that land beyond its domain."""

import numpy as np

from gdviz.plots.frame import Frame
from gdviz.session.scene import Scene

FIRST_STEPS = 200
MOST_BEYOND = 1.0  # widths of the domain, on each side
NOTCH = 0.25  # of a side; the frame grows by so much at a time, so that it seldom does in a drag


def with_overshoots(scene: Scene, frame: Frame) -> Frame:
    """It holds the points where a run turns back. A run that never does just leaves it."""
    low, high = np.zeros(2), np.ones(2)
    for _index, track in scene.sharing("surface_key"):
        steps = np.arange(min(track.steps, FIRST_STEPS) + 1)
        shares = (
            np.column_stack([track.path[steps, 0], track.loss.at(steps)]) - frame.low
        ) / frame.size
        moves = np.diff(shares[:, 0])
        is_turn = moves[:-1] * moves[1:] < 0
        turns = shares[1:-1][is_turn]
        if is_turn[-1:].any():  # the last leap of a run that swings would be followed by a turn
            turns = np.vstack([turns, shares[-1]])
        is_beyond = np.abs(turns[:, 0] - 0.5) > 0.5
        is_near = (np.abs(turns[:, 0] - 0.5) <= 0.5 + MOST_BEYOND) & np.isfinite(turns[:, 1])
        shown = turns[is_beyond & is_near].clip(-20, 20)
        low, high = np.vstack([low, shown]).min(axis=0), np.vstack([high, shown]).max(axis=0)
    corners = NOTCH * np.array([np.floor(low / NOTCH), np.ceil(high / NOTCH)])
    if (corners == [[0, 0], [1, 1]]).all():
        return frame
    return Frame.around(frame.low + frame.size * corners, 0)
