"""Undo and redo, and the record of which work has been saved."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from gdviz.session.study import Study
from gdviz.session.view import View

MAX_UNDO_DEPTH = 200


@dataclass(frozen=True, eq=False)
class Origin:
    """Where an experiment's data came from. A new one is made each time something is opened.

    All the revisions that follow share this object, so its identity marks them as one document.
    """

    table: Path | bytes | None = None  # the file or the pasted cells, to choose other columns from
    reading: Mapping[str, Any] = field(default_factory=dict)  # the table's reading options

    @property
    def files(self) -> list[Path]:
        """The files that the data was read from."""
        named = (self.table, self.reading.get("y_from"))
        return [Path(name) for name in named if isinstance(name, Path | str)]


@dataclass(frozen=True, eq=False)
class Revision:
    """One state of the study and its annotations in the undo history. It never changes once it is made."""

    study: Study
    origin: Origin
    has_own_work: bool = False  # such as edited points, which no file holds
    is_by_hand: bool = False  # it was made by dragging the line
    annotations: Mapping[str, Any] = field(default_factory=dict)  # the view's, by option


class UndoStack:
    """The present revision, with those that undo and redo lead to."""

    def __init__(self, first: Revision) -> None:
        self.now = first
        self.past: list[Revision] = []
        self.future: list[Revision] = []
        self.drag_start: Revision | None = None

    def begin_drag(self) -> None:
        self.drag_start = self.now

    def end_drag(self) -> None:
        self.drag_start = None

    @contextmanager
    def as_part_of_drag(self, start: Revision | None) -> Iterator[None]:
        """Let a change that arrives late be undone with the drag that began at `start`."""
        present = self.drag_start
        if self.past and self.past[-1] is start:
            self.drag_start = start
        try:
            yield
        finally:
            self.drag_start = present

    def push(self, revision: Revision) -> None:
        """Make this revision the present one, and clear the redo history.

        A whole drag is undone at once, so only its first change adds to the past.
        """
        if self.drag_start is None or self.drag_start is self.now:
            self.past = [*self.past[1 - MAX_UNDO_DEPTH :], self.now]
        self.now, self.future = revision, []

    def undo(self) -> None:
        self._move(self.past, self.future)

    def redo(self) -> None:
        self._move(self.future, self.past)

    def _move(self, taken_from: list[Revision], added_to: list[Revision]) -> None:
        self.end_drag()
        if taken_from:
            added_to.append(self.now)
            self.now = taken_from.pop()

    def return_to(self, revision: Revision) -> None:
        """Go back to this revision. Those after it are dropped, and not offered for redo."""
        kept = self.past.index(revision) if revision in self.past else len(self.past)
        self.past, self.now = self.past[:kept], revision


class Content(NamedTuple):
    """All that a file saves, except the playhead."""

    study: Study
    view: View


class SavedFiles:
    """The file that each origin is saved in, and what that file holds. Undo changes neither."""

    def __init__(self) -> None:
        self._paths: WeakKeyDictionary[Origin, Path] = WeakKeyDictionary()
        self._contents: dict[Path, Content | None] = {}

    def note(self, origin: Origin, path: Path, content: Content | None) -> None:
        """Record the file that a document is saved in and what that holds, and forget unused files."""
        self._paths[origin] = path
        contents = self._contents | {path: content}
        self._contents = {in_use: contents[in_use] for in_use in self._paths.values()}

    def path_of(self, revision: Revision) -> Path | None:
        return self._paths.get(revision.origin)

    def is_unsaved(self, revision: Revision, view: View) -> bool:
        """Whether this revision and view hold work that is in no file.

        Changed settings and views count as work only in an experiment that has a file.
        """
        path = self.path_of(revision)
        if path is None:
            return revision.has_own_work
        return Content(revision.study, view) != self._contents[path]
