"""A scene: everything that a plot needs in order to draw one moment."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Self

from gdviz.advice.model_sweep import ModelSweep
from gdviz.advice.rate_sweep import Balls, RateSweep, drop_balls
from gdviz.engine.caching import cached
from gdviz.engine.experiment import stability
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.protocol import Objective
from gdviz.errors import InputError
from gdviz.explain import notation, report, wording
from gdviz.explain.maths import markup
from gdviz.explain.update import Update, numbers_in_a_step, update_at
from gdviz.explain.verdict import ExplainedRun
from gdviz.explain.worked_normal_equation import exact_params
from gdviz.i18n import _
from gdviz.session import catalogue, convergence, layers, rate_history, thinning
from gdviz.session.catalogue import CATALOGUE, AnySweep
from gdviz.session.problem import Problem
from gdviz.session.study import Study, check_run_count
from gdviz.session.track import LOSS, Timeline, Track, track_of_run
from gdviz.session.view import PLOTS_WITH_LIMITS, View, axes_key

LONG_RUN = 2000  # steps; beyond this, time is drawn on a logarithmic axis
# Counting the gradients that a line search evaluated means replaying its steps, so that time axis
# is offered only within a budget. Both amounts of work are in numbers worked through.
STEP_OVERHEAD = 5000  # for any step, however small its batch
REPLAY_BUDGET = 100_000_000


@dataclass(frozen=True, eq=False)
class Scene:
    """A study's computed runs, the view of them and the playhead's position. It is immutable.

    Properties in the singular, such as `run`, `track` and `step`, are about the current run: the
    one that the study has in focus.
    """

    study: Study
    runs: tuple[ExplainedRun, ...]  # one for each of the study's experiments
    view: View
    playhead: int = 0  # in ticks of the timeline
    swept: Mapping[str, AnySweep] = field(default_factory=dict)  # sweeps, by the quantity varied
    balls: Balls | None = None  # descents from a grid of starts
    external_tracks: tuple[Track, ...] = ()  # computed elsewhere, and drawn beside the runs
    tracks: tuple[Track, ...] = field(init=False)  # the runs' tracks, then the external ones

    def __post_init__(self) -> None:
        with self.in_notation():
            labels = map(markup.from_author, _typed_labels(self.study))
            tracks = (*map(track_of_run, labels, self.runs), *self.external_tracks)
        check_run_count(len(tracks))
        object.__setattr__(self, "tracks", tracks)

    @classmethod
    def of(cls, study: Study, view: View) -> Self:
        """Compute all of the study's runs, and return their scene at tick 0."""
        return cls(study, tuple(map(ExplainedRun.of, study.experiments)), view)

    def in_notation(self) -> AbstractContextManager[None]:
        """Return a context in which text is written with the symbols that the view asks for."""
        return notation.using(self.view.notation)

    def at(self, playhead: int) -> Self:
        """Return the scene with the playhead at this tick."""
        return replace(self, playhead=playhead)

    @property
    def run(self) -> ExplainedRun:
        return self.runs[self.study.focus]

    @property
    def experiment(self) -> Experiment:
        return self.run.experiment

    @property
    def track(self) -> Track:
        """The current run's track."""
        return self.tracks[self.study.focus]

    @property
    def problem(self) -> Problem:
        return self.track.problem

    @property
    def objective(self) -> Objective:
        return self.run.objective

    @property
    def comparing(self) -> bool:
        """Whether there is more than one track, counting external ones."""
        return len(self.tracks) > 1

    @property
    def labels(self) -> list[str]:
        """The tracks' labels as plain text. Each track's own has its maths marked."""
        return [markup.plain(track.label) for track in self.tracks]

    @cached
    def timeline(self) -> Timeline:
        return Timeline(self.tracks, self.time_axis)

    @property
    def time_axes(self) -> list[str]:
        """The names of the time axes that can be offered for these runs."""
        axes = ["step", "epoch", "rows"] if self.experiment.has_rows else ["step"]
        # Without a search there is one gradient per step, so counting them would add nothing.
        if not any(run.experiment.optimizer.search for run in self.runs):
            return axes
        work = sum(
            track.replayed_steps * (STEP_OVERHEAD + numbers_in_a_step(run))
            for track, run in zip(self.tracks, self.runs, strict=False)
        )
        return [*axes, "gradients"] if work <= REPLAY_BUDGET else axes

    @cached
    def time_axis(self) -> str:
        """The time axis in use: the view's if it is offered, or else "step"."""
        wanted = self.view.time_axis
        return wanted if wanted == "step" or wanted in self.time_axes else "step"

    @property
    def log_time(self) -> bool:
        if self.view.time_scale == "auto":
            return max(track.planned_steps for track in self.tracks) > LONG_RUN
        return self.view.time_scale == "log"

    @property
    def tick(self) -> int:
        """The playhead, limited to the length of the timeline."""
        return min(self.playhead, self.timeline.length)

    def step_on(self, track: Track) -> int:
        """Return the step that this track has reached at the playhead."""
        return self.timeline.step_of(track, self.tick)

    def step_of(self, run: ExplainedRun) -> int:
        """Return the step that this run has reached at the playhead."""
        return self.step_on(self.tracks[self.runs.index(run)])

    @cached
    def step(self) -> int:
        """The step that the current run has reached at the playhead."""
        return self.step_on(self.track)

    @cached
    def update(self) -> Update | None:
        """The update about to be made from this step; at the very end, the last one."""
        return update_at(self.run, min(self.step, self.run.steps - 1)) if self.run.steps else None

    @property
    def pair(self) -> tuple[int, int]:
        """The indices of the two parameters along the axes of the surface plots."""
        return self._pair_of(self.track)

    def _pair_of(self, track: Track) -> tuple[int, int]:
        fit = self.objective.fit
        # A penalty has a shape only over two weights. And with several outputs, the first weight
        # and the last bias would belong to different ones.
        weights = fit.layout.weights if fit and (fit.penalty or fit.layout.outputs > 1) else 0
        return self.view.pair(track.objective.size, min(weights, track.objective.size) > 1)

    def swept_by(self, plot: str) -> str | None:
        """Return the quantity that this plot sweeps, or None if it shows no sweep."""
        return catalogue.swept_by(plot, self.experiment, self.view.sweep_over)

    @property
    def sweep(self) -> AnySweep | None:
        """The sweep that the open detail tab shows, as far as it has been computed."""
        return self.swept.get(self.swept_by(self.view.detail_tab) or "")

    @property
    def rate_sweep(self) -> RateSweep | None:
        sweep = self.swept.get("lr")
        return sweep if isinstance(sweep, RateSweep) else None

    def model_sweep(self, plot: str) -> ModelSweep | None:
        """Return the sweep of exact fits that this plot shows, if there is one yet."""
        sweep = self.swept.get(self.swept_by(plot) or "")
        return sweep if isinstance(sweep, ModelSweep) else None

    def value_in_use(self, over: str) -> float:
        """Return the current run's own value of a swept quantity."""
        return catalogue.value_in_use(self.experiment, over)

    @property
    def stacked(self) -> list[tuple[int, Track]]:
        """The tracks with their indices, in drawing order, which puts the current one on top."""
        return sorted(enumerate(self.tracks), key=lambda entry: entry[0] == self.study.focus)

    def sharing(self, key: str) -> list[tuple[int, Track]]:
        """Return the entries of `stacked` that have something in common with the current track.

        `key` is the attribute of their problems to compare: "data_key", "surface_key" or "names".
        """
        mine = getattr(self.problem, key)
        return [(i, track) for i, track in self.stacked if getattr(track.problem, key) == mine]

    def runs_share_axes(self, plot: str) -> bool:
        """Whether this plot's axes show the same things for every run."""
        return len({axes_key(plot, run.experiment) for run in self.runs}) == 1

    def offers(self, plot: str) -> bool:
        """Whether this plot applies to these runs. A name outside the catalogue always does."""
        if plot not in CATALOGUE:
            return True
        entry = CATALOGUE[plot]
        return entry.applies(self.experiment) and (len(self.runs) > 1 or not entry.compares_runs)

    def has_tab(self, plot: str) -> bool:
        """Whether the plot's panel shows a tab for it even while another plot is open."""
        entry = CATALOGUE[plot]
        return self.offers(plot) and any(entry.has_tab(run.experiment) for run in self.runs)

    @property
    def comparison_table(self) -> list[list[str]]:
        """The rows of text of the table that compares the runs."""
        labels = [track.label for track in self.tracks[: len(self.runs)]]
        return report.comparison_table(labels, self.runs)

    @property
    def exact_params(self) -> Array:
        """The optimum that the current run aims for, in the data's units and clear of rounding."""
        return exact_params(self.run)

    @property
    def rate_limit(self) -> float | None:
        """The current run's largest stable rate."""
        if self.objective.curvature is None:
            return None
        return stability.rate_limit(self.experiment, self.run.model)

    def with_run_label(self, text: str) -> str:
        """Put the current run's label before a text about it alone, if there are other tracks."""
        if not (self.comparing and text):
            return text
        return _("{run}: {text}").format(run=self.track.label, text=text)

    @property
    def caption_parts(self) -> list[str]:
        """The data and the settings that the runs share, each in a few words."""
        with self.in_notation():
            return wording.caption_parts(self.experiment, self.study.differences)

    @property
    def secant_width(self) -> float | None:
        """The step dx of the current run's finite differences, or None if it uses none."""
        settings = self.run.settings
        return settings.dx if settings.gradient == "finite-difference" else None

    @property
    def shows_batch_losses(self) -> bool:
        return self.view.batch_loss and not self.comparing and not self.track.batches.is_full

    def batch_losses(self) -> tuple[Array, Array]:
        """Return a sample of steps, and the loss on the batch that each is about to use."""
        return thinning.batch_losses(self.run, self.log_time)

    @property
    def can_drop_balls(self) -> bool:
        """Whether to offer descents from a grid of starts, drawn as balls on the map.

        The map must show a whole function, and not a fit or a slice.
        """
        return self.objective.domain is not None and self.objective.size <= 2

    def completed(self, plots: Sequence[str]) -> Iterator[Self]:
        """Compute any missing balls and these plots' sweeps, yielding a fuller scene each time."""
        scene, experiment = self, self.experiment
        if self.view.balls and self.can_drop_balls and self.balls is None:
            scene = replace(self, balls=drop_balls(experiment))
        yield scene
        for over in filter(None, map(self.swept_by, plots)):
            if not catalogue.is_sweep_complete(scene.swept.get(over), experiment):
                for part in catalogue.stream_sweep(experiment, over):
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


