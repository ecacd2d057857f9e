"""A run's status, such as converged or diverged, and the outcome that says what was seen."""

import numpy as np

from gdviz.advice import work
from gdviz.advice.facts import Facts, is_newton_like
from gdviz.engine.experiment import stability
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives import geometry

LOOK_AHEAD = 2000  # steps; a shorter run is extended to see where it is heading
LOOK_AHEAD_ROWS = 2_000_000  # the most rows that those steps may process in all
RUN_AWAY = 1e100  # a parameter of this size will not come back
BLOWN_UP = 1e4  # times the first loss, which no bouncing reaches
THROWN_FAR = 1e12  # times the first loss, from which steps of a bounded size do not return
LEAST_LOOK_AHEAD = 50  # steps, however large the batches are
BOTTOMLESS = 1e30  # a cost below minus this is taken to fall without end
LIMIT_TOLERANCE = 1e-12  # a rate within this share of the stability limit is not above it
GROWTH = 1.5  # a loss grows if it rises by this factor, both lately and since the start
STEADY_PACE = 0.99  # a path is leaving if its last quarter keeps this share of the pace before


def status_of(facts: Facts) -> str:
    """Returns the run's status, which is one of the keys of explain.wording.STATUS."""
    ending = facts.run.ending
    if ending in ("overflow", "undefined", "running"):
        return {"overflow": "diverged", "undefined": "undefined", "running": "unfinished"}[ending]
    if facts.objective.fit and not facts.has_optimum:
        return "no-optimum"
    rest = facts.rest
    if rest and rest.kind == "best" and not _must_diverge(facts):
        return "converged"
    if ending == "stuck":
        return "stopped"
    if rest and rest.kind != "best":
        return "local-optimum" if rest.kind == "local-optimum" else "saddle"
    if _must_diverge(facts) or _runs_away(facts):
        return "diverged"
    return "noise-floor" if _is_on_noise_floor(facts) else "unfinished"


def outcome_of(facts: Facts, status: str) -> str:
    """Returns what was seen, in more detail than the status, as the key of a sentence."""
    fit, rest = facts.objective.fit, facts.rest
    if fit and not fit.data.rows:
        return "no-points"
    if status == "stopped":
        return str(facts.run.stuck)
    if status == "no-optimum":
        return _why_no_optimum(facts)
    if status == "saddle" and rest:
        return "minimum" if rest.kind == "maximum" and facts.settings.maximize else rest.kind
    if status == "converged" and rest and not fit:
        function = facts.run.function
        if geometry.is_level(function, facts.end):
            return "best-plateau"
        margin = geometry.TIE * function.typical_range
        is_better = function.best is None or (
            function.cost(rest.point) < function.cost(function.best) - margin
        )
        return "optimum-outside" if is_better and not function.contains(rest.point) else "optimum"
    if status == "converged" and facts.has_unknown_optimum:
        return "levelled-off"
    if status == "converged":
        return "converged-typed" if facts.experiment.formula else "converged"
    is_downhill = facts.run.steps and facts.costs[-1] < facts.first_cost
    if not fit and is_downhill and status in ("diverged", "unfinished") and _has_no_end(facts):
        return "unbounded" if status == "diverged" else "endless"
    return "overflow" if facts.run.ending == "overflow" else status


def _has_no_end(facts: Facts) -> bool:
    """Whether a function keeps falling beyond the end of the run, with no optimum ahead."""
    return (
        facts.costs[-1] < -BOTTOMLESS
        or geometry.local_optimum(facts.run.function, facts.end) is None
    )


def _why_no_optimum(facts: Facts) -> str:
    """Returns the outcome that says why a fit of classes has no optimum."""
    model = facts.run.model
    if not model.fit.y_variance:
        return "one-class"
    if model.fit.lacks_a_class:
        return "missing-class"
    if model.separates_every_row(facts.end):
        return "separable"
    return "partly-separable" if model.fit.layout.outputs > 1 else "weakly-separable"


def _must_diverge(facts: Facts) -> bool:
    """Whether theory shows that the run diverges, however good its last step looks."""
    experiment = facts.experiment
    if not (
        stability.is_predictable(experiment)
        and facts.last_rate > facts.full_batch_limit * (1 + LIMIT_TOLERANCE)
    ):
        return False
    if (facts.run.path == facts.start).all():  # no rate moves a start on the optimum
        return False
    is_certain = experiment.batches.is_full and facts.settings.schedule == "constant"
    return is_certain or _runs_away(facts)


