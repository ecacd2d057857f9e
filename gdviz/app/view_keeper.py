"""Keeps the view true to the window, since it is the view that is copied, exported and saved."""

from collections.abc import Hashable

from PySide6.QtCore import QObject

from gdviz.app.parts import Parts
from gdviz.session.view import LIMITED, SLOTS, meaning


class ViewKeeper(QObject):
    def __init__(self, parent: QObject, parts: Parts) -> None:
        super().__init__(parent)
        self._parts, self._controller = parts, parts.controller
        self._view, self._origin = self._controller.view, self._controller.revision.origin
        self._axes = self._axes_now()
        if parts.window.centralWidget() is None:  # the window's first contents
            self._adopt_panels()
        self._controller.wanted.connect(self._drop_stale_limits)
        self._controller.moved.connect(self._note_view)
        self._controller.opened.connect(self._follow_document)

    def _adopt_panels(self) -> None:
        """A file's choice holds for this window, but is not remembered for the next."""
        if self._controller.view.panels and not self._parts.tutor.step:
            self._parts.preferences.panels = list(self._controller.view.panels)

    def _follow_document(self) -> None:
        self._adopt_panels()
        self.note_panels()

    def note_panels(self) -> None:
        step, slots = self._parts.tutor.step, self._parts.preferences.panels
        if step:
            slots = [slot for slot, names in SLOTS.items() if set(names) & set(step.plots)]
        if tuple(slots) != self._controller.view.panels:
            self._controller.look(panels=[slot for slot in SLOTS if slot in slots])

    def _axes_now(self) -> dict[str, Hashable]:
        view, experiment = self._controller.view, self._controller.study.current
        chosen = {
            "data": (view.feature, view.feature_up),
            "surface": (view.across, view.up, experiment.size > 2 and experiment.has_penalty),
            "slice": (view.across,),
        }
        return {
            plot: (meaning(plot, experiment), chosen.get(plot, view.time_axis)) for plot in LIMITED
        }

    def _drop_stale_limits(self) -> None:
        """On other axes they would show an unrelated place. An opened file brings its own."""
        view, origin = self._controller.view, self._controller.revision.origin
        was_opened = origin is not self._origin and view is not self._view
        before, self._axes = self._axes, self._axes_now()
        stale = [
            f"{plot}_limits"
            for plot in LIMITED
            if before[plot] != self._axes[plot] and getattr(view, f"{plot}_limits")
        ]
        self._origin = origin
        if stale and not was_opened:
            self._controller.look(**dict.fromkeys(stale, ()))

    def _note_view(self) -> None:
        self._view = self._controller.view
