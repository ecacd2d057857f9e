"""The view: the options for looking at runs, and their parsing. None of them changes a run."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from gdviz.engine import limits
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import Numbers
from gdviz.errors import InputError
from gdviz.explain.notation import Notation
from gdviz.i18n import _
from gdviz.session import annotations, layers
from gdviz.session.annotations import Note, ReferenceCurve
from gdviz.session.catalogue import CATALOGUE

LONGEST_TITLE = 200  # characters
LONGEST_NAME = 80
# Axis limits must be further apart than this share of their size, to be told apart in a plot.
MIN_RELATIVE_SPAN = 1e-12
# The plots whose axis limits the user can set, and the options that hold those limits.
PLOTS_WITH_LIMITS = (
    *("data", "data3d", "surface", "surface3d", "slice", "loss", "convergence", "rate", "ray"),
    *("parameters", "sweep", "coefficients"),
)
LIMIT_OPTIONS = tuple(f"{plot}_limits" for plot in PLOTS_WITH_LIMITS)

PLOTS = {name: entry.title for name, entry in CATALOGUE.items()}
Slot = Literal["data", "surface_tab", "loss", "detail_tab"]
# The four panels, and the plots that each can show.
SLOTS = {
    slot: tuple(name for name, entry in CATALOGUE.items() if entry.slot == slot)
    for slot in get_args(Slot)
}
# For each panel with tabs, the option that says which is open.
TAB_OPTIONS = {
    "data": "data_tab",
    "surface_tab": "surface_tab",
    "loss": "loss_tab",
    "detail_tab": "detail_tab",
}
CAMERA = ("azimuth", "elevation", "zoom")  # the options of the 3-D plot's camera
ANNOTATIONS = ("hide", "notes", "curves")  # the options whose changes can be undone
# The options whose change can call for slow work, which is left to the worker.
SLOW_OPTIONS = (
    *("detail_tab", "sweep_over", "balls", "across", "up", "batch_loss", "time_scale"),
    *("loss_tab", "time_axis", "parameter_symbol"),
)

Index = Annotated[int, Field(ge=0, lt=limits.PARAMETERS)]
# Axis limits: left, right, bottom and top, as the axes are marked. In 3-D those four are the floor's,
# and the lowest and the highest height follow. None is an automatic limit.
Sides = tuple[float | None, ...]


def _parse_limits(value: Any) -> Any:
    """Split text such as "0,10,auto,5" into limits, with None for an automatic one."""
    if isinstance(value, str):
        parts = [part.strip() for part in value.split(",")] if value.strip() else []
        return [None if part in ("", "auto") else part for part in parts]
    return value


def _check_limits(sides: Sides, count: int = 4) -> Sides:
    """Validate axis limits and pad them to this count, or return () if all are automatic."""
    if len(sides) % 2 or len(sides) > count:
        if count > 4:
            raise ValueError(
                _("give a low and a high limit for up to three axes, each a number or auto")
            )
        raise ValueError(_("give left,right or left,right,bottom,top, each a number or auto"))
    for low, high in zip(sides[::2], sides[1::2], strict=True):
        if low is None or high is None:
            continue
        if high - low <= MIN_RELATIVE_SPAN * max(abs(low), abs(high)) + 1e-290:
            raise ValueError(_("each axis must run from a lower number to a higher one"))
    return (*sides, *[None] * count)[:count] if any(side is not None for side in sides) else ()


_Side = Annotated[float, Field(ge=-1e300, le=1e300)]
Limits = Annotated[
    tuple[_Side | None, ...], BeforeValidator(_parse_limits), AfterValidator(_check_limits)
]
Limits3D = Annotated[
    tuple[_Side | None, ...],
    BeforeValidator(_parse_limits),
    AfterValidator(lambda sides: _check_limits(sides, 6)),
]


def axes_key(plot: str, experiment: Experiment) -> Hashable:
    """Return a key that is equal for experiments in which this plot's axes show the same things.

    Axis limits that were set for one such experiment make sense for the others.
    """
    s = experiment.settings
    subject: Hashable = s.function
    if experiment.has_rows:
        subject = experiment.data.name, experiment.data.x_names, experiment.data.y_name
    if plot in ("surface", "surface3d", "slice"):
        return subject, s.scaling, s.degree, s.bias, s.model, experiment.has_classes
    if plot == "data" and experiment.has_classes:
        # Two classes along one feature lie at 0 and 1, just where a line's fit has them.
        return subject, (len(experiment.data.x_names), experiment.data.class_count) != (1, 2)
    return subject, experiment.has_classes


def clean_label(text: str) -> str:
    """Put text on one line, without characters that an SVG or a script's comment cannot hold."""
    unfit = ("Cc", "Cs")
    kept = (" " if unicodedata.category(c) in unfit or c in "\ufffe\uffff" else c for c in text)
    return " ".join("".join(kept).split())


