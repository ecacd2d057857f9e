"""Draws how an optimiser makes its step, on the map and on the slice.

That is a line search's trials, the local quadratic, and a momentum step's parts as arrows.
"""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain.update import Update
from gdviz.i18n import N_, _
from gdviz.plots import geometry
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import LegendEntry
from gdviz.plots.text import shortened
from gdviz.plots.theme import Theme
from gdviz.session import method_view
from gdviz.session.method_view import LocalQuadratic
from gdviz.session.scene import Scene

POINTS = 241  # along a quadratic's contour

MOST_STEP_GRADIENTS = 40

VISIBLE = 9  # pixels; anything smaller would hide under the ball
READABLE = 22  # pixels, for the longest of a step's parts
ENLARGEMENTS = (1, 3, 10, 30)  # the factors by which a step's parts may be enlarged
# Which of the three colours in `_shade` each role gets.
SHADES = {"local quadratic": 0, "estimate": 1, "velocity": 0, "gradient's part": 1, "look-ahead": 2}
CENTRES = {
    "minimum": N_("the quadratic's centre is a minimum"),
    "maximum": N_("the quadratic's centre is a maximum"),
    "saddle": N_("the quadratic's centre is a saddle"),
}


def contour_through(point: Array, centre: Array, hessian: Array, reach: float) -> Array:
    """The contour of a quadratic through a point.

    It is an ellipse or, around a saddle, both branches of a hyperbola out to `reach` from the
    centre.
    """
    curvatures, axes = np.linalg.eigh(hessian)
    if not curvatures.all():
        return np.empty((0, 2))
    level = (point - centre) @ hessian @ (point - centre)
    radii = np.sqrt(np.abs(level / curvatures))
    if curvatures[0] * curvatures[1] > 0:
        angles = np.linspace(0, 2 * np.pi, POINTS)
        return centre + np.column_stack([np.cos(angles), np.sin(angles)]) * radii @ axes.T
    if not radii.all():  # the point lies on one of the two straight lines through the saddle
        ways = np.array([[1, 1], [1, -1]]) * np.sqrt(
            np.abs(curvatures[::-1] / curvatures).clip(max=1)
        )
        return geometry.with_breaks(
            [centre + np.outer([-reach, reach], axes @ way) for way in ways]
        )
    angles = np.linspace(-1, 1, POINTS) * np.arcsinh(reach / radii.max())
    branch = np.column_stack([np.sinh(angles), np.cosh(angles)])  # it crosses the rising axis
    branch = (branch if level > 0 else branch[:, ::-1]) * radii @ axes.T
    return geometry.with_breaks([centre + branch, centre - branch])


def _shade(role: str, scene: Scene, theme: Theme) -> str:
    """The colour for this role.

    With a penalty, the map has given the first choice of colours to its contours.
    """
    fit = scene.objective.fit
    return theme.runs[((5, 6, 3) if fit and fit.penalty else (2, 1, 5))[SHADES[role]]]


def method_keys(scene: Scene, theme: Theme, on_map: bool) -> list[LegendEntry]:
    """The legend's entries for what this module draws."""
    if not method_view.shows_parts(scene) or not (on_map or scene.objective.size == 1):
        return []
    keys = []
    if method_view.has_velocity(scene):
        for name in method_view.arrow_names(scene):
            keys.append(
                LegendEntry(
                    method_view.arrow_label(name, scene), _shade(name, scene, theme), "arrow", name
                )
            )
        if on_map and method_view.looks_ahead(scene):
            text = _("the last step's {move}").format(
                move=method_view.arrow_label("gradient's part", scene)
            )
            keys.append(
                LegendEntry(text, _shade("gradient's part", scene, theme), "dashed", "last step")
            )
    if method_view.uses_curvature(scene):
        role = "local quadratic"
        keys.append(
            LegendEntry(_("local quadratic"), _shade(role, scene, theme), "line+plus", role)
        )
    if method_view.has_estimate(scene):
        keys.append(
            LegendEntry(
                _("BFGS's estimate"), _shade("estimate", scene, theme), "dashed+plus", "estimate"
            )
        )
    if method_view.has_search(scene):
        keys.append(LegendEntry(_("trials"), theme.ink, "ring", "trial"))
    return keys