def _typed_labels(study: Study) -> list[str]:
    """The runs' labels as an author would type them. Only a name may hold maths."""
    pairs = zip(study.names, study.labels(), strict=True)
    return [name or markup.escaped(label) for name, label in pairs]


def named(scene: Scene, names: Sequence[str]) -> Scene:
    """Return the scene with these labels for its tracks. An empty name keeps the present label."""
    if len(names) != len(scene.tracks):
        message = _(
            "names needs one name for each run, with ; between them. Runs: {runs}; names: {names}."
        )
        raise InputError(message.format(runs=len(scene.tracks), names=len(names)))
    own = [name or label for name, label in zip(names, _typed_labels(scene.study), strict=False)]
    external_tracks = [
        replace(track, label=markup.from_author(name) or track.label)
        for track, name in zip(scene.external_tracks, names[len(own) :], strict=True)
    ]
    return replace(scene, study=scene.study.named(own), external_tracks=tuple(external_tracks))


def focused(scene: Scene, index: int) -> Scene:
    """Make another run the current one. Sweeps and balls belong to the old one, and are dropped."""
    if index == scene.study.focus:
        return scene
    return replace(scene, study=replace(scene.study, focus=index), swept={}, balls=None)


def is_split(scene: Scene) -> bool:
    """Whether each of the compared runs is drawn in a plot of its own."""
    return scene.view.split and len(scene.runs) > 1


