"""A run's results: as a table for people, and as strict JSON for programs."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from gdviz.engine.caching import session_cached
from gdviz.engine.data.built_in import GENERATED
from gdviz.engine.data.dataset import Dataset, as_class_numbers, looks_like_classes
from gdviz.engine.data.products import products
from gdviz.engine.experiment.configure import without_none
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Holdout, Run
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.model import Model
from gdviz.engine.objectives.normal_equation import Exact
from gdviz.explain import sentences, wording
from gdviz.explain.verdict import ExplainedRun, describe_fix
from gdviz.explain.wording import precise
from gdviz.explain.worked_normal_equation import exact_params
from gdviz.i18n import N_, _

SHELL_EMPTY = '""'  # an empty value, as a shell takes it
# How far rounded coefficients may move a prediction, as a share of y's spread.
PRINTING_ERROR = 0.005
ALL_DIGITS = 17  # enough to write any float exactly
MOST_RANGES = 20  # the most ranges of left-out lines that a sentence lists
# Why a line of a table was left out.
REASONS = {
    "missing": N_("for a missing value"),
    "code": N_("for a missing-value code"),
    "uneven": N_("for too few or too many cells"),
    "total": N_("as a total"),
    "statistic": N_("as a statistic of the others"),
    "comment": N_("as a comment"),
}


def true_params(run: Run) -> Array | None:
    """Returns the parameters that generated the data, if the model has the same ones, or None."""
    s = run.settings
    if s.dataset not in GENERATED or run.experiment.has_classes:
        return None
    is_same_kind = s.model == GENERATED[s.dataset].defaults.get("model") and (s.bias or s.model)
    is_same_size = len(s.true_params) == run.experiment.size
    return np.array(s.true_params) if is_same_kind and is_same_size else None


def results(run: Run, step: int) -> list[list[str]]:
    """Returns a table of descent at this step beside the exact answer, in the data's own units.

    The first row is the heading.
    """
    columns = _fit_columns(run, step) if run.objective.fit else _function_columns(run, step)
    return [list(row) for row in zip(*columns, strict=True)]


def _function_columns(run: Run, step: int) -> list[list[str]]:
    """Returns the table's columns for a function: the names, descent and any best point."""
    function = run.function
    columns = [["", *wording.symbols(run.experiment), function.formula.head]]
    columns.append([_("descent"), *map(precise, [*run.path[step], run.loss_at(step)])])
    if function.best_value is not None:
        best = (run.goal / function.width).round(7) * function.width
        columns.append([_("best"), *map(precise, [*best, function.best_value])])
    return columns


def _named_symbols(experiment: Experiment) -> list[str]:
    """Returns the parameters' symbols, each followed by the name of its column and any class.

    The name is left off for generated data, for a typed model, and for a column only called x.
    """
    symbols, s = wording.symbols(experiment), experiment.settings
    if s.dataset in GENERATED or experiment.formula:
        return symbols
    if experiment.data.x_names == ("x",) and experiment.layout.outputs == 1:
        return symbols
    columns = wording.parameter_names(experiment)
    named = [f"{symbol} {column}" for symbol, column in zip(symbols, columns, strict=False)]
    return named + symbols[len(named) :]


def _fit_columns(run: Run, step: int) -> list[list[str]]:
    """Returns the table's columns for a fit: the names, descent, and any exact and true fits."""
    objective, experiment, theta = run.model, run.experiment, run.path[step]
    fit, scaled = objective.fit, run.settings.scaling != "none"
    fits = [(_("descent"), objective.to_data_units(theta), theta, float(run.loss_at(step)))]
    if exact := objective.exact:
        optimum = objective.optimum_near(objective.anchor(run.path))
        fits.append(
            (_("best") if fit.formula else _("exact"), exact_params(run), optimum, exact.loss)
        )
    if (true := true_params(run)) is not None:
        true_theta = fit.from_data_units(true)
        fits.append((_("true"), true, true_theta, _cached_loss(objective, tuple(true_theta))))
    names = _named_symbols(experiment) + (wording.symbols(experiment, True) if scaled else [])
    held = [_("held out")] if fit.held_out else []
    columns = [["", *names, *held, _("loss"), _("right") if experiment.has_classes else "R²"]]
    for heading, params, own, loss in fits:
        coefficients = [precise(value, _digits_to_predict(objective)) for value in params]
        cells = [*own] if scaled else []
        cells += [float(fit.held_out.value(own))] if fit.held_out else []
        cells.append(loss if loss > objective.zero else 0)
        quality = _quality_text(objective, tuple(own), loss)
        columns.append([heading, *coefficients, *map(precise, cells), quality])
    return columns


