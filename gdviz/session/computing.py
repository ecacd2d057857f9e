"""The worker's job for a study: its runs, then their verdict, then the extra plots, then a fix."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from gdviz.advice.fix import Fix
from gdviz.explain.verdict import ExplainedRun
from gdviz.session import catalogue
from gdviz.session.scene import Scene
from gdviz.session.study import Study
from gdviz.session.worker import wait_for_newer_job

# A run that takes longer than the first delay is previewed as it arrives. Each preview redraws
# everything, so the interval between them doubles, up to the maximum. Both are in seconds.
FIRST_PREVIEW_DELAY = 0.07
MAX_PREVIEW_INTERVAL = 0.5
# The interval is also at least this many times as long as the last preview took to prepare.
PREVIEW_WORK_RATIO = 5
REPORT_INTERVAL = 0.15  # seconds between reports on a sweep or a search
QUICK_TO_JUDGE = 5000  # steps; a longer run is shown before its verdict is worked out
DRAG_PAUSE = 0.2  # seconds without a change, after which a drag counts as over


@dataclass(frozen=True)
class Findings:
    """The verdict on a study: every run's status, and the current run's diagnosis and fix."""

    statuses: tuple[str, ...]
    cause: str
    diagnosis: str
    search: Literal["running", "stopped", "done"]  # the state of the search for a fix
    searched: float | None = None  # the share of its budget spent, once it has lasted a while
    fix: Fix | None = None


class Results(NamedTuple):
    """What the job hands to the window each time that it has got further."""

    scene: Scene
    findings: Findings | None = None  # None until the runs are complete and judged


def steps_done(runs: Sequence[ExplainedRun]) -> tuple[int, int]:
    """Count the steps computed and the steps planned. A run that ended early counts in full."""
    done = sum(run.steps if run.ending == "running" else run.experiment.steps for run in runs)
    return done, sum(run.experiment.steps for run in runs)


def compute(study: Study, last: Results, is_dragged: bool = False) -> Iterator[Results]:
    """Compute a study, yielding fuller results at each stage.

    `last` is what the window shows now. Its view is used, and any part that still holds is reused.
    """
    scene = yield from _compute_runs(study, last.scene, is_dragged)
    with scene.in_notation():
        findings = _judge(scene, last)
    yield Results(scene, findings)
    tabs = [scene.view.detail_tab] if scene.offers(scene.view.detail_tab) else []
    due = time.monotonic() + REPORT_INTERVAL
    whole = scene
    for whole in scene.completed(tabs):
        if time.monotonic() > due:
            due = time.monotonic() + REPORT_INTERVAL
            yield Results(whole, findings)
    if whole is not scene:
        yield Results(whole, findings)
    if findings.search == "running":
        wait_for_newer_job(DRAG_PAUSE)
        for later in _search_for_fix(whole, findings):
            yield Results(whole, later)


def _compute_runs(study: Study, last: Scene, is_dragged: bool) -> Generator[Results, None, Scene]:
    """Yield previews of long runs as they grow, and return the scene with all runs complete."""
    known = {run.experiment: run for run in last.runs if run.ending != "running"}
    streams = [
        iter([known[e]]) if e in known else ExplainedRun.stream(e) for e in study.experiments
    ]
    due = time.monotonic() + FIRST_PREVIEW_DELAY
    interval = FIRST_PREVIEW_DELAY
    scene = Scene(study, tuple(map(next, streams)), last.view)
    scene = replace(scene, swept=_reusable_sweeps(last, scene))
    if last.view.balls and last.experiment == study.current:
        scene = replace(scene, balls=last.balls)
    while any(run.ending == "running" for run in scene.runs):
        if (now := time.monotonic()) > due:
            scene.prepare()
            interval = min(2 * interval, MAX_PREVIEW_INTERVAL)
            due = time.monotonic() + max(interval, PREVIEW_WORK_RATIO * (time.monotonic() - now))
            yield Results(scene)
        scene = replace(scene, runs=tuple(map(next, streams, scene.runs)))
    scene.prepare()
    # Finding a cause means running candidates. A long run or a drag is shown without that wait.
    new_runs = [run for run in scene.runs if run.experiment not in known]
    if any(is_dragged or run.steps > QUICK_TO_JUDGE for run in new_runs):
        yield Results(scene)
        wait_for_newer_job(DRAG_PAUSE / 4)
    return scene


def _reusable_sweeps(last: Scene, scene: Scene) -> dict[str, catalogue.AnySweep]:
    """Return the sweeps of the last scene that are still valid for the new one.

    Checking a sweep of exact fits means reading the rows, so if the experiment has changed, such a
    sweep is dropped unchecked unless it is on show.
    """
    if last.experiment == scene.experiment:
        return dict(last.swept)
    wanted = ("lr", scene.swept_by(scene.view.detail_tab))
    return {
        over: sweep
        for over, sweep in last.swept.items()
        if over in wanted
        and catalogue.sweep_key_of(last.experiment, over)
        == catalogue.sweep_key_of(scene.experiment, over)
    }


def _judge(scene: Scene, last: Results) -> Findings:
    """Work out the verdict on the scene's runs.

    A search for a fix that was finished or stopped stays so for as long as the run is the same.
    """
    run, statuses = scene.run, tuple(run.status for run in scene.runs)
    earlier = last.findings if last.scene.run is run else None
    if run.status == "converged":
        return Findings(statuses, run.cause, run.diagnosis, "done")
    if earlier and earlier.search == "done":
        return Findings(statuses, run.cause, run.diagnosis, "done", fix=earlier.fix)
    return Findings(statuses, run.cause, run.summary, earlier.search if earlier else "running")


def _search_for_fix(scene: Scene, findings: Findings) -> Iterator[Findings]:
    """Search for a fix, yielding the findings with the progress so far, and at last the fix."""
    due = time.monotonic() + REPORT_INTERVAL
    for share in scene.run.fix_search():
        if time.monotonic() > due:
            due = time.monotonic() + REPORT_INTERVAL
            yield replace(findings, searched=share)
    with scene.in_notation():
        diagnosis = scene.run.diagnosis
    yield replace(findings, search="done", fix=scene.run.fix, diagnosis=diagnosis)
