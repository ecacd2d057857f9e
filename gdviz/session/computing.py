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
from gdviz.session.worker import linger

FIRST_GLIMPSE = 0.07  # seconds; a run that takes longer is shown as it arrives
LONGEST_GAP = 0.5  # seconds between glimpses; each redraws everything, so they grow rarer
REPORT_GAP = 0.15  # seconds between reports on a sweep or a search
QUICK_TO_JUDGE = 5000  # steps
DRAG_PAUSE = 0.2  # seconds without a change, after which a drag counts as over


@dataclass(frozen=True)
class Findings:
    """How the runs ended. All but the statuses are about the current run."""

    statuses: tuple[str, ...]
    cause: str
    diagnosis: str
    search: Literal["running", "stopped", "done"]  # for a fix
    searched: float | None = None  # the share of its budget spent, once it has lasted a while
    fix: Fix | None = None


class Results(NamedTuple):
    scene: Scene
    findings: Findings | None = None  # None until the runs are complete and judged


def steps_done(runs: Sequence[ExplainedRun]) -> tuple[int, int]:
    """The steps computed and the steps in all. A run that ended early counts as whole."""
    done = sum(run.steps if run.ending == "running" else run.experiment.steps for run in runs)
    return done, sum(run.experiment.steps for run in runs)


def compute(study: Study, last: Results, is_dragged: bool = False) -> Iterator[Results]:
    """Ever fuller results, in the view of the last ones. Whatever still holds of those is kept."""
    scene = yield from _runs(study, last.scene, is_dragged)
    with scene.in_notation():
        findings = _judge(scene, last)
    yield Results(scene, findings)
    tabs = [scene.view.detail_tab] if scene.offers(scene.view.detail_tab) else []
    due, whole = time.monotonic() + REPORT_GAP, scene
    for whole in scene.completed(tabs):
        if time.monotonic() > due:
            due = time.monotonic() + REPORT_GAP
            yield Results(whole, findings)
    if whole is not scene:
        yield Results(whole, findings)
    if findings.search == "running":
        linger(DRAG_PAUSE)
        for later in _search(whole, findings):
            yield Results(whole, later)


def _runs(study: Study, last: Scene, is_dragged: bool) -> Generator[Results, None, Scene]:
    """Yields glimpses of long runs, and returns the scene with all of them complete."""
    known = {run.experiment: run for run in last.runs if run.ending != "running"}
    streams = [
        iter([known[e]]) if e in known else ExplainedRun.stream(e) for e in study.experiments
    ]
    due, gap = time.monotonic() + FIRST_GLIMPSE, FIRST_GLIMPSE
    scene = Scene(study, tuple(map(next, streams)), last.view)
    scene = replace(scene, swept=_lasting_sweeps(last, scene))
    if last.view.balls and last.experiment == study.current:
        scene = replace(scene, balls=last.balls)
    while any(run.ending == "running" for run in scene.runs):
        if (now := time.monotonic()) > due:
            scene.prepare()
            gap = min(2 * gap, LONGEST_GAP)
            due = time.monotonic() + max(gap, 5 * (time.monotonic() - now))
            yield Results(scene)
        scene = replace(scene, runs=tuple(map(next, streams, scene.runs)))
    scene.prepare()
    # Finding a cause takes trials, which the picture of a long run or of a drag must not wait for.
    new_runs = [run for run in scene.runs if run.experiment not in known]
    if any(is_dragged or run.steps > QUICK_TO_JUDGE for run in new_runs):
        yield Results(scene)
        linger(DRAG_PAUSE / 4)
    return scene


def _lasting_sweeps(last: Scene, scene: Scene) -> dict[str, catalogue.AnySweep]:
    """Those that still hold. Asking that of exact fits reads the rows, so hidden ones are dropped."""
    if last.experiment == scene.experiment:
        return dict(last.swept)
    wanted = ("lr", scene.swept_by(scene.view.detail_tab))
    return {
        over: sweep
        for over, sweep in last.swept.items()
        if over in wanted
        and catalogue.key(last.experiment, over) == catalogue.key(scene.experiment, over)
    }


def _judge(scene: Scene, last: Results) -> Findings:
    """A search that was finished or stopped stays so for as long as the run is the same."""
    run, statuses = scene.run, tuple(run.status for run in scene.runs)
    earlier = last.findings if last.scene.run is run else None
    if run.status == "converged":
        return Findings(statuses, run.cause, run.diagnosis, "done")
    if earlier and earlier.search == "done":
        return Findings(statuses, run.cause, run.diagnosis, "done", fix=earlier.fix)
    return Findings(statuses, run.cause, run.summary, earlier.search if earlier else "running")


def _search(scene: Scene, findings: Findings) -> Iterator[Findings]:
    search, due = scene.run.fix_search(), time.monotonic() + REPORT_GAP
    while True:
        try:
            share = next(search)
        except StopIteration as finished:
            with scene.in_notation():
                diagnosis = scene.run.diagnosis
            yield replace(findings, search="done", fix=finished.value, diagnosis=diagnosis)
            return
        if time.monotonic() > due:
            due = time.monotonic() + REPORT_GAP
            yield replace(findings, searched=share)
