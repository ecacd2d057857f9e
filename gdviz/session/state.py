"""The state of one window: the study that is wanted, the scene on show, and their arrangement.

Runs are computed by a worker thread, so the scene can lag behind the study.
"""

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
from gdviz.session.view import CAMERA, SLOW_OPTIONS, View
from gdviz.session.worker import Worker


@dataclass(frozen=True)
class Arrangement:
    """The window's modes and layout. Unlike the view, these are not saved with an experiment."""

    presenting: bool = False
    enlarged: str | None = None  # the slot that fills the grid of plots
    editing_points: bool = False
    class_to_add: int = 1  # where a click alone cannot say which class is meant


# What a Session tells its listener.
Event = Literal[
    "wanted",  # the study, the view or what is saved has changed; the runs may not be here yet
    "arrived",  # the scene has other runs, or there are other findings
    "moved",  # the scene has changed in any way, if only in its playhead
    "arranged",  # the arrangement has changed
    "opened",  # another document is on show; the detail is its playhead, or None
    "failed",  # the detail is the exception
]


class _SuspendedWork(NamedTuple):
    """The user's own work, kept while a lesson has the window."""

    undo_stack: UndoStack
    document: Document
    arrangement: Arrangement


class Session:
    """Holds a window's state. Every change goes through these methods, on one thread.

    `notify` is called with an Event and its details. Whatever the worker delivers must be handed to
    `receive`.
    """

    def __init__(
        self, document: Document, origin: Origin, worker: Worker, notify: Callable[..., None]
    ) -> None:
        self._worker = worker
        self._listener = notify
        self.undo_stack = UndoStack(_first_revision(document, origin))
        self.arrangement = Arrangement()
        # The first chunk is computed here, so that the window never shows an empty plot.
        runs = tuple(next(ExplainedRun.stream(e)) for e in document.study.experiments)
        for run in runs:  # a solver must not be waited for, or imported, once the window is up
            run.objective.prepare()
        self.scene = Scene(document.study, runs, document.view, document.playhead or 0)
        self.findings: Findings | None = None  # about the scene's runs
        self._saved_files = SavedFiles()
        self._suspended: _SuspendedWork | None = None
        self._last_good = self.revision  # to return to if a job fails
        self._requests: dict[int, Revision] = {}  # what each job computes, by its number
        # Whether the convergence plot has been asked for, and the worker is still preparing it.
        self._awaits_convergence = False
        self.recompute()

    # What is wanted and what is on show

    @property
    def revision(self) -> Revision:
        return self.undo_stack.now

    @property
    def study(self) -> Study:
        """The study that is wanted. The scene may still show an earlier one."""
        return self.revision.study

    @property
    def view(self) -> View:
        return self.scene.view

    @property
    def document(self) -> Document:
        """The study, the view and the playhead, as they would be saved."""
        return Document(self.study, self.view, self.scene.tick)

    @property
    def is_current(self) -> bool:
        """Whether the scene shows the study that is wanted, with all of its runs complete."""
        is_complete = all(run.ending != "running" for run in self.scene.runs)
        return is_complete and self.scene.study == self.study

    @property
    def is_fix_search_over(self) -> bool:
        """Whether the search for a fix is over, even if it found none."""
        return self.findings is not None and self.findings.search != "running"

    # Changing the study. Each raises InputError for bad input, and then changes nothing.

    def change(self, **changes: Any) -> None:
        """Change settings of the current run."""
        self.adopt(self.study.change(**changes))

    def adopt(self, study: Study) -> None:
        """Switch to a changed study. Another data set or function opens as a new document."""
        if study.current.settings.subject != self.study.current.settings.subject:
            self.open(Document(study, self.view.for_new_subject()), Origin())
        else:
            self.set_study(study)

    def set_study(self, study: Study, by_hand: bool = False) -> None:
        """Switch to this study, as an undoable change. `by_hand` means that the fit was dragged."""
        if study != self.study:
            self._push(replace(self.revision, study=study, is_by_hand=by_hand))

    def remove_run(self, index: int) -> None:
        """Remove one of the compared runs, with its notes."""
        kept = [other for other in range(len(self.study.experiments)) if other != index]
        self._keep_runs(self.study.without(index), kept)

    def remove_other_runs(self) -> None:
        """Keep only the current run, with its notes."""
        self._keep_runs(Study((self.study.current,)), [self.study.focus])

    def _keep_runs(self, study: Study, kept: list[int]) -> None:
        if study != self.study:
            self._set_view(self.view.for_runs(kept))
            annotations = self.view.annotations
            self._push(
                replace(self.revision, study=study, annotations=annotations, is_by_hand=False)
            )

    def set_points(self, points: Dataset) -> None:
        """Replace the data points of the current run, and of every run that has the same data."""
        key = self.study.current.data_key
        experiments = (
            configure.with_points(e, points) if e.data_key == key else e
            for e in self.study.experiments
        )
        study = replace(self.study, experiments=tuple(experiments))
        self._push(replace(self.revision, study=study, has_own_work=True, is_by_hand=False))

    def open(self, document: Document, origin: Origin, has_own_work: bool = False) -> None:
        """Show another document, as an undoable change."""
        self.undo_stack.push(replace(_first_revision(document, origin), has_own_work=has_own_work))
        self._show(document, replace(self.arrangement, editing_points=False))

    def attempt(self, **changes: Any) -> None:
        """Change settings from a control. Bad input is reported, and the controls are reset."""
        self.guard(partial(self.change, **changes))

    def guard(self, act: Callable[..., Any], *arguments: Any) -> Any:
        """Return the result of `act`. If it raises InputError, report that and return None."""
        try:
            return act(*arguments)
        except InputError as error:
            self.refuse(error)
            return None

    def refuse(self, error: Exception) -> None:
        """Report an error, and have the controls show the unchanged state again."""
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
        self._follow_revision()

    def redo(self) -> None:
        self.undo_stack.redo()
        self._follow_revision()

    def begin_drag(self) -> None:
        """Start a drag. All the changes until `end_drag` are undone together."""
        self.undo_stack.begin_drag()

    def end_drag(self) -> None:
        self.undo_stack.end_drag()
        self._notify("moved")  # axes that held still may now settle

    @property
    def is_dragged(self) -> bool:
        """Whether a control or a plot is being dragged."""
        return self.undo_stack.drag_start is not None

    def take_back_change_to(self, revision: Revision) -> None:
        """Drop the last change, with no redo, if it was made to this revision."""
        if self.undo_stack.past and self.undo_stack.past[-1] is revision:
            self.undo_stack.return_to(revision)
            self._follow_revision()

    # The user's own work, which a lesson puts aside

    @property
    def own_revision(self) -> Revision:
        """The user's own revision, even while a lesson is on show."""
        return self._suspended.undo_stack.now if self._suspended else self.revision

    @property
    def own_document(self) -> Document:
        """The user's own document, even while a lesson is on show."""
        return self._suspended.document if self._suspended else self.document

    @property
    def is_unsaved(self) -> bool:
        """Whether the user's own work has changes that no file holds."""
        view = self._suspended.document.view if self._suspended else self.view
        return self._saved_files.is_unsaved(self.own_revision, view)

    @property
    def saved_path(self) -> Path | None:
        """The file that the experiment on show is saved in, if any."""
        return self._saved_files.path_of(self.revision)

    def note_saved(self, origin: Origin, path: Path, content: Content | None) -> None:
        """Record that this origin is saved in this file, and what the file holds.

        `content` is None if the file holds something else, so that the work counts as unsaved.
        """
        self._saved_files.note(origin, path, content)
        self._notify("wanted")

    def open_lesson_step(self, document: Document) -> None:
        """Show a lesson's step with an undo history of its own, putting the user's work aside."""
        self._suspended = self._suspended or _SuspendedWork(
            self.undo_stack, self.document, self.arrangement
        )
        self.undo_stack = UndoStack(_first_revision(document, Origin()))
        self._forget_requests()
        self._show(document, Arrangement())

    def leave_lesson(self) -> None:
        """Bring back the work that was put aside for the lesson."""
        if self._suspended:
            self.undo_stack, document, arrangement = self._suspended
            self._suspended = None
            self._forget_requests()
            self._show(document, arrangement)

    # The view, the playhead and the arrangement

    def look(self, **changes: Any) -> None:
        """Change options of the view. Only a change of its annotations can be undone."""
        step, was_unsaved = self.scene.step, self.is_unsaved
        if "loss_tab" in changes:  # a plot that is slow to prepare opens once the worker is done
            is_slow = any(map(convergence.is_slow, self.scene.tracks))
            self._awaits_convergence = changes["loss_tab"] == "convergence" and is_slow
            if self._awaits_convergence:
                changes["loss_tab"] = self.view.loss_tab
        self._set_view(self.view.change(**changes))
        if "time_axis" in changes:  # the playhead stays on the same step of the current run
            self.scene = self.scene.at(self.scene.timeline.tick_of(self.scene.track, step))
        if (annotations := self.view.annotations) != self.revision.annotations:
            is_work = self.revision.has_own_work or bool(self.view.notes or self.view.curves)
            self._push(replace(self.revision, annotations=annotations, has_own_work=is_work))
        elif set(changes) & set(SLOW_OPTIONS):
            self.recompute()
        elif not set(changes) <= set(CAMERA) or self.is_unsaved != was_unsaved:
            self._notify("wanted")
        self._notify("moved")

    def seek(self, playhead: int) -> None:
        """Move the playhead to this tick."""
        if playhead != self.scene.playhead:
            self.scene = self.scene.at(playhead)
            self._notify("moved")

    def arrange(self, **changes: Any) -> None:
        """Change fields of the arrangement."""
        arrangement = replace(self.arrangement, **changes)
        if arrangement != self.arrangement:
            self.arrangement = arrangement
            self._notify("arranged")

    # The worker

    def set_searching(self, searching: bool) -> None:
        """Stop the search for a fix, or start it again."""
        if self.is_current and self.findings and self.findings.search != "done":
            search: Any = "running" if searching else "stopped"
            self.findings = replace(self.findings, search=search, searched=None)
            self._forget_requests()
            self.recompute()
            self._notify("arrived")

    def recompute(self) -> None:
        """Ask the worker for whatever the study and the view need. Complete runs are reused."""
        scene = self.scene
        if self._awaits_convergence:
            scene = replace(scene, view=scene.view.change(loss_tab="convergence"))
        job = partial(compute, self.study, Results(scene, self.findings), self.is_dragged)
        self._requests[self._worker.submit(job)] = self.revision
        self._notify("wanted")

    def receive(self, number: int, results: Results | Exception) -> None:
        """Show what the worker's job with this number has delivered.

        Results older than those on show are dropped, and any newer ones are shown at once. If the
        newest job fails, the session returns to the last revision that worked.
        """
        if number not in self._requests:
            return
        self._requests = {n: revision for n, revision in self._requests.items() if n >= number}
        if isinstance(results, Exception):
            if number == self._worker.newest:
                if self._requests[number] is not self._last_good:
                    kept = self.view.annotations  # they cannot be what failed
                    self.undo_stack.return_to(self._last_good)
                    self._follow_revision()
                    self.look(**kept)
                self._notify("failed", results)
            return
        old = self.scene
        new, self.findings = results
        self._last_good = self._requests[number]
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
        """Stop the worker for good, and ignore anything that it has yet to deliver."""
        self._worker.stop()
        self._requests.clear()

    def _notify(self, event: Event, *details: object) -> None:
        with self.scene.in_notation():  # listeners write text about the scene
            self._listener(event, *details)

    def _set_view(self, view: View) -> None:
        self.scene = replace(self.scene, view=view)

    def _follow_revision(self) -> None:
        """Show the annotations of the revision that has become the present one, and compute its runs."""
        has_others = self.view.annotations != self.revision.annotations
        self._set_view(self.view.change(**self.revision.annotations))
        self.recompute()
        if has_others:
            self._notify("moved")

    def _push(self, revision: Revision) -> None:
        self.undo_stack.push(revision)
        self.recompute()

    def _forget_requests(self) -> None:
        """Ignore the results of all the jobs submitted so far."""
        self._requests.clear()
        self._last_good = self.revision

    def _show(self, document: Document, arrangement: Arrangement) -> None:
        self._awaits_convergence = False
        self._set_view(document.view)
        self.arrangement = replace(arrangement, presenting=self.arrangement.presenting)
        self.recompute()
        self._notify("opened", document.playhead)
        self._notify("moved")


def _first_revision(document: Document, origin: Origin) -> Revision:
    return Revision(document.study, origin, annotations=document.view.annotations)


def _computed_parts(scene: Scene) -> tuple[object, ...]:
    """Return the parts of a scene that come from the worker, to tell whether any has changed."""
    return scene.study, scene.runs, scene.sweep, scene.balls, scene.labels
