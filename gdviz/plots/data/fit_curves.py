"""Draws a fit as a curve through the data, with its earlier fits, errors and squared errors.

It has the same functions as boundaries.py, so that DataPlot can use either module.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.explain.maths import latex
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.data.axes import MOST_MARKED, DataAxes, fit_of
from gdviz.plots.data.scatter import spread_rows
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.text import width_of
from gdviz.plots.theme import colour_at
from gdviz.session.data_view import can_try_by_hand
from gdviz.session.track import Track

MOST_SQUARES = 25

FAN = 20  # the most earlier fits that are drawn
UNDER_A_CURVE = 0.12  # the opacity of the shading under a class's curve
STRAY = 0.1  # pixels that a simplified curve may stray from the true one
VERY_FAR = 1e9  # pixels
SUSPECT_JUMP = 12  # pixels from one place on a typed curve to the next

JUMP_SHARE = 0.9  # a rise is a jump if this share of it remains between two of the finer samples


def draw_squares(canvas: Drawing, points: Array, predicted: Array, shade: str) -> None:
    """Draw the squared errors of an even sample of these rows, which are in pixels."""
    few = slice(None, None, -(-len(points) // MOST_SQUARES))  # the stride is rounded up
    for (x, y), fit in zip(points[few].tolist(), predicted[few, 1].tolist(), strict=True):
        _draw_square(canvas.role("square"), x, y, fit, shade)


def _draw_square(canvas: Drawing, x: float, y: float, fit: float, shade: str) -> None:
    """Draw a square with the error as one side, reaching towards the middle of the plot."""
    side = abs(fit - y) if x < canvas.box.centre.x else -abs(fit - y)
    square = np.array([[x, y], [x + side, y], [x + side, fit], [x, fit], [x, y]])
    square = square.clip(*geometry.corners(canvas.box, 10))
    left, top = square.min(axis=0)
    canvas.rectangle(Rect(left, top, *np.ptp(square, axis=0)), shade, 0.07)
    canvas.line(square, shade, 1, 0.4)


def _is_by_hand(plot: DataAxes) -> bool:
    """Whether the user is fitting by hand, by dragging the curve."""
    return plot.shown.view.squares and can_try_by_hand(plot.fit)


def _shows_squares(plot: DataAxes) -> bool:
    return plot.shown.view.squares and plot.fit.row_loss.is_quadratic() and _is_by_hand(plot)


def _shows_errors(plot: DataAxes) -> bool:
    """Whether each row's error is drawn as a line.

    In fitting by hand, the lines stand in for the squares if the loss is not a squared one.
    """
    return plot.shown.view.residuals or (_is_by_hand(plot) and not _shows_squares(plot))


def _has_other_features(plot: DataAxes) -> bool:
    return plot.data.x.shape[1] > 1


def tracks_drawn(plot: DataAxes) -> list[tuple[int, Track]]:
    """The tracks on the current run's data whose fits belong on its y axis, with their numbers.

    A probability shares its axis only with a y of 0 and 1.
    """

    def is_zero_and_one(fit: Fit) -> bool:
        return set(fit.data.y_values) <= {0, 1}

    return [
        (index, track)
        for index, track in plot.shown.sharing("data_key")
        if fit_of(track).row_loss.is_for_classes == plot.has_classes
        or (is_zero_and_one(fit_of(track)) and is_zero_and_one(plot.fit))
    ]


def keys(plot: DataAxes) -> list[LegendEntry]:
    theme, rows, found = plot.theme, plot.data.rows, []
    shade = theme.runs[plot.shown.study.focus]
    if _shows_errors(plot):
        text = _("errors of some rows") if rows > MOST_MARKED else _("errors")
        found.append(LegendEntry(text, shade, "thin", "residuals"))
    if _shows_squares(plot):
        text = _("squares: a sample of the rows") if rows > MOST_SQUARES else _("squared errors")
        found.append(LegendEntry(text, colour_at((theme.paper, shade), 0.3), "square", "square"))
    if _has_other_features(plot):
        text = _("predictions of some rows") if rows > MOST_MARKED else _("predictions")
        found.append(LegendEntry(text, shade, "cross", "predictions"))
        found.append(LegendEntry(_("lines: other features at their means"), theme.muted))
    if plot.fit.formula:
        found.append(
            LegendEntry(plot.shown.with_run_label(latex.equation(plot.fit.formula)), theme.ink)
        )
    return found


def _is_free_form(fit: Fit) -> bool:
    """Whether the curve may turn sharply anywhere, so that it takes many points to draw."""
    return bool(fit.formula or fit.row_loss.has_link())


def _sample_xs(plot: DataAxes, fit: Fit) -> Array:
    """The values of x at which the fit's curve is evaluated."""
    degree = fit.features.degree
    count = 2 if degree == 1 else min(max(120, 30 * degree), 400)
    return np.linspace(*plot.frame[:2], 300 if _is_free_form(fit) else count)


