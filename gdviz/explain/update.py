"""One update of a run, taken apart: its rows, gradient, line search and effective rates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from gdviz.engine.caching import cached, session_cached
from gdviz.engine.declarations import Condition, RuleValues, Search, Transform, Trial
from gdviz.engine.descent import Loss, descend, last
from gdviz.engine.experiment.run import Run
from gdviz.engine.experiment.steps import PLAIN_CHUNK, longest_chunk, step_losses, transformed
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Quadratic
from gdviz.progress import checkpoint


@dataclass(frozen=True, eq=False)
class Ray:
    """One step of a rule that chooses a direction, and then a length along it.

    In ascent, the loss and its gradient are those of the function's negative, which is descended.
    """

    loss: Loss
    theta: Array
    gradient: Array
    proposed: Array  # the rule's own direction
    direction: Array  # the direction taken: the proposed one, or −g if that was not downhill
    length: float  # the step is length·direction
    trials: Array  # the lengths that the search tried, in order; none without a search

    @property
    def slope(self) -> float:
        """The loss's slope along the direction, at the start of the step."""
        return float(self.gradient @ self.direction)

    def point(self, lengths: Any) -> Array:
        """Returns the point at each of these lengths along the direction."""
        return self.theta + np.multiply.outer(lengths, self.direction)

    def value(self, lengths: Any) -> Array:
        """Returns the loss at each length, evaluated one point at a time as the search does."""
        with np.errstate(all="ignore"):
            values = [self.loss.value(point) for point in self.point(np.ravel(lengths))]
        return np.reshape(values, np.shape(lengths))

    def slopes(self, lengths: Array) -> Array:
        """The loss's slope along the direction, at each of these lengths."""
        with np.errstate(all="ignore"):
            return np.array([self.loss.gradient(p) @ self.direction for p in self.point(lengths)])


@dataclass(eq=False)
class _RecordingLoss:
    """A loss that notes where its value and its gradient are asked for."""

    loss: Any
    value_points: list[Array] = field(default_factory=list)
    gradient_points: list[Array] = field(default_factory=list)

    def value(self, theta: Array) -> Array:
        self.value_points.append(theta)
        return self.loss.value(theta)

    def gradient(self, theta: Array) -> Array:
        self.gradient_points.append(theta)
        return self.loss.gradient(theta)

    def hessian(self, theta: Array) -> Array:
        return self.loss.hessian(theta)


def ray_of(run: Run, step: int) -> Ray | None:
    """Repeats the update from this step to the next, and records its direction and trials.

    Returns None for a rule that chooses no direction.
    """
    experiment, rays = run.experiment, []
    if not experiment.optimizer.search:
        return None
    search: Search = experiment.rule.values[-1]

    def recording_search(
        loss: Loss, theta: Array, g: Array, d: Array, lr: float
    ) -> tuple[float, Array]:
        recording = _RecordingLoss(loss)
        length, taken = search(recording, theta, g, d, lr)
        along = int(np.abs(taken).argmax())
        trials = np.array(
            [(point - theta)[along] / taken[along] for point in recording.value_points[1:]]
        )
        rays.append(Ray(loss, theta, g, d, taken, float(length), np.nan_to_num(trials)))
        return length, taken

    rule = replace(experiment.rule, values=(*experiment.rule.values[:-1], recording_search))
    losses = step_losses(experiment, run.objective, step, step + 1, run.path)
    rates = [float(experiment.rates(step))]
    with np.errstate(all="ignore"):
        last(descend(rule, run.state(step), losses, rates, step + 1))
    return rays[0]


def judge_lengths(run: Run, ray: Ray, lengths: Array, values: Array) -> dict[Condition, Array]:
    """Evaluates both sides of each of the line search's conditions at these lengths and losses.

    Each condition gets a row of left sides and a row of right sides.
    """
    search, constants = run.experiment.line_search, run.settings.constants("line_search")
    trial = Trial(
        t=lengths,
        value=values,
        slope=ray.slopes(lengths) if search.uses_slopes else None,
        start_value=ray.value(0.0),
        start_slope=ray.slope,
        **{constant.name: value for constant, value in constants.items()},
    )
    return {each: np.array(np.broadcast_arrays(*each.sides(trial))) for each in search.conditions}


