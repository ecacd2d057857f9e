"""Brings the content of an older saved file up to date, so that it gives the same runs as ever.

`migrate` takes the file's layout to the current version. `complete_settings` and `complete_view`
fill in the settings and view options that gdviz gained after the file was saved.
`keep_model_meaning` rewrites a typed model that the parser would now read differently.

The values here are frozen. They say what gdviz did before it had a setting or a view option, so
they stay as they are when a default changes.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from gdviz.engine.experiment.choices import PARTS, TRANSFORM_SETTINGS, constants_of, default_of
from gdviz.engine.experiment.settings import validate
from gdviz.engine.formulas.parser import LEFT_SIDE, parse_model
from gdviz.engine.formulas.tokens import FUNCTIONS, LETTER, PIECE
from gdviz.errors import InputError
from gdviz.explain.maths.markup import escaped

VERSION = 3  # of the format that gdviz saves now
Content = dict[str, Any]  # a saved file's JSON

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
    """The values for the constants that a file may lack, such as Adam's betas.

    Such a constant was either not used, or fixed at PyTorch's default for its rule.
    """
    return {
        constant.name: default_of(defaults, str(saved.get(setting)))
        for setting in PARTS
        for constant, defaults in constants_of(setting).items()
        if constant.name not in REQUIRED_SETTINGS
    }


def complete_settings(saved: Mapping[str, Any]) -> dict[str, Any]:
    """The saved settings, with those that gdviz gained later: None where they do not apply."""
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


# Finds a formula's words, passing over the letters in numbers, commands and subscripts.
_FORMULA_PARTS = re.compile(
    r"[0-9.][eE][-+]?[0-9]|(?:\\|np\.|numpy\.|math\.|torch\.)[A-Za-z]+|_\{[^}]*\}"
    rf"|(?P<subscript>_[a-z])(?={LETTER})|_[a-z]|(?P<word>{LETTER}+)"
)


def keep_model_meaning(settings: Mapping[str, Any], columns: tuple[str, ...]) -> dict[str, Any]:
    """The settings, with spaces put into the typed model if it would now be read differently.

    Formulas were once cut into variables by other rules, so `Ea` meant E·a and `V_max` meant
    V_m·a·x.
    """
    model, init = settings.get("model"), settings.get("init")
    if not isinstance(model, str):
        return dict(settings)
    left = LEFT_SIDE.match(model)
    head, body = (left[0], model[left.end() :]) if left else ("", model)
    if left and left["head"].lower() in FUNCTIONS:  # it was ignored, and is now refused
        head = "y ="
    plain, spaced = head + body, head + _with_spaced_factors(body)
    old_parameters = _parameters(spaced, columns)
    fits_its_start = old_parameters and (
        not isinstance(init, list) or len(init) == len(old_parameters)
    )
    has_changed = fits_its_start and old_parameters != _parameters(plain, columns)
    return {**settings, "model": spaced if has_changed else plain}


def _with_spaced_factors(text: str) -> str:
    """The formula with spaces between the factors that the old rules saw side by side."""
    alone = set(re.findall(f"{LETTER}+", text))

    def split_word(part: re.Match[str]) -> str:
        if not part["word"]:
            return part[0] + (" " if part["subscript"] else "")
        pieces = PIECE.findall(part[0])
        letters = [piece for piece in pieces if len(piece) == 1 and piece not in "xXyYeEπ"]
        is_called = text[part.end() :].lstrip().startswith(("(", "（"))
        hides_function = not is_called and any(piece.lower() in FUNCTIONS for piece in pieces)
        was_a_name = not set(letters) <= alone and (len(letters) > 1 or hides_function)
        return part[0] if was_a_name else " ".join(pieces)

    return _FORMULA_PARTS.sub(split_word, text)


def _parameters(model: str, columns: tuple[str, ...]) -> tuple[str, ...]:
    """The model's parameters, or none if it cannot be read."""
    try:
        return parse_model(model, columns).identifiers
    except InputError:
        return ()


# A line for each view option: the value that leaves the plots as they were without it.
VIEW_OPTION_IF_MISSING: dict[str, Any] = {
    "data_tab": "data",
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
    "step_gradients": False,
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
    "ray_limits": (),
    "sweep_limits": (),
    "coefficients_limits": (),
    "data3d_limits": (),
    "surface3d_limits": (),
    "panels": (),
    "split": False,
    "title": "",
    "hide": (),
    "notes": (),
    "curves": (),
    "parameter_symbol": "w",
    "rate_symbol": "words",
    "loss_symbol": "words",
}


def _from_version_1(content: Content) -> Content:
    """Upgrade to version 2, which has the same layout and only allows more settings and values."""
    return content | {"version": 2}


def _from_version_2(content: Content) -> Content:
    """Upgrade to version 3. Before it, the step schedule halved the rate whatever the decay was."""
    runs = content.get("runs")
    for run in runs if isinstance(runs, list) else []:
        match run:
            case {"settings": {"schedule": "step"} as settings}:
                settings["decay"] = 0.5
    return content | {"version": 3}


def _keep_dollars_as_text(content: Content) -> None:
    """Escape the dollars in a file from before maths, which came with the view option `notes`."""
    match content:
        case {"view": {"notes": _}}:
            return
        case {"view": {"title": str(title)} as view}:
            view["title"] = escaped(title)
    runs = content.get("runs")
    for run in runs if isinstance(runs, list) else []:
        match run:
            case {"name": str(name)}:
                run["name"] = escaped(name)


# For each older version, the step to the next. The content has not been checked yet.
MIGRATIONS: dict[int, Callable[[Content], Content]] = {1: _from_version_1, 2: _from_version_2}


def migrate(content: Content) -> Content:
    """Upgrade a file's content to the current version. An unknown version is left as it is."""
    for version, to_next in MIGRATIONS.items():
        if content.get("version") == version:
            content = to_next(content)
    _keep_dollars_as_text(content)
    return content


def complete_view(saved: Any) -> Any:
    """The saved view options, with those that gdviz gained later."""
    return VIEW_OPTION_IF_MISSING | saved if isinstance(saved, dict) else saved