def _quadratics(scene: Scene, update: Update) -> list[tuple[str, LocalQuadratic]]:
    """The quadratic approximations to draw, with their roles. The step heads for the last."""
    if not method_view.uses_curvature(scene):
        return []
    quadratics = {
        "local quadratic": method_view.true_quadratic(update),
        "estimate": method_view.estimated_quadratic(update),
    }
    return [(role, quadratic) for role, quadratic in quadratics.items() if quadratic]


def _is_visible(points: Array) -> bool:
    """Whether the points spread far enough to be seen beside the ball."""
    points = points[np.isfinite(points).all(axis=1)]
    return len(points) > 0 and bool(np.hypot(*np.ptp(points, axis=0)) > VISIBLE)


def _arrow(canvas: Drawing, role: str, ends: Array, shade: str, width: float) -> None:
    if _is_visible(ends):
        canvas.role(role).arrow(ends[0], ends[1], shade, width)


def _note(canvas: Drawing, text: str, shade: str) -> None:
    """Write a note at the bottom of the box."""
    box = canvas.box
    text = shortened(text, box.width - 12)
    canvas.text(box.centre.x, box.bottom - 12, text, shade, 0.5, backed=True)


def _note_centre(canvas: Drawing, scene: Scene, quadratic: LocalQuadratic) -> None:
    """Say what kind of point the quadratic's centre is, unless the run seeks that kind."""
    if quadratic.kind != ("minimum" if scene.objective.sign > 0 else "maximum"):
        _note(
            canvas.role("kind"),
            _(CENTRES[quadratic.kind]),
            _shade("local quadratic", scene, canvas.theme),
        )


def _draw_trials(canvas: Drawing, here: Array, trials: Array) -> None:
    visible = trials[np.hypot(*(trials - here).T) > VISIBLE]
    canvas.role("trial").markers(visible, canvas.theme.ink, 3.5, "ring")


def _draw_step_parts(
    canvas: Drawing, scene: Scene, arrows: dict[str, Array], here: Array, spacing: float = 0
) -> int:
    """Draw the parts of a step as arrows. Returns the factor that enlarged them, or 0 for none drawn.

    Short ones are all enlarged alike, around the ball. With a spacing, each has a line of its own.
    """
    longest = max(np.hypot(*(tip - tail)) for tail, tip in arrows.values())
    factor = next((each for each in ENLARGEMENTS if each * longest >= READABLE), None)
    if factor is None or not geometry.inside(here, canvas.box):
        return 0
    for row, (name, ends) in enumerate(arrows.items(), 1):
        ends = here + factor * (ends - here) + (0, spacing * row)
        if np.hypot(*(ends[1] - ends[0])) > 3:
            canvas.role(name).arrow(ends[0], ends[1], _shade(name, scene, canvas.theme), 2.4)
    if factor > 1:
        text = _("the step's parts, enlarged {factor}×").format(factor=factor)
        _note(canvas.role("enlarged", value=factor), text, canvas.theme.muted)
    return factor


def draw_on_map(chart: Chart, canvas: Drawing) -> None:
    """Draw the local quadratics and a line search's trials on the map.

    With more than two parameters, a quadratic is sliced through its centre, as the map is.
    """
    scene, theme, pair = chart.shown, chart.theme, list(chart.shown.pair)
    if not (update := method_view.update_on_show(scene)):
        return

    def place(*points: Array) -> Array:
        return chart.to_pixels(*np.vstack(points)[:, pair].T)

    quadratics = _quadratics(scene, update)
    for role, quadratic in quadratics:
        ends, shade = place(quadratic.theta, quadratic.centre), _shade(role, scene, theme)
        if not _is_visible(ends):
            continue
        centre, hessian = quadratic.centre[pair], quadratic.hessian[np.ix_(pair, pair)]
        reach = np.hypot(*(np.abs(centre - chart.frame.low) + chart.frame.size))
        contour = chart.to_pixels(*contour_through(quadratic.theta[pair], centre, hessian, reach).T)
        canvas.role(role).line(contour, shade, 1.8, dashed=role == "estimate")
        if role == quadratics[-1][0]:
            _arrow(canvas, "to the centre", ends, shade, 1.3)
        canvas.role(f"centre of {role}").markers(ends[1], shade, 4, "plus", halo=True)
        _note_centre(canvas, scene, quadratic)
    if method_view.has_search(scene) and (ray := update.ray) and len(ray.trials):
        ends = place(ray.theta, ray.point(ray.trials.max()))
        if _is_visible(ends):
            canvas.role("ray").line(ends, theme.ink, 1, 0.6, dashed=True)
            _draw_trials(canvas, ends[0], place(ray.point(ray.trials)))


