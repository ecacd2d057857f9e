"""The page of a lesson. Each answer and each try at a task is run, recorded and judged beforehand."""

from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any

from gdviz.engine.experiment.settings import SPECS
from gdviz.explain import report
from gdviz.exporters import sliders
from gdviz.exporters.options import ExportOptions
from gdviz.exporters.page import animation
from gdviz.exporters.page.animation import Animation
from gdviz.exporters.page.experiment import RECORDING, SIZES, described
from gdviz.exporters.page.packing import pack, save
from gdviz.i18n import _
from gdviz.lessons import loading
from gdviz.lessons.code import CodeLine, listing, stops
from gdviz.lessons.lesson import Step
from gdviz.plots.figure import Figure
from gdviz.plots.theme import THEMES
from gdviz.progress import Task, between
from gdviz.session.scene import Scene
from gdviz.session.study import Study

FRAMES = 60


def write_lesson_page(path: Path, options: ExportOptions) -> Task[None]:
    assert options.lesson
    lesson = loading.load(options.lesson)
    plans = [StepPlan(step) for step in lesson.steps]
    count = sum(len(plan.studies) for plan in plans)
    recorded: list[Animation] = []
    steps = []
    for plan in plans:
        about: dict[str, Any] = {"reel": len(recorded)}
        for number, study in enumerate(plan.studies):
            start, end = (RECORDING * (len(recorded) + more) / count for more in (0, 1))
            scene = plan.step.scene(study)
            recorded.append((yield from between(start, end, plan.record(scene, options))))
            if number == 0:
                about |= plan.opening(scene)
            if plan.step.question and number == plan.outcome:
                about["question"] |= plan.replies(scene)
        steps.append(about)
    # Answers are kept under this name, so that those to another edition are not taken for these.
    name = sha256(lesson.model_dump_json().encode()).hexdigest()[:16]
    content = {"steps": steps, "name": name, "words": _words()}
    packing = pack("lesson", str(lesson.title), content, recorded, THEMES[options.theme])
    save(path, (yield from between(RECORDING, 1, packing)))


class StepPlan:
    """The studies that a step can come to show. The page counts them from the step's first reel."""

    def __init__(self, step: Step) -> None:
        self.step, self.start = step, step.study()
        self.studies: list[Study] = [self.start]
        candidates = step.candidates(self.start) if step.task else {}
        self.sliders = [
            sliders.PageSlider(name, tuple(values)) for name, values in candidates.items()
        ]
        self.positions = [self._add(changes) for changes in sliders.positions(self.sliders)]
        self.outcome = self._add(step.question.then) if step.question else 0
        sliders.check_steps(self.studies)

    def _add(self, changes: dict[str, Any]) -> int:
        study = self.start.change(**changes)
        if study.current.settings == self.start.current.settings:
            return 0
        self.studies.append(study)
        return len(self.studies) - 1

    def opening(self, scene: Scene) -> dict[str, Any]:
        """What the step says as it opens."""
        step, run = self.step, scene.run
        about: dict[str, Any] = {
            "title": step.title.about(run),
            "paragraphs": step.text.about(run).split("\n\n"),
            "formula": step.formula.strip(),
            "at": step.at,
        }
        if question := step.question:
            about["question"] = {
                "text": question.text.about(run),
                "choices": [choice.about(run) for choice in question.choices],
                "answer": question.answer - 1,
                "outcome": self.outcome,
            }
        if task := step.task:
            solved = self.start.change(**task.solution).current.settings
            about["task"] = {
                "text": task.text.about(run),
                "sliders": [
                    described(slider, self.start) | {"isChoice": not SPECS[slider.name].slider}
                    for slider in self.sliders
                ],
                "positions": self.positions,
                "solution": [slider.nearest(solved) for slider in self.sliders],
                "playhead": task.playhead,
            }
        return about

    def replies(self, outcome: Scene) -> dict[str, Any]:
        question = self.step.question
        assert question
        choices = range(1, len(question.choices) + 1)
        return {"replies": [question.judge(choice, outcome.run).reply for choice in choices]}

    def record(self, scene: Scene, options: ExportOptions) -> Task[Animation]:
        step, task = self.step, self.step.task
        wanted = [scene.tick, *range((task and task.playhead) or 0, 0, -1)]
        ticks = animation.ticks_for(scene.timeline, options.frames or FRAMES, wanted)
        names = [name for name in step.plots if scene.offers(name)] or ["loss"]
        size = SIZES.get(len(names), options.size)
        figure = Figure(scene, names, size, THEMES[options.theme], "vector")
        reel = yield from animation.record(figure, scene, ticks)
        moments = [scene.at(tick) for tick in ticks]
        if "diagnosis" not in step.controls:
            reel.about["verdicts"] = []
        if "results" in step.controls:
            reel.about["results"] = [report.results(scene.run, each.step) for each in moments]
        if step.code:
            reel.about["listings"] = _listings(step.code, moments)
        if task:
            judged = moments if task.goal.reach_step else [scene]
            reel.about["judgements"] = [step.judge(self.start, each)._asdict() for each in judged]
        return reel


def _listings(code: str, moments: list[Scene]) -> list[list[list[CodeLine]]]:
    """For each frame, its listing and then, if the next step has a frame, one for each line run."""
    found = []
    for now, following in pairwise([*moments, moments[-1]]):
        lines = len(stops(code)) if following.step == now.step + 1 else 1
        found.append([listing(code, now.run, now.step, n) for n in range(lines or 1)])
    return found


def _words() -> dict[str, str]:
    return {
        "lesson": _("Lesson"),
        "predict": _("Predict"),
        "turn": _("Your turn"),
        "showMe": _("Show me"),
        "nextLine": _("Next line"),
        "reset": _("Reset"),
        "back": _("Back"),
        "next": _("Next"),
        "finish": _("Finish"),
        "finished": _("You have finished this lesson."),
        "unfinished": _("Still to do:"),
    }
