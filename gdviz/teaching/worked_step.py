"""The current update, worked out in real numbers as small tables."""

from dataclasses import dataclass, field

import numpy as np

from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.landscape import Landscape
from gdviz.engine.objectives.model import LeastSquares
from gdviz.engine.rules import SCHEDULES
from gdviz.i18n import _
from gdviz.teaching.update import Update
from gdviz.teaching.wording import listed, maths, number, subscript, superscript, symbols


@dataclass(frozen=True)
class Table:
    rows: list[list[str]]
    columns: str  # a letter each: l, c or r to align; a capital for a result; m for a quiet remark
    ruled: bool = False  # the first row is a heading and the last a total
    brackets: list[tuple[int, int]] = field(
        default_factory=list
    )  # first and last column of a matrix


def figure(value: float) -> str:
    return number(float(value), 5)


def operand(value: float) -> str:
    return f"({figure(value)})" if value < 0 or "e" in figure(value) else figure(value)


def remark(text: str) -> Table:
    return Table([[text]], "m")


def work_step(update: Update, pair: tuple[int, int], room: int) -> list[Table]:
    """The update in about `room` lines: more room shows more rows and more parameters."""
    experiment, objective = update.run.experiment, update.run.objective
    formulas = len(experiment.optimizer.formulas)
    shown = list(dict.fromkeys(pair))
    # A single parameter left out would save hardly more lines than it takes to say so.
    if experiment.size <= 3 or (experiment.size == 4 and room >= 7 + 4 * (formulas + 1)):
        shown = list(range(experiment.size))
    with np.errstate(all="ignore"):
        tables = [_gradient(update, shown), *_rate(update)]
        in_full = shown if room >= 6 + len(shown) * (formulas + 1) else shown[:1]
        tables += [_rule(update, shown, in_full), *_left_out(update, shown, in_full)]
        tables.append(_outcome(update))
        if isinstance(objective, LeastSquares):
            spare = room - sum(len(table.rows) + 0.4 for table in tables) - 2
            tables.insert(0, _batch(update, objective, shown, int(min(max(spare, 3), 12))))
            if experiment.settings.scaling == "whiten":
                tables.insert(0, remark(_("z: the features, whitened")))
    return tables


def _left_out(update: Update, shown: list[int], in_full: list[int]) -> list[Table]:
    experiment = update.run.experiment
    complete = in_full if len(experiment.optimizer.formulas) > 1 else shown
    names = [name for i, name in enumerate(symbols(experiment, scaled=True)) if i not in complete]
    if len(names) > 3:
        names = [names[0], "…", names[-1]]
    return [remark(_("⋮ and likewise for {names}").format(names=listed(names)))] if names else []


def _feature_symbols(run: Run) -> list[str]:
    """A whitened feature mixes several columns, so it is called z and not after any of them."""
    s, count = run.settings, run.experiment.size - run.settings.bias
    letter = "z" if s.scaling == "whiten" else "x"
    if count == 1:
        names = [letter]
    elif s.degree > 1 and letter == "x":
        names = ["x", *(f"x{superscript(power)}" for power in range(2, count + 1))]
    else:
        names = [letter + subscript(i + 1) for i in range(count)]
    if s.scaling not in ("none", "whiten"):
        names = [f"{name}′" for name in names]
    return [*names, "1"] if s.bias else names


def _error_sums(update: Update, objective: LeastSquares) -> np.ndarray:
    return update.formula_gradient * update.count / (2 * objective.factor)


def _batch(update: Update, objective: LeastSquares, shown: list[int], lines: int) -> Table:
    indices = update.first_rows(lines if update.count <= lines else lines - 1)
    x, y, _weight = objective.batch(indices)
    predictions = x @ update.before
    errors = predictions - y
    xs, thetas = _feature_symbols(update.run), symbols(update.run.experiment, scaled=True)
    weights = [i for i in shown if xs[i] != "1"]
    inputs = list(range(objective.features.weights)) if objective.features.weights <= 3 else weights
    model = " + ".join(t if f == "1" else f"{t}·{f}" for t, f in zip(thetas, xs, strict=True))
    heading = [
        _("row"),
        *(xs[i] for i in inputs),
        "y",
        f"ŷ = {model}" if len(xs) <= 2 else f"ŷ = θ·{xs[0][0]}",
    ]
    heading += ["e = ŷ − y", *(f"e·{xs[i]}" for i in weights)]
    values = np.column_stack(
        [x[:, inputs], y, predictions, errors, errors[:, None] * x[:, weights]]
    )
    rows = [[str(i + 1), *map(figure, row)] for i, row in zip(indices, values, strict=True)]
    if update.count > len(rows):
        rows.append(["⋮"] * len(heading))
    sums = _error_sums(update, objective)
    total = [
        figure(sums[-1]) if objective.features.bias else "",
        *(figure(sums[i]) for i in weights),
    ]
    last = ["Σ", *[""] * (len(heading) - len(total) - 1), *total]
    return Table([heading, *rows, last], "r" * len(heading), ruled=True)


