"""A lesson's question and its task, each on a card."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QLabel, QRadioButton

from gdviz.app.controller import Controller
from gdviz.app.panels.widgets import STRETCH, column, label, row, set_role, tool
from gdviz.app.playback import Playback
from gdviz.app.tutor import Tutor
from gdviz.i18n import _


class LessonCard(QFrame):
    replied = Signal(object)  # with the widget that should now be in view

    def __init__(self, tutor: Tutor, controller: Controller, playback: Playback) -> None:
        super().__init__()
        assert tutor.page
        self._tutor, self._controller, self._playback = tutor, controller, playback
        self._page = tutor.page
        self.setObjectName("card")


class _ChoiceLabel(QLabel):
    """A radio button's own text cannot wrap, so this stands beside it and takes its clicks."""

    def __init__(self, text: str, choice: QRadioButton) -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setMinimumWidth(40)
        self._choice = choice

    def mousePressEvent(self, _event: QMouseEvent) -> None:
        self._choice.click()


class QuestionCard(LessonCard):
    def __init__(self, tutor: Tutor, controller: Controller, playback: Playback) -> None:
        super().__init__(tutor, controller, playback)
        assert self._page.step.question
        self._question, run = self._page.step.question, self._page.run
        self._texts = [text.about(run) for text in self._question.choices]
        self.choices: list[QRadioButton] = []
        self.wordings: list[QLabel] = []
        rows = []
        for number, text in enumerate(self._texts, 1):
            choice = QRadioButton()
            choice.setAutoExclusive(False)  # or Tab would visit only one
            choice.clicked.connect(partial(self._answer, number))
            self.choices.append(choice)
            self.wordings.append(_ChoiceLabel(text, choice))
            rows.append(line := row(choice, self.wordings[-1]))
            line.setStretch(1, 1)
        self.explanation = label(wrap=True)
        asked = label(self._question.text.about(run), "prose", True)
        heading = label(_("Predict"), "title")
        self.setLayout(column(heading, asked, *rows, self.explanation, margin=9, spacing=5))
        self._mark()

    def _answer(self, number: int, *_checked: bool) -> None:
        self._tutor.note_choice(number)
        if self._question.then:
            self._controller.set_study(self._page.answered)
            self._playback.begin()
        self._mark()
        self.replied.emit(self.explanation)

    def _mark(self) -> None:
        chosen = self._tutor.record.choice
        parts = zip(self.choices, self.wordings, self._texts, strict=True)
        for number, (choice, wording, text) in enumerate(parts, 1):
            mark, role = "", ""
            if chosen and number == self._question.answer:
                mark, role = "  ✓", "success"
            elif number == chosen:
                mark, role = "  ✗", "error"
            choice.setChecked(number == chosen)
            choice.setAccessibleName(text + mark)
            wording.setText(text + mark)
            set_role(wording, role)
        self.explanation.setVisible(chosen is not None)
        if chosen:
            self.explanation.setText(self._question.judge(chosen, self._page.outcome).reply)


class TaskCard(LessonCard):
    def __init__(self, tutor: Tutor, controller: Controller, playback: Playback) -> None:
        super().__init__(tutor, controller, playback)
        assert self._page.step.task
        self._task = task = self._page.step.task
        self.outcome = label(wrap=True)
        self.solve = tool(_("Show me"), self._solve, _("Apply one solution."))
        heading = row(label(_("Your turn"), "title"), STRETCH, self.solve)
        asked = label(task.text.about(self._page.run), "prose", True)
        self.setLayout(column(heading, asked, self.outcome, margin=9, spacing=5))
        controller.arrived.connect(self._check)
        if task.goal.reach_step:
            controller.moved.connect(self._check)
        self._check()

    def _solve(self, _checked: bool) -> None:
        self._controller.set_study(self._page.start.change(**self._task.solution))
        self._playback.begin(self._task.playhead)

    def _check(self) -> None:
        controller, page = self._controller, self._page
        if self._tutor.page is not page or not (controller.is_current and controller.findings):
            return
        solved, reply = page.step.judge(page.start, controller.scene)
        if solved:
            self._tutor.note_solved(controller.scene.experiment)
            reply = f"✓ {reply}"
        elif controller.study == page.start and self._task.playhead is None:
            reply = ""  # nothing has been tried yet
        is_news = solved and self.outcome.objectName() != "success"
        self.outcome.setText(reply)
        set_role(self.outcome, "success" if solved else "")
        if is_news:
            self.replied.emit(self.outcome)
