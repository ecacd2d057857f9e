"""The worked step of a rule that chooses a direction: its matrix, the direction and the search."""

import numpy as np

from gdviz.analysis.step_parts import Ray, judge_lengths, rule_values
from gdviz.engine.declarations import Condition
from gdviz.engine.numerics import Array
from gdviz.i18n import N_, _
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
    """The lines of the rule's formula that lead to its direction d."""
    run, optimizer, rows = update.run, update.run.experiment.optimizer, []
    values = rule_values(run, update.step, run.state(update.step), run.state(update.step + 1))
    values.g = ray.gradient
    terms = optimizer.terms(values)
    for target, right in optimizer.lines:
        if target in terms:
            rows.append([notation.spelt(f"{target} ← {right}"), "=", figure(terms[target])])
        elif target == "d":
            if run.settings.maximize and not optimizer.uses_hessian:  # H changes sign with g
                right = right.replace("−", "", 1)
            rows.append([notation.spelt(f"d ← {right}"), "=", point(ray.proposed, 5)])
    return Grid(rows, "lcR")


def _search(update: Update, ray: Ray) -> list[Grid]:
    """A table of the search's trials against its conditions or, if it has none, a sentence."""
    run, s, count = update.run, update.run.settings, len(ray.trials)
    if not run.experiment.searches:
        return []
    if not run.experiment.line_search.conditions:
        text = _("The first optimum along d, found in {count} trials, is at t = {t}")
        if s.matters("lr") and ray.length == update.rate:
            text = _("The optimum along d lies beyond the rate, which limits the step to t = {t}")
        return [remark(text.format(count=count, t=figure(ray.length)))]
    # Lengths are read off the points that were tried, which blurs those that are very short.
    lengths = update.rate * s.shrink ** np.arange(count) if s.matters("shrink") else ray.trials
    judged = judge_lengths(run, ray, lengths)
    rows = [_trial(update, ray, lengths, judged, index) for index in range(count)]
    heading = ["t"]
    for condition in judged:
        sides = (notation.spelt(side) for side in (condition.left, condition.right))
        heading += [side.replace("J", value_symbol(run.experiment)) for side in sides]
    if count > MOST_TRIALS:
        rows[1 : 2 - MOST_TRIALS] = [["⋮"] * (len(heading) + 1)]
    return [Grid([[*heading, ""], *rows], "r" * len(heading) + "m", has_formulas_side_by_side=True)]


def _trial(
    update: Update, ray: Ray, lengths: Array, judged: dict[Condition, Array], index: int
) -> list[str]:
    """One trial's length, both sides of each condition, and the verdict on it."""
    cells, failures = [figure(lengths[index])], []
    for condition, sides in judged.items():
        left, right = sides[:, index]
        digits = min(told_apart(left, right, least=5), 10)
        sign = update.run.objective.sign if condition.compares_values else 1
        cells += [number(sign * left, digits), number(sign * right, digits)]
        failures += [] if left <= right else [condition.failure]
    is_taken = index == len(lengths) - 1 and ray.length > 0
    return [*cells, _("accepted") if is_taken else _(failures[0] if failures else N_("not enough"))]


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
