"""What the map, the 3-D view and the slice have in common."""

from collections.abc import Callable

from gdviz.engine.data import Array
from gdviz.engine.many_runs import Balls
from gdviz.i18n import _
from gdviz.plots.canvas import Canvas
from gdviz.plots.legend import Key
from gdviz.plots.theme import SHAPES, Theme
from gdviz.teaching import wording
from gdviz.teaching.scene import Scene


def surface_title(scene: Scene) -> str:
    if formula := scene.experiment.formula:
        text = wording.maths(wording.one_line(formula.text))
        return text if "=" in text else f"{wording.value_label(scene.experiment)} = {text}"
    return _("Cost surface") if scene.experiment.size <= 2 else _("Slice of the cost surface")


def surface_notes(scene: Scene, theme: Theme, sliced: bool = True) -> list[Key]:
    notes = []
    if sliced and scene.experiment.size > 2:
        notes.append(_("slice: the other parameters at their best"))
    if hidden := len(scene.runs) - len(scene.sharing("surface_key")):
        notes.append(_("{count} on another surface, not drawn").format(count=hidden))
    if scene.balls:
        notes.append(_("each start is marked like its end; grey did not settle"))
    return [Key(note, theme.muted) for note in notes]


def draw_balls(canvas: Canvas, balls: Balls, place: Callable[[Array], Array]) -> None:
    theme, starts = canvas.theme, place(balls.starts)
    canvas.markers(starts[balls.basin < 0], theme.muted, 1.6, opacity=0.6)
    shades = theme.runs[1:7]
    for basin, end in enumerate(balls.ends):
        shade, shape = shades[basin % len(shades)], SHAPES[basin % len(SHAPES)]
        canvas.markers(starts[balls.basin == basin], shade, 3, shape)
        canvas.markers(place(end), shade, 7, shape, halo=True)
