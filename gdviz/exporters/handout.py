"""A lesson on paper: a page a step, with its text, its figure and its question or task."""

from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter

from gdviz.exporters.figure import Figure
from gdviz.exporters.options import ExportOptions
from gdviz.exporters.pictures import pdf_pages
from gdviz.files import lessons
from gdviz.i18n import _
from gdviz.plots.canvas import font
from gdviz.plots.theme import LIGHT, colour
from gdviz.session.lessons import Step
from gdviz.session.scene import Scene
from gdviz.teaching.explained import ExplainedRun

A4 = (1190, 1684)
TEXT_AREA = QRectF(100, 80, 990, 1524)
FIGURE_HEIGHT = 600
WRAP = Qt.TextFlag.TextWordWrap
GAP = 22

Paragraph = tuple[str, int, bool, str]  # its text, size, boldness and colour


def write_handout(path: Path, options: ExportOptions) -> Iterator[float]:
    assert options.lesson
    lesson = lessons.load(options.lesson)
    with pdf_pages(path, A4, str(lesson.title)) as (pdf, painter):
        for number, step in enumerate(lesson.steps, 1):
            if number > 1:
                pdf.newPage()
            heading = f"{lesson.title} · {number}/{len(lesson.steps)}"
            heading += f" · gdviz --lesson {options.lesson.name}"
            _draw_page(painter, heading, step)
            yield number / len(lesson.steps)


def _draw_page(painter: QPainter, heading: str, step: Step) -> None:
    *_earlier, scene = Scene.of(step.study(), step.view()).completed(step.plots)
    scene = scene.at(step.at if isinstance(step.at, int) else scene.timeline.length)
    ink, muted, run = LIGHT.ink, LIGHT.muted, scene.run
    above = [(heading, 20, False, muted), (step.title.about(run), 36, True, ink)]
    above += [(step.text.about(run), 23, False, ink), (step.formula, 26, False, LIGHT.accent)]
    below: list[Paragraph] = []
    answer: list[Paragraph] = []
    if question := step.question:
        choices = (f"{ascii_uppercase[i]}.  {c.about(run)}" for i, c in enumerate(question.choices))
        below += [(_("Predict"), 23, True, ink), (question.text.about(run), 23, False, ink)]
        below.append(("\n".join(choices), 23, False, ink))
        outcome = ExplainedRun.of(scene.study.change(**question.then).current)
        text = _("Answer: {letter}.").format(letter=ascii_uppercase[question.answer - 1])
        answer = [(f"{text} {question.explanation.about(outcome)}", 16, False, muted)]
    if step.task:
        below += [(_("Your turn"), 23, True, ink), (step.task.text.about(run), 23, False, ink)]
    scale = 1.0
    while (
        scale > 0.2
        and _height([*above, *below, *answer], scale) > TEXT_AREA.height() - FIGURE_HEIGHT - GAP
    ):
        scale *= 0.9
    top = _draw_text(painter, above, TEXT_AREA.top(), scale)
    spare = TEXT_AREA.bottom() - top - _height([*below, *answer], scale) - 2 * GAP
    place = QRectF(
        TEXT_AREA.left() - 15, top, TEXT_AREA.width() + 30, min(spare, 450 + 200 * len(step.plots))
    )
    with Figure(
        scene, step.plots, (place.width(), place.height()), LIGHT, "vector", caption=True
    ) as figure:
        figure.paint(painter, scene, place)
    _draw_text(painter, below, place.bottom() + GAP, scale)
    _draw_text(painter, answer, TEXT_AREA.bottom() - _height(answer, scale), scale)


def _height(paragraphs: list[Paragraph], scale: float) -> float:
    return sum(
        QFontMetricsF(font(round(size * scale), bold)).boundingRect(TEXT_AREA, WRAP, text).height()
        + GAP * scale
        for text, size, bold, _shade in paragraphs
        if text
    )


def _draw_text(painter: QPainter, paragraphs: list[Paragraph], top: float, scale: float) -> float:
    for paragraph in paragraphs:
        text, size, bold, shade = paragraph
        painter.setFont(font(round(size * scale), bold))
        painter.setPen(colour(shade))
        painter.drawText(TEXT_AREA.translated(0, top - TEXT_AREA.top()), WRAP, text)
        top += _height([paragraph], scale)
    return top
