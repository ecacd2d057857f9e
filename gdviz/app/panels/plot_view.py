"""The widget that shows one plot or its split panels, and hands the mouse to its gesture."""

from dataclasses import replace
from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
    QWheelEvent,
)

from gdviz.app import annotating
from gdviz.app.controller import Controller
from gdviz.app.faults import reports_exceptions
from gdviz.app.gestures import EditPoints, Gesture, gesture_for
from gdviz.app.playback import Playback
from gdviz.engine.experiment.experiment import Experiment
from gdviz.plots.catalogue import apply_limits, limits_option, plot_class
from gdviz.plots.chart import Chart
from gdviz.plots.geometry import Point, Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.panels import SplitPanels, can_split_in_window, panel_classes
from gdviz.plots.plot import Plot, Style
from gdviz.render.items import PlotItem
from gdviz.render.qt import Canvas
from gdviz.session.scene import Scene, is_split
from gdviz.session.undo import Revision

ZOOM_PER_WHEEL_UNIT = 0.998  # a notch of the wheel is 120 units


def _asks_to_pan(event: QMouseEvent) -> bool:
    """Whether a press starts a pan: it is the middle button, or the left with Ctrl held."""
    has_control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
    is_left = event.button() == Qt.MouseButton.LeftButton
    return event.button() == Qt.MouseButton.MiddleButton or (is_left and has_control)


def _kind_of(experiment: Experiment) -> tuple[object, ...]:
    """A value that is equal for experiments on which a gesture has the same meaning."""
    s = experiment.settings
    return experiment.size, experiment.shape[1], experiment.has_classes, s.function, s.model


