"""The icon in the formats of Windows and macOS."""

from pathlib import Path

from PIL import Image
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from scripts.packaging.project import ICON

SIDE = 1024


def write_icon(path: Path, margin: int = 0) -> None:
    """The extension picks the format, and Pillow makes each of its sizes."""
    image = QImage(SIDE, SIDE, QImage.Format.Format_RGBA8888)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        inner = SIDE - 2 * margin
        QSvgRenderer(str(ICON)).render(painter, QRectF(margin, margin, inner, inner))
    Image.frombytes("RGBA", (SIDE, SIDE), bytes(image.constBits())).save(path)
