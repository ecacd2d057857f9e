"""The playback bar under the plots."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolButton, QWidget

from gdviz.app import appearance
from gdviz.app.actions import Actions
from gdviz.app.controller import Controller
from gdviz.app.playback import Playback
from gdviz.app.widgets import Choice, Slider, label, row, set_help, tool_button
from gdviz.i18n import _
from gdviz.plots.text import width_of
from gdviz.plots.theme import Theme
from gdviz.session.scene import counter_text

NOTCHES = 2000  # the timeline slider's positions run from 0 to this
KEY_PRESSES = 40  # to cross the whole timeline with the slider's own keys
SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
BUTTONS = ("start", "last_epoch", "back", "play", "forward", "next_epoch", "end")


def _trigger(action: QAction, _checked: bool) -> None:
    action.trigger()


class PlaybackBar(QWidget):
    """The buttons that play and step, the timeline slider, the step counter and the speed."""

    def __init__(
        self,
        controller: Controller,
        playback: Playback,
        actions: Actions,
        theme: Theme,
        scale: float,
    ) -> None:
        super().__init__()
        self._controller, self._playback = controller, playback
        self._theme, self._scale = theme, scale
        self.buttons: dict[str, QToolButton] = {}
        for name in BUTTONS:
            action = actions[name]
            tip = f"{action.text()} ({action.shortcut().toString()})"
            self.buttons[name] = each = tool_button(action.text(), partial(_trigger, action), tip)
            each.setIcon(appearance.icon(name, theme.ink))
            each.setIconSize(QSize(1, 1) * round((22 if name == "play" else 16) * scale))
            each.setAutoRepeat(name in ("back", "forward"))
        self.timeline = Slider(theme, NOTCHES, scale)
        self.timeline.setSingleStep(NOTCHES // KEY_PRESSES)
        set_help(
            self.timeline,
            _("Timeline"),
            _("Drag to go to any step. Early steps get more of its length."),
        )
        self.timeline.valueChanged.connect(self._scrubbed)
        self.timeline.sliderPressed.connect(playback.pause)
        self.counter = label()
        self.counter.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.speed = Choice(_("Speed"), lambda speed: setattr(playback, "speed", speed))
        self.speed.offer({speed: f"{speed:g}×" for speed in SPEEDS}, playback.speed)
        self.speed.setFixedWidth(round(70 * scale))
        self.setLayout(
            row(row(*self.buttons.values(), spacing=0), self.timeline, self.counter, self.speed)
        )
        controller.moved.connect(self.refresh)
        playback.toggled.connect(self._show_play_icon)
        self.refresh()
        self._show_play_icon()

    def _show_play_icon(self) -> None:
        """Give the play button the pause icon while playing, and the play icon otherwise."""
        name = "pause" if self._playback.playing else "play"
        self.buttons["play"].setIcon(appearance.icon(name, self._theme.accent))

    def _scrubbed(self, notch: int) -> None:
        self._playback.seek(self._controller.scene.timeline.tick_at(notch / NOTCHES))

    def refresh(self) -> None:
        scene = self._controller.scene
        self.counter.setText(counter_text(scene, scene.tick))
        # Room for the longest count, so that the timeline holds still.
        longest = counter_text(scene, scene.timeline.length)
        width = round(width_of(longest, round(13 * self._scale))) + 14
        if width != self.counter.minimumWidth():
            self.counter.setFixedSize(width, round(22 * self._scale))
        if not self.timeline.isSliderDown():
            self.timeline.blockSignals(True)
            self.timeline.setValue(round(NOTCHES * scene.timeline.position_of(scene.tick)))
            self.timeline.blockSignals(False)
