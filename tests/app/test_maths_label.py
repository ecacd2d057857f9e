"""The label that typesets maths, judged by the pixels that it paints."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible, QImage

from gdviz.app import widgets
from gdviz.app.maths_label import MathsLabel
from gdviz.explain.maths.markup import from_author

STYLE = "font-size: 20px; color: black; background: white"


@pytest.fixture
def make(qtbot):
    def made(typed, wrap=False, style=STYLE):
        qtbot.addWidget(label := MathsLabel(from_author(typed), wrap=wrap))
        label.setStyleSheet(style)
        label.resize(label.sizeHint())
        return label

    return made


def picture(label, scale=1):
    """The label's pixels, as rows of red, green and blue."""
    image = QImage(label.size() * scale, QImage.Format.Format_RGBA8888)
    image.setDevicePixelRatio(scale)
    label.render(image, QPoint())
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]


def inked(label, scale=1):
    return picture(label, scale).max(axis=2) < 128


def blots(ink):
    """The left, right, top and bottom of each run of columns that have ink."""
    edges = np.flatnonzero(np.diff(ink.any(axis=0), prepend=False, append=False)).reshape(-1, 2)
    return [(a, b, *np.flatnonzero(ink[:, a:b].any(axis=1))[[0, -1]]) for a, b in edges]


def test_without_maths_it_is_an_ordinary_label(qtbot, make):
    label = make("<b>costs</b> $5", wrap=True)
    qtbot.addWidget(usual := widgets.label(label.text(), wrap=True))
    usual.setStyleSheet(STYLE)
    usual.resize(usual.sizeHint())
    assert np.array_equal(picture(label), picture(usual))


def test_a_screen_reader_gets_the_plain_form(make):
    label = make(r"Rate $\eta_1$")
    assert QAccessible.queryAccessibleInterface(label).text(QAccessible.Name) == "Rate η₁"
    label.clear()
    assert label.text() == label.marked == ""


@pytest.mark.parametrize("before", ["x", "\N{MATHEMATICAL SANS-SERIF SMALL X}"])
def test_maths_stands_on_the_baseline_between_its_neighbours(make, before):
    first, formula, last = blots(inked(make(before + " $x$ x"), 4))
    assert formula[2:] == pytest.approx(last[2:], abs=4)
    assert formula[0] - first[1] == pytest.approx(last[0] - formula[1], abs=8)


def test_maths_has_the_colour_of_the_text(make):
    label = make("$M$", style="font-size: 60px; color: #ff0000; background: #000000")
    assert picture(label).max(axis=(0, 1)).tolist() == [255, 0, 0]


def test_maths_is_sharp_at_twice_the_scale(make):
    def blur(scale):
        darkness = 1 - picture(make(r"$\sum M$"), scale)[..., 0] / 255
        return ((darkness > 0.1) & (darkness < 0.9)).sum() / darkness.sum()

    assert blur(2) < 0.7 * blur(1)


@pytest.mark.parametrize("typed", [r"so $\dfrac{a^2}{b_j}$ " * 8, "$" + "a + " * 6 + "b$"])
def test_it_wraps_or_shrinks_and_nothing_is_cut(make, typed):
    label = make(typed, wrap=True, style=STYLE + "; padding: 5px")
    assert label.heightForWidth(150) != label.heightForWidth(3000)
    label.resize(150, label.heightForWidth(150))
    ink = inked(label)
    assert ink.sum() == ink[5:-5, 5:-5].sum() and ink[:, 90:].any()


def test_it_follows_its_alignment(make):
    label = make("$x$")
    label.resize(200, 40)
    for alignment, middle in ((Qt.AlignLeft, 6), (Qt.AlignCenter, 100), (Qt.AlignRight, 194)):
        label.setAlignment(alignment)
        ((left, right, _top, _bottom),) = blots(inked(label))
        assert (left + right) / 2 == pytest.approx(middle, abs=3)
