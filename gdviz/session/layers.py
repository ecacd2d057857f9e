"""The layers of a plot that an author can hide, and the roles of the shapes in each."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from gdviz.engine import limits
from gdviz.i18n import _
from gdviz.session.catalogue import CATALOGUE

BARE = ("heading", "legend", "readout", "grid")
DATA_PLOTS = ("data", "data3d")
CLASS_ROLES = ("data", "held out", "hollow", "density")  # their value is the number of a class
CLASS_SHADING_ROLES = tuple(f"wash {value}" for value in range(limits.CLASSES))
RUN_MARKER_ROLES = ("ball", "off scale", "run name")

# The parts of one step, which mean nothing without the path.
STEP_LAYERS = {
    "start": ("start",),
    "ball": ("ball",),
    "steps": ("steps",),
    "arrowheads": ("arrowhead",),
    "gradient": ("gradient", "gradient now"),
    "step-gradients": ("step gradient",),
    "batch": (
        "batch",
        "batch gradient",
        "batch curve",
        "batch point",
        "batch loss",
        "batches off scale",
    ),
    "batch-contours": ("batch contour",),
    "used-gradient": ("used gradient",),
    "tangent": ("tangent", "slope"),
    "secant": ("secant",),
    "step": ("step",),
    "velocity": ("velocity", "last step"),
    "gradient-part": ("gradient's part",),
    "look-ahead": ("look-ahead",),
    "quadratic": ("local quadratic", "centre of local quadratic", "to the centre", "kind"),
    "estimate": ("estimate", "centre of estimate"),
    "trials": ("trial", "far trial", "order", "ray"),
}
# A role's own layer is the first that has it.
LAYERS = {
    "heading": ("title",),
    "legend": ("legend",),
    "readout": ("readout", "slope", "accuracy"),
    "grid": ("grid",),
    "axes": ("axis", *(f"{axis} {part}" for axis in "xyz" for part in ("tick", "label")), "zero"),
    "remarks": ("remark", "kind", "enlarged"),
    "loss": ("loss",),
    "names": ("run name", "panel name", "weight name"),
    **STEP_LAYERS,
    "path": (
        *("path", "loss", "shadow", "plumb line", "excursion", "enlarged", *RUN_MARKER_ROLES),
        *(role for roles in STEP_LAYERS.values() for role in roles),
    ),
    "later-steps": ("later steps",),  # not shapes of their own: the faint part of any line
    "edge-optimum": ("edge best",),
    "equally-good": ("equally good",),
    "optimum": ("exact", "edge best", "equally good"),
    "saddle": ("saddle",),
    "contour-labels": ("contour label",),
    "contours": ("contour", "contour label", "floor contours"),
    "shading": ("shading", *CLASS_SHADING_ROLES),
    "mesh": ("mesh lines",),
    "creases": ("crease",),
    "undefined": ("undefined",),
    "penalty": ("penalty",),
    "data-contours": ("data contour", "outer data contour"),
    "no-penalty": ("free fit",),
    "balls": ("dropped", "settled", "unsettled"),
    "curve": ("curve",),
    "slices": ("held curve",),
    "reference": ("reference",),
    "points": ("data", "density", "rows off scale"),
    "held-out": ("held out", "held-out ball", "hollow", "held out off scale"),
    "fit": ("fit", "mesh lines", *RUN_MARKER_ROLES),
    "earlier": ("earlier fit",),
    "residuals": ("residuals",),
    "squares": ("square",),
    "predictions": ("predictions",),
    "misclassified": ("mistakes", "inside of mistakes"),
    "training": ("training",),
    "best": ("best step", "best value"),
    "floor": ("rounding floor",),
    "rate": ("set",),
    "searched-rate": ("searched",),
    "effective-rates": ("effective", "effective now"),
    "rate-changes": ("change",),
    "armijo": ("armijo",),
    "acceptable": ("acceptable", "acceptable on axis"),
    "accepted": ("accepted", "drop"),
    "limit": ("limit",),
    "diverges": ("diverges",),
    "this-run": ("in use",),
    "weights": ("weight", "weight name", "zero from"),
    "zeros": ("zero from",),
}
NUMBERED = re.compile(r"(run|class)([1-9]\d?)")  # one compared run or one class, counted from 1


class HiddenLayers(NamedTuple):
    """What is left out of one plot."""

    roles: frozenset[str] = frozenset()
    runs: frozenset[int] = frozenset()
    classes: frozenset[int] = frozenset()

    def covers(self, role: str, run: int | None = None, value: float | None = None) -> bool:
        """Whether a shape with this role, run and value is hidden."""
        return (
            role in self.roles
            or run in self.runs
            or (value in self.classes and role in CLASS_ROLES)
        )


def parse_layers(value: Any) -> Any:
    """Split text such as "grid, loss:legend" into names, with the usual spelling."""
    if not isinstance(value, str | list | tuple):
        return value
    names = (value if isinstance(value, str) else ",".join(map(str, value))).split(",")
    spelled = (re.sub(r"[ _]+", "-", re.sub(r"\s*:\s*", ":", name.strip())) for name in names)
    return list(dict.fromkeys(name.lower() for name in spelled if name))


def check_layers(names: tuple[str, ...]) -> tuple[str, ...]:
    """Raise ValueError, with the list of layers, unless each name is LAYER or PLOT:LAYER."""
    for name in names:
        plot, _colon, layer = name.rpartition(":")
        if not (layer in LAYERS or NUMBERED.fullmatch(layer)) or (plot and plot not in CATALOGUE):
            message = _(
                "there is no layer called {name}. Give some of: {layers}. "
                "To hide one in a single plot, put the view first, as in loss:grid"
            )
            listed = ", ".join([*sorted(LAYERS), "run1", "class1"])
            raise ValueError(message.format(name=repr(name[:60]), layers=listed))
    return names


def _roles_in(layer: str, plot: str) -> tuple[str, ...]:
    """The roles of a layer in this plot."""
    # A run is a fit among the data and a path elsewhere. The two layers share its ball and name.
    if layer == ("path" if plot in DATA_PLOTS else "fit"):
        return ()
    if (plot, layer) == ("loss", "training"):
        return "path", "steps", *RUN_MARKER_ROLES
    return LAYERS.get(layer, ())


@lru_cache(maxsize=256)
def hidden_in(plot: str, names: tuple[str, ...]) -> HiddenLayers:
    """What these names of layers hide in the named plot."""
    layers = [name.rpartition(":")[2] for name in names if name.rpartition(":")[0] in ("", plot)]
    numbered = [found.groups() for found in map(NUMBERED.fullmatch, layers) if found]
    return HiddenLayers(
        frozenset(role for layer in layers for role in _roles_in(layer, plot)),
        frozenset(int(number) - 1 for kind, number in numbered if kind == "run"),
        frozenset(int(number) - 1 for kind, number in numbered if kind == "class"),
    )


def renumbered(names: tuple[str, ...], kept: Sequence[int]) -> tuple[str, ...]:
    """The hidden layers once only these runs are left, each of which keeps its own."""
    result = []
    for name in names:
        plot, colon, layer = name.rpartition(":")
        if (run := run_of(layer)) is None:
            result.append(name)
        elif run in kept:
            result.append(f"{plot}{colon}run{kept.index(run) + 1}")
    return tuple(result)


def run_of(layer: str) -> int | None:
    """The index of the run that a layer such as "run2" names, or None for any other layer."""
    found = NUMBERED.fullmatch(layer)
    return int(found[2]) - 1 if found and found[1] == "run" else None


def toggled(names: tuple[str, ...], plot: str, role: str, value: float | None) -> tuple[str, ...]:
    """The hidden layers after a click on a plot's key, which hides its role or shows it again."""
    if value is not None and role in CLASS_ROLES:
        layer = f"class{value + 1:.0f}"
    else:
        layer = next(layer for layer in LAYERS if role in _roles_in(layer, plot))
    return _toggled(names, plot, layer, role, value)


def with_layer_toggled(names: tuple[str, ...], plot: str, layer: str) -> tuple[str, ...]:
    """The hidden layers, with this one hidden in the plot or, if it was, shown again."""
    return _toggled(names, plot, layer, LAYERS[layer][0], None)


def _toggled(
    names: tuple[str, ...], plot: str, layer: str, role: str, value: float | None
) -> tuple[str, ...]:
    """Drop each name that hides the role, even one for all plots. If none does, add the layer."""
    others = tuple(name for name in names if not hidden_in(plot, (name,)).covers(role, None, value))
    return others if others != names else (*names, f"{plot}:{layer}")