def _slope_name(update: Update, index: int) -> str:
    return f"g{subscript(index + 1)}" if len(update.before) > 1 else "g"


def _gradient(update: Update, shown: list[int]) -> Table:
    run, objective, rows = update.run, update.run.objective, []
    names = symbols(run.experiment, scaled=True)
    f = "f" if isinstance(objective, Landscape) else "J"
    for i in shown:
        name, result, aside = names[i], figure(update.gradient[i]), ""
        if run.settings.gradient == "finite-difference":
            dx, here = run.settings.dx, float(update.loss.value(update.before))
            rise = update.gradient[i] * dx
            digits = int(np.clip(np.nan_to_num(np.log10(abs(here) / abs(rise))), 0, 11)) + 5
            work = f"({number(here + rise, digits)} − {number(here, digits)})/{number(dx)}"
            work = work.replace("− −", "+ ")
            error = update.gradient[i] - update.formula_gradient[i]
            aside = _("off by {error}").format(error=number(error, 2))
        elif isinstance(objective, Landscape):
            text = maths(objective.derivatives.texts[i])
            work = text if len(text) <= 48 else _("its slope here")
        else:
            x, top = _feature_symbols(run)[i], int(2 * objective.factor)
            total = operand(_error_sums(update, objective)[i])
            term = "Σe" if x == "1" else f"Σe·{x}"
            twice = "2·" if top == 2 else ""
            work = f"{twice}({term})/{update.count:,} = {twice}{total}/{update.count:,}"
        if run.settings.gradient == "torch":
            aside = _("by autograd")
        rows.append([f"{_slope_name(update, i)} = ∂{f}/∂{name}", "=", work, "=", result, aside])
    return Table(rows, "lclcRm")


def _rate(update: Update) -> list[Table]:
    s = update.run.settings
    formula = SCHEDULES[s.schedule].formula
    work = formula.format(lr=figure(s.lr), decay=figure(s.decay), t=update.step)
    return [Table([["η", "=", work, "=", figure(update.rate)]], "lclcR")] if formula else []


def _rule(update: Update, shown: list[int], in_full: list[int]) -> Table:
    """Each line of the optimiser's formula, then the same line with its numbers."""
    run, t = update.run, update.step + 1
    optimizer, s = run.experiment.optimizer, run.settings
    sign = -1 if s.maximize else 1
    old = run.state(update.step)
    new = optimizer.update(old, sign * update.gradient, update.rate, t, s.momentum)
    names, rows = symbols(run.experiment, scaled=True), []
    # Ascent is written as θ + η·g, so what is linear in g is shown with g's own sign.
    signs = {"θ": 1, "v": sign, "m": sign, "s": 1}
    for i in shown:
        slots = ("θ", *optimizer.memory)
        values = {slot: signs[slot] * state[i] for slot, state in zip(slots, old, strict=True)}
        results = {slot: signs[slot] * state[i] for slot, state in zip(slots, new, strict=True)}
        results["θ"] = update.after[i]
        if "m" in results:
            results |= {"M": results["m"] / (1 - 0.9**t), "S": results["s"] / (1 - 0.999**t)}
        values |= {"g": update.gradient[i], "η": update.rate, "β": s.momentum}
        letters = {key: key for key in values} | {
            "θ": names[i],
            "g": _slope_name(update, i),
            "M": "M",
            "S": "S",
            "t": "ᵗ",
        }
        for formula in optimizer.formulas:
            if s.maximize:
                formula = formula.replace("{θ} − ", "{θ} + ")
            target, right = formula[1], formula.partition(" ← ")[2]
            filled = {key: operand(value) for key, value in values.items()}
            filled |= {"θ": figure(values["θ"]), "t": superscript(t)}
            if i in in_full or target == "θ":
                work = right.format(**filled)
                rows.append([formula.format(**letters), "=", work, "=", figure(results[target])])
            values[target] = results[target]
    return Table(rows, "lclcR")


def _outcome(update: Update) -> Table:
    run = update.run
    before, after = run.loss[update.step : update.step + 2].tolist()
    digits = next((d for d in range(5, 10) if number(before, d) != number(after, d)), 5)
    what = "f" if run.experiment.formula else _("Loss on all rows")
    worse = after < before if run.settings.maximize else after > before
    aside = ""
    if worse and number(before, digits) != number(after, digits):
        batch_before, batch_after = update.loss.value(run.path[update.step : update.step + 2])
        noise = not run.experiment.batches.is_full and batch_after < batch_before
        aside = _("better for this batch only") if noise else _("it overshot")
    return Table([[what, number(before, digits), "→", number(after, digits), aside]], "lrcRm")
