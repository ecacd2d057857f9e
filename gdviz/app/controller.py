"""Holds what is wanted and what is on show, and has the worker close the gap. GUI thread only."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from gdviz.engine import configure
from gdviz.engine.data import Dataset
from gdviz.errors import InputError
from gdviz.files.saved import Document
from gdviz.session.computing import Progress, compute
from gdviz.session.history import History, Origin, State
from gdviz.session.worker import Worker
from gdviz.teaching.explained import ExplainedRun
from gdviz.teaching.scene import Scene
from gdviz.teaching.study import Study
from gdviz.teaching.view import CAMERA

NEEDS_WORKER = {"detail_tab", "balls", "across", "up", "batch_loss", "time_scale"}  # view options


class Controller(QObject):
    wanted = Signal()  # the study or the view has changed; its runs may not be here yet
    arrived = Signal()  # the scene has other runs, or there is more to say about them
    moved = Signal()  # the scene has changed in any way, if only in its playhead
    opened = Signal(object)  # a new subject, with its playhead or None
    failed = Signal(object)  # an exception

    def __init__(self, parent: QObject, document: Document, origin: Origin) -> None:
        super().__init__(parent)
        self.history = History(State(document.study, origin))
        # The first chunk is computed here, so that the window never shows an empty plot.
        runs = tuple(next(ExplainedRun.stream(e)) for e in document.study.experiments)
        self.scene = Scene(document.study, runs, document.view, document.playhead or 0)
        self.view, self.has_status, self.has_fix = document.view, False, False
        self._good = self.history.now
        self._asked: dict[int, State] = {}
        self._worker = Worker(self, patience=0.3)
        self._worker.produced.connect(self._receive)
        self.moved.connect(self._worker.make_way)
        self._request()

    @property
    def study(self) -> Study:
        return self.history.now.study

    @property
    def is_current(self) -> bool:
        """Whether the scene shows the whole of the runs that are wanted."""
        return self.scene.study == self.study and all(
            r.ending != "running" for r in self.scene.runs
        )

    @property
    def document(self) -> Document:
        return Document(self.study, self.view, self.scene.tick)

    def change(self, **changes: Any) -> None:
        """Raises InputError, and then changes nothing."""
        study, old = self.study.change(**changes), self.study.current.settings
        if study.current.settings.subject != old.subject:
            self.open(Document(study, self.view.for_new_subject()), Origin())
        else:
            self.set_study(study)

    def attempt(self, **changes: Any) -> None:
        """For controls: a refusal is reported, and they go back to what they showed."""
        self.guard(partial(self.change, **changes))

    def guard(self, act: Callable[..., Any], *arguments: Any) -> Any:
        """Act for the user, reporting a refusal instead of raising it."""
        try:
            return act(*arguments)
        except InputError as error:
            self.refuse(error)
            return None

    def refuse(self, error: Exception) -> None:
        self.wanted.emit()
        self.failed.emit(error)

    def set_study(self, study: Study) -> None:
        if study != self.study:
            self._push(self.history.now._replace(study=study))

    def set_points(self, points: Dataset) -> None:
        """Runs that shared the old points share the new."""
        key = self.study.current.data_key
        experiments = (
            configure.with_points(e, points) if e.data_key == key else e
            for e in self.study.experiments
        )
        study = replace(self.study, experiments=tuple(experiments))
        self._push(self.history.now._replace(study=study, has_edits=True))

    def open(self, document: Document, origin: Origin) -> None:
        self.view = document.view
        self._push(State(document.study, origin))
        self.opened.emit(document.playhead)

    def swap_history(self, history: History, document: Document) -> None:
        """A lesson works in a history of its own, and hands the user's back afterwards."""
        self.history, self.view, self._good = history, document.view, history.now
        self._asked.clear()
        self._request()
        self.opened.emit(document.playhead)

    def undo(self) -> None:
        self.history.undo()
        self._request()

    def redo(self) -> None:
        self.history.redo()
        self._request()

    def return_to(self, state: State) -> None:
        self.history.return_to(state)
        self._request()

    def look(self, **changes: Any) -> None:
        self.view = self.view.change(**changes)
        # The playhead stays on the same step of the current run when the clock changes.
        step, self.scene = self.scene.step, replace(self.scene, view=self.view)
        if "time_axis" in changes:
            self.scene = self.scene.at(self.scene.timeline.tick_of(self.scene.run, step))
        if NEEDS_WORKER & set(changes):
            self._request()
        elif not set(changes) <= set(CAMERA):
            self.wanted.emit()
        self.moved.emit()

    def seek(self, playhead: int) -> None:
        if playhead != self.scene.playhead:
            self.scene = self.scene.at(playhead)
            self.moved.emit()

    def stop(self) -> None:
        self._worker.stop()
        self._asked.clear()

    def _push(self, state: State) -> None:
        self.history.push(state)
        self._request()

    def _request(self) -> None:
        number = self._worker.submit(partial(compute, self.study, self.view, self.scene))
        self._asked[number] = self.history.now
        self.wanted.emit()

    def _receive(self, number: int, result: Progress | Exception) -> None:
        """An answer older than the one on show is dropped. A newer one beats waiting for the newest."""
        if number not in self._asked:
            return
        self._asked = {n: state for n, state in self._asked.items() if n >= number}
        if isinstance(result, Exception):
            if number == self._worker.newest:
                if self._asked[number] is not self._good:
                    self.return_to(self._good)
                self.failed.emit(result)
            return
        self._good, old, new = self._asked[number], self.scene, result.scene
        self.has_status, self.has_fix = result.has_status, result.has_fix
        if (new.study, new.runs, new.sweep, new.balls, self.view) != (
            old.study,
            old.runs,
            old.sweep,
            old.balls,
            old.view,
        ):
            self.scene = replace(new, view=self.view, playhead=old.playhead)
            self.moved.emit()
        self.arrived.emit()
