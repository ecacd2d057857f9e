"""The clock that plays a run by moving the playhead. While paused it does no work at all."""

from PySide6.QtCore import QElapsedTimer, QObject, Qt, QTimer, Signal

from gdviz.app.controller import Controller

FRAME_INTERVAL = 16  # milliseconds, for about 60 frames a second
# The most seconds that one frame counts for, so that a stall does not make the playhead leap.
LONGEST_FRAME = 0.25


class Playback(QObject):
    """Plays, pauses and steps through the scene's timeline.

    `speed` multiplies the timeline's own pace. `toggled` is emitted when playing starts or stops.
    """

    toggled = Signal()

    def __init__(self, parent: QObject, controller: Controller) -> None:
        super().__init__(parent)
        self._controller, self.speed = controller, 1.0
        self._position = 0.0  # along the timeline, from 0 to 1
        self._clock = QElapsedTimer()
        self._timer = QTimer(self, interval=FRAME_INTERVAL, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        controller.opened.connect(self.begin)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def begin(self, playhead: int | None = None) -> None:
        """Pause at the playhead or, given none, play from the start."""
        self.seek(playhead or 0)
        if playhead is None:
            self.play()

    def play(self) -> None:
        """Play on from the playhead, or from the start if the playhead is at the end."""
        scene = self._controller.scene
        if scene.tick >= scene.timeline.length:
            self._controller.seek(0)
        self._position = scene.timeline.position_of(self._controller.scene.tick)
        self._clock.start()
        self._timer.start()
        self.toggled.emit()

    def pause(self) -> None:
        if self.playing:
            self._timer.stop()
            self.toggled.emit()

    def toggle(self) -> None:
        if self.playing:
            self.pause()
        else:
            self.play()

    def seek(self, playhead: int) -> None:
        """Pause, and move the playhead."""
        self.pause()
        self._controller.seek(max(playhead, 0))

    def to_end(self) -> None:
        self.seek(self._controller.scene.timeline.length)

    def step(self, count: int) -> None:
        """Pause, and move the playhead by `count` ticks. A negative count goes back."""
        scene = self._controller.scene
        self.seek(min(scene.tick + count, scene.timeline.length))

    def epoch(self, count: int) -> None:
        """Pause at the next end of an epoch if `count` is 1, or at the previous one if it is -1."""
        scene = self._controller.scene
        per_epoch = scene.timeline.tick_of(scene.track, scene.track.batches.per_epoch)
        done = scene.tick // per_epoch if count > 0 else -(-scene.tick // per_epoch)
        self.seek(min((done + count) * per_epoch, scene.timeline.length))

    def _advance(self) -> None:
        """Move the playhead on by the time since the last frame.

        It waits where it is if that would take it past the steps that are computed so far.
        """
        scene = self._controller.scene
        timeline = scene.timeline
        elapsed = min(self._clock.restart() / 1000, LONGEST_FRAME)
        if scene.study != self._controller.study and not scene.playhead:
            return  # a new subject is on its way
        if timeline.tick_at(self._position) != scene.tick:  # the run changed while playing
            self._position = timeline.position_of(scene.tick)
        position = min(self._position + elapsed * self.speed / timeline.seconds, 1)
        computed_ticks = [
            timeline.tick_of(track, track.steps)
            for track in scene.tracks
            if track.ending == "running"
        ]
        if timeline.tick_at(position) > min(computed_ticks, default=timeline.length):
            return
        self._position = position
        self._controller.seek(timeline.tick_at(position))
        if position == 1:
            self.pause()
