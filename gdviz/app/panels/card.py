"""The cards that fill the four slots of the grid. Each has a plot, its tabs and its options."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QLineEdit, QMenu, QSizePolicy, QToolButton, QWidget

from gdviz.app import annotating
from gdviz.app.controller import Controller
from gdviz.app.faults import reports_exceptions
from gdviz.app.gestures import can_edit_points, gesture_for
from gdviz.app.panels.card_tools import tools_for
from gdviz.app.panels.plot_view import PlotView
from gdviz.app.playback import Playback
from gdviz.app.widgets import STRETCH, Choice, column, label, row, set_help, tool_button
from gdviz.explain import wording
from gdviz.explain.maths import markup
from gdviz.i18n import N_, _
from gdviz.plots.catalogue import plot_in
from gdviz.plots.data.plot import DataPlot
from gdviz.plots.data.scatter import class_labels
from gdviz.plots.data.view3d import Data3DPlot
from gdviz.plots.geometry import Point
from gdviz.plots.plot import Style
from gdviz.session.catalogue import CATALOGUE, has_penalty
from gdviz.session.data_view import can_try_by_hand
from gdviz.session.descriptions import describe
from gdviz.session.method_view import has_parts
from gdviz.session.track import TIME_AXES
from gdviz.session.view import PLOTS, SLOTS, TAB_OPTIONS

SPACING = 2  # pixels between tabs
# For each view option that is on or off: the plots it affects, what the run must have, its label.
SWITCHES = {
    "exact_fit": (("data",), "data", N_("Exact fit")),
    "fan": (("data",), "data", N_("Earlier lines")),
    "residuals": (("data",), "data", N_("Residuals")),
    "log_loss": (("loss", "sweep"), "", N_("Logarithmic loss")),
    "batch_loss": (("loss",), "data", N_("Each batch's loss")),
    "gradients": (("surface",), "", N_("Gradient arrows")),
    "step_gradients": (("surface",), "", N_("The gradient at every step")),
    "method_parts": (("surface", "slice"), "parts", N_("How the step is made")),
    "penalty_shape": (("surface",), "penalty", N_("The data's contours and the penalty's")),
    "batch_contours": (("surface",), "data", N_("This batch's own contours")),
}
# The plots that have a time axis.
TIME_PLOTS = ("loss", "convergence", "rate", "parameters")
# What the convergence plot can show.
MEASURES = {
    "both": N_("Loss and gradient"),
    "loss": N_("Only the loss"),
    "gradient": N_("Only the gradient"),
}
TIME_SCALES = {
    "auto": N_("Time scale to suit the run"),
    "linear": N_("Linear time"),
    "log": N_("Logarithmic time"),
}


class TabRow(QWidget):
    """A card's title and tabs. The tabs that do not fit go into a "»" menu."""

    def __init__(
        self, title: QLabel, names: Sequence[str], open_tab: Callable[[str], None]
    ) -> None:
        super().__init__()
        self._title, self._open_tab, self._open = title, open_tab, ""
        self.wanted: list[str] = []
        self.tabs = {
            name: tool_button(
                _(CATALOGUE[name].title), partial(self._clicked, name), checkable=True
            )
            for name in names
        }
        self.more = tool_button("»", lambda _on: None, _("More plots"))
        self.more.setAccessibleName(_("More plots"))
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.more.setMenu(QMenu(self))
        self.setLayout(row(title, *self.tabs.values(), self.more, STRETCH, spacing=SPACING))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def _clicked(self, name: str, _checked: bool) -> None:
        self._open_tab(name)

    def offer(self, names: list[str], open_name: str) -> None:
        """Offer the tabs of these plots, and mark `open_name` as the open one."""
        self.wanted, self._open = names, open_name
        for name, tab in self.tabs.items():
            tab.setChecked(name == open_name)
        self.setMinimumWidth(_width_of(self.tabs[open_name], self.more) if names else 1)
        self._fit()

    @reports_exceptions
    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """Fit the row to its width: drop the title, shorten the tabs, then hide some."""
        shown, room = {name: self.tabs[name] for name in self.wanted}, self.width()
        for name, tab in shown.items():
            tab.setText(_(CATALOGUE[name].title))
        has_room = _width_of(self._title, *shown.values()) <= room
        self._title.setVisible(not shown or (has_room and bool(self._title.text())))
        if _width_of(*shown.values()) > room:
            for name, tab in shown.items():
                tab.setText(_(CATALOGUE[name].short_title or CATALOGUE[name].title))
        if _width_of(*shown.values()) > room:
            # The table of compared runs is there only for a while, so it is the last to give way.
            by_priority = sorted(self.wanted, key=lambda name: not CATALOGUE[name].compares_runs)
            for name in reversed(by_priority):
                if name != self._open and _width_of(*shown.values(), self.more) > room:
                    del shown[name]
        for name, tab in self.tabs.items():
            tab.setVisible(name in shown)
        menu = self.more.menu()
        menu.clear()
        for name in self.wanted:
            if name not in shown:
                menu.addAction(_(CATALOGUE[name].title), partial(self._open_tab, name))
        self.more.setVisible(not menu.isEmpty())


