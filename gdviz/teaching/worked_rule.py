"""The rule's and the schedule's own formulas, line by line, with one update's numbers put in."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from gdviz.analysis.step_parts import rule_values
from gdviz.engine.declarations import Constant, Rule, RuleValues
from gdviz.engine.descent import GradientOnly
from gdviz.engine.schedules import SCHEDULES
from gdviz.i18n import _
from gdviz.teaching import notation
from gdviz.teaching.sheet import Grid, figure, operand
from gdviz.teaching.update import Update
from gdviz.teaching.wording import subscript, superscript, symbols


def slope_name(update: Update, index: int) -> str:
    return f"g{subscript(index + 1)}" if len(update.before) > 1 else "g"


def _substituted(formula: str, texts: Mapping[str, str]) -> str:
    """Only a symbol that stands alone is replaced, so the e of exp and of 1e-8 stays."""
    choices = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    pattern = f"ᵗ|(?<![A-Za-z0-9])(?:{choices})(?![A-Za-z₀-₉])"
    return re.sub(pattern, lambda found: texts.get(found[0], found[0]), formula)


def transform_rows(update: Update, index: int) -> list[list[str]]:
    """A line for each transform that alters this parameter's slope, with its numbers put in."""
    name, gradient, rows = slope_name(update, index), update.measured_gradient, []
    for kind, loss, result in update.stages:
        if not kind.formula:
            continue
        terms = loss.terms(update.before)
        values = {
            word: np.broadcast_to(value, result.shape)[index] for word, value in terms.items()
        }
        if isinstance(kind.switch, Constant):
            values[kind.switch.symbol] = getattr(update.run.settings, kind.setting)
        letters = notation.letters() | {word: _(word) for word in terms} | {"g": name}
        numbers = {word: operand(value) for word, value in values.items()}
        write_g = figure if kind.formula.startswith("g ") else operand  # a sum needs no brackets
        work = _substituted(kind.formula, numbers | {"g": write_g(gradient[index])})
        line = f"{name} ← {_substituted(kind.formula, letters)}"
        rows.append([line, "=", work, "=", figure(result[index]), ""])
        gradient = result
    return rows


def rate_grids(update: Update) -> list[Grid]:
    s = update.run.settings
    formula = SCHEDULES[s.schedule].formula
    if s.warmup > 1:
        formula = f"{formula or 'η'}·min(1, (t + 1)/{s.warmup})"
    if not formula:
        return []
    texts = {constant.symbol: figure(value) for constant, value in s.constants("schedule").items()}
    base = figure(float(update.run.experiment.base_rate(update.step)))
    work = _substituted(formula, texts | {"η": base, "t": str(update.step)})
    return [Grid([[notation.rate(), "=", work, "=", figure(update.rate)]], "lclcR")]


def rule_grid(update: Update, shown: list[int], in_full: list[int]) -> Grid:
    """The rule's lines for these parameters. For those not `in_full`, only the lines that move them."""
    run, experiment = update.run, update.run.experiment
    slots = ("θ", *experiment.optimizer.memory)
    turns_memory = run.settings.maximize and experiment.optimizer.memory
    signs = _ascent_signs(experiment.rule) if turns_memory else np.ones(len(slots))
    before, after = (signs[:, None] * run.state(step) for step in (update.step, update.step + 1))
    names, rows = symbols(experiment, scaled=True), []
    for i in shown:
        numbers = rule_values(run, update.step, before[:, i], after[:, i])
        numbers.g = update.gradient[i]
        numbers.l1 = np.broadcast_to(update.loss.l1, experiment.size)[i]
        values = dict(zip(slots, before[:, i], strict=True)) | {"g": numbers.g, "λ₁": numbers.l1}
        if experiment.optimizer.uses_hessian:
            values["H"] = numbers.H = np.float64(update.curvature(i))
        results = dict(zip(slots, after[:, i], strict=True))
        letters = notation.letters() | {"θ": names[i], "g": slope_name(update, i)}
        for target, right, work, result in _worked_lines(
            update, values, _terms(update, numbers), results
        ):
            if i in in_full or target == "θ":
                line = _substituted(f"{target} ← {right}", letters)
                rows.append([line, "=", work, "=", figure(result)] if work else [line, *[""] * 4])
    return Grid(rows, "lclcR")


def _terms(update: Update, numbers: RuleValues) -> dict[str, float]:
    """The values that the rule sets on its way. In ascent, a step on the way goes up the gradient."""
    terms_of = update.run.experiment.optimizer.terms
    terms = dict(terms_of(numbers))
    if update.run.settings.maximize and "θ" in terms:
        terms["θ"] = terms_of(RuleValues(**vars(numbers) | {"g": -numbers.g}))["θ"]
    return terms


def _worked_lines(
    update: Update, values: dict[str, float], terms: dict[str, float], results: dict[str, float]
) -> Iterator[tuple[str, str, str, float]]:
    """Each line's symbol, its right side, that side in numbers, and its result.

    `results` is the run's own new state. A line that sets neither that nor a term has no numbers.
    """
    s, t, lines = update.run.settings, update.step + 1, update.run.experiment.optimizer.lines
    values |= {constant.symbol: value for constant, value in s.constants("optimizer").items()}
    values["η"] = update.rate
    for number, (target, right) in enumerate(lines):
        if s.maximize and right.startswith("θ − "):
            right = right.replace("−", "+", 1)
        is_final = all(later != target for later, _right in lines[number + 1 :])
        result = results[target] if is_final and target in results else terms.get(target)
        if result is None:
            yield target, right, "", np.nan
            continue
        texts = {symbol: operand(value) for symbol, value in values.items()}
        texts |= {"t": str(t), "ᵗ": superscript(t)}
        if right.startswith("θ"):
            texts["θ"] = figure(values["θ"])
        yield target, right, _substituted(right, texts), result
        values[target] = result


def _ascent_signs(rule: Rule) -> np.ndarray:
    """Ascent is written as θ + η·g, so memory that follows the sign of g is shown turned round."""
    state = rule.optimizer.start(np.zeros(2))
    _theta, *memory = rule(state, GradientOnly(lambda _theta: np.array([1.0, -1.0])), 1.0, 1)
    return np.array([1, *(-1 if up * down < 0 else 1 for up, down in memory)])