class PlotView(pg.GraphicsView):
    """Shows one plot, or a panel of it for each run, and handles the mouse on it."""

    double_clicked = Signal()
    menu_wanted = Signal(object, object)  # where on the screen, and where in the plot
    plot: Plot | None = None  # when the runs are split, the current run's panel
    _name = ""
    _split: SplitPanels | None = None
    _scene: Scene

    def __init__(
        self, controller: Controller, playback: Playback, style: Style, scale: float
    ) -> None:
        super().__init__(background=style.theme.paper)
        self._controller, self._playback = controller, playback
        self._style, self._scale = style, scale
        self.items_shown: list[PlotItem] = []
        self._panned_from: Point | None = None
        self._page = pg.ItemGroup()
        self._page.setScale(scale)
        self.addItem(self._page)
        self._gesture: Gesture | None = None
        self._before_click: Revision | None = None
        # This widget asks for its own repaints. The graphics scene's would come one turn of the
        # event loop later, and double them.
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.scene().setItemIndexMethod(self.scene().ItemIndexMethod.NoIndex)
        self.setAcceptDrops(False)  # a dropped file is for the window
        self.viewport().setAcceptDrops(False)
        self.setMinimumSize(160, 110)

    @property
    def plots(self) -> list[Plot]:
        return [item.plot for item in self.items_shown]

    @property
    def item(self) -> PlotItem:
        """The pyqtgraph item of the current plot."""
        return next(item for item in self.items_shown if item.plot is self.plot)

    def display(self, name: str) -> None:
        """Show the named plot of the present scene, and rebuild it only if its kind changed."""
        self._name, self._scene = name, self._controller.scene
        scene = self._scene
        wants_split = is_split(scene) and can_split_in_window(name, scene)
        kinds = panel_classes(name, scene) if wants_split else [plot_class(name, scene)]
        if [(kind, name) for kind in kinds] != [(type(plot), plot.name) for plot in self.plots]:
            self._end_gesture()
            for item in self.items_shown:
                self.scene().removeItem(item)
                item.deleteLater()
            self._split = (
                SplitPanels(name, scene, self._style, in_one_row=False) if wants_split else None
            )
            plots = self._split.plots if self._split else [kinds[0](name, self._style)]
            self.items_shown = [PlotItem(plot) for plot in plots]
            for item in self.items_shown:
                item.setParentItem(self._page)
        self.plot = self.plots[scene.study.focus if self._split else 0]
        self._update_plots()

    def _update_plots(self) -> None:
        """Give the plots the scene and their area, and repaint if anything has changed."""
        assert self.plot is not None
        size = self.viewport().size() / self._scale
        area, plot = Rect(0, 0, size.width(), size.height()), self.plot
        for each in self.plots:
            each.is_dragged = self._controller.is_dragged
        if self._split:
            is_new = self._split.display(self._scene, area)
        else:
            is_new = plot.display(self._scene, area)
            is_new |= apply_limits(plot, self._name, self._scene)
        if is_new:
            for item in self.items_shown:
                item.follow_plot()
            self.viewport().update()

    def drawForeground(self, painter: QPainter, _exposed: QRectF | QRect) -> None:
        """Draw the legend that split panels share."""
        if self._split:
            painter.scale(self._scale, self._scale)
            size = self.viewport().size() / self._scale
            bounds = Rect(0, 0, size.width(), size.height())
            self._split.draw_legend(Canvas(painter, self._style.theme, "screen", bounds, {}))

    @reports_exceptions
    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.plot is not None:
            self._update_plots()

    def _focus_run_at(self, position: QPointF) -> bool:
        """Make the run of the panel at this position current. Return whether it was another."""
        study = self._controller.study
        for index, plot in enumerate(self.plots[: len(study.experiments)]):
            if plot is not self.plot and plot.area.contains(self._on_page(position)):
                self._controller.set_study(replace(study, focus=index))
                return True
        return False

    def gesture(self) -> Gesture | None:
        """A new gesture for the plot on show, or None.

        It is None while the plot still shows another subject than the one a gesture would change.
        """
        plot, wanted = self.plot, self._controller.study.current
        if plot is None:
            return None
        shown = plot.shown.experiment
        if _kind_of(shown) != _kind_of(wanted):
            return None
        return gesture_for(plot)(plot, self._controller, self._playback)

    def _gesture_at(self, position: QPointF) -> Gesture | None:
        """The gesture for a press here. A note lies over the plot, and so it comes first."""
        if self.plot and annotating.note_at(self.plot, self._in_plot(position)):
            return annotating.DragNote(self.plot, self._controller, self._playback)
        return self.gesture()

    def _key_at(self, position: QPointF) -> LegendEntry | None:
        """The legend's key at this position in the widget, if there is one."""
        if self._split:
            return self._split.key_at(self._on_page(position))
        return self.plot.key_at(self._in_plot(position)) if self.plot else None

    def _on_page(self, position: QPointF) -> Point:
        """Convert a position in the widget to the pixels of the page, which holds all the panels.

        The two differ by the scale of presenter mode.
        """
        return Point(position.x() / self._scale, position.y() / self._scale)

    def _in_plot(self, position: QPointF) -> Point:
        """Convert a position in the widget to the current plot's own pixels."""
        x, y = self._on_page(position)
        return Point(x - self.plot.area.left, y - self.plot.area.top) if self.plot else Point(x, y)

    def _can_zoom_at(self, at: Point) -> bool:
        return isinstance(self.plot, Chart) and self.plot.zoomable and self.plot.box.contains(at)

    def _store_limits(self) -> None:
        """Put a chart's new limits in the view, so that they are saved and exported."""
        option = limits_option(self._name, self._scene)
        if option and isinstance(self.plot, Chart):
            self._controller.guard(partial(self._controller.look, **{option: self.plot.limits}))
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        gesture, at = self._gesture_at(event.position()), self._in_plot(event.position())
        self._before_click = self._controller.revision
        if self.plot and (key := self._key_at(event.position())):
            if event.button() == Qt.MouseButton.LeftButton:
                annotating.toggle_key(self._controller, self.plot, key)
            return
        if self._focus_run_at(event.position()):
            return
        if _asks_to_pan(event):
            self._panned_from = at if self._can_zoom_at(at) else None
        elif (
            gesture
            and event.button() == Qt.MouseButton.LeftButton
            and gesture.cursor(at) != Qt.CursorShape.ArrowCursor
        ):
            self._gesture = gesture
            self._controller.begin_drag()
            if isinstance(self.plot, Chart):
                self.plot.frozen = True
            self._controller.guard(gesture.press, at)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        gesture, at = self._gesture_at(event.position()), self._in_plot(event.position())
        if self._panned_from:
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self.item.pan(self._panned_from, at)
            self._panned_from = at
            self._store_limits()
        elif gesture and self._gesture:
            self._controller.guard(self._gesture.drag, at)
        elif self._key_at(event.position()):
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        elif gesture:
            self.viewport().setCursor(gesture.cursor(at))

    def mouseReleaseEvent(self, _event: QMouseEvent) -> None:
        self._end_gesture()

    def _end_gesture(self) -> None:
        self._panned_from = None
        if self._gesture:
            self._gesture.release()
            self._gesture = None
            self._controller.end_drag()
            if isinstance(self.plot, Chart):
                self.plot.frozen = False
                self.plot.rearrange()
                self.item.follow_plot()
            self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Undo the first click and emit `double_clicked`, unless a click has its own use there.

        On a note, it edits the text.
        """
        note = self.plot and annotating.note_at(self.plot, self._in_plot(event.position()))
        is_left = event.button() == Qt.MouseButton.LeftButton
        if note and is_left:
            typed = self._controller.view.parsed_notes[note.number]
            annotating.edit_note(self, self._controller, note.number, typed)
            return
        if isinstance(self.gesture(), EditPoints) or self._key_at(event.position()) or not is_left:
            self.mousePressEvent(event)
            return
        if self._before_click:  # the first click of the two was not meant as one
            self._controller.take_back_change_to(self._before_click)
        self.double_clicked.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        position = QPointF(event.pos())
        gesture, at = self._gesture_at(position), self._in_plot(position)
        if not (gesture and self._controller.guard(gesture.remove, at)):
            is_by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
            self.menu_wanted.emit(event.globalPos(), at if is_by_mouse else None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._focus_run_at(event.position())
        factor, at = ZOOM_PER_WHEEL_UNIT ** event.angleDelta().y(), self._in_plot(event.position())
        gesture = self.gesture()
        if not gesture:
            return
        gesture.zoom(factor)
        if self._can_zoom_at(at):
            self.item.zoom(factor, at)
            self._store_limits()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()

    def leaveEvent(self, _event: QEvent) -> None:
        pass
