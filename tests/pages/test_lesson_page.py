from itertools import product

import pytest
from playwright.sync_api import expect

import gdviz
from gdviz.lessons import loading
from tests.pages.reading import counter, fits_width, loaded

LESSON = '''
title = "Rates <i>&</i> starts"

[[steps]]
title = "Predict"
text = "One.\\n\\nTwo </script>."
settings = { function = "x^2", init = [1], lr = 0.25, epochs = 4 }
plots = ["slice"]
at = "end"
question.text = "And with a rate of 0.5?"
question.choices = ["It is slower", "It arrives"]
question.answer = 2
question.then = { lr = 0.5 }
question.explanation = "It ends at {end}."

[[steps]]
title = "Tune"
text = "Try."
settings = { function = "x^2", init = [1], lr = 0.125, epochs = 1 }
plots = ["slice", "loss"]
controls = ["lr"]
task = { text = "Arrive.", goal.most_loss = 0.01, solution.lr = 0.5, options.lr = [0.25, 0.75], done = "There." }

[[steps]]
title = "Code"
text = "Follow."
settings = { function = "x^2", init = [1], lr = 0.25, epochs = 4 }
plots = ["slice"]
at = 0
code = """
for step in range(4):
    g = 2 * x  # {gradient}
    x -= 0.25 * g  # {parameters}
"""
task = { text = "Make two steps.", goal.reach_step = 2, done = "Made." }
'''
# JavaScript that sets a slider, or a row of radio buttons, to the value of this index.
SET_CONTROL = """(control, value) => {
    const inputs = control.querySelectorAll("input");
    if (inputs[0].type === "radio") return inputs[value].click();
    inputs[0].value = value;
    inputs[0].dispatchEvent(new Event("input"));
}"""


@pytest.fixture(scope="module")
def lesson_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesson")
    (folder / "mine.toml").write_text(LESSON)
    return gdviz.export(folder / "mine.html", lesson=folder / "mine.toml")[0]


def press(page, name):
    """Tap the button of this name, and wait for the animation that it may load."""
    loaded(page).get_by_role("button", name=name, exact=True).tap()
    loaded(page)


def test_a_wrong_answer_is_explained_from_its_run_and_progress_is_kept(visit, lesson_page):
    # On a busy machine, Chromium now and then loses a file: page's storage when it reloads.
    page = loaded(visit(lesson_page, phone=True, served=True))
    assert page.inner_text("h1") == "Rates <i>&</i> starts"
    assert page.locator("#reading p").all_inner_texts() == ["One.", "Two </script>."]
    press(page, "It is slower")
    assert page.inner_text("#question .reply") == "Not quite. It ends at 0."
    press(page, "Next")
    assert page.inner_text("#task .reply") == ""
    for key, way in [("ArrowRight", "higher"), ("End", "lower")]:
        page.get_by_role("slider", name="Learning rate").press(key)
        reply = f"The loss ends at 0.25; the goal is 0.01 or less. Learning rate: try {way}."
        expect(page.locator("#task .reply")).to_have_text(reply)
    page.reload()
    expect(page.locator("#task .reply")).to_have_text(reply)
    press(page, "Show me")
    assert page.inner_text("#task .reply") == "There." and page.inner_text("output") == "0.5"
    press(page, "Back")
    assert page.inner_text(".wrong") == "It is slower" and page.inner_text(".right") == "It arrives"
    press(page, "Reset")
    assert page.locator(".wrong").count() == 0
    press(page, "3")
    press(page, "Finish")
    assert page.inner_text("#ending") == "Still to do: Predict · Code"


def test_code_is_followed_line_by_line(visit, lesson_page):
    page = visit(lesson_page, phone=True)
    press(page, "3")
    for line, value, step in [("g =", "2", 0), ("x -=", "0.5", 1), ("g =", "1", 1)]:
        press(page, "Next line")
        assert line in page.inner_text(".lit") and page.inner_text(".lit i") == value
        assert counter(page) == f"step {step} of 4"
    assert page.inner_text("#task .reply") == "You are at step 1 of 2."
    press(page, "Step forward")
    assert page.inner_text("#task .reply") == "Made."


def solve(page, step):
    """Solve the step's task by trying its own controls, never the "Show me" button."""
    if step.task.goal.reach_step:
        for _step in range(step.task.goal.reach_step):
            page.keyboard.press("ArrowRight")
        return
    controls = page.locator("#task .slider, #task .choice").all()
    counts = [len(values) for values in step.candidates(step.study()).values()]
    for position in product(*map(range, counts)):
        for control, value in zip(controls, position, strict=True):
            control.evaluate(SET_CONTROL, value)
        if loaded(page).locator("#task .solved").count():
            return


@pytest.mark.parametrize("name", loading.built_in())
def test_every_built_in_lesson_can_be_finished_on_a_phone(visit, tmp_path, name):
    path = gdviz.export(tmp_path / "lesson.html", lesson=name, frames=1)[0]
    page = visit(path, phone=True, reduced_motion="reduce")
    for step in loading.load(name).steps:
        assert loaded(page).locator("#plots > svg:has(path, text)").count() and fits_width(page)
        if step.question:
            page.locator(".answer").nth(step.question.answer - 1).tap()
            assert page.inner_text("#question .reply").startswith("Right.")
        if step.task:
            assert not loaded(page).locator("#task .solved").count()
            solve(page, step)
            assert page.locator("#task .solved").count(), str(step.title)
        page.locator(".primary").tap()
    assert page.inner_text("#ending") == "You have finished this lesson."