@session_cached(2)
def _digits_to_predict(model: Model) -> int:
    """How many digits the coefficients need, so that the printed ones give the fit's predictions.

    Large terms that cancel, as the powers of a year do, need far more than the usual five.
    """
    fit = model.fit
    if not (model.exact and fit.data.rows and fit.baseline):
        return wording.PRECISE_DIGITS
    with np.errstate(all="ignore"):
        if fit.formula:
            terms = fit.from_data_units(model.spreads)
        else:
            largest = np.abs(fit.data.x).max(axis=0, keepdims=True)
            terms = np.append(products(largest, fit.design.degree), [1] * fit.design.bias)
            terms = fit.layout.per_parameter(terms)
        # Rounding to d digits changes a term by at most 5·10⁻ᵈ of itself.
        digits = np.log10(
            5 * np.abs(model.exact.params) @ terms / (PRINTING_ERROR * fit.score_unit)
        )
    return int(np.clip(np.ceil(np.nan_to_num(digits)), wording.PRECISE_DIGITS, ALL_DIGITS))


@session_cached(2)
def _cached_loss(objective: Model, theta: tuple[float, ...]) -> float:
    return float(objective.value(np.array(theta)))


@session_cached(4)  # only the descent's column changes from one frame to the next
def _quality_text(objective: Model, theta: tuple[float, ...], loss: float) -> str:
    """Writes how good a fit is: its accuracy for classes, and otherwise R²."""
    with np.errstate(all="ignore"):
        if (accuracy := objective.fit.accuracy(np.array(theta))) is not None:
            return f"{wording.percentage(accuracy)}%"
        return _r_squared_text(objective.r_squared(np.array(theta), loss))


def _r_squared_text(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:z.4f}".replace("-", "−") if value > -100 else wording.number(value)


def data_note(data: Dataset) -> str:
    """Says what was read from a table: y, x, the numbers of any classes, and the rows."""
    x = [wording.one_line(name) for name in data.x_names]
    notes = [_target_against_features(x, wording.one_line(data.y_name))]
    if looks_like_classes(data):
        notes.append(_classes_text([*map(wording.one_line, _class_labels(as_class_numbers(data)))]))
    return " · ".join([*notes, rows_note(data)])


def _target_against_features(features: Sequence[str], target: str) -> str:
    return _("{target} against {features}").format(target=target, features=", ".join(features))


def _class_labels(data: Dataset) -> tuple[str, ...]:
    return data.y_labels or ("0", "1")


def _classes_text(names: Sequence[str]) -> str:
    if len(names) > 2:
        quoted = [_("“{name}”").format(name=name) for name in names]
        text = _("classes 0 to {last} are {names}")
        return text.format(last=len(names) - 1, names=wording.listed(quoted))
    zero, one = names
    return _("class 1 is “{one}”, and class 0 is “{zero}”").format(one=one, zero=zero)


def rows_note(data: Dataset) -> str:
    """Says how many rows are used, and which were left out and why."""
    parts = [wording.rows(data.rows)]
    for reason, count, lines in data.skipped:
        text = _("{count:,} left out {reason} (lines {lines})")
        if count == 1:
            text = _("1 left out {reason} (line {lines})")
        parts.append(
            text.format(count=count, reason=_(REASONS[reason]), lines=_line_ranges(lines, count))
        )
    return _("; ").join(parts)


def _line_ranges(lines: Sequence[int], count: int) -> str:
    """Writes line numbers as ranges, such as "4, 7–9".

    It ends in an ellipsis after MOST_RANGES ranges, or if fewer than `count` lines are known.
    """
    runs = [list(run) for _gap, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0])]
    texts = [f"{run[0][1]}–{run[-1][1]}" if len(run) > 1 else str(run[0][1]) for run in runs]
    is_whole = len(texts) <= MOST_RANGES and len(lines) == count
    return ", ".join(texts if is_whole else [*texts[:MOST_RANGES], "…"])


def classes_note(experiment: Experiment) -> str:
    """Says which class has which number. It is empty for a fit without classes."""
    if not (experiment.has_classes or experiment.data.y_labels):
        return ""
    return _classes_text(wording.class_names(experiment))


def verdict_text(run: ExplainedRun) -> str:
    """Returns the results and the diagnosis as plain text, without waiting for a fix."""
    table = results(run, run.steps)
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    lines = [wording.caption(run.experiment)]
    if run.experiment.has_rows:
        model = _target_against_features(*wording.columns(run.experiment))
        notes = [model, classes_note(run.experiment), rows_note(run.experiment.data)]
        lines.append(" · ".join(filter(None, notes)))
    lines += ["", *("".join(map(str.rjust, row, widths)) for row in table), "", run.summary]
    return "\n".join(lines).replace("−", "-")