def assumed_hessian(run: Run, step: int, ray: Ray) -> Array | None:
    """Returns the Hessian of the quadratic that the rule aimed by, or None if it used none.

    That is the true Hessian for Newton's method, and the estimate for BFGS.
    """
    if run.experiment.optimizer.uses_hessian:
        with np.errstate(all="ignore"):
            return ray.loss.hessian(ray.theta)
    estimate = run.state(step)[-1]
    if estimate.ndim == 2 and np.isfinite(estimate).all():
        return np.linalg.pinv(estimate, rcond=0)
    return None


def rule_values(
    run: Run, step: int | Array, before: Iterable[Any], after: Iterable[Any]
) -> RuleValues:
    """Collects the numbers in a rule's formula for the update from a step.

    `before` and `after` are the parts of the state on either side of the update.
    """
    experiment, (theta, *old), (_moved, *new) = run.experiment, before, after
    values = {
        constant.name: value for constant, value in run.settings.constants("optimizer").items()
    }
    for symbol, old_value, new_value in zip(experiment.optimizer.memory, old, new, strict=True):
        values |= {symbol: new_value, f"old_{symbol}": old_value}
    return RuleValues(theta=theta, lr=experiment.rates(step), t=step + 1.0, **values)


def effective_rates(run: Run, steps: Array) -> Array:
    """Returns an adaptive rule's effective rates in the update from each of these steps.

    A parameter's effective rate is what multiplied its gradient, or its mean gradient.
    """
    effective_rate = run.experiment.optimizer.effective_rate
    assert effective_rate
    before = np.stack([run.state(step) for step in steps.tolist()], axis=1)
    after = np.stack([run.state(step + 1) for step in steps.tolist()], axis=1)
    with np.errstate(all="ignore"):
        return effective_rate(rule_values(run, steps[:, None], before, after))


def numbers_in_a_step(run: Run) -> int:
    """Estimates how many numbers are processed to evaluate one step's loss."""
    batches = run.experiment.batches
    is_summarised = run.objective.quadratic is not None and batches.is_full
    return run.objective.size * (run.objective.size if is_summarised else batches.size)


def moving_steps(run: Run, share: float = 0.0) -> int:
    """Returns the step after which no parameter changes by more than `share` of the largest."""
    moves = np.abs(np.diff(run.path, axis=0)).max(axis=1)
    moving = np.flatnonzero(moves > share * np.abs(run.path[:-1]).max(axis=1))
    return int(moving[-1]) + 1 if len(moving) else 0


def steps_to_count(run: Run) -> int:
    """Returns how many steps have to be repeated to count the run's gradient evaluations.

    Only a rule that can search needs any. Once it rests on an unchanging loss, it takes no new
    gradients.
    """
    if not run.experiment.optimizer.search:
        return 0
    return min(moving_steps(run) + 2, run.steps) if _has_one_loss(run) else run.steps


def _has_one_loss(run: Run) -> bool:
    """Whether every step descends the same loss, with no mini-batches and no noise."""
    return run.experiment.batches.is_full and not run.experiment.takes_input("normal")


def gradient_evaluations(run: Run) -> Array:
    """Returns how many gradients the run has evaluated after each step.

    A gradient at the same point of the same loss counts only once.
    """
    experiment, steps = run.experiment, np.arange(run.steps + 1)
    # SVRG takes one on all rows at each snapshot, and one more for each batch there.
    for_svrg = steps + experiment.snapshots(steps) if experiment.svrg_interval else 0
    if not experiment.optimizer.search:
        return steps + for_svrg
    counts = np.cumsum([0, *_evaluations_in_each_step(run, steps_to_count(run))])
    return np.pad(counts, (0, run.steps + 1 - len(counts)), "edge") + for_svrg


def _evaluations_in_each_step(run: Run, steps: int) -> Iterator[int]:
    """Repeats the first steps, and yields how many new gradients each evaluates."""
    experiment, known = run.experiment, set[bytes]()
    state, length = run.state(0), longest_chunk(experiment, PLAIN_CHUNK)
    for first in range(0, steps, length):
        checkpoint()
        end = min(first + length, steps)
        losses = map(_RecordingLoss, step_losses(experiment, run.objective, first, end, run.path))
        for t, loss in enumerate(losses, first):
            with np.errstate(all="ignore"):
                state = experiment.rule(state, loss, float(experiment.rates(t)), t + 1)
            asked = {point.tobytes() for point in loss.gradient_points}
            yield len(asked - known)
            known = asked if _has_one_loss(run) else known


