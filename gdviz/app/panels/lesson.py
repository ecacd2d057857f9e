"""The side panel for one step of a lesson: its text, code, question or task, and controls.

Only the controls that the step needs are shown.
"""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFontDatabase, QMouseEvent
from PySide6.QtWidgets import QFrame, QLabel, QLayout, QRadioButton, QWidget

from gdviz.app.controller import Controller
from gdviz.app.maths_label import MathsLabel
from gdviz.app.panels.controls import Controls
from gdviz.app.panels.results import ResultsTable
from gdviz.app.playback import Playback
from gdviz.app.tutor import Tutor
from gdviz.app.widgets import (
    STRETCH,
    Item,
    button,
    column,
    label,
    row,
    scrolling,
    set_role,
    tool_button,
)
from gdviz.engine.experiment.settings import SPECS
from gdviz.explain.maths.markup import plain
from gdviz.i18n import _
from gdviz.lessons import loading
from gdviz.lessons.code import CodeLine, lines_of, listing, marked_lines
from gdviz.plots.theme import Theme, colour_at

WIDTH = 380  # pixels
# In presenter mode the panel widens by the scale to this power, which leaves the plots more room.
WIDTH_EXPONENT = 0.8


class LessonCard(QFrame):
    """The base of the cards that ask something of the learner and reply to it."""

    replied = Signal(object)  # with the widget that should now be in view

    def __init__(self, tutor: Tutor, controller: Controller, playback: Playback) -> None:
        super().__init__()
        assert tutor.page
        self._tutor, self._controller, self._playback = tutor, controller, playback
        self._page = tutor.page
        self.setObjectName("card")


class _ChoiceLabel(MathsLabel):
    """The text of a radio button, which passes clicks on to it. A button's own text cannot wrap."""

    def __init__(self, text: str, choice: QRadioButton) -> None:
        super().__init__(text, wrap=True)
        self._choice = choice

    def mousePressEvent(self, _event: QMouseEvent) -> None:
        self._choice.click()


class QuestionCard(LessonCard):
    """A multiple-choice question, with an explanation once it is answered."""

    def __init__(self, tutor: Tutor, controller: Controller, playback: Playback) -> None:
        super().__init__(tutor, controller, playback)
        assert self._page.step.question
        self._question, run = self._page.step.question, self._page.run
        self._texts = [text.about(run) for text in self._question.choices]
        self.choices: list[QRadioButton] = []
        self.wordings: list[MathsLabel] = []
        rows = []
        for number, text in enumerate(self._texts, 1):
            choice = QRadioButton()
            choice.setAutoExclusive(False)  # or Tab would visit only one
            choice.clicked.connect(partial(self._answer, number))
            self.choices.append(choice)
            self.wordings.append(_ChoiceLabel(text, choice))
            rows.append(line := row(choice, self.wordings[-1]))
            line.setStretch(1, 1)
        self.explanation = MathsLabel(wrap=True)
        asked = MathsLabel(self._question.text.about(run), "prose", True)
        heading = label(_("Predict"), "title")
        self.setLayout(column(heading, asked, *rows, self.explanation, margin=9, spacing=5))
        self._mark_answer()

    def _answer(self, number: int, *_checked: bool) -> None:
        """Record the answer, and play the change of settings that follows it, if there is one."""
        self._tutor.note_choice(number)
        if self._question.then:
            self._controller.set_study(self._page.answered)
            self._playback.begin()
        self._mark_answer()
        self.replied.emit(self.explanation)

    def _mark_answer(self) -> None:
        """Once there is an answer, tick the right choice, cross a wrong one and explain why."""
        picked = self._tutor.record.choice
        parts = zip(self.choices, self.wordings, self._texts, strict=True)
        for number, (choice, wording, text) in enumerate(parts, 1):
            mark, role = "", ""
            if picked and number == self._question.answer:
                mark, role = "  ✓", "success"
            elif number == picked:
                mark, role = "  ✗", "error"
            choice.setChecked(number == picked)
            choice.setAccessibleName(plain(text) + mark)
            wording.setText(text + mark)
            set_role(wording, role)
        self.explanation.setVisible(picked is not None)
        if picked:
            self.explanation.setText(self._question.judge(picked, self._page.outcome).reply)


class TaskCard(LessonCard):
    """A task for the learner, with feedback on each attempt and a button that solves it."""

    def __init__(self, tutor: Tutor, controller: Controller, playback: Playback) -> None:
        super().__init__(tutor, controller, playback)
        assert self._page.step.task
        self._task = task = self._page.step.task
        self.outcome = MathsLabel(wrap=True)
        self.solve = tool_button(_("Show me"), self._solve, _("Apply one solution."))
        heading = row(label(_("Your turn"), "title"), STRETCH, self.solve)
        asked = MathsLabel(task.text.about(self._page.run), "prose", True)
        self.setLayout(column(heading, asked, self.outcome, margin=9, spacing=5))
        controller.arrived.connect(self._check)
        if task.goal.reach_step:
            controller.moved.connect(self._check)
        self._check()

    def _solve(self, _checked: bool) -> None:
        self._controller.set_study(self._page.start.change(**self._task.solution))
        self._playback.begin(self._task.playhead)

    def _check(self) -> None:
        """Judge the run on show against the task, once it is complete, and show the reply."""
        controller, page = self._controller, self._page
        if self._tutor.page is not page or not (controller.is_current and controller.findings):
            return
        solved, reply = page.step.judge(page.start, controller.scene)
        if solved:
            self._tutor.note_solved(controller.scene.experiment)
            reply = f"✓ {reply}"
        elif controller.study == page.start and self._task.playhead is None:
            reply = ""  # nothing has been tried yet
        is_newly_solved = solved and self.outcome.objectName() != "success"
        self.outcome.setText(reply)
        set_role(self.outcome, "success" if solved else "")
        if is_newly_solved:
            self.replied.emit(self.outcome)


