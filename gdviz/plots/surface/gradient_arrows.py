"""On the map: which way is downhill, for all the rows and for the batch."""

import numpy as np

from gdviz.plots import geometry
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing

STUB = 13  # pixels; a shorter arrow would hide under the ball
LEAST_LAST_STEP = 2 * STUB  # the arrows of a shorter one would only litter the end of the path


def draw_gradients(plot: Chart, canvas: Drawing) -> None:
    """Their directions are true, as is their ratio down to a stub. Length only hints at size."""
    scene, update = plot.shown, plot.shown.update
    if not update or not geometry.inside(
        here := plot.to_pixels(*update.before[list(scene.pair)]), plot.box
    ):
        return
    ball = plot.to_pixels(*scene.track.path[scene.step, list(scene.pair)])
    if update.step < scene.step and np.hypot(*(ball - here)) < LEAST_LAST_STEP:
        return
    objective, sign = scene.objective, -scene.objective.sign
    slopes = [scene.track.first_gradient, objective.gradient(update.before)]
    slopes += [] if scene.track.batches.is_full else [update.measured_gradient]
    per_unit = np.array([plot.box.width, -plot.box.height]) / plot.frame.size
    first, *ways = sign * np.array(slopes)[:, list(scene.pair)] * per_unit / np.abs(per_unit).max()
    longest = max(np.hypot(*way) for way in ways)
    length = 58 * min((longest / np.hypot(*first)) ** 0.25, 1.2)
    if not length > STUB:
        return
    looks = ("gradient", plot.theme.ink), ("batch gradient", plot.theme.batch)
    for way, (role, shade) in zip(ways, looks, strict=False):
        size = np.hypot(*way)
        tip = here + way / size * max(size / longest * length, STUB)
        canvas.role(role).arrow(here, tip, shade, 1.8)
