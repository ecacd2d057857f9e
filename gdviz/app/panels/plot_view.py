"""The widget that shows one plot, and hands the mouse to its gesture."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QResizeEvent, QWheelEvent

from gdviz.app.controller import Controller
from gdviz.app.gestures import EditPoints, Gesture, gesture_for
from gdviz.app.playback import Playback
from gdviz.engine.experiment.experiment import Experiment
from gdviz.plots.catalogue import plot_class
from gdviz.plots.chart import Chart, Frame
from gdviz.plots.plot import Plot, Style
from gdviz.session.history import Revision
from gdviz.session.scene import Scene


def _kind_of(experiment: Experiment) -> tuple[object, ...]:
    s = experiment.settings
    return experiment.size, experiment.shape[1], experiment.has_classes, s.function, s.model


class PlotView(pg.GraphicsView):
    double_clicked = Signal()
    menu_wanted = Signal(object)
    plot: Plot | None = None
    _name = ""

    def __init__(
        self, controller: Controller, playback: Playback, style: Style, scale: float
    ) -> None:
        super().__init__(background=style.theme.paper)
        self._controller, self._playback, self._style, self._scale = (
            controller,
            playback,
            style,
            scale,
        )
        self._gesture: Gesture | None = None
        self._before_click: Revision | None = None
        # It asks for its own repaints; the scene's would come a turn later, and double them.
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.scene().setItemIndexMethod(self.scene().ItemIndexMethod.NoIndex)
        self.setAcceptDrops(False)  # a dropped file is for the window
        self.viewport().setAcceptDrops(False)
        self.setMinimumSize(160, 110)

    def display(self, name: str) -> None:
        scene = self._controller.scene
        self._name, kind = name, plot_class(name, scene)
        if type(self.plot) is not kind:
            self._end_gesture()
            if self.plot is not None:
                self.scene().removeItem(self.plot)
                self.plot.deleteLater()
            self.plot = kind(self._style)
            self.plot.setScale(self._scale)
            self.addItem(self.plot)
            zoom = self._controller.arrangement.zoom_of(name, scene)
            if zoom and isinstance(self.plot, Chart):
                self.plot.zoomed = Frame(*zoom)
        self._place(scene)

    def _place(self, scene: Scene) -> None:
        assert self.plot is not None
        size = self.viewport().size() / self._scale
        if self.plot.display(scene, QRectF(0, 0, size.width(), size.height())):
            self._note_zoom()
            self.viewport().update()

    def _note_zoom(self) -> None:
        """A plot changes its own zoom: at the wheel, and when what it shows no longer fits."""
        controller, plot = self._controller, self.plot
        if not isinstance(plot, Chart) or plot.shown.runs != controller.scene.runs:
            return
        if plot.zoomed != controller.arrangement.zoom_of(self._name, controller.scene):
            controller.note_zoom(self._name, plot.zoomed)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.plot is not None:
            self._place(self.plot.shown)

    def gesture(self) -> Gesture | None:
        """None while the plot shows another subject than the one that a gesture would change."""
        plot, wanted = self.plot, self._controller.study.current
        if plot is None:
            return None
        shown = plot.shown.experiment
        if _kind_of(shown) != _kind_of(wanted):
            return None
        return gesture_for(plot)(plot, self._controller, self._playback)

    def _at(self, position: QPointF) -> QPointF:
        return position / self._scale

    def mousePressEvent(self, event: QMouseEvent) -> None:
        gesture, at = self.gesture(), self._at(event.position())
        self._before_click = self._controller.revision
        if (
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
        gesture, at = self.gesture(), self._at(event.position())
        if gesture and self._gesture:
            self._controller.guard(self._gesture.drag, at)
        elif gesture:
            self.viewport().setCursor(gesture.cursor(at))

    def mouseReleaseEvent(self, _event: QMouseEvent) -> None:
        self._end_gesture()

    def _end_gesture(self) -> None:
        if self._gesture:
            self._gesture.release()
            self._gesture = None
            self._controller.end_drag()
            if isinstance(self.plot, Chart):
                self.plot.frozen = False
                self.plot.rearrange()
            self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if isinstance(self.gesture(), EditPoints) or event.button() != Qt.MouseButton.LeftButton:
            self.mousePressEvent(event)
            return
        if self._before_click:  # the first click of the two was not meant as one
            self._controller.take_back_change_to(self._before_click)
        self.double_clicked.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        gesture = self.gesture()
        if not (gesture and self._controller.guard(gesture.remove, self._at(QPointF(event.pos())))):
            self.menu_wanted.emit(event.globalPos())

    def wheelEvent(self, event: QWheelEvent) -> None:
        if gesture := self.gesture():
            gesture.zoom(0.998 ** event.angleDelta().y(), self._at(event.position()))
            self._note_zoom()
            self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()

    def leaveEvent(self, _event: QEvent) -> None:
        pass
