import re
import xml.etree.ElementTree as ET

import pytest
from PySide6.QtWidgets import QMenu

import gdviz

GREEK = {"parameter_symbol": "theta", "rate_symbol": "alpha", "loss_symbol": "L"}


def words(tmp_path, look, **options):
    (path,) = gdviz.export(tmp_path / "figure.svg", look=look, **options)
    # A formula is an outline, which is named by its plain form.
    nodes = (n for n in ET.parse(path).iter() if n.tag.endswith("}text") or n.get("aria-label"))
    return " ".join(node.get("aria-label") or "".join(node.itertext()).strip() for node in nodes)


def holds(text, *parts):
    """Each formula starts a new element, so spaces cannot be compared."""
    return all(part.replace(" ", "") in text.replace(" ", "") for part in parts)


@pytest.mark.parametrize(
    "options, expected",
    [
        ({"view": "surface"}, ["weight θ₁", "bias θ₀"]),
        ({"view": "loss", "compare": "lr=0.01,0.1"}, ["α = 0.01", "loss L (half MSE)"]),
        ({"view": "step", "optimizer": "momentum"}, ["∂L/∂θ₀", "θ₁ ← θ₁ − α·v", "θ₁·x + θ₀"]),
        ({"view": "step", "line_search": "backtracking", "epochs": 3}, ["L(θ + t·d)"]),
        ({"view": "rate", "schedule": "cosine"}, ["α"]),
        ({"view": "sweep,parameters,normal,surface3d"}, ["learning rate α", "θ₀"]),
        ({"view": "data,slice"}, ["θ₁"]),
    ],
)
def test_no_plot_keeps_the_usual_letters(qapp, tmp_path, options, expected):
    text = words(tmp_path, GREEK, **options)
    assert holds(text, *expected), text
    assert not re.search(r"η|\b[wbJ]\b", text), text


def test_beta_is_not_a_weight_and_a_constant_at_once(qapp, tmp_path):
    text = words(tmp_path, {"parameter_symbol": "beta"}, view="step", optimizer="adam", step=2)
    assert holds(text, "m ← ρ₁·m + (1 − ρ₁)·g₁", "β₁ ← β₁ − η·M")


def test_a_typed_formula_keeps_its_own_letters(qapp, tmp_path):
    text = words(tmp_path, {"parameter_symbol": "beta"}, view="step", function="J(θ) = θ^2")
    assert holds(text, "∂J/∂θ") and "β" not in text


def test_the_window_and_its_diagnosis_follow_and_nothing_else_does(qtbot, show, tmp_path):
    settings = {"lr": 1e-3, "batch_size": "full", "epochs": 5}
    window = show(**settings)
    (menu,) = (menu for menu in window.findChildren(QMenu) if menu.title() == "Notation")
    next(action for action in menu.actions() if action.text() == "θ₀, θ₁").trigger()
    qtbot.waitUntil(lambda: "θ₁ is" in window.workspace.verdict.text.text())
    assert holds(words(tmp_path, {}, view="surface"), "weight w")
    window.shut_down()
    assert "w is" in gdviz.run(**settings).summary
