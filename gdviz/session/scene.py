"""A scene: everything that a plot needs in order to draw one moment."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Self

from gdviz.advice.model_sweep import ModelSweep
from gdviz.advice.rate_sweep import Balls, Sweep, drop_balls
from gdviz.engine.caching import cached
from gdviz.engine.experiment import stability
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.protocol import Objective
from gdviz.errors import InputError
from gdviz.explain import notation, report, wording
from gdviz.explain.update import Update, numbers_in_a_step, update_at
from gdviz.explain.verdict import ExplainedRun
from gdviz.explain.worked_normal_equation import exact_params
from gdviz.i18n import _
from gdviz.session import catalogue, convergence, rate_history, thinning
from gdviz.session.catalogue import CATALOGUE, AnySweep
from gdviz.session.problem import Problem
from gdviz.session.study import Study, check_count
from gdviz.session.track import LOSS, Timeline, Track, track_of_run
from gdviz.session.view import LIMITED, View, meaning

LONG_RUN = 2000  # steps; beyond this, time is drawn on a logarithmic axis
# In numbers worked through: counting a search's gradients makes its steps again.
STEP_OVERHEAD, MOST_REPLAYED = 5000, 100_000_000


@dataclass(frozen=True, eq=False)
class Scene:
    study: Study
    runs: tuple[ExplainedRun, ...]  # one for each of the study's experiments
    view: View
    playhead: int = 0
    swept: Mapping[str, AnySweep] = field(default_factory=dict)  # by what each goes over
    balls: Balls | None = None
    external_tracks: tuple[Track, ...] = ()  # computed elsewhere, and drawn beside the runs
    tracks: tuple[Track, ...] = field(init=False)  # those of the runs, then the brought ones

    def __post_init__(self) -> None:
        with self.in_notation():
            tracks = (*map(track_of_run, self.study.labels(), self.runs), *self.external_tracks)
        check_count(len(tracks))
        object.__setattr__(self, "tracks", tracks)

    @classmethod
    def of(cls, study: Study, view: View) -> Self:
        return cls(study, tuple(map(ExplainedRun.of, study.experiments)), view)

    def in_notation(self) -> AbstractContextManager[None]:
        """Text that is written inside this has the letters that the view asks for."""
        return notation.using(self.view.notation)

    def at(self, playhead: int) -> Self:
        return replace(self, playhead=playhead)

    @property
    def run(self) -> ExplainedRun:
        return self.runs[self.study.focus]

    @property
    def experiment(self) -> Experiment:
        return self.run.experiment

    @property
    def track(self) -> Track:
        """The current run's."""
        return self.tracks[self.study.focus]

    @property
    def problem(self) -> Problem:
        return self.track.problem

    @property
    def objective(self) -> Objective:
        return self.run.objective

    @property
    def comparing(self) -> bool:
        return len(self.tracks) > 1

    @property
    def labels(self) -> list[str]:
        return [track.label for track in self.tracks]

    @cached
    def timeline(self) -> Timeline:
        return Timeline(self.tracks, self.time_axis)

    @property
    def time_axes(self) -> list[str]:
        """Those that mean something for these runs."""
        axes = ["step", "epoch", "rows"] if self.experiment.has_rows else ["step"]
        if not any(run.experiment.optimizer.search for run in self.runs):  # one for each step
            return axes
        work = sum(
            track.replayed_steps * (STEP_OVERHEAD + numbers_in_a_step(run))
            for track, run in zip(self.tracks, self.runs, strict=False)
        )
        return [*axes, "gradients"] if work <= MOST_REPLAYED else axes

    @cached
    def time_axis(self) -> str:
        wanted = self.view.time_axis
        return wanted if wanted == "step" or wanted in self.time_axes else "step"

    @property
    def log_time(self) -> bool:
        if self.view.time_scale == "auto":
            return max(track.planned_steps for track in self.tracks) > LONG_RUN
        return self.view.time_scale == "log"

    @property
    def tick(self) -> int:
        return min(self.playhead, self.timeline.length)

    def step_on(self, track: Track) -> int:
        return self.timeline.step_of(track, self.tick)

    def step_of(self, run: ExplainedRun) -> int:
        return self.step_on(self.tracks[self.runs.index(run)])

    @cached
    def step(self) -> int:
        return self.step_on(self.track)

    @cached
    def update(self) -> Update | None:
        """The update about to be made from this step; at the very end, the last one."""
        return update_at(self.run, min(self.step, self.run.steps - 1)) if self.run.steps else None

    @property
    def pair(self) -> tuple[int, int]:
        return self._pair_of(self.track)

    def _pair_of(self, track: Track) -> tuple[int, int]:
        fit = self.objective.fit
        penalised = fit.size - fit.features.bias if fit and fit.penalty else 0
        return self.view.pair(track.objective.size, min(penalised, track.objective.size))

    def swept_by(self, plot: str) -> str | None:
        """What the plot's sweep goes over, if it has one."""
        return catalogue.shown_by(plot, self.experiment, self.view.sweep_over)

    @property
    def sweep(self) -> AnySweep | None:
        """The one that the tab of details shows, as far as it has got."""
        return self.swept.get(self.swept_by(self.view.detail_tab) or "")

    @property
    def rate_sweep(self) -> Sweep | None:
        sweep = self.swept.get("lr")
        return sweep if isinstance(sweep, Sweep) else None

    def model_sweep(self, plot: str) -> ModelSweep | None:
        sweep = self.swept.get(self.swept_by(plot) or "")
        return sweep if isinstance(sweep, ModelSweep) else None

    def value_in_use(self, over: str) -> float:
        return catalogue.value_in_use(self.experiment, over)

    @property
    def stacked(self) -> list[tuple[int, Track]]:
        """The tracks with their numbers, in the order to draw them: the current one on top."""
        return sorted(enumerate(self.tracks), key=lambda entry: entry[0] == self.study.focus)

    def sharing(self, key: str) -> list[tuple[int, Track]]:
        """Those of them whose problem has the current one's data_key, surface_key or names."""
        mine = getattr(self.problem, key)
        return [(i, track) for i, track in self.stacked if getattr(track.problem, key) == mine]

    def offers(self, plot: str) -> bool:
        if plot not in CATALOGUE:
            return True
        entry = CATALOGUE[plot]
        return entry.applies(self.experiment) and (len(self.runs) > 1 or not entry.compares_runs)

    def has_tab(self, plot: str) -> bool:
        """Whether its panel names it even while another plot is open."""
        entry = CATALOGUE[plot]
        return self.offers(plot) and any(entry.has_tab(run.experiment) for run in self.runs)

    @property
    def comparison_table(self) -> list[list[str]]:
        return report.comparison_table(self.labels[: len(self.runs)], self.runs)

    @property
    def exact_params(self) -> Array:
        """The current run's goal, in the data's own units and clear of rounding."""
        return exact_params(self.run)

    @property
    def rate_limit(self) -> float | None:
        """The current run's largest stable rate."""
        if self.objective.curvature is None:
            return None
        return stability.rate_limit(self.experiment, self.run.model)

    def of_focus(self, text: str) -> str:
        """Something true of the current run alone, with its name if there are others."""
        if not (self.comparing and text):
            return text
        return _("{run}: {text}").format(run=self.labels[self.study.focus], text=text)

    @property
    def caption_parts(self) -> list[str]:
        """The data and the settings that the runs share, each in a few words."""
        with self.in_notation():
            return wording.caption_parts(self.experiment, self.study.differences)

    @property
    def secant_width(self) -> float | None:
        """dx, if the current run takes its slopes from finite differences."""
        settings = self.run.settings
        return settings.dx if settings.gradient == "finite-difference" else None

    @property
    def shows_batch_losses(self) -> bool:
        return self.view.batch_loss and not self.comparing and not self.track.batches.is_full

    def batch_losses(self) -> tuple[Array, Array]:
        return thinning.batch_losses(self.run, self.log_time)

    @property
    def can_drop_balls(self) -> bool:
        """Whether the map shows a whole function, and not a fit or a slice."""
        return self.objective.domain is not None and self.objective.size <= 2

    def completed(self, plots: Sequence[str]) -> Iterator[Self]:
        """The scene with the dropped balls and the sweep that these plots show, bit by bit."""
        scene, experiment = self, self.experiment
        if self.view.balls and self.can_drop_balls and self.balls is None:
            scene = replace(self, balls=drop_balls(experiment))
        yield scene
        for over in filter(None, map(self.swept_by, plots)):
            if not catalogue.is_whole(scene.swept.get(over), experiment):
                for part in catalogue.stream(experiment, over):
                    scene = replace(scene, swept={**scene.swept, over: part})
                    yield scene

    def prepare(self) -> None:
        """Do the slow part of drawing ahead of time, on whichever thread calls this."""
        for track in self.tracks:
            track.prepare(self._pair_of(track) if track.objective.size > 1 else (0, LOSS))
            if self.time_axis == "gradients":
                track.gradients  # noqa: B018 - it is cached
            if self.view.loss_tab == "convergence":
                convergence.measures(track)
            if self.view.loss_tab == "rate" and track.run:
                rate_history.history(track.run)
        if self.shows_batch_losses:
            self.batch_losses()
        if self.view.detail_tab == "table" and self.offers("table"):
            self.comparison_table  # noqa: B018 - the runs keep their verdicts


