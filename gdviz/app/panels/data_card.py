"""The panel of the data, with its tools."""

from PySide6.QtWidgets import QWidget

from gdviz.app.gestures import can_edit_points
from gdviz.app.panels.card import Card
from gdviz.app.panels.widgets import Choice, tool
from gdviz.i18n import _
from gdviz.plots.data_plot import DataPlot
from gdviz.teaching import wording


class DataCard(Card):
    def make_tools(self) -> list[QWidget]:
        self.feature = Choice(
            _("Feature shown"), lambda index: self._controller.look(feature=index)
        )
        self.feature.setFixedWidth(120)
        hand_help = _(
            "Drag the line, watch its squared errors, then press play to descend from there."
        )
        self.by_hand = tool(_("Try by hand"), self.set_by_hand, hand_help, True)
        edit_help = _("Click to add a point, drag to move one, right-click to delete one.")
        self.edit = tool(_("Edit points"), self.set_editing, edit_help, True)
        return [self.feature, self.by_hand, self.edit]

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
        self.feature.setVisible(len(features) > 1)
        self.feature.offer(dict(enumerate(features)), plot.feature)
        self.edit.setVisible(can_edit_points(scene))
        wants_editing = self._controller.arrangement.editing_points or not plot.data.rows
        self.edit.setChecked(can_edit_points(scene) and wants_editing)
        self.by_hand.setChecked(scene.view.squares)
        if plot.shows_editing != self.edit.isChecked():
            plot.shows_editing = self.edit.isChecked()
            plot.rearrange()
            self.view.viewport().update()
