"""Each plot in words, for screen readers."""

from gdviz.i18n import _
from gdviz.session.scene import Scene
from gdviz.teaching import wording, worked_step
from gdviz.teaching.figures import figures
from gdviz.teaching.wording import number, point
from gdviz.teaching.worked_normal_equation import work_normal_equation


def describe(plot: str, scene: Scene) -> str:
    run, step, experiment = scene.run, scene.step, scene.experiment
    values = run.objective.to_data_units(run.path[step])
    pairs = list(zip(wording.symbols(experiment), values, strict=True))[:6]
    facts = figures(run) | {
        "step": f"{step:,}",
        "now": number(run.loss_at(step), 4),
        "here": wording.listed([f"{symbol} = {number(value, 4)}" for symbol, value in pairs]),
    }
    facts = {"best": "–", "best_point": "–"} | facts
    if plot in ("step", "normal"):
        tables = work_normal_equation(run, step) if plot == "normal" else []
        if plot == "step" and scene.update and experiment.shape[0]:
            tables = worked_step.work_step(scene.update, scene.pair, 14)
        return "\n".join(" ".join(row) for table in tables for row in table.rows)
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
    elif plot == "sweep":
        if scene.sweep is None or scene.sweep.diverged.all():
            return _("No rate with a finite result has been found yet.")
        sign, sound = run.objective.sign, ~scene.sweep.diverged
        rates, loss = scene.sweep.rates[sound], scene.sweep.loss[sound]
        facts |= {"winner": number(rates[(sign * loss).argmin()]), "largest": number(rates[-1])}
        text = _(
            "Rate {winner} ends best, and the largest that does not diverge is {largest}. This run uses {lr}."
        )
    else:
        text = _(
            "The path starts at {start}. At step {step} it is at {here}, at height {now}. "
            "The best point is {best_point}."
        )
    others = [
        f" {track.label}: {point(track.params_at(scene.step_on(track)))}, "
        f"{number(track.loss.at(scene.step_on(track)))}."
        for track in scene.tracks
        if track is not scene.track
    ]
    return text.format(**facts) + "".join(others)
