"""The slope at the current point of a slice, and the step that it causes."""

import numpy as np

from gdviz.explain import wording
from gdviz.explain.update import Update
from gdviz.i18n import _
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.text import shortened


def draw_tangent(chart: Chart, canvas: Drawing, update: Update, along: int, height: float) -> None:
    """Along one parameter, at this height. A finite difference gets its secant too."""
    theme, x, dx = chart.theme, update.before[along], chart.shown.secant_width
    true_slope, slope = update.formula_gradient[along], update.gradient[along]
    offsets = np.array([-0.22, 0.22]) * chart.frame.size[0]
    text = _("slope {slope}").format(slope=wording.number(slope, 4))
    if dx is not None:
        span = np.array([offsets[0], max(offsets[1], 1.2 * dx)])
        canvas.role("secant").line(chart.to_pixels(x + span, height + slope * span), theme.good, 2)
        canvas.role("secant").markers(
            chart.to_pixels(x + dx, height + slope * dx), theme.good, 4, halo=True
        )
        text = _("secant {slope}, formula {true}, error {error}").format(
            slope=wording.number(slope, 4),
            true=wording.number(true_slope, 4),
            error=wording.number(slope - true_slope, 2),
        )
    else:
        text += ", " + _("step {move}").format(move=wording.number(update.after[along] - x, 4))
    canvas.role("tangent").line(
        chart.to_pixels(x + offsets, height + true_slope * offsets), theme.ink, 1.4, dashed=True
    )
    tail, tip = chart.to_pixels(np.array([x, update.after[along]]), height).clip(-1e5, 1e5)
    if abs(tip[0] - tail[0]) > 7:
        canvas.role("step").arrow(tail, tip, theme.runs[chart.shown.study.focus], 2.4, 9)
    text = shortened(text, chart.box.width - 8)
    canvas.role("slope").text(
        chart.box.centre.x, chart.box.top + 10, text, theme.ink, 0.5, backed=True
    )
