import subprocess

import pytest

import gdviz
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
