"""Writes recorded shapes as SVG, for a file or for a page. It needs no Qt.

Lengths are whole numbers of a unit smaller than a pixel, which are short and pack well.
"""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain.maths.markup import has_maths, plain
from gdviz.plots import geometry
from gdviz.plots.figure import Figure
from gdviz.plots.geometry import Rect
from gdviz.plots.shapes import BASELINE, Faces, Fill, Image, Lines, Marks, Shape, Text
from gdviz.plots.text import FONT_FAMILY, Piece, pieces_of, width_of
from gdviz.plots.theme import sphere_shading
from gdviz.session.scene import Scene

# Verdana has much the same widths, and is on machines that lack the font.
FONTS = f"'{FONT_FAMILY}', Verdana, sans-serif"
ANCHORS = {0: "start", 0.5: "middle", 1: "end"}


@dataclass(frozen=True)
class SvgWriter:
    """Turns shapes into SVG elements."""

    units: int  # how many make a pixel
    # Pinned text keeps its width in any font. Other text keeps its alignment, and can be edited.
    pins_text: bool
    link: str  # the attribute for an image's source

    def markup(self, shape: Shape) -> str:
        match shape:
            case Text():
                return self._text(shape)
            case Lines():
                return self._lines(shape)
            case Marks():
                return self._marks(shape)
            case Fill():
                return self._fill(shape)
            case Faces():
                return self._faces(shape)
            case Image():
                return self._image(shape)

    def view_box(self, box: Rect) -> str:
        """The box as the value of a viewBox attribute."""
        return " ".join(str(round(self.units * side)) for side in box)

    def layer_opening(self, clip: Rect, opacity: float) -> str:
        """The opening tags of a clipped and faded layer, which the page's player closes.

        The inner <svg> clips what it holds.
        """
        return (
            f'<g opacity="{opacity:.3g}"><svg {self.placed(clip)} viewBox="{self.view_box(clip)}">'
        )

    def placed(self, box: Rect) -> str:
        """The x, y, width and height attributes for this box."""
        x, y, width, height = self.view_box(box).split()
        return f'x="{x}" y="{y}" width="{width}" height="{height}"'

    def _to_units(self, points: Array) -> Array:
        """Convert pixels to whole numbers of the writer's units."""
        return np.rint(self.units * points).astype(int)

    def _stroke(self, name: str, width: float, opacity: float = 1.0) -> str:
        return f'{_paint("stroke", name, opacity)} stroke-width="{self.units * width:.4g}"'

    def _lines(self, lines: Lines) -> str:
        starts, ends = self._to_units(lines.starts), self._to_units(lines.ends)
        is_apart = [True, *(starts[1:] != ends[:-1]).any(axis=1).tolist()]
        moves = zip(is_apart, starts.tolist(), (ends - starts).tolist(), strict=True)
        path = "".join(
            f"M{x} {y}l{dx} {dy}" if apart else f" {dx} {dy}" for apart, (x, y), (dx, dy) in moves
        )
        pen = self._stroke(lines.colour, lines.width, lines.opacity)
        if lines.dashed:
            dash = self.units * lines.width
            pen += f' stroke-dasharray="{4 * dash:.4g} {3 * dash:.4g}" stroke-linecap="butt"'
        return f'<path {pen} d="{path.replace(" -", "-")}"/>'

    def _fill(self, fill: Fill) -> str:
        path = "".join(_path(self._to_units(ring)) + "z" for ring in fill.rings if len(ring))
        edges = "" if fill.smooth else ' shape-rendering="crispEdges"'
        return f'<path {_paint("fill", fill.colour, fill.opacity)}{edges} d="{path}"/>'

    def _marks(self, marks: Marks) -> str:
        points, name, radius, symbol, opacity, halo = marks
        paint, shine = _paint("fill", name, opacity), ""
        if symbol == "sphere":
            points, paint, shine = (
                points - (0, radius / 2),
                f'fill="url({name})"',
                _sphere_gradient(name),
            )
        if symbol == "ring":
            paint = self._stroke(name, 1.6, opacity)
        elif halo:
            paint += " " + self._stroke(halo, 1.3)
        each: Iterable[str]
        if symbol in geometry.MARKERS:
            outline = radius * geometry.MARKERS[symbol]
            each = (f'<path d="{_path(self._to_units(outline + point))}z"/>' for point in points)
        else:
            size = round(self.units * radius)
            each = (
                f'<circle r="{size}" cx="{x}" cy="{y}"/>'
                for x, y in self._to_units(points).tolist()
            )
        return f"{shine}<g {paint}>{''.join(each)}</g>"

    def _faces(self, shape: Faces) -> str:
        paints = []
        for *channels, alpha in shape.mesh.palette.tolist():
            name = "#" + bytes(channels).hex()
            # An outline in its own colour closes the gaps that antialiasing leaves.
            edge = self._stroke(name, 0.6) if alpha == 255 else 'shape-rendering="crispEdges"'
            paints.append(f"{_paint('fill', name, alpha / 255)} {edge}")
        faces = self._to_units(np.nan_to_num(shape.corners))[shape.mesh.faces[shape.order]]
        shades = shape.shades[shape.order].tolist()
        return "".join(
            f'<path {paints[shade]} d="{_path(face)}z"/>'
            for face, shade in zip(faces, shades, strict=True)
        )

    def _image(self, shape: Image) -> str:
        source = f"data:image/png;base64,{b64encode(_png(shape.pixels)).decode()}"
        return (
            f'<image {self.placed(shape.place)} preserveAspectRatio="none" {self.link}="{source}"/>'
        )

    def _words(self, words: str, shape: Text, left: float, align: float) -> str:
        """A run of real text in the shape's style, which starts at `left`."""
        size, width = shape.size, width_of(words, shape.size, shape.bold)
        weight, baseline = ' font-weight="bold"' if shape.bold else "", shape.y + BASELINE * size
        if self.pins_text:
            place = (
                f'font-size="{self.units * size:g}" y="{self.units * baseline:.0f}" '
                f'x="{self.units * left:.0f}" textLength="{self.units * width:.0f}" '
                'lengthAdjust="spacingAndGlyphs"'
            )
        else:  # in pixels, since at a size of hundreds librsvg drops text that lacks a glyph
            anchor = round(2 * align) / 2
            place = (
                f'transform="scale({self.units})" font-size="{size:g}" y="{baseline:.2f}" '
                f'x="{left + anchor * width:.2f}" text-anchor="{ANCHORS[anchor]}" '
                'xml:space="preserve"'
            )
        return f'<text fill="{shape.colour}"{weight} {place}>{escape(words)}</text>'

    def _piece(self, piece: Piece, shape: Text, left: float) -> str:
        """One piece of a line that holds maths. A formula is an outline, named by its plain form."""
        left += shape.size * piece.left
        if piece.outline is None:
            # A viewer may drop the spaces at the ends, so they are left to the position.
            spaces = piece.text.removesuffix(piece.text.lstrip())
            start, words = left + width_of(spaces, shape.size, shape.bold), piece.text.strip()
            return self._words(words, shape, start, 0) if words else ""
        x, y = self.units * left, self.units * (shape.y + BASELINE * shape.size)
        scale = self.units * shape.size * piece.scale
        return (
            f'<path role="img" aria-label="{escape(piece.text)}" fill="{shape.colour}" '
            f'fill-rule="nonzero" transform="translate({x:.0f} {y:.0f}) scale({scale:.5g})" '
            f'd="{piece.outline.path}"/>'
        )

    def _text(self, shape: Text) -> str:
        x, y, text, _colour, align, size, bold, backing, upright = shape
        width = width_of(text, size, bold)
        left = x - align * width
        if has_maths(text):
            drawn = "".join(self._piece(piece, shape, left) for piece in pieces_of(text, bold))
        else:
            drawn = self._words(text, shape, left, align)
        if backing:
            box = Rect(left - 3, y - 0.7 * size, width + 6, 1.4 * size)
            drawn = f'<rect {self.placed(box)} fill="{backing}"/>{drawn}'
        if upright:
            return (
                f'<g transform="rotate(-90 {self.units * x:.0f} {self.units * y:.0f})">{drawn}</g>'
            )
        return drawn


