"""Someone's own history, drawn beside the right run."""

from dataclasses import replace

import numpy as np

from gdviz.advice.check.finding import Finding
from gdviz.i18n import _
from gdviz.session.problem import Problem
from gdviz.session.scene import Scene
from gdviz.session.study import Document, Study
from gdviz.session.track import Track, track_of_path
from gdviz.session.view import View


class RightStudy(Study):
    """The one run that a history is held against."""

    def labels(self) -> list[str]:
        return [_("right loop")]


def document_of(finding: Finding, view: View) -> Document:
    if finding.reading.by_epoch:  # its steps and the right run's are of different lengths
        view = view.change(time_axis="epoch")
    return Document(RightStudy((finding.right,)), view, history=finding.question.history)


def track_of(finding: Finding) -> Track:
    """Where only every so many steps were recorded, each row stands until the next."""
    right, reading, every = finding.right, finding.reading, finding.question.history.every
    path = reading.path[np.arange((len(reading.path) - 1) * every + 1) // every]
    track = track_of_path(_("your loop"), Problem(right, right.objective), path)
    return track if reading.by_epoch else replace(track, batches=right.batches)


def scene_of(finding: Finding, view: View) -> Scene:
    document = document_of(finding, view)
    return replace(Scene.of(document.study, document.view), external_tracks=(track_of(finding),))
