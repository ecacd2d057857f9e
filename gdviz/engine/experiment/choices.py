"""The parts of the engine that settings choose among, and the constants that each part has.

A part is an optimiser, a line search, a schedule or a loss. Its constants, such as the momentum,
are settings too.
"""

from collections.abc import Mapping
from typing import Any

from gdviz.engine import optimizers
from gdviz.engine.declarations import Constant, Family
from gdviz.engine.line_search import LINE_SEARCHES
from gdviz.engine.losses import LOSSES
from gdviz.engine.schedules import DECAY, SCHEDULES
from gdviz.engine.second_order import CURVATURE_RULES
from gdviz.engine.transforms import TRANSFORMS

OPTIMIZERS = optimizers.OPTIMIZERS | CURVATURE_RULES
# For each setting that chooses a part, the parts by name.
PARTS: dict[str, Mapping[str, Any]] = {
    "optimizer": OPTIMIZERS,
    "line_search": LINE_SEARCHES,
    "schedule": SCHEDULES,
    "loss": LOSSES,
}
# The optimisers that take a line search, each with its default.
DEFAULT_LINE_SEARCH = {"sgd": "none"} | {
    name: rule.search for name, rule in CURVATURE_RULES.items() if rule.search
}


# The names of the optimisers that use no curvature.
FIRST_ORDER = tuple(
    name for name, rule in OPTIMIZERS.items() if rule.family is not Family.CURVATURE
)
# The constants that switch a transform on, each with its transform.
TRANSFORM_CONSTANTS = {
    kind.switch: kind for kind in TRANSFORMS.values() if isinstance(kind.switch, Constant)
}
TRANSFORM_SETTINGS = tuple(constant.name for constant in TRANSFORM_CONSTANTS)
USING_THE_HESSIAN = tuple(name for name, rule in OPTIMIZERS.items() if rule.uses_hessian)


def constants_of(setting: str) -> dict[Constant, dict[str, Any]]:
    """Collect the constants of all the parts that a setting chooses among.

    Each constant maps to {name of a part that has it: its default in that part}.
    """
    found: dict[Constant, dict[str, Any]] = {}
    for key, part in PARTS.get(setting, {}).items():
        for constant, default in part.constants.items():
            found.setdefault(constant, {})[key] = default
    return found


# The names of the constants of all the parts.
CONSTANTS = tuple(constant.name for setting in PARTS for constant in constants_of(setting))


def default_of(defaults: Mapping[str, Any], choice: str) -> Any:
    """A constant's default for the chosen part, or its first default if that part lacks it."""
    return defaults.get(choice, next(iter(defaults.values())))


def with_constants(name: str) -> list[str]:
    """List a setting's name, followed by the names of the constants of its parts."""
    return [name, *(constant.name for constant in constants_of(name))]


def dependent_defaults(old: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Work out the new values of dependent settings when `given` chooses other parts.

    For example, a new optimiser brings its own default line search and constants. A value that the
    user had changed from its default is kept if the new part uses it too.
    """
    found: dict[str, Any] = {}

    def follow(name: str, setting: str, defaults: Mapping[str, Any]) -> None:
        """Give `name` its new default if `setting`, on which it depends, has changed."""
        before = old[setting]
        now = given.get(setting, found.get(setting, before))
        is_users = before in defaults and old[name] != defaults[before]
        if before != now and name not in given and not (is_users and now in defaults):
            found[name] = default_of(defaults, now)

    follow("line_search", "optimizer", DEFAULT_LINE_SEARCH)
    follow("hessian", "optimizer", dict.fromkeys(USING_THE_HESSIAN, "exact"))
    for setting in PARTS:
        for constant, defaults in constants_of(setting).items():
            if not constant.is_kept:
                follow(constant.name, setting, defaults)
    # The decay is a factor for the step schedule and a speed for the others, so it is reset.
    schedules = old["schedule"], given.get("schedule", old["schedule"])
    if schedules.count("step") == 1 and "decay" not in given:
        found["decay"] = default_of(constants_of("schedule")[DECAY], schedules[1])
    return found
