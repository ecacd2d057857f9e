"""What a saved file holds, and what a window has open."""

from dataclasses import dataclass, field

from gdviz.advice.check.history import History
from gdviz.session.study import Study
from gdviz.session.view import View


@dataclass(frozen=True)
class Document:
    study: Study
    view: View = field(default_factory=View)
    playhead: int | None = None  # None plays from the start
    history: History | None = None  # of the user's own loop, to be drawn beside the run
