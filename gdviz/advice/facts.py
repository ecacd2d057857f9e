"""What can be measured about a run. Fits and functions report the same facts.

Heights are costs: the loss or, in ascent, its negative, so that lower is always better. A gap is a
cost's excess over that at the optimum. Each fact is worked out on first use.
"""

from collections.abc import Callable
from itertools import pairwise
from math import hypot
from typing import Self

import numpy as np

from gdviz.advice import convergence
from gdviz.advice.convergence import Rest, resting_place
from gdviz.advice.valley import Valley, valley_of
from gdviz.advice.work import BUDGET, per_step
from gdviz.engine.caching import cached
from gdviz.engine.declarations import Family
from gdviz.engine.experiment import stability
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array, significant
from gdviz.engine.objectives import geometry
from gdviz.engine.objectives.protocol import Objective
from gdviz.engine.transforms import ForwardDifference

NEWTONS_LIMIT = 2.0  # twice the whole step ends as far beyond the centre as it began before it
LAST_STEPS = 24  # how many of a run's last steps are searched for hills and kinks
# Points surround an optimum only if the gap at their mean is below this share of their mean gap.
MIDDLE_IS_LOWER = 0.8
ROUNDING = 1e-9  # a rise by less than this share of the cost is not uphill
STANDSTILL = 1e-9  # a move by less than this share of the whole way is no move
PEAK_QUANTILE = 0.8  # the quantile of the cost that stands for the height of a run's bounces
NOISE_FACTOR = 4  # noise holds a run back if the gap is this many times smaller without it


def is_newton_like(experiment: Experiment) -> bool:
    """Whether steps are scaled by a Hessian, or an estimate of one, so that 1 is a natural rate."""
    optimizer = experiment.optimizer
    return optimizer.uses_hessian or optimizer.first_memory is not None


def follows_its_rate(experiment: Experiment) -> bool:
    """Whether the rate sets the length of each step, and not a search or the curvature."""
    return not (experiment.searches or is_newton_like(experiment))


def is_undamped_newton(experiment: Experiment) -> bool:
    """Whether the experiment takes Newton's steps with no line search to check them."""
    return experiment.optimizer.uses_hessian and not experiment.searches


def without_noise(experiment: Experiment, steps: int) -> Experiment:
    """Returns the experiment with full batches and no gradient noise, for this many steps.

    The rate is adjusted so that the steps keep their size.
    """
    s = experiment.settings
    if not experiment.has_rows:
        return experiment.with_settings(gradient_noise=0.0, epochs=steps)
    # A sum over all the rows is steeper than one over a batch, so the rate falls to match.
    share = experiment.batch_share if experiment.optimizer.family is Family.PLAIN else 1
    changes = tuple((first, share * rate) for first, rate in s.rate_from)
    lr = significant(share * s.lr, 6)
    return experiment.with_settings(batch_size="full", epochs=steps, lr=lr, rate_from=changes)


