"""The 3-D plot of the data, as a tab of the window."""

from PySide6.QtCore import QPoint

from tests.support import drag


def test_the_tab_shows_while_it_applies_and_the_plot_can_be_turned(qtbot, show):
    window = show()
    card = window.workspace.grid.cards["data"]
    assert not card.tabs["data3d"].isVisible()
    window.change(dataset="plane")
    window.wait()
    card.tabs["data3d"].click()
    window.wait()
    assert card.tabs["data3d"].isVisible() and card.view.plot.name == "data3d"
    assert not (card.by_hand.isVisible() or card.edit.isVisible() or card.feature.isVisible())
    before = card.view.grab().toImage()
    drag(qtbot, card.view.viewport(), QPoint(150, 150), QPoint(210, 170))
    assert (window.controller.view.azimuth, window.controller.view.elevation) == (-2, 42)
    assert card.view.grab().toImage() != before
    qtbot.waitUntil(lambda: "in 3-D" in card.view.accessibleDescription())
    window.change(dataset="line")
    window.wait()
    assert card.view.plot.name == "data" and not card.tabs["data3d"].isVisible()
    assert card.by_hand.isVisible()


def test_choosing_another_feature_drops_the_limits(show):
    window = show(dataset="plane", true_params=[1, 2, 3, 4])
    window.controller.look(data_tab="data3d", data3d_limits="0,1,0,1")
    window.wait()
    card = window.workspace.grid.cards["data"]
    assert card.feature.isVisible() and card.feature_up.isVisible()
    assert card.view.plot.scales.frame == (0, 1, 0, 1)
    window.controller.look(feature_up=2)
    window.wait()
    assert card.view.plot.features == [0, 2] and not window.controller.view.data3d_limits
