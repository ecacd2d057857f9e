"""Tracks, which are runs as plots draw them, and the timeline that plays several together.

A track is a label, a path and named series. It can come from a run, or from the user's own loop.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, expm1, log1p
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.experiment.run import SAMPLED_ROWS, Ending, Holdout, Run, goal_of
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.protocol import Objective
from gdviz.explain.update import gradient_evaluations, steps_to_count
from gdviz.i18n import N_
from gdviz.progress import checkpoint
from gdviz.session import thinning
from gdviz.session.problem import Problem

LOSS = -1  # in a pair of coordinates, this stands for the loss in place of a parameter's index
# Gradients along a path are computed in blocks of about this many points times rows, which bounds
# the memory that they take.
ROWS_AT_A_TIME = 1_000_000
# A series that is too costly to compute at every step is sampled twice, evenly and geometrically.
# These bound the number of steps in each of the two samples.
MIN_SAMPLE_SIZE = 16
MAX_SAMPLE_SIZE = 250
PLAYBACK_SECONDS = 10.0  # for a whole playback, unless the run is very short
FIRST_STEPS_PER_SECOND = 4.0  # the speed at which playback starts
LINEAR_KNEE = 1e9  # a knee so far beyond a short run that it plays at an even speed
KNEE_ITERATIONS = 12  # of the fixed-point iteration that finds the knee for a longer run


@dataclass(frozen=True, eq=False)
class Series:
    """A quantity along a path, such as the loss, which is evaluated only at the steps asked for."""

    at: Callable[[Any], Any]  # the values at a step, at an array of steps or over a slice
    sample: Array | None = None  # the steps to draw, where all of them would cost too much

    def values(self) -> Array:
        """Return the values at every step or, if the series has a sample, at those steps."""
        with np.errstate(all="ignore"):
            return np.asarray(self.at(slice(None) if self.sample is None else self.sample))

    @cached
    def outline(self) -> Array:
        """The steps that are enough to draw the series against time."""
        picks = thinning.extremes(self.values())
        return picks if self.sample is None else self.sample[picks]

    @cached
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest value that is drawn."""
        values = self.at(self.outline)
        return float(values.min()), float(values.max())


