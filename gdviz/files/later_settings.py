"""What a saved file means by a setting that it lacks.

The values are frozen: they say what gdviz did before it had the setting.
"""

from collections.abc import Mapping
from typing import Any

from gdviz.engine.experiment.choices import PARTS, TRANSFORM_SETTINGS, constants_of, default_of
from gdviz.engine.experiment.settings import validate

# Every file holds these. One that lacks any is damaged.
REQUIRED_SETTINGS = frozenset({
    "dataset", "function", "samples", "noise", "true_params", "x_mean", "x_spread", "lr",
    "batch_size", "epochs", "optimizer", "momentum", "scaling", "schedule", "decay", "init",
    "degree", "loss", "gradient", "dx", "domain", "seed", "shuffle", "bias", "maximize",
})  # fmt: skip

# A line for each later setting: the value that leaves a run as it was without it.
SETTING_IF_MISSING: dict[str, Any] = {
    "model": None,
    "l2": 0.0,
    "l1": 0.0,
    "holdout": 0.0,
    "line_search": "none",
    "hessian": "exact",
    "svrg": 0,
    "warmup": 0,
    "rate_from": (),
}


def _later_constants(saved: Mapping[str, Any]) -> dict[str, Any]:
    """A constant that a file lacks was not used, or was fixed at PyTorch's default for its rule."""
    return {
        constant.name: default_of(defaults, str(saved.get(setting)))
        for setting in PARTS
        for constant, defaults in constants_of(setting).items()
        if constant.name not in REQUIRED_SETTINGS
    }


def complete_settings(saved: Mapping[str, Any]) -> dict[str, Any]:
    """With the settings that gdviz gained after the file was saved; None where they do not apply."""
    switched_off = dict.fromkeys(TRANSFORM_SETTINGS, 0)
    later = _later_constants(saved) | switched_off | SETTING_IF_MISSING
    values = later | dict(saved)
    if values["model"] and values.get("scaling", "") is None:  # a typed model once had no scaling
        values["scaling"] = "none"
    settings = validate({name: value for name, value in values.items() if value is not None})
    for name in later:
        if name not in saved and not settings.applies(name):
            values[name] = None
    return values
