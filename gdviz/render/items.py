"""A plot on the screen: a pyqtgraph item, whose ViewBox zooms and pans it."""

import PySide6  # noqa: F401 - before pyqtgraph, which would otherwise prefer PyQt6

# isort: split

import sys

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from gdviz.plots.axes import Frame
from gdviz.plots.chart import Chart
from gdviz.plots.geometry import Point
from gdviz.plots.plot import Plot
from gdviz.render.qt import Canvas, LayerCache

FINEST_ZOOM = 1e-9  # of the coordinates; a smaller frame would show only their rounding


class PlotItem(pg.GraphicsWidget):
    """A graphics item that paints a plot.

    For a chart, its view box covers the axes and has their range.
    """

    def __init__(self, plot: Plot) -> None:
        super().__init__()
        self.plot = plot
        self._layer_cache: LayerCache = {}
        self._followed: object = None
        self.view_box = pg.ViewBox(self, enableMouse=False, enableMenu=False, defaultPadding=0)
        self.view_box.disableAutoRange()

    def follow_plot(self) -> None:
        """Take the place that the plot has been given, and the range of its axes."""
        plot = self.plot
        self.setGeometry(QRectF(*plot.area))
        if isinstance(plot, Chart) and (plot.frame, plot.box) != self._followed:
            self._followed = plot.frame, plot.box
            self.view_box.setGeometry(QRectF(*plot.box))
            self.view_box.setRange(xRange=plot.frame[:2], yRange=plot.frame[2:], padding=0)

    def paint(self, painter: QPainter, *_unused: object) -> None:
        """Paint the plot. An error goes to `sys.excepthook`, and is not raised."""
        plot = self.plot
        try:
            plot.draw(Canvas(painter, plot.theme, "screen", plot.bounds, self._layer_cache))
        except Exception as error:  # one that left this method would crash Qt, and lose all work
            sys.excepthook(type(error), error, error.__traceback__)

    def zoom(self, factor: float, around: Point) -> None:
        """Scale a chart's range about this pixel. Zooming right out returns to its usual frame."""
        chart = self._chart()
        centre = chart.to_data(around)
        if factor < 1 and (chart.frame.size * factor < FINEST_ZOOM * np.abs(centre) + 1e-280).any():
            return
        self.view_box.scaleBy((factor, factor), center=QPointF(*centre))
        is_inside = factor < 1 or (self._view_range().size < 0.99 * chart.usual_frame.size).any()
        self._set_zoom(chart, self._view_range() if is_inside else None)

    def pan(self, start: Point, end: Point) -> None:
        """Move a chart's range, so that what was at one pixel is at the other."""
        chart = self._chart()
        self.view_box.translateBy((chart.to_data(start) - chart.to_data(end)).tolist())
        self._set_zoom(chart, self._view_range())

    def _chart(self) -> Chart:
        """The plot as a chart, once the view box has been brought up to date with it."""
        assert isinstance(self.plot, Chart)
        self.follow_plot()
        return self.plot

    def _view_range(self) -> Frame:
        return Frame(*np.ravel(self.view_box.viewRange()).tolist())

    def _set_zoom(self, chart: Chart, part: Frame | None) -> None:
        """Make this range the chart's limits, or clear them if it is None."""
        chart.zoomed = part and part.rounded()
        self._followed = None  # the view box has moved, even if the chart's frame has not
        self.follow_plot()
