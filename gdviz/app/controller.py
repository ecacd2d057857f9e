"""The session as the widgets see it: its events are Qt signals, on the GUI thread."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from PySide6.QtCore import QObject, QTimer, Signal

from gdviz.app.background import QtWorker
from gdviz.app.own_loop import OwnLoop
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.experiment import configure
from gdviz.session.changes import KEEP_THE_RATE, has_to_choose, is_new_subject
from gdviz.session.computing import Results
from gdviz.session.scene import Scene
from gdviz.session.state import Event, Session
from gdviz.session.study import Document, Study
from gdviz.session.undo import Origin, Revision


class _Signals(QObject):
    wanted = Signal()
    arrived = Signal()
    moved = Signal()
    arranged = Signal()
    opened = Signal(object)
    failed = Signal(object)

    def notify(self, event: Event, *details: object) -> None:
        getattr(self, event).emit(*details)


class Background(Protocol):
    """It does slow work on another thread, and then calls back on this one."""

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
    """It has a signal for each of the session's events."""

    def __init__(
        self, parent: QObject, document: Document, origin: Origin, loader: Background
    ) -> None:
        signals = _Signals(parent)
        self.wanted, self.arrived, self.moved = signals.wanted, signals.arrived, signals.moved
        self.arranged, self.opened, self.failed = signals.arranged, signals.opened, signals.failed
        worker = QtWorker(parent, self.receive, patience=0.3)
        painted = QTimer(parent, singleShot=True, interval=0)  # it fires after pending paints
        painted.timeout.connect(worker.resume)
        self.moved.connect(worker.pause)
        self.moved.connect(painted.start)
        super().__init__(document, origin, worker, signals.notify)
        self._loader = loader
        self._waiting: dict[str, Any] = {}  # the changes that the loader is working on
        self._queued: dict[str, Any] = {}  # those that a drag has made since
        self._owes_a_choice = False  # whether this drag has put off choosing gdviz's settings again

    @property
    def own_loop(self) -> OwnLoop | None:
        origin = self.revision.origin
        return origin if isinstance(origin, OwnLoop) else None

    def receive(self, number: int, results: Results | Exception) -> None:
        """A learner's own path is drawn beside whatever runs arrive."""
        if isinstance(results, Results):
            results = results._replace(scene=self._with_own_loop(results.scene))
        super().receive(number, results)
        if (scene := self._with_own_loop(self.scene)) is not self.scene:  # beside the same runs
            self.scene = scene
            self.moved.emit()
            self.arrived.emit()

    def _with_own_loop(self, scene: Scene) -> Scene:
        external_tracks = self.own_loop.tracks_beside(scene) if self.own_loop else ()
        return (
            scene
            if external_tracks == scene.external_tracks
            else replace(scene, external_tracks=external_tracks)
        )

    @property
    def _is_changing(self) -> bool:
        """Whether a change of settings is being worked out, and has yet to show."""
        return bool(self._waiting) and self._loader.busy

    def undo(self) -> None:
        """The newest change is taken back, even if it has yet to show."""
        if self._is_changing:
            self._loader.cancel()
            self.wanted.emit()
        else:
            super().undo()

    def attempt(self, **changes: Any) -> None:
        self.guard(self._change_soon, changes)

    def _change_soon(self, changes: dict[str, Any], drag: Revision | None = None) -> None:
        """A change that needs a search or a solver is made on another thread, and so are any after it."""
        waiting, current = self._waiting if self._is_changing else {}, self.study.current
        drag = drag or self.undo_stack.drag_start
        if waiting and drag:  # starting again at each move would show nothing until the drag ends
            self._queued |= changes
            return
        if not (waiting or changes.keys() & {"model", "loss"} or is_new_subject(current, changes)):
            changed = configure.change(current, **changes)
            is_put_off = bool(self.undo_stack.drag_start) and changes.keys() <= KEEP_THE_RATE
            if is_put_off or not has_to_choose(current, changed):
                self._owes_a_choice |= is_put_off
                with self.undo_stack.as_part_of_drag(drag):
                    self.set_study(self.study.with_current(changed))
                return
        wanted = waiting | (self._queued if waiting else {}) | changes

        def use(study: Study) -> None:
            queued = self._queued
            with self.undo_stack.as_part_of_drag(drag):
                self.adopt(study)
            if queued:
                self.guard(self._change_soon, queued, drag)

        self.work_out(lambda study: study.change(**wanted), use)
        self._waiting = wanted

    def set_points(self, points: Dataset) -> None:
        before = self.revision
        super().set_points(points)
        if self.undo_stack.drag_start:
            self._owes_a_choice = True
        else:
            self._choose_again(before)

    def end_drag(self) -> None:
        start, is_owed, self._owes_a_choice = self.undo_stack.drag_start, self._owes_a_choice, False
        super().end_drag()
        if start and is_owed:
            self._choose_again(start)

    def _choose_again(self, before: Revision) -> None:
        """Suits gdviz's settings to what has changed since this revision, in the same undo step."""
        earlier = before.study

        def use(study: Study) -> None:
            with self.undo_stack.as_part_of_drag(before):
                self.set_study(study)

        is_due = any(map(has_to_choose, earlier.experiments, self.study.experiments))
        if is_due and not self._is_changing:  # that change will start again, and choose for both
            self.work_out(lambda study: study.following(earlier), use)

    def work_out(self, make: Callable[[Study], Study], use: Callable[[Study], Any]) -> None:
        """Makes a study from the present one, off the GUI thread. If that changes, it starts again."""
        self._waiting, self._queued = {}, {}
        self._start(make, use)

    def _start(self, make: Callable[[Study], Study], use: Callable[[Study], Any]) -> None:
        before = self.revision

        def done(study: Study) -> None:
            if self.study == before.study:
                use(study)
            elif self.revision.origin is before.origin:
                self._start(make, use)

        self._loader.load(lambda _progress: make(before.study), done, self.refuse)
