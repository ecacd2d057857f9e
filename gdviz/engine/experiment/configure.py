"""The one way to make or change an experiment: for controls, flags, Python, files and lessons."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gdviz.engine.data.built_in import GENERATED, SAMPLES, load_sample
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.data.features import features_of
from gdviz.engine.data.split import looks_like_classes, y_values
from gdviz.engine.declaring import Family
from gdviz.engine.experiment.checks import (
    check_model_start,
    check_settings,
    check_size,
    finite_start,
)
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.parts import PARTS, following
from gdviz.engine.experiment.robust_fit import robust_constant
from gdviz.engine.experiment.settings import (
    SPECS,
    Settings,
    is_idle,
    refuse_idle,
    refuse_negative,
    validate,
)
from gdviz.engine.objectives.functions import FUNCTIONS, USUAL_DOMAIN
from gdviz.engine.rounding import significant
from gdviz.engine.schedules import SCHEDULES
from gdviz.errors import InputError
from gdviz.i18n import _

CONSTANT_RATE: dict[str, Any] = {"schedule": "constant", "warmup": 0, "rate_from": ()}


def without_none(settings: Mapping[str, Any]) -> dict[str, Any]:
    """None means left out."""
    return {name: value for name, value in settings.items() if value is not None}


def plain(table: Dataset | None, given: dict[str, Any]) -> Experiment:
    """An experiment on a table, or on what the settings name, before any is chosen to suit it."""
    asked = validate(given)
    refuse_negative(asked, given)
    sources = [name for name in ("dataset", "function") if name in given]
    if len(sources) + (table is not None) > 1:
        raise InputError(_("Give only one of a table, a dataset and a function."))
    values: dict[str, Any] = {}
    if asked.function in FUNCTIONS:
        known = FUNCTIONS[asked.function]
        values = {"domain": known.domain, "init": known.init}
    elif table is None and asked.function is None:
        name = asked.dataset or "line"
        values = {"dataset": name}
        if name in GENERATED:
            values |= {"batch_size": 10} | GENERATED[name].defaults
        if name == "curve":
            values["degree"] = len(asked.true_params) - 1 if "true_params" in given else 2
        if {"model", "degree", "scaling", "bias"} & set(given) and values.pop("model", None):
            values.pop("init")
    data = table or (load_sample(asked.dataset) if asked.dataset in SAMPLES else None)
    if data and looks_like_classes(data) and not asked.model:
        values["loss"] = "cross-entropy"
    experiment = _assemble(table, values, given)
    uses_curvature = experiment.optimizer.family is Family.CURVATURE
    if uses_curvature and "batch_size" not in given:  # one batch's curvature misleads
        experiment = experiment.trial(batch_size="full")
    refuse_idle(experiment.settings, given)
    return with_its_period(_for_its_loss(experiment, given), given)


def idle(given: dict[str, Any]) -> set[str]:
    """Those of these settings that the others leave without effect."""
    asked = validate(given)
    settings = Settings().changed(**{name: getattr(asked, name) for name in given})
    return {name for name in given if is_idle(settings, name)}


def change(experiment: Experiment, /, **changes: Any) -> Experiment:
    """Change some settings and keep the rest, on the same data set or function."""
    old, given = experiment.settings, without_none(changes)
    values = dict(old)
    if (given.get("model", old.model) or None) != old.model:  # its parameters are others
        values |= {"init": (), "bias": True}
    changed = _assemble(experiment.table, values, given)
    refuse_negative(changed.settings, given)
    if changed.table is not None and changed.data_key != experiment.data_key:
        changed = _assemble(None, values, given)  # saved rows give way to newly drawn ones
    refuse_idle(changed.settings, given)
    if changed.settings.schedule != old.schedule:
        changed = with_its_period(changed, given)
    if changed.settings.loss != old.loss:
        changed = _for_its_loss(changed, given)
    if changed.settings.scaling != old.scaling and "init" not in given:
        changed = _assemble(changed.table, dict(changed.settings), _same_line(experiment, changed))
    return replace(changed, chosen=experiment.chosen)


def with_points(experiment: Experiment, table: Dataset) -> Experiment:
    """The same training on edited rows."""
    edited = _assemble(table, dict(experiment.settings) | {"dataset": None}, {})
    return replace(edited, chosen=experiment.chosen)


def restore(
    table: Dataset | None, settings: Mapping[str, Any], chosen: Iterable[str]
) -> Experiment:
    """An experiment from a complete set of settings, and the names of those that gdviz chose."""
    given = without_none(settings)
    known = validate(given)
    missing = [name for name in SPECS if known.applies(name) and name not in settings]
    empty = [name for name in settings if name not in (*given, "dataset", "function", "model")]
    missing += filter(known.applies, empty)
    if (table is None) == (known.function is None) or (known.function and known.dataset):
        missing.append("data")
    if missing:
        raise InputError(_("Settings are missing: {names}.").format(names=", ".join(missing)))
    return replace(_assemble(table, {}, given), chosen=frozenset(chosen))


def _assemble(table: Dataset | None, values: dict[str, Any], given: dict[str, Any]) -> Experiment:
    settings = validate(values | given)
    if PARTS.keys() & given.keys():
        asked = {name: getattr(settings, name) for name in given}
        settings = settings.model_copy(update=following(dict(validate(values)), asked))
    if settings.line_search == "exact":  # it has no use for a rate
        left_out = {name: value for name, value in CONSTANT_RATE.items() if name not in given}
        settings = settings.changed(**left_out)
    for name in given:
        if not (settings.applies(name) or settings.is_default(name)):
            raise InputError(_out_of_scope(name))
    if settings.model is not None:  # an empty formula is none
        as_typed = {"degree": 1, "bias": False, "scaling": "none", "hessian": "exact"}
        settings = settings.model_copy(
            update=as_typed if settings.model.strip() else {"model": None}
        )
    shaped = Experiment(settings, table)
    check_size(shaped)  # before a start of that size is made
    fitted: dict[str, Any] = {}
    if "init" not in given and settings.init != "random" and len(settings.init) != shaped.size:
        fitted["init"] = (1.0 if settings.model else 0.0,) * shaped.size
    if settings.applies("domain") and len(settings.domain) in (0, 2):
        fitted["domain"] = (settings.domain or USUAL_DOMAIN) * shaped.size
    experiment = Experiment(settings.model_copy(update=fitted), table) if fitted else shaped
    check_settings(experiment)
    if not experiment.has_rows and "init" in given:
        finite_start(experiment.objective, experiment.start)
    if settings.model and "init" in given:
        check_model_start(experiment.fit, experiment.start)
    return experiment


def _for_its_loss(experiment: Experiment, given: Mapping[str, Any]) -> Experiment:
    """Checks that a newly chosen loss suits the data, and suits its constants to the data."""
    if experiment.has_classes and len(y_values(experiment.data)) == 1:
        message = _('Cross-entropy needs two classes, but "{name}" has only one.')
        raise InputError(message.format(name=experiment.data.y_name))
    for constant, value in experiment.settings.constants("loss").items():
        is_left_out = constant.name not in given and experiment.settings.is_default(constant.name)
        if constant.suit and is_left_out and experiment.shape[0]:
            suited = significant(robust_constant(experiment, constant.suit), 2)
            experiment = experiment.trial(**{constant.name: suited or value})
    return experiment


def with_its_period(experiment: Experiment, given: Collection[str]) -> Experiment:
    periods = SCHEDULES[experiment.settings.schedule].periods
    if not periods or "period" in given:
        return experiment
    return experiment.trial(period=max(experiment.steps // periods, 1))


def _out_of_scope(name: str) -> str:
    message = {
        "data": _("{name} applies to data, not to a function."),
        "linear": _(
            "{name} applies only to a linear model of data, not to a function or a typed model."
        ),
        "generated": _("{name} applies only to generated data."),
        "function": _("{name} applies only to a function."),
    }[SPECS[name].scope]
    return message.format(name=name)


def _same_line(old: Experiment, new: Experiment) -> dict[str, Any]:
    """The start that draws the same line under the new scaling."""
    if old.formula or new.formula or old.size != new.size or not old.start.any():
        return {}
    before, after = (
        features_of(e.split.training.x, e.settings.degree, e.settings.bias, e.settings.scaling)
        for e in (old, new)
    )
    with np.errstate(all="ignore"):
        return {"init": after.from_data_units(before.to_data_units(old.start)).tolist()}
