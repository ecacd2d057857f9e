"""One step of a lesson: its words, its question or task, and only the controls that it needs."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QLayout, QWidget

from gdviz.app.controller import Controller
from gdviz.app.panels.controls import Controls
from gdviz.app.panels.lesson_cards import QuestionCard, TaskCard
from gdviz.app.panels.lesson_code import CodeCard
from gdviz.app.panels.results import ResultsTable
from gdviz.app.panels.widgets import STRETCH, Item, button, column, label, row, scrolling
from gdviz.app.playback import Playback
from gdviz.app.tutor import Tutor
from gdviz.engine.experiment.settings import SPECS
from gdviz.i18n import _
from gdviz.lessons import loading
from gdviz.plots.theme import Theme

WIDTH = 380


class LessonPanel(QWidget):
    def __init__(
        self, tutor: Tutor, controller: Controller, playback: Playback, theme: Theme, scale: float
    ) -> None:
        super().__init__()
        assert tutor.page
        page, step = tutor.page, tutor.page.step
        items: list[Item] = [
            label(step.title.about(page.run), "large", True),
            label(step.text.about(page.run), "prose", True),
        ]
        if step.formula:
            items.append(label(step.formula.strip(), "formula", True))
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
        if is_last and (following := loading.after(page.lesson)):
            text = _("Next lesson: {title}").format(title=loading.built_in()[following].title)
            below.append(button(text, partial(tutor.start, following)))
        heading = label(f"{page.lesson.title} · {page.index + 1}/{count}", "heading", True)
        self.setLayout(column(heading, self.words, *below, self._navigation(tutor, is_last)))
        self.back.setEnabled(page.index > 0)
        self.setFixedWidth(round(WIDTH * scale**0.8))

    def _navigation(self, tutor: Tutor, is_last: bool) -> QLayout:
        self.leave = button(_("Leave"), tutor.leave, _("Return to your own experiment, as it was."))
        self.reset = button(_("Reset"), tutor.reset, _("Set this step up again."))
        self.back = button(_("Back"), partial(tutor.turn, -1))
        onward = _("Finish") if is_last else _("Next")
        self.next = button(onward, partial(tutor.turn, 1), role="primary")
        return row(self.leave, self.reset, STRETCH, self.back, self.next)

    def _bring_into_view(self, widget: QWidget) -> None:
        """Once the layout has made room for it."""
        QTimer.singleShot(30, self, lambda: self.words.ensureWidgetVisible(widget))
