"""Describes each plot in words, for screen readers."""

from collections.abc import Iterator

import numpy as np

from gdviz.explain import wording, worked_step
from gdviz.explain.maths import markup
from gdviz.explain.quoted_numbers import quoted_numbers
from gdviz.explain.wording import listed, number, point
from gdviz.explain.worked_normal_equation import work_normal_equation
from gdviz.i18n import N_, _
from gdviz.session import convergence, method_view, rate_history
from gdviz.session.catalogue import SWEPT, has_penalty
from gdviz.session.data_view import describe_classes, describe_data3d
from gdviz.session.scene import Scene
from gdviz.session.track import Track

MAX_LISTED = 6  # parameters or rates that a sentence lists
WORKED_STEP_LINES = 14  # about how many lines the worked step is written in
NO_STEP = N_("This run made no step.")
CENTRES = {
    "minimum": N_("The local quadratic has its minimum at {point}."),
    "maximum": N_("The local quadratic has its maximum at {point}."),
    "saddle": N_("The local quadratic has a saddle at {point}."),
}
MEASURES = {
    "loss": N_(
        "The gap to the best value goes from {first} to {last}, and is {now} at step {step:,}."
    ),
    "gradient": N_(
        "The gradient's norm goes from {first} to {last}, and is {now} at step {step:,}."
    ),
}
RATES = {
    "set": N_("The rate is {rates} at step {step:,}."),
    "searched": N_("The line search takes t = {rates} at step {step:,}."),
    "effective": N_("The parameters' effective rates are {rates} at step {step:,}."),
}


def describe_ray(scene: Scene) -> str:
    """Describe the line search at the playhead."""
    update = method_view.searched_update(scene)
    ray = update.ray if update else None
    if not (update and ray):
        return _(NO_STEP)
    sign = scene.objective.sign
    before, after = sign * ray.value(np.array([0, ray.length]))
    text = _(
        "From step {step:,}, the slope along the ray is {slope}. Trials: {count}. "
        "The search takes t = {length}, and the value goes from {before} to {after}."
    )
    return text.format(
        step=update.step,
        slope=number(sign * ray.slope, 4),
        count=len(ray.trials),
        length=number(ray.length, 4),
        before=number(before, 4),
        after=number(after, 4),
    )


def format_measure(measure: convergence.Measure, step: int) -> str:
    """Format a convergence measure at this step, as "≈ 0" if it is lost in rounding."""
    value = float(measure.series.at(step))
    return "≈ 0" if value and abs(value) <= measure.floor else number(value)


def _with_run_label(scene: Scene, track: Track, sentences: list[str]) -> str:
    """Join sentences about one track, with its label in front if runs are being compared."""
    text = " ".join(sentences)
    return _("{run}: {text}").format(run=track.label, text=text) if scene.comparing else text


def describe_convergence(scene: Scene) -> str:
    parts = []
    for track in scene.tracks:
        step = scene.step_on(track)
        sentences = []
        for name, measure in convergence.measures(track).items():
            first, now, last = (format_measure(measure, at) for at in (0, step, track.steps))
            sentences.append(_(MEASURES[name]).format(first=first, now=now, last=last, step=step))
        parts.append(_with_run_label(scene, track, sentences))
    return " ".join(parts)


def describe_rates(scene: Scene) -> str:
    parts = []
    for track, run in zip(scene.tracks, scene.runs, strict=False):
        step = min(scene.step_on(track), run.steps - 1)
        sentences = []
        for kind in rate_history.history(run):
            (rates,) = rate_history.rates_at(run, kind, np.array([step]))
            text = listed([number(rate) for rate in rates[:MAX_LISTED]])
            sentences.append(_(RATES[kind]).format(rates=text, step=step))
        for first, rate in run.settings.rate_from:
            text = _("From step {step:,} the rate is changed to {rate}.")
            sentences.append(text.format(step=first, rate=number(rate)))
        parts.append(_with_run_label(scene, track, sentences or [_(NO_STEP)]))
    return " ".join(parts)


