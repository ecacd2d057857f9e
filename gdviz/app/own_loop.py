"""A learner's own history in the window: its path beside the right run's, and the check's words."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdviz.engine import limits
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.files.opening import Source
from gdviz.session.scene import Scene
from gdviz.session.study import Document
from gdviz.session.track import Track
from gdviz.session.undo import Origin

if TYPE_CHECKING:
    from gdviz.explain.check import Check

READ_OFF_A_HISTORY = {"lr", "epochs", "init", "loss"}


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnLoop(Origin):
    check: "Check"
    right: Experiment
    track: Track
    file: Path | None

    @property
    def files(self) -> list[Path]:
        return [*super().files, self.file] if self.file else super().files

    def tracks_beside(self, scene: Scene) -> tuple[Track, ...]:
        """The path stays for as long as the surface is the one that it was checked on."""
        now, then = scene.experiment, self.right
        is_same = now.surface_key == then.surface_key and now.settings.loss == then.settings.loss
        return (self.track,) if is_same and len(scene.runs) < limits.COMPARED_RUNS else ()


def check_history(
    history: Any, data: Source, settings: Mapping[str, Any], origin: Origin
) -> tuple[Document, OwnLoop]:
    """Slow work, for another thread."""
    from gdviz.advice.check.finding import examine
    from gdviz.explain.check import Check
    from gdviz.files.histories import open_check_request
    from gdviz.session import checked_run

    question, asked = open_check_request(history, data, settings)
    finding = examine(question)
    document, check = checked_run.document_of(finding, asked.view), Check(finding)
    if check.matches:
        check.run.summary  # noqa: B018 - worked out here, and not on the GUI thread
    # What was read off this history must not be held against the next.
    given = {name for name, value in settings.items() if value is not None}
    right = replace(document.study.current, chosen=frozenset(READ_OFF_A_HISTORY - given))
    loop = OwnLoop(
        origin.table,
        origin.reading,
        check=check,
        right=right,
        track=checked_run.track_of(finding),
        file=Path(history).resolve() if isinstance(history, str | os.PathLike) else None,
    )
    return replace(document, study=document.study.with_current(right)), loop


def users_settings(experiment: Experiment) -> dict[str, Any]:
    """Those to hold a history against: a loop knows nothing of the ones that gdviz chose."""
    settings = experiment.settings
    values = {
        name: getattr(settings, name)
        for name in SPECS
        if settings.matters(name) and name not in (*experiment.chosen, "epochs", "init")
    }
    if experiment.has_rows and settings.shuffle:  # shuffled batches cannot be checked
        values["batch_size"] = "full"
    return {
        name: value
        for name, value in values.items()
        if name in ("lr", "batch_size", "dataset", "function")
        or value != Settings.model_fields[name].default
    }
