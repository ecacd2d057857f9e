"""PNG and PDF. Each is made in memory, since Qt's writers can fail to write without a word."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter

from gdviz.explain import wording
from gdviz.plots.figure import Figure
from gdviz.render.qt import FigurePainter
from gdviz.session.scene import Scene

PDF_DPI = 144  # 1920×1080 is then 13⅓ by 7½ inches, the size of a slide


@contextmanager
def _writing(path: Path) -> Iterator[QBuffer]:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    yield buffer
    path.write_bytes(buffer.data().data())


def write_png(path: Path, image: QImage) -> None:
    with _writing(path) as buffer:
        image.save(buffer, "PNG", 80)  # type: ignore[call-overload]  # lossless, and quick


@contextmanager
def pdf_pages(
    path: Path, size: tuple[float, float], title: str
) -> Iterator[tuple[QPdfWriter, QPainter]]:
    with _writing(path) as buffer:
        pdf = QPdfWriter(buffer)
        pdf.setResolution(PDF_DPI)
        points = QSizeF(*size) * (72 / PDF_DPI)
        pdf.setPageSize(
            QPageSize(points, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch)
        )
        pdf.setPageMargins(QMarginsF())
        pdf.setTitle(title)
        pdf.setCreator("gdviz")
        with QPainter(pdf) as painter:
            yield pdf, painter


def write_pdf(path: Path, figure: Figure, scenes: Sequence[Scene]) -> Iterator[float]:
    """A page for each scene. Yields the share done."""
    title, pictures = figure.title or wording.title(scenes[0].experiment), FigurePainter(figure)
    with pdf_pages(path, figure.size, title) as (pdf, painter):
        for page, scene in enumerate(scenes):
            if page:
                pdf.newPage()
            pictures.paint(painter, scene)
            yield (page + 1) / len(scenes)


def write_pngs(paths: Sequence[Path], figure: Figure, scenes: Sequence[Scene]) -> Iterator[float]:
    """A file for each scene. Yields the share done."""
    pictures = FigurePainter(figure)
    for done, (path, scene) in enumerate(zip(paths, scenes, strict=True)):
        with ThreadPoolExecutor(1) as helper:  # compressing takes long enough to stall a window
            writing = helper.submit(write_png, path, pictures.image(scene))
            while wait([writing], timeout=0.01).not_done:
                yield done / len(scenes)
            writing.result()
        yield (done + 1) / len(scenes)