def _parse_names(value: Any) -> Any:
    """Split text into run names at each semicolon that is not escaped by a backslash."""
    if isinstance(value, str):
        return [name.replace("\\;", ";") for name in re.split(r"(?<!\\);", value)]
    return value


def join_names(names: Sequence[str]) -> str:
    """Join run names as the command line takes them, with semicolons between them.

    A name that ends in a backslash gets a space after it, so that it does not escape the separator.
    """
    return "; ".join(re.sub(r"\\$", r"\\ ", name.replace(";", "\\;")) for name in names)


def _no_longer_than(limit: int) -> AfterValidator:
    """A check of a text's length, in which an escaped dollar counts as one character."""

    def check(text: str) -> str:
        if len(text.replace(r"\$", "$")) > limit:
            raise ValueError(_("its text may have up to {limit} characters").format(limit=limit))
        return text

    return AfterValidator(check)


Title = Annotated[str, AfterValidator(clean_label), _no_longer_than(LONGEST_TITLE)]
Name = Annotated[str, AfterValidator(clean_label), _no_longer_than(LONGEST_NAME)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_parse_names)]


@lru_cache(maxsize=256)
def _parse_note(typed: str) -> Note:
    return Note.parse(clean_label(typed))


@lru_cache(maxsize=64)
def _parse_curve(typed: str) -> ReferenceCurve:
    return ReferenceCurve.parse(clean_label(typed))


def _no_more_than(limit: int) -> AfterValidator:
    def check(lines: tuple[str, ...]) -> tuple[str, ...]:
        if len(lines) > limit:
            raise ValueError(_("a figure may have up to {limit}").format(limit=limit))
        return lines

    return AfterValidator(check)


def _as_lines(value: Any) -> Any:
    """Make a list of one text, or of notes or curves as they are typed."""
    if isinstance(value, str):
        return [value] if value.strip() else []
    is_list = isinstance(value, list | tuple)
    return (
        [str(v) if isinstance(v, Note | ReferenceCurve) else v for v in value] if is_list else value
    )


Layers = Annotated[
    tuple[str, ...], BeforeValidator(layers.parse_layers), AfterValidator(layers.check_layers)
]
Notes = Annotated[
    tuple[Annotated[str, AfterValidator(lambda typed: str(_parse_note(typed)))], ...],
    BeforeValidator(_as_lines),
    _no_more_than(annotations.MOST_NOTES),
]
Curves = Annotated[
    tuple[Annotated[str, AfterValidator(lambda typed: str(_parse_curve(typed)))], ...],
    BeforeValidator(_as_lines),
    _no_more_than(annotations.MOST_CURVES),
]


def _parse_slots(value: Any) -> Any:
    return re.findall(r"[^,\s]+", value) if isinstance(value, str) else value


