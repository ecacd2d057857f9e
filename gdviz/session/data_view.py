"""What the data plot shows of a fit, and the same in words."""

from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.session.scene import Scene
from gdviz.session.view import View


def has_boundary(fit: Fit) -> bool:
    return fit.row_loss.is_for_classes and fit.data.x.shape[1] > 1


def can_try_by_hand(fit: Fit) -> bool:
    """Whether the curve moves in proportion to the parameters, so that it can follow a drag."""
    return not (fit.formula or fit.row_loss.has_link())


def features_shown(fit: Fit, view: View) -> list[int]:
    """The feature along the bottom and, for a boundary, a different one up the side."""
    count = fit.data.x.shape[1]
    across, up = min(view.feature, count - 1), min(view.feature_up, count - 1)
    if not has_boundary(fit):
        return [across]
    return [across, up if up != across else (across + 1) % count]


def accuracy_text(fit: Fit, theta: Array) -> str:
    """For classes with at least one training row."""
    accuracy, rows, held_out = fit.accuracy(theta) or 0.0, fit.data.rows, fit.split.held_out
    text = _("{right:,} of {rows:,} right ({share}%)").format(
        right=round(accuracy * rows), rows=rows, share=wording.percentage(accuracy)
    )
    if held_out is None:
        return text
    return _("{training}; held out, {right:,} of {rows:,}").format(
        training=text, right=int(fit.is_right(theta, held_out).sum()), rows=held_out.rows
    )


def describe_classes(scene: Scene) -> str:
    """The data plot of two classes, for screen readers."""
    fit, (names, _target) = scene.objective.fit, scene.problem.columns
    assert fit
    if not fit.data.rows:
        return _("Click to add points")
    zero, one = wording.class_names(scene.experiment)
    return _("The classes {zero} and {one}, by {features}. At step {step:,}: {accuracy}.").format(
        zero=zero,
        one=one,
        features=wording.listed([names[i] for i in features_shown(fit, scene.view)]),
        step=scene.step,
        accuracy=accuracy_text(fit, scene.track.path[scene.step]),
    )