def _width_of(*widgets: QWidget) -> int:
    """The width that these widgets need side by side."""
    return sum(widget.sizeHint().width() + SPACING for widget in widgets) - SPACING


class Card(QFrame):
    """One slot of the grid: a plot, under a header with its tabs, tools and menu of options.

    `extra_actions` are added to the menu. Each is a label, and a function of the plot's name.
    """

    def __init__(
        self, slot: str, controller: Controller, playback: Playback, style: Style, scale: float
    ) -> None:
        super().__init__()
        self.slot, self._controller, self._playback = slot, controller, playback
        self.setObjectName("card")
        self.view = PlotView(controller, playback, style, scale)
        self.view.menu_wanted.connect(self._show_menu)
        self.title = label(role="title")
        self.title.setMinimumWidth(10)
        self.title.setContentsMargins(0, 0, 8, 0)
        names = SLOTS[slot] if len(SLOTS[slot]) > 1 else ()
        self.tab_row = TabRow(self.title, names, self._open_tab)
        self.tabs = self.tab_row.tabs
        self.options = tool_button(
            "⋯",
            lambda _on: self._show_menu(self.options.mapToGlobal(self.options.rect().bottomLeft())),
        )
        set_help(self.options, _("Options for this plot"))
        self.header = QWidget()
        self.header.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        heading = row(self.tab_row, *self.make_tools(), self.options, spacing=2)
        heading.setStretchFactor(self.tab_row, 1)
        self.header.setLayout(heading)
        self.header.setContentsMargins(7, 1, 1, 0)
        self.setLayout(column(self.header, self.view, spacing=0, margin=3))
        self.header.setVisible(not style.titled)
        self.extra_actions: list[tuple[str, Callable[[str], None]]] = []

    def make_tools(self) -> list[QWidget]:
        """Build the controls for the header. A subclass overrides this and `refresh_tools`."""
        self._tools = tools_for(self.slot, self._controller, self._playback)
        return list(self._tools)

    def refresh_tools(self) -> None:
        """Show the header's controls that apply to the plot on show, with their present values."""
        for control in self._tools:
            control.refresh(self.name)

    @property
    def name(self) -> str:
        """The name of the plot on show."""
        return plot_in(self.slot, self._controller.scene)

    def _open_tab(self, name: str) -> None:
        self._controller.look(**{TAB_OPTIONS[self.slot]: name})

    def _wanted_tabs(self) -> list[str]:
        """The names of the plots to offer as tabs. It is empty if there is nothing to pick from."""
        scene, on_show = self._controller.scene, self.name
        if self.slot == "surface_tab" and scene.experiment.size == 1:  # all three are one curve
            return []
        names = [name for name in self.tabs if name == on_show or scene.has_tab(name)]
        return names if len(names) > 1 else []

    def draw(self) -> None:
        self.view.display(self.name)
        if self._wanted_tabs() != self.tab_row.wanted:  # the tabs depend on the optimiser too
            self.refresh()

    def refresh(self) -> None:
        """Update everything around the plot: the title, tabs, tooltip and tools.

        These change with the runs or the view, but not with the playhead.
        """
        plot = self.view.plot
        if plot is None:
            return
        shown = self._wanted_tabs()
        above_tabs = _("Surface") if self.slot == "surface_tab" else ""
        self.title.setText(above_tabs if shown else markup.plain(plot.title()))
        self.tab_row.offer(shown, self.name)
        self.view.setAccessibleName(markup.plain(plot.title()))
        hint = gesture_for(plot).hint
        self.header.setToolTip(f"{_(hint) if hint else ''} {_('Double-click to enlarge.')}".strip())
        self.refresh_tools()

    def describe(self) -> None:
        """Give screen readers a description of the plot as it is now."""
        self.view.setAccessibleDescription(describe(self.name, self._controller.scene))

    def _show_menu(self, position: QPoint, at: Point | None = None) -> None:
        """Open the plot's menu at this position on the screen. `at` is a right-click's, in the plot."""
        menu, view = QMenu(self), self._controller.view
        menu.aboutToHide.connect(menu.deleteLater)
        scene = self._controller.scene
        experiment = scene.experiment
        has = {"": True, "data": experiment.has_rows, "penalty": has_penalty(experiment)}
        has["parts"] = has_parts(scene)

        def add(text: str, option: str, value: object, checked: bool) -> None:
            action = menu.addAction(text, lambda: self._controller.look(**{option: value}))
            action.setCheckable(True)
            action.setChecked(checked)

        if self.view.plot:
            with scene.in_notation():
                annotating.add_actions(menu, self, self._controller, self.view.plot, at)
            menu.addSeparator()
        if self.slot == "loss" and self.tabs:
            for name in filter(scene.offers, self.tabs):
                add(_(PLOTS[name]), "loss_tab", name, name == self.name)
            menu.addSeparator()
        if self.name == "convergence":
            for value, text in MEASURES.items():
                add(_(text), "convergence_of", value, view.convergence_of == value)
        for option, (plots, needs, text) in SWITCHES.items():
            if self.name in plots and has[needs]:
                add(_(text), option, not getattr(view, option), getattr(view, option))
        if self.name in TIME_PLOTS:
            menu.addSeparator()
            if len(scene.time_axes) > 1:
                for value in scene.time_axes:
                    text = _("By {unit}").format(unit=_(TIME_AXES[value][0]))
                    add(text, "time_axis", value, scene.time_axis == value)
            menu.addSeparator()
            for value, text in TIME_SCALES.items():
                add(_(text), "time_scale", value, view.time_scale == value)
        menu.addSeparator()
        menu.addAction(_("Enlarge or restore"), self.view.double_clicked.emit)
        for text, act in self.extra_actions:
            menu.addAction(text, partial(act, self.name))
        menu.popup(position)


