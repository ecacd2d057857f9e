"""Walks through a lesson. Each step is computed off the GUI thread before it is shown."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from gdviz.app.complaints import complain
from gdviz.app.controller import Controller
from gdviz.app.loader import Loader, ReportShare
from gdviz.engine.experiment.experiment import Experiment
from gdviz.session.document import Document
from gdviz.session.study import Study
from gdviz.teaching.explained import ExplainedRun

if TYPE_CHECKING:
    from gdviz.session.lessons import Lesson, Step


@dataclass(frozen=True)
class Page:
    """A step of a lesson, with the runs that its texts quote."""

    lesson: "Lesson"
    index: int
    start: Study
    run: ExplainedRun
    outcome: ExplainedRun  # once its question is answered

    @property
    def step(self) -> "Step":
        return self.lesson.steps[self.index]


def _page(lesson: "Lesson", index: int, report: ReportShare) -> Page:
    step = lesson.steps[index]
    start = step.study()
    if not (step.question and step.question.then):
        run = _whole_run(start.current, report)
        return Page(lesson, index, start, run, run)
    answered = start.change(**step.question.then)
    run = _whole_run(start.current, lambda share: report(share / 2))
    outcome = _whole_run(answered.current, lambda share: report((1 + share) / 2))
    return Page(lesson, index, start, run, outcome)


def _whole_run(experiment: Experiment, report: ReportShare) -> ExplainedRun:
    for run in ExplainedRun.stream(experiment):
        report(run.steps / experiment.steps)
    return run


class Tutor(QObject):
    turned = Signal()  # to another step, or out of the lesson

    def __init__(self, window: QWidget, controller: Controller) -> None:
        super().__init__(window)
        self._window, self._controller = window, controller
        self.loader = Loader(window)
        self.page: Page | None = None
        self.answer: int | None = None  # to this step's question
        self._coming: tuple[Lesson, int] | None = None  # the step that was last asked for

    @property
    def lesson(self) -> "Lesson | None":
        return self.page.lesson if self.page else None

    @property
    def step(self) -> "Step | None":
        return self.page.step if self.page else None

    def start(self, name: str | os.PathLike[str]) -> None:
        """A built-in lesson by its name, or a lesson file."""
        from gdviz.files import lessons

        self._coming = None
        self._prepare(lambda report: _page(lessons.load(name), 0, report))

    def go_to(self, lesson: "Lesson", index: int = 0) -> None:
        self._coming = lesson, index
        self._prepare(partial(_page, lesson, index))

    def turn(self, by: int) -> None:
        """Counts from the step that is on its way, so that quick presses are not lost."""
        if self.loader.busy and self._coming:
            lesson, index = self._coming
        elif self.page:
            lesson, index = self.page.lesson, self.page.index
        else:
            return
        if 0 <= index + by < len(lesson.steps):
            self.go_to(lesson, index + by)
        elif by > 0:
            self.leave()

    def leave(self) -> None:
        self.loader.cancel()
        if self.page:
            self.page = None
            self._controller.leave_lesson()
            self.turned.emit()

    def _prepare(self, work: Callable[[ReportShare], Page]) -> None:
        self.loader.load(work, self._show, partial(complain, self._window))

    def _show(self, page: Page) -> None:
        self.page, self.answer, step = page, None, page.step
        playhead = max(e.steps for e in page.start.experiments) if step.at == "end" else step.at
        self._controller.open_lesson_step(Document(page.start, step.view(), playhead))
        self.turned.emit()
