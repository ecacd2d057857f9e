"""Scenes as a figure wants them: with the user's names, or one run at a time."""

from collections.abc import Sequence
from dataclasses import replace

from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.session.axis_limits import LIMITED, meaning
from gdviz.session.scene import Scene
from gdviz.session.study import Study


def named(scene: Scene, names: Sequence[str]) -> Scene:
    """An empty name leaves a run's label as it is."""
    if len(names) != len(scene.tracks):
        message = _(
            "names needs one name for each run, with ; between them. Runs: {runs}; names: {names}."
        )
        raise InputError(message.format(runs=len(scene.tracks), names=len(names)))
    labels = [name or label for name, label in zip(names, scene.labels, strict=True)]
    own, others = labels[: len(scene.runs)], labels[len(scene.runs) :]
    brought = [replace(t, label=label) for t, label in zip(scene.brought, others, strict=True)]
    return replace(scene, study=scene.study.named(own), brought=tuple(brought))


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
