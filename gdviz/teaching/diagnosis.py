"""What happened to a run and why, in a sentence or two with the run's own numbers."""

import numpy as np

from gdviz.engine import stability, tuning
from gdviz.engine.landscape import Landscape
from gdviz.engine.least_squares import LeastSquares
from gdviz.engine.run import Run
from gdviz.i18n import N_, _
from gdviz.teaching.wording import number, point, symbols, told_apart

SENTENCES = {
    "no-points": N_("There are no points yet. Click on the data plot to add some."),
    "converged": N_(
        "Converged: after {steps} steps the loss is {loss}, and the best possible is {best}."
    ),
    "converged-collinear": N_(
        "Converged to one of many equally good fits, with loss {loss}. The features are collinear, "
        "so the normal equation may give other parameters for the same predictions."
    ),
    "converged-few-rows": N_(
        "Converged to one of many perfect fits: with fewer rows than parameters, the data cannot "
        "single one out."
    ),
    "above-limit": N_(
        "Diverged: rate {lr} is above the limit {limit}, so each step overshoots and "
        "multiplies the error by {growth}."
    ),
    "above-limit-scaling": N_(
        "Diverged: rate {lr} is above the limit {limit}. The limit is so low because the features "
        "are badly scaled (condition number {condition})."
    ),
    "small-batches": N_(
        "Diverged: batches of {batch} are too small for rate {lr}. All rows together are stable up "
        "to {limit}, but a few rows alone can be far steeper, and those steps overshoot."
    ),
    "overflow": N_("Diverged: at rate {lr} the numbers overflowed after {steps} steps."),
    "batch-noise": N_(
        "Bouncing around the optimum: each batch of {batch} pulls its own way, and at rate {lr} that "
        "noise holds the loss near {recent}, above the best, {best}."
    ),
    "fixed-steps": N_(
        "Bouncing around the optimum: at rate {lr} the steps do not shrink enough near it, so they "
        "keep crossing it."
    ),
    "starts-above-limit": N_(
        "Unfinished: rate {lr} starts above the limit {limit}, so the first steps overshoot until the "
        "schedule has lowered it. The loss is {loss}; the best is {best}."
    ),
    "decayed": N_("Unfinished: the schedule has cut the rate to {last_lr}, too early. {lagging}"),
    "difference": N_(
        "Unfinished: a forward difference with dx = {dx} is a little off the true slope, so descent "
        "settles beside the optimum. {lagging}"
    ),
    "badly-scaled": N_(
        "Unfinished: the features are badly scaled (condition number {condition}), so any rate that "
        "is safe across the valley crawls along it. {lagging}"
    ),
    "correlated": N_(
        "Unfinished: the features are nearly collinear (condition number {condition}, even when "
        "scaled), so descent crawls along a thin valley. {lagging}"
    ),
    "near-limit": N_(
        "Unfinished: rate {lr} is so close to the limit {limit} that the steps zigzag, and "
        "settle only slowly. {lagging}"
    ),
    "small-rate": N_("Unfinished: rate {lr} is too small, so the steps barely move. {lagging}"),
    "few-epochs": N_("Unfinished: too few epochs. {lagging}"),
    "settling": N_(
        "Unfinished: too few epochs. The parameters are close, but over the last epoch the loss "
        "averaged {recent}, and the best is {best}."
    ),
    "optimum": N_(
        "Converged at {end}, where f = {loss}. The best in the domain is f = {best}, at {best_point}."
    ),
    "local-optimum": N_(
        "A local optimum: at {end} every direction is worse, with f = {loss}. But {best_point} is "
        "better, with f = {best}; the gradient cannot see that far."
    ),
    "saddle": N_(
        "A saddle, not an optimum: the slope vanishes at {end}, yet a small nudge in the right "
        "direction would improve on f = {loss}."
    ),
    "undefined": N_(
        "Stopped after {steps} steps: the next one, from {end}, has no value. The function or its "
        "slope is not defined there."
    ),
    "overshoots": N_(
        "Diverged: rate {lr} is too large for this slope, so each step overshoots by more than the "
        "last. After {steps} steps f = {loss}."
    ),
    "unbounded": N_(
        "Diverged: the function keeps improving in this direction without end, so the path runs "
        "off. After {steps} steps f = {loss}."
    ),
    "difference-rests": N_(
        "Unfinished: it rests at {end}, where a forward difference with dx = {dx} measures no "
        "slope, though the true slope is not zero."
    ),
    "on-its-way": N_(
        "Unfinished: after {steps} steps it is at {end}, where f = {loss}, and has not settled."
    ),
}