class View(BaseModel):
    """All the options for looking at a study. It is immutable, and is saved with the study.

    A new option also needs a line in files/migrations.py.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    data_tab: Literal[SLOTS["data"]] = "data"  # type: ignore[valid-type, name-defined]
    surface_tab: Literal[SLOTS["surface_tab"]] = "surface"  # type: ignore[valid-type, name-defined]
    detail_tab: Literal[SLOTS["detail_tab"]] = "parameters"  # type: ignore[valid-type, name-defined]
    loss_tab: Literal[SLOTS["loss"]] = "loss"  # type: ignore[valid-type, name-defined]
    convergence_of: Literal["both", "loss", "gradient"] = "both"
    sweep_over: Literal["lr", "l2", "l1", "degree", "rows"] = "lr"
    feature: Index = 0  # on the data plot
    feature_up: Index = 1  # for classes, its second feature
    across: Index = 0  # the parameters on the map; the slice runs along the first
    up: Index = limits.PARAMETERS - 1  # the last or, with a penalty, the second weight
    exact_fit: bool = True
    fan: bool = True  # also draw the fitted lines of earlier steps
    residuals: bool = False
    squares: bool = False  # fit by hand: the line can be dragged, and its errors are drawn
    log_loss: bool = True
    batch_loss: bool = True
    time_axis: Literal["step", "epoch", "rows", "gradients"] = "step"
    time_scale: Literal["auto", "linear", "log"] = "auto"
    gradients: bool = True  # gradient arrows on the map
    step_gradients: bool = False  # an arrow at every step, for what the gradient alone would do
    method_parts: bool = True  # draw how the step is made
    batch_contours: bool = False
    penalty_shape: bool = True  # the contours of the data's loss and of the penalty
    balls: bool = False  # descents from a grid of starts
    # The values at which the slice plot holds the other parameter.
    slices_at: Annotated[Numbers, Field(max_length=limits.COMPARED_RUNS)] = ()
    azimuth: float = Field(default=28.0, ge=-180, le=180)
    elevation: float = Field(default=34.0, ge=0, le=90)
    zoom: float = Field(default=1.0, ge=0.5, le=4)
    data_limits: Limits = ()
    surface_limits: Limits = ()
    slice_limits: Limits = ()
    loss_limits: Limits = ()
    convergence_limits: Limits = ()
    rate_limits: Limits = ()
    parameters_limits: Limits = ()
    ray_limits: Limits = ()
    sweep_limits: Limits = ()
    coefficients_limits: Limits = ()
    data3d_limits: Limits3D = ()
    surface3d_limits: Limits3D = ()
    panels: Annotated[tuple[Slot, ...], BeforeValidator(_parse_slots)] = ()  # none chosen means all
    split: bool = False  # draw each compared run in a plot of its own
    title: Title = ""
    hide: Layers = ()
    notes: Notes = ()  # as they are typed; `parsed_notes` reads them
    curves: Curves = ()
    parameter_symbol: Literal["w", "theta", "beta"] = "w"
    rate_symbol: Literal["words", "eta", "alpha"] = "words"
    loss_symbol: Literal["words", "J", "L"] = "words"

    @field_validator("parameters_limits")
    @classmethod
    def _check_only_time_is_limited(cls, sides: Limits) -> Limits:
        if any(side is not None for side in sides[2:]):
            raise ValueError(_("each parameter has a scale of its own, so give only left,right"))
        return sides

    def change(self, **changes: Any) -> Self:
        """Return a view with these options changed. Raises InputError for a bad value."""
        try:
            return type(self)(**dict(self) | changes)
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ")
            message = _("The view option {name} is wrong: {problem}.")
            raise InputError(message.format(name=first["loc"][0], problem=problem)) from None

    @property
    def notation(self) -> Notation:
        return Notation(self.parameter_symbol, self.rate_symbol, self.loss_symbol)

    @property
    def annotations(self) -> dict[str, Any]:
        """The options that hold what an author has hidden and added."""
        return {name: getattr(self, name) for name in ANNOTATIONS}

    @property
    def parsed_notes(self) -> list[Note]:
        return list(map(_parse_note, self.notes))

    @property
    def parsed_curves(self) -> list[ReferenceCurve]:
        return list(map(_parse_curve, self.curves))

    def without_camera(self) -> tuple[Any, ...]:
        """Return the values of all the options except the 3-D camera and the axis limits."""
        return tuple(
            value for name, value in vars(self).items() if name not in (*CAMERA, *LIMIT_OPTIONS)
        )

    def for_runs(self, kept: Sequence[int]) -> Self:
        """Return the view once only these runs are left. Notes and layers stay with their runs."""
        notes = [
            note if note.run is None else note._replace(run=kept.index(note.run))
            for note in self.parsed_notes
            if note.run is None or note.run in kept
        ]
        return self.change(notes=notes, hide=layers.renumbered(self.hide, kept))

    def for_new_subject(self) -> Self:
        """Reset the options that refer to the old data, its features or its parameters."""
        choices = ("feature", "feature_up", "across", "up", "slices_at")
        names = (*choices, "title", "notes", "curves", *LIMIT_OPTIONS)
        defaults = {name: View.model_fields[name].default for name in names}
        # The new subject has other runs and classes.
        hide = [name for name in self.hide if not layers.NUMBERED.search(name)]
        return self.change(**defaults, hide=hide)

    def pair(self, size: int, prefers_weights: bool = False) -> tuple[int, int]:
        """Return the indices of the two parameters to plot, for a model with `size` parameters.

        They differ if there are at least two. By default they are the first and the last or, with
        `prefers_weights`, the first two.
        """
        across, up = min(self.across, size - 1), min(self.up, size - 1)
        if prefers_weights and self.up == View.model_fields["up"].default:
            up = 0 if across == 1 else 1
        return across, up if up != across else (across + 1) % size
