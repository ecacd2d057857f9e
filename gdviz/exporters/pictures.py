"""Writes figures as PNG and PDF.

Each file is made in memory first, since Qt's writers can fail to write without reporting it.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter

from gdviz.explain import wording
from gdviz.explain.maths.markup import plain
from gdviz.plots.figure import Figure
from gdviz.render.qt import FigurePainter
from gdviz.session.scene import Scene

PDF_DPI = 144  # 1920×1080 is then 13⅓ by 7½ inches, the size of a slide
POINTS_PER_INCH = 72
PNG_QUALITY = 80  # PNG is lossless at any quality; a high one compresses less, and so is quick


@contextmanager
def _buffered_file(path: Path) -> Iterator[QBuffer]:
    """Yield a buffer for Qt to write to, and then save its bytes to the path."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    yield buffer
    path.write_bytes(buffer.data().data())


def write_png(path: Path, image: QImage) -> None:
    with _buffered_file(path) as buffer:
        image.save(buffer, "PNG", PNG_QUALITY)  # type: ignore[call-overload]


@contextmanager
def pdf_pages(
    path: Path, size: tuple[float, float], title: str
) -> Iterator[tuple[QPdfWriter, QPainter]]:
    """Yield a PDF writer and its painter, for pages of this size in pixels. Saves on leaving."""
    with _buffered_file(path) as buffer:
        pdf = QPdfWriter(buffer)
        pdf.setResolution(PDF_DPI)
        points = QSizeF(*size) * (POINTS_PER_INCH / PDF_DPI)
        pdf.setPageSize(
            QPageSize(points, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch)
        )
        pdf.setPageMargins(QMarginsF())
        pdf.setTitle(title)
        pdf.setCreator("gdviz")
        with QPainter(pdf) as painter:
            yield pdf, painter


def write_pdf(path: Path, figure: Figure, scenes: Sequence[Scene]) -> Iterator[float]:
    """Write a PDF with a page for each scene, and yield the share done."""
    title = plain(figure.title) or wording.title(scenes[0].experiment)
    figure_painter = FigurePainter(figure)
    with pdf_pages(path, figure.size, title) as (pdf, painter):
        for page, scene in enumerate(scenes):
            if page:
                pdf.newPage()
            figure_painter.paint(painter, scene)
            yield (page + 1) / len(scenes)


def write_pngs(paths: Sequence[Path], figure: Figure, scenes: Sequence[Scene]) -> Iterator[float]:
    """Write a PNG file for each scene, and yield the share done."""
    figure_painter = FigurePainter(figure)
    for done, (path, scene) in enumerate(zip(paths, scenes, strict=True)):
        with ThreadPoolExecutor(1) as pool:  # compressing takes long enough to stall a window
            writing = pool.submit(write_png, path, figure_painter.image(scene))
            while wait([writing], timeout=0.01).not_done:
                yield done / len(scenes)
            writing.result()
        yield (done + 1) / len(scenes)