def last_quarter(values: Array) -> Array:
    """Returns the last quarter of the values, and at least the last two."""
    return values[-max(len(values) // 4, 2) :]


class Facts:
    """The measurements of one run: where it is, how it moves, and what its rates are."""

    def __init__(self, run: Run) -> None:
        self.run, self.objective = run, run.objective
        self.experiment, self.settings = run.experiment, run.settings
        self.start, self.end = run.path[0], run.path[-1]
        self.is_noisy = convergence.is_noisy(run.experiment)
        self.was_cut_short = run.ending in ("overflow", "undefined", "stuck")
        self.has_non_finite_end = run.ending in ("overflow", "undefined")

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        """Runs the experiment, and returns the facts of its run."""
        return cls(Run.of(experiment.without_autograd()))

    # Where the run is

    @cached
    def costs(self) -> Array:
        """The cost at every step or, where it is slow to compute, at an even sample of steps."""
        run = self.run
        losses = run.loss if run.knows_every_loss else run.loss_at(run.sampled_steps())
        return self.objective.sign * losses

    @cached
    def first_cost(self) -> float:
        return self.objective.sign * float(self.run.loss_at(0))

    @cached
    def recent_cost(self) -> float:
        """The mean cost over the steps that the run is judged on."""
        steps = convergence.sample_of_judged_steps(self.run)
        return self.objective.sign * float(self.run.loss_at(steps).mean())

    @cached
    def valley(self) -> Valley | None:
        """The valley that the run ends in or, if it ends higher than it began, starts in."""
        first = valley_of(self.experiment)
        if self.is_worse or (self.objective.fit and not self.experiment.formula):
            return first
        if first and first.cost <= self.costs[-1]:  # finding a valley is slow, so reuse it
            is_the_same = not geometry.crosses_hill(self.objective, self.end, first.optimum)
            if is_the_same:
                return first
        return valley_of(self.experiment, self.end)

    @cached
    def gap(self) -> float:
        """How far the cost has lately been above that of the valley's optimum."""
        if self.valley is None or self.has_non_finite_end:
            return np.inf
        return max(self.recent_cost - self.valley.cost, 0.0)

    @property
    def share_to_go(self) -> float:
        """The gap, as a share of the whole way down from the start."""
        whole_way = self.first_cost - self.valley.cost if self.valley else 0
        return self.gap / whole_way if whole_way > 0 else np.inf

    @cached
    def rest(self) -> Rest | None:
        """The optimum, saddle or plateau on which the run has come to rest, if it has."""
        return None if self.has_non_finite_end else resting_place(self.run)

    @cached
    def error_ratio(self) -> float:
        """The squared error that is left, as a multiple of what `converged` allows."""
        if self.valley is None or self.gap == np.inf:
            return np.inf
        if self.objective.fit:
            errors = convergence.fit_errors(self.run.model, self.start, self.end)
        else:
            near = convergence.radius(self.run.function, self.start, self.valley.optimum)
            errors = convergence.function_errors(self.valley.optimum, near)
        return convergence.error_ratio(self.run, errors)

    @cached
    def arrived_at(self) -> int | None:
        """The step from which the run stays at an optimum, even a local one, or None."""
        if self.rest is None or self.rest.errors is None:
            return None
        return convergence.step_of_arrival(self.run, self.rest.errors)

    @property
    def has_optimum(self) -> bool:
        """Whether there is an optimum to head for, even if no solver knows it."""
        return not self.run.model.has_no_optimum if self.objective.fit else self.valley is not None

    @property
    def has_unknown_optimum(self) -> bool:
        """Whether no solver knows the fit's optimum, so that only its own loss can judge it."""
        return self.objective.fit is not None and self.run.model.has_unknown_optimum

    @property
    def condition(self) -> float:
        """The condition number of the run's valley, or 1 if it has none."""
        return self.valley.condition if self.valley else 1.0

    # How the run moves

    @property
    def is_worse(self) -> bool:
        """Whether the run ends higher than it began."""
        cost = max(self.recent_cost, self.costs[-1])
        return self.run.ending == "overflow" or cost > self.first_cost + ROUNDING * abs(cost)

    @cached
    def is_improving(self) -> bool:
        """Whether the last quarter of the run is lower than the one before it."""
        quarter = max(len(self.costs) // 4, 1)
        early, late = self.costs[-2 * quarter : -quarter], self.costs[-quarter:]
        return len(self.costs) > 1 and bool(late.mean() < early.mean())

    @cached
    def goes_uphill(self) -> bool:
        """Whether a step in the second half of the run made things worse."""
        late = self.costs[(len(self.costs) - 1) // 2 :]
        return bool((np.diff(late) > ROUNDING * np.abs(late[:-1])).any())

    @cached
    def zigzags(self) -> bool:
        """Whether one of the last steps went back against the one before it."""
        moves = np.diff(self._last_points, axis=0)
        return bool((np.einsum("ij,ij->i", moves[:-1], moves[1:]) < 0).any())

    @property
    def is_restless(self) -> bool:
        """Whether the steps look too long: the run ends early, climbs or zigzags."""
        return self.was_cut_short or self.is_worse or self.goes_uphill or self.zigzags

    @cached
    def is_at_a_standstill(self) -> bool:
        """Whether the last steps went nowhere, compared with the way that the run has come."""
        moved = np.ptp(self._last_points, axis=0).max()
        whole_way = np.abs(self.end - self.start).max()
        return self.run.steps > 1 and bool(moved <= STANDSTILL * whole_way)

    @cached
    def is_bouncing(self) -> bool:
        """Whether the last quarter of the run moves about without getting anywhere."""
        path, quarter = self.run.path, len(self.run.path) // 4
        if quarter < 4 or len(self.costs) < 8:
            return False
        early, late = path[-2 * quarter : -quarter], path[-quarter:]
        drifts = np.abs(late.mean(axis=0) - early.mean(axis=0)) > 2 * late.std(axis=0)
        heights = self.costs - (self.valley.cost if self.valley else self.costs.min())
        last_quarters = np.array_split(heights, 4)[2:]
        earlier, later = (np.quantile(part, PEAK_QUANTILE) for part in last_quarters)
        return bool(np.ptp(late, axis=0).any() and not drifts.any() and later >= earlier / 2)

    @cached
    def is_held_by_noise(self) -> bool:
        """Whether the same steps without their noise would by now be far closer, or bounce too."""
        if not (self.is_noisy and self.goes_uphill):
            return False
        steps = self.run.steps + 1 - convergence.steps_judged(self.run)
        calm = without_noise(self.experiment_as_run, steps)
        if steps * per_step(calm) > BUDGET / 20:  # too long to wait for
            return self.is_bouncing
        calm_facts = Facts.of(calm)
        return calm_facts.gap < self.gap / NOISE_FACTOR or (
            calm_facts.is_bouncing and self.is_bouncing
        )

    @cached
    def surrounds_optimum(self) -> bool:
        """Whether the optimum lies among the last quarter's points, and not off to one side."""
        if self.valley is None or self.hops:
            return False
        late = last_quarter(self.run.path)
        middle = late.mean(axis=0)
        optimum = self.valley.optimum
        sizes = np.maximum(np.abs(optimum), np.abs(optimum - self.start))
        negligible = convergence.NEAR / 2 * sizes
        is_among = np.abs(middle - optimum) <= np.maximum(2 * late.std(axis=0), negligible)
        gap_of_middle = self.objective.sign * self.objective.value(middle) - self.valley.cost
        mean_gap = last_quarter(self.costs).mean() - self.valley.cost
        is_lower = gap_of_middle < MIDDLE_IS_LOWER * mean_gap
        return bool(is_among.all() and is_lower)

    @property
    def _last_points(self) -> Array:
        """The points of the last LAST_STEPS steps, but none from the first half of the run."""
        return self.run.path[(self.run.steps - 1) // 2 :][-LAST_STEPS - 1 :]

    def _last_steps_cross(self, crosses: Callable[[Objective, Array, Array], bool]) -> bool:
        """Whether the test `crosses` holds for more than one of the last steps."""
        return sum(crosses(self.objective, *step) for step in pairwise(self._last_points)) > 1

    @cached
    def hops(self) -> bool:
        """Whether the last steps cross hills. It is only tested on functions, never on fits."""
        is_possible = self.goes_uphill and not self.objective.fit
        return is_possible and self._last_steps_cross(geometry.crosses_hill)

    @cached
    def meets_kink(self) -> bool:
        """Whether the last steps keep crossing, or stick at, a place where the slope jumps."""
        if self.valley and self.valley.has_kink:
            return self.is_restless or self.is_at_a_standstill or self.experiment.searches
        if self.objective.fit:  # the kinks of L1 lie on the way, if not at the optimum
            has_kinks = self.settings.l1 > 0 and not self.experiment.optimizer.settles_l1
            return has_kinks and self.experiment.searches and self.has_stalled
        return self._last_steps_cross(geometry.crosses_kink)

    @property
    def has_stalled(self) -> bool:
        """Whether a line search no longer finds a step."""
        is_stuck = self.is_at_a_standstill or self.run.stuck == "failed-search"
        return self.experiment.searches and is_stuck

    @cached
    def last_uphill_step(self) -> tuple[Array, Array] | None:
        """The points before and after the latest of the last steps that went uphill, or None."""
        points = self._last_points
        costs = self.objective.sign * self.objective.value(points)
        rises = np.flatnonzero(np.diff(costs) > ROUNDING * np.abs(costs[:-1]))
        return (points[rises[-1]], points[rises[-1] + 1]) if len(rises) else None

    @cached
    def has_inaccurate_difference(self) -> bool:
        """Whether a forward difference is off by more than half the true slope at the end."""
        if self.settings.gradient != "finite-difference":
            return False
        slope = self.objective.gradient(self.end)
        measured = ForwardDifference(self.objective, self.settings.dx).gradient(self.end)
        return hypot(*(measured - slope)) > hypot(*slope) / 2

    # The run's rates

    @property
    def _last_update(self) -> int:
        """The index of the last update, from 0. A run cut short tried one more than it took."""
        return self.run.steps if self.was_cut_short else max(self.run.steps - 1, 0)

    @cached
    def experiment_as_run(self) -> Experiment:
        """The experiment without the changes of rate that the run never reached."""
        reached = [change for change in self.settings.rate_from if change[0] <= self._last_update]
        return self.experiment.with_settings(rate_from=tuple(reached))

    @cached
    def stated_rate(self) -> float:
        """The learning rate that was set for the last update, before any schedule."""
        return float(self.experiment.base_rate(self._last_update))

    @cached
    def last_rate(self) -> float:
        """The learning rate of the last update, after any schedule and warm-up."""
        return float(self.experiment.rates(self._last_update))

    @cached
    def highest_rate(self) -> float:
        """The highest learning rate that any update of the run used."""
        s, end = self.settings, self._last_update
        rising = np.linspace(0, min(s.warmup, end + 1), 1001).astype(int)
        updates = np.concatenate([rising, rising - 1, [first for first, _rate in s.rate_from]])
        return float(self.experiment.rates(updates.clip(0, end)).max())

    @cached
    def share_of_rate_left(self) -> float:
        """The share of the stated rate that the schedule alone leaves for the next step."""
        schedule_only = self.experiment.with_settings(lr=1.0, warmup=0, rate_from=())
        return float(schedule_only.rates(self.run.steps))

    @cached
    def full_batch_limit(self) -> float:
        """The largest rate that is stable at the optimum, noise aside.

        It is infinite where theory gives no limit.
        """
        experiment, valley = self.experiment, self.valley
        if not (valley and self.has_optimum and stability.has_limit(experiment)):
            return np.inf
        if not self.objective.fit:
            return stability.limit_at(experiment, valley.steepest)
        model = self.run.model
        steepest = experiment.batch_share * model.steepest
        return stability.limit_at(experiment, steepest) if model.lr_limit else np.inf

    @cached
    def limit(self) -> float:
        """The largest stable rate at the run's own batch size. Under SVRG, that of full batches."""
        has_full_gradients = self.experiment.batches.is_full or self.experiment.svrg_interval
        if has_full_gradients or self.full_batch_limit == np.inf:
            return self.full_batch_limit
        return stability.rate_limit(self.experiment, self.run.model) or np.inf

    @property
    def has_plain_steps(self) -> bool:
        """Whether a step is the rate times a gradient, so that the valley sets the run's speed."""
        return self.experiment.optimizer.family is Family.PLAIN
