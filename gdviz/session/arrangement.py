"""How the window is arranged. Unlike the view, none of this is saved with an experiment."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Arrangement:
    presenting: bool = False
    enlarged: str | None = None  # the slot that fills the grid of plots
    editing_points: bool = False
    class_to_add: int = 1  # where a click alone cannot say which class is meant
