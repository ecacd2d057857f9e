"""Walks through a lesson, keeping the user's own experiment aside until it is over."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from gdviz.app.controller import Controller
from gdviz.files.saved import Document
from gdviz.session.history import History, Origin, State
from gdviz.teaching.explained import ExplainedRun

if TYPE_CHECKING:
    from gdviz.teaching.lessons import Lesson, Step


class Tutor(QObject):
    turned = Signal()  # to another step, or out of the lesson

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._controller = controller
        self.lesson: Lesson | None = None
        self.index = 0
        self.answer: int | None = None  # to this step's question
        self._aside: tuple[History, Document] | None = None

    @property
    def step(self) -> "Step | None":
        return self.lesson.steps[self.index] if self.lesson else None

    @property
    def own_history(self) -> History:
        return self._aside[0] if self._aside else self._controller.history

    def begin(self, lesson: "Lesson", index: int = 0) -> None:
        """Raises InputError, and then changes nothing."""
        step = lesson.steps[index]
        study = step.study()
        self.run = ExplainedRun.of(study.current)  # the figures in the text are this run's
        self._aside = self._aside or (self._controller.history, self._controller.document)
        self.lesson, self.index, self.start, self.answer = lesson, index, study, None
        playhead = max(e.steps for e in study.experiments) if step.at == "end" else step.at
        self._controller.swap_history(
            History(State(study, Origin())), Document(study, step.view(), playhead)
        )
        self.turned.emit()

    def turn(self, by: int) -> None:
        if self.lesson and 0 <= self.index + by < len(self.lesson.steps):
            self.begin(self.lesson, self.index + by)
        elif by > 0:
            self.leave()

    def leave(self) -> None:
        if self._aside:
            (history, document), self._aside, self.lesson = self._aside, None, None
            self._controller.swap_history(history, document)
            self.turned.emit()