# Each time axis's label, and a function that gives a track's time after some numbers of steps.
TIME_AXES: dict[str, tuple[str, Callable[["Track", Any], Any]]] = {
    "step": (N_("step"), lambda track, steps: np.asarray(steps)),
    "epoch": (
        N_("epoch"),
        lambda track, steps: track.batches.rows_seen(steps) / track.batches.rows,
    ),
    "rows": (N_("rows processed"), lambda track, steps: track.rows_after(steps)),
    "gradients": (N_("gradients evaluated"), lambda track, steps: track.gradients_after(steps)),
}


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """A path through parameter space, with its label and the series that plots draw along it."""

    label: str  # with any maths marked
    problem: Problem
    path: Array  # (steps + 1, parameters), in the objective's own coordinates
    series: Mapping[str, Series]  # "loss" is always there, and "held out" with a holdout
    batches: Batches
    planned_steps: int  # more than `steps` while it arrives, or if it ended early
    ending: Ending = "complete"
    rate: float | None = None  # at the first step, if it is known
    holdout: Holdout | None = None
    run: Run | None = None  # if gdviz computed it
    _outlines: dict[tuple[int, int], thinning.PathOutline] = field(default_factory=dict, init=False)

    @property
    def objective(self) -> Objective:
        return self.problem.objective

    @property
    def steps(self) -> int:
        return len(self.path) - 1

    @property
    def loss(self) -> Series:
        return self.series["loss"]

    @property
    def held_out(self) -> Series | None:
        """The loss on the rows that are held out, without the penalty."""
        return self.series.get("held out")

    @property
    def best_step(self) -> int | None:
        """The step with the lowest held-out loss. None with no holdout, or while running."""
        return self.holdout.best_step if self.holdout and self.ending != "running" else None

    def params_at(self, steps: Any) -> Array:
        """Return the parameters at these steps, in the data's own units."""
        return self.objective.to_data_units(self.path[steps])

    @cached
    def parameters(self) -> list[Series]:
        """A series for each parameter, in the data's own units."""
        conversion = self.objective.to_data_units(np.eye(self.objective.size)).T
        return [_linear_combination(self.path, coefficients) for coefficients in conversion]

    @cached
    def goal(self) -> Array:
        """The optimum to measure the path against, in the data's own units."""
        return goal_of(self.objective, self.path)

    @cached
    def first_gradient(self) -> Array:
        return self.objective.gradient(self.path[0])

    @cached
    def gradient_norm(self) -> Series:
        """The norm of the gradient on all rows, in the objective's own coordinates."""
        objective = self.objective
        rows = 0 if objective.quadratic else self.batches.rows

        def norm(points: Array) -> Array:
            norms = []
            block_count = min(len(points), 1 + len(points) * rows // ROWS_AT_A_TIME)
            for block in np.array_split(points, block_count):
                checkpoint()
                norms.append(np.hypot.reduce(objective.gradient(block), -1, initial=0))
            return np.concatenate(norms)

        return _along_path(norm, self.path, rows)

    @cached
    def replayed_steps(self) -> int:
        """The number of steps that must be made again to count the gradient evaluations."""
        return steps_to_count(self.run) if self.run else 0

    @cached
    def gradients(self) -> Array:
        """The number of gradient evaluations so far, after each step."""
        return gradient_evaluations(self.run) if self.run else np.arange(self.steps + 1)

    def rows_after(self, steps: Any) -> Array:
        """Count the rows processed after so many steps."""
        if self.run:
            return self.run.experiment.rows_processed(steps)
        return self.batches.rows_seen(steps)

    def gradients_after(self, steps: Any) -> Array:
        """Count the gradient evaluations after so many steps. A step not yet made counts as one."""
        made = np.minimum(steps, self.steps).astype(int)
        return np.asarray(self.gradients[made] + (steps - made))

    def time(self, axis: str, steps: Array | int) -> Array:
        """Convert steps to positions along one of the TIME_AXES."""
        return np.asarray(TIME_AXES[axis][1](self, steps))

    def _coordinate(self, index: int, steps: Array | slice) -> Array:
        return np.asarray(self.loss.at(steps)) if index == LOSS else self.path[steps, index]

    def places(self, pair: tuple[int, int], steps: Array) -> Array:
        """Return the two coordinates at each step of a route, with NaN at its breaks."""
        points = np.column_stack([self._coordinate(index, steps) for index in pair])
        points[1:][steps[1:] == steps[:-1]] = np.nan
        return points

    def route(self, pair: tuple[int, int], low: Array, high: Array, pixel: Array) -> Array:
        """Pick the steps to join in a picture with these corners and this size of pixel.

        A repeated step marks a break in the line. See `thinning.route`.
        """
        if self._is_sampled(pair):
            return thinning.broken_at_gaps(self.loss.outline)
        return thinning.route(self._outline(pair), low, high, pixel)

    def _is_sampled(self, pair: tuple[int, int]) -> bool:
        """Whether one of the coordinates is a loss that is computed at only a sample of steps."""
        return LOSS in pair and self.loss.sample is not None

    def _outline(self, pair: tuple[int, int]) -> thinning.PathOutline:
        if pair not in self._outlines:
            x, y = (self._coordinate(index, slice(None)) for index in pair)
            with np.errstate(all="ignore"):
                self._outlines[pair] = thinning.outline_path(x, y)
        return self._outlines[pair]

    def prepare(self, pair: tuple[int, int]) -> None:
        """Do the slow part of drawing in these coordinates, on whichever thread calls this."""
        self.objective.prepare()
        self.loss.bounds  # noqa: B018 - it is cached
        if self.held_out:
            self.held_out.outline, self.best_step  # noqa: B018 - they are cached
        if not self._is_sampled(pair):
            self._outline(pair)


def _linear_combination(path: Array, coefficients: Array) -> Series:
    return Series(lambda steps: path[steps] @ coefficients)


# While any scene shows a run, the next scene gets the same track, with all that is prepared.
_track_cache: WeakValueDictionary[tuple[Run, str], Track] = WeakValueDictionary()


def track_of_run(label: str, run: Run) -> Track:
    """Return the run's track, reusing one with the same label if it still exists."""
    if track := _track_cache.get((run, label)):
        return track
    experiment = run.experiment
    if run.knows_every_loss:
        loss = Series(lambda steps: run.loss[steps])
    else:
        loss = Series(run.loss_at, _sample_steps(run.steps, experiment.batches.rows))
    track = _track_cache[run, label] = Track(
        label,
        Problem(experiment, run.objective),
        run.path,
        {"loss": loss} | _held_out_series(run.objective, run.path),
        experiment.batches,
        experiment.steps,
        run.ending,
        run.settings.lr,
        run.holdout,
        run=run,
    )
    return track


def track_of_path(label: str, problem: Problem, path: Array) -> Track:
    """Make a track from a row of parameters for each step. A step counts as one epoch."""
    objective, path = problem.objective, np.array(path, dtype=float)
    fit = objective.fit
    rows = max(fit.data.rows, 1) if fit else 1
    loss = _along_path(objective.value, path, 0 if objective.quadratic else rows)
    series = {"loss": loss} | _held_out_series(objective, path)
    holdout = Holdout(fit, path) if fit and fit.held_out else None
    batches = Batches(rows, rows, False, 0, objective.cache)
    return Track(label, problem, path, series, batches, len(path) - 1, holdout=holdout)


def _held_out_series(objective: Objective, path: Array) -> dict[str, Series]:
    fit = objective.fit
    if not (fit and fit.held_out):
        return {}
    rows = 0 if fit.has_squares else len(fit.held_out.y)
    return {"held out": _along_path(fit.held_out.value, path, rows)}


def _along_path(value: Callable[[Array], Array], path: Array, rows: int) -> Series:
    """Make a series that evaluates `value` on the path lazily, and remembers each result.

    `rows` is how many rows one evaluation reads. If all steps would read too many, the series is
    drawn from a sample.
    """
    known = np.full(len(path), np.nan)
    steps = len(path) - 1

    def at(wanted: Any) -> Any:
        missing = np.arange(len(path))[wanted] if isinstance(wanted, slice) else np.ravel(wanted)
        missing = missing[np.isnan(known[missing])]
        if len(missing):
            with np.errstate(all="ignore"):
                known[missing] = value(path[missing])
        return known[wanted]

    return Series(at, _sample_steps(steps, rows) if rows * steps > SAMPLED_ROWS else None)


def _sample_steps(steps: int, rows: int) -> Array:
    """Pick as many steps as this many rows allow: half spread evenly, half crowded at the start."""
    count = int(np.clip(SAMPLED_ROWS // rows // 2, MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE))
    early, even = np.geomspace(1, steps + 1, count) - 1, np.linspace(0, steps, count)
    return thinning.sorted_unique(np.concatenate([early, even]).round().astype(int))


class Timeline:
    """The clock by which several tracks play together. It converts ticks to and from steps.

    Depending on the time axis, a tick is one step, one evaluation of the gradient, or one step of
    the track with the smallest batches. A position runs from 0 to 1 over the whole playback.
    """

    def __init__(self, tracks: Sequence[Track], axis: str) -> None:
        self.clock = min((track.batches for track in tracks), key=lambda b: b.size)
        self.by_rows = axis in ("epoch", "rows")
        self.by_gradients = axis == "gradients"
        # A run that is still being computed counts in full, so that the length does not change.
        self.length = max(
            self.tick_of(track, track.planned_steps if track.ending == "running" else track.steps)
            for track in tracks
        )
        self.seconds = min(PLAYBACK_SECONDS, max(self.length, 1) / FIRST_STEPS_PER_SECOND)
        # Tick = knee·(exp(k·position) − 1): even at first, then speeding up without a jolt.
        # The knee is set so that the slope at position 0 gives the starting speed.
        first_slope = FIRST_STEPS_PER_SECOND * self.seconds
        self._knee = LINEAR_KNEE
        if self.length > first_slope:
            self._knee = first_slope
            for _iteration in range(KNEE_ITERATIONS):
                self._knee = first_slope / log1p(self.length / self._knee)

    def tick_of(self, track: Track, step: int) -> int:
        """Return the tick at which this track reaches this step."""
        if self.by_gradients:
            return int(track.gradients_after(step))
        if not self.by_rows:
            return step
        epochs, rest = divmod(int(track.batches.rows_seen(step)), self.clock.rows)
        return epochs * self.clock.per_epoch + ceil(rest / self.clock.size)

    def step_of(self, track: Track, tick: int) -> int:
        """Return the step that this track has reached at this tick."""
        if self.by_gradients:
            return int(track.gradients.searchsorted(tick, "right")) - 1
        if self.by_rows:
            batches = track.batches
            epochs, rest = divmod(int(self.clock.rows_seen(tick)), batches.rows)
            tick = epochs * batches.per_epoch + rest // batches.size
        return min(tick, track.steps)

    def tick_at(self, position: float) -> int:
        """Return the tick at a position from 0 to 1 along the timeline."""
        tick = self._knee * expm1(position * log1p(self.length / self._knee))
        return min(max(round(tick), 0), self.length)

    def position_of(self, tick: int) -> float:
        """Return the position of this tick, from 0 to 1. It is the inverse of `tick_at`."""
        return log1p(tick / self._knee) / (log1p(self.length / self._knee) or 1)

    def spread(self, count: int) -> list[int]:
        """Return `count` ticks from the first to the last, evenly spaced in playback time."""
        return [self.tick_at(i / (count - 1)) for i in range(count)] if count > 1 else [self.length]
