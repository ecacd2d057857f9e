"""How numbers, parameters and settings are written for people."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from gdviz.engine.data import products
from gdviz.engine.data.built_in import DATASETS, SAMPLES
from gdviz.engine.experiment.choices import TRANSFORM_SETTINGS
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.engine.formulas.parser import parse_function, parse_model
from gdviz.engine.formulas.tree import SUBSCRIPTS, Formula
from gdviz.engine.formulas.typeset import SUPERSCRIPTS, typeset
from gdviz.engine.losses import LOSSES
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.function import FUNCTIONS
from gdviz.errors import InputError
from gdviz.explain import notation
from gdviz.i18n import N_, _

PRECISE_DIGITS = 5  # the significant digits in a table of results
# The label of each status that a run can have.
STATUS = {
    "converged": N_("Converged"),
    "unfinished": N_("Unfinished"),
    "noise-floor": N_("Bouncing"),
    "diverged": N_("Diverged"),
    "local-optimum": N_("Local optimum"),
    "saddle": N_("Stuck on flat ground"),
    "undefined": N_("Undefined"),
    "stopped": N_("Stopped"),
    "no-optimum": N_("No optimum"),
}


def number(value: float, digits: int = 3, keep_zeros: bool = False) -> str:
    """Writes a number to significant digits, but whole numbers below a million in full."""
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == 0:
        return "0"
    text = f"{value:{'#' if keep_zeros else ''}.{digits}g}"
    if "e" in text:
        mantissa, exponent = text.split("e")
        text = f"{value:.0f}" if 0 < int(exponent) < 6 else f"{mantissa}e{int(exponent)}"
    return text.rstrip(".").replace("-", "−")


def precise(value: float, digits: int = PRECISE_DIGITS) -> str:
    """Writes a number with its trailing zeros, so that columns can be compared digit by digit."""
    return number(value, digits, keep_zeros=True)


def percentage(share: float) -> str:
    """Writes a share as a percentage, with no % sign. Less than all never rounds up to 100."""
    return number(100 * share, digits_to_distinguish(100 * share, 100))


def as_typed(value: Any) -> str:
    """Writes a setting's value as one would type it, to the last digit."""
    if isinstance(value, tuple | list):
        return ", ".join(
            ":".join(map(as_typed, part)) if isinstance(part, tuple | list) else as_typed(part)
            for part in value
        )
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace("e-0", "e-").replace("e+", "e")
    return "" if value is None else str(value)


def point(values: Any, digits: int = 3) -> str:
    """Writes a point as "(1, 2)", with at most four coordinates. A single one has no brackets."""
    text = ", ".join(number(value, digits) for value in values[:4])
    if len(values) > 4:
        text += ", …"
    return text if len(values) == 1 else f"({text})"


def rows(count: int) -> str:
    """Writes a number of rows, as in "200 rows"."""
    return _("1 row") if count == 1 else _("{rows:,} rows").format(rows=count)


def digits_to_distinguish(first: float, second: float, least: int = 3) -> int:
    """Returns how many digits it takes for two numbers to look different, and at least `least`.

    With those, "0.58 is above the limit 0.58" is never said.
    """
    return next((d for d in range(least, 17) if number(first, d) != number(second, d)), least)


def superscript(power: int) -> str:
    return str(power).translate(SUPERSCRIPTS)


def subscript(index: int) -> str:
    return str(index).translate(SUBSCRIPTS)


def equation(formula: Formula) -> str:
    """Writes a formula as gdviz understood it, with its left side."""
    return f"{left_side(formula)} = {typeset(formula)}"


def left_side(formula: Formula) -> str:
    """Writes the left side of a formula: a model's head, or a function's with its variables."""
    names = ", ".join(variable.symbol for variable in formula.variables)
    return formula.head if formula.inputs else f"{formula.head}({names})"


