import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from gdviz.app.panels.card_tools import RateChangeButton
from gdviz.session import convergence
from tests.support import settle


def tabs(card):
    return [name for name, tab in card.tabs.items() if tab.isVisible()]


def test_the_tabs_of_a_method_show_only_while_they_apply(qtbot, show):
    window = show(function="bowl")
    card = window.workspace.grid.cards["loss"]
    assert tabs(card) == []
    window.controller.change(optimizer="bfgs")
    settle(qtbot, window)
    assert tabs(card) == ["loss", "convergence", "rate", "ray"]
    qtbot.mouseClick(card.tabs["ray"], Qt.LeftButton)
    for step in (0, 1):
        window.seek(step)
        assert card.view.plot.readout().endswith(f"at step {step}")
    window.controller.undo()
    settle(qtbot, window)
    assert (tabs(card), card.view.plot.title(), card.title.text()) == ([], "Value", "Value")


@pytest.mark.parametrize("settings", [{}, {"function": "bowl", "optimizer": "momentum"}], ids=str)
def test_a_change_of_rate_keeps_the_past_and_can_be_taken_back(qtbot, show, settings):
    window = show(epochs=40, **settings)
    button, before = window.workspace.findChild(RateChangeButton), window.run.path
    assert not button.isVisible()
    window.controller.look(loss_tab="rate")
    window.seek(12)
    assert button.isVisible()
    button.menu().popup(button.pos())
    field = button.menu().findChild(QLineEdit)
    assert field.hasFocus()
    qtbot.keyClicks(field, "0.002")
    qtbot.keyClick(field, Qt.Key_Return)
    settle(qtbot, window)
    assert window.run.settings.rate_from == ((12, 0.002),) and window.controller.scene.step == 12
    assert np.array_equal(window.run.path[:13], before[:13])
    assert not np.allclose(window.run.path[13], before[13])
    button.menu().popup(button.pos())
    button.menu().actions()[-1].trigger()
    button.menu().close()
    settle(qtbot, window)
    assert np.array_equal(window.run.path, before)
    window.controller.undo()
    assert window.controller.study.current.settings.rate_from == ((12, 0.002),)
    window.controller.undo()
    assert window.controller.study.current.settings.rate_from == ()


def test_no_tab_is_cut_short_on_a_projector(qtbot, show):
    window = show(l2=0.5, optimizer="bfgs", degree=2, epochs=5)
    window.resize(1024, 768)
    window.controller.look(detail_tab="coefficients", loss_tab="rate", surface_tab="slice")
    settle(qtbot, window)
    for slot in ("surface_tab", "loss", "detail_tab"):
        card = window.workspace.grid.cards[slot]
        assert card.name in tabs(card)
        assert all(card.tabs[n].width() >= card.tabs[n].sizeHint().width() for n in tabs(card))
        assert len(tabs(card)) + len(card.tab_row.more.menu().actions()) == len(card.tab_row.wanted)


def test_the_convergence_of_many_rows_is_worked_out_off_the_gui_thread(qtbot, show):
    window = show(dataset="blobs", samples=50_000, batch_size="full", lr=0.5, epochs=30)
    settle(qtbot, window)
    controller = window.controller
    controller.look(loss_tab="convergence")
    assert controller.view.loss_tab == "loss"
    qtbot.waitUntil(lambda: controller.view.loss_tab == "convergence")
    track = controller.scene.track
    assert not convergence.is_slow(track)
    slopes = [np.linalg.norm(track.objective.gradient(point)) for point in track.path]
    assert track.gradient_norm.at(slice(None)) == pytest.approx(slopes)
