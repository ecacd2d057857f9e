"""One update of a run, worked out by hand as small tables of arithmetic. Start at work_step.

The tables show the batch's rows, the gradient and its transforms, the rate, the rule or the line
search, and what became of the loss. Throughout, `shown` holds the indices of the parameters to
show.
"""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from gdviz.engine.declarations import Condition, Constant, Rule, RuleValues
from gdviz.engine.descent import GradientOnly
from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Rows
from gdviz.engine.schedules import SCHEDULES
from gdviz.explain import notation
from gdviz.explain.update import Ray, Update, judge_lengths, rule_values
from gdviz.explain.wording import (
    digits_to_distinguish,
    listed,
    number,
    output_subscripts,
    point,
    product_names,
    scaled_parameter,
    subscript,
    superscript,
    symbols,
    value_symbol,
)
from gdviz.explain.worked_tables import WorkedTable, operand, remark, worked_number
from gdviz.i18n import N_, _

MOST_TRIAL_ROWS = 4  # the most rows in the table of a line search's trials, an ellipsis included
FEWEST_BATCH_ROWS = 3  # the lines that the batch's rows get, however little room there is
MOST_BATCH_ROWS = 12  # and however much
MOST_SCORES = 4  # with more for a row, only those of the shown parameters get a column
TABLE_GAP = 0.4  # the space between two tables, in lines
LONGEST_DERIVATIVE = 48  # the most characters of a derivative that is written out


def _feature_symbols(run: Run) -> list[str]:
    """Returns the symbol of each column of the design matrix: a feature, or 1 for the bias.

    For a typed model it is the prediction's derivative. A whitened feature mixes several columns,
    so it is called z and not after any of them.
    """
    s, count = run.settings, run.experiment.layout.features
    if run.experiment.formula:
        return [f"∂ŷ/∂{symbol}" for symbol in symbols(run.experiment, scaled=True)]
    letter = "z" if s.scaling == "whiten" else "x"
    is_whitened, features = s.scaling == "whiten", run.experiment.shape[1]
    plain = count if is_whitened else features
    names = [letter] if plain == 1 else [letter + subscript(i + 1) for i in range(plain)]
    if not is_whitened:
        names = product_names(names, s.degree, "")
    if s.scaling not in ("none", "whiten"):
        names = [f"({name})′" if name.count("x") > 1 else f"{name}′" for name in names]
    return [*names, "1"] if s.bias else names


def _slope_symbol(run: Run, output: int) -> str:
    """Returns the symbol for the slope of one row's loss along the score of this output.

    For squares and for classes that slope is the error e itself.
    """
    letter = "e" if run.model.fit.row_loss.slope_is_the_error else "ℓ′"
    return letter + output_subscripts(run.experiment)[output]


def _gradient_term(run: Run, index: int) -> str:
    """Writes what one row adds to this parameter's slope, as in e·x."""
    output, column = run.experiment.layout.locate(index)
    x, slope = _feature_symbols(run)[column], _slope_symbol(run, output)
    return slope if x == "1" else f"{slope}·{x}"


def _gradient_sums(update: Update) -> Array:
    """Returns the gradient as plain sums over the batch, without its factor or any penalty."""
    fit, gradient = update.run.model.fit, update.formula_gradient
    if penalty := fit.batch_penalty(update.count):
        gradient = gradient - penalty.gradient(update.before)
    return gradient / fit.weight(update.count)


def _input_columns(run: Run, batch: Rows, weights: list[int]) -> dict[str, Array]:
    """Returns the batch's input columns to show beside these weights, by their symbols."""
    if formula := run.experiment.formula:
        return {formula.inputs[i].symbol: batch.x[:, i] for i in formula.used_inputs[:3]}
    count, xs = run.model.fit.features.weights, _feature_symbols(run)
    own = [run.experiment.layout.locate(i)[1] for i in weights]
    return {xs[i]: batch.x[:, i] for i in (range(count) if count <= 3 else own)}


