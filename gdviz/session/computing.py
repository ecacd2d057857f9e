"""The worker's job for a study: its runs first, then ever slower things to say about them."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gdviz.engine.many_runs import sweep_key
from gdviz.session.worker import linger
from gdviz.teaching.explained import ExplainedRun
from gdviz.teaching.scene import Scene
from gdviz.teaching.study import Study
from gdviz.teaching.view import View

FIRST_GLIMPSE = 0.07  # seconds; a run that takes longer is shown as it arrives
LONGEST_GAP = 0.5  # seconds between glimpses; each redraws everything, so they grow rarer
QUICK_TO_JUDGE = 5000  # steps
DRAG_PAUSE = 0.2  # seconds without a change, after which a drag counts as over


class Progress(NamedTuple):
    scene: Scene
    has_status: bool = False
    has_fix: bool = False


def compute(study: Study, view: View, last: Scene | None) -> Iterator[Progress]:
    """Whatever the last scene still holds good is kept."""
    known = {run.experiment: run for run in (last.runs if last else ()) if run.ending != "running"}
    streams = [
        iter([known[e]]) if e in known else ExplainedRun.stream(e) for e in study.experiments
    ]
    due, gap = time.monotonic() + FIRST_GLIMPSE, FIRST_GLIMPSE
    scene = Scene(study, tuple(map(next, streams)), view)
    if last and last.sweep and sweep_key(last.experiment) == sweep_key(study.current):
        scene = replace(scene, sweep=last.sweep)
    if last and view.balls and last.experiment == study.current:
        scene = replace(scene, balls=last.balls)
    while any(run.ending == "running" for run in scene.runs):
        if (now := time.monotonic()) > due:
            scene.prepare()
            gap = min(2 * gap, LONGEST_GAP)
            due = time.monotonic() + max(gap, 5 * (time.monotonic() - now))
            yield Progress(scene)
        scene = replace(scene, runs=tuple(map(next, streams, scene.runs)))
    scene.prepare()
    if any(run.steps > QUICK_TO_JUDGE and run.experiment not in known for run in scene.runs):
        yield Progress(scene)
        linger(DRAG_PAUSE / 4)
    for run in scene.runs:
        run.cause  # noqa: B018 - cached, along with the status
    has_fix = "fix" in vars(scene.run) or scene.run.status == "converged"
    yield Progress(scene, True, has_fix)
    due = time.monotonic() + 0.15
    whole = scene
    for whole in scene.completed([view.detail_tab]):
        if time.monotonic() > due:
            due = time.monotonic() + 0.15
            yield Progress(whole, True, has_fix)
    if whole is not scene:
        yield Progress(whole, True, has_fix)
    if not has_fix:
        linger(DRAG_PAUSE)
        whole.run.fix  # noqa: B018 - cached
        yield Progress(whole, True, True)
