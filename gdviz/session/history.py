"""Undo and redo, and whether there is unsaved work."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gdviz.files.tables import ReadOptions
from gdviz.teaching.study import Study

MOST_STEPS = 200


@dataclass(eq=False)
class Origin:
    """Where a study came from, shared by all its later states. Undo takes it back too."""

    path: Path | None = None  # of its saved file
    saved: Study | None = None
    table: tuple[Path | bytes, ReadOptions] | None = None  # to choose other columns from


class State(NamedTuple):
    study: Study
    origin: Origin
    has_edits: bool = False  # to the points

    @property
    def is_unsaved(self) -> bool:
        """Idle play with the sliders is not work that can be lost."""
        return self.study != self.origin.saved and (self.has_edits or self.origin.path is not None)


class History:
    def __init__(self, first: State) -> None:
        self.now = first
        self.past: list[State] = []
        self.future: list[State] = []
        self._drag_start: State | None = None

    def begin_drag(self) -> None:
        self._drag_start = self.now

    def end_drag(self) -> None:
        self._drag_start = None

    def push(self, state: State) -> None:
        """A whole drag is one step."""
        if self._drag_start is None or self._drag_start is self.now:
            self.past = [*self.past[1 - MOST_STEPS :], self.now]
        self.now, self.future = state, []

    def undo(self) -> None:
        self._move(self.past, self.future)

    def redo(self) -> None:
        self._move(self.future, self.past)

    def _move(self, source: list[State], destination: list[State]) -> None:
        self.end_drag()
        if source:
            destination.append(self.now)
            self.now = source.pop()

    def return_to(self, state: State) -> None:
        """Forget what happened after this state, as if it never had."""
        kept = next((i for i, old in enumerate(self.past) if old is state), len(self.past))
        self.past, self.now = self.past[:kept], state
