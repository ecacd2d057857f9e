"""A scene: everything that a plot needs in order to draw one moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from gdviz.analysis.many_runs import Balls, Sweep, drop_balls, sweep
from gdviz.engine.caching import cached
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.session import thinning
from gdviz.session.study import Study
from gdviz.session.timeline import Timeline
from gdviz.session.view import NEED_DATA, View
from gdviz.teaching.explained import ExplainedRun
from gdviz.teaching.update import Update, update_at

LONG_RUN = 2000  # steps; beyond this, time is drawn on a logarithmic axis


@dataclass(frozen=True, eq=False)
class Scene:
    study: Study
    runs: tuple[ExplainedRun, ...]  # one for each of the study's experiments
    view: View
    playhead: int = 0
    sweep: Sweep | None = None
    balls: Balls | None = None

    @classmethod
    def of(cls, study: Study, view: View) -> Self:
        return cls(study, tuple(map(ExplainedRun.of, study.experiments)), view)

    def at(self, playhead: int) -> Self:
        moved = replace(self, playhead=playhead)
        moved.__dict__.update(timeline=self.timeline, labels=self.labels)
        return moved

    @property
    def run(self) -> ExplainedRun:
        return self.runs[self.study.focus]

    @property
    def experiment(self) -> Experiment:
        return self.run.experiment

    @property
    def comparing(self) -> bool:
        return len(self.runs) > 1

    @cached
    def labels(self) -> list[str]:
        return self.study.labels()

    @cached
    def timeline(self) -> Timeline:
        return Timeline(self.runs, by_rows=self.time_axis != "step")

    @property
    def time_axis(self) -> str:
        return "step" if self.experiment.formula else self.view.time_axis

    @property
    def log_time(self) -> bool:
        if self.view.time_scale == "auto":
            return max(run.experiment.steps for run in self.runs) > LONG_RUN
        return self.view.time_scale == "log"

    @property
    def tick(self) -> int:
        return min(self.playhead, self.timeline.length)

    def step_of(self, run: Run) -> int:
        return self.timeline.step_of(run, self.tick)

    @cached
    def step(self) -> int:
        return self.step_of(self.run)

    @cached
    def update(self) -> Update | None:
        """The update about to be made from this step; at the very end, the last one."""
        return update_at(self.run, min(self.step, self.run.steps - 1)) if self.run.steps else None

    @property
    def pair(self) -> tuple[int, int]:
        return self.view.pair(self.experiment.size)

    @property
    def stacked(self) -> list[tuple[int, ExplainedRun]]:
        """The runs with their numbers, in the order to draw them: the current one on top."""
        return sorted(enumerate(self.runs), key=lambda entry: entry[0] == self.study.focus)

    def sharing(self, key: str) -> list[tuple[int, ExplainedRun]]:
        """Those of them whose data_key or surface_key is the current one's."""
        mine = getattr(self.experiment, key)
        return [(i, run) for i, run in self.stacked if getattr(run.experiment, key) == mine]

    def offers(self, plot: str) -> bool:
        return not (self.experiment.formula and plot in NEED_DATA)

    def completed(self, plots: Sequence[str]) -> Iterator[Self]:
        """The scene with the dropped balls and the sweep that these plots show, bit by bit."""
        scene, experiment = self, self.experiment
        if self.view.balls and experiment.formula and self.balls is None:
            scene = replace(self, balls=drop_balls(experiment))
        yield scene
        if "sweep" in plots and not (self.sweep and self.sweep.steps == experiment.steps):
            yield from (replace(scene, sweep=part) for part in sweep(experiment))

    def prepare(self) -> None:
        """Do the slow part of drawing ahead of time, on whichever thread calls this."""
        for run in self.runs:
            thinning.outline(run)
            size = run.experiment.size
            thinning.trail(run, self.view.pair(size) if size > 1 else (0, thinning.LOSS))
            run.objective.prepare()
        if self.view.batch_loss and not self.comparing and not self.experiment.batches.is_full:
            thinning.batch_losses(self.run, self.log_time)
