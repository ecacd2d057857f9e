"""The worked step of a rule that chooses a direction: its matrix, the direction and the search."""

import numpy as np

from gdviz.analysis.step_parts import Ray
from gdviz.engine.curvature_rules import polak_ribiere
from gdviz.i18n import _
from gdviz.teaching import notation
from gdviz.teaching.sheet import Grid, figure, operand, remark
from gdviz.teaching.update import Update
from gdviz.teaching.wording import number, point, subscript, symbols, told_apart, value_symbol

MOST_TRIALS = 4


def direction_grids(update: Update, ray: Ray, shown: list[int]) -> list[Grid]:
    grids = [*_matrix(update, ray, shown), _direction(update, ray)]
    if not np.array_equal(ray.proposed, ray.direction):
        text = _("That is no improvement, so the gradient's direction is taken: d = {d}")
        grids.append(remark(text.format(d=point(ray.direction, 5))))
    return [*grids, *_search(update, ray), _moves(update, ray, shown)]


def _matrix(update: Update, ray: Ray, shown: list[int]) -> list[Grid]:
    """The rows and columns of the parameters on show."""
    optimizer, sign = update.run.experiment.optimizer, update.run.objective.sign
    if optimizer.uses_hessian:
        name, matrix = "H", sign * ray.loss.hessian(ray.theta)
    elif (matrix := update.run.state(update.step)[-1]).ndim == 2:
        name = optimizer.memory[-1]
    else:
        return []
    middle, more = (len(shown) - 1) // 2, ["⋯"] if len(shown) < len(matrix) else []
    rows = [
        [f"{name} =" if line == middle else "", *(figure(matrix[i, j]) for j in shown), *more]
        for line, i in enumerate(shown)
    ]
    width = len(rows[0]) - 1
    return [Grid(rows, "l" + "r" * width, brackets=[(1, width)])]


def _direction(update: Update, ray: Ray) -> Grid:
    rows, is_ascent = [], update.run.settings.maximize
    for line in update.run.experiment.optimizer.lines:
        if line.startswith("β"):
            beta = polak_ribiere(ray.gradient, update.run.state(update.step)[1])
            rows.append([notation.spelt(line), "=", figure(beta)])
        elif line.startswith("d"):
            turned = line.replace("−", "", 1) if is_ascent and "H" not in line else line
            rows.append([notation.spelt(turned), "=", point(ray.proposed, 5)])
    return Grid(rows, "lcR")


def _search(update: Update, ray: Ray) -> list[Grid]:
    run, s = update.run, update.run.settings
    name, theta = value_symbol(run.experiment), notation.spelt("θ")
    if s.line_search == "none":
        return []
    if s.line_search == "exact":
        text = _("The first optimum along d, found in {count} trials, is at t = {t}")
        if s.matters("lr") and ray.length == update.rate:
            text = _("The optimum along d lies beyond the rate, which limits the step to t = {t}")
        return [remark(text.format(count=len(ray.trials), t=figure(ray.length)))]
    sign, count = run.objective.sign, len(ray.trials)
    lengths = update.rate * s.shrink ** np.arange(count)
    values = sign * ray.value(lengths)
    bounds = sign * (ray.value(0.0) + s.armijo * lengths * ray.slope)
    rows = [
        _trial(lengths[i], values[i], bounds[i], i == count - 1 and ray.length > 0)
        for i in range(count)
    ]
    if count > MOST_TRIALS:
        rows[1 : 2 - MOST_TRIALS] = [["⋮"] * 4]
    heading = ["t", f"{name}({theta} + t·d)", f"{name}({theta}) + c·t·g·d", ""]
    return [Grid([heading, *rows], "rrrm", has_formulas_side_by_side=True)]


def _trial(length: float, value: float, bound: float, is_accepted: bool) -> list[str]:
    digits = min(told_apart(value, bound, least=5), 10)
    verdict = _("accepted") if is_accepted else _("not enough")
    return [figure(length), number(value, digits), number(bound, digits), verdict]


def _moves(update: Update, ray: Ray, shown: list[int]) -> Grid:
    names, rows = symbols(update.run.experiment, scaled=True), []
    length = "t" if update.run.experiment.searches else notation.rate()
    for i in shown:
        part = f"d{subscript(i + 1)}" if len(names) > 1 else "d"
        work = f"{figure(ray.theta[i])} + {operand(ray.length)}·{operand(ray.direction[i])}"
        rows.append(
            [f"{names[i]} ← {names[i]} + {length}·{part}", "=", work, "=", figure(update.after[i])]
        )
    return Grid(rows, "lclcR")