def single_run_scene(scene: Scene, index: int) -> Scene:
    """Make a scene of just one run, at the same moment and on the same kind of time axis."""
    run, track = scene.runs[index], scene.tracks[index]
    refocused = focused(scene, index)
    # Limits are numbers on the current run's axes, and would mean nothing on others.
    unrelated = {
        f"{plot}_limits": ()
        for plot in PLOTS_WITH_LIMITS
        if axes_key(plot, run.experiment) != axes_key(plot, scene.experiment)
    }
    # A panel has only run 0, so a note for run 1 is not drawn. It stays in the list, since the
    # window knows a note by its place there.
    notes = [
        note._replace(run=0 if note.run in (None, index) else 1) for note in scene.view.parsed_notes
    ]
    time_scale = "log" if scene.log_time else "linear"
    hide = layers.renumbered(scene.view.hide, [index])
    view = scene.view.change(time_scale=time_scale, notes=notes, hide=hide, **unrelated)
    with scene.in_notation():
        study = Study((run.experiment,), names=(_typed_labels(scene.study)[index],))
    return Scene(study, (run,), view, scene.step_on(track), refocused.swept, refocused.balls)


def counter_text(scene: Scene, tick: int) -> str:
    """Write the playback counter for this tick, such as "step 5 of 100"."""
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
