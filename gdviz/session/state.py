"""The one state of a window: what is wanted, what is on show, and how it is arranged."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gdviz.engine.data.dataset import Dataset
from gdviz.engine.experiment import configure
from gdviz.errors import InputError
from gdviz.explain.verdict import ExplainedRun
from gdviz.session import convergence
from gdviz.session.computing import Findings, Results, compute
from gdviz.session.scene import Scene
from gdviz.session.study import Document, Study
from gdviz.session.undo import Content, Origin, Revision, SavedFiles, UndoStack
from gdviz.session.view import CAMERA, NEED_COMPUTING, View
from gdviz.session.worker import Worker


@dataclass(frozen=True)
class Arrangement:
    presenting: bool = False
    enlarged: str | None = None  # the slot that fills the grid of plots
    editing_points: bool = False
    class_to_add: int = 1  # where a click alone cannot say which class is meant


Event = Literal[
    "wanted",  # the study, the view or what is saved has changed; the runs may not be here yet
    "arrived",  # the scene has other runs, or there are other findings
    "moved",  # the scene has changed in any way, if only in its playhead
    "arranged",  # the arrangement has changed
    "opened",  # a new subject, with its playhead or None
    "failed",  # with an exception
]


class _Aside(NamedTuple):
    undo_stack: UndoStack
    document: Document
    arrangement: Arrangement


class Session:
    """Every change goes through these methods, on one thread.

    `notify` is called with an event and its details. What the worker delivers must be handed to
    `receive`.
    """

    def __init__(
        self, document: Document, origin: Origin, worker: Worker, notify: Callable[..., None]
    ) -> None:
        self._worker, self._listener = worker, notify
        self.undo_stack = UndoStack(Revision(document.study, origin))
        self.arrangement = Arrangement()
        # The first chunk is computed here, so that the window never shows an empty plot.
        runs = tuple(next(ExplainedRun.stream(e)) for e in document.study.experiments)
        for run in runs:  # a solver must not be waited for, or imported, once the window is up
            run.objective.prepare()
        self.scene = Scene(document.study, runs, document.view, document.playhead or 0)
        self.findings: Findings | None = None  # about the scene's runs
        self._saved_files = SavedFiles()
        self._aside: _Aside | None = None
        self._last_good = self.revision
        self._asked: dict[int, Revision] = {}  # by job number
        self._awaits_convergence = False  # whether that plot has been asked for, and is not ready
        self.recompute()

    # What is wanted and what is on show

    @property
    def revision(self) -> Revision:
        return self.undo_stack.now

    @property
    def study(self) -> Study:
        return self.revision.study

    @property
    def view(self) -> View:
        return self.scene.view

    @property
    def document(self) -> Document:
        return Document(self.study, self.view, self.scene.tick)

    @property
    def is_current(self) -> bool:
        """Whether the scene shows the whole of the runs that are wanted."""
        is_complete = all(run.ending != "running" for run in self.scene.runs)
        return is_complete and self.scene.study == self.study

    @property
    def has_fix(self) -> bool:
        """Whether the search for a fix is over, even if it found none."""
        return self.findings is not None and self.findings.search != "running"

    # Changing the study. Each raises InputError for bad input, and then changes nothing.

    def change(self, **changes: Any) -> None:
        self.adopt(self.study.change(**changes))

    def adopt(self, study: Study) -> None:
        """A changed study. With another subject, it is a new experiment."""
        if study.current.settings.subject != self.study.current.settings.subject:
            self.open(Document(study, self.view.for_new_subject()), Origin())
        else:
            self.set_study(study)

    def set_study(self, study: Study, by_hand: bool = False) -> None:
        if study != self.study:
            self._push(replace(self.revision, study=study, is_by_hand=by_hand))

    def set_points(self, points: Dataset) -> None:
        """Runs that shared the old points share the new."""
        key = self.study.current.data_key
        experiments = (
            configure.with_points(e, points) if e.data_key == key else e
            for e in self.study.experiments
        )
        study = replace(self.study, experiments=tuple(experiments))
        self._push(Revision(study, self.revision.origin, has_own_work=True))

    def open(self, document: Document, origin: Origin, has_own_work: bool = False) -> None:
        self.undo_stack.push(Revision(document.study, origin, has_own_work))
        self._show(document, replace(self.arrangement, editing_points=False))

    def attempt(self, **changes: Any) -> None:
        """For controls: a refusal is reported, and they go back to what they showed."""
        self.guard(partial(self.change, **changes))

    def guard(self, act: Callable[..., Any], *arguments: Any) -> Any:
        """Acts for the user, and reports a refusal instead of raising it."""
        try:
            return act(*arguments)
        except InputError as error:
            self.refuse(error)
            return None

    def refuse(self, error: Exception) -> None:
        self._notify("wanted")
        self._notify("failed", error)

    # Undo

    @property
    def can_undo(self) -> bool:
        return bool(self.undo_stack.past)

    @property
    def can_redo(self) -> bool:
        return bool(self.undo_stack.future)

    def undo(self) -> None:
        self.undo_stack.undo()
        self.recompute()

    def redo(self) -> None:
        self.undo_stack.redo()
        self.recompute()

    def begin_drag(self) -> None:
        self.undo_stack.begin_drag()

    def end_drag(self) -> None:
        self.undo_stack.end_drag()

    def take_back_change_to(self, revision: Revision) -> None:
        """If the last change was made to this revision, it is dropped and cannot be redone."""
        if self.undo_stack.past and self.undo_stack.past[-1] is revision:
            self.undo_stack.return_to(revision)
            self.recompute()

    # The user's own work, which a lesson puts aside

    @property
    def own_revision(self) -> Revision:
        return self._aside.undo_stack.now if self._aside else self.revision

    @property
    def own_document(self) -> Document:
        return self._aside.document if self._aside else self.document

    @property
    def is_unsaved(self) -> bool:
        view = self._aside.document.view if self._aside else self.view
        return self._saved_files.is_unsaved(self.own_revision, view)

    @property
    def saved_path(self) -> Path | None:
        """The file of the experiment on show."""
        return self._saved_files.path_of(self.revision)

    def note_saved(self, origin: Origin, path: Path, content: Content | None) -> None:
        """The origin belongs to this file, which holds this content or, with None, some other."""
        self._saved_files.note(origin, path, content)
        self._notify("wanted")

    def open_lesson_step(self, document: Document) -> None:
        """Each step has a history of its own."""
        self._aside = self._aside or _Aside(self.undo_stack, self.document, self.arrangement)
        self.undo_stack = UndoStack(Revision(document.study, Origin()))
        self._forget_requests()
        self._show(document, Arrangement())

    def leave_lesson(self) -> None:
        if self._aside:
            (self.undo_stack, document, arrangement), self._aside = self._aside, None
            self._forget_requests()
            self._show(document, arrangement)

    # Looking

    def look(self, **changes: Any) -> None:
        step, was_unsaved = self.scene.step, self.is_unsaved
        if "loss_tab" in changes:  # a plot that is slow to prepare opens once the worker is done
            is_slow = any(map(convergence.is_slow, self.scene.tracks))
            self._awaits_convergence = changes["loss_tab"] == "convergence" and is_slow
            changes |= {"loss_tab": self.view.loss_tab} if self._awaits_convergence else {}
        self._set_view(self.view.change(**changes))
        if "time_axis" in changes:  # the playhead stays on the same step of the current run
            self.scene = self.scene.at(self.scene.timeline.tick_of(self.scene.track, step))
        if set(changes) & set(NEED_COMPUTING):
            self.recompute()
        elif not set(changes) <= set(CAMERA) or self.is_unsaved != was_unsaved:
            self._notify("wanted")
        self._notify("moved")

    def seek(self, playhead: int) -> None:
        if playhead != self.scene.playhead:
            self.scene = self.scene.at(playhead)
            self._notify("moved")

    def arrange(self, **changes: Any) -> None:
        if (arrangement := replace(self.arrangement, **changes)) != self.arrangement:
            self.arrangement = arrangement
            self._notify("arranged")

    # The worker

    def set_searching(self, searching: bool) -> None:
        """Stops the search for a fix, or starts it again."""
        if self.is_current and self.findings and self.findings.search != "done":
            search: Any = "running" if searching else "stopped"
            self.findings = replace(self.findings, search=search, searched=None)
            self._forget_requests()
            self.recompute()
            self._notify("arrived")

    def recompute(self) -> None:
        """Asks for whatever the study and the view need. Complete runs are not computed again."""
        scene = self.scene
        if self._awaits_convergence:
            scene = replace(scene, view=scene.view.change(loss_tab="convergence"))
        is_dragged = self.undo_stack.drag_start is not None
        job = partial(compute, self.study, Results(scene, self.findings), is_dragged)
        self._asked[self._worker.submit(job)] = self.revision
        self._notify("wanted")

    def receive(self, number: int, results: Results | Exception) -> None:
        """Results older than those on show are dropped. Any newer ones are shown at once."""
        if number not in self._asked:
            return
        self._asked = {n: revision for n, revision in self._asked.items() if n >= number}
        if isinstance(results, Exception):
            if number == self._worker.newest:
                if self._asked[number] is not self._last_good:
                    self.undo_stack.return_to(self._last_good)
                    self.recompute()
                self._notify("failed", results)
            return
        old, (new, self.findings) = self.scene, results
        self._last_good = self._asked[number]
        if _computed_parts(new) != _computed_parts(old):
            self.scene = replace(new, view=old.view, playhead=old.playhead)
            self._notify("moved")
        if self._awaits_convergence and new.view.loss_tab == "convergence":
            self._awaits_convergence = False
            self._set_view(self.view.change(loss_tab="convergence"))
            self._notify("wanted")
            self._notify("moved")
        self._notify("arrived")

    def stop(self) -> None:
        self._worker.stop()
        self._asked.clear()

    def _notify(self, event: Event, *details: object) -> None:
        with self.scene.in_notation():  # those who listen go on to write about the scene
            self._listener(event, *details)

    def _set_view(self, view: View) -> None:
        self.scene = replace(self.scene, view=view)

    def _push(self, revision: Revision) -> None:
        self.undo_stack.push(revision)
        self.recompute()

    def _forget_requests(self) -> None:
        self._asked.clear()
        self._last_good = self.revision

    def _show(self, document: Document, arrangement: Arrangement) -> None:
        self._awaits_convergence = False
        self._set_view(document.view)
        self.arrangement = replace(arrangement, presenting=self.arrangement.presenting)
        self.recompute()
        self._notify("opened", document.playhead)
        self._notify("moved")


def _computed_parts(scene: Scene) -> tuple[object, ...]:
    return scene.study, scene.runs, scene.sweep, scene.balls, scene.labels
