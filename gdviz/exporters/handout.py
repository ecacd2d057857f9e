"""Writes a lesson as a PDF handout.

Each step has a page, with its text, its figure and its question or task. The answers come last.
"""

from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontDatabase, QFontMetricsF, QPainter, QPdfWriter

from gdviz.explain import wording
from gdviz.explain.maths import markup
from gdviz.explain.verdict import ExplainedRun
from gdviz.exporters.options import ExportOptions
from gdviz.exporters.pictures import pdf_pages
from gdviz.i18n import _
from gdviz.lessons import loading
from gdviz.lessons.code import lines_of
from gdviz.lessons.lesson import Step, join_sentences
from gdviz.plots.figure import Figure
from gdviz.plots.geometry import Rect
from gdviz.plots.theme import LIGHT
from gdviz.progress import Task
from gdviz.render.fonts import refuse_missing_glyphs
from gdviz.render.paragraph import ParagraphLayout
from gdviz.render.qt import FigurePainter, colour, font
from gdviz.session.scene import Scene

A4 = (1190, 1684)  # in pixels at pictures.PDF_DPI, as are the other lengths here
TEXT_AREA = QRectF(100, 80, 990, 1524)
MIN_FIGURE_HEIGHT = 600  # a step's text shrinks to leave this much for its figure
WRAP = Qt.TextFlag.TextWordWrap
GAP = 22  # below a paragraph or a figure
# Text that does not fit shrinks by this factor at a time, until it is down to the smallest scale.
SHRINK_FACTOR = 0.9
SMALLEST_SCALE = 0.2


class Paragraph(NamedTuple):
    """A paragraph and its style. The size is in pixels, and an empty paragraph takes no room."""

    text: str
    size: int = 23
    bold: bool = False
    ink: str = LIGHT.ink
    is_code: bool = False  # if so, it holds no marked maths

    def font_at(self, scale: float) -> QFont:
        result = font(round(self.size * scale), self.bold)
        if self.is_code:
            result = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
            result.setPixelSize(round(self.size * scale))
        return result

    @property
    def has_maths(self) -> bool:
        return not self.is_code and markup.has_maths(self.text)

    def height_at(self, scale: float) -> float:
        if self.has_maths:
            return ParagraphLayout(self.text, self.font_at(scale), TEXT_AREA.width()).height
        return QFontMetricsF(self.font_at(scale)).boundingRect(TEXT_AREA, WRAP, self.text).height()

    def draw(self, painter: QPainter, top: float, scale: float) -> None:
        """Draw the paragraph. Raises InputError if no font has one of its characters."""
        for piece in markup.split(self.text) if self.has_maths else [self.text]:
            if isinstance(piece, str):
                refuse_missing_glyphs(piece)
        if self.has_maths:
            layout = ParagraphLayout(self.text, self.font_at(scale), TEXT_AREA.width())
            layout.paint(painter, QPointF(TEXT_AREA.left(), top), colour(self.ink), searchable=True)
            return
        painter.setFont(self.font_at(scale))
        painter.setPen(colour(self.ink))
        painter.drawText(TEXT_AREA.translated(0, top - TEXT_AREA.top()), WRAP, self.text)


def write_handout(path: Path, options: ExportOptions) -> Task[None]:
    """Write the lesson that the options name, and yield the share done."""
    assert options.lesson
    lesson, answers = loading.load(options.lesson), []
    with pdf_pages(path, A4, str(lesson.title)) as (pdf, painter):
        for number, step in enumerate(lesson.steps, 1):
            if number > 1:
                pdf.newPage()
            heading = f"{lesson.title.marked} · {number}/{len(lesson.steps)}"
            heading += f" · gdviz --lesson {wording.one_line(options.lesson.name)}"
            scene = step.scene(step.study())
            _draw_step(painter, heading, step, scene)
            if texts := _answers(step, scene):
                title = Paragraph(f"{number}. {step.title.about(scene.run)}", bold=True)
                answers.append([title, *map(Paragraph, texts)])
            yield number / len(lesson.steps)
        if answers:
            _draw_answers(pdf, painter, lesson.title.marked, answers)