class Stage(NamedTuple):
    """An update's loss and gradient after one of its transforms."""

    kind: Transform
    loss: Any
    gradient: Array


@dataclass(frozen=True, eq=False)
class Update:
    """The update from one step of a run to the next. Its parts are worked out on first use."""

    run: Run
    step: int  # it leads from this step to the next

    @property
    def before(self) -> Array:
        return self.run.path[self.step]

    @property
    def after(self) -> Array:
        return self.run.path[self.step + 1]

    @property
    def rate(self) -> float:
        return float(self.run.experiment.rates(self.step))

    @property
    def count(self) -> int:
        """The number of rows in this update's batch."""
        return int(self.run.experiment.batches.counts(np.array(self.step)))

    def first_rows(self, most: int) -> Array:
        """Returns the indices, among the training rows, of the batch's first `most` rows."""
        if self.run.experiment.batches.is_full:
            return np.arange(min(most, self.run.experiment.shape[0]))
        return self.run.experiment.batches.at(self.step)[:most]

    @cached
    def loss(self) -> Loss:
        """What this update descends: the function, or the loss on its own batch."""
        objective = self.run.objective
        if objective.fit is None or self.run.experiment.batches.is_full:
            return objective
        return self.quadratic or objective.fit.on_rows(self.run.experiment.batches.at(self.step))

    @cached
    def quadratic(self) -> Quadratic | None:
        """The quadratic form of this update's loss, or None if the objective has none."""
        objective = self.run.objective
        if not (objective.fit and objective.quadratic) or self.run.experiment.batches.is_full:
            return objective.quadratic
        return Quadratic.of_rows(objective.fit.on_rows(self.run.experiment.batches.at(self.step)))

    @cached
    def formula_gradient(self) -> Array:
        """The exact gradient of this update's loss, before any transform."""
        with np.errstate(all="ignore"):
            return self.loss.gradient(self.before)

    @cached
    def stages(self) -> list[Stage]:
        """The update's loss and gradient after each transform in turn.

        Autograd agrees with the formula, so it is skipped.
        """
        experiment, stages = self.run.experiment.without_autograd(), []
        with np.errstate(all="ignore"):
            updates = range(self.step, self.step + 1)
            loss: Any
            (loss,) = transformed(experiment, [self.loss], updates, self.run.path)
            for transform in reversed(experiment.transforms):
                stages.append(Stage(transform.kind, loss, loss.gradient(self.before)))
                loss = loss.loss
        return stages[::-1]

    @property
    def measured_gradient(self) -> Array:
        """The gradient by the formula or by a difference, before any transform alters it."""
        measured = [stage.gradient for stage in self.stages if stage.kind.measures_gradient]
        return measured[0] if measured else self.formula_gradient

    @property
    def gradient(self) -> Array:
        """The gradient that the rule was given. In ascent, it is that of the function itself."""
        given = [stage.gradient for stage in self.stages if not stage.kind.is_ascent]
        return given[-1] if given else self.formula_gradient

    @property
    def is_gradient_reshaped(self) -> bool:
        """Whether a transform such as clipping has changed this update's gradient."""
        is_changed = not np.array_equal(self.gradient, self.measured_gradient)
        return is_changed and not self.run.experiment.has_linear_transforms

    @property
    def given_loss(self) -> Loss:
        """The loss that the rule was given, after every transform."""
        return self.stages[-1].loss if self.stages else self.loss

    def curvature(self, index: int) -> float:
        """The second derivative along one parameter, as the rule was given it."""
        return float(self.given_loss.hessian(self.before)[index, index])

    @cached
    def ray(self) -> Ray | None:
        """The update's direction and line search, or None for a rule that has none."""
        return ray_of(self.run, self.step)


@session_cached(1)
def update_at(run: Run, step: int) -> Update:
    """Returns the update from this step. It is cached, since each plot of a frame asks for it."""
    return Update(run, step)
