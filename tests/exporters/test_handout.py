import subprocess

import numpy as np
import pytest
from PIL import Image, ImageColor

import gdviz
from gdviz.plots.theme import LIGHT
from tests.explain.maths_lesson import MATHS_LESSON, maths_lesson
from tests.support import program


def pages_of(tmp_path, lesson, lang="en"):
    (path,) = gdviz.export(tmp_path / "h.pdf", lesson=lesson, lang=lang)
    text = subprocess.check_output([program("pdftotext"), path, "-"], text=True)
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


@pytest.mark.parametrize(
    "lang, task, answer",
    [
        ("en", "or less in 20 steps", "That is the tipping point"),
        ("zh_CN", "步之内把", "这就是临界点"),
    ],
)
def test_a_handout_has_a_page_a_step_and_the_answers_last(tmp_path, lang, task, answer):
    *steps, answers = pages_of(tmp_path, "learning-rate", lang)
    assert len(steps) == 5
    assert task in steps[4]
    assert answer in answers and "0.65" in answers
    assert not any(answer in page for page in steps)


def test_a_handout_prints_the_code_without_its_marks(tmp_path):
    page = pages_of(tmp_path, "one-step")[3]
    assert "e = y_hat - y" in page and "{errors}" not in page


def test_long_answers_go_on_to_another_page(tmp_path):
    step = f"""[[steps]]
title = "One"
text = "Text"
plots = ["loss"]
settings = {{ lr = 0.1, epochs = 1 }}
question = {{ text = "?", choices = ["a", "b"], answer = 1, explanation = "{"word " * 500}END" }}
"""
    (path := tmp_path / "mine.toml").write_text('title = "Mine"\n' + 2 * step)
    assert [page.endswith("END") for page in pages_of(tmp_path, path)] == [False, False, True, True]


def test_maths_is_typeset_and_can_be_searched_for(tmp_path):
    step, _second, answers = pages_of(tmp_path, maths_lesson(tmp_path))
    assert r"<b>Keep</b> η = 0.125 below 2/(λ_max), for $5 and $\nonsense$." in step
    for text in ("Rates a₁", "Step a₂", "a₄", '"$a_0$"', "Is it a₅?", "B. Not a₇", "Reach a₉."):
        assert text in step
    assert all(text in answers for text in ("Rates a₁", "Step a₂", "See a₈.", "Reached b₁."))
    assert "Rates a₁" in subprocess.check_output([program("pdfinfo"), tmp_path / "h.pdf"]).decode()


def test_a_formula_is_drawn_in_its_paragraphs_colour(tmp_path):
    pages_of(tmp_path, maths_lesson(tmp_path, MATHS_LESSON.replace("$a_4$", "$MMMMMM$")))
    flags = ["-r", "144", "-l", "1", "-H", "400", "-singlefile"]
    subprocess.run([program("pdftoppm"), *flags, tmp_path / "h.pdf", tmp_path / "top"], check=True)
    with Image.open(tmp_path / "top.ppm") as top:
        assert (np.array(top) == ImageColor.getrgb(LIGHT.accent)).all(axis=2).sum() > 200


def test_a_note_and_a_curve_with_no_view_go_on_a_steps_only_plot(tmp_path):
    look = 'at = "end"\nlook = { notes = ["@1:landed"], curves = ["2x + 9:a line"] }'
    page = pages_of(tmp_path, maths_lesson(tmp_path, MATHS_LESSON.replace('at = "end"', look)))[0]
    assert "landed" in page and "a line" in page


@pytest.mark.parametrize("beside", ["No maths.", "Then $a_3$.", "cost", "See $a_8$."])
def test_a_character_that_no_font_has_is_refused(tmp_path, beside):
    text = MATHS_LESSON.replace(beside, beside + "\N{TANGUT COMPONENT-001}")
    with pytest.raises(gdviz.InputError, match=r"U\+18800"):
        pages_of(tmp_path, maths_lesson(tmp_path, text))
    assert not (tmp_path / "h.pdf").exists()
