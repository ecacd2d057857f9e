"""Writes animations as GIF and MP4.

Each frame goes to the encoder as it is drawn, so a longer animation needs no more memory.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import repeat
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from gdviz.engine.numerics import Array
from gdviz.plots.figure import Figure
from gdviz.render.qt import FigurePainter
from gdviz.session.scene import Scene

HOLD_SECONDS = 1.5  # how long an animation holds on its last step
HOLD_ONE_IN = 7  # at most one in this many frames goes to that hold


def paced_playheads(scene: Scene, frames: int | None, fps: int) -> list[int]:
    """The playhead of each frame: paced like playback, and then holding on the last step.

    If `frames` is None, there are as many as playback and the hold take at this `fps`.
    """
    frames = frames or round((scene.timeline.seconds + HOLD_SECONDS) * fps)
    held = min(round(HOLD_SECONDS * fps), frames // HOLD_ONE_IN)
    return [*scene.timeline.spread(frames - held), *repeat(scene.timeline.length, held)]


def _pixels(painter: FigurePainter, scene: Scene) -> Array:
    """Draw the scene, and return its BGRA pixels as an array of shape (height, width, 4)."""
    image = painter.image(scene)
    return np.array(image.constBits(), dtype=np.uint8).reshape(image.height(), image.width(), 4)


def _frames(figure: Figure, scene: Scene, playheads: Sequence[int]) -> Iterator[Array]:
    """Yield the pixels of each frame. A playhead that repeats is drawn only once."""
    painter = FigurePainter(figure)
    for i, playhead in enumerate(playheads):
        if not i or playhead != playheads[i - 1]:
            pixels = _pixels(painter, scene.at(playhead))
        yield pixels


def write_mp4(
    path: Path, figure: Figure, scene: Scene, playheads: Sequence[int], fps: int
) -> Iterator[float]:
    """Write an MP4 with a frame for each playhead, and yield the share done.

    It is H.264 in 4:2:0 with its index first, which PowerPoint and browsers need.
    """
    width, height = (int(side) for side in figure.size)
    with av.open(str(path), "w", "mp4", {"movflags": "+faststart"}) as container:
        # A constant quality, tuned for flat colours. A short look-ahead holds few frames.
        options = {"crf": "18", "preset": "veryfast", "tune": "animation", "rc-lookahead": "4"}
        stream = container.add_stream("libx264", rate=fps, options=options)
        context = stream.codec_context
        # 4:2:0 needs even sides.
        context.width = width + width % 2
        context.height = height + height % 2
        context.pix_fmt, context.thread_type = "yuv420p", "FRAME"
        context.thread_count = 3  # each holds frames of its own, and drawing is the slower part
        context.colorspace = context.color_primaries = context.color_trc = 1  # BT.709
        for i, pixels in enumerate(_frames(figure, scene, playheads)):
            if width % 2 or height % 2:
                pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
            frame = av.VideoFrame.from_ndarray(pixels, "bgra").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            frame.pts = i
            container.mux(stream.encode(frame))
            yield (i + 1) / len(playheads)
        container.mux(stream.encode())


def write_gif(
    path: Path, figure: Figure, scene: Scene, playheads: Sequence[int], fps: int
) -> Iterator[float]:
    """Write a GIF with a frame for each playhead, and yield the share done.

    All the frames share one palette, so that only what moves is stored.
    """
    width, height = (int(side) for side in figure.size)
    samples = sorted({playheads[0], playheads[len(playheads) // 3], playheads[-1]})
    graph = av.filter.Graph()
    painter = FigurePainter(figure)
    palette = _palette(np.concatenate([_pixels(painter, scene.at(p))[::2] for p in samples]))
    source = graph.add_buffer(width=width, height=height, format="bgra", time_base=Fraction(1, fps))
    colours = graph.add_buffer(width=16, height=16, format="bgra", time_base=Fraction(1, fps))
    use, sink = graph.add("paletteuse", "dither=none:diff_mode=rectangle"), graph.add("buffersink")
    source.link_to(use, 0, 0)
    colours.link_to(use, 0, 1)
    use.link_to(sink)
    graph.configure()
    colours.push(palette)
    colours.push(None)
    with av.open(str(path), "w", "gif") as container:
        stream: Any = container.add_stream("gif", rate=fps)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = width, height, "pal8"
        for i, pixels in enumerate(_frames(figure, scene, playheads)):
            frame = av.VideoFrame.from_ndarray(pixels, "bgra")
            frame.pts = i
            source.push(frame)
            container.mux(stream.encode(sink.pull()))
            yield (i + 1) / len(playheads)
        container.mux(stream.encode())


def _palette(pixels: Array) -> Any:
    """The colours that best cover these pixels, as the 16×16 frame that FFmpeg uses for them."""
    graph = av.filter.Graph()
    height, width = pixels.shape[:2]
    source = graph.add_buffer(width=width, height=height, format="bgra", time_base=Fraction(1))
    graph.link_nodes(source, graph.add("palettegen"), graph.add("buffersink")).configure()
    graph.vpush(av.VideoFrame.from_ndarray(pixels, "bgra"))
    graph.vpush(None)
    palette = graph.vpull()
    palette.pts = 0
    return palette
