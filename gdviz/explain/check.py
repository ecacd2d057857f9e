"""What a check of someone's own loop found, in words."""

import numpy as np

from gdviz.advice.check.finding import Finding
from gdviz.advice.check.history import rate_absorbs_loss_scale
from gdviz.engine.caching import cached
from gdviz.engine.losses import LOSSES
from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.explain.report import classes_note
from gdviz.explain.verdict import ExplainedRun
from gdviz.explain.wording import number
from gdviz.i18n import N_, _

MOST_SHOWN = 4  # the most parameters that are shown for a wrong step
# What is said for each of advice.check.finding.CAUSES.
MISTAKES = {
    "aliased": N_(
        "Your history repeats one row, as a list does that holds one array, changed in place. "
        "Record a copy: theta.copy(), or w.detach().clone() in PyTorch."
    ),
    "sign": N_(
        "Your loop steps the wrong way along the gradient. Write w -= lr * gradient, and take the "
        "error as prediction - y."
    ),
    "summed": N_(
        "Your loop sums over the rows where it should average, so its gradient is {batch:,} times "
        "too large. Divide by the number of rows, or use mean."
    ),
    "sequential": N_(
        "Your loop updates {culprits} before it takes the rest of the gradient. Compute the whole "
        "gradient first, and then update every parameter."
    ),
    "broadcast": N_(
        "Your loop compares every prediction with every y: shapes (n, 1) and (n,) broadcast to n ×"
        " n errors. Give both the same shape, with ravel() or squeeze()."
    ),
    "accumulated": N_(
        "Your loop never resets the gradient, so each step adds all the earlier ones. Set it to "
        "zero in every step: optimizer.zero_grad() in PyTorch."
    ),
    "stale": N_(
        "Your loop keeps using the predictions from the start. Compute them inside the loop, from "
        "the current parameters."
    ),
    "frozen": N_(
        "Your loop never moves {culprits}. Update every parameter, and assign the result to the "
        "name that the next step reads."
    ),
    "rate": N_(
        "Your steps are right for a learning rate of {their_lr}, not {lr}. Check the rate that the"
        " loop uses, and any constant factor in the gradient."
    ),
    "unknown": N_(
        "Your history differs from the right loop, and none of the usual mistakes reproduces it."
    ),
}
SHUFFLED = N_(
    "Your history differs from a loop that takes its batches in order. Shuffled batches cannot be "
    "checked, so your loop may well be right. Check it with shuffling off, or with full batches."
)
NOT_A_NUMBER_HINT = N_(
    "Look for a missing value in the data, log(0), a division by zero or an exp that overflows."
)
SETTINGS_HINT = N_(
    "If your loop uses batches, scaling, momentum or a penalty, give those settings too. "
    "Record the start and then every step."
)


class Check:
    """The answer to "is my loop right?". `cause` and `step` are None for a match."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding
        self.matches, self.cause, self.step = finding.cause is None, finding.cause, finding.step
        self.lr = finding.their_lr or finding.lr
        experiment = finding.reading.experiment
        self.loss = experiment.settings.loss if experiment.has_rows else None

    @cached
    def run(self) -> ExplainedRun:
        """The right run, with the history's start, loss and length."""
        return ExplainedRun.of(self.finding.right)

    @property
    def message(self) -> str:
        """The whole answer in words, on several lines."""
        found = self.finding
        if self.matches:
            lines = [_("Your loop is right."), _how_it_was_read(found), self.run.summary]
        else:
            lines = [
                _mistake_text(found),
                _wrong_step_text(found),
                _how_it_was_read(found),
                *_hints(found),
            ]
        return "\n".join(lines)

    def as_json(self) -> dict[str, object]:
        names = ("matches", "cause", "step", "message", "lr", "loss")
        return {name: getattr(self, name) for name in names}

    def __bool__(self) -> bool:
        return self.matches

    def __repr__(self) -> str:
        return self.message


def _symbols(found: Finding) -> list[str]:
    experiment = found.reading.experiment
    return wording.symbols(experiment, experiment.settings.scaling != "none")


