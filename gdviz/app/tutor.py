"""Walks through a lesson. Each step is computed off the GUI thread before it is shown."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from gdviz.app import lesson_progress
from gdviz.app.background import Loader, ReportShare
from gdviz.app.controller import Controller
from gdviz.app.faults import complain
from gdviz.app.lesson_progress import Record
from gdviz.engine.experiment.experiment import Experiment
from gdviz.errors import InputError
from gdviz.explain.verdict import ExplainedRun
from gdviz.progress import finish
from gdviz.session.study import Document, Study

if TYPE_CHECKING:
    from gdviz.lessons.lesson import Lesson, Step


@dataclass(frozen=True)
class Page:
    """A step of a lesson, with the runs that its texts quote."""

    lesson: "Lesson"
    index: int
    start: Study
    run: ExplainedRun
    answered: Study  # once its question is answered
    outcome: ExplainedRun  # of that
    record: Record  # what was done here before
    resumed: Study  # as that left it

    @property
    def step(self) -> "Step":
        return self.lesson.steps[self.index]


def _page(lesson: "Lesson", index: int | None, report: ReportShare) -> Page:
    """Without an index, the first step that is not done, or else the first of all."""
    if index is None:
        done = lesson_progress.steps_done(lesson)
        index = 0 if all(done) else done.index(False)
    step = lesson.steps[index]
    start = answered = step.study()
    if step.question and step.question.then:
        answered = start.change(**step.question.then)
        run = _whole_run(start.current, lambda share: report(share / 2))
        outcome = _whole_run(answered.current, lambda share: report((1 + share) / 2))
    else:
        run = outcome = _whole_run(start.current, report)
    record = lesson_progress.record_of(lesson, step) or Record()
    resumed = answered if record.choice else start
    if record.solution:
        with suppress(InputError):  # the lesson's controls may have been edited since
            resumed = start.change(**record.solution)
    return Page(lesson, index, start, run, answered, outcome, record, resumed)


def _whole_run(experiment: Experiment, report: ReportShare) -> ExplainedRun:
    return finish(ExplainedRun.compute_all([experiment]), report)[0]


class Tutor(QObject):
    turned = Signal()  # to another step, or out of the lesson

    def __init__(self, window: QWidget, controller: Controller) -> None:
        super().__init__(window)
        self._window, self._controller = window, controller
        self.loader = Loader(window)
        self.page: Page | None = None
        self.record = Record()  # of this step
        self._coming: tuple[Lesson, int] | None = None  # the step that was last asked for
        self._bug_drawn: object = None
        controller.moved.connect(
            self._draw_bug
        )  # before any plot, so none draws a frame without it

    @property
    def lesson(self) -> "Lesson | None":
        return self.page.lesson if self.page else None

    @property
    def step(self) -> "Step | None":
        return self.page.step if self.page else None

    def start(self, name: str | os.PathLike[str]) -> None:
        """A built-in lesson by its name, or a lesson file."""
        from gdviz.lessons import loading

        self._coming = None
        self._prepare(lambda report: _page(loading.load(name), None, report))

    def go_to(self, lesson: "Lesson", index: int | None = None) -> None:
        """Without an index, to where the learner left off."""
        self._coming = None if index is None else (lesson, index)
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
            self._keep()
            self.page = None
            self._controller.leave_lesson()
            self.turned.emit()

    def reset(self) -> None:
        """Sets the step up again, unanswered."""
        self.record = Record()
        self.turn(0)

    def forget_all(self) -> None:
        lesson_progress.forget_all()
        self.reset()

    def note_choice(self, choice: int) -> None:
        self.record = self.record._replace(choice=choice)
        self._keep()

    def note_solved(self, solved: Experiment) -> None:
        """A slider solves a task many times a second, so only the first is written at once."""
        assert self.page
        before, now = self.page.start.current.settings.as_used(), solved.settings.as_used()
        changes = {name: value for name, value in now.items() if value != before[name]}
        is_first = self.record.solution is None
        self.record = self.record._replace(solution=changes)
        if is_first:
            self._keep()

    def _draw_bug(self) -> None:
        """A step's buggy loop follows the run on show, wherever the learner moves its start."""
        scene, bug = self._controller.scene, self.step.bug if self.step else None
        if bug and not (scene.external_tracks and self._bug_drawn == (bug, scene.experiment)):
            from gdviz.lessons.bugs import with_bug

            self._bug_drawn, self._controller.scene = (bug, scene.experiment), with_bug(scene, bug)

    def _keep(self) -> None:
        if self.page:
            lesson_progress.keep(self.page.lesson, self.page.step, self.record)

    def _prepare(self, work: Callable[[ReportShare], Page]) -> None:
        self._keep()
        self.loader.load(work, self._show, partial(complain, self._window))

    def _show(self, page: Page) -> None:
        self.page, self.record, step = page, page.record, page.step
        self._keep()
        playhead = max(e.steps for e in page.resumed.experiments) if step.at == "end" else step.at
        if step.task and page.record.solution is not None and step.task.playhead is not None:
            playhead = step.task.playhead
        elif step.question and step.question.then and page.record.choice:
            playhead = None  # the outcome plays, as it did when the answer was given
        self._controller.open_lesson_step(Document(page.resumed, step.view(), playhead))
        self.turned.emit()