def one_line(text: str) -> str:
    """Returns a user's text without line breaks or control characters, which no label can hold."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def columns(experiment: Experiment) -> tuple[list[str], str]:
    """The names of the features and of the target."""
    data = experiment.data
    shown = _ if experiment.settings.dataset in SAMPLES else one_line
    return [shown(name) for name in data.x_names], shown(data.y_name)


def class_names(experiment: Experiment) -> tuple[str, ...]:
    """The word for each class, by its number."""
    shown = _ if experiment.settings.dataset in SAMPLES else one_line
    return tuple(map(shown, experiment.split.training.y_labels or ("0", "1")))


def parameter_names(experiment: Experiment) -> list[str]:
    """Names a linear model's parameters after their features and, with several outputs, classes.

    The bias of a single output has neither, and is left out.
    """
    features = product_names(columns(experiment)[0], experiment.settings.degree)
    if experiment.layout.outputs == 1:
        return features
    classes = class_names(experiment)
    weights = [f"{name}: {feature}" for name in classes for feature in features]
    return [*weights, *classes] if experiment.settings.bias else weights


def output_subscripts(experiment: Experiment) -> list[str]:
    """The subscript that marks the symbols of each output. A single output needs none."""
    outputs = experiment.layout.outputs
    return list(map(subscript, range(outputs))) if outputs > 1 else [""]


def product_names(names: Sequence[str], degree: int, times: str = "·") -> list[str]:
    """Returns the names of the polynomial features up to a degree, with superscript powers."""
    return products.product_names(names, degree, times, superscript)


def symbols(experiment: Experiment, scaled: bool = False) -> list[str]:
    """Returns the parameters' symbols in the current notation, such as w and b, or θ₁ and θ₀.

    With several outputs, the first digit of a subscript is the number of the class.
    With `scaled` they are the optimiser's own coordinates, primed where those differ.
    """
    s = experiment.settings
    prime = "′" if scaled and s.scaling != "none" else ""
    if experiment.formula:
        return [variable.symbol + prime for variable in experiment.formula.variables]
    letter = notation.PARAMETER_LETTERS[notation.current().parameters]
    features, outputs = experiment.layout.features, output_subscripts(experiment)
    numbers = [subscript(i + 1) for i in range(features)]
    biases = [f"{letter}{output}₀" for output in outputs]
    if letter == "w":
        numbers, biases = [""] if features == 1 else numbers, [f"b{output}" for output in outputs]
    weights = [letter + output + number for output in outputs for number in numbers]
    return [symbol + prime for symbol in ([*weights, *biases] if s.bias else weights)]


def scaled_parameter(experiment: Experiment, index: int, scale: Array) -> str:
    """Writes how a typed model's parameter is standardised for descent, as in a′ = 0.35·a."""
    symbol = symbols(experiment)[index]
    return f"{symbol}′ = {number(scale[index])}·{symbol}"


def value_label(experiment: Experiment, write_symbols: Callable[[str], str] = str) -> str:
    """An axis label for the objective's value: the loss and its name, or a function's left side."""
    if experiment.formula and not experiment.has_rows:
        return write_symbols(left_side(experiment.formula))
    label = _(LOSSES[experiment.settings.loss].label)
    if notation.current().loss != "words":
        return _("loss {symbol} ({name})").format(
            symbol=write_symbols(notation.loss()), name=_without_capital(label)
        )
    return _("loss ({name})").format(name=_without_capital(label))


def value_symbol(experiment: Experiment) -> str:
    """Returns the symbol for the objective's value: the loss's letter, or a function's name."""
    if experiment.formula and not experiment.has_rows:
        return experiment.formula.head
    return notation.loss()


def _without_capital(label: str) -> str:
    """Returns a label as it is written in the middle of a sentence, without its capital.

    An abbreviation keeps its capitals, and so does a single word, which may be a name.
    """
    return label[0].lower() + label[1:] if re.match("[A-Z][a-z]+[ -]", label) else label


def title(experiment: Experiment) -> str:
    """Returns the name of the experiment's function or data."""
    s = experiment.settings
    if s.function in FUNCTIONS:
        return _(FUNCTIONS[s.function].label)
    if s.function is not None:
        return typeset(parse_function(s.function))
    if s.dataset is not None:
        return _(DATASETS[s.dataset].label)
    return one_line(experiment.data.name) or _("My points")