def named(scene: Scene, names: Sequence[str]) -> Scene:
    """An empty name leaves a run's label as it is."""
    if len(names) != len(scene.tracks):
        message = _(
            "names needs one name for each run, with ; between them. Runs: {runs}; names: {names}."
        )
        raise InputError(message.format(runs=len(scene.tracks), names=len(names)))
    labels = [name or label for name, label in zip(names, scene.labels, strict=True)]
    own, others = labels[: len(scene.runs)], labels[len(scene.runs) :]
    external_tracks = [
        replace(t, label=label) for t, label in zip(scene.external_tracks, others, strict=True)
    ]
    return replace(scene, study=scene.study.named(own), external_tracks=tuple(external_tracks))


def focused(scene: Scene, index: int) -> Scene:
    """With another current run. Sweeps and dropped balls belong to the old one."""
    if index == scene.study.focus:
        return scene
    return replace(scene, study=replace(scene.study, focus=index), swept={}, balls=None)


def is_split(scene: Scene) -> bool:
    return scene.view.split and len(scene.runs) > 1


def alone(scene: Scene, index: int) -> Scene:
    """One of the compared runs by itself, at the same moment and on the same kind of time axis."""
    run, track, whole = scene.runs[index], scene.tracks[index], focused(scene, index)
    # Limits are numbers on the current run's axes, and would mean nothing on others.
    unrelated = {
        f"{plot}_limits": ()
        for plot in LIMITED
        if meaning(plot, run.experiment) != meaning(plot, scene.experiment)
    }
    view = scene.view.change(time_scale="log" if scene.log_time else "linear", **unrelated)
    study = Study((run.experiment,), names=(track.label,))
    return Scene(study, (run,), view, scene.step_on(track), whole.swept, whole.balls)


def counter_text(scene: Scene, tick: int) -> str:
    timeline, batches = scene.timeline, scene.experiment.batches
    if scene.comparing and timeline.by_rows:
        # Runs play in step by their batches, and SVRG's snapshots process more rows than those.
        if any(experiment.svrg_interval for experiment in scene.study.experiments):
            return _("epoch {epoch:,}").format(epoch=timeline.clock.epochs_for(tick))
        return _("{rows:,} rows processed").format(rows=int(timeline.clock.rows_seen(tick)))
    if timeline.by_gradients:
        return _("{count:,} gradients evaluated").format(count=tick)
    text = _("step {step:,} of {steps:,}").format(step=tick, steps=timeline.length)
    if batches.is_full or scene.comparing:
        return text
    return f"{text} · {_('epoch {epoch:,}').format(epoch=batches.epochs_for(tick))}"
