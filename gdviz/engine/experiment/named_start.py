"""Reads and writes a start that is given by the names of its parameters, as in Vm=200,K=0.05."""

from collections.abc import Mapping
from typing import Any

from gdviz.engine.experiment.experiment import Experiment
from gdviz.errors import InputError
from gdviz.i18n import _


def is_named(init: Any) -> bool:
    """Whether a start is given by name: as a mapping, or as text with an = in it."""
    return isinstance(init, Mapping) or (isinstance(init, str) and "=" in init)


def values_in_order(experiment: Experiment, init: str | Mapping[Any, Any]) -> list[Any]:
    """The values of a named start, in the order of the experiment's parameters."""
    if isinstance(init, str):
        pairs = [part.rpartition("=")[::2] for part in init.split(",") if part.strip()]
    else:
        pairs = list(init.items())
    indices = _indices_by_name(experiment)
    values = {indices.get(str(name).strip(), -1): value for name, value in pairs}
    if len(pairs) != experiment.size or values.keys() != set(range(experiment.size)):
        message = _("A start by name needs each of {names} once; got {given}.")
        given = ", ".join(str(name).strip() or "?" for name, _value in pairs)
        raise InputError(message.format(names=", ".join(experiment.names), given=given[:200]))
    return [values[index] for index in range(experiment.size)]


def _indices_by_name(experiment: Experiment) -> dict[str, int]:
    """Map each parameter's name, and the symbol that the window shows for it, to its index."""
    symbols = ["w", "b"] if experiment.size == 2 and experiment.settings.bias else []
    if experiment.formula:
        symbols = [variable.symbol for variable in experiment.formula.variables]
    return {
        name: index for names in (symbols, experiment.names) for index, name in enumerate(names)
    }


def format_start(experiment: Experiment, init: Any = None) -> Any:
    """Format a start as a user should give it, which for a typed model is by name.

    `init` defaults to the experiment's own start. Any other kind of start is returned unchanged.
    """
    init = experiment.settings.init if init is None else init
    if not experiment.settings.model or init == "random":
        return init
    numbers = (repr(float(value)).removesuffix(".0") for value in init)
    return ",".join(map("=".join, zip(experiment.names, numbers, strict=True)))


def refuse_doubtful_order(experiment: Experiment) -> None:
    """Refuse a typed model's start that has no names, if another order could have been meant."""
    formula, init = experiment.formula, experiment.settings.init
    if formula and not formula.is_order_plain and init != "random" and len(set(init)) > 1:
        message = _(
            "The order of this start is in doubt, so name its values. "
            "In the order {names} it would be: --init {named}"
        )
        raise InputError(
            message.format(names=", ".join(experiment.names), named=format_start(experiment))
        )