def setting_text(name: str, value: Any) -> str:
    """One setting in a few words, for legends, captions and buttons."""
    spec = SPECS[name]
    if name == "lr" and notation.current().rate != "words":
        return f"{notation.rate()} = {number(value, 4)}"
    if name == "lr":
        return _("rate {value}").format(value=number(value, 4))
    if name == "batch_size":
        return _("full batch") if value == "full" else _("batch {value:,}").format(value=value)
    if name == "epochs":
        return _("1 epoch") if value == 1 else _("{value:,} epochs").format(value=value)
    if name == "samples":
        return rows(value)
    if name in ("l2", "l1"):
        return f"{name.upper()} λ = {number(value, 4)}"
    if name == "model":
        return _model_text(value) if value else _("linear model")
    if name == "rate_from":
        changes = [
            _("rate {value} from step {step:,}").format(value=number(rate, 4), step=step)
            for step, rate in value
        ]
        return listed(changes) or _("no change of rate")
    if name == "noise":
        return _("noise {value}").format(value=number(value, 4))
    if spec.choices and value is not None:
        label = _(spec.choices[value])
        return label if name in ("optimizer", "dataset") else f"{_(spec.label)}: {label}"
    if name == "svrg" and not value:
        return _("{setting}: off").format(setting="SVRG")
    if name in TRANSFORM_SETTINGS and not value:
        return _("{setting}: off").format(setting=_(spec.label))
    if isinstance(value, bool):
        return f"{_(spec.label)}: {_('yes') if value else _('no')}"
    if isinstance(value, tuple | list):
        value = point(value)
    return f"{_(spec.label)} {number(value, 4) if isinstance(value, float) else value}"


def _model_text(model: str) -> str:
    """Writes a typed model, typeset if it is a formula of x.

    A formula of named columns cannot be parsed without them, so it is written as it was typed.
    """
    try:
        return equation(parse_model(model))
    except InputError:
        return one_line(model if "=" in model else f"ŷ = {model}")


def settings_texts(settings: Settings, names: Sequence[str]) -> list[str]:
    """Several settings, each in a few words. A schedule and its decay are said together."""
    texts = {name: setting_text(name, getattr(settings, name)) for name in names}
    if {"schedule", "decay"} <= texts.keys():
        label = _(SPECS["schedule"].choices[settings.schedule])
        texts["schedule"] = f"{_without_capital(label)} {number(settings.decay, 4)}"
        del texts["decay"]
    return list(texts.values())


def listed(parts: list[str]) -> str:
    """Joins the parts with the current language's comma."""
    return _("{first}, {second}").format(first="", second="").join(parts)


def caption(experiment: Experiment, leave_out: tuple[str, ...] = ()) -> str:
    """Returns the caption's parts on one line."""
    return " · ".join(caption_parts(experiment, leave_out))


def caption_parts(experiment: Experiment, leave_out: tuple[str, ...] = ()) -> list[str]:
    """The pieces of a caption: the title, the main and the unusual settings, and the data's credit."""
    s = experiment.settings
    always = ("optimizer", "lr", "batch_size", "epochs", "samples", "noise")
    never = ("dataset", "function", "true_params", "x_mean", "x_spread", "init", "domain")
    unusual = [name for name in SPECS if name not in (*always, *never)]
    names = [*always, *(n for n in unusual if _is_worth_saying(s, n))]
    texts = {
        n: setting_text(n, getattr(s, n)) for n in names if s.matters(n) and n not in leave_out
    }
    if "model" in texts and experiment.formula:  # only the experiment knows the columns in it
        texts["model"] = equation(experiment.formula)
    credit = [_(SAMPLES[s.dataset].credit)] if s.dataset in SAMPLES else []
    return [title(experiment), *texts.values(), *credit]


def _is_worth_saying(s: Settings, name: str) -> bool:
    """Whether a caption should give this setting, since a reader could not assume its value."""
    if name in ("momentum", "decay", "dx", "period", "delta", "weight_decay"):
        return True
    if name == "line_search" and s.line_search != "none":
        return True
    usual = Settings().changed(optimizer=s.optimizer)
    return bool(getattr(s, name) != getattr(usual, name))
