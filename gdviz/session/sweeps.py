"""Which sweep each plot shows. A sweep is known by the name of what it goes over."""

from collections.abc import Hashable, Iterator

from gdviz.advice import model_sweep, rate_sweep
from gdviz.advice.model_sweep import ModelSweep
from gdviz.advice.rate_sweep import Sweep
from gdviz.engine.experiment.experiment import Experiment
from gdviz.i18n import N_

AnySweep = Sweep | ModelSweep
PENALTIES = ("l2", "l1")
SWEPT = {
    "lr": N_("learning rate"),
    "l2": N_("L2 penalty λ"),
    "l1": N_("L1 penalty λ"),
    "degree": N_("degree"),
    "rows": N_("training rows"),
}


def offered(experiment: Experiment) -> list[str]:
    return [over for over in SWEPT if over == "lr" or model_sweep.applies(experiment, over)]


def shown_by(plot: str, experiment: Experiment, wanted: str) -> str | None:
    """None for a plot with no sweep. With both penalties on, the coefficients follow the wish."""
    if plot == "sweep":
        return wanted if wanted in offered(experiment) else "lr"
    if plot != "coefficients" or "l2" not in offered(experiment):
        return None
    settings = experiment.settings
    return "l1" if settings.l1 and not (settings.l2 and wanted == "l2") else "l2"


def key(experiment: Experiment, over: str) -> Hashable:
    """Equal for experiments that have the same sweep; None for one that has no such sweep."""
    if over == "lr":
        return rate_sweep.sweep_key(experiment)
    return model_sweep.sweep_key(experiment, over) if over in offered(experiment) else None


def stream(experiment: Experiment, over: str) -> Iterator[AnySweep]:
    if over == "lr":
        return rate_sweep.sweep(experiment)
    return model_sweep.sweep_model(experiment, over)


def is_whole(sweep: AnySweep | None, experiment: Experiment) -> bool:
    if isinstance(sweep, ModelSweep):
        return sweep.done == len(sweep.values)
    return sweep is not None and sweep.steps == experiment.steps


def value_in_use(experiment: Experiment, over: str) -> float:
    return float(experiment.shape[0] if over == "rows" else getattr(experiment.settings, over))
