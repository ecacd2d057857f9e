"""Axis limits: how they are written, and for how long they mean the same."""

from collections.abc import Hashable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from gdviz.engine.experiment.experiment import Experiment
from gdviz.i18n import _

# The plots that take limits.
LIMITED = ("data", "surface", "slice", "loss", "convergence", "rate", "parameters")
# Left, right, bottom and top, as the axes are marked. None leaves a side to the plot.
Sides = tuple[float | None, ...]


def _read(value: Any) -> Any:
    if isinstance(value, str):
        parts = [part.strip() for part in value.split(",")] if value.strip() else []
        return [None if part in ("", "auto") else part for part in parts]
    return value


def _checked(sides: Sides) -> Sides:
    if len(sides) not in (0, 2, 4):
        raise ValueError(_("give left,right or left,right,bottom,top, each a number or auto"))
    for low, high in zip(sides[::2], sides[1::2], strict=True):
        if low is None or high is None:
            continue
        if high - low <= 1e-12 * max(abs(low), abs(high)) + 1e-290:
            raise ValueError(_("each axis must run from a lower number to a higher one"))
    return (*sides, None, None)[:4] if any(side is not None for side in sides) else ()


_Side = Annotated[float, Field(ge=-1e300, le=1e300)]
Limits = Annotated[tuple[_Side | None, ...], BeforeValidator(_read), AfterValidator(_checked)]


def meaning(plot: str, experiment: Experiment) -> Hashable:
    """Equal for experiments in which the numbers along the plot's axes stand for the same."""
    s = experiment.settings
    subject: Hashable = s.function
    if experiment.has_rows:
        subject = experiment.data.name, experiment.data.x_names, experiment.data.y_name
    if plot in ("surface", "slice"):
        return subject, s.scaling, s.degree, s.bias, s.model, experiment.has_classes
    return subject, experiment.has_classes
