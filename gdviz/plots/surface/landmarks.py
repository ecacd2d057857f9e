"""The points that a picture of a track should hold."""

from weakref import WeakKeyDictionary

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots.axes import Frame
from gdviz.session.blow_up import BlowUp
from gdviz.session.scene import Scene
from gdviz.session.track import Track

# The factors by which a bowl may be widened; they are few, so that a frame seldom changes while the
# rate is dragged.
WIDER = (2.5, 6.0)

_cache: WeakKeyDictionary[Track, Array] = WeakKeyDictionary()

OVERSHOOT = 1.7  # the first step that there is room for, in distances to the first turn
# A run that climbs less far out than this, relative to its start, widens nothing.
LEAST_GROWTH = 1.2
MOST_LEAPS = 6  # steps of a blow-up that a figure's map makes room for
FARTHEST_LEAP = 5  # in sizes of the usual frame; beyond it, the start would be lost in the middle


def landmarks(track: Track) -> Array:
    """The start, the optimum, a first step that overshoots, and where a path turns in each valley.

    None of them depends on the rate, so a frame around them holds still while the rate is dragged.
    The exception is the optimum of a run that drifts among equally good ones (see `Model.anchor`).
    Separable classes have no optimum, so a point well along their endless valley stands in for it.
    """
    if track not in _cache:
        _cache[track] = _landmarks(track)
    return _cache[track]


def _landmarks(track: Track) -> Array:
    objective, start = track.objective, track.path[0]
    model = track.problem.model
    if model is None:
        best = objective.domain_search.best if objective.domain_search else None
        return np.array([start, start if best is None else best])
    optimum = model.reference_near(model.anchor(track.path))
    if model.fit.formula:  # the start's own valley, unless that leads far away
        bottom = model.around(start).reference_near(start)
        is_near = (np.abs(bottom) <= 3 * (np.abs(start) + np.abs(optimum))).all()
        return np.array([start, optimum, bottom if is_near else start])
    directions = model.curvature.directions
    turns = start + np.cumsum(directions * (directions @ (optimum - start))[:, None], axis=0)
    return np.concatenate([[start, optimum, start + OVERSHOOT * (turns[0] - start)], turns])


def first_diverging_steps(scene: Scene, usual: Frame) -> Array:
    """The first steps of runs that all blow up, if they leave the usual frame but not by far.

    A function keeps its own domain.
    """
    if scene.objective.domain_search or not BlowUp.of(scene).all_diverge:
        return np.empty((0, 2))
    leaps = []
    for _index, track in scene.sharing("surface_key"):
        places = track.places(scene.pair, np.arange(min(track.steps, MOST_LEAPS) + 1))
        is_near = (np.abs(places - places[0]) < FARTHEST_LEAP * usual.size).all(axis=1)
        leaps.append(places[np.logical_and.accumulate(is_near)])
    points = np.concatenate(leaps)
    return np.empty((0, 2)) if usual.holds(points) else points


def widening_factor(scene: Scene) -> float:
    """How many times wider than its landmarks a bowl should be, to show a run climbing out."""
    objective = scene.objective
    if not (objective.quadratic and objective.fit and objective.exact):
        return 1.0
    floor, growth = objective.best_value or 0.0, 1.0
    for _index, track in scene.sharing("surface_key"):
        start, highest = float(track.loss.at(0)), track.loss.bounds[1]
        if start > floor and highest > 2 * start:
            growth = max(growth, np.sqrt((highest - floor) / (start - floor)))
    return 1.0 if growth < LEAST_GROWTH else WIDER[0] if growth < WIDER[0] else WIDER[1]