class SurfaceCard(Card):
    """The card of the loss surface. Its tools pick the parameters and slices, and drop balls."""

    def make_tools(self) -> list[QWidget]:
        look = self._controller.look
        self.across = Choice(_("Parameter across"), lambda index: look(across=index))
        self.up = Choice(_("Second parameter"), lambda index: look(up=index))
        for choice in (self.across, self.up):
            choice.setFixedWidth(58)
        self.held = QLineEdit()
        self.held.setMaximumWidth(120)
        set_help(
            self.held,
            _("Slices at"),
            _("Values of the second parameter to slice at, such as 80, 90, 100."),
        )
        self.held.editingFinished.connect(self._set_slices)
        balls_help = _(
            "Drop many balls: start from a grid of points, and mark each by where it ends."
        )
        self.balls = tool_button(_("Drop many balls"), lambda on: look(balls=on), balls_help, True)
        return [self.across, self.up, self.held, self.balls]

    def _set_slices(self) -> None:
        """Slice the surface at the typed values of the second parameter."""
        if self.held.isModified():
            self.held.setModified(False)
            values = self.held.text().strip() or ()
            self._controller.guard(partial(self._controller.look, slices_at=values))

    def refresh_tools(self) -> None:
        scene = self._controller.scene
        size, symbols = scene.experiment.size, wording.symbols(scene.experiment, scaled=True)
        is_slice = self.name == "slice" and size > 1
        self.across.setVisible(size > 2 or is_slice)
        self.up.setVisible(size > 2)
        for choice, index in zip((self.across, self.up), scene.pair, strict=True):
            choice.offer(dict(enumerate(symbols)), index)
        self.held.setVisible(is_slice)
        self.held.setPlaceholderText(_("at {symbol} = …").format(symbol=symbols[scene.pair[1]]))
        if not self.held.isModified():
            self.held.setText(wording.as_typed(scene.view.slices_at))
        self.balls.setVisible(scene.can_drop_balls and not is_slice)
        self.balls.setChecked(scene.view.balls)