def _model_text(run: Run) -> str:
    """Writes a linear model's score in symbols, as in w·x + b. It is empty for a typed model."""
    if run.experiment.formula:
        return ""
    xs, thetas = _feature_symbols(run), symbols(run.experiment, scaled=True)
    if len(xs) > 2:
        return notation.respell("θ·z" if run.settings.scaling == "whiten" else "θ·x")
    return " + ".join(
        theta if x == "1" else f"{theta}·{x}" for theta, x in zip(thetas, xs, strict=True)
    )


def _prediction_columns(
    run: Run, batch: Rows, scores: Array, outputs: list[int]
) -> dict[str, Array]:
    """Returns the columns of the rows' targets, scores and predictions, for these outputs."""
    row_loss, predictions = batch.row_loss, batch.row_loss.prediction(scores)
    if row_loss.outputs > 1:
        scored = range(row_loss.outputs) if row_loss.outputs <= MOST_SCORES else outputs
        return (
            {f"y{subscript(k)}": row_loss.target(batch.y)[:, k] for k in outputs}
            | {f"s{subscript(k)}": scores[:, k] for k in scored}
            | {f"ŷ{subscript(k)}": predictions[:, k] for k in outputs}
        )
    model = _model_text(run)
    if row_loss.has_link():
        linked = row_loss.prediction_formula.format("s")
        return {"y": batch.y, f"s = {model}": scores, f"ŷ = {linked}": predictions}
    return {"y": batch.y, f"ŷ = {model}" if model else "ŷ": predictions}


def batch_table(update: Update, shown: list[int], lines: int) -> WorkedTable:
    """Tabulates the batch's rows in at most `lines` lines, above the sums for the gradient."""
    run, fit = update.run, update.run.model.fit
    indices = update.first_rows(lines if update.count <= lines else lines - 1)
    batch, layout, sums = fit.on_rows(indices), fit.layout, _gradient_sums(update)
    weights = [i for i in shown if i < layout.weights]
    outputs = sorted({layout.locate(i)[0] for i in shown})
    scores = batch.scores(update.before)
    columns = _input_columns(run, batch, weights) | _prediction_columns(run, batch, scores, outputs)
    # These two have a column for each output, even if there is only one.
    errors = fit.row_loss.prediction(scores) - fit.row_loss.target(batch.y)
    errors = errors.reshape(-1, layout.outputs)
    slopes = fit.row_loss.slope(scores, batch.y).reshape(-1, layout.outputs)
    totals = {}
    for output in outputs:
        k = output_subscripts(run.experiment)[output]
        name = f"e{k} = ŷ{k} − y{k}"
        columns[name] = errors[:, output]
        if not fit.row_loss.slope_is_the_error:
            name = f"{_slope_symbol(run, output)} = {fit.row_loss.slope_formula}"
            columns[name] = slopes[:, output]
        if layout.bias:
            totals[name] = worked_number(sums[layout.weights + output])
    for i in weights:
        (output, column), name = layout.locate(i), _gradient_term(run, i)
        columns[name] = slopes[:, output] * batch.score_slopes(update.before)[:, column]
        totals[name] = worked_number(sums[i])
    heading, values = [_("row"), *columns], np.column_stack(list(columns.values()))
    rows = [
        [str(i + 1), *map(worked_number, row)]
        for i, row in zip(fit.split.in_whole(indices), values, strict=True)
    ]
    if update.count > len(rows):
        rows.append(["⋮"] * len(heading))
    last = ["Σ", *(totals.get(name, "") for name in columns)]
    return WorkedTable(
        [heading, *rows, last], "r" * len(heading), ruled=True, has_formula_headings=True
    )


