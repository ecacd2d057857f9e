"""One step of a lesson: its words, its question or task, and only the controls that it needs."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QLabel, QRadioButton, QWidget

from gdviz.app.controller import Controller
from gdviz.app.panels.controls import Controls
from gdviz.app.panels.results import ResultsTable
from gdviz.app.panels.widgets import (
    STRETCH,
    Item,
    button,
    column,
    label,
    row,
    scrolling,
    set_role,
    tool,
)
from gdviz.app.playback import Playback
from gdviz.app.tutor import Tutor
from gdviz.engine.experiment.settings import SPECS
from gdviz.files import lessons
from gdviz.i18n import _
from gdviz.plots.theme import Theme

WIDTH = 410


def _card(*items: Item) -> QFrame:
    card = QFrame()
    card.setObjectName("card")
    card.setLayout(column(*items, margin=9, spacing=5))
    return card


class _ChoiceLabel(QLabel):
    """A radio button's own text cannot wrap, so this stands beside it and takes its clicks."""

    def __init__(self, text: str, choice: QRadioButton) -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setObjectName("prose")
        self.setMinimumWidth(40)
        self._choice = choice

    def mousePressEvent(self, _event: QMouseEvent) -> None:
        self._choice.click()


class LessonPanel(QWidget):
    def __init__(
        self, tutor: Tutor, controller: Controller, playback: Playback, theme: Theme, scale: float
    ) -> None:
        super().__init__()
        assert tutor.page
        self._tutor, self._controller, self._playback = tutor, controller, playback
        self._page = page = tutor.page
        self._step = step = page.step
        run, count = page.run, len(page.lesson.steps)
        items: list[Item] = [
            label(step.title.about(run), "large", True),
            label(step.text.about(run), "prose", True),
        ]
        if step.formula:
            items.append(label(step.formula.strip(), "formula", True))
        if step.question:
            items.append(self._ask())
        if step.task:
            self.outcome = label(wrap=True)
            self.solve = tool(_("Show me"), self._solve, _("Apply one solution."))
            heading = row(label(_("Your turn"), "title"), STRETCH, self.solve)
            items.append(
                _card(heading, label(step.task.text.about(run), "prose", True), self.outcome)
            )
            controller.arrived.connect(self._check)
            if step.task.goal.reach_step:
                controller.moved.connect(self._check)
        items.append(Controls([n for n in step.controls if n in SPECS], controller, theme, scale))
        content = column(*items, STRETCH, spacing=9)
        content.setContentsMargins(0, 0, 4, 0)
        self.words = scrolling(content, _("Lesson"))
        self.words.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFocusProxy(self.words)
        below: list[Item] = []
        if "results" in step.controls:
            below.append(ResultsTable(controller, theme).area)
        self.back = button(_("Back"), partial(tutor.turn, -1))
        self.back.setEnabled(page.index > 0)
        last = page.index + 1 == count
        self.next = button(
            _("Finish") if last else _("Next"), partial(tutor.turn, 1), role="primary"
        )
        self.leave = button(_("Leave"), tutor.leave, _("Return to your own experiment, as it was."))
        reset = button(_("Reset"), partial(tutor.turn, 0), _("Set this step up again."))
        if last and (following := lessons.after(page.lesson)):
            text = _("Next lesson: {title}").format(title=lessons.built_in()[following].title)
            below.append(button(text, partial(tutor.start, following)))
        heading_text = f"{page.lesson.title} · {page.index + 1}/{count}"
        navigation = row(self.leave, reset, STRETCH, self.back, self.next)
        self.setLayout(column(label(heading_text, "heading", True), self.words, *below, navigation))
        self.setFixedWidth(round(WIDTH * scale**0.8))
        if step.question:
            self._explain()
        if step.task:
            self._check()

    def _ask(self) -> QFrame:
        question, run = self._step.question, self._page.run
        assert question
        self.choices, self._wordings, rows = [], [], []
        for number, text in enumerate(question.choices, 1):
            choice = QRadioButton()
            words = _ChoiceLabel(text.about(run), choice)
            choice.setAutoExclusive(False)  # or Tab would visit only one
            choice.setAccessibleName(words.text())
            choice.clicked.connect(partial(self._answer, number))
            rows.append(line := row(choice, words))
            line.setStretch(1, 1)
            self.choices.append(choice)
            self._wordings.append(words)
        self.explanation = label(wrap=True)
        return _card(
            label(_("Predict"), "title"),
            label(question.text.about(run), "prose", True),
            *rows,
            self.explanation,
        )

    def _answer(self, number: int, *_checked: bool) -> None:
        assert self._step.question
        self._tutor.answer = number
        if then := self._step.question.then:
            self._controller.set_study(self._page.start.change(**then))
            self._playback.begin()
        self._explain()
        QTimer.singleShot(30, self, lambda: self.words.ensureWidgetVisible(self.explanation))

    def _explain(self) -> None:
        question, answer = self._step.question, self._tutor.answer
        assert question
        for number, choice in enumerate(self.choices, 1):
            choice.setChecked(number == answer)
        self.explanation.setVisible(answer is not None)
        if answer is not None:
            right = self._wordings[question.answer - 1]
            right.setText(f"{question.choices[question.answer - 1].about(self._page.run)}  ✓")
            verdict = _("Right.") if answer == question.answer else _("Not quite.")
            self.explanation.setText(f"{verdict} {question.explanation.about(self._page.outcome)}")
            set_role(self.explanation, "success" if answer == question.answer else "")

    def _solve(self, _checked: bool) -> None:
        assert self._step.task
        task = self._step.task
        self._controller.set_study(self._page.start.change(**task.solution))
        self._playback.begin(task.goal.reach_step or (0 if task.goal.most_start_loss else None))

    def _check(self) -> None:
        controller, step = self._controller, self._step
        if not step.task or self._tutor.page is not self._page:
            return
        if not (controller.is_current and controller.findings):
            self.outcome.setText(self.outcome.text() or _("Not there yet."))
            return
        solved = step.is_solved(self._page.start, controller.scene)
        text = _("Not there yet.")
        if solved:
            text = f"✓ {step.task.done.about(controller.scene.run)}"
        elif not step.keeps_to_controls(self._page.start, controller.scene.experiment):
            text = _(
                "For this task, change only the controls shown here. Reset puts the rest back."
            )
        if solved and self.outcome.objectName() != "success":
            QTimer.singleShot(30, self, lambda: self.words.ensureWidgetVisible(self.outcome))
        self.outcome.setText(text)
        set_role(self.outcome, "success" if solved else "note")