def _broken_at_jumps(plot: DataAxes, xs: Array, predict: Callable[[Array], Array]) -> Array:
    """The curve in pixels, with a break at each discontinuity.

    Each suspect is sampled more finely. A steep rise then spreads out, while a pole or a step stays
    a jump.
    """
    ys = predict(xs)
    curve = plot.to_pixels(xs, np.where(np.isfinite(ys), ys, np.nan))
    visible = curve[:, 1].clip(plot.box.top - SUSPECT_JUMP, plot.box.bottom + SUSPECT_JUMP)
    suspects = np.flatnonzero(np.abs(np.diff(visible)) > SUSPECT_JUMP)
    if not len(suspects):
        return curve
    closer = np.linspace(xs[suspects], xs[suspects + 1], 33, axis=1)
    largest = np.abs(np.diff(predict(closer.ravel()).reshape(closer.shape))).max(axis=1)
    is_smooth = largest < JUMP_SHARE * np.abs(np.diff(ys)[suspects])
    return np.insert(curve, suspects[~is_smooth] + 1, np.nan, axis=0)


def _curves(plot: DataAxes, track: Track, thetas: Array) -> list[Array]:
    """The track's curve in pixels at each of these parameter vectors."""
    xs = _sample_xs(plot, fit_of(track))
    if fit_of(track).formula:
        curves = [_broken_at_jumps(plot, xs, partial(plot.predict, track, at)) for at in thetas]
    elif plot.has_lanes:
        return [geometry.with_breaks(_class_curves(plot, track, at)) for at in thetas]
    else:
        curves = list(plot.to_pixels(xs, plot.predict(track, thetas, xs)))
    return [_ready_to_draw(curve, plot.box) for curve in curves]


def _ready_to_draw(curve: Array, box: Rect) -> Array:
    """Simplify a curve in pixels. One that has blown up gets its crossings of the box instead."""
    if (np.abs(curve[:, 1]) > VERY_FAR).any():
        return _with_crossings(curve, box)
    return geometry.simplified(curve, STRAY) if len(curve) > 2 else curve


def _with_crossings(curve: Array, box: Rect) -> Array:
    """The curve with an upright line wherever it crosses the box from very far above or below.

    After a blow-up its ends are so far off that clipping would round that line away.
    """
    rises = curve[:, 1] - box.centre.y
    leaps = np.flatnonzero(np.sign(rises[:-1]) * np.sign(rises[1:]) < 0)
    leaps = leaps[np.minimum(np.abs(rises[leaps]), np.abs(rises[leaps + 1])) > VERY_FAR]
    shares = 1 / (1 - rises[leaps + 1] / rises[leaps])
    xs = curve[leaps, 0] + shares * (curve[leaps + 1, 0] - curve[leaps, 0])
    ys = box.centre.y + np.outer(np.sign(rises[leaps]), [box.height, -box.height])
    crossings = np.column_stack([xs.repeat(2), ys.ravel()])
    return np.insert(curve, (leaps + 1).repeat(2), crossings, axis=0)


def _class_curves(plot: DataAxes, track: Track, theta: Array) -> list[Array]:
    """The curve of each class's probability, in pixels."""
    xs = _sample_xs(plot, fit_of(track))
    curves = plot.to_pixels(xs, plot.predict(track, theta, xs).T)
    return [geometry.simplified(curve, STRAY) for curve in curves]


def _exact_curve(plot: DataAxes) -> Array:
    track, objective = plot.shown.track, plot.shown.objective
    exact = objective.exact
    assert exact
    if plot.fit.formula:
        return _curves(plot, track, plot.fit.from_data_units(exact.params)[None])[0]
    if plot.has_lanes or not exact.unique:  # of the many, the one that this run heads for
        return _curves(plot, track, objective.optimum_near(track.path[0])[None])[0]
    xs = _sample_xs(plot, plot.fit)
    return plot.to_pixels(xs, exact.predict(plot.rows_at(xs)))