def gradient_work(update: Update, index: int) -> str:
    """Writes how a sum under the batch's table gives one parameter's slope."""
    run, choice = update.run, update.run.model.fit.choice
    term = f"Σ{_gradient_term(run, index)}"
    factor = "" if choice.factor == 1 else f"{worked_number(choice.factor)}·"
    total = operand(_gradient_sums(update)[index])
    mean = "" if choice.is_summed else f"/{update.count:,}"
    letters, numbers = f"{factor}({term}){mean}", f"{factor}{total}{mean}"
    if penalty := run.model.fit.batch_penalty(update.count):
        name, weight = symbols(run.experiment, scaled=True)[index], update.before[index]
        if penalty.l2[index]:
            letters += f" + λ₂·{name}"
            numbers += f" + {operand(penalty.l2[index])}·{operand(weight)}"
        if penalty.l1[index]:
            letters += f" + λ₁·sign({name})"
            numbers += f" + {operand(penalty.l1[index])}·{operand(np.sign(weight))}"
    return f"{letters} = {numbers}"


def slope_name(update: Update, index: int) -> str:
    """Returns the symbol for one part of the gradient: g₁, g₂ and so on, or g if it is alone."""
    return f"g{subscript(index + 1)}" if len(update.before) > 1 else "g"


def _substituted(formula: str, texts: Mapping[str, str]) -> str:
    """Returns the formula with each symbol replaced by its entry in `texts`.

    Only a symbol that stands alone is replaced, so the e of exp and of 1e-8 stays.
    """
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
        # The first term of a sum needs no brackets.
        write_g = worked_number if kind.formula.startswith("g ") else operand
        work = _substituted(kind.formula, numbers | {"g": write_g(gradient[index])})
        line = f"{name} ← {_substituted(kind.formula, letters)}"
        rows.append([line, "=", work, "=", worked_number(result[index]), ""])
        gradient = result
    return rows


def rate_tables(update: Update) -> list[WorkedTable]:
    """Works out the update's rate from its schedule and warm-up, if it has either."""
    s = update.run.settings
    formula = SCHEDULES[s.schedule].formula
    if s.warmup > 1:
        formula = f"{formula or 'η'}·min(1, (t + 1)/{s.warmup})"
    if not formula:
        return []
    texts = {
        constant.symbol: worked_number(value) for constant, value in s.constants("schedule").items()
    }
    base = worked_number(float(update.run.experiment.base_rate(update.step)))
    work = _substituted(formula, texts | {"η": base, "t": str(update.step)})
    return [WorkedTable([[notation.rate(), "=", work, "=", worked_number(update.rate)]], "fclcR")]


def rule_table(update: Update, shown: list[int], in_full: list[int]) -> WorkedTable:
    """Works through the lines of the rule's formula for each shown parameter.

    A parameter that is not `in_full` gets only the lines that move it.
    """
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
            update, values, _rule_terms(update, numbers), results
        ):
            if i in in_full or target == "θ":
                line = _substituted(f"{target} ← {right}", letters)
                rows.append(
                    [line, "=", work, "=", worked_number(result)] if work else [line, *[""] * 4]
                )
    return WorkedTable(rows, "fclcR")


def _rule_terms(update: Update, numbers: RuleValues) -> dict[str, float]:
    """Returns the intermediate values of the rule's formula, by symbol.

    In ascent, an intermediate step of θ goes up the gradient.
    """
    terms_of = update.run.experiment.optimizer.terms
    terms = dict(terms_of(numbers))
    if update.run.settings.maximize and "θ" in terms:
        terms["θ"] = terms_of(RuleValues(**vars(numbers) | {"g": -numbers.g}))["θ"]
    return terms


def _worked_lines(
    update: Update, values: dict[str, float], terms: dict[str, float], results: dict[str, float]
) -> Iterator[tuple[str, str, str, float]]:
    """Yields each line of the rule as its symbol, right side, that side in numbers, and result.

    `results` is the run's own new state. A line that sets neither that nor a term has no numbers.
    """
    s, t, lines = update.run.settings, update.step + 1, update.run.experiment.optimizer.lines
    values |= {constant.symbol: value for constant, value in s.constants("optimizer").items()}
    values["η"] = update.rate
    for index, (target, right) in enumerate(lines):
        if s.maximize and right.startswith("θ − "):
            right = right.replace("−", "+", 1)
        is_final = all(later != target for later, _right in lines[index + 1 :])
        result = results[target] if is_final and target in results else terms.get(target)
        if result is None:
            yield target, right, "", np.nan
            continue
        texts = {symbol: operand(value) for symbol, value in values.items()}
        texts |= {"t": str(t), "ᵗ": superscript(t)}
        if right.startswith("θ"):
            texts["θ"] = worked_number(values["θ"])
        yield target, right, _substituted(right, texts), result
        values[target] = result


