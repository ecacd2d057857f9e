"""From whatever a loop recorded (lists, arrays, tensors, a table or its file) to a history."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gdviz.advice.check.finding import CheckRequest
from gdviz.advice.check.history import History
from gdviz.engine import limits
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.numerics import Array
from gdviz.errors import InputError
from gdviz.explain import wording
from gdviz.files import saved
from gdviz.files.opening import COUNTER, Source, open_document
from gdviz.files.tables import ReadOptions, read_table
from gdviz.i18n import _
from gdviz.session.study import Document

_PRINTED = re.compile(rb"(?:\s*+[\[(][-+\d\s.,einfa]++[\])]){2,}+\s*+")

_MEASURE = re.compile(r"(\w+[ _])?(loss|cost|mse|error|accuracy|acc)|j|value|lr|batch", re.I)


class RawHistory(NamedTuple):
    """All the columns that were recorded, with their names if they have any."""

    values: Array
    names: tuple[str, ...] = ()


def read_recorded(source: Any) -> RawHistory:
    if isinstance(source, str | os.PathLike):
        table = read_table(_without_brackets(Path(source)), ReadOptions(), Path(source).name)
        for column in table.numbers.values():
            if column.doubt:
                raise InputError(column.doubt)
        values = np.column_stack([column.values for column in table.numbers.values()])
        return RawHistory(values, tuple(table.names[index] for index in table.numbers))
    try:
        return _in_memory(source)
    except (TypeError, ValueError, OverflowError) as error:
        message = _("A history needs a row of numbers for each step, all of one length: {problem}")
        raise InputError(message.format(problem=error)) from None


def _without_brackets(path: Path) -> Path | bytes:
    """Rows as print() writes them, [0.1 0.2] or (0.1, 0.2), become plain lines of numbers."""
    with suppress(OSError):  # the table's reader says what is wrong with the file
        if path.is_file() and path.stat().st_size <= limits.TABLE_BYTES:
            content = path.read_bytes()
            if _PRINTED.fullmatch(content):
                rows = re.findall(rb"[\[(](.*?)[\])]", content.replace(b",", b" "), re.S)
                return b"\n".join(b"\t".join(map(_spelt_out, row.split())) for row in rows)
    return path


def _spelt_out(number: bytes) -> bytes:
    """NumPy prints 1.0 as "1."."""
    return number + b"0" if number.endswith(b".") else number


def _in_memory(source: Any) -> RawHistory:
    if hasattr(source, "columns"):
        source = {name: source[name].to_numpy() for name in source.columns}
    if not isinstance(source, Mapping):
        source = source if hasattr(source, "shape") else list(source)
        if not (isinstance(source, list) and source and isinstance(source[0], Mapping)):
            return RawHistory(_rows(source))
        source = {name: [row.get(name) for row in source] for name in source[0]}
    blocks = {str(name): _rows(column) for name, column in source.items()}
    names = tuple(name for name, block in blocks.items() for _column in block.T)
    return RawHistory(np.hstack(list(blocks.values())), names)


def _rows(source: Any) -> Array:
    if isinstance(source, np.ndarray) and source.dtype != object and source.size:
        return source.astype(float).reshape(len(source), -1)
    rows = [_flat(row) for row in source]
    return np.array(rows, dtype=float) if rows else np.zeros((0, 1))


def _flat(row: Any) -> list[Any]:
    """The numbers of one step, however they are nested. tolist also takes a tensor that needs grad."""
    row = row.tolist() if hasattr(row, "tolist") else row
    if isinstance(row, list | tuple):
        return [number for part in row for number in _flat(part)]
    return [row]


def history_of(recorded: RawHistory, experiment: Experiment) -> History:
    """The columns that are this experiment's parameters."""
    values, counters = _without_named_extras(recorded, experiment.names)
    size = experiment.size
    if not recorded.names and values.shape[1] != size == len(values):  # a list for each parameter
        values = values.T
    if len(values) < 2:
        message = _(
            "A history needs at least two rows, the start and a step; this has {count}. Record the"
            " parameters inside the loop."
        )
        raise InputError(message.format(count=len(values)))
    if values.shape[1] > size and _counts(values[:, 0]):
        values, counters = values[:, 1:], [*counters, values[:, 0]]
    if values.shape[1] == size + 1 and _ends_with_the_loss(values, experiment):
        values = values[:, :-1]
    if values.shape[1] != size:
        raise _wrong_width(values.shape[1], experiment)
    history = History(values, _spacing(counters))
    if (steps := (len(values) - 1) * history.every) > limits.most_steps(size):
        message = _("The history covers {steps:,} steps; the limit for this model is {limit:,}.")
        raise InputError(message.format(steps=steps, limit=limits.most_steps(size)))
    if not len(history.usable):
        raise InputError(
            _(
                "The history's first row overflows or is not a number. Record the start before the"
                " loop, and a copy of the parameters at each step."
            )
        )
    return history


