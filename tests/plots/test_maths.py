"""Typeset maths: what is read as maths, what it says, and how each format holds it."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtGui import QImage, QPainter

import gdviz
from gdviz.engine.formulas.parser import parse_function
from gdviz.engine.objectives.function import FUNCTIONS
from gdviz.engine.optimizers import OPTIMIZERS
from gdviz.explain import wording
from gdviz.explain.maths import latex, markup
from gdviz.explain.maths.typesetting import SYMBOLS_FILE, outline_of
from gdviz.files import saved
from gdviz.plots.geometry import Rect
from gdviz.plots.shapes import Text
from gdviz.plots.text import width_of, wrapped
from gdviz.plots.theme import LIGHT
from gdviz.render.qt import Canvas
from gdviz.session.scene import Scene
from scripts.font_metrics import all_symbols
from tests.drawing import draw
from tests.support import ROOT, command, pixels, program

SVG = "{http://www.w3.org/2000/svg}"


def formulas_in(text):
    return [piece.latex for piece in markup.split(text) if not isinstance(piece, str)]


@pytest.mark.parametrize(
    ("typed", "formulas", "plain"),
    [
        (r"rate $\eta = 0.1$.", [r"\eta = 0.1"], "rate η = 0.1."),
        (r"$\theta_0$ and $x^2$", [r"\theta_0", "x^2"], "θ₀ and x²"),
        (r"$\frac{a+b}{2}$", [r"\frac{a+b}{2}"], "(a+b)/2"),
        (r"$\lambda_{max}$", [r"\lambda_{max}"], "λ_max"),
        (r"\$x\$", [], "$x$"),
        *(
            (text, [], text)
            for text in (
                *(
                    "from $5 to $10",
                    "$5-$10",
                    "$ x$",
                    "$x $",
                    "cost ($) and gain ($)",
                    "$/kg or US$",
                ),
                *(r"$\nosuch$", r"$\frac{1$", "$x^$", r"$\text{<&}$", r"$\text{中}$", "$$", "a$"),
            )
        ),
    ],
)
def test_dollars_are_read_by_pandocs_rule(typed, formulas, plain):
    marked = markup.from_author(typed)
    assert (formulas_in(marked), markup.plain(marked)) == (formulas, plain)
    assert markup.from_author(markup.escaped(typed)) == typed


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("x - (y - 1)", ["f(x, y) = x", r"-\,(y - 1)"]),
        ("(x + 1)/(2y)", [r"f(x, y) = \frac{x + 1}{2 y}"]),
        ("(x^2)^0.25", ["f(x) = (x^{2})^{0.25}"]),
        ("e^(x/2*3)", [r"f(x) = e^{(x/2)\cdot 3}"]),
        ("2*3*sqrt(abs(x))", [r"f(x) = 2\cdot 3 \sqrt{|x|}"]),
        ("log10(x)", [r"f(x) = \operatorname{log}_{10}(x)"]),
        ("3/(1 + exp(x))*y", [r"f(x, y) = (3/(1 + \operatorname{exp}(x))) y"]),
        ("x*(-y)", ["f(x, y) = x ({-}y)"]),
    ],
)
def test_a_formula_keeps_its_meaning(typed, expected):
    assert formulas_in(latex.equation(parse_function(typed))) == expected


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_built_in_function_is_typeset_and_reads_as_before(name):
    formula = parse_function(FUNCTIONS[name].formula)
    marked = latex.equation(formula)
    assert markup.plain(marked) == wording.equation(formula)
    assert all(map(outline_of, formulas_in(marked)))
    lines = wrapped(marked, width_of(marked) * 0.7)
    assert " ".join(map(markup.plain, lines)) == wording.equation(formula) or "…" in lines[-1]


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_the_worked_step_typesets_each_rule_and_leaves_numbers_plain(name):
    cells = [e.shape for e in draw("step", optimizer=name, step=2, epochs=5).find("sheet", Text)]
    rules = [cell for cell in cells if "←" in cell.text]
    assert rules and all(outline_of(*formulas_in(cell.marked)) for cell in rules)
    assert not any(markup.has_maths(cell.marked) for cell in cells if cell.bold)


def test_a_tables_text_is_never_maths(tmp_path):
    (tmp_path / "t.csv").write_text("$x^2$,$y$ \x02a\x01b\x03\n1,2\n2,4\n3,5\n", "utf-8")
    for view, role in (("data", "x label"), ("data", "y label"), ("surface", "x label")):
        (label,) = draw(view, tmp_path / "t.csv").find(role, Text)
        assert "$" in label.shape.text and set(formulas_in(label.shape.marked)) <= {"w"}


@pytest.mark.parametrize("version", [2, 3])
def test_text_saved_before_there_was_maths_stays_text(tmp_path, version):
    content = json.loads(next((ROOT / "tests/files").glob(f"*{version}*.gdviz")).read_bytes())
    assert content["version"] == version and "notes" not in content["view"]
    title = r"$x$ \$ " * 28 + "$y$"
    content["view"]["title"], content["runs"][0]["name"] = title, "$w$"
    (tmp_path / "old.gdviz").write_text(json.dumps(content))
    document = saved.load(tmp_path / "old.gdviz")
    assert markup.from_author(document.view.title) == title
    assert Scene.of(document.study, document.view).tracks[0].label == "$w$"


def test_in_svg_and_pdf_words_stay_text_and_maths_has_a_plain_form(tmp_path):
    options = {"view": "loss", "title": r"Rate $\eta_0$ here"}
    svg = ElementTree.parse(*gdviz.export(tmp_path / "a.svg", **options))
    assert {"Rate", "here"} <= {text.text for text in svg.iter(f"{SVG}text")}
    assert [p.get("aria-label") for p in svg.iter(f"{SVG}path") if p.get("role")] == ["η₀"]
    assert svg.find(f"{SVG}title").text == "Rate η₀ here"
    (pdf,) = gdviz.export(tmp_path / "a.pdf", **options)
    text = subprocess.check_output([program("pdftotext"), pdf, "-"], encoding="utf-8")
    assert "Rate η₀ here" in " ".join(text.split())


def test_maths_looks_the_same_in_png_and_svg(tmp_path):
    options = {
        "view": "loss",
        "title": r"$\sqrt{\frac{a}{b}} + \sum_i \hat{y}_i$",
        "size": "1280x720",
    }
    gdviz.export(tmp_path / "a.png", **options)
    gdviz.export(tmp_path / "a.svg", **options)
    subprocess.run(
        [program("rsvg-convert"), tmp_path / "a.svg", "-o", tmp_path / "b.png"], check=True
    )
    first, second = (pixels(tmp_path / name)[:70, :400, 0] < 128 for name in ("a.png", "b.png"))
    assert first.sum() > 300 and np.sum(first ^ second) < 0.15 * first.sum()


def test_the_saved_symbols_are_those_that_the_library_sets():
    assert json.loads(SYMBOLS_FILE.read_bytes()) == all_symbols()


@pytest.mark.parametrize("settings", ["", "dataset='penguins'", "dataset='blobs'"])
def test_the_usual_plots_do_not_load_the_library(tmp_path, settings):
    script = (
        f"import gdviz, sys; gdviz.export('a.svg', {settings}); assert 'ziamath' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path[0] = {str(ROOT)!r}; {script}"],
        cwd=tmp_path,
        check=True,
    )


@pytest.mark.only_on("linux")
def test_a_missing_glyph_is_an_error_that_names_a_font(tmp_path, monkeypatch):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    for name in ("a.png", "a.pdf"):
        done = command("export", "--title", "梯度", "-o", tmp_path / name)
        assert done.returncode == 2 and "Noto Sans CJK" in done.stderr
        assert not (tmp_path / name).exists()
    assert command("export", "--title", r"w₁ $\eta$", "-o", tmp_path / "a.png").returncode == 0


def test_a_per_cent_sign_does_not_end_a_formula():
    assert markup.plain(markup.from_author("$e = 5% + x$")).replace(" ", "") == "e=5%+x"


@pytest.mark.parametrize("name", ["floor_area", "sepal_len_cm", "x_len_cm"])
def test_a_columns_name_in_a_model_has_no_subscript(name):
    (formula,) = formulas_in(latex.symbols(f"a·{name}"))
    assert formula.endswith(rf"\text{{{name}}}")
    assert markup.plain(markup.from_author(f"${formula}$")).endswith(name)


@pytest.mark.parametrize(("size", "scale"), [(13, 1), (12.5, 2), (20, 1.5)])
def test_a_formula_on_the_screen_lies_where_it_does_in_a_picture(qapp, size, scale):
    def ink(medium):
        image = QImage(400, 120, QImage.Format.Format_RGB32)
        image.fill("white")
        with QPainter(image) as painter:
            painter.scale(scale, scale)
            canvas = Canvas(painter, LIGHT, medium, Rect(0, 0, 200, 60), {})
            canvas.text(
                20.3, 30.6, markup.from_author(r"$\frac{\eta}{\sqrt{v}}$"), "black", size=size
            )
        return 255 - np.array(image.constBits()).reshape(120, 400, 4)[..., 0].astype(float)

    screen, picture = ink("screen"), ink("picture")
    assert screen.sum() == pytest.approx(picture.sum(), rel=0.02) and picture.sum() > 1000
    for places in np.indices(screen.shape):
        middle = np.average(places, weights=picture)
        assert np.average(places, weights=screen) == pytest.approx(middle, abs=0.6)
