"""The list of plots, and the sweeps that some of them show.

Each plot is declared once, in CATALOGUE. Tabs, menus, shortcuts, lessons and exports follow from
that. A sweep solves the problem again for many values of one quantity, such as the rate.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from gdviz.advice import model_sweep, rate_sweep
from gdviz.advice.model_sweep import ModelSweep
from gdviz.advice.rate_sweep import RateSweep
from gdviz.engine.experiment.experiment import Experiment
from gdviz.i18n import N_, _

AnySweep = RateSweep | ModelSweep
PENALTIES = ("l2", "l1")
# The quantities that a sweep can vary, with their labels. An argument called `over` is a key here.
SWEPT = {
    "lr": N_("learning rate"),
    "l2": N_("L2 penalty λ"),
    "l1": N_("L1 penalty λ"),
    "degree": N_("degree"),
    "rows": N_("training rows"),
}


def always(experiment: Experiment) -> bool:
    return True


def has_rows(experiment: Experiment) -> bool:
    return experiment.has_rows


def has_fitted_surface(experiment: Experiment) -> bool:
    """Whether the experiment fits one output to some rows of two or more features."""
    if not experiment.has_rows:
        return False
    rows, features = experiment.shape
    return rows > 0 and features > 1 and experiment.layout.outputs == 1


def is_quadratic(experiment: Experiment) -> bool:
    return experiment.is_quadratic


def has_penalty(experiment: Experiment) -> bool:
    """Whether the experiment is a penalised fit with weights and at least two training rows."""
    return experiment.has_penalty and model_sweep.applies(experiment, "l2")


def has_line_search(experiment: Experiment) -> bool:
    return experiment.searches


def is_not_plain_sgd(experiment: Experiment) -> bool:
    return experiment.settings.optimizer != "sgd" or experiment.searches


def has_varying_rate(experiment: Experiment) -> bool:
    is_set_by_rule = experiment.searches or experiment.optimizer.is_adaptive
    return is_set_by_rule or not experiment.has_constant_rate


class Entry(NamedTuple):
    """A plot's title, its panel, and the experiments for which it is offered."""

    title: str
    slot: str  # the panel that shows it
    applies: Callable[[Experiment], bool] = always
    is_wide: bool = False  # it wants width more than height
    has_tab: Callable[[Experiment], bool] = always  # if not, it is only in its panel's menu
    short_title: str = ""  # for a narrow panel
    compares_runs: bool = False  # it needs several runs, and is never split into one per run


CATALOGUE = {
    "data": Entry(N_("Data"), "data", has_rows),
    "data3d": Entry(N_("Data in 3-D"), "data", has_fitted_surface, short_title=N_("3-D")),
    "loss": Entry(N_("Loss"), "loss", is_wide=True),
    "convergence": Entry(N_("Convergence"), "loss", is_wide=True, has_tab=is_not_plain_sgd),
    "rate": Entry(N_("Rate"), "loss", is_wide=True, has_tab=has_varying_rate),
    "ray": Entry(N_("Line search"), "loss", has_line_search, short_title=N_("Search")),
    "surface": Entry(N_("Map"), "surface_tab"),
    "surface3d": Entry(N_("3-D"), "surface_tab"),
    "slice": Entry(N_("Slice"), "surface_tab"),
    "step": Entry(N_("This step"), "detail_tab", is_wide=True, short_title=N_("Step")),
    "normal": Entry(
        N_("Normal equation"),
        "detail_tab",
        is_quadratic,
        is_wide=True,
        short_title=N_("Normal eq."),
    ),
    "parameters": Entry(N_("Parameters"), "detail_tab", is_wide=True),
    "sweep": Entry(N_("Sweep"), "detail_tab", is_wide=True),
    "coefficients": Entry(N_("Shrinkage"), "detail_tab", has_penalty, is_wide=True),
    "table": Entry(
        N_("Compared runs"),
        "detail_tab",
        is_wide=True,
        short_title=N_("Runs"),
        compares_runs=True,
    ),
}


def why_not(view: str, experiment: Experiment) -> str:
    """Explain why this plot does not apply to the experiment, and what would make it apply."""
    if CATALOGUE[view].compares_runs:
        text = _("The {view} view needs compared runs. Add compare, as in lr=0.01,0.1.")
    elif view == "ray":
        text = _("The {view} view needs a line search. Add one, as in line_search=backtracking.")
    elif not experiment.has_rows:
        text = _("A function has no {view} view. Try surface, slice or loss.")
    elif view == "coefficients" and not experiment.layout.weights:
        text = _("The {view} view needs weights, and degree 0 has none.")
    elif view == "data3d" and experiment.shape[1] < 2:
        text = _("The {view} view needs two or more features, and this data has one. Try data.")
    elif view == "data3d" and not experiment.shape[0]:
        text = _("The {view} view needs at least one training row.")
    elif view == "data3d":
        text = _("The {view} view needs a number or two classes to predict, not more. Try data.")
    elif view == "coefficients" and experiment.has_penalty:
        text = _("The {view} view needs at least two training rows.")
    elif view == "coefficients":
        text = _("The {view} view needs a penalty. Set l2 or l1.")
    elif view != "normal":
        text = _("The {view} view does not apply to this model.")
    elif experiment.formula:
        text = _("The {view} view needs a linear model, and this one is typed.")
    elif experiment.has_squares:
        text = _("The {view} view needs a loss with no L1 penalty.")
    else:
        text = _("The {view} view needs a squared-error loss.")
    return text.format(view=view)


def offered_sweeps(experiment: Experiment) -> list[str]:
    """List the quantities that can be swept for this experiment."""
    return [over for over in SWEPT if over == "lr" or model_sweep.applies(experiment, over)]


def swept_by(plot: str, experiment: Experiment, wanted: str) -> str | None:
    """Return the quantity that this plot sweeps, or None if it shows no sweep.

    `wanted` is the user's choice. The sweep plot falls back on the rate if that is not offered. The
    coefficients plot sweeps the penalty in use, and follows `wanted` only if both are on.
    """
    if plot == "sweep":
        return wanted if wanted in offered_sweeps(experiment) else "lr"
    if plot != "coefficients" or "l2" not in offered_sweeps(experiment):
        return None
    settings = experiment.settings
    return "l1" if settings.l1 and not (settings.l2 and wanted == "l2") else "l2"


def sweep_key_of(experiment: Experiment, over: str) -> Hashable:
    """Return a key that is equal for experiments with the same sweep; None if it is not offered."""
    if over == "lr":
        return rate_sweep.sweep_key(experiment)
    return model_sweep.sweep_key(experiment, over) if over in offered_sweeps(experiment) else None


def stream_sweep(experiment: Experiment, over: str) -> Iterator[AnySweep]:
    """Compute a sweep, yielding it again each time that it has got further."""
    if over == "lr":
        return rate_sweep.sweep_rates(experiment)
    return model_sweep.sweep_model(experiment, over)


def is_sweep_complete(sweep: AnySweep | None, experiment: Experiment) -> bool:
    """Whether the sweep has been computed to its end."""
    if isinstance(sweep, ModelSweep):
        return sweep.done == len(sweep.values)
    return sweep is not None and sweep.steps == experiment.steps


def value_in_use(experiment: Experiment, over: str) -> float:
    """Return the experiment's own value of the swept quantity."""
    return float(experiment.shape[0] if over == "rows" else getattr(experiment.settings, over))
