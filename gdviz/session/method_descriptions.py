"""The plots of a method in words: its line search, its convergence, its rates and its step."""

import numpy as np

from gdviz.explain.wording import listed, number, point
from gdviz.i18n import N_, _
from gdviz.session import convergence, method_view, rate_history
from gdviz.session.scene import Scene
from gdviz.session.track import Track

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
    update = method_view.searched_update(scene)
    if not (update and (ray := update.ray)):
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


def measured(measure: convergence.Measure, step: int) -> str:
    value = float(measure.series.at(step))
    return "≈ 0" if value and abs(value) <= measure.floor else number(value)


def _of(scene: Scene, track: Track, sentences: list[str]) -> str:
    text = " ".join(sentences)
    return _("{run}: {text}").format(run=track.label, text=text) if scene.comparing else text


def describe_convergence(scene: Scene) -> str:
    parts = []
    for track in scene.tracks:
        step, sentences = scene.step_on(track), []
        for name, measure in convergence.measures(track).items():
            first, now, last = (measured(measure, at) for at in (0, step, track.steps))
            sentences.append(_(MEASURES[name]).format(first=first, now=now, last=last, step=step))
        parts.append(_of(scene, track, sentences))
    return " ".join(parts)


def describe_rates(scene: Scene) -> str:
    parts = []
    for track, run in zip(scene.tracks, scene.runs, strict=False):
        step, sentences = min(scene.step_on(track), run.steps - 1), []
        for kind in rate_history.history(run):
            (rates,) = rate_history.rates_at(run, kind, np.array([step]))
            text = listed([number(rate) for rate in rates[:6]])
            sentences.append(_(RATES[kind]).format(rates=text, step=step))
        for first, rate in run.settings.rate_from:
            text = _("From step {step:,} the rate is changed to {rate}.")
            sentences.append(text.format(step=first, rate=number(rate)))
        parts.append(_of(scene, track, sentences or [_(NO_STEP)]))
    return " ".join(parts)


def describe_parts(scene: Scene) -> list[str]:
    """What the map or the curve shows of the step about to be made."""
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
        for name, tail, tip in method_view.legs(update):
            text = _("The arrow for {part} is {move}.")
            part = method_view.leg_label(name, scene)
            sentences.append(text.format(part=part, move=point(tip - tail)))
    return sentences
