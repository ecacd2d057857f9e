"""One clock for all compared runs, paced so that the first steps of a long run get their time."""

from collections.abc import Sequence
from math import ceil, expm1, log1p

from gdviz.session.track import Track

SECONDS = 10.0  # for a whole playback
FIRST_STEPS_PER_SECOND = 4.0


class Timeline:
    """A tick is one step, one evaluation of the gradient, or one step of the smallest batch."""

    def __init__(self, tracks: Sequence[Track], axis: str) -> None:
        self.clock = min((track.batches for track in tracks), key=lambda b: b.size)
        self.by_rows, self.by_gradients = axis in ("epoch", "rows"), axis == "gradients"
        # A run still on its way counts in full, so that the timeline holds still as it arrives.
        self.length = max(
            self.tick_of(track, track.planned_steps if track.ending == "running" else track.steps)
            for track in tracks
        )
        self.seconds = min(SECONDS, max(self.length, 1) / FIRST_STEPS_PER_SECOND)
        # Tick = knee·(exp(k·position) − 1): even at first, then speeding up without a jolt.
        opening, self._knee = FIRST_STEPS_PER_SECOND * self.seconds, 1e9
        if self.length > opening:
            self._knee = opening
            for _iteration in range(12):
                self._knee = opening / log1p(self.length / self._knee)

    def tick_of(self, track: Track, step: int) -> int:
        if self.by_gradients:
            return int(track.gradients_after(step))
        if not self.by_rows:
            return step
        epochs, rest = divmod(int(track.batches.rows_seen(step)), self.clock.rows)
        return epochs * self.clock.per_epoch + ceil(rest / self.clock.size)

    def step_of(self, track: Track, tick: int) -> int:
        if self.by_gradients:
            return int(track.gradients.searchsorted(tick, "right")) - 1
        if self.by_rows:
            batches = track.batches
            epochs, rest = divmod(int(self.clock.rows_seen(tick)), batches.rows)
            tick = epochs * batches.per_epoch + rest // batches.size
        return min(tick, track.steps)

    def tick_at(self, position: float) -> int:
        """The tick at a position from 0 to 1 along the timeline."""
        tick = self._knee * expm1(position * log1p(self.length / self._knee))
        return min(max(round(tick), 0), self.length)

    def position_of(self, tick: int) -> float:
        return log1p(tick / self._knee) / (log1p(self.length / self._knee) or 1)

    def spread(self, count: int) -> list[int]:
        """Ticks from first to last, spaced as playback shows them."""
        return [self.tick_at(i / (count - 1)) for i in range(count)] if count > 1 else [self.length]
