import contextlib
import random

import numpy as np
import pytest

import gdviz
from gdviz.files import lessons
from gdviz.i18n import LANGUAGES
from gdviz.resources import ROOT
from gdviz.session.lesson_text import PLACEHOLDER, Text
from gdviz.session.scene import Scene

STEPS = {
    f"{name} {i}": step
    for name, lesson in lessons.built_in().items()
    for i, step in enumerate(lesson.steps, 1)
}
OWN = 'title = "Mine"\n[[steps]]\ntitle = "One"\ntext = "Loss {loss}"\nplots = ["loss"]\nsettings = { lr = 0.1 }\n'


def texts(part):
    if isinstance(part, Text):
        yield part
    elif isinstance(part, list):
        for item in part:
            yield from texts(item)
    elif hasattr(type(part), "model_fields"):
        yield from texts(list(vars(part).values()))


def run_of(name, **changes):
    return gdviz.Run.of(STEPS[name].study().change(**changes).current)


def outcome(name):
    return run_of(name, **STEPS[name].question.then)


def test_there_are_ten_short_lessons_each_with_something_to_do():
    assert len(lessons.built_in()) >= 10
    for lesson in lessons.built_in().values():
        assert 3 <= len(lesson.steps) <= 8
        assert any(step.task or step.question for step in lesson.steps)


@pytest.mark.parametrize("name", STEPS)
def test_each_text_is_in_both_languages_with_the_same_real_figures(name):
    STEPS[name].check()
    run = run_of(name)
    for text in texts(STEPS[name]):
        if any(character.isalpha() for character in text.root["en"]):
            assert set(text.root) == set(LANGUAGES)
        assert len({frozenset(PLACEHOLDER.findall(words)) for words in text.root.values()}) == 1
        assert "–" not in text.about(run)


@pytest.mark.parametrize("name", [name for name, step in STEPS.items() if step.task])
def test_each_task_starts_unsolved_and_can_be_solved(name):
    step = STEPS[name]
    start = step.study()
    assert not step.judge(start, Scene.of(start, step.view())).solved
    solved = Scene.of(start.change(**step.task.solution), step.view()).at(
        step.task.goal.reach_step or 0
    )
    assert step.judge(start, solved).solved


def test_starting_on_the_optimum_solves_nothing():
    step = STEPS["learning-rate 5"]
    start = step.study()
    cheat = Scene.of(start.change(init=run_of("learning-rate 5").exact.params), step.view())
    assert cheat.run.status == "converged"
    assert not step.judge(start, cheat).solved


def test_what_the_lessons_claim_is_true():
    assert outcome("slope 2").final[0] == pytest.approx(-np.pi, abs=0.01)
    assert run_of("slope 3", maximize=True, init=-2.5).final[0] == pytest.approx(0, abs=0.01)
    assert outcome("local-optima 1").steps == 100 * run_of("local-optima 1").steps
    assert (run_of("local-optima 4").status, outcome("local-optima 4").status) == (
        "saddle",
        "converged",
    )
    assert outcome("cost 3").exact.loss == pytest.approx(4 * run_of("cost 3").exact.loss)
    assert run_of("one-step 1").objective.gradient(np.array([1.0, 2])) == pytest.approx([2, 1])
    assert outcome("one-step 2").params[1] == pytest.approx([0.8, 1.9])
    assert outcome("normal-equation 3").loss[-1] == pytest.approx(
        run_of("normal-equation 3").loss[-1]
    )
    assert (
        np.abs(outcome("normal-equation 3").final - run_of("normal-equation 3").final).max() > 0.5
    )
    assert outcome("learning-rate 1").loss[-1] > 0.9 * outcome("learning-rate 1").loss[0]
    assert [run_of(f"learning-rate {i}").status for i in (1, 2, 4)] == [
        "converged",
        "noise-floor",
        "diverged",
    ]
    assert np.abs(outcome("learning-rate 3").params).ravel().tolist() == [1] * 15
    assert run_of("scaling 3", lr=0.0146, epochs=999).status != "converged"
    assert outcome("batches 1").steps == 11
    full, tens, single = Scene.of(STEPS["batches 3"].study(), STEPS["batches 3"].view()).runs
    assert full.loss[-1] > 2 * max(tens.loss[-1], single.loss[-1])
    assert run_of("batches 4").status == "noise-floor"
    assert (run_of("scaling 1").status, outcome("scaling 1").status) == ("unfinished", "diverged")
    assert run_of("scaling 1").params[2000, 0] > 0 > run_of("scaling 1").exact.params[0]
    assert outcome("gradients 2").final[0] == pytest.approx(-0.5)
    assert run_of("momentum 2", momentum=0.95).status != "converged"
    assert np.abs(np.diff(outcome("momentum 3").params[:2], axis=0))[0] == pytest.approx(
        [0.09, 0.09]
    )


@pytest.mark.parametrize(
    "old, new, place",
    [
        ("lr = 0.1", "lr = -1", "step 1: Learning rate"),
        ('["loss"]', '["los"]', "step 1, plots, 1: los is not one of"),
        ("{loss}", "{lost}", "step 1, text: lost"),
        ('title = "One"', "title = One", "line 3"),
        ("plots", "plot", "step 1, plots"),
    ],
)
def test_a_mistake_is_reported_with_its_place(tmp_path, old, new, place):
    (path := tmp_path / "mine.toml").write_text(OWN.replace(old, new))
    with pytest.raises(gdviz.InputError, match=f"mine.toml.*{place}"):
        lessons.load(path)


def test_a_lesson_saved_by_notepad_opens(tmp_path):
    (path := tmp_path / "mine.toml").write_bytes(OWN.replace("\n", "\r\n").encode("utf-8-sig"))
    assert str(lessons.load(path).title) == "Mine"


def test_a_mangled_lesson_opens_or_gets_a_clear_error(tmp_path):
    rng, path, opened = random.Random(0), tmp_path / "mine.toml", 0
    lines = (ROOT / "lessons" / "04-one-step.toml").read_text().splitlines()
    values = [
        "0",
        "-1",
        "[]",
        "[[]]",
        '""',
        "{}",
        "true",
        "nan",
        "[1, 2, 3]",
        '{ lr = "a" }',
        "1979-05-27",
        "{ zoom = 0 }",
    ]
    for _ in range(200):
        mangled = list(lines)
        at = rng.choice([i for i, line in enumerate(lines) if " = " in line])
        mangled[at] = rng.choice(["", f"{lines[at].partition(' = ')[0]} = {rng.choice(values)}"])
        path.write_text("\n".join(mangled))
        with contextlib.suppress(gdviz.InputError):
            opened += bool(lessons.load(path))
    assert 0 < opened < 200
