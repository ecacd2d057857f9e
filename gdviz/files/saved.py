"""Saves and loads experiments as versioned JSON: the settings, the view and the data itself."""

import base64
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    ValidationError,
)

from gdviz.engine import limits
from gdviz.engine.data.dataset import Dataset, Skipped
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import SPECS
from gdviz.engine.numerics import Array
from gdviz.errors import InputError
from gdviz.files.atomic import atomic_write
from gdviz.files.migrations import (
    VERSION,
    complete_settings,
    complete_view,
    keep_model_meaning,
    migrate,
)
from gdviz.i18n import _
from gdviz.progress import checkpoint
from gdviz.session.study import Document, Study
from gdviz.session.view import Name, View

SUFFIX = ".gdviz"
FORMAT = "gdviz experiment"
MOST_PLAIN_NUMBERS = 5000  # a data set with more is saved in base64, and not as readable numbers
NUMBERS_PER_PIECE = 65536  # in each base64 string of a column


class _Schema(BaseModel):
    """The base of the file's schema, which refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class _Column(_Schema):
    """A column of data, as plain `values` in a small table and as `packed` text in a large one."""

    name: str
    values: list[float] = Field(default=[], max_length=limits.ROWS)
    packed: list[str] = []  # base64 pieces of little-endian 64-bit floats


class _Data(_Schema):
    """A data set, with a record of the rows that were skipped when it was read."""

    name: str
    rows: NonNegativeInt
    skipped_rows: NonNegativeInt
    skipped_lines: tuple[int, ...]
    x: list[_Column] = Field(min_length=1, max_length=limits.PARAMETERS)
    y: _Column
    y_labels: Annotated[tuple[str, ...], Field(min_length=2, max_length=limits.CLASSES)] | None = (
        None
    )
    skipped: tuple[Skipped, ...] = ()


class _Run(_Schema):
    """One experiment of the study. `chosen` names the settings that were left to gdviz."""

    settings: dict[str, Any]
    data: NonNegativeInt | None  # its place in the file's list
    name: Name = ""
    chosen: list[Literal[tuple(SPECS)]] = []  # type: ignore[valid-type]
    factors: tuple[PositiveFloat, ...] | None = None  # of a standardised typed model's parameters


class _File(_Schema):
    """The whole file, once it has been migrated to the current version."""

    format: str
    version: int = Field(ge=VERSION, le=VERSION)
    runs: list[_Run] = Field(min_length=1, max_length=limits.COMPARED_RUNS)
    focus: NonNegativeInt
    playhead: int = Field(ge=0, le=2**53)
    view: Annotated[View, BeforeValidator(complete_view)]
    data: list[_Data] = Field(max_length=limits.COMPARED_RUNS)


def save(path: Path, document: Document) -> None:
    """Write the document, all or nothing. A data set that runs share is stored once."""
    # Any other name would be taken for a table and could replace one, even through a link.
    if {path.suffix.lower(), Path(os.path.realpath(path)).suffix.lower()} != {SUFFIX}:
        raise InputError(_("The name to save under must end in {suffix}.").format(suffix=SUFFIX))
    with (
        atomic_write(path) as (draft,),
        draft.open("w", encoding="utf-8", errors="replace") as file,
    ):
        experiments = document.study.experiments
        tables = {e.data_key: e.data for e in experiments if e.has_rows}
        runs = [
            {
                "settings": e.settings.as_used(),
                "data": list(tables).index(e.data_key) if e.has_rows else None,
                "name": name,
                "chosen": sorted(e.chosen),
                "factors": e.factors,
            }
            for e, name in zip(experiments, document.study.names, strict=True)
        ]
        content = {
            "format": FORMAT,
            "version": VERSION,
            "runs": runs,
            "focus": document.study.focus,
            "playhead": document.playhead or 0,
            "view": document.view.model_dump(),
            "data": [_data_as_json(data) for data in tables.values()],
        }
        json.dump(content, file, indent=1, ensure_ascii=False)


def _data_as_json(data: Dataset) -> dict[str, Any]:
    """The data set as JSON values, in the form of `_Data`."""

    def column(name: str, values: Array) -> dict[str, Any]:
        checkpoint()
        if data.x.size + data.rows <= MOST_PLAIN_NUMBERS:
            return {"name": name, "values": values.tolist()}
        pieces = (
            values[i : i + NUMBERS_PER_PIECE] for i in range(0, len(values), NUMBERS_PER_PIECE)
        )
        packed = [base64.b64encode(piece.astype("<f8").tobytes()).decode() for piece in pieces]
        return {"name": name, "packed": packed}

    return {
        "name": data.name,
        "rows": data.rows,
        "skipped_rows": data.skipped_rows,
        "skipped_lines": data.skipped_lines,
        "skipped": [each._asdict() for each in data.skipped],
        "x": [column(name, values) for name, values in zip(data.x_names, data.x.T, strict=True)],
        "y": column(data.y_name, data.y),
        "y_labels": data.y_labels,
    }


def load(path: Path) -> Document:
    """Read a saved document of this or any older version. A bad file raises InputError."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        message = _("Cannot read {path}: {reason}.")
        raise InputError(message.format(path=path, reason=error.strerror)) from None
    except (ValueError, RecursionError) as error:
        raise _damaged_error(path, error) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(_("{name} is not a gdviz experiment.").format(name=path.name))
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        message = _(
            "{name} was saved by a newer gdviz (format version {version}). Update gdviz to open it."
        )
        raise InputError(message.format(name=path.name, version=version))
    try:
        file = _File.model_validate(migrate(content))
        tables = [_read_data(data) for data in file.data]
        experiments = tuple(_read_run(run, tables) for run in file.runs)
        focus = range(len(experiments))[file.focus]  # an IndexError if there is no such run
        study = Study(experiments, focus)
        names = [run.name for run in file.runs]
        return Document(study.named(names), file.view, file.playhead)
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged_error(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (ValueError, IndexError) as error:
        raise _damaged_error(path, error) from None


def _read_run(run: _Run, tables: list[Dataset]) -> Experiment:
    """Restore a saved experiment. `tables` are the file's data sets."""
    table = None if run.data is None else tables[run.data]
    settings = run.settings
    if table is not None and run.factors is None:
        settings = keep_model_meaning(settings, table.x_names)
    experiment = configure.restore(table, complete_settings(settings), run.chosen)
    if not run.factors or run.factors == experiment.factors:
        return experiment
    if len(run.factors) != len(experiment.factors):
        raise ValueError("factors")
    return replace(experiment, saved_factors=run.factors)


def _damaged_error(path: Path, problem: object) -> InputError:
    message = _("{name} is damaged or cannot be used here: {problem}")
    return InputError(message.format(name=path.name, problem=problem))


def _read_data(data: _Data) -> Dataset:
    def values(column: _Column) -> Array:
        checkpoint()
        pieces = [np.frombuffer(base64.b64decode(p, validate=True), "<f8") for p in column.packed]
        return np.concatenate([column.values, *pieces]).reshape(data.rows)

    x, names = np.column_stack([values(c) for c in data.x]), tuple(c.name for c in data.x)
    skipped = data.skipped
    if data.skipped_rows and not skipped:  # older files skipped rows for this reason only
        skipped = (Skipped("missing", data.skipped_rows, data.skipped_lines),)
    y, classes = values(data.y), len(data.y_labels or ())
    if classes > 2 and not np.isin(y, range(classes)).all():
        raise ValueError("y_labels")
    return Dataset(x, y, names, data.y.name, data.name, skipped, data.y_labels)
