"""The ready-made comparisons that the window offers, and where each applies."""

from gdviz.analysis import starting
from gdviz.analysis.defaults import suit
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.i18n import N_
from gdviz.session.study import PRESETS, Study


def three_losses(experiment: Experiment) -> Study:
    """With full batches, and each at a rate that suits it, so that only the losses differ."""
    kept = {"batch_size", "init", "optimizer", "scaling"}
    base = configure.change(experiment, batch_size="full", schedule="constant", epochs=1)
    runs = [suit(configure.change(base, loss=loss), kept) for loss in ("half-mse", "huber", "mae")]
    epochs = max(run.settings.epochs for run in runs)
    return Study(tuple(starting.change(run, epochs=epochs) for run in runs))


COMPARISONS = PRESETS | {"losses": (N_("Squared, Huber, absolute error"), three_losses)}


def applies(name: str, experiment: Experiment) -> bool:
    if name == "losses":
        return experiment.has_rows and not experiment.has_classes and experiment.shape[0] > 0
    return experiment.has_rows or name != "batches"