def comparison_table(labels: Sequence[str], runs: Sequence[ExplainedRun]) -> list[list[str]]:
    """Returns a table with a row for each compared run, below a row of headings."""
    has_rows = runs[0].experiment.has_rows
    processed = [_("rows processed")] if has_rows else []
    last = _("final loss") if has_rows else _("final value")
    table = [[_("run"), _("status"), _("arrived at step"), *processed, last]]
    for label, run in zip(labels, runs, strict=True):
        is_over = run.ending != "running"
        status = _(wording.STATUS[run.status]) if is_over else _("Computing")
        arrival = "–" if run.converged_at is None else f"{run.converged_at:,}"
        processed = [_rows_processed(run)] if has_rows else []
        loss = float(run.loss_at(-1))
        is_rounding = has_rows and loss <= run.objective.zero
        table.append([label, status, arrival, *processed, precise(0 if is_rounding else loss)])
    return table


def _rows_processed(run: ExplainedRun) -> str:
    """Writes how many rows the run processed in all and, if it converged, up to its arrival."""
    rows_seen = run.experiment.rows_processed
    in_all = int(rows_seen(run.steps))
    if run.converged_at is None:
        return f"{in_all:,}"
    text = _("{arrival:,} of {in_all:,}")
    return text.format(arrival=int(rows_seen(run.converged_at)), in_all=in_all)


def comparison_text(labels: Sequence[str], runs: Sequence[ExplainedRun]) -> str:
    """Returns the comparison table as plain text. Labels come last, since they may be long."""
    table = comparison_table(labels, runs)
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)][1:]
    lines = (f"{''.join(map(str.rjust, cells, widths))}  {label}" for label, *cells in table)
    return "\n".join(lines).replace("−", "-")


def fix_text(run: ExplainedRun) -> str:
    """Returns the fix in words and as command-line flags. It is empty for a converged run."""
    if not run.fix:
        return "" if run.status == "converged" else _(sentences.NO_FIX)
    flags = (
        f"--{name.replace('_', '-')} {wording.as_typed(value).replace(' ', '') or SHELL_EMPTY}"
        for name, value in without_none(run.fix).items()
    )
    return f"{describe_fix(run.experiment, run.fix)}: {' '.join(flags)}".replace("−", "-")


def as_json(run: ExplainedRun, with_fix: bool = True) -> dict[str, Any]:
    """Returns the run's results as strict JSON values. `with_fix` also searches for a fix."""
    exact, holdout = run.exact, run.holdout
    data = run.objective.fit.data if run.objective.fit else None
    columns: dict[str, Any] = {"x": data and list(data.x_names), "y": data and data.y_name}
    columns["positive"] = (
        data.y_labels[1] if data and data.y_labels and data.class_count == 2 else None
    )
    is_table = data is not None and run.settings.dataset is None
    return {
        "names": run.names,
        "params": [_finite_or_none(value) for value in run.final],
        "loss": float(run.loss_at(-1)),
        "steps": run.steps,
        "rows": data and data.rows,
        "skipped_rows": data.skipped_rows if data else 0,
        "skipped_lines": list(data.skipped_lines) if data else [],
        "skipped": [each._asdict() for each in data.skipped] if data else [],
        "classes": list(_class_labels(data)) if data and run.experiment.has_classes else None,
        "epoch_loss": run.epoch_loss.tolist(),
        "exact": exact and _exact_as_json(exact),
        "accuracy": run.accuracy,
        "holdout": holdout and _holdout_as_json(holdout),
        "status": run.status,
        "converged_at": run.converged_at,
        "lr_limit": run.lr_limit and _finite_or_none(run.lr_limit),
        "diagnosis": run.diagnosis if with_fix else run.summary,
        "fix": run.fix and without_none(run.fix) if with_fix else None,
        "settings": run.settings.as_used() | (columns if is_table else dict.fromkeys(columns)),
    }


def _exact_as_json(exact: Exact) -> dict[str, Any]:
    return {
        "params": list(map(_finite_or_none, exact.params)),
        "loss": exact.loss,
        "unique": exact.unique,
    }


def _holdout_as_json(holdout: Holdout) -> dict[str, Any]:
    return {
        "rows": holdout.rows,
        "loss": _finite_or_none(holdout.loss),
        "best_step": holdout.best_step,
    }


def _finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
