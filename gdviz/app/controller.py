"""The session as the widgets see it: its events are Qt signals, on the GUI thread.

A change of settings that needs a search or a solver is computed on another thread, so that the
window stays responsive.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from PySide6.QtCore import QObject, QTimer, Signal

from gdviz.app.background import QtWorker
from gdviz.app.own_loop import OwnLoop
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.experiment import configure
from gdviz.session.changes import KEEP_THE_RATE, is_new_subject, needs_new_defaults
from gdviz.session.computing import Results
from gdviz.session.scene import Scene
from gdviz.session.state import Event, Session
from gdviz.session.study import Document, Study
from gdviz.session.undo import Origin, Revision

# Seconds for which a job with no result yet may go on after a newer one replaces it. Without them
# a drag would show nothing until it ended.
WORKER_PATIENCE = 0.3


class _Signals(QObject):
    """One Qt signal for each kind of `Event` that a session reports."""

    wanted = Signal()
    arrived = Signal()
    moved = Signal()
    arranged = Signal()
    opened = Signal(object)
    failed = Signal(object)

    def notify(self, event: Event, *details: object) -> None:
        getattr(self, event).emit(*details)


class Background(Protocol):
    """Runs slow work on another thread, and then calls back on the GUI thread."""

    @property
    def busy(self) -> bool: ...

    def load(
        self,
        work: Callable[[Any], Any],
        done: Callable[[Any], Any],
        failed: Callable[[Exception], Any],
    ) -> None: ...

    def cancel(self) -> None: ...


class Controller(Session):
    """A session that reports its events as Qt signals and makes slow changes in the background.

    The signals are `wanted`, `arrived`, `moved`, `arranged`, `opened` and `failed`. `Event`, in
    session/state.py, says what each one means.
    """

    def __init__(
        self, parent: QObject, document: Document, origin: Origin, loader: Background
    ) -> None:
        signals = _Signals(parent)
        self.wanted, self.arrived, self.moved = signals.wanted, signals.arrived, signals.moved
        self.arranged, self.opened, self.failed = signals.arranged, signals.opened, signals.failed
        worker = QtWorker(parent, self.receive, patience=WORKER_PATIENCE)
        # The worker pauses while a frame is painted. This timer fires after the pending paints.
        painted = QTimer(parent, singleShot=True, interval=0)
        painted.timeout.connect(worker.resume)
        self.moved.connect(worker.pause)
        self.moved.connect(painted.start)
        super().__init__(document, origin, worker, signals.notify)
        self._loader = loader
        self._pending_changes: dict[str, Any] = {}  # the changes that the loader is working on
        self._queued_changes: dict[str, Any] = {}  # the changes that a drag has made since
        self._must_choose_again = False  # whether this drag has put off choosing defaults again

    @property
    def own_loop(self) -> OwnLoop | None:
        """The check of a learner's own loop that this experiment was opened from, or None."""
        origin = self.revision.origin
        return origin if isinstance(origin, OwnLoop) else None

    def receive(self, number: int, results: Results | Exception) -> None:
        """Take the worker's results, and add the path of a learner's own loop beside the runs."""
        if isinstance(results, Results):
            results = results._replace(scene=self._with_own_loop(results.scene))
        super().receive(number, results)
        # The session keeps its old scene if the runs are the same, but the path may have changed.
        scene = self._with_own_loop(self.scene)
        if scene is not self.scene:
            self.scene = scene
            self.moved.emit()
            self.arrived.emit()

    def _with_own_loop(self, scene: Scene) -> Scene:
        """The scene with the learner's path as its external track, or none if that does not apply.

        If there is nothing to change, the result is the same object.
        """
        external_tracks = self.own_loop.tracks_beside(scene) if self.own_loop else ()
        if external_tracks == scene.external_tracks:
            return scene
        return replace(scene, external_tracks=external_tracks)

    @property
    def _is_changing(self) -> bool:
        """Whether a change of settings is being computed in the background, and has yet to show."""
        return bool(self._pending_changes) and self._loader.busy

    def undo(self) -> None:
        """Take back the newest change, even if it is still being computed."""
        if self._is_changing:
            self._loader.cancel()
            self.wanted.emit()
        else:
            super().undo()

    def attempt(self, **changes: Any) -> None:
        """Change settings for a control. Bad input is reported through `failed`, and not raised."""
        self.guard(self._request_change, changes)

    def _request_change(self, changes: dict[str, Any], drag: Revision | None = None) -> None:
        """Change settings at once if that is quick, or else on another thread.

        A change is slow if it needs a search or a solver. Changes that follow a slow one also go to
        the other thread, until it is done. `drag` is the revision at which their drag began, so
        that they are undone together with it.
        """
        waiting = self._pending_changes if self._is_changing else {}
        current = self.study.current
        drag = drag or self.undo_stack.drag_start
        if waiting and drag:  # starting again at each move would show nothing until the drag ends
            self._queued_changes |= changes
            return
        if not (waiting or changes.keys() & {"model", "loss"} or is_new_subject(current, changes)):
            changed = configure.change(current, **changes)
            is_deferred = bool(self.undo_stack.drag_start) and changes.keys() <= KEEP_THE_RATE
            if is_deferred or not needs_new_defaults(current, changed):
                self._must_choose_again |= is_deferred
                with self.undo_stack.as_part_of_drag(drag):
                    self.set_study(self.study.with_current(changed))
                return
        wanted = waiting | (self._queued_changes if waiting else {}) | changes

        def use(study: Study) -> None:
            queued = self._queued_changes
            with self.undo_stack.as_part_of_drag(drag):
                self.adopt(study)
            if queued:
                self.guard(self._request_change, queued, drag)

        self.compute_study(lambda study: study.change(**wanted), use)
        self._pending_changes = wanted

    def set_points(self, points: Dataset) -> None:
        """Replace the data's points, and choose defaults again: now, or when the drag ends."""
        before = self.revision
        super().set_points(points)
        if self.undo_stack.drag_start:
            self._must_choose_again = True
        else:
            self._choose_again(before)

    def end_drag(self) -> None:
        """End a drag, and choose defaults again if the drag had put that off."""
        start, must_choose = self.undo_stack.drag_start, self._must_choose_again
        self._must_choose_again = False
        super().end_drag()
        if start and must_choose:
            self._choose_again(start)

    def _choose_again(self, before: Revision) -> None:
        """Choose the settings that are left to gdviz again, for what has changed since `before`.

        The new values belong to the same undo step as the change that called for them.
        """
        earlier = before.study

        def use(study: Study) -> None:
            with self.undo_stack.as_part_of_drag(before):
                self.set_study(study)

        is_due = any(map(needs_new_defaults, earlier.experiments, self.study.experiments))
        # A change that is under way will start again, and then choose for both.
        if is_due and not self._is_changing:
            self.compute_study(lambda study: study.following(earlier), use)

    def compute_study(self, make: Callable[[Study], Study], use: Callable[[Study], Any]) -> None:
        """Call `make` on the present study on another thread, and pass its result to `use`.

        If the study changes meanwhile, the work starts again from the new one. If another subject
        is opened, the result is dropped.
        """
        self._pending_changes, self._queued_changes = {}, {}
        self._start(make, use)

    def _start(self, make: Callable[[Study], Study], use: Callable[[Study], Any]) -> None:
        before = self.revision

        def done(study: Study) -> None:
            if self.study == before.study:
                use(study)
            elif self.revision.origin is before.origin:
                self._start(make, use)

        self._loader.load(lambda _progress: make(before.study), done, self.refuse)
