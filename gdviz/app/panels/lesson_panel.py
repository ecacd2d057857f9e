"""One step of a lesson: its words, its question or task, and only the controls that it needs."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QRadioButton, QWidget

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
from gdviz.engine.settings import SPECS
from gdviz.i18n import _
from gdviz.plots.theme import Theme
from gdviz.teaching.explained import ExplainedRun

WIDTH = 410


def _card(*items: Item) -> QFrame:
    card = QFrame()
    card.setObjectName("card")
    card.setLayout(column(*items, margin=9, spacing=5))
    return card


class LessonPanel(QWidget):
    def __init__(
        self, tutor: Tutor, controller: Controller, playback: Playback, theme: Theme
    ) -> None:
        super().__init__()
        assert tutor.lesson and tutor.step
        self._tutor, self._controller, self._playback, self._step = (
            tutor,
            controller,
            playback,
            tutor.step,
        )
        step, run, count = tutor.step, tutor.run, len(tutor.lesson.steps)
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
        content = column(*items, STRETCH, spacing=9)
        content.setContentsMargins(0, 0, 4, 0)
        self.words = scrolling(content, _("Lesson"))
        self.words.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        below: list[Item] = [Controls([n for n in step.controls if n in SPECS], controller, theme)]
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
        heading_text = f"{tutor.lesson.title} · {tutor.index + 1}/{count}"
        navigation = row(self.leave, reset, STRETCH, self.back, self.next)
        self.setLayout(column(label(heading_text, "heading", True), self.words, *below, navigation))
        self.setFixedWidth(WIDTH)
        if step.question:
            self._explain()
        if step.task:
            self._check()

    def _ask(self) -> QFrame:
        question, run = self._step.question, self._tutor.run
        assert question
        self.choices, rows = [], []
        for number, text in enumerate(question.choices, 1):
            choice, words = QRadioButton(autoExclusive=False), label(text.about(run), "prose", True)
            choice.setAccessibleName(words.text())
            choice.clicked.connect(partial(self._answer, number))
            words.mousePressEvent = lambda _event, choice=choice: choice.click()  # type: ignore[method-assign, misc]
            rows.append(line := row(choice, words))
            line.setStretch(1, 1)
            self.choices.append(choice)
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
