"""The first part of a worked step: its batch's rows, and the sums that give the gradient."""

import numpy as np

from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Rows
from gdviz.i18n import _
from gdviz.teaching import notation
from gdviz.teaching.sheet import Grid, figure, operand
from gdviz.teaching.update import Update
from gdviz.teaching.wording import product_names, subscript, symbols


def _feature_symbols(run: Run) -> list[str]:
    """A whitened feature mixes several columns, so it is called z and not after any of them."""
    s, count = run.settings, run.experiment.size - run.settings.bias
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


def _slope_symbol(run: Run) -> str:
    """Of one row's loss along its score. For squares and for classes that is the error itself."""
    return "e" if run.model.fit.row_loss.slope_is_the_error else "ℓ′"


def _sums(update: Update) -> Array:
    fit, gradient = update.run.model.fit, update.formula_gradient
    if penalty := fit.batch_penalty(update.count):
        gradient = gradient - penalty.gradient(update.before)
    return gradient / fit.weight(update.count)


def _input_columns(run: Run, batch: Rows, weights: list[int]) -> dict[str, Array]:
    if formula := run.experiment.formula:
        return {formula.inputs[i].symbol: batch.x[:, i] for i in formula.used_inputs[:3]}
    count, xs = run.model.fit.features.weights, _feature_symbols(run)
    return {xs[i]: batch.x[:, i] for i in (range(count) if count <= 3 else weights)}


def _model_text(run: Run) -> str:
    if run.experiment.formula:
        return ""
    xs, thetas = _feature_symbols(run), symbols(run.experiment, scaled=True)
    if len(xs) > 2:
        return notation.spelt("θ·z" if run.settings.scaling == "whiten" else "θ·x")
    return " + ".join(
        theta if x == "1" else f"{theta}·{x}" for theta, x in zip(thetas, xs, strict=True)
    )


def batch_grid(update: Update, shown: list[int], lines: int) -> Grid:
    run, fit = update.run, update.run.model.fit
    indices = update.first_rows(lines if update.count <= lines else lines - 1)
    batch = fit.on_rows(indices)
    scores = batch.scores(update.before)
    slopes = fit.row_loss.slope(scores, batch.y)
    xs, slope = _feature_symbols(run), _slope_symbol(run)
    weights = [i for i in shown if xs[i] != "1"]
    columns = _input_columns(run, batch, weights) | {"y": batch.y}
    predictions, model = fit.row_loss.prediction(scores), _model_text(run)
    if fit.row_loss.has_link():
        linked = fit.row_loss.prediction_formula.format("s")
        columns |= {f"s = {model}": scores, f"ŷ = {linked}": predictions}
    else:
        columns[f"ŷ = {model}" if model else "ŷ"] = predictions
    columns["e = ŷ − y"] = predictions - batch.y
    if not fit.row_loss.slope_is_the_error:
        columns[f"{slope} = {fit.row_loss.slope_formula}"] = slopes
    columns |= {
        f"{slope}·{xs[i]}": slopes * batch.score_slopes(update.before)[:, i] for i in weights
    }
    heading, values = [_("row"), *columns], np.column_stack(list(columns.values()))
    rows = [
        [str(i + 1), *map(figure, row)]
        for i, row in zip(fit.split.in_whole(indices), values, strict=True)
    ]
    if update.count > len(rows):
        rows.append(["⋮"] * len(heading))
    sums = _sums(update)
    total = [figure(sums[-1]) if fit.features.bias else "", *(figure(sums[i]) for i in weights)]
    last = ["Σ", *[""] * (len(heading) - len(total) - 1), *total]
    return Grid([heading, *rows, last], "r" * len(heading), ruled=True)


def gradient_work(update: Update, index: int) -> str:
    """From a sum under the batch's table to one parameter's slope."""
    run, choice = update.run, update.run.model.fit.choice
    x, slope = _feature_symbols(run)[index], _slope_symbol(run)
    term = f"Σ{slope}" if x == "1" else f"Σ{slope}·{x}"
    factor = "" if choice.factor == 1 else f"{figure(choice.factor)}·"
    total = operand(_sums(update)[index])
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
