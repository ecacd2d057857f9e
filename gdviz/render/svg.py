"""Recorded shapes as SVG. Lengths are whole tenths of a pixel, which are short and pack well."""

from base64 import b64encode
from collections.abc import Iterable
from functools import lru_cache
from html import escape

import numpy as np
from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage

from gdviz.engine.arrays import Array
from gdviz.plots import geometry
from gdviz.plots.shapes import Faces, Fill, Image, Lines, Marks, Rectangle, Shape, Text
from gdviz.plots.theme import colour
from gdviz.render.qt import width_of

UNIT = 10


def markup(shape: Shape) -> str:
    match shape:
        case Text():
            return _text(shape)
        case Lines():
            return _lines(shape)
        case Marks():
            return _marks(shape)
        case Fill():
            return _fill(shape)
        case Faces():
            return _faces(shape)
        case Image():
            return _image(shape)


def view_box(box: Rectangle) -> str:
    return " ".join(str(round(UNIT * side)) for side in box)


def layer_opening(clip: Rectangle, opacity: float) -> str:
    """The player closes it. An inner <svg> clips what it holds."""
    return f'<g opacity="{opacity:.3g}"><svg {_placed(clip)} viewBox="{view_box(clip)}">'


def _placed(box: Rectangle) -> str:
    x, y, width, height = view_box(box).split()
    return f'x="{x}" y="{y}" width="{width}" height="{height}"'


def _whole(points: Array) -> Array:
    return np.rint(UNIT * points).astype(int)


def _path(corners: Array) -> str:
    """The first of these whole corners, and then the moves from one to the next."""
    moves = " ".join(map(str, (corners[1:] - corners[:-1]).ravel().tolist()))
    return f"M{corners[0, 0]} {corners[0, 1]}l{moves or '0 0'}".replace(" -", "-")


def _paint(part: str, name: str, opacity: float = 1.0) -> str:
    return f'{part}="{name}"' + (f' {part}-opacity="{opacity:.3g}"' if opacity < 1 else "")


def _stroke(name: str, width: float, opacity: float = 1.0) -> str:
    return f'{_paint("stroke", name, opacity)} stroke-width="{UNIT * width:.3g}"'


def _lines(lines: Lines) -> str:
    starts, ends = _whole(lines.starts), _whole(lines.ends)
    is_apart = [True, *(starts[1:] != ends[:-1]).any(axis=1).tolist()]
    moves = zip(is_apart, starts.tolist(), (ends - starts).tolist(), strict=True)
    path = "".join(
        f"M{x} {y}l{dx} {dy}" if apart else f" {dx} {dy}" for apart, (x, y), (dx, dy) in moves
    )
    pen = _stroke(lines.colour, lines.width, lines.opacity)
    if lines.dashed:
        dash = UNIT * lines.width
        pen += f' stroke-dasharray="{4 * dash:.3g} {3 * dash:.3g}" stroke-linecap="butt"'
    return f'<path {pen} d="{path.replace(" -", "-")}"/>'


def _fill(fill: Fill) -> str:
    path = "".join(_path(_whole(ring)) + "z" for ring in fill.rings if len(ring))
    edges = "" if fill.smooth else ' shape-rendering="crispEdges"'
    return f'<path {_paint("fill", fill.colour, fill.opacity)}{edges} d="{path}"/>'


def _marks(marks: Marks) -> str:
    points, name, radius, symbol, opacity, halo = marks
    paint, shine = _paint("fill", name, opacity), ""
    if symbol == "sphere":
        points, paint, shine = points - (0, radius / 2), f'fill="url({name})"', _shine(name)
    if symbol == "ring":
        paint = _stroke(name, 1.6, opacity)
    elif halo:
        paint += " " + _stroke(halo, 1.3)
    each: Iterable[str]
    if symbol in geometry.MARKERS:
        outline = radius * geometry.MARKERS[symbol]
        each = (f'<path d="{_path(_whole(outline + point))}z"/>' for point in points)
    else:
        size = round(UNIT * radius)
        each = (f'<circle r="{size}" cx="{x}" cy="{y}"/>' for x, y in _whole(points).tolist())
    return f"{shine}<g {paint}>{''.join(each)}</g>"


def _shine(name: str) -> str:
    """A gradient whose id is its colour's digits, so that url(#d55e00) finds it."""
    stops = {0: "#fff3e6", 0.4: name, 1: colour(name).darker(150).name()}
    listed = "".join(f'<stop offset="{at}" stop-color="{shade}"/>' for at, shade in stops.items())
    return f'<radialGradient id="{name[1:]}" cx=".325" cy=".3" r=".7">{listed}</radialGradient>'


def _faces(shape: Faces) -> str:
    paints = []
    for *channels, alpha in shape.mesh.palette.tolist():
        name = "#" + bytes(channels).hex()
        # An outline in its own colour closes the gaps that antialiasing leaves.
        edge = _stroke(name, 0.6) if alpha == 255 else 'shape-rendering="crispEdges"'
        paints.append(f"{_paint('fill', name, alpha / 255)} {edge}")
    faces = _whole(np.nan_to_num(shape.corners))[shape.mesh.faces[shape.order]]
    shades = shape.shades[shape.order].tolist()
    return "".join(
        f'<path {paints[shade]} d="{_path(face)}z"/>'
        for face, shade in zip(faces, shades, strict=True)
    )


def _image(shape: Image) -> str:
    high, wide = shape.pixels.shape
    pixels, buffer = shape.pixels.tobytes(), QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    QImage(pixels, wide, high, QImage.Format.Format_ARGB32).save(buffer, "PNG")  # type: ignore[call-overload]
    source = f"data:image/png;base64,{b64encode(buffer.data().data()).decode()}"
    return f'<image {_placed(shape.place)} preserveAspectRatio="none" href="{source}"/>'


@lru_cache(maxsize=4096)
def _text(shape: Text) -> str:
    """Its width is pinned, so that the layout holds in whatever font the browser has."""
    x, y, text, name, align, size, bold, backing, upright = shape
    width = width_of(text, size, bold)
    left, weight = x - align * width, ' font-weight="bold"' if bold else ""
    drawn = (
        f'<text fill="{name}" font-size="{UNIT * size:g}"{weight} lengthAdjust="spacingAndGlyphs" '
        f'y="{UNIT * (y + 0.36 * size):.0f}" x="{UNIT * left:.0f}" '
        f'textLength="{UNIT * width:.0f}">{escape(text)}</text>'
    )
    if backing:
        box = left - 3, y - 0.7 * size, width + 6, 1.4 * size
        drawn = f'<rect {_placed(box)} fill="{backing}"/>{drawn}'
    if upright:
        return f'<g transform="rotate(-90 {UNIT * x:.0f} {UNIT * y:.0f})">{drawn}</g>'
    return drawn
