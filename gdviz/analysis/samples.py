"""Where every step costs a pass over very many rows, settings are tried on a sample of them."""

from dataclasses import replace

import numpy as np

from gdviz.analysis import methods, trials, tuning
from gdviz.analysis.status import has_converged
from gdviz.analysis.trends import without_autograd
from gdviz.engine import limits
from gdviz.engine.data.split import some_rows
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.losses import LOSSES
from gdviz.engine.rounding import significant

MANY_ROWS = 20_000
SAMPLED_ROWS = 4000
MARGIN = 1.3  # times the epochs that the sample needs


def stand_in(experiment: Experiment) -> Experiment | None:
    """The same problem on a sample, where that has much the same surface and saves time."""
    s, rows = experiment.settings, experiment.shape[0]
    is_costly = rows > MANY_ROWS and experiment.batches.is_full and not experiment.has_squares
    if not is_costly or LOSSES[s.loss].is_summed:
        return None
    chosen = np.random.RandomState(0).randint(rows, size=SAMPLED_ROWS)
    table = some_rows(experiment.split.training, chosen)
    sample = replace(experiment, settings=s.changed(dataset=None, holdout=0.0), table=table)
    return sample if sample.model.exact else None


def on_all_rows(sample: Experiment, whole: Experiment) -> Experiment:
    s = whole.settings
    return replace(whole, settings=sample.settings.changed(dataset=s.dataset, holdout=s.holdout))


def hurried(sample: Experiment) -> Experiment:
    """With a larger rate, if that arrives sooner. On all the rows, each step is a wait."""
    if not (sample.has_constant_rate and methods.has_rate_to_tune(sample)):
        return sample
    for _faster in range(3):
        faster = sample.trial(lr=tuning.round_down(2.5 * sample.settings.lr))
        search = trials.epochs_to_converge(faster, sample.settings.epochs, least=10, or_local=True)
        epochs = trials.finish(search)
        # The next rate up must work too, since all the rows may be steeper than the sample.
        bolder = without_autograd(faster).trial(lr=1.2 * faster.settings.lr)
        if not (epochs and has_converged(Run.of(bolder), or_local=True)):
            break
        sample = faster.trial(epochs=epochs)
    return sample


def with_margin(sample: Experiment) -> Experiment:
    """With epochs to spare, since all the rows may take a little longer."""
    epochs, run = sample.settings.epochs, Run.of(without_autograd(sample))
    if run.ending != "complete" or not has_converged(run, or_local=True):
        return sample
    if has_converged(run.first_epochs(max(int(epochs / MARGIN), 1)), or_local=True):
        return sample
    longer = int(significant(MARGIN * epochs + 1, 2))
    return sample.trial(epochs=min(longer, limits.most_steps(sample.size)))