def describe_parts(scene: Scene) -> list[str]:
    """Describe what the map or the curve shows of how the next step is made."""
    if not (update := method_view.update_on_show(scene)):
        return []
    sentences = []
    if method_view.uses_curvature(scene):
        if model := method_view.true_quadratic(update):
            sentences.append(_(CENTRES[model.kind]).format(point=point(model.centre)))
        if model := method_view.estimated_quadratic(update):
            text = _("BFGS's estimate has its centre at {point}.")
            sentences.append(text.format(point=point(model.centre)))
    if scene.experiment.searches:
        sentences.append(describe_ray(scene))
    if method_view.has_velocity(scene):
        for name, tail, tip in method_view.step_arrows(update):
            text = _("The arrow for {part} is {move}.")
            part = method_view.arrow_label(name, scene)
            sentences.append(text.format(part=part, move=point(tip - tail)))
    return sentences


# The plots about the optimiser, each of which has a function of its own to describe it.
METHOD_PLOTS = {"ray": describe_ray, "convergence": describe_convergence, "rate": describe_rates}


def describe(plot: str, scene: Scene) -> str:
    """Describe the plot with this name in the catalogue, in the view's notation."""
    with scene.in_notation():
        return markup.plain(" ".join([_describe(plot, scene), *_describe_annotations(plot, scene)]))


def _describe_annotations(plot: str, scene: Scene) -> Iterator[str]:
    """Yield a sentence for each note and reference curve that the author has put on the plot."""
    for note in scene.view.parsed_notes:
        if note.plot == plot:
            text = (
                _("Note at {place}: {text}")
                if note.step is None
                else _("Note at step {step:,}: {text}")
            )
            yield text.format(
                place=point(note.place[:2]), step=note.step, text=markup.from_author(note.text)
            )
    for curve in scene.view.parsed_curves:
        if curve.plot == plot:
            yield _("Reference curve: {name}.").format(name=curve.name)


