"""How the window is arranged. Unlike the view, none of this is saved with an experiment."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gdviz.session.scene import Scene


class Zoom(NamedTuple):
    axes: Hashable  # from axes_of; on other axes the zoom would show an unrelated place
    frame: tuple[float, float, float, float]  # left, right, bottom, top


@dataclass(frozen=True)
class Arrangement:
    presenting: bool = False
    enlarged: str | None = None  # the slot that fills the grid of plots
    editing_points: bool = False
    class_to_add: int = 1  # where a click alone cannot say which class is meant
    zooms: Mapping[str, Zoom] = field(default_factory=dict)  # by the plot's name

    def zoom_of(self, plot: str, scene: Scene) -> tuple[float, float, float, float] | None:
        zoom = self.zooms.get(plot)
        return zoom.frame if zoom and zoom.axes == axes_of(scene) else None


def axes_of(scene: Scene) -> Hashable:
    """Equal for scenes in which the plots' coordinates mean the same."""
    return scene.experiment.surface_key, scene.pair, scene.view.feature, scene.view.feature_up
