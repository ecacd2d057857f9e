"""The panel of the data, with its tools."""

from PySide6.QtWidgets import QWidget

from gdviz.app.gestures import can_edit_points
from gdviz.app.panels.card import Card
from gdviz.app.panels.widgets import Choice, tool
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots.data.plot import DataPlot
from gdviz.plots.data.scatter import class_labels
from gdviz.session.data_view import can_try_by_hand


class DataCard(Card):
    def make_tools(self) -> list[QWidget]:
        look, arrange = self._controller.look, self._controller.arrange
        self.feature = Choice(_("Feature shown"), lambda index: look(feature=index))
        self.feature_up = Choice(_("Second feature"), lambda index: look(feature_up=index))
        self.new_class = Choice(
            _("Class to add"),
            lambda value: arrange(class_to_add=value),
            _("A click adds a point of this class, and Shift+click one of the other."),
        )
        for choice in (self.feature, self.feature_up, self.new_class):
            choice.setFixedWidth(120)
        hand_help = _("Drag the line, watch its errors, then press play to descend from there.")
        self.by_hand = tool(_("Try by hand"), self.set_by_hand, hand_help, True)
        edit_help = _("Click to add a point, drag to move one, right-click to delete one.")
        self.edit = tool(_("Edit points"), self.set_editing, edit_help, True)
        return [self.feature, self.feature_up, self.new_class, self.by_hand, self.edit]

    def set_by_hand(self, on: bool) -> None:
        if on:
            self._controller.arrange(editing_points=False)
            self._playback.pause()
        self._controller.look(squares=on)

    def set_editing(self, on: bool) -> None:
        self._controller.arrange(editing_points=on)
        self._controller.look(squares=False)
        self.refresh()

    def refresh_tools(self) -> None:
        scene, plot = self._controller.scene, self.view.plot
        assert isinstance(plot, DataPlot)
        features = wording.columns(scene.experiment)[0]
        self.feature.setVisible(len(features) > len(plot.features))
        self.feature_up.setVisible(plot.has_boundary and len(features) > 2)
        self.feature_up.offer(dict(enumerate(features)), plot.features[-1])
        self.feature.offer(dict(enumerate(features)), plot.feature)
        self.edit.setVisible(can_edit_points(scene))
        wants_editing = self._controller.arrangement.editing_points or not plot.data.rows
        self.edit.setChecked(can_edit_points(scene) and wants_editing)
        self.new_class.setVisible(plot.has_boundary and self.edit.isChecked())
        if plot.has_boundary:
            labels = dict(enumerate(class_labels(plot)))
            self.new_class.offer(labels, self._controller.arrangement.class_to_add)
        self.by_hand.setVisible(can_try_by_hand(plot.fit))
        self.by_hand.setChecked(scene.view.squares)
        if plot.shows_editing != self.edit.isChecked():
            plot.shows_editing = self.edit.isChecked()
            plot.rearrange()
            self.view.viewport().update()
