import pytest
from PySide6.QtWidgets import QMenu

from gdviz.app.panels.subject import ColumnButtons


@pytest.fixture
def homes(tmp_path):
    rows = "".join(f"{50 + 7 * i},{i * i % 5 + 1},house {i},{100 + 3 * i * i}\n" for i in range(12))
    (path := tmp_path / "homes.csv").write_text(f"area,R&D,name,price\n{rows}")
    return path


def choose(qtbot, window, button, text):
    """Returns all that the menu offered."""
    before = window.controller.revision
    button.click()
    qtbot.waitUntil(lambda: any(menu.isVisible() for menu in button.findChildren(QMenu)))
    (menu,) = (menu for menu in button.findChildren(QMenu) if menu.isVisible())
    actions = {action.text(): action for action in menu.actions()}
    actions[text].trigger()
    menu.hide()
    qtbot.waitUntil(lambda: window.controller.revision is not before)
    window.wait()
    return list(actions)


def in_use(window):
    data = window.run.experiment.data
    return *data.x_names, data.y_name


def test_x_and_y_are_chosen_in_the_sidebar(qtbot, show, homes):
    window = show(homes, x="area", y="price")
    buttons = window.findChild(ColumnButtons)
    assert (buttons.features.text(), buttons.target.text()) == ("x: area ▾", "y: price ▾")
    assert choose(qtbot, window, buttons.features, "R&&D") == ["area", "R&&D"]
    assert in_use(window) == ("R&D", "price")
    choose(qtbot, window, buttons.target, "R&&D")
    assert in_use(window) == ("price", "R&D")


def test_one_of_several_features_is_dropped(qtbot, show, homes):
    window = show(homes, x=["area", "R&D"], y="price")
    choose(qtbot, window, window.findChild(ColumnButtons).features, "area")
    assert in_use(window) == ("R&D", "price")


def test_built_in_data_has_no_columns_to_choose(show):
    assert not show().findChild(ColumnButtons).isVisible()
