"""On the map and the curve: a search's trials, the local quadratic, and a step's parts as arrows."""

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.i18n import N_, _
from gdviz.plots import geometry
from gdviz.plots.canvas import shortened
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import Key
from gdviz.plots.surface.conics import contour_through
from gdviz.plots.theme import Theme
from gdviz.session import method_view
from gdviz.session.catalogue import has_line_search
from gdviz.session.method_view import LocalQuadratic
from gdviz.session.scene import Scene
from gdviz.teaching.update import Update

VISIBLE = 9  # pixels; anything smaller would hide under the ball
LEGS = {"velocity": N_("velocity"), "gradient's part": "−η·g", "look-ahead": N_("look-ahead")}
CENTRES = {
    "minimum": N_("the quadratic's centre is a minimum"),
    "maximum": N_("the quadratic's centre is a maximum"),
    "saddle": N_("the quadratic's centre is a saddle"),
}


def _shade(role: str, theme: Theme) -> str:
    return {
        "local quadratic": theme.runs[2],
        "estimate": theme.runs[1],
        "velocity": theme.runs[2],
        "gradient's part": theme.runs[1],
        "look-ahead": theme.runs[5],
    }[role]


def method_keys(scene: Scene, theme: Theme, on_map: bool) -> list[Key]:
    if not method_view.shows_parts(scene) or not (on_map or scene.objective.size == 1):
        return []
    optimizer, keys = scene.run.settings.optimizer, []
    if method_view.has_velocity(scene):
        texts = LEGS | ({"gradient's part": "η·g"} if scene.objective.sign < 0 else {})
        names = [name for name in texts if name != "look-ahead" or optimizer == "nesterov"]
        keys += [Key(_(texts[name]), _shade(name, theme), "arrow", name) for name in names]
    if method_view.uses_curvature(scene):
        role = "local quadratic"
        keys.append(Key(_("local quadratic"), _shade(role, theme), "line+plus", role))
    if optimizer == "bfgs":
        keys.append(Key(_("BFGS's estimate"), _shade("estimate", theme), "dashed+plus", "estimate"))
    if has_line_search(scene.experiment):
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


def _note_centre(canvas: Drawing, scene: Scene, model: LocalQuadratic) -> None:
    """Only where it is not the kind of point that the run is looking for."""
    if model.kind != ("minimum" if scene.objective.sign > 0 else "maximum"):
        box = canvas.box
        text = shortened(_(CENTRES[model.kind]), box.width() - 12)
        shade = _shade("local quadratic", canvas.theme)
        canvas.role("kind").text(box.center().x(), box.bottom() - 12, text, shade, 0.5, backed=True)


def _draw_trials(canvas: Drawing, here: Array, trials: Array) -> None:
    apart = trials[np.hypot(*(trials - here).T) > VISIBLE]
    canvas.role("trial").markers(apart, canvas.theme.ink, 3.5, "ring")


def draw_on_map(chart: Chart, canvas: Drawing) -> None:
    """With more than two parameters, a quadratic is sliced through its centre, as the map is."""
    scene, theme, pair = chart.shown, chart.theme, list(chart.shown.pair)
    if not (update := method_view.update_on_show(scene)):
        return

    def place(*points: Array) -> Array:
        return chart.to_pixels(*np.vstack(points)[:, pair].T)

    models = _models(scene, update)
    for role, model in models:
        ends, shade = place(model.theta, model.centre), _shade(role, theme)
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
    if has_line_search(scene.experiment) and (ray := update.ray) and len(ray.trials):
        ends = place(ray.theta, ray.point(ray.trials.max()))
        if _is_visible(ends):
            canvas.role("ray").line(ends, theme.ink, 1, 0.6, dashed=True)
            _draw_trials(canvas, ends[0], place(ray.point(ray.trials)))
    if method_view.has_velocity(scene):
        for name, tail, tip in method_view.legs(update):
            _arrow(canvas, name, place(tail, tip), _shade(name, theme), 2.4)


def draw_on_curve(chart: Chart, canvas: Drawing) -> None:
    """For a single parameter. In a slice of more, a parabola's vertex is not where the step goes."""
    scene, theme = chart.shown, chart.theme
    if scene.objective.size > 1 or not (update := method_view.update_on_show(scene)):
        return
    x, height = update.before[0], float(update.loss.value(update.before))
    for role, model in _models(scene, update):
        shade, xs = _shade(role, theme), np.append(np.linspace(*chart.frame[:2], 200), model.centre)
        heights = height + model.gradient[0] * (xs - x) + model.hessian[0, 0] * (xs - x) ** 2 / 2
        points = chart.to_pixels(xs, heights)
        canvas.role(role).line(points[:-1], shade, 1.8, dashed=role == "estimate")
        if _is_visible(np.array([points[-1], chart.to_pixels(x, height)])):
            drop = np.array([points[-1], chart.to_pixels(xs[-1], height)])
            canvas.role("to the centre").line(drop, shade, 1, 0.6)
            canvas.role(f"centre of {role}").markers(points[-1], shade, 4, "plus", halo=True)
        _note_centre(canvas, scene, model)
    if has_line_search(scene.experiment) and (ray := update.ray) and len(ray.trials):
        points = ray.point(ray.trials)
        trials = chart.to_pixels(points[:, 0], update.loss.value(points))
        _draw_trials(canvas, chart.to_pixels(x, height), trials)
    if method_view.has_velocity(scene):
        for row, (name, tail, tip) in enumerate(method_view.legs(update), 1):
            ends = chart.to_pixels(np.concatenate([tail, tip]), height)
            is_low = geometry.inside(ends[0] - (0, 60), chart.box)
            ends[:, 1] += -11 * row if is_low else 11 * row  # each on a line of its own
            _arrow(canvas, name, ends, _shade(name, theme), 2.4)
