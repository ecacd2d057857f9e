"""Brings the content of an older saved file up to date, so that it gives the same runs as ever.

The values here are frozen. They say what gdviz did before it had a setting or a view option, so
they stay as they are when a default changes.
"""

from collections.abc import Callable, Mapping
from typing import Any

from gdviz.engine.experiment.settings import PARTS, Settings, validate, with_constants

VERSION = 2
Content = dict[str, Any]

# Every file holds these. One that lacks any is damaged.
REQUIRED_SETTINGS = frozenset({
    "dataset", "function", "samples", "noise", "true_params", "x_mean", "x_spread", "lr",
    "batch_size", "epochs", "optimizer", "momentum", "scaling", "schedule", "decay", "init",
    "degree", "loss", "gradient", "dx", "domain", "seed", "shuffle", "bias", "maximize",
})  # fmt: skip

# A line for each later setting: the value that leaves a run as it was without it.
SETTING_IF_MISSING: dict[str, Any] = {"model": None, "l2": 0.0, "l1": 0.0, "holdout": 0.0}

# A line for each view option: the value that leaves the plots as they were without it.
VIEW_OPTION_IF_MISSING: dict[str, Any] = {
    "surface_tab": "surface",
    "detail_tab": "parameters",
    "feature": 0,
    "feature_up": 1,
    "across": 0,
    "up": 99,
    "exact_fit": True,
    "fan": True,
    "residuals": False,
    "squares": False,
    "log_loss": True,
    "batch_loss": True,
    "time_axis": "step",
    "time_scale": "auto",
    "gradients": True,
    "batch_contours": False,
    "balls": False,
    "slices_at": (),
    "azimuth": 28.0,
    "elevation": 34.0,
    "zoom": 1.0,
}


def _from_version_1(content: Content) -> Content:
    """Version 2 has the same layout, and only allows more settings and values."""
    return content | {"version": 2}


# For each older version, the step to the next. The content has not been checked yet.
MIGRATIONS: dict[int, Callable[[Content], Content]] = {1: _from_version_1}


def migrate(content: Content) -> Content:
    for version, to_next in MIGRATIONS.items():
        if content.get("version") == version:
            content = to_next(content)
    return content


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


def complete_view(saved: Any) -> Any:
    return VIEW_OPTION_IF_MISSING | saved if isinstance(saved, dict) else saved