def _runs_away(facts: Facts) -> bool:
    """Whether the run, carried on for a while, keeps growing or leaves for good."""
    fit = facts.objective.fit
    if not np.abs(facts.end).max() < RUN_AWAY and not fit:
        return True
    if facts.valley and not facts.is_worse and facts.last_rate <= facts.limit:
        return False
    if has_blown_up(facts):
        return True
    if fit and not _can_grow(facts):
        return False
    longer = Facts(_extended_run(facts))
    if longer.run.ending != "complete":
        return longer.run.ending == "overflow"
    return _loss_grows(longer) if fit else _path_leaves(longer)


def has_blown_up(facts: Facts) -> bool:
    """Whether a typed model has blown up, as an exponential does after a single bad step."""
    fit = facts.objective.fit
    if not (fit and fit.formula):
        return False
    return facts.recent_cost > THROWN_FAR * (facts.first_cost + fit.baseline)


def _can_grow(facts: Facts) -> bool:
    """Whether a fit's loss can grow without end. Bounded steps or a line search prevent that."""
    experiment, s = facts.experiment, facts.settings
    if experiment.optimizer.is_adaptive:
        return s.matters("weight_decay") and s.weight_decay * facts.last_rate > 2
    if experiment.searches:
        return facts.is_noisy
    has_ridge = s.l2 and experiment.layout.weights
    has_bounded_slope = experiment.row_loss.has_bounded_slope and not (
        has_ridge or experiment.formula
    )
    return is_newton_like(experiment) or not has_bounded_slope


def _extended_run(facts: Facts) -> Run:
    """Returns the run, extended if it is too short to show where it is heading."""
    batches = facts.experiment.batches
    steps = min(LOOK_AHEAD, max(LEAST_LOOK_AHEAD, LOOK_AHEAD_ROWS // batches.size))
    if facts.experiment.searches:  # a line search can take a hundred trials in one step
        steps = min(steps, int(work.BUDGET / 8 / work.of_a_step(facts.run)))
    if facts.run.steps >= steps:
        return facts.run
    return Run.of(
        facts.experiment_as_run.without_autograd().with_settings(epochs=batches.epochs_for(steps))
    )


def _loss_grows(facts: Facts) -> bool:
    """Whether a fit's loss is above its start and, as far as noise lets one tell, still rising."""
    logs = np.log(facts.costs + facts.objective.zero)
    early, late = (part.mean() for part in np.array_split(logs, 4)[2:])
    rise = late - np.log(max(facts.first_cost, facts.objective.best_value or 0))
    # A transform such as clipping can hold a run high up, and yet keep it from growing.
    if not (facts.is_noisy and facts.experiment.has_linear_transforms):
        return bool(min(late - early, rise) > np.log(GROWTH))
    # Random batches grow by fits and starts, so their trend alone proves little.
    if late <= early and not facts.experiment_as_run.has_constant_rate:
        return False
    return bool(rise > np.log(BLOWN_UP) or (rise > 0 and facts.last_rate > facts.limit))


def _path_leaves(facts: Facts) -> bool:
    """Whether a run on a function is far from its start, and moving away without slowing down."""
    function, steps = facts.run.function, facts.run.steps
    distances = np.abs(facts.run.path[[steps // 2, 3 * steps // 4, -1]] - facts.start).max(axis=1)
    earlier, later = np.diff(distances)
    if not (distances[-1] > function.width and later > STEADY_PACE * earlier > 0):
        return False
    if facts.is_worse:
        return not facts.experiment.optimizer.is_adaptive  # those take steps of bounded size
    return facts.valley is None  # or else it is only a long way


def _is_on_noise_floor(facts: Facts) -> bool:
    """Whether the run is near the optimum, and only scatter keeps it from arriving."""
    valley, fit = facts.valley, facts.objective.fit
    if valley is None or facts.has_unknown_optimum or not facts.surrounds_optimum:
        return False
    # Near means no higher than the start or, for a start that was near itself, than a poor guess.
    poor_guess = fit.baseline if fit else valley.cost + facts.run.function.typical_range
    if facts.is_noisy:
        return facts.recent_cost <= max(facts.first_cost, poor_guess) and facts.is_held_by_noise
    # Steps that are stable in a smooth bowl only swing, and will settle.
    is_swinging = facts.has_plain_steps and facts.last_rate < facts.limit < np.inf
    has_come_closer = facts.is_bouncing and facts.gap < (facts.first_cost - valley.cost) / 2
    return has_come_closer and (valley.has_kink or not (is_swinging or facts.experiment.searches))
