"""The animation clock. Paused, it does nothing at all."""

from PySide6.QtCore import QElapsedTimer, QObject, Qt, QTimer, Signal

from gdviz.app.controller import Controller


class Playback(QObject):
    toggled = Signal()

    def __init__(self, parent: QObject, controller: Controller) -> None:
        super().__init__(parent)
        self._controller, self.speed, self._position = controller, 1.0, 0.0
        self._clock = QElapsedTimer()
        self._timer = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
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
        self.pause()
        self._controller.seek(max(playhead, 0))

    def to_end(self) -> None:
        self.seek(self._controller.scene.timeline.length)

    def step(self, count: int) -> None:
        scene = self._controller.scene
        self.seek(min(scene.tick + count, scene.timeline.length))

    def epoch(self, count: int) -> None:
        """To the next or the previous end of an epoch."""
        scene = self._controller.scene
        per_epoch = scene.timeline.tick_of(scene.track, scene.track.batches.per_epoch)
        done = scene.tick // per_epoch if count > 0 else -(-scene.tick // per_epoch)
        self.seek(min((done + count) * per_epoch, scene.timeline.length))

    def _advance(self) -> None:
        scene = self._controller.scene
        timeline, elapsed = scene.timeline, min(self._clock.restart() / 1000, 0.25)
        if scene.study != self._controller.study and not scene.playhead:
            return  # a new subject is on its way
        if timeline.tick_at(self._position) != scene.tick:  # the run has changed under it
            self._position = timeline.position_of(scene.tick)
        position = min(self._position + elapsed * self.speed / timeline.seconds, 1)
        arriving = [
            timeline.tick_of(track, track.steps)
            for track in scene.tracks
            if track.ending == "running"
        ]
        if timeline.tick_at(position) > min(arriving, default=timeline.length):
            return
        self._position = position
        self._controller.seek(timeline.tick_at(position))
        if position == 1:
            self.pause()
