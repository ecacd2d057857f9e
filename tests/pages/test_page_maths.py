"""Typeset maths in the texts around a page's plots."""

import pytest

import gdviz
from tests.explain.maths_lesson import MATHS_LESSON, maths_lesson
from tests.pages.reading import fits_width, loaded, plot_words

# JavaScript that gives how far below its line's baseline a formula's own baseline is, in pixels.
BASELINE_GAP = """(drawing) => {
    const probe = drawing.parentNode.appendChild(document.createElement("span"));
    probe.style.display = "inline-block";
    return drawing.getScreenCTM().f - probe.getBoundingClientRect().bottom;
}"""


def formulas(page, selector):
    found = loaded(page).locator(selector).get_by_role("img").all()
    return [each.get_attribute("aria-label") for each in found]


def lesson_page(visit, folder, text=MATHS_LESSON, phone=False, **options):
    (path,) = gdviz.export(folder / "maths.html", lesson=maths_lesson(folder, text), **options)
    return loaded(visit(path, phone=phone))


def test_every_text_of_a_lesson_is_typeset_but_not_its_code(visit, tmp_path):
    page = lesson_page(visit, tmp_path)
    assert page.title() == "Rates a₁" and formulas(page, "h1") == ["a₁"]
    assert page.locator(".dot").first.get_attribute("title") == "Step a₂"
    assert formulas(page, "#reading") == ["a₂", "η = 0.125", "2/(λ_max)", "a₃", "a₄"]
    words = page.text_content("#reading p")
    assert words == r"<b>Keep</b>  below , for $5 and $\nonsense$."
    assert "$a_0$" in page.inner_text("#code")
    page.get_by_role("button", name="Not a₇").click()
    loaded(page).get_by_role("button", name="Show me").click()
    assert formulas(page, "#doing") == ["a₅", "a₆", "a₇", "a₈", "a₉", "b₁"]
    page.get_by_role("button", name="Next", exact=True).click()
    assert formulas(page, "#doing") == ["b₂"]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_maths_stands_on_the_baseline_in_the_colour_of_its_text(visit, tmp_path, theme):
    page = lesson_page(visit, tmp_path, theme=theme)
    page.locator(".answer").first.click()
    for drawing in loaded(page).locator(".maths svg").all():
        assert drawing.evaluate(BASELINE_GAP) == pytest.approx(0, abs=0.6)
        fill = drawing.evaluate("each => getComputedStyle(each.firstChild).fill")
        assert fill == drawing.evaluate("each => getComputedStyle(each.parentNode).color")


def test_a_long_formula_fits_on_a_phone(visit, tmp_path):
    long = MATHS_LESSON.replace("a_3", "a + " * 30 + "b").replace("a_6", "c + " * 30 + "d")
    assert fits_width(lesson_page(visit, tmp_path, long, phone=True))


@pytest.mark.parametrize("view", ["loss", "data,loss"])
def test_an_experiments_title_is_typeset_and_shown_once(visit, tmp_path, view):
    words = {"title": r"Trying $\eta_1$ for \$5", "names": ["$a_1$", "b"], "compare": "lr=0.1,0.2"}
    page = visit(gdviz.export(tmp_path / "p.html", view=view, epochs=2, frames=2, **words)[0])
    assert formulas(page, "h1") == ["η₁"] and page.title() == "Trying η₁ for $5"
    assert page.locator("#verdicts b").all_inner_texts() == ["a₁", "b"]
    assert not any("Trying" in text for text in plot_words(page))


def test_a_tables_name_is_not_maths(visit, tmp_path):
    (table := tmp_path / "$a_1$.csv").write_text("x,y\n1,2\n2,3\n3,5\n")
    page = visit(gdviz.export(tmp_path / "p.html", table, view="loss", epochs=2, frames=2)[0])
    assert formulas(page, "h1") == [] and "$a_1$" in page.inner_text("h1")
