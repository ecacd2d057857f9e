"""PNG, SVG and PDF. Each is made in memory, since Qt's writers can fail to write without a word."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSize, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter

from gdviz.plots.figure import Figure
from gdviz.session.scene import Scene
from gdviz.teaching import wording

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


def write_svg(path: Path, figure: Figure, scene: Scene) -> None:
    from PySide6.QtSvg import QSvgGenerator

    with _writing(path) as buffer:
        svg = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the version that can clip
        svg.setOutputDevice(buffer)
        svg.setResolution(96)
        svg.setSize(QSize(*map(int, figure.size)))
        svg.setViewBox(QRectF(0, 0, *figure.size))
        svg.setTitle(figure.title or "gdviz")
        svg.setDescription(wording.caption(scene.experiment))
        with QPainter(svg) as painter:
            figure.paint(painter, scene)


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


def write_pictures(
    paths: Sequence[Path], kind: str, figure: Figure, scenes: Sequence[Scene]
) -> Iterator[float]:
    if kind == ".pdf":
        title = figure.title or wording.title(scenes[0].experiment)
        with pdf_pages(paths[0], figure.size, title) as (pdf, painter):
            for page, scene in enumerate(scenes):
                if page:
                    pdf.newPage()
                figure.paint(painter, scene)
                yield (page + 1) / len(scenes)
        return
    for done, (path, scene) in enumerate(zip(paths, scenes, strict=True), 1):
        if kind == ".svg":
            write_svg(path, figure, scene)
        else:  # compressing takes long enough to stall a window
            with ThreadPoolExecutor(1) as helper:
                writing = helper.submit(write_png, path, figure.image(scene))
                while wait([writing], timeout=0.01).not_done:
                    yield (done - 1) / len(scenes)
                writing.result()
        yield done / len(scenes)
