import json
import subprocess
import sys

import pytest
from PySide6.QtGui import QFontInfo, QFontMetricsF

from gdviz.plots.text import FONT_FAMILY, METRICS_FILE, shortened, width_of
from gdviz.render.qt import font
from scripts.font_metrics import all_metrics
from tests.support import ROOT

TEXTS = ["AVERAGE Toyota", "w₁ ← w₁ − η·∂J/∂w₁", "‖g‖ ≈ 10⁻³, β₂ᵗ ⋮", "flipper length (mm)"]


@pytest.mark.parametrize("bold", [False, True])
@pytest.mark.parametrize("text", TEXTS)
def test_text_is_as_wide_as_qt_paints_it(qapp, text, bold):
    assert QFontInfo(font(40, bold)).family() == FONT_FAMILY
    painted = QFontMetricsF(font(40, bold)).horizontalAdvance(text)
    assert width_of(text, 40, bold) == pytest.approx(painted, rel=0.005)  # Qt also joins f and l


def test_the_saved_metrics_are_those_of_the_font():
    assert json.loads(METRICS_FILE.read_bytes()) == all_metrics()


def test_a_chinese_character_is_one_em():
    assert width_of("学习率", 12) == 36


@pytest.mark.parametrize("in_the_middle", [False, True])
def test_shortened_text_fits_and_keeps_all_that_it_can(in_the_middle):
    text = "island (1 = Torgersen)"
    short = shortened(text, 90, in_the_middle=in_the_middle)
    assert 90 - width_of("W") < width_of(short) <= 90
    start, end = short.split("…")
    assert text.startswith(start) and text.endswith(end) and bool(end) == in_the_middle


def test_svg_and_pages_are_written_without_qt(tmp_path):
    code = (
        "import sys, gdviz\n"
        "sys.modules['PySide6'] = sys.modules['pyqtgraph'] = None\n"
        "gdviz.export(sys.argv[1] + '/a.svg', samples=20_000, epochs=1)\n"
        "gdviz.export(sys.argv[1] + '/b.svg', view='surface3d,step')\n"
        "gdviz.export(sys.argv[1] + '/c.html', frames=3)\n"
        "gdviz.export(sys.argv[1] + '/d.html', lesson='learning-rate')\n"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True, cwd=ROOT, timeout=120)
    assert len([path for path in tmp_path.iterdir() if path.stat().st_size > 5000]) == 4