def _draw_step(painter: QPainter, heading: str, step: Step, scene: Scene) -> None:
    """Draw a step's page: its text, then its figure, and then its question or task."""
    run = scene.run
    above = [
        Paragraph(heading, 20, ink=LIGHT.muted),
        Paragraph(step.title.about(run), 36, bold=True),
        Paragraph(step.text.about(run)),
        Paragraph(step.marked_formula, 26, ink=LIGHT.accent),
        Paragraph("\n".join(lines_of(step.code)), 21, is_code=True),
    ]
    below = []
    if question := step.question:
        choices = (f"{ascii_uppercase[i]}.  {c.about(run)}" for i, c in enumerate(question.choices))
        below += [Paragraph(_("Predict"), bold=True), Paragraph(question.text.about(run))]
        below.append(Paragraph("\n".join(choices)))
    if step.task:
        below += [Paragraph(_("Your turn"), bold=True), Paragraph(step.task.text.about(run))]
    scale = _scale_to_fit([*above, *below], TEXT_AREA.height() - MIN_FIGURE_HEIGHT - GAP)
    top = _draw_text(painter, above, TEXT_AREA.top(), scale)
    spare = TEXT_AREA.bottom() - top - _height(below, scale) - GAP
    size = TEXT_AREA.width() + 30, min(spare, 700 + 120 * len(step.plots))
    place = Rect(TEXT_AREA.left() - 15, top, *size)
    figure = Figure(scene, step.plots, size, LIGHT, "vector", caption=True)
    FigurePainter(figure).paint(painter, scene, place)
    _draw_text(painter, below, place.bottom + GAP, scale)


def _answers(step: Step, scene: Scene) -> list[str]:
    """The answer to the step's question and a solution to its task, for those that it has."""
    texts = []
    if question := step.question:
        outcome = ExplainedRun.of(scene.study.change(**question.then).current)
        letter = _("Answer: {letter}.").format(letter=ascii_uppercase[question.answer - 1])
        texts.append(join_sentences(letter, question.explanation.about(outcome)))
    if task := step.task:
        solved = ExplainedRun.of(scene.study.change(**task.solution).current)
        used = [wording.setting_text(n, getattr(solved.settings, n)) for n in task.solution]
        solution = _("One solution: {settings}.").format(settings=wording.listed(used))
        texts.append(join_sentences(solution if used else "", task.done.about(solved)))
    return texts


def _draw_answers(
    pdf: QPdfWriter, painter: QPainter, title: str, answers: list[list[Paragraph]]
) -> None:
    """Draw the answers on pages of their own, so that a teacher can hold them back."""
    heading = [Paragraph(title, 20, ink=LIGHT.muted), Paragraph(_("Answers"), 36, bold=True)]
    top = TEXT_AREA.bottom()
    for answer in answers:
        scale = _scale_to_fit(answer, TEXT_AREA.height() - _height(heading, 1))
        if top + _height(answer, scale) > TEXT_AREA.bottom():
            pdf.newPage()
            top = _draw_text(painter, heading, TEXT_AREA.top(), 1)
        top = _draw_text(painter, answer, top, scale)


def _scale_to_fit(paragraphs: list[Paragraph], room: float) -> float:
    """The scale of the fonts at which the paragraphs are at most `room` pixels high, if any is."""
    scale = 1.0
    while scale > SMALLEST_SCALE and _height(paragraphs, scale) > room:
        scale *= SHRINK_FACTOR
    return scale


def _height(paragraphs: list[Paragraph], scale: float) -> float:
    return sum(each.height_at(scale) + GAP * scale for each in paragraphs if each.text)


def _draw_text(painter: QPainter, paragraphs: list[Paragraph], top: float, scale: float) -> float:
    """Draw the paragraphs from `top` downwards, and return the y below them."""
    for each in paragraphs:
        each.draw(painter, top, scale)
        top += _height([each], scale)
    return top
