"""What a plot drew, in the data's coordinates as a reader would take them from its ticks.

picture = draw("surface", function="x^2 + y^2", step=3)
picture.marks("ball"), picture.lines("path"), picture.texts("x label"), picture.legend
"""

import re
from functools import cached_property

import numpy as np

from gdviz.files.opening import open_document
from gdviz.plots.axes import Frame
from gdviz.plots.chart import Chart
from gdviz.plots.figure import Figure
from gdviz.plots.shapes import Fill, Lines, Marks, Text
from gdviz.plots.theme import LIGHT
from gdviz.session.scene import Scene

PLAIN = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")
LINEAR = (np.asarray, np.asarray)
LOGARITHMIC = (lambda value: np.log10(np.maximum(value, 1e-320)), lambda place: 10.0**place)


def scene_of(data=None, step=None, look=None, **settings):
    """The arguments are those of gdviz.run, with look={...}. By default it is at the last step."""
    document = open_document(data, settings)
    scene = Scene.of(document.study, document.view.change(**look or {}))
    return scene.at(scene.timeline.length if step is None else step)


def record(scene, *views, size=(1280, 720), zoom=None, caption=False, medium="vector"):
    """A Picture of each view as they stand together in a figure, and then one of its footer.

    `zoom` is (left, right, bottom, top) in the data's coordinates. The medium "screen" gives the
    window's keys and digits.
    """
    *_earlier, scene = scene.completed(views)
    figure = Figure(scene, views, size, LIGHT, medium, caption)
    for plot in figure.plots:
        if zoom and isinstance(plot, Chart) and plot.zoomable:
            plot.zoomed = Frame(*zoom)
    return pictures_of(figure, scene)


def pictures_of(figure, scene):
    """A Picture of each of the figure's panels, and then one of its footer."""
    pictures = [
        Picture(scene, plot.name if plot else "footer", plot, recording.shapes)
        for plot, recording in zip([*figure.plots, None], figure.record(scene), strict=True)
    ]
    for picture in pictures[:-1]:
        picture.panels = [other for other in pictures if other.view == picture.view]
    return pictures


def draw(view, data=None, step=None, zoom=None, medium="vector", **settings):
    return record(scene_of(data, step, **settings), view, zoom=zoom, medium=medium)[0]


def number(text):
    """The value of a label such as −1,500, 2e−9 or 10⁻³."""
    text = re.sub("^(−?)10(?=[⁻⁰¹²³⁴-⁹])", r"\g<1>1e", text)
    return float(text.translate(PLAIN).replace("∞", "inf"))


