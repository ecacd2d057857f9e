"""On the map and the slice: a search's trials, the local quadratic, and a step's parts as arrows."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain.update import Update
from gdviz.i18n import N_, _
from gdviz.plots import geometry
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import Key
from gdviz.plots.text import shortened
from gdviz.plots.theme import Theme
from gdviz.session import method_view
from gdviz.session.method_view import LocalQuadratic
from gdviz.session.scene import Scene

POINTS = 241


def contour_through(point: Array, centre: Array, hessian: Array, reach: float) -> Array:
    """An ellipse or, around a saddle, both branches of a hyperbola out to this far from the centre."""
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
        return geometry.apart([centre + np.outer([-reach, reach], axes @ way) for way in ways])
    angles = np.linspace(-1, 1, POINTS) * np.arcsinh(reach / radii.max())
    branch = np.column_stack([np.sinh(angles), np.cosh(angles)])  # it crosses the rising axis
    branch = (branch if level > 0 else branch[:, ::-1]) * radii @ axes.T
    return geometry.apart([centre + branch, centre - branch])


VISIBLE = 9  # pixels; anything smaller would hide under the ball
READABLE = 22  # pixels, for the longest of a step's parts
ENLARGEMENTS = (1, 3, 10, 30)
SHADES = {"local quadratic": 0, "estimate": 1, "velocity": 0, "gradient's part": 1, "look-ahead": 2}
CENTRES = {
    "minimum": N_("the quadratic's centre is a minimum"),
    "maximum": N_("the quadratic's centre is a maximum"),
    "saddle": N_("the quadratic's centre is a saddle"),
}


def _shade(role: str, scene: Scene, theme: Theme) -> str:
    """With a penalty, the map has given the first choice of colours to its contours."""
    fit = scene.objective.fit
    return theme.runs[((5, 6, 3) if fit and fit.penalty else (2, 1, 5))[SHADES[role]]]


def method_keys(scene: Scene, theme: Theme, on_map: bool) -> list[Key]:
    if not method_view.shows_parts(scene) or not (on_map or scene.objective.size == 1):
        return []
    keys = []
    if method_view.has_velocity(scene):
        for name in method_view.leg_names(scene):
            keys.append(
                Key(method_view.leg_label(name, scene), _shade(name, scene, theme), "arrow", name)
            )
    if method_view.uses_curvature(scene):
        role = "local quadratic"
        keys.append(Key(_("local quadratic"), _shade(role, scene, theme), "line+plus", role))
    if method_view.has_estimate(scene):
        keys.append(
            Key(_("BFGS's estimate"), _shade("estimate", scene, theme), "dashed+plus", "estimate")
        )
    if method_view.has_search(scene):
        keys.append(Key(_("trials"), theme.ink, "ring", "trial"))
    return keys


def _models(scene: Scene, update: Update) -> list[tuple[str, LocalQuadratic]]:
    """With their roles. The last is the one that the step heads for."""
    if not method_view.uses_curvature(scene):
        return []
    models = {
        "local quadratic": method_view.true_quadratic(update),
        "estimate": method_view.estimated_quadratic(update),
    }
    return [(role, model) for role, model in models.items() if model]


def _is_visible(points: Array) -> bool:
    points = points[np.isfinite(points).all(axis=1)]
    return len(points) > 0 and bool(np.hypot(*np.ptp(points, axis=0)) > VISIBLE)


def _arrow(canvas: Drawing, role: str, ends: Array, shade: str, width: float) -> None:
    if _is_visible(ends):
        canvas.role(role).arrow(ends[0], ends[1], shade, width)


def _note(canvas: Drawing, text: str, shade: str) -> None:
    box = canvas.box
    text = shortened(text, box.width - 12)
    canvas.text(box.centre.x, box.bottom - 12, text, shade, 0.5, backed=True)


def _note_centre(canvas: Drawing, scene: Scene, model: LocalQuadratic) -> None:
    """Only where it is not the kind of point that the run is looking for."""
    if model.kind != ("minimum" if scene.objective.sign > 0 else "maximum"):
        _note(
            canvas.role("kind"),
            _(CENTRES[model.kind]),
            _shade("local quadratic", scene, canvas.theme),
        )


def _draw_trials(canvas: Drawing, here: Array, trials: Array) -> None:
    apart = trials[np.hypot(*(trials - here).T) > VISIBLE]
    canvas.role("trial").markers(apart, canvas.theme.ink, 3.5, "ring")


def _draw_legs(
    canvas: Drawing, scene: Scene, arrows: dict[str, Array], here: Array, spacing: float = 0
) -> None:
    """Short ones are all enlarged alike, around the ball. With a spacing, each has a line of its own."""
    longest = max(np.hypot(*(tip - tail)) for tail, tip in arrows.values())
    factor = next((each for each in ENLARGEMENTS if each * longest >= READABLE), None)
    if factor is None or not geometry.inside(here, canvas.box):
        return
    for row, (name, ends) in enumerate(arrows.items(), 1):
        ends = here + factor * (ends - here) + (0, spacing * row)
        if np.hypot(*(ends[1] - ends[0])) > 3:
            canvas.role(name).arrow(ends[0], ends[1], _shade(name, scene, canvas.theme), 2.4)
    if factor > 1:
        text = _("the step's parts, enlarged {factor}×").format(factor=factor)
        _note(canvas.role("enlarged", value=factor), text, canvas.theme.muted)


def draw_on_map(chart: Chart, canvas: Drawing) -> None:
    """With more than two parameters, a quadratic is sliced through its centre, as the map is."""
    scene, theme, pair = chart.shown, chart.theme, list(chart.shown.pair)
    if not (update := method_view.update_on_show(scene)):
        return

    def place(*points: Array) -> Array:
        return chart.to_pixels(*np.vstack(points)[:, pair].T)

    models = _models(scene, update)
    for role, model in models:
        ends, shade = place(model.theta, model.centre), _shade(role, scene, theme)
        if not _is_visible(ends):
            continue
        centre, hessian = model.centre[pair], model.hessian[np.ix_(pair, pair)]
        reach = np.hypot(*(np.abs(centre - chart.frame.low) + chart.frame.size))
        contour = chart.to_pixels(*contour_through(model.theta[pair], centre, hessian, reach).T)
        canvas.role(role).line(contour, shade, 1.8, dashed=role == "estimate")
        if role == models[-1][0]:
            _arrow(canvas, "to the centre", ends, shade, 1.3)
        canvas.role(f"centre of {role}").markers(ends[1], shade, 4, "plus", halo=True)
        _note_centre(canvas, scene, model)
    if method_view.has_search(scene) and (ray := update.ray) and len(ray.trials):
        ends = place(ray.theta, ray.point(ray.trials.max()))
        if _is_visible(ends):
            canvas.role("ray").line(ends, theme.ink, 1, 0.6, dashed=True)
            _draw_trials(canvas, ends[0], place(ray.point(ray.trials)))


def draw_legs_on_map(chart: Chart, canvas: Drawing) -> None:
    """They go over the ball, which would hide the head of one that ends there."""
    scene, pair = chart.shown, list(chart.shown.pair)
    if method_view.has_velocity(scene) and (update := method_view.update_on_show(scene)):
        arrows = {
            name: chart.to_pixels(*np.array([tail, tip])[:, pair].T)
            for name, tail, tip in method_view.legs(update)
        }
        _draw_legs(canvas, scene, arrows, chart.to_pixels(*update.before[pair]))


def draw_on_curve(chart: Chart, canvas: Drawing) -> None:
    """For a single parameter. In a slice of more, a parabola's vertex is not where the step goes."""
    scene, theme = chart.shown, chart.theme
    if scene.objective.size > 1 or not (update := method_view.update_on_show(scene)):
        return
    x, height = update.before[0], float(update.loss.value(update.before))
    for role, model in _models(scene, update):
        shade, xs = (
            _shade(role, scene, theme),
            np.append(np.linspace(*chart.frame[:2], 200), model.centre),
        )
        heights = height + model.gradient[0] * (xs - x) + model.hessian[0, 0] * (xs - x) ** 2 / 2
        points = chart.to_pixels(xs, heights)
        canvas.role(role).line(points[:-1], shade, 1.8, dashed=role == "estimate")
        if _is_visible(np.array([points[-1], chart.to_pixels(x, height)])):
            drop = np.array([points[-1], chart.to_pixels(xs[-1], height)])
            canvas.role("to the centre").line(drop, shade, 1, 0.6)
            canvas.role(f"centre of {role}").markers(points[-1], shade, 4, "plus", halo=True)
        _note_centre(canvas, scene, model)
    if method_view.has_search(scene) and (ray := update.ray) and len(ray.trials):
        points = ray.point(ray.trials)
        trials = chart.to_pixels(points[:, 0], update.loss.value(points))
        _draw_trials(canvas, chart.to_pixels(x, height), trials)
    if method_view.has_velocity(scene):
        here, legs = chart.to_pixels(x, height), method_view.legs(update)
        arrows = {name: chart.to_pixels(np.append(tail, tip), height) for name, tail, tip in legs}
        _draw_legs(canvas, scene, arrows, here, -11 if here[1] > chart.box.top + 60 else 11)