def _ascent_signs(rule: Rule) -> np.ndarray:
    """Returns the sign, 1 or −1, with which each part of the rule's state is shown in ascent.

    Ascent is written as θ + η·g, so memory that follows the sign of g is shown negated.
    """
    state = rule.optimizer.start(np.zeros(2))
    _theta, *memory = rule(state, GradientOnly(lambda _theta: np.array([1.0, -1.0])), 1.0, 1)
    return np.array([1, *(-1 if up * down < 0 else 1 for up, down in memory)])


def direction_tables(update: Update, ray: Ray, shown: list[int]) -> list[WorkedTable]:
    """Works through a step along a direction: any matrix, the direction, the search, the move."""
    tables = [*_matrix_tables(update, ray, shown), _direction_table(update, ray)]
    if not np.array_equal(ray.proposed, ray.direction):
        text = _("That is no improvement, so the gradient's direction is taken: d = {d}")
        tables.append(remark(text.format(d=point(ray.direction, 5))))
    return [*tables, *_search_tables(update, ray), _moves_table(update, ray, shown)]


def _matrix_tables(update: Update, ray: Ray, shown: list[int]) -> list[WorkedTable]:
    """Shows the rule's Hessian or its own matrix, if it has one, for the shown parameters."""
    optimizer, sign = update.run.experiment.optimizer, update.run.objective.sign
    if optimizer.uses_hessian:
        name, matrix = "H", sign * ray.loss.hessian(ray.theta)
    elif (matrix := update.run.state(update.step)[-1]).ndim == 2:
        name = optimizer.memory[-1]
    else:
        return []
    middle, more = (len(shown) - 1) // 2, ["⋯"] if len(shown) < len(matrix) else []
    rows = [
        [
            f"{name} =" if line == middle else "",
            *(worked_number(matrix[i, j]) for j in shown),
            *more,
        ]
        for line, i in enumerate(shown)
    ]
    width = len(rows[0]) - 1
    tables = [WorkedTable(rows, "l" + "r" * width, brackets=[(1, width)])]
    if update.run.experiment.takes_input("free_shifts"):
        tables.append(
            remark(_("H has curvature added along a shift of all the scores, where it is flat"))
        )
    return tables


def _direction_table(update: Update, ray: Ray) -> WorkedTable:
    """The lines of the rule's formula that lead to its direction d."""
    run, optimizer, rows = update.run, update.run.experiment.optimizer, []
    values = rule_values(run, update.step, run.state(update.step), run.state(update.step + 1))
    values.g = ray.gradient
    terms = optimizer.terms(values)
    for target, right in optimizer.lines:
        if target in terms:
            rows.append(
                [notation.respell(f"{target} ← {right}"), "=", worked_number(terms[target])]
            )
        elif target == "d":
            if run.settings.maximize and not optimizer.uses_hessian:  # H changes sign with g
                right = right.replace("−", "", 1)
            rows.append([notation.respell(f"d ← {right}"), "=", point(ray.proposed, 5)])
    return WorkedTable(rows, "fcR")


def _search_tables(update: Update, ray: Ray) -> list[WorkedTable]:
    """A table of the search's trials against its conditions or, if it has none, a sentence."""
    run, s, count = update.run, update.run.settings, len(ray.trials)
    if not run.experiment.searches:
        return []
    if not run.experiment.line_search.conditions:
        text = _("The first optimum along d, found in {count} trials, is at t = {t}")
        if s.matters("lr") and ray.length == update.rate:
            text = _("The optimum along d lies beyond the rate, which limits the step to t = {t}")
        return [remark(text.format(count=count, t=worked_number(ray.length)))]
    lengths = _trial_lengths(update, ray)
    judged = judge_lengths(run, ray, lengths, ray.value(lengths))
    rows = [_trial_row(update, ray, lengths, judged, index) for index in range(count)]
    heading = ["t"]
    for condition in judged:
        sides = (notation.respell(side) for side in (condition.left, condition.right))
        heading += [side.replace("J", value_symbol(run.experiment)) for side in sides]
    if count > MOST_TRIAL_ROWS:
        rows[1 : 2 - MOST_TRIAL_ROWS] = [["⋮"] * (len(heading) + 1)]
    return [
        WorkedTable(
            [[*heading, ""], *rows], "r" * len(heading) + "m", has_formulas_side_by_side=True
        )
    ]


