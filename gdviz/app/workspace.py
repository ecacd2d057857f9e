"""The window's contents in each of its three modes: ordinary use, a lesson and presenting."""

from collections.abc import Hashable

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from gdviz.app.actions import Actions
from gdviz.app.faults import reports_exceptions
from gdviz.app.maths_label import MathsLabel
from gdviz.app.panels.controls import PresenterBar
from gdviz.app.panels.notices import RecoveryLine
from gdviz.app.panels.plot_grid import PlotGrid
from gdviz.app.panels.run_bar import RunBar, ask_title
from gdviz.app.panels.sidebar import Sidebar
from gdviz.app.panels.transport import PlaybackBar
from gdviz.app.panels.verdict import Verdict
from gdviz.app.parts import Parts
from gdviz.app.widgets import column, row
from gdviz.explain.maths import markup
from gdviz.i18n import _
from gdviz.plots.plot import Style
from gdviz.plots.theme import Theme
from gdviz.session.view import PLOTS_WITH_LIMITS, SLOTS, axes_key


class ViewKeeper(QObject):
    """Keeps the view's panels and zoom limits in step with the window and the experiment."""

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
        """Show the panels that the opened file asks for, except in a lesson.

        They hold for this window, but are not remembered for the next.
        """
        if self._controller.view.panels and not self._parts.tutor.step:
            self._parts.preferences.panels = list(self._controller.view.panels)

    def _follow_document(self) -> None:
        self._adopt_panels()
        self.note_panels()

    def note_panels(self) -> None:
        """Put the panels to show in the view: the lesson step's, or else the user's."""
        step, slots = self._parts.tutor.step, self._parts.preferences.panels
        if step:
            slots = [slot for slot, names in SLOTS.items() if set(names) & set(step.plots)]
        if tuple(slots) != self._controller.view.panels:
            self._controller.look(panels=[slot for slot in SLOTS if slot in slots])

    def _axes_now(self) -> dict[str, Hashable]:
        """For each plot that can be zoomed, a value that changes when its axes change meaning."""
        view, experiment = self._controller.view, self._controller.study.current
        pair = view.across, view.up, experiment.size > 2 and experiment.has_penalty
        axis_options = {
            "data": (view.feature, view.feature_up),
            "data3d": (view.feature, view.feature_up),
            "surface": pair,
            "surface3d": pair,
            "slice": (view.across,),
        }
        return {
            plot: (axes_key(plot, experiment), axis_options.get(plot, view.time_axis))
            for plot in PLOTS_WITH_LIMITS
        }

    def _drop_stale_limits(self) -> None:
        """Reset the zoom limits of each plot whose axes have changed meaning.

        On other axes the limits would show an unrelated place. A file that was just opened brings
        its own limits, and those stay.
        """
        view, origin = self._controller.view, self._controller.revision.origin
        was_opened = origin is not self._origin and view is not self._view
        before, self._axes = self._axes, self._axes_now()
        stale = [
            f"{plot}_limits"
            for plot in PLOTS_WITH_LIMITS
            if before[plot] != self._axes[plot] and getattr(view, f"{plot}_limits")
        ]
        self._origin = origin
        if stale and not was_opened:
            self._controller.look(**dict.fromkeys(stale, ()))

    def _note_view(self) -> None:
        self._view = self._controller.view


class Workspace(QWidget):
    """The window's central widget: the plots, the bars under them and the side panel.

    It holds no state of its own, so a new theme, language or mode just builds another.
    """

    def __init__(self, parts: Parts, commands: Actions, theme: Theme, scale: float) -> None:
        super().__init__(parts.window)
        controller, playback, step = parts.controller, parts.playback, parts.tutor.step
        self.is_for_presenting = controller.arrangement.presenting
        self._controller, self._keeper = controller, ViewKeeper(self, parts)
        self.side = _side_panel(parts, commands, theme, scale)
        style = Style(theme, titled=self.is_for_presenting)
        self.grid = PlotGrid(controller, playback, style, scale)
        for card in self.grid.cards.values():
            card.extra_actions = [
                (_("Copy this plot"), parts.exporting.copy),
                (_("Save this plot as PNG…"), parts.exporting.screenshot),
                (_("Title…"), lambda _plot: ask_title(parts.window, controller)),
            ]
        self.runs = RunBar(controller, theme, scale)
        offers_fix = not (step and step.task)  # a fix would give the task's answer away
        self.verdict = Verdict(controller, playback, theme, scale, offers_fix)
        self.transport = PlaybackBar(controller, playback, commands, theme, scale)
        self.title = MathsLabel(wrap=True)
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.title.setStyleSheet(f"font-size: {round(18 * scale)}px; font-weight: bold")
        controller.wanted.connect(self._show_title)
        main = column(self.title, self.grid, self.runs, self.verdict, self.transport, spacing=5)
        if parts.recovery.offered and not self.is_for_presenting:
            main.insertWidget(0, RecoveryLine(self, parts.recovery))
        main.setStretchFactor(self.grid, 1)
        if isinstance(self.side, PresenterBar):
            layout = column(main, self.side, margin=8)
        else:
            layout = row(self.side, main, spacing=round(8 * scale), margin=8)
        layout.setStretchFactor(main, 1)
        self.setLayout(layout)
        self.runs.refresh()
        self._show_title()
        if step and "diagnosis" not in step.controls:
            self.verdict.show_only_errors()

    @reports_exceptions
    def showEvent(self, _event: QShowEvent) -> None:
        self._keeper.note_panels()

    def _show_title(self) -> None:
        self.title.setText(markup.from_author(self._controller.view.title))
        self.title.setVisible(bool(self._controller.view.title))

    def focus_plots(self) -> None:
        self.grid.shown[0].view.setFocus()


def _side_panel(parts: Parts, commands: Actions, theme: Theme, scale: float) -> QWidget:
    """Build the present mode's controls: a lesson's panel, the sidebar or the presenter bar."""
    if parts.tutor.page:
        from gdviz.app.panels.lesson import LessonPanel

        return LessonPanel(parts.tutor, parts.controller, parts.playback, theme, scale)
    if not parts.controller.arrangement.presenting:
        return Sidebar(parts.controller, parts.documents, commands, theme, parts.preferences)
    return PresenterBar(parts.controller, theme, scale)