def _mistake_text(found: Finding) -> str:
    """Returns the sentences that name the mistake and say how to correct it."""
    assert found.cause
    batches = found.reading.experiment.batches
    if found.cause == "unknown" and not batches.is_full and not _is_at_unusable_row(found):
        return _(SHUFFLED)
    their_lr = found.their_lr or found.lr
    digits = wording.digits_to_distinguish(their_lr, found.lr, least=4)
    return _(MISTAKES[found.cause]).format(
        batch=batches.size,
        culprits=wording.listed([_symbols(found)[index] for index in found.culprits]),
        their_lr=number(their_lr, digits),
        lr=number(found.lr, digits),
    )


def _is_at_unusable_row(found: Finding) -> bool:
    """Whether the first difference is at a row that has overflowed or is not a number."""
    return found.difference is not None and found.difference.row == len(found.reading.path)


def _wrong_step_text(found: Finding) -> str:
    """Describes the first wrong step beside the right one.

    Of many parameters it shows those that differ most, in the history's own order.
    """
    step = found.difference
    assert step
    misses = np.nan_to_num(np.abs(step.theirs - step.right), nan=np.inf)
    worst = np.argsort(-misses, kind="stable")[:MOST_SHOWN]
    shown = [index for index in found.reading.order if index in worst]
    digits = wording.digits_to_distinguish(step.theirs[worst[0]], step.right[worst[0]], least=4)

    def values(point: Array) -> str:
        texts = ["NaN" if np.isnan(point[i]) else number(point[i], digits) for i in shown]
        return ", ".join(f"{_symbols(found)[i]} = {t}" for i, t in zip(shown, texts, strict=True))

    if step.row - step.since > 1:
        heading = _("By epoch {step:,}") if found.reading.by_epoch else _("By step {step:,}")
    else:
        heading = _("Epoch {step:,}") if found.reading.by_epoch else _("Step {step:,}")
    return _("{when}, from {before}:\n  yours: {theirs}\n  right: {right}").format(
        when=heading.format(step=found.step),
        before=values(step.before),
        theirs=values(step.theirs),
        right=values(step.right),
    )


def _how_it_was_read(found: Finding) -> str:
    """Says what the check took the history's loss, rate, columns and start to be."""
    request, reading, s = found.request, found.reading, found.reading.experiment.settings
    history, lr = request.history, found.their_lr or found.lr
    parts = []
    if s.applies("loss"):
        parts.append(_("Loss: {loss}.").format(loss=_(LOSSES[s.loss].label)))
    if request.lr is not None and not found.their_lr:
        rate = _("Learning rate: {lr}.") if s.matters("lr") else ""
    elif found.cause in ("aliased", "unknown"):
        rate = _("No learning rate was given, so {lr} is a guess.")
    elif (
        s.loss == "half-mse"
        and not request.knows_loss
        and rate_absorbs_loss_scale(reading.experiment)
    ):
        rate = _("The steps show a learning rate of {lr}, or of {half} if your loss is MSE.")
    else:
        rate = _("The steps show a learning rate of {lr}.")
    parts.append(rate.format(lr=number(lr, 6), half=number(lr / 2, 6)))
    if reading.experiment.layout.outputs > 1:
        text = _("Your columns were read as {names}, where {classes}.")
        names = wording.listed([_symbols(found)[index] for index in reading.order])
        parts.append(text.format(names=names, classes=classes_note(reading.experiment)))
    elif reading.is_reordered:
        parts.append(_("The bias is your first column."))
    if reading.by_epoch:
        parts.append(_("Your rows count epochs."))
    if reading.start == "missing":
        start = wording.point(reading.path[0, reading.order], 4)
        parts.append(_("Your history lacks its start, taken to be {start}.").format(start=start))
    if len(history.usable) < len(history.rows):
        end = _("Row {row:,} overflows or is not a number, so the check ends there.")
        parts.append(end.format(row=len(history.usable) + 1))
    return " ".join(filter(None, parts))


def _hints(found: Finding) -> list[str]:
    """Returns suggestions of what to look for, if no known mistake explains the history."""
    if found.cause != "unknown":
        return []
    if _is_at_unusable_row(found):
        return [_(NOT_A_NUMBER_HINT)]
    path = found.reading.path
    unmoved = np.flatnonzero((path == path[0]).all(axis=0))
    if len(unmoved):
        hint = _(
            "Every row has the same {culprits}. If that is an array changed in place, record a copy."
        )
        return [hint.format(culprits=wording.listed([_symbols(found)[i] for i in unmoved]))]
    return [_(SETTINGS_HINT)]