def _trial_lengths(update: Update, ray: Ray) -> Array:
    """The lengths that the search tried.

    They are read off the points that it tried, which blurs those that are very short. So where
    shrinking the rate again and again leads to the same points, those lengths are given instead.
    """
    shrunk = update.rate * update.run.settings.shrink ** np.arange(len(ray.trials))
    is_same = np.allclose(ray.point(shrunk), ray.point(ray.trials), rtol=1e-12, atol=0)
    return shrunk if is_same and update.run.settings.matters("shrink") else ray.trials


def _trial_row(
    update: Update, ray: Ray, lengths: Array, judged: dict[Condition, Array], index: int
) -> list[str]:
    """Returns one trial's row: its length, both sides of each condition, and the verdict on it."""
    cells, failures = [worked_number(lengths[index])], []
    is_taken = index == len(lengths) - 1 and ray.length > 0
    for condition, sides in judged.items():
        left, right = sides[:, index]
        digits = min(digits_to_distinguish(left, right, least=5), 10)
        sign = update.run.objective.sign if condition.compares_values else 1
        cells += [number(sign * left, digits), number(sign * right, digits)]
        slack = 1e-12 * abs(right) if is_taken else 0  # it was judged in other arithmetic
        failures += [] if left <= right + slack else [condition.failure]
    verdict = failures[0] if failures else N_("passed over")
    if is_taken:
        verdict = N_("the best found") if failures else N_("accepted")
    return [*cells, _(verdict)]


def _moves_table(update: Update, ray: Ray, shown: list[int]) -> WorkedTable:
    """Works out each shown parameter's move along the direction."""
    names, rows = symbols(update.run.experiment, scaled=True), []
    length = "t" if update.run.experiment.searches else notation.rate()
    for i in shown:
        part = f"d{subscript(i + 1)}" if len(names) > 1 else "d"
        work = f"{worked_number(ray.theta[i])} + {operand(ray.length)}·{operand(ray.direction[i])}"
        rows.append(
            [
                f"{names[i]} ← {names[i]} + {length}·{part}",
                "=",
                work,
                "=",
                worked_number(update.after[i]),
            ]
        )
    return WorkedTable(rows, "fclcR")


def work_step(update: Update, pair: tuple[int, int], room: int) -> list[WorkedTable]:
    """Returns the tables that work through an update, in about `room` lines.

    `pair` holds the indices of two parameters to show. More room shows more rows and more
    parameters.
    """
    experiment, objective = update.run.experiment, update.run.objective
    formulas = len(experiment.optimizer.lines)
    shown = list(dict.fromkeys(pair))
    # A single parameter left out would save hardly more lines than it takes to say so.
    if experiment.size <= 3 or (experiment.size == 4 and room >= 7 + 4 * (formulas + 1)):
        shown = list(range(experiment.size))
    if experiment.optimizer.moves_one:
        shown = [update.step % experiment.size]
    with np.errstate(all="ignore"):
        tables = [_gradient_table(update, shown), *rate_tables(update)]
        in_full = shown if room >= 6 + len(shown) * (formulas + 1) else shown[:1]
        if update.ray:
            tables += direction_tables(update, update.ray, shown)
            tables += _left_out_remark(update, shown, shown)
        else:
            tables += [
                rule_table(update, shown, in_full),
                *_left_out_remark(update, shown, in_full),
            ]
        tables.append(_outcome_table(update))
        if objective.fit:
            spare = room - sum(len(table.rows) + TABLE_GAP for table in tables) - 2
            lines = int(min(max(spare, FEWEST_BATCH_ROWS), MOST_BATCH_ROWS))
            tables.insert(0, batch_table(update, shown, lines))
            if experiment.layout.outputs > 1:
                text = _(
                    "Class k has the score sₖ, and yₖ is 1 for the row's own class. ŷ = {link}"
                )
                link = objective.fit.row_loss.prediction_formula.format("s")
                tables.insert(0, remark(text.format(link=link)))
            if experiment.settings.scaling == "whiten":
                tables.insert(0, remark(_("z: the features, whitened")))
            if (scale := objective.fit.parameter_scale) is not None:
                scaled = [scaled_parameter(experiment, i, scale) for i in shown]
                tables.insert(0, remark(listed(scaled)))
    return tables