class DataCard(Card):
    """The card of the data. Its tools pick the features, fit a line by hand and edit points."""

    def make_tools(self) -> list[QWidget]:
        look, arrange = self._controller.look, self._controller.arrange
        self.feature = Choice(_("Feature shown"), lambda index: look(feature=index))
        self.feature_up = Choice(_("Second feature"), lambda index: look(feature_up=index))
        self.new_class = Choice(
            _("Class to add"),
            lambda value: arrange(class_to_add=value),
            _("A click adds a point of this class, and Shift+click one of the next."),
        )
        for choice in (self.feature, self.feature_up, self.new_class):
            choice.setFixedWidth(120)
        hand_help = _("Drag the line, watch its errors, then press play to descend from there.")
        self.by_hand = tool_button(_("Try by hand"), self.set_by_hand, hand_help, True)
        edit_help = _("Click to add a point, drag to move one, right-click to delete one.")
        self.edit = tool_button(_("Edit points"), self.set_editing, edit_help, True)
        return [self.feature, self.feature_up, self.new_class, self.by_hand, self.edit]

    def set_by_hand(self, on: bool) -> None:
        """Switch fitting by hand on or off. Switching it on pauses, and ends editing points."""
        if on:
            self._controller.arrange(editing_points=False)
            self._playback.pause()
        self._controller.look(squares=on)

    def set_editing(self, on: bool) -> None:
        """Switch editing points on or off, and end fitting by hand."""
        self._controller.arrange(editing_points=on)
        self._controller.look(squares=False)
        self.refresh()

    def refresh_tools(self) -> None:
        scene, plot = self._controller.scene, self.view.plot
        assert isinstance(plot, DataPlot | Data3DPlot)
        features = wording.columns(scene.experiment)[0]
        self.feature.setVisible(len(features) > len(plot.features))
        self.feature_up.setVisible(len(features) > len(plot.features) > 1)
        self.feature_up.offer(dict(enumerate(features)), plot.features[-1])
        self.feature.offer(dict(enumerate(features)), plot.features[0])
        if isinstance(plot, DataPlot):
            self._refresh_editing_tools(plot)
        else:
            for tool in (self.new_class, self.by_hand, self.edit):
                tool.hide()

    def _refresh_editing_tools(self, plot: DataPlot) -> None:
        """Show the tools that move the line and the points, which only the flat plot has."""
        scene = self._controller.scene
        self.edit.setVisible(can_edit_points(scene))
        wants_editing = self._controller.arrangement.editing_points or not plot.data.rows
        self.edit.setChecked(can_edit_points(scene) and wants_editing)
        self.new_class.setVisible(plot.has_boundary and self.edit.isChecked())
        if plot.has_boundary:
            labels = dict(enumerate(map(markup.plain, class_labels(plot))))
            self.new_class.offer(labels, self._controller.arrangement.class_to_add % len(labels))
        self.by_hand.setVisible(can_try_by_hand(plot.fit))
        self.by_hand.setChecked(scene.view.squares)
        if plot.shows_editing != self.edit.isChecked():
            plot.shows_editing = self.edit.isChecked()
            plot.rearrange()
            self.view.viewport().update()