class Picture:
    panels = ()  # of a split figure, which may label an axis for it

    def __init__(self, scene, view, plot, recorded):
        self.scene, self.view, self.plot, self.recorded = scene, view, plot, recorded

    def find(self, role, kind=object, run=None, faint=False):
        """The recorded shapes in a role, in pixels. What lies beyond the playhead is faint."""
        return [
            entry
            for entry in self.recorded
            if entry.role.name == role
            and isinstance(entry.shape, kind)
            and run in (None, entry.role.run)
            and (entry.opacity < 1) == faint
        ]

    @property
    def roles(self):
        return {entry.role.name for entry in self.recorded}

    @property
    def legend(self):
        return self.texts("legend")

    @property
    def named(self):
        """The words of the keys: those in the legend, and those written beside their shapes."""
        return self.legend + self.texts("label")

    def texts(self, role, run=None):
        return [entry.shape.text for entry in self.find(role, Text, run)]

    def line_pixels(self, role, run=None, faint=False):
        """(segments, 2 ends, 2)"""
        found = [np.stack(e.shape[:2], axis=1) for e in self.find(role, Lines, run, faint)]
        return np.concatenate([np.empty((0, 2, 2)), *found])

    def mark_pixels(self, role, run=None):
        found = [entry.shape.points for entry in self.find(role, Marks, run)]
        return np.concatenate([np.empty((0, 2)), *found])

    def lines(self, role, run=None, faint=False):
        return self.to_data(self.line_pixels(role, run, faint))

    def marks(self, role, run=None):
        return self.to_data(self.mark_pixels(role, run))

    def fills(self, role, run=None):
        return [self.to_data(ring) for e in self.find(role, Fill, run) for ring in e.shape.rings]

    def ticks(self, axis):
        """The pixel of each labelled tick along "x" or "y", and the value that its label gives."""
        i = "xy".index(axis)
        dashes = self.line_pixels(f"{axis} tick")[:, 0, i]
        labels = [entry.shape for entry in self.find(f"{axis} tick", Text)]
        labels = [label for label in labels if i == 0 or self.holds((self.box[0, 0], label.y))]
        if not labels and (neighbour := self._neighbour_that_labels(axis)):
            pixels, values = neighbour.ticks(axis)
            pixels = pixels + neighbour.plot.area[i] - self.plot.area[i]
            assert np.abs(dashes - pixels[:, None]).min(axis=1).max() < 0.01, "ticks out of line"
            return pixels, values
        for label in labels:
            assert np.abs(dashes - label[i]).min() < 0.01, f"{label.text} is beside no tick"
        return np.array([label[i] for label in labels]), np.array([number(t.text) for t in labels])

    def _neighbour_that_labels(self, axis):
        """The panel in its column with numbers along "x", or the one in its row for "y"."""
        i = "xy".index(axis)
        in_line = (other for other in self.panels if other.plot.area[i] == self.plot.area[i])
        return next((other for other in in_line if other.texts(f"{axis} tick")), None)

    @cached_property
    def box(self):
        """The top left and the bottom right corner of the frame, in pixels."""
        corners = self.line_pixels("axis").reshape(-1, 2)
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def holds(self, pixels, margin=0.0):
        low, high = self.box
        return ((pixels >= low - margin) & (pixels <= high + margin)).all(axis=-1)

    def lanes(self):
        """For the plot of the parameters: a Picture of each one's lane, by its number."""
        lanes = {}
        floors = self.find("axis", Lines)[1:]
        for name, floor in zip(self.find("lane"), floors, strict=True):
            left, top, wide, high = floor.clip
            own = [e for e in self.recorded if abs(e.clip[1] - top) < 0.01 or "tick" in e.role.name]
            lane = lanes[name.role.value] = Picture(self.scene, self.view, self.plot, own)
            lane.box = np.array([[left, top], [left + wide, top + high - 1]])
        return lanes

    def _spacing(self, axis):
        scene = self.scene
        if axis == "x" and (over := scene.swept_by(self.view)):
            return LINEAR if over in ("degree", "rows") else LOGARITHMIC
        if axis == "y":
            return LOGARITHMIC if self.plot.is_log else LINEAR
        if self.view in ("loss", "parameters", "convergence", "rate") and scene.log_time:
            assert scene.time_axis == "step"
            return np.log1p, np.expm1
        return LINEAR

    @cached_property
    def _scales(self):
        scales = []
        for axis in "xy":
            (pixels, values), (forward, back) = self.ticks(axis), self._spacing(axis)
            assert len(pixels) >= 2, f"the {axis} axis has no scale"
            places = forward(values)
            slope = (pixels[-1] - pixels[0]) / (places[-1] - places[0])
            expected = pixels[0] + slope * (places - places[0])
            assert np.abs(pixels - expected).max() < 0.1, f"the {axis} ticks disagree: {values}"
            scales.append((forward, back, pixels[0], places[0], slope))
        return scales

    def to_pixels(self, x, y):
        with np.errstate(all="ignore"):
            both = [
                pixel + slope * (forward(np.asarray(values, float)) - place)
                for values, (forward, _back, pixel, place, slope) in zip(
                    np.broadcast_arrays(x, y), self._scales, strict=True
                )
            ]
        return np.stack(both, axis=-1)

    def to_data(self, pixels):
        both = [
            back(place + (pixels[..., i] - pixel) / slope)
            for i, (_forward, back, pixel, place, slope) in enumerate(self._scales)
        ]
        return np.stack(both, axis=-1)


def joined(points):
    """The segments from each point to the next."""
    return np.stack([points[:-1], points[1:]], axis=1)


def along(segments, most=200):
    """Points spread over these segments, at their ends and between."""
    shares = np.array([0, 0.3, 0.5, 1])[:, None, None]
    points = (segments[:, 0] + shares * (segments[:, 1] - segments[:, 0])).reshape(-1, 2)
    return points[np.random.default_rng(0).permutation(len(points))[:most]]


def distance(points, segments):
    """From each point to the nearest segment, however far away its other end is."""
    segments = segments[~np.isnan(segments).any(axis=(1, 2))].clip(-1e150, 1e150)
    is_backwards = np.abs(segments[:, 1]).max(axis=1) < np.abs(segments[:, 0]).max(axis=1)
    near, far = np.where(is_backwards[:, None, None], segments[:, ::-1], segments).swapaxes(0, 1)
    (wide, high), length = (far - near).T, np.hypot(*(far - near).T) + 1e-300
    dx, dy = points[:, :1] - near[:, 0], points[:, 1:] - near[:, 1]
    reach = (dx * (wide / length) + dy * (high / length)).clip(0, length) / length
    return np.hypot(dx - reach * wide, dy - reach * high).min(axis=1, initial=np.inf)