def _without_named_extras(recorded: RawHistory, parameters: list[str]) -> tuple[Array, list[Array]]:
    """The other columns, and those that count steps or epochs."""
    values, names = recorded
    extras = [
        index
        for index, name in enumerate(names)
        if (COUNTER.fullmatch(name) or _MEASURE.fullmatch(name))
        and (name not in parameters or f"{name} (weight)" in names)
    ]
    counters = [values[:, index] for index in extras if COUNTER.fullmatch(names[index])]
    return np.delete(values, extras, axis=1), counters


def _counts(column: Array) -> bool:
    is_whole = np.isfinite(column).all() and (column == column.round()).all()
    return bool(is_whole and (np.diff(column) > 0).all())


def _spacing(counters: list[Array]) -> int:
    """An epoch's number may stand in many rows, and a step's may begin again in each epoch."""
    gaps = next((np.diff(column) for column in counters if _counts(column)), np.ones(1))
    if (gaps != gaps[0]).any():
        message = _(
            "The history's rows are from {low:g} to {high:g} steps apart. Record them evenly."
        )
        raise InputError(message.format(low=gaps.min(), high=gaps.max()))
    return int(gaps[0])


def _ends_with_the_loss(values: Array, experiment: Experiment) -> bool:
    """Whether the last column follows the loss of its own row, or of the row before."""
    params, last = values[:6, :-1], values[1:6, -1]
    with np.errstate(all="ignore"):
        for points in (params, np.roll(params, -1, axis=1)):
            loss = experiment.objective.value(points)
            for own in (loss[1:], loss[:-1]):
                multiples = (factor * own for factor in (0.5, 1, 2))
                if any(np.allclose(last, each, rtol=0.01, atol=1e-4) for each in multiples):
                    return True
    return False


def _wrong_width(width: int, experiment: Experiment) -> InputError:
    message = _("Each row of the history has {width} numbers, but the model has {size}: {names}.")
    if width < experiment.size:
        advice = _("Record every parameter, or turn the bias off (--no-bias, bias=False).")
    else:
        advice = _("Record only the parameters, or name all the features (--x) and the degree.")
    names = wording.listed(wording.symbols(experiment))
    return InputError(f"{message.format(width=width, size=experiment.size, names=names)} {advice}")


def open_check_request(
    history: Any, data: Source, options: Mapping[str, Any]
) -> tuple[CheckRequest, Document]:
    """gdviz chooses no rate or scaling here: what is left out is plain, or read off the history."""
    given = configure.without_none(options)
    if "compare" in given:
        raise InputError(_("A history is checked against one run, so it does not go with compare."))
    recorded = read_recorded(history)
    is_saved = isinstance(data, str | os.PathLike) and Path(data).suffix.lower() == saved.SUFFIX
    document = open_document(data, given if is_saved else {"lr": 1.0, "epochs": 1} | given)
    experiment = document.study.current
    if experiment.has_rows and experiment.settings.bias and "bias" not in given:
        has_ones = (experiment.data.x == 1).all(axis=0).any()
        if has_ones:  # the learner's X holds the bias's column already
            experiment = configure.change(experiment, bias=False)
    if experiment.has_rows and not experiment.shape[0]:
        raise InputError(_("There are no rows of data to check the history against."))
    if experiment.svrg_interval:
        raise InputError(_("A history cannot be checked against SVRG. Set svrg to 0."))
    knows_rate, knows_loss = (is_saved or name in given for name in ("lr", "loss"))
    return CheckRequest(
        history_of(recorded, experiment), experiment, knows_rate, knows_loss
    ), document