def draw_behind(plot: DataAxes, canvas: Drawing) -> None:
    """Draw what lies behind the fit: the fits of earlier steps, and the errors."""
    scene = plot.shown
    shade = plot.theme.runs[scene.study.focus]
    if plot.has_lanes:
        _shade_under_curves(plot, canvas)
    if steps := plot.earlier_steps(FAN // 4 if _is_free_form(plot.fit) else FAN):
        canvas.cached_layer(
            "fan", (plot.layer_key(), *steps), partial(_draw_fan, plot, steps), plot.box
        )
    _draw_errors(plot, canvas, shade)


def _shade_under_curves(plot: DataAxes, canvas: Drawing) -> None:
    """Fill the area under each class's curve in its colour, for the current run."""
    track = plot.shown.track
    floor = plot.to_pixels(np.array([plot.frame.right, plot.frame.left]), 0)
    for value, curve in enumerate(_class_curves(plot, track, track.path[plot.shown.step])):
        if np.isfinite(curve).all():
            wash = canvas.role(f"wash {value}")
            wash.fill([np.vstack([curve, floor])], plot.theme.classes[value], UNDER_A_CURVE)


def _draw_fan(plot: DataAxes, steps: list[int], canvas: Drawing) -> None:
    track, shade = plot.shown.track, plot.theme.runs[plot.shown.study.focus]
    canvas.box = plot.box
    palest = 0.5 if track.steps <= FAN else 0.2  # in a short run, each step is there to be seen
    for i, curve in enumerate(_curves(plot, track, track.path[steps])):
        canvas.role("earlier fit", value=steps[i]).line(
            curve, shade, 1, round(palest + 0.01 * i, 2)
        )


def draw_fits(plot: DataAxes, canvas: Drawing) -> dict[int, Array]:
    """Draw each run's curve and the exact one, and return the runs' curves in pixels."""
    scene, lines, outside = plot.shown, {}, {}
    for index, track in tracks_drawn(plot):
        (lines[index],) = _curves(plot, track, track.path[[scene.step_on(track)]])
        curve = lines[index]
        if plot.has_lanes and not scene.comparing:
            for value, own in enumerate(_class_curves(plot, track, track.path[scene.step])):
                canvas.role("fit", index, value).line(own, plot.theme.classes[value], 2.8)
        elif len(geometry.clip_segments(curve[:-1], curve[1:], plot.box, 0)[0]):
            canvas.role("fit", index).line(curve, plot.theme.runs[index], 2.8)
        elif not np.isnan(curve[:, 1]).all():
            outside[index] = float(np.nanmedian(curve[:, 1]))
    _point_to_fits(plot, canvas, outside)
    if scene.view.exact_fit and scene.objective.exact:
        canvas.role("exact").line(_exact_curve(plot), plot.theme.ink, 1.3, dashed=True)
    return lines


def _point_to_fits(plot: DataAxes, canvas: Drawing, heights: dict[int, float]) -> None:
    """Draw an arrow towards each run's fit that lies wholly off the plot, at this height."""
    scene, box, said = plot.shown, plot.box, set()
    for index, y in sorted(heights.items()):
        x = box.right - 18 * (len(scene.tracks) - index) if scene.comparing else box.centre.x
        text = _("the fit is above the plot") if y < box.top else _("the fit is below the plot")
        named = [_("{run}: {text}").format(run=t.label, text=text) for t in scene.tracks]
        # Where names would not fit, colours tell the arrows apart and the words are said once.
        if scene.comparing and max(width_of(each, bold=True) for each in named) < 0.7 * box.width:
            text = named[index]
        arrow = np.array([[x, box.centre.y], [x, y]])
        plot.draw_ball(canvas, index, arrow, label=None if text in said else text)
        said.add(text)


def _draw_errors(plot: DataAxes, canvas: Drawing, shade: str) -> None:
    """Draw the rows' errors, squares and predictions, as far as the view asks for them.

    Each error runs from a point to its own prediction, which takes all features into account.
    """
    if not (_shows_errors(plot) or _shows_squares(plot) or _has_other_features(plot)):
        return
    data, scene = plot.data, plot.shown
    rows = spread_rows(data.rows, MOST_MARKED)
    predictions = plot.fit.predict(scene.track.path[scene.step], data.x[rows])
    points = plot.points(data, rows)
    if plot.has_lanes:  # a row's error is how far its own class's probability falls short of 1
        predictions = predictions[plot.fit.row_loss.target(data.y[rows])]
        points = plot.to_pixels(data.x[rows, plot.feature], 1)
    predicted = plot.to_pixels(data.x[rows, plot.feature], predictions)
    if _shows_squares(plot):
        draw_squares(canvas, points, predicted, shade)
    if _shows_errors(plot):
        canvas.role("residuals").segments(points, predicted, shade, 1, 0.55)
    if _has_other_features(plot):
        canvas.role("predictions").markers(predicted, shade, 2.2, "cross", 0.8)
