"""What a saved file means by a setting that it lacks.

The values are frozen: they say what gdviz did before it had the setting.
"""

from collections.abc import Mapping
from typing import Any

from gdviz.engine.experiment.settings import PARTS, Settings, validate, with_constants

# Every file holds these. One that lacks any is damaged.
REQUIRED_SETTINGS = frozenset({
    "dataset", "function", "samples", "noise", "true_params", "x_mean", "x_spread", "lr",
    "batch_size", "epochs", "optimizer", "momentum", "scaling", "schedule", "decay", "init",
    "degree", "loss", "gradient", "dx", "domain", "seed", "shuffle", "bias", "maximize",
})  # fmt: skip

# A line for each later setting: the value that leaves a run as it was without it.
SETTING_IF_MISSING: dict[str, Any] = {"model": None, "l2": 0.0, "l1": 0.0, "holdout": 0.0}


def _later_constants() -> dict[str, Any]:
    """A file that lacks a constant was saved before there was a rule, schedule or loss to use it."""
    names = {name for part in PARTS for name in with_constants(part)} - REQUIRED_SETTINGS
    return {name: Settings.model_fields[name].default for name in names}


def complete_settings(saved: Mapping[str, Any]) -> dict[str, Any]:
    """With the settings that gdviz gained after the file was saved; None where they do not apply."""
    later = _later_constants() | SETTING_IF_MISSING
    values = later | dict(saved)
    settings = validate({name: value for name, value in values.items() if value is not None})
    for name in later:
        if name not in saved and not settings.applies(name):
            values[name] = None
    return values
