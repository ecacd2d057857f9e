import contextlib
import itertools
import random
import re

import pytest

import gdviz
from gdviz.engine.experiment.settings import SPECS
from gdviz.i18n import LANGUAGES
from gdviz.lessons import loading
from gdviz.lessons.lesson import slider_value
from gdviz.lessons.texts import PLACEHOLDER
from gdviz.resources import ROOT
from gdviz.session.scene import Scene
from tests.explain.lesson_steps import STEPS, run_of, texts

TASKS = [name for name, step in STEPS.items() if step.task]
OWN = 'title = "Mine"\n[[steps]]\ntitle = "One"\ntext = "Loss {loss}"\nplots = ["loss"]\nsettings = { lr = 0.1 }\n'


def judged(step, start, **changes):
    scene = Scene.of(start.change(**changes), step.view())
    return step.judge(start, scene.at(step.task.playhead or 0))


def test_there_are_fifteen_short_lessons_each_with_something_to_do():
    assert len(loading.built_in()) >= 15
    for lesson in loading.built_in().values():
        assert 3 <= len(lesson.steps) <= 8
        assert any(step.task or step.question for step in lesson.steps)


@pytest.mark.parametrize("name", STEPS)
def test_each_text_is_in_both_languages_with_the_same_figures(name):
    STEPS[name].check()
    for text in texts(STEPS[name]):
        if re.search("[a-z]{2}", text.root["en"]):
            assert set(text.root) == set(LANGUAGES)
        for pattern in (PLACEHOLDER, r"\d+(?:\.\d+)?"):
            assert len({frozenset(re.findall(pattern, each)) for each in text.root.values()}) == 1


@pytest.mark.parametrize("name", TASKS)
def test_each_task_starts_unsolved_and_can_be_solved(name):
    step = STEPS[name]
    start = step.study()
    assert not step.judge(start, Scene.of(start, step.view())).solved
    assert judged(step, start, **step.task.solution).solved


@pytest.mark.parametrize("name", [name for name in TASKS if STEPS[name].task.solution])
def test_a_miss_points_to_where_the_solving_values_are(name):
    step = STEPS[name]
    start = step.study()
    candidates = step.candidates(start)
    tried = {
        values: judged(step, start, **dict(zip(candidates, values, strict=True)))
        for values in itertools.product(*candidates.values())
    }
    assert len(tried) <= 12
    assert {each.solved for each in tried.values()} == {True, False}
    last = list(candidates)[-1]
    for values, (solved, reply) in tried.items():
        hits = [v[-1] for v, each in tried.items() if each.solved and v[:-1] == values[:-1]]
        if hits and SPECS[last].slider and not solved:
            (is_too_low,) = {slider_value(values[-1]) < slider_value(hit) for hit in hits}
            assert reply.endswith("try higher." if is_too_low else "try lower.")
        else:
            assert "try higher" not in reply and "try lower" not in reply


def test_a_miss_is_told_from_the_learners_own_run():
    step = STEPS["momentum 3"]
    reply = judged(step, step.study(), momentum=0.95).reply
    assert "still swinging" in reply and reply.endswith("Momentum: try lower.")
    step = STEPS["overfitting 2"]
    held = run_of("overfitting 2", degree=5).holdout.loss
    assert f"The held-out loss is {held:.3g};" in judged(step, step.study(), degree=5).reply


def test_the_batch_sizes_that_solve_their_task_have_no_gap():
    step = STEPS["batches 4"]
    start = step.study()
    sizes = [size for size in range(2, 70) if judged(step, start, batch_size=size).solved]
    assert sizes == list(range(5, 50))


def test_starting_on_the_optimum_solves_nothing():
    step = STEPS["learning-rate 5"]
    best = run_of("learning-rate 5").exact.params
    assert run_of("learning-rate 5", init=best).loss[-1] < step.task.goal.most_loss
    assert not judged(step, step.study(), init=best).solved


def test_the_rate_is_taught_without_epochs_or_batches():
    for step in loading.built_in()["learning-rate"].steps:
        assert step.study().current.batches.is_full
        assert not any(re.search("epoch|batch", text.root["en"]) for text in texts(step))


@pytest.mark.parametrize(
    "old, new, place",
    [
        ("lr = 0.1", "lr = -1", "step 1: Learning rate"),
        ('["loss"]', '["los"]', "step 1, plots, 1: los is not one of"),
        ("{loss}", "{lost}", "step 1, text: lost"),
        ('title = "One"', "title = One", "line 3"),
        ("plots", 'bug = "typo"\nplots', "step 1, bug: typo is not one of"),
        ("settings = { ", 'bug = "sign"\nsettings = { function = "x^2", ', "step 1: A bug needs"),
        ("plots", "plot", "step 1, plots"),
    ],
)
def test_a_mistake_is_reported_with_its_place(tmp_path, old, new, place):
    (path := tmp_path / "mine.toml").write_text(OWN.replace(old, new))
    with pytest.raises(gdviz.InputError, match=f"mine.toml.*{place}"):
        loading.load(path)


@pytest.mark.parametrize(
    "plots, look, problem",
    [
        ('["data", "loss"]', 'notes = ["@2:here"]', "several plots.* as in loss:@2:here"),
        ('["data", "loss"]', 'curves = ["true"]', "several plots.* as in data:true"),
        ('["data"]', 'notes = ["loss:@2:here"]', "loss:@2:here needs .* plots: loss"),
        ('["data"]', 'notes = ["@2:here"]', "@2:here needs .* plots: surface, "),
    ],
)
def test_a_note_or_a_curve_that_would_not_be_drawn_is_refused(tmp_path, plots, look, problem):
    (path := tmp_path / "mine.toml").write_text(OWN.replace('["loss"]', plots) + f"look.{look}")
    with pytest.raises(gdviz.InputError, match=f"step 1: .*{problem}"):
        loading.load(path)


def test_a_lesson_saved_by_notepad_opens(tmp_path):
    (path := tmp_path / "mine.toml").write_bytes(OWN.replace("\n", "\r\n").encode("utf-8-sig"))
    assert str(loading.load(path).title) == "Mine"


def test_a_mangled_lesson_opens_or_gets_a_clear_error(tmp_path):
    rng, path, opened = random.Random(0), tmp_path / "mine.toml", 0
    lines = (ROOT / "lessons" / "04-one-step.toml").read_text(encoding="utf-8").splitlines()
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
        path.write_text("\n".join(mangled), encoding="utf-8")
        with contextlib.suppress(gdviz.InputError):
            opened += bool(loading.load(path))
    assert 0 < opened < 200