def _left_out_remark(update: Update, shown: list[int], in_full: list[int]) -> list[WorkedTable]:
    """Returns a remark that names the parameters not worked out in full, if there are any."""
    experiment = update.run.experiment
    complete = in_full if len(experiment.optimizer.lines) > 1 else shown
    names = [name for i, name in enumerate(symbols(experiment, scaled=True)) if i not in complete]
    if len(names) > 3:
        names = [names[0], "…", names[-1]]
    text = _("⋮ and likewise for {names}")
    if experiment.optimizer.moves_one:
        text = _("This step leaves the rest unchanged: {names}")
    return [remark(text.format(names=listed(names)))] if names else []


def _gradient_table(update: Update, shown: list[int]) -> WorkedTable:
    """Works out each shown parameter's slope, and then any transforms of it."""
    run, objective, rows = update.run, update.run.objective, []
    names = symbols(run.experiment, scaled=True)
    f = value_symbol(run.experiment)
    for i in shown:
        name, result, aside = names[i], worked_number(update.measured_gradient[i]), ""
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
            text = run.function.derivatives.texts[i]
            work = text if len(text) <= LONGEST_DERIVATIVE else _("its slope here")
        if run.settings.gradient == "torch":
            aside = _("by autograd")
        rows.append([f"{slope_name(update, i)} = ∂{f}/∂{name}", "=", work, "=", result, aside])
        if run.experiment.has_linear_transforms:
            rows += transform_rows(update, i)
        if run.experiment.optimizer.moves_one:
            sign = "−" if run.settings.maximize else ""
            curvature = worked_number(update.curvature(i))
            rows.append([f"H = {sign}∂²{f}/∂{name}²", "", "", "=", curvature, ""])
    # A transform such as clipping needs the whole gradient as the one before it left it.
    if not run.experiment.has_linear_transforms:
        by_transform = zip(*(transform_rows(update, i) for i in shown), strict=True)
        rows += [row for of_each_parameter in by_transform for row in of_each_parameter]
    return WorkedTable(rows, "fclcRm")


def _outcome_table(update: Update) -> WorkedTable:
    """Shows the loss before and after the update and, if it got worse, why."""
    run = update.run
    before, after = run.loss_at([update.step, update.step + 1]).tolist()
    digits = next((d for d in range(5, 10) if number(before, d) != number(after, d)), 5)
    what = _("Loss on all rows") if run.objective.fit else run.function.formula.head
    worse = after < before if run.settings.maximize else after > before
    aside = ""
    if worse and number(before, digits) != number(after, digits):
        batch_before, batch_after = update.loss.value(run.path[update.step : update.step + 2])
        noise = not run.experiment.batches.is_full and batch_after < batch_before
        aside = _("better for this batch only") if noise else _why_worse(update)
    return WorkedTable([[what, number(before, digits), "→", number(after, digits), aside]], "lrcRm")


def _why_worse(update: Update) -> str:
    """Says why an update made things worse.

    A step that set off in a good direction went too far; memory or noise can pick a bad one.
    """
    slope = update.run.objective.sign * update.formula_gradient @ (update.after - update.before)
    return _("it overshot") if slope < 0 else _("it set off the wrong way")