def _describe(plot: str, scene: Scene) -> str:
    if plot in METHOD_PLOTS:
        return METHOD_PLOTS[plot](scene)
    if plot == "data3d":
        return describe_data3d(scene)
    if plot == "table":
        return "\n".join(map("\t".join, scene.comparison_table))
    run, step, experiment = scene.run, scene.step, scene.experiment
    values = run.objective.to_data_units(run.path[step])
    pairs = list(zip(wording.symbols(experiment), values, strict=True))[:MAX_LISTED]
    facts = quoted_numbers(run) | {
        "step": f"{step:,}",
        "now": number(run.loss_at(step), 4),
        "here": wording.listed([f"{symbol} = {number(value, 4)}" for symbol, value in pairs]),
    }
    facts = {"best": "–", "best_point": "–"} | facts
    if plot in ("step", "normal"):
        tables = work_normal_equation(run, step) if plot == "normal" else []
        if plot == "step" and scene.update and experiment.shape[0]:
            tables = worked_step.work_step(scene.update, scene.pair, WORKED_STEP_LINES)
        return "\n".join(" ".join(row) for table in tables for row in table.rows)
    if plot == "data" and experiment.has_classes:
        return describe_classes(scene)
    if plot == "data":
        features, target = wording.columns(experiment)
        facts |= {"rows": f"{experiment.shape[0]:,}", "y": target}
        facts["x"] = features[min(scene.view.feature, len(features) - 1)]
        text = _(
            "{rows} points of {y} against {x}. At step {step} the fit has {here}; the exact fit is {best_point}."
        )
    elif plot == "loss":
        text = _(
            "From {start_loss} at the start, it is {now} at step {step} and ends at {loss}. The best is {best}."
        )
        text += _describe_held_out(scene)
    elif scene.swept_by(plot) not in (None, "lr"):
        return _describe_exact_fits(plot, scene)
    elif plot == "sweep":
        sweep = scene.rate_sweep
        if sweep is None or sweep.diverged.all():
            return _("No rate with a finite result has been found yet.")
        sign = run.objective.sign
        stable = ~sweep.diverged
        rates, loss = sweep.rates[stable], sweep.loss[stable]
        facts |= {"winner": number(rates[(sign * loss).argmin()]), "largest": number(rates[-1])}
        text = _(
            "Of the rates tried, {winner} ends best, and the largest that does not diverge is {largest}. "
            "This run uses {lr}."
        )
    else:
        text = _(
            "The path starts at {start}. At step {step} it is at {here}, at height {now}. "
            "The best point is {best_point}."
        )
        if plot == "surface" and scene.view.penalty_shape and has_penalty(experiment):
            text += " " + _("There a contour of the data's loss touches one of the penalty.")
    if scene.problem.is_separable and plot != "sweep":
        text = _(
            "At step {step} the fit has {here}, and the loss is {now}. The classes are "
            "separable, so there is no optimum: the loss falls as the weights grow."
        )
        text += _describe_held_out(scene) if plot == "loss" else ""
    elif scene.problem.has_unknown_optimum and plot != "sweep":
        text = _("At step {step} the fit has {here}, and the loss is {now}. No optimum is known.")
        text += _describe_held_out(scene) if plot == "loss" else ""
    others = [
        f" {track.label}: {point(track.params_at(scene.step_on(track)))}, "
        f"{number(track.loss.at(scene.step_on(track)))}."
        for track in scene.tracks
        if track is not scene.track
    ]
    has_parts = plot == "surface" or (plot in ("slice", "surface3d") and experiment.size == 1)
    parts = describe_parts(scene) if has_parts else []
    return " ".join([text.format(**facts) + "".join(others), *parts])


def _describe_held_out(scene: Scene) -> str:
    """Return a sentence on the held-out loss, with a leading space, or "" if there is none."""
    held_out, best = scene.track.held_out, scene.track.best_step
    if held_out is None or best is None:
        return ""
    text = _("The held-out loss is {now}, and is lowest at step {step:,}, where it is {lowest}.")
    now, lowest = (number(held_out.at(step), 4) for step in (scene.step, best))
    return " " + text.format(now=now, step=best, lowest=lowest)


def _describe_exact_fits(plot: str, scene: Scene) -> str:
    """Describe a sweep of exact fits over a penalty, the degree or the number of rows."""
    sweep = scene.model_sweep(plot)
    if sweep is None or not np.isfinite(sweep.training_loss).any():
        return _("No exact fit has been found yet.")
    ends = np.flatnonzero(np.isfinite(sweep.training_loss))[[0, -1]]
    low, high = (number(value) for value in sweep.values[ends])
    text = _("Exact fits, with the {over} from {low} to {high}.")
    sentences = [text.format(over=_(SWEPT[sweep.over]), low=low, high=high)]
    if plot == "coefficients" and sweep.weights is not None:
        first, last = (number(size) for size in np.abs(sweep.weights[ends]).max(axis=1))
        text = _("The largest weight goes from {first} to {last} in size, and {count} end at 0.")
        count = int((sweep.weights[ends[1]] == 0).sum())
        sentences.append(text.format(first=first, last=last, count=count))
        return " ".join(sentences)
    first, last = (number(loss) for loss in sweep.training_loss[ends])
    text = _("The training loss goes from {first} to {last}.")
    sentences.append(text.format(first=first, last=last))
    if sweep.best is not None:
        text = _("The held-out loss is lowest at {value}.")
        if sweep.is_lowest_at_an_end:
            text = _("The held-out loss is lowest at {value}, where the sweep ends.")
        sentences.append(text.format(value=number(sweep.values[sweep.best])))
    return " ".join(sentences)
