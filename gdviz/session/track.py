"""A track: a label, a path and named series. It is what plots draw, whoever computed it."""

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


@dataclass(frozen=True, eq=False)
class Series:
    at: Callable[[Any], Any]  # the values at a step, at an array of steps or over a slice
    sample: Array | None = None  # the steps to draw, where all of them would cost too much

    def values(self) -> Array:
        """At every step or, if it has a sample, at those."""
        with np.errstate(all="ignore"):
            return np.asarray(self.at(slice(None) if self.sample is None else self.sample))

    @cached
    def outline(self) -> Array:
        """The steps that draw it against time."""
        picks = thinning.extremes(self.values())
        return picks if self.sample is None else self.sample[picks]

    @cached
    def bounds(self) -> tuple[float, float]:
        values = self.at(self.outline)
        return float(values.min()), float(values.max())


ROWS_AT_A_TIME = 1_000_000  # over all the points of a block; it bounds the memory for gradients
LOSS = -1  # in a pair of coordinates, in place of a parameter's number
# Each axis's label, and the time after some steps.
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
    label: str
    problem: Problem
    path: Array  # (steps + 1, parameters), in the objective's own coordinates
    series: Mapping[str, Series]  # "loss" is always there, and "held out" with a holdout
    batches: Batches
    planned_steps: int  # more than `steps` while it arrives, or if it ended early
    ending: Ending = "complete"
    rate: float | None = None  # at the first step, if it is known
    holdout: Holdout | None = None
    run: Run | None = None  # if gdviz computed it
    _trails: dict[tuple[int, int], thinning.PathOutline] = field(default_factory=dict, init=False)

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
        """Where that is lowest, once all the steps are there."""
        return self.holdout.best_step if self.holdout and self.ending != "running" else None

    def params_at(self, steps: Any) -> Array:
        """In the data's own units."""
        return self.objective.to_data_units(self.path[steps])

    @cached
    def parameters(self) -> list[Series]:
        """A series for each, in the data's own units."""
        mixtures = self.objective.to_data_units(np.eye(self.objective.size)).T
        return [_mixed(self.path, mixture) for mixture in mixtures]

    @cached
    def goal(self) -> Array:
        return goal_of(self.objective, self.path)

    @cached
    def first_gradient(self) -> Array:
        return self.objective.gradient(self.path[0])

    @cached
    def gradient_norm(self) -> Series:
        """On all rows, in the objective's own coordinates."""
        objective = self.objective
        rows = 0 if objective.quadratic else self.batches.rows

        def norm(points: Array) -> Array:
            norms = []
            for block in np.array_split(
                points, min(len(points), 1 + len(points) * rows // ROWS_AT_A_TIME)
            ):
                checkpoint()
                norms.append(np.hypot.reduce(objective.gradient(block), -1, initial=0))
            return np.concatenate(norms)

        return _along_path(norm, self.path, rows)

    @cached
    def replayed_steps(self) -> int:
        """How many must be made again to count its gradients."""
        return steps_to_count(self.run) if self.run else 0

    @cached
    def gradients(self) -> Array:
        """How many have been evaluated after each step."""
        return gradient_evaluations(self.run) if self.run else np.arange(self.steps + 1)

    def rows_after(self, steps: Any) -> Array:
        """The number of rows processed after so many steps."""
        return (
            self.run.experiment.rows_processed(steps) if self.run else self.batches.rows_seen(steps)
        )

    def gradients_after(self, steps: Any) -> Array:
        """A step that has not been made counts as one."""
        made = np.minimum(steps, self.steps).astype(int)
        return np.asarray(self.gradients[made] + (steps - made))

    def time(self, axis: str, steps: Array | int) -> Array:
        return np.asarray(TIME_AXES[axis][1](self, steps))

    def _coordinate(self, index: int, steps: Array | slice) -> Array:
        return np.asarray(self.loss.at(steps)) if index == LOSS else self.path[steps, index]

    def places(self, pair: tuple[int, int], steps: Array) -> Array:
        """The two coordinates at each step of a route, and NaN at its breaks."""
        points = np.column_stack([self._coordinate(index, steps) for index in pair])
        points[1:][steps[1:] == steps[:-1]] = np.nan
        return points

    def route(self, pair: tuple[int, int], low: Array, high: Array, pixel: Array) -> Array:
        """The steps to join in a picture with these corners, where a pixel has this size."""
        if self._is_sampled(pair):
            return thinning.broken_at_gaps(self.loss.outline)
        return thinning.route(self._trail(pair), low, high, pixel)

    def _is_sampled(self, pair: tuple[int, int]) -> bool:
        return LOSS in pair and self.loss.sample is not None

    def _trail(self, pair: tuple[int, int]) -> thinning.PathOutline:
        if pair not in self._trails:
            x, y = (self._coordinate(index, slice(None)) for index in pair)
            with np.errstate(all="ignore"):
                self._trails[pair] = thinning.trail(x, y)
        return self._trails[pair]

    def prepare(self, pair: tuple[int, int]) -> None:
        """Do the slow part of drawing it in these coordinates, on whichever thread calls this."""
        self.objective.prepare()
        self.loss.bounds  # noqa: B018 - it is cached
        if self.held_out:
            self.held_out.outline, self.best_step  # noqa: B018 - they are cached
        if not self._is_sampled(pair):
            self._trail(pair)


def _mixed(path: Array, mixture: Array) -> Series:
    return Series(lambda steps: path[steps] @ mixture)


# While any scene shows a run, the next scene gets the same track, with all that is prepared.
_shown: WeakValueDictionary[tuple[Run, str], Track] = WeakValueDictionary()


def track_of_run(label: str, run: Run) -> Track:
    if track := _shown.get((run, label)):
        return track
    experiment = run.experiment
    if run.knows_every_loss:
        loss = Series(lambda steps: run.loss[steps])
    else:
        loss = Series(run.loss_at, _sample(run.steps, experiment.batches.rows))
    track = _shown[run, label] = Track(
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
    """From a row of parameters for each step. Each step counts as one pass over the rows."""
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
    """A quantity that is worked out once for each step, at the cost of this many rows."""
    known, steps = np.full(len(path), np.nan), len(path) - 1

    def at(wanted: Any) -> Any:
        missing = np.arange(len(path))[wanted] if isinstance(wanted, slice) else np.ravel(wanted)
        missing = missing[np.isnan(known[missing])]
        if len(missing):
            with np.errstate(all="ignore"):
                known[missing] = value(path[missing])
        return known[wanted]

    return Series(at, _sample(steps, rows) if rows * steps > SAMPLED_ROWS else None)


def _sample(steps: int, rows: int) -> Array:
    """As many steps as these rows allow: half spread evenly, and half crowded at the start."""
    count = int(np.clip(SAMPLED_ROWS // rows // 2, 16, 250))
    early, even = np.geomspace(1, steps + 1, count) - 1, np.linspace(0, steps, count)
    return thinning.in_order(np.concatenate([early, even]).round().astype(int))


SECONDS = 10.0  # for a whole playback
FIRST_STEPS_PER_SECOND = 4.0


class Timeline:
    """A tick is one step, one evaluation of the gradient, or one step of the smallest batch."""

    def __init__(self, tracks: Sequence[Track], axis: str) -> None:
        self.clock = min((track.batches for track in tracks), key=lambda b: b.size)
        self.by_rows, self.by_gradients = axis in ("epoch", "rows"), axis == "gradients"
        # A run still on its way counts in full, so that the timeline holds still as it arrives.
        self.length = max(
            self.tick_of(track, track.planned_steps if track.ending == "running" else track.steps)
            for track in tracks
        )
        self.seconds = min(SECONDS, max(self.length, 1) / FIRST_STEPS_PER_SECOND)
        # Tick = knee·(exp(k·position) − 1): even at first, then speeding up without a jolt.
        opening, self._knee = FIRST_STEPS_PER_SECOND * self.seconds, 1e9
        if self.length > opening:
            self._knee = opening
            for _iteration in range(12):
                self._knee = opening / log1p(self.length / self._knee)

    def tick_of(self, track: Track, step: int) -> int:
        if self.by_gradients:
            return int(track.gradients_after(step))
        if not self.by_rows:
            return step
        epochs, rest = divmod(int(track.batches.rows_seen(step)), self.clock.rows)
        return epochs * self.clock.per_epoch + ceil(rest / self.clock.size)

    def step_of(self, track: Track, tick: int) -> int:
        if self.by_gradients:
            return int(track.gradients.searchsorted(tick, "right")) - 1
        if self.by_rows:
            batches = track.batches
            epochs, rest = divmod(int(self.clock.rows_seen(tick)), batches.rows)
            tick = epochs * batches.per_epoch + rest // batches.size
        return min(tick, track.steps)

    def tick_at(self, position: float) -> int:
        """The tick at a position from 0 to 1 along the timeline."""
        tick = self._knee * expm1(position * log1p(self.length / self._knee))
        return min(max(round(tick), 0), self.length)

    def position_of(self, tick: int) -> float:
        return log1p(tick / self._knee) / (log1p(self.length / self._knee) or 1)

    def spread(self, count: int) -> list[int]:
        """Ticks from first to last, spaced as playback shows them."""
        return [self.tick_at(i / (count - 1)) for i in range(count)] if count > 1 else [self.length]