FOR_PAGES = SvgWriter(10, pins_text=True, link="href")
FOR_FILES = SvgWriter(100, pins_text=False, link="xlink:href")


def document(figure: Figure, scene: Scene, description: str) -> str:
    """The figure at this moment, as the text of an SVG file."""
    writer, (width, height) = FOR_FILES, figure.size
    parts = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{width:g}" height="{height:g}" viewBox="{writer.view_box(figure.page)}" '
        f'font-family="{FONTS}" fill="none" fill-rule="evenodd" stroke-linecap="round" '
        'stroke-linejoin="round">',
        f"<title>{escape(plain(figure.title) or 'gdviz')}</title><desc>{escape(description)}</desc>",
    ]
    if not figure.transparent:
        parts.append(f'<rect {writer.placed(figure.page)} fill="{figure.theme.paper}"/>')
    for place, shapes in figure.record(scene):
        parts.append(
            f'<g transform="translate({writer.units * place.left:g} {writer.units * place.top:g})">'
        )
        for (clip, opacity), layer in groupby(shapes, attrgetter("clip", "opacity")):
            name = f"clip{len(parts)}"
            parts.append(f'<clipPath id="{name}"><rect {writer.placed(clip)}/></clipPath>')
            parts.append(f'<g clip-path="url(#{name})" opacity="{opacity:.3g}">')
            parts += [*(writer.markup(recorded.shape) for recorded in layer), "</g>"]
        parts.append("</g>")
    return "\n".join([*parts, "</svg>\n"])


def _png(pixels: Array) -> bytes:
    """Encode an array of 0xAARRGGBB as a PNG file."""
    import av

    high, wide = pixels.shape
    channels = pixels.astype("<u4").view(np.uint8).reshape(high, wide, 4)
    encoder: Any = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = wide, high, "rgba"
    return b"".join(map(bytes, encoder.encode(av.VideoFrame.from_ndarray(channels, "bgra"))))


def _path(corners: Array) -> str:
    """Path data through these integer corners: the first, and then the move to each of the rest."""
    moves = " ".join(map(str, (corners[1:] - corners[:-1]).ravel().tolist()))
    return f"M{corners[0, 0]} {corners[0, 1]}l{moves or '0 0'}".replace(" -", "-")


def _paint(part: str, name: str, opacity: float = 1.0) -> str:
    """The attributes that give the "fill" or the "stroke" this colour and opacity."""
    return f'{part}="{name}"' + (f' {part}-opacity="{opacity:.3g}"' if opacity < 1 else "")


def _sphere_gradient(name: str) -> str:
    """The radial gradient that shades a sphere.

    Its id is its colour's digits, so that url(#d55e00) finds it.
    """
    stops = sphere_shading(name)
    listed = "".join(f'<stop offset="{at}" stop-color="{shade}"/>' for at, shade in stops.items())
    return f'<radialGradient id="{name[1:]}" cx=".325" cy=".3" r=".7">{listed}</radialGradient>'
