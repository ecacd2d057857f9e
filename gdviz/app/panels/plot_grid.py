"""The grid of plots."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from gdviz.app.controller import Controller
from gdviz.app.faults import reports_exceptions
from gdviz.app.panels.card import Card, DataCard, SurfaceCard
from gdviz.app.playback import Playback
from gdviz.plots.catalogue import Cell, cells, slots_shown
from gdviz.plots.plot import Style
from gdviz.session.scene import is_split
from gdviz.session.view import SLOTS

# The slots that have a card class of their own.
CARDS: dict[str, type[Card]] = {"data": DataCard, "surface_tab": SurfaceCard}


class PlotGrid(QWidget):
    """Arranges the cards of plots in a grid, and redraws them whenever the scene changes.

    `cards` holds a card for each slot, and `shown` those that are visible.
    """

    def __init__(
        self,
        controller: Controller,
        playback: Playback,
        style: Style,
        scale: float,
    ) -> None:
        super().__init__()
        self._controller = controller
        self.cards = {
            slot: CARDS.get(slot, Card)(slot, controller, playback, style, scale) for slot in SLOTS
        }
        self.shown: list[Card] = []
        self._places: list[Cell] = []
        self._refreshed_for: object = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(6)
        for index in (0, 1):
            self._grid.setRowStretch(index, 1)
            self._grid.setColumnStretch(index, 1)
        for slot, card in self.cards.items():
            card.setParent(self)
            card.view.double_clicked.connect(partial(self.enlarge_or_restore, slot))
        # Descriptions follow a little later, so that playback does not flood a screen reader.
        self._describe_timer = QTimer(self, singleShot=True, interval=400)
        self._describe_timer.timeout.connect(self._describe)
        controller.moved.connect(self.draw)
        controller.arranged.connect(self.draw)

    def enlarge_or_restore(self, slot: str) -> None:
        """Let this slot's plot fill the grid or, if a plot is enlarged, show them all again."""
        self._controller.arrange(enlarged=None if self._controller.arrangement.enlarged else slot)

    @reports_exceptions
    def showEvent(self, _event: QShowEvent) -> None:
        self.draw()

    @reports_exceptions
    def resizeEvent(self, _event: QResizeEvent) -> None:
        self.draw()

    def draw(self) -> None:
        """Place and draw the cards on show, and refresh their headers if those may have changed."""
        scene, arrangement = self._controller.scene, self._controller.arrangement
        slots = slots_shown(scene)
        if arrangement.enlarged in slots:
            slots = [arrangement.enlarged]
        cards = [self.cards[slot] for slot in slots]
        width = 0 if is_split(scene) else self.width()  # each split plot takes a row
        places = cells([card.name for card in cards], width, self.height())
        if (cards, places) != (self.shown, self._places):
            self.shown, self._places = cards, places
            for card in self.cards.values():
                self._grid.removeWidget(card)
                card.setVisible(card in cards)
            for card, place in zip(cards, places, strict=True):
                self._grid.addWidget(card, *place)
            self._grid.activate()
        if not self.isVisible():
            return
        with scene.in_notation():
            for card in cards:
                card.draw()
        view, surface = scene.view.without_camera(), scene.experiment.surface_key
        key = cards, view, surface, arrangement.editing_points, [card.view.plot for card in cards]
        if key != self._refreshed_for:
            self._refreshed_for = key
            with scene.in_notation():
                for card in cards:
                    card.refresh()
        if not self._describe_timer.isActive():
            self._describe_timer.start()

    def _describe(self) -> None:
        for card in self.shown:
            card.describe()
