"""An author's notes and reference curves, and the line of text that each is typed and saved as."""

import math
import re
from typing import NamedTuple

import numpy as np

from gdviz.engine.formulas.parser import parse_function
from gdviz.engine.formulas.tokens import FUNCTIONS
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.numerics import Array
from gdviz.explain.maths import latex, markup
from gdviz.explain.wording import as_typed
from gdviz.i18n import _
from gdviz.session.catalogue import CATALOGUE

MOST_NOTES, MOST_CURVES = 50, 8
LONGEST_TEXT = 200  # characters
FURTHEST_LABEL = 5000  # points from its anchor
TRUE_CURVE = "true"  # in place of a formula: the curve that generated data came from
# The plots with axes, those that draw a run step by step, and those that can show a curve.
PLOTS_WITH_NOTES = tuple(name for name in CATALOGUE if name not in ("step", "normal", "table"))
PLOTS_WITH_STEPS = ("surface", "surface3d", "slice", "loss", "convergence", "rate", "parameters")
PLOTS_WITH_CURVES = ("data", "slice", "surface", "loss", "convergence", "rate", "ray")

_PLOT = r"\s*(?:(?P<plot>[a-z]\w*)\s*:\s*)??"
NOTE = re.compile(
    _PLOT + r"(?:run(?P<run>[1-9])\s*:\s*)?"
    r"(?:@\s*(?P<step>[0-9]{1,9})|(?P<place>[^:~,]+,[^:~]+))\s*"
    r"(?:~(?P<offset>[^:,]+,[^:,]+))?:(?P<text>.*)"
)
# A formula with a number in it and no variable.
CONSTANT = re.compile(
    rf"(?=.*(?:\d|pi|π|e))(?:y\s*=)?(?:(?:{'|'.join(FUNCTIONS)})\(|[-−+*/^(),\d.\s]|pi|π|e)+"
)


class Note(NamedTuple):
    """A label with a leader, which points at a place or at one step of a run."""

    text: str
    plot: str = ""  # empty until the figure's plots are known
    place: tuple[float, ...] = ()  # in the plot's own units; a third number is a parameter's lane
    step: int | None = None
    run: int | None = None  # counted from 0; None is the current run, or every panel of a split
    offset: tuple[float, ...] = ()  # of the label, in points right and up; () lets gdviz choose

    @classmethod
    def parse(cls, typed: str) -> "Note":
        """Read "[VIEW:][runK:]X,Y[~DX,DY]:TEXT", or the same with @STEP in place of X,Y."""
        wrong = ValueError(
            _("write X,Y:TEXT or @STEP:TEXT, as in loss:@12:here; got {value}").format(
                value=repr(typed[:60])
            )
        )
        if not (found := NOTE.fullmatch(typed)):
            raise wrong
        try:
            place, offset = _numbers(found["place"]), _numbers(found["offset"])
        except ValueError:
            raise wrong from None
        step = None if found["step"] is None else int(found["step"])
        run = None if found["run"] is None else int(found["run"]) - 1
        note = cls(found["text"].strip(), found["plot"] or "", place, step, run, offset)
        most_numbers = 3 if note.plot in ("", "parameters") else 2
        is_far = max(map(abs, offset), default=0) > FURTHEST_LABEL
        if not note.text or len(place) > most_numbers or is_far:
            raise wrong
        _check(note.plot, PLOTS_WITH_NOTES, note.text)
        if step is not None and note.plot and note.plot not in PLOTS_WITH_STEPS:
            message = _("the {view} view does not show steps, so give the note a place, as X,Y")
            raise ValueError(message.format(view=note.plot))
        return note

    @property
    def able_plots(self) -> tuple[str, ...]:
        """The plots that could draw this note."""
        if len(self.place) > 2:
            return ("parameters",)
        return PLOTS_WITH_NOTES if self.step is None else PLOTS_WITH_STEPS

    def __str__(self) -> str:
        target = _joined(self.place) if self.step is None else f"@{self.step}"
        target += f"~{_joined(self.offset)}" if self.offset else ""
        run = "" if self.run is None else f"run{self.run + 1}"
        return ":".join(filter(None, [self.plot, run, target, self.text]))


class ReferenceCurve(NamedTuple):
    """A curve that is drawn for comparison."""

    source: str  # a formula in one variable, or TRUE_CURVE
    plot: str = ""  # empty until the figure's plots are known
    label: str = ""  # in place of its formula

    @classmethod
    def parse(cls, typed: str) -> "ReferenceCurve":
        """Read "[VIEW:]FORMULA[:LABEL]"."""
        plot, colon, rest = (part.strip() for part in typed.partition(":"))
        if not (colon and plot in CATALOGUE):
            plot, rest = "", typed
        source, _colon, label = (part.strip() for part in rest.partition(":"))
        curve = cls(TRUE_CURVE if source.lower() == TRUE_CURVE else source, plot, label)
        _check(plot, curve.able_plots, label)
        if not curve.is_true and len(curve.formula.variables) > 1:
            message = _("a curve is a formula in one variable, and {formula} has {names}")
            names = ", ".join(variable.symbol for variable in curve.formula.variables)
            raise ValueError(message.format(formula=source, names=names))
        return curve

    @property
    def is_true(self) -> bool:
        return self.source == TRUE_CURVE

    @property
    def able_plots(self) -> tuple[str, ...]:
        """The plots that could draw this curve."""
        return ("data",) if self.is_true else PLOTS_WITH_CURVES

    @property
    def name(self) -> str:
        """What to call it, as marked text: its author's label, or else its formula."""
        if self.label:
            return markup.from_author(self.label)
        if self.is_true:
            return _("true curve")
        return self.source if self.is_constant else latex.right_side(self.formula)

    @property
    def is_constant(self) -> bool:
        return bool(CONSTANT.fullmatch(self.source))

    @property
    def formula(self) -> Formula:
        """The parsed formula. A constant is read as a function of x."""
        constant = self.source.rpartition("=")[2]
        return parse_function(f"({constant}) + 0*x" if self.is_constant else self.source)

    def at(self, xs: Array) -> Array:
        """The formula's values, with NaN where it has none."""
        with np.errstate(all="ignore"):
            values = np.broadcast_to(self.formula.at(xs), xs.shape)
        return np.where(np.isfinite(values), values, np.nan)

    def __str__(self) -> str:
        return ":".join(filter(None, [self.plot, self.source, self.label]))


def _numbers(text: str | None) -> tuple[float, ...]:
    values = tuple(float(part.replace("−", "-")) for part in text.split(",")) if text else ()
    if not all(map(math.isfinite, values)):
        raise ValueError(text)
    return values


def _joined(values: tuple[float, ...]) -> str:
    return ",".join(as_typed(float(value)) for value in values)


def _check(plot: str, allowed: tuple[str, ...], text: str) -> None:
    """Raise ValueError if this plot is not one of those allowed, or the text is too long."""
    if plot and plot not in allowed:
        message = _("it cannot go on {view}; give one of: {views}")
        raise ValueError(message.format(view=plot, views=", ".join(allowed)))
    if len(text) > LONGEST_TEXT:
        raise ValueError(_("its text may have up to {limit} characters").format(limit=LONGEST_TEXT))