class _Line(QFrame):
    """One line of code with the value that it computes. It can be highlighted."""

    def __init__(self, text: str, theme: Theme) -> None:
        super().__init__()
        self.code, self.value = label(text), label()
        self.code.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.code.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.code.setWordWrap(True)
        self.code.setMinimumWidth(40)
        self.value.setStyleSheet(f"color: {theme.accent}")
        self.is_highlighted, self._highlight = False, colour_at((theme.paper, theme.accent), 0.2)
        layout = row(self.code, self.value)
        layout.setStretch(0, 1)
        layout.setContentsMargins(4, 1, 4, 1)
        self.setLayout(layout)

    def display(self, line: CodeLine) -> None:
        self.value.setText(line.value)
        if line.is_highlighted != self.is_highlighted:
            self.is_highlighted = line.is_highlighted
            self.setStyleSheet(
                f"_Line {{ background: {self._highlight} }}" if line.is_highlighted else ""
            )


class CodeCard(QFrame):
    """A listing of the descent loop, which the learner can run one line at a time."""

    def __init__(self, code: str, controller: Controller, playback: Playback, theme: Theme) -> None:
        super().__init__()
        self.setObjectName("card")
        self._code, self._controller, self._playback = code, controller, playback
        self._lines_run = 0  # how many of the next step's marked lines have run
        self._moment: object = None
        self.lines = [_Line(text, theme) for text in lines_of(code)]
        layout = column(*self.lines, margin=5, spacing=0)
        self.setLayout(layout)
        if marked_lines(code):
            self.next_line = button(_("Next line"), self._run_line, _("Run one line of the loop."))
            self._count: QLabel = label(role="note")
            layout.addSpacing(5)
            layout.addLayout(row(self._count, STRETCH, self.next_line))
            controller.moved.connect(self._follow_playhead)
            self._follow_playhead()

    def _follow_playhead(self) -> None:
        """Start again from a whole step whenever the run or the playhead's step changes."""
        scene = self._controller.scene
        if (scene.run, scene.step) != self._moment:
            self._moment, self._lines_run = (scene.run, scene.step), 0
            self._display()

    def _run_line(self) -> None:
        """Run the next marked line. The last one is the update, which moves the playhead."""
        self._playback.pause()
        if self._lines_run + 1 < len(marked_lines(self._code)):
            self._lines_run += 1
            self._display()
        else:
            self._playback.step(1)

    def _display(self) -> None:
        scene = self._controller.scene
        shown = listing(self._code, scene.run, scene.step, self._lines_run)
        for widget, line in zip(self.lines, shown, strict=True):
            widget.display(line)
        self._count.setText(_("Steps made: {steps:,}").format(steps=scene.step))
        self.next_line.setEnabled(scene.step < scene.run.steps)


class LessonPanel(QWidget):
    """The side panel in a lesson: the step's contents, above the buttons that move on or back."""

    def __init__(
        self, tutor: Tutor, controller: Controller, playback: Playback, theme: Theme, scale: float
    ) -> None:
        super().__init__()
        assert tutor.page
        page, step = tutor.page, tutor.page.step
        items: list[Item] = [
            MathsLabel(step.title.about(page.run), "large", True),
            MathsLabel(step.text.about(page.run), "prose", True),
        ]
        if step.formula:
            items.append(MathsLabel(step.marked_formula, "formula", True))
        if step.code:
            self.code = CodeCard(step.code, controller, playback, theme)
            items.append(self.code)
        if step.question:
            self.question = QuestionCard(tutor, controller, playback)
            self.question.replied.connect(self._bring_into_view)
            items.append(self.question)
        # Above the task, so that a reply of another length does not move a slider that is held.
        items.append(Controls([n for n in step.controls if n in SPECS], controller, theme, scale))
        if step.task:
            self.task = TaskCard(tutor, controller, playback)
            self.task.replied.connect(self._bring_into_view)
            items.append(self.task)
        content = column(*items, STRETCH, spacing=9)
        content.setContentsMargins(0, 0, 4, 0)
        self.words = scrolling(content, _("Lesson"))
        self.words.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFocusProxy(self.words)
        below: list[Item] = []
        if "results" in step.controls:
            below.append(ResultsTable(controller, theme).area)
        count = len(page.lesson.steps)
        is_last = page.index + 1 == count
        if is_last and (following := loading.next_lesson(page.lesson)):
            text = _("Next lesson: {title}").format(title=loading.built_in()[following].title)
            below.append(button(text, partial(tutor.start, following)))
        place = f"{page.lesson.title.marked} · {page.index + 1}/{count}"
        heading = MathsLabel(place, "heading", True)
        self.setLayout(column(heading, self.words, *below, self._navigation(tutor, is_last)))
        self.back.setEnabled(page.index > 0)
        self.setFixedWidth(round(WIDTH * scale**WIDTH_EXPONENT))

    def _navigation(self, tutor: Tutor, is_last: bool) -> QLayout:
        self.leave = button(_("Leave"), tutor.leave, _("Return to your own experiment, as it was."))
        self.reset = button(_("Reset"), tutor.reset, _("Set this step up again."))
        self.back = button(_("Back"), partial(tutor.turn, -1))
        onward = _("Finish") if is_last else _("Next")
        self.next = button(onward, partial(tutor.turn, 1), role="primary")
        return row(self.leave, self.reset, STRETCH, self.back, self.next)

    def _bring_into_view(self, widget: QWidget) -> None:
        """Scroll to a widget, after a short wait in which the layout makes room for it."""
        QTimer.singleShot(30, self, lambda: self.words.ensureWidgetVisible(widget))
