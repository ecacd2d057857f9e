"""Placeholders and maths in a lesson's texts."""

import pytest

import gdviz
from gdviz.explain.maths import markup
from gdviz.lessons import loading
from gdviz.lessons.lesson import Translated
from tests.explain.maths_lesson import MATHS_LESSON, maths_lesson


@pytest.fixture(scope="module")
def run():
    return gdviz.run(function="x^2", init=[2], lr=0.25, epochs=1)


def shown(typed, run):
    """The text as it is shown, with the LaTeX of each formula between ⟦ and ⟧."""
    pieces = markup.split(Translated(typed).about(run))
    return "".join(each if isinstance(each, str) else f"⟦{each.latex}⟧" for each in pieces)


@pytest.mark.parametrize(
    "typed, expected",
    [
        (r"$\lambda_{max}$ at {lr}", r"⟦\lambda_{max}⟧ at 0.25"),
        (r"$\frac{df}{dx}$", r"⟦\frac{df}{dx}⟧"),
        (r"$w_{start}^{end} + \text{loss}$", r"⟦w_{start}^{end} + \text{loss}⟧"),
        (r"$\eta = {lr}$", r"⟦\eta = 0.25⟧"),
        (r"$\frac{{lr}}{2} + {a}$", r"⟦\frac{0.25}{2} + {a}⟧"),
        ("${lr}$", "⟦0.25⟧"),
        ("$h = {held}$", r"⟦h = \text{–}⟧"),
        ("costs ${loss}", "costs $1"),
        ("from ${start_loss} to ${loss}", "from $4 to $1"),
        ("${loss}–${start_loss}", "$1–$4"),
        (r"\${loss} and \$x$", "$1 and $x$"),
        (r"$\nonsense = {lr}$", r"$\nonsense = 0.25$"),
        ("$a\n\nb$", "$a\n\nb$"),
        ("$(1, 2)$ and (1, 2)", "⟦(1, 2)⟧ and (1,\N{NO-BREAK SPACE}2)"),
    ],
)
def test_placeholders_and_maths_go_together(run, typed, expected):
    assert shown(typed, run) == expected


def test_a_point_can_be_quoted_in_maths():
    run = gdviz.run(function="x^2 + y^2", init=[3, -7], lr=0.00001, epochs=1)
    assert "$" not in shown("$p = {start}$ and $r = {lr}$", run)


def test_a_mistyped_placeholder_beside_maths_is_refused(tmp_path):
    path = maths_lesson(tmp_path, MATHS_LESSON.replace("Then $a_3$", "$a_3$ is ${lost}"))
    with pytest.raises(gdviz.InputError, match="step 1, text: lost"):
        loading.load(path)


def test_a_title_has_a_plain_form(tmp_path):
    assert str(loading.load(maths_lesson(tmp_path)).title) == "Rates a₁"


def test_every_built_in_formula_can_be_typeset():
    steps = [step for lesson in loading.built_in().values() for step in lesson.steps]
    plain = {step.formula for step in steps if not markup.has_maths(step.marked_formula)}
    assert plain == {"", "loss.backward()"}
    assert not any("$" in step.marked_formula for step in steps)
