"""Takes the window through a lesson. Each step is computed off the GUI thread before it shows."""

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
from gdviz.app.faults import show_error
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
    """A step of a lesson, ready to show, with the runs that its texts quote."""

    lesson: "Lesson"
    index: int
    start: Study  # the study that the step begins with
    run: ExplainedRun  # the complete current run of `start`
    answered: Study  # the study once the step's question is answered
    outcome: ExplainedRun  # the complete current run of `answered`
    record: Record  # what the learner did in this step before
    resumed: Study  # the study as the learner left it then

    @property
    def step(self) -> "Step":
        return self.lesson.steps[self.index]


def _compute_page(lesson: "Lesson", index: int | None, report: ReportShare) -> Page:
    """Compute the runs of a lesson's step, and look up what the learner did there before.

    Without an index, it takes the first step that is not done, or else the first of all.
    """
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
    _typeset_ahead(step, run)
    record = lesson_progress.record_of(lesson, step) or Record()
    resumed = answered if record.choice else start
    if record.solution:
        with suppress(InputError):  # the lesson's controls may have been edited since
            resumed = start.change(**record.solution)
    return Page(lesson, index, start, run, answered, outcome, record, resumed)


def _typeset_ahead(step: "Step", run: ExplainedRun) -> None:
    """Typeset the step's main texts, so that the GUI thread finds their maths in the cache."""
    _texts = step.title.about(run), step.text.about(run), step.marked_formula


def _whole_run(experiment: Experiment, report: ReportShare) -> ExplainedRun:
    return finish(ExplainedRun.compute_all([experiment]), report)[0]


class Tutor(QObject):
    """Moves between the steps of a lesson, and records the learner's answers.

    `page` is the step on show, or None outside a lesson.
    """

    step_changed = Signal()  # another step is on show, or the lesson was left

    def __init__(self, window: QWidget, controller: Controller) -> None:
        super().__init__(window)
        self._window, self._controller = window, controller
        self.loader = Loader(window)
        self.page: Page | None = None
        self.record = Record()  # what the learner has done in this step
        self._requested_step: tuple[Lesson, int] | None = None  # the step that was last asked for
        self._bug_drawn: object = None
        # This is connected before any plot is, so that none draws a frame without the bug's path.
        controller.moved.connect(self._add_bug_track)

    @property
    def lesson(self) -> "Lesson | None":
        return self.page.lesson if self.page else None

    @property
    def step(self) -> "Step | None":
        return self.page.step if self.page else None

    def start(self, name: str | os.PathLike[str]) -> None:
        """Open a built-in lesson by name, or a lesson file, where the learner left off."""
        from gdviz.lessons import loading

        self._requested_step = None
        self._prepare(lambda report: _compute_page(loading.load(name), None, report))

    def go_to(self, lesson: "Lesson", index: int | None = None) -> None:
        """Open a step of a lesson. Without an index, open the one where the learner left off."""
        self._requested_step = None if index is None else (lesson, index)
        self._prepare(partial(_compute_page, lesson, index))

    def turn(self, by: int) -> None:
        """Move `by` steps forward, or back if it is negative. Going past the end leaves the lesson.

        It counts from the step that is still being computed, so that quick presses are not lost.
        """
        if self.loader.busy and self._requested_step:
            lesson, index = self._requested_step
        elif self.page:
            lesson, index = self.page.lesson, self.page.index
        else:
            return
        if 0 <= index + by < len(lesson.steps):
            self.go_to(lesson, index + by)
        elif by > 0:
            self.leave()

    def leave(self) -> None:
        """Leave the lesson, and bring back the user's own experiment."""
        self.loader.cancel()
        if self.page:
            self._save_record()
            self.page = None
            self._controller.leave_lesson()
            self.step_changed.emit()

    def reset(self) -> None:
        """Set the step up again, unanswered."""
        self.record = Record()
        self.turn(0)

    def forget_all(self) -> None:
        """Erase the answers of every lesson, and reset the step on show."""
        lesson_progress.forget_all()
        self.reset()

    def note_choice(self, choice: int) -> None:
        """Record the answer to this step's question, counted from 1."""
        self.record = self.record._replace(choice=choice)
        self._save_record()

    def note_solved(self, solved: Experiment) -> None:
        """Record the changes of settings with which this step's task was solved.

        A slider can solve a task many times a second, so only the first solution is written to disk
        at once.
        """
        assert self.page
        before, now = self.page.start.current.settings.as_used(), solved.settings.as_used()
        changes = {name: value for name, value in now.items() if value != before[name]}
        is_first = self.record.solution is None
        self.record = self.record._replace(solution=changes)
        if is_first:
            self._save_record()

    def _add_bug_track(self) -> None:
        """Add the path of the step's buggy loop to the scene, if the step has one.

        The path follows the run on show, wherever the learner moves its start.
        """
        scene, bug = self._controller.scene, self.step.bug if self.step else None
        if bug and not (scene.external_tracks and self._bug_drawn == (bug, scene.experiment)):
            from gdviz.lessons.bugs import with_bug

            self._controller.scene = with_bug(scene, bug)
            self._bug_drawn = (bug, scene.experiment)

    def _save_record(self) -> None:
        if self.page:
            lesson_progress.save_record(self.page.lesson, self.page.step, self.record)

    def _prepare(self, work: Callable[[ReportShare], Page]) -> None:
        """Save this step's record, and compute another page in the background to show next."""
        self._save_record()
        self.loader.load(work, self._show, partial(show_error, self._window))

    def _show(self, page: Page) -> None:
        """Open a computed page, with the playhead where the learner's earlier answer puts it."""
        self.page, self.record, step = page, page.record, page.step
        self._save_record()
        playhead = max(e.steps for e in page.resumed.experiments) if step.at == "end" else step.at
        if step.task and page.record.solution is not None and step.task.playhead is not None:
            playhead = step.task.playhead
        elif step.question and step.question.then and page.record.choice:
            playhead = None  # the outcome plays, as it did when the answer was given
        self._controller.open_lesson_step(Document(page.resumed, step.view(), playhead))
        self.step_changed.emit()
