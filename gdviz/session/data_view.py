"""What the data plot shows of a fit, and the same in words."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.session.scene import Scene
from gdviz.session.view import View


def has_boundary(fit: Fit) -> bool:
    """Whether the plot shows a decision boundary, which takes classes and at least two features."""
    return fit.row_loss.is_for_classes and fit.data.x.shape[1] > 1


def can_try_by_hand(fit: Fit) -> bool:
    """Whether the user can drag the fitted curve, which must be linear in the parameters."""
    return not (fit.formula or fit.row_loss.has_link())


def feature_pair(fit: Fit, view: View) -> list[int]:
    """Return the indices of the two features that the view picks. They differ if the data has two."""
    count = fit.data.x.shape[1]
    across, up = min(view.feature, count - 1), min(view.feature_up, count - 1)
    return [across, up if up != across else (across + 1) % count]


def features_shown(fit: Fit, view: View) -> list[int]:
    """Return the index of the feature on the x axis and, for a boundary, another for the y axis."""
    return feature_pair(fit, view)[: 2 if has_boundary(fit) else 1]


def accuracy_text(fit: Fit, theta: Array) -> str:
    """Say how many training rows, and held-out rows if any, are classified correctly.

    The fit must be to classes, with at least one training row.
    """
    accuracy = fit.accuracy(theta) or 0.0
    rows, held_out = fit.data.rows, fit.split.held_out
    text = _("{right:,} of {rows:,} right ({share}%)").format(
        right=round(accuracy * rows), rows=rows, share=wording.percentage(accuracy)
    )
    if held_out is None:
        return text
    return _("{training}; held out, {right:,} of {rows:,}").format(
        training=text, right=int(fit.is_right(theta, held_out).sum()), rows=held_out.rows
    )


def describe_classes(scene: Scene) -> str:
    """Describe the data plot of classes, for screen readers."""
    fit = scene.objective.fit
    names, _target = scene.problem.columns
    assert fit
    if not fit.data.rows:
        return _("Click to add points")
    *others, last = wording.class_names(scene.experiment)
    return _(
        "The classes {others} and {last}, by {features}. At step {step:,}: {accuracy}."
    ).format(
        others=wording.listed(others),
        last=last,
        features=wording.listed([names[i] for i in features_shown(fit, scene.view)]),
        step=scene.step,
        accuracy=accuracy_text(fit, scene.track.path[scene.step]),
    )


def describe_data3d(scene: Scene) -> str:
    """Describe the 3-D plot of the data, for screen readers."""
    fit = scene.objective.fit
    assert fit
    names, target = scene.problem.columns
    across, up = (names[i] for i in feature_pair(fit, scene.view))
    text = _("{rows:,} points of {y} over {across} and {up} in 3-D, with the fitted surface.")
    sentences = [text.format(rows=fit.data.rows, y=target, across=across, up=up)]
    if len(names) > 2:
        sentences.append(_("The other features are held at their means."))
    theta = scene.track.path[scene.step]
    with np.errstate(all="ignore"):
        if fit.row_loss.is_for_classes:
            text = _("At step {step:,}: {accuracy}.")
            outcome = text.format(step=scene.step, accuracy=accuracy_text(fit, theta))
        else:
            residuals = fit.data.y - fit.row_loss.prediction(fit.all_rows.scores(theta))
            text = _("At step {step:,}, {above:,} lie above their predictions and {below:,} below.")
            above, below = int((residuals > 0).sum()), int((residuals < 0).sum())
            outcome = text.format(step=scene.step, above=above, below=below)
    return " ".join([*sentences, scene.with_run_label(outcome)])