def draw_step_parts_on_map(chart: Chart, canvas: Drawing) -> None:
    """Draw the parts of a momentum step on the map.

    They go over the ball, which would hide the head of one that ends there.
    """
    scene, pair = chart.shown, list(chart.shown.pair)
    if method_view.has_velocity(scene) and (update := method_view.update_on_show(scene)):
        arrows = {
            name: chart.to_pixels(*np.array([tail, tip])[:, pair].T)
            for name, tail, tip in method_view.step_arrows(update)
        }
        here = chart.to_pixels(*update.before[pair])
        factor = _draw_step_parts(canvas, scene, arrows, here)
        if "look-ahead" in arrows and update.step and factor:
            # Nesterov's velocity starts where the last step's own gradient led.
            ends = np.array(
                [chart.to_pixels(*scene.track.path[update.step - 1, pair]), arrows["velocity"][0]]
            )
            shade = _shade("gradient's part", scene, chart.theme)
            canvas.role("last step").line(here + factor * (ends - here), shade, 1.4, dashed=True)


def draw_step_gradients(chart: Chart, canvas: Drawing) -> None:
    """Draw an arrow from each of the first steps so far, to where the gradient alone would lead."""
    scene, pair = chart.shown, list(chart.shown.pair)
    for step in range(min(scene.step + 1, scene.run.steps, MOST_STEP_GRADIENTS)):
        update = Update(scene.run, step)
        move = -scene.objective.sign * update.rate * update.gradient
        ends = chart.to_pixels(*np.array([update.before, update.before + move])[:, pair].T)
        if _is_visible(ends):
            canvas.role("step gradient", value=step).arrow(
                ends[0], ends[1], chart.theme.ink, 1.3, 7
            )


def draw_on_curve(chart: Chart, canvas: Drawing) -> None:
    """Draw the local parabolas, the trials and the step's parts on the curve of a single parameter.

    A slice of more parameters gets none, since there a parabola's vertex is not where the step
    goes.
    """
    scene, theme = chart.shown, chart.theme
    if scene.objective.size > 1 or not (update := method_view.update_on_show(scene)):
        return
    x, height = update.before[0], float(update.loss.value(update.before))
    for role, quadratic in _quadratics(scene, update):
        shade = _shade(role, scene, theme)
        xs = np.append(np.linspace(*chart.frame[:2], 200), quadratic.centre)
        heights = (
            height + quadratic.gradient[0] * (xs - x) + quadratic.hessian[0, 0] * (xs - x) ** 2 / 2
        )
        points = chart.to_pixels(xs, heights)
        canvas.role(role).line(points[:-1], shade, 1.8, dashed=role == "estimate")
        if _is_visible(np.array([points[-1], chart.to_pixels(x, height)])):
            drop = np.array([points[-1], chart.to_pixels(xs[-1], height)])
            canvas.role("to the centre").line(drop, shade, 1, 0.6)
            canvas.role(f"centre of {role}").markers(points[-1], shade, 4, "plus", halo=True)
        _note_centre(canvas, scene, quadratic)
    if method_view.has_search(scene) and (ray := update.ray) and len(ray.trials):
        points = ray.point(ray.trials)
        trials = chart.to_pixels(points[:, 0], update.loss.value(points))
        _draw_trials(canvas, chart.to_pixels(x, height), trials)
    if method_view.has_velocity(scene):
        here, legs = chart.to_pixels(x, height), method_view.step_arrows(update)
        arrows = {name: chart.to_pixels(np.append(tail, tip), height) for name, tail, tip in legs}
        _draw_step_parts(canvas, scene, arrows, here, -11 if here[1] > chart.box.top + 60 else 11)
