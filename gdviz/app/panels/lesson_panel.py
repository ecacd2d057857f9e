"""One step of a lesson: its words, its question or task, and only the controls that it needs."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QRadioButton, QWidget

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
from gdviz.engine.settings import SPECS
from gdviz.files import lessons
from gdviz.i18n import _
from gdviz.plots.theme import Theme
from gdviz.teaching.explained import ExplainedRun

if TYPE_CHECKING:
    from gdviz.app.window import MainWindow

WIDTH = 410


def _card(*items: Item) -> QFrame:
    card = QFrame()
    card.setObjectName("card")
    card.setLayout(column(*items, margin=9, spacing=5))
    return card


class LessonPanel(QWidget):
    def __init__(self, window: "MainWindow", theme: Theme, scale: float) -> None:
        super().__init__()
        tutor, controller = window.tutor, window.controller
        assert tutor.lesson and tutor.step
        self._tutor, self._controller, self._playback = tutor, controller, window.playback
        self._step = step = tutor.step
        run, count = tutor.run, len(tutor.lesson.steps)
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
        self.back.setEnabled(tutor.index > 0)
        last = tutor.index + 1 == count
        self.next = button(
            _("Finish") if last else _("Next"), partial(tutor.turn, 1), role="primary"
        )
        self.leave = button(_("Leave"), tutor.leave, _("Return to your own experiment, as it was."))
        reset = button(_("Reset"), partial(tutor.turn, 0), _("Set this step up again."))
        if last and (following := lessons.after(tutor.lesson)):
            text = _("Next lesson: {title}").format(title=lessons.built_in()[following].title)
            below.append(button(text, partial(window.start_lesson, following)))
        heading_text = f"{tutor.lesson.title} · {tutor.index + 1}/{count}"
        navigation = row(self.leave, reset, STRETCH, self.back, self.next)
        self.setLayout(column(label(heading_text, "heading", True), self.words, *below, navigation))
        self.setFixedWidth(round(WIDTH * scale**0.8))
        if step.question:
            self._explain()
        if step.task:
            self._check()

    def _ask(self) -> QFrame:
        question, run = self._step.question, self._tutor.run
        assert question
        self.choices, self._wordings, rows = [], [], []
        for number, text in enumerate(question.choices, 1):
            choice, words = QRadioButton(), label(text.about(run), "prose", True)
            choice.setAutoExclusive(False)  # or Tab would visit only one
            choice.setAccessibleName(words.text())
            choice.clicked.connect(partial(self._answer, number))
            words.mousePressEvent = lambda _event, choice=choice: choice.click()  # type: ignore[method-assign, misc]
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
            self._controller.set_study(self._tutor.start.change(**then))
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
            right.setText(f"{question.choices[question.answer - 1].about(self._tutor.run)}  ✓")
            outcome = ExplainedRun.of(self._tutor.start.change(**question.then).current)
            verdict = _("Right.") if answer == question.answer else _("Not quite.")
            self.explanation.setText(f"{verdict} {question.explanation.about(outcome)}")
            set_role(self.explanation, "success" if answer == question.answer else "")

    def _solve(self, _checked: bool) -> None:
        assert self._step.task
        task = self._step.task
        self._controller.set_study(self._tutor.start.change(**task.solution))
        self._playback.begin(task.goal.reach_step or (0 if task.goal.most_start_loss else None))

    def _check(self) -> None:
        controller, step = self._controller, self._step
        if not step.task or self._tutor.step is not step:
            return
        if not (controller.is_current and controller.has_status):
            self.outcome.setText(self.outcome.text() or _("Not there yet."))
            return
        solved = step.is_solved(self._tutor.start, controller.scene)
        text = _("Not there yet.")
        if solved:
            text = f"✓ {step.task.done.about(controller.scene.run)}"
        elif not step.keeps_to_controls(self._tutor.start, controller.scene.experiment):
            text = _(
                "For this task, change only the controls shown here. Reset puts the rest back."
            )
        if solved and self.outcome.objectName() != "success":
            QTimer.singleShot(30, self, lambda: self.words.ensureWidgetVisible(self.outcome))
        self.outcome.setText(text)
        set_role(self.outcome, "success" if solved else "note")
