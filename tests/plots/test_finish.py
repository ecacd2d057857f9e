"""What makes a figure fit for a slide: nothing is hidden, cut or left to litter it."""

import pytest

from tests.drawing import draw

pytestmark = pytest.mark.usefixtures("qapp")


def test_a_settled_run_ends_without_arrows():
    settings = {"function": "x^2 + 2y^2", "init": [-5, -2], "lr": 0.1}
    ended = draw("surface", epochs=20, **settings)
    assert "gradient" not in ended.roles and "downhill" not in ended.legend
    assert "gradient" in draw("surface", epochs=20, step=19, **settings).roles
    assert "gradient" in draw("surface", epochs=1, **settings).roles
