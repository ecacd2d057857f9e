"""The current update, worked out in real numbers as small tables."""

import numpy as np

from gdviz.i18n import _
from gdviz.teaching.sheet import Grid, figure, remark
from gdviz.teaching.update import Update
from gdviz.teaching.wording import listed, number, scaled_parameter, symbols, value_symbol
from gdviz.teaching.worked_direction import direction_grids
from gdviz.teaching.worked_rows import batch_grid, gradient_work
from gdviz.teaching.worked_rule import rate_grids, rule_grid, slope_name, transform_rows


def work_step(update: Update, pair: tuple[int, int], room: int) -> list[Grid]:
    """The update in about `room` lines: more room shows more rows and more parameters."""
    experiment, objective = update.run.experiment, update.run.objective
    formulas = len(experiment.optimizer.lines)
    shown = list(dict.fromkeys(pair))
    # A single parameter left out would save hardly more lines than it takes to say so.
    if experiment.size <= 3 or (experiment.size == 4 and room >= 7 + 4 * (formulas + 1)):
        shown = list(range(experiment.size))
    if experiment.optimizer.moves_one:
        shown = [update.step % experiment.size]
    with np.errstate(all="ignore"):
        tables = [_gradient(update, shown), *rate_grids(update)]
        in_full = shown if room >= 6 + len(shown) * (formulas + 1) else shown[:1]
        if update.ray:
            tables += direction_grids(update, update.ray, shown)
            tables += _left_out(update, shown, shown)
        else:
            tables += [rule_grid(update, shown, in_full), *_left_out(update, shown, in_full)]
        tables.append(_outcome(update))
        if objective.fit:
            spare = room - sum(len(table.rows) + 0.4 for table in tables) - 2
            tables.insert(0, batch_grid(update, shown, int(min(max(spare, 3), 12))))
            if experiment.settings.scaling == "whiten":
                tables.insert(0, remark(_("z: the features, whitened")))
            if (scale := objective.fit.parameter_scale) is not None:
                scaled = [scaled_parameter(experiment, i, scale) for i in shown]
                tables.insert(0, remark(listed(scaled)))
    return tables


def _left_out(update: Update, shown: list[int], in_full: list[int]) -> list[Grid]:
    experiment = update.run.experiment
    complete = in_full if len(experiment.optimizer.lines) > 1 else shown
    names = [name for i, name in enumerate(symbols(experiment, scaled=True)) if i not in complete]
    if len(names) > 3:
        names = [names[0], "…", names[-1]]
    text = _("⋮ and likewise for {names}")
    if experiment.optimizer.moves_one:
        text = _("This step leaves the rest unchanged: {names}")
    return [remark(text.format(names=listed(names)))] if names else []


def _gradient(update: Update, shown: list[int]) -> Grid:
    run, objective, rows = update.run, update.run.objective, []
    names = symbols(run.experiment, scaled=True)
    f = value_symbol(run.experiment)
    for i in shown:
        name, result, aside = names[i], figure(update.measured_gradient[i]), ""
        if run.settings.gradient == "finite-difference":
            dx, here = run.settings.dx, float(update.loss.value(update.before))
            rise = update.measured_gradient[i] * dx
            digits = int(np.clip(np.nan_to_num(np.log10(abs(here) / abs(rise))), 0, 11)) + 5
            work = f"({number(here + rise, digits)} − {number(here, digits)})/{number(dx)}"
            work = work.replace("− −", "+ ")
            error = update.measured_gradient[i] - update.formula_gradient[i]
            aside = _("off by {error}").format(error=number(error, 2))
        elif objective.fit:
            work = gradient_work(update, i)
        else:
            text = run.landscape.derivatives.texts[i]
            work = text if len(text) <= 48 else _("its slope here")
        if run.settings.gradient == "torch":
            aside = _("by autograd")
        rows.append([f"{slope_name(update, i)} = ∂{f}/∂{name}", "=", work, "=", result, aside])
        rows += transform_rows(update, i)
        if run.experiment.optimizer.moves_one:
            sign = "−" if run.settings.maximize else ""
            curvature = figure(update.curvature(i))
            rows.append([f"H = {sign}∂²{f}/∂{name}²", "", "", "=", curvature, ""])
    return Grid(rows, "lclcRm")


def _outcome(update: Update) -> Grid:
    run = update.run
    before, after = run.loss_at([update.step, update.step + 1]).tolist()
    digits = next((d for d in range(5, 10) if number(before, d) != number(after, d)), 5)
    what = _("Loss on all rows") if run.objective.fit else run.landscape.formula.head
    worse = after < before if run.settings.maximize else after > before
    aside = ""
    if worse and number(before, digits) != number(after, digits):
        batch_before, batch_after = update.loss.value(run.path[update.step : update.step + 2])
        noise = not run.experiment.batches.is_full and batch_after < batch_before
        aside = _("better for this batch only") if noise else _why_worse(update)
    return Grid([[what, number(before, digits), "→", number(after, digits), aside]], "lrcRm")


def _why_worse(update: Update) -> str:
    """A step that set off in a good direction went too far; memory or noise can pick a bad one."""
    slope = update.run.objective.sign * update.formula_gradient @ (update.after - update.before)
    return _("it overshot") if slope < 0 else _("it set off the wrong way")
