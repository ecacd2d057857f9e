"""Brings the content of an older saved file up to date, so that it gives the same runs as ever.

The values here are frozen. They say what gdviz did before it had a view option, so
they stay as they are when a default changes.
"""

from collections.abc import Callable
from typing import Any

VERSION = 3
Content = dict[str, Any]

# A line for each view option: the value that leaves the plots as they were without it.
VIEW_OPTION_IF_MISSING: dict[str, Any] = {
    "surface_tab": "surface",
    "detail_tab": "parameters",
    "loss_tab": "loss",
    "convergence_of": "both",
    "sweep_over": "lr",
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
    "method_parts": False,
    "batch_contours": False,
    "penalty_shape": True,
    "balls": False,
    "slices_at": (),
    "azimuth": 28.0,
    "elevation": 34.0,
    "zoom": 1.0,
    "data_limits": (),
    "surface_limits": (),
    "slice_limits": (),
    "loss_limits": (),
    "convergence_limits": (),
    "rate_limits": (),
    "parameters_limits": (),
    "panels": (),
    "split": False,
    "title": "",
    "parameter_symbol": "w",
    "rate_symbol": "words",
    "loss_symbol": "words",
}


def _from_version_1(content: Content) -> Content:
    """Version 2 has the same layout, and only allows more settings and values."""
    return content | {"version": 2}


def _from_version_2(content: Content) -> Content:
    """The step schedule used to halve the rate, whatever the decay was."""
    runs = content.get("runs")
    for run in runs if isinstance(runs, list) else []:
        match run:
            case {"settings": {"schedule": "step"} as settings}:
                settings["decay"] = 0.5
    return content | {"version": 3}


# For each older version, the step to the next. The content has not been checked yet.
MIGRATIONS: dict[int, Callable[[Content], Content]] = {1: _from_version_1, 2: _from_version_2}


def migrate(content: Content) -> Content:
    for version, to_next in MIGRATIONS.items():
        if content.get("version") == version:
            content = to_next(content)
    return content


def complete_view(saved: Any) -> Any:
    return VIEW_OPTION_IF_MISSING | saved if isinstance(saved, dict) else saved