def cause(run: Run, status: str) -> str:
    """The key of the sentence that explains this run."""
    objective = run.objective
    if isinstance(objective, Landscape):
        if status == "diverged":
            worse = objective.sign * (float(run.loss[-1]) - float(run.loss[0])) > 0
            return "overshoots" if worse else "unbounded" if run.steps else "overflow"
        at_rest = np.abs(run.path[-1] - run.path[-2:][0]).max() < 1e-5 * objective.width
        if status == "unfinished" and run.settings.gradient == "finite-difference" and at_rest:
            return "difference-rests"
        names = {"converged": "optimum", "unfinished": "on-its-way", "noise-floor": "fixed-steps"}
        return names.get(status, status)
    if not objective.data.rows:
        return "no-points"
    if status == "converged":
        if objective.data.rows < objective.size and not objective.exact.loss:
            return "converged-few-rows"
        return "converged" if objective.exact.unique else "converged-collinear"
    if status == "noise-floor":
        return "fixed-steps" if run.experiment.batches.is_full else "batch-noise"
    limit = stability.rate_limit(run.experiment, objective)
    if status != "diverged":
        return _why_unfinished(run, objective, limit or np.inf)
    if limit and run.settings.lr > limit:
        unscaled = objective.condition > tuning.BADLY_SCALED and run.settings.scaling == "none"
        return "above-limit-scaling" if unscaled else "above-limit"
    return "small-batches" if limit and not run.experiment.batches.is_full else "overflow"


def _why_unfinished(run: Run, objective: LeastSquares, limit: float) -> str:
    s, experiment = run.settings, run.experiment
    natural = tuning.natural_rate(experiment)
    if s.lr > limit and s.schedule != "constant":
        return "starts-above-limit"
    if s.gradient == "finite-difference":
        true_slope = np.abs(objective.gradient(run.path[-1])).max()
        if true_slope < s.dx * objective.curvature[0][0]:
            return "difference"
    if objective.condition > tuning.BADLY_SCALED:
        return "correlated" if s.scaling == "standardize" else "badly-scaled"
    if s.lr > 0.9 * limit and (experiment.optimizer.memory or s.lr > objective.fastest_lr):
        return "near-limit"
    if s.lr <= natural / 5:
        return "small-rate"
    if experiment.rates(run.steps) < min(s.lr, natural) / 10:
        return "decayed"
    optimum = objective.exact.nearest(run.final)
    close = np.abs(run.final - optimum).max() < 0.005 * np.abs(optimum).max()
    return "settling" if close else "few-epochs"


def figures(run: Run) -> dict[str, str]:
    """The run's numbers by name, for the sentences above and for lessons."""
    s, experiment, objective = run.settings, run.experiment, run.objective
    with np.errstate(all="ignore"):
        recent = run.loss[-experiment.batches.per_epoch :].mean()
    values = {"lr": s.lr, "last_lr": float(experiment.rates(run.steps)), "dx": s.dx}
    values |= {"loss": run.loss[-1], "start_loss": run.loss[0], "recent": recent}
    texts = {"steps": f"{run.steps:,}", "batch": f"{experiment.batches.size:,}"}
    texts |= {
        "start": point(objective.to_data_units(run.path[0]), 4),
        "end": point(_without_dust(run), 4),
    }
    values["first_loss"], texts["first"] = (
        run.loss[:2][-1],
        point(objective.to_data_units(run.path[:2][-1]), 4),
    )
    with np.errstate(all="ignore"):
        texts["slope"] = point(objective.gradient(run.path[0]), 4)
    if isinstance(objective, Landscape):
        if objective.best is not None:
            is_endless = objective.best_value is None
            values["best"] = (
                -objective.sign * np.inf if objective.best_value is None else objective.best_value
            )
            best = objective.best if is_endless else run.goal
            texts["best_point"] = point(_round_to(best, objective.width), 4)
    else:
        limit = stability.rate_limit(experiment, objective) or objective.lr_limit
        values |= {"best": objective.exact.loss, "limit": limit, "fastest": objective.fastest_lr}
        values |= {"natural": tuning.natural_rate(experiment), "condition": objective.condition}
        if values["loss"] <= objective.zero:
            values["loss"] = 0
        if experiment.optimizer.affine:
            values["growth"] = float(stability.growth(experiment, objective.curvature[0][0], s.lr))
        texts |= {
            "best_point": point(run.goal, 4),
            "lagging": _lagging(run, objective),
        }
    shown = {name: number(value, 4 if name == "growth" else 3) for name, value in values.items()}
    if "limit" in values:
        digits = told_apart(s.lr, values["limit"])
        shown |= {"lr": number(s.lr, max(digits, 4)), "limit": number(values["limit"], digits)}
    return shown | texts


def _round_to(values: np.ndarray, width: float) -> np.ndarray:
    return np.where(np.abs(values) < 1e-6 * width, 0, values)


def _without_dust(run: Run) -> np.ndarray:
    width = run.objective.width if isinstance(run.objective, Landscape) else 0
    return _round_to(run.final, width)


def _lagging(run: Run, objective: LeastSquares) -> str:
    with np.errstate(all="ignore"):
        optimum = objective.exact.nearest(run.final)
        index = int(np.abs(run.final - optimum).argmax())
    return _("After {steps:,} steps {symbol} is {value}, and its best value is {best}.").format(
        steps=run.steps,
        symbol=symbols(run.experiment)[index],
        value=number(run.final[index], 4),
        best=number(optimum[index], 4),
    )


def sentence(run: Run, key: str) -> str:
    text = _(SENTENCES[key]).format(**figures(run))
    if run.exact and not run.exact.unique and not key.startswith(("converged", "no-points")):
        text += " " + _("The features are also collinear, so many fits are equally good.")
    return text
