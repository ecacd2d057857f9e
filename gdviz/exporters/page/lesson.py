"""Builds the web page of a lesson.

The page computes nothing, so each answer and each attempt at a task is run, recorded and judged
beforehand.
"""

from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any

from gdviz.engine.experiment.settings import SPECS
from gdviz.explain import report
from gdviz.exporters import sliders
from gdviz.exporters.options import ExportOptions
from gdviz.exporters.page.animation import Animation, record, ticks_for
from gdviz.exporters.page.experiment import RECORDED_SHARE, SIZES, slider_json
from gdviz.exporters.page.packing import outlines_in, pack, save
from gdviz.i18n import _
from gdviz.lessons import loading
from gdviz.lessons.code import CodeLine, listing, marked_lines
from gdviz.lessons.lesson import Step
from gdviz.plots.figure import Figure
from gdviz.plots.theme import THEMES
from gdviz.progress import Task, subtask
from gdviz.session.scene import Scene
from gdviz.session.study import Study

FRAMES = 60  # of each animation, unless the options say otherwise


def write_lesson_page(path: Path, options: ExportOptions) -> Task[None]:
    """Write the page of the lesson that the options name, and yield the share done."""
    assert options.lesson
    lesson = loading.load(options.lesson)
    plans = [StepPlan(step) for step in lesson.steps]
    count = sum(len(plan.studies) for plan in plans)
    recorded: list[Animation] = []
    steps = []
    for plan in plans:
        step_json: dict[str, Any] = {"firstAnimation": len(recorded)}
        for number, study in enumerate(plan.studies):
            start, end = (RECORDED_SHARE * (len(recorded) + more) / count for more in (0, 1))
            scene = plan.step.scene(study)
            recorded.append((yield from subtask(start, end, plan.record(scene, options))))
            if number == 0:
                step_json |= plan.as_json(scene)
            if plan.step.question and number == plan.outcome:
                step_json["question"] |= plan.replies(scene)
        steps.append(step_json)
    # The browser stores progress under this name, so an edited lesson does not inherit old answers.
    name = sha256(lesson.model_dump_json().encode()).hexdigest()[:16]
    title = lesson.title.marked
    content = {"title": title, "steps": steps, "name": name, "words": _words()}
    judgements = [animation.metadata.get("judgements") for animation in recorded]
    content["maths"] = outlines_in([title, steps, judgements])
    packing = pack("lesson", str(lesson.title), content, recorded, THEMES[options.theme])
    save(path, (yield from subtask(RECORDED_SHARE, 1, packing)))


class StepPlan:
    """All the studies that a lesson's step can come to show, each of which gets an animation.

    `positions` holds the index in `studies` for each position of the task's sliders, and `outcome`
    the index of the study that answers the question. The page adds them to the index of the step's
    first animation.
    """

    def __init__(self, step: Step) -> None:
        self.step, self.start = step, step.study()
        self.studies: list[Study] = [self.start]
        offered = step.candidates(self.start) if step.task else {}
        self.sliders = [sliders.PageSlider(name, tuple(values)) for name, values in offered.items()]
        self.positions = [self._add(changes) for changes in sliders.positions(self.sliders)]
        self.outcome = self._add(step.question.then) if step.question else 0
        sliders.check_steps(self.studies)

    def _add(self, changes: dict[str, Any]) -> int:
        """Add the first study with these changes, and return its index: 0 if nothing changes."""
        study = self.start.change(**changes)
        if study.current.settings == self.start.current.settings:
            return 0
        self.studies.append(study)
        return len(self.studies) - 1

    def as_json(self, scene: Scene) -> dict[str, Any]:
        """The step's texts, question and task, as the page's script reads them."""
        step, run = self.step, scene.run
        content: dict[str, Any] = {
            "title": step.title.about(run),
            "paragraphs": step.text.about(run).split("\n\n"),
            "formula": step.marked_formula,
            "at": step.at,
        }
        if question := step.question:
            content["question"] = {
                "text": question.text.about(run),
                "choices": [choice.about(run) for choice in question.choices],
                "answer": question.answer - 1,
                "outcome": self.outcome,
            }
        if task := step.task:
            solved = self.start.change(**task.solution).current.settings
            content["task"] = {
                "text": task.text.about(run),
                "sliders": [
                    slider_json(slider, self.start) | {"isChoice": not SPECS[slider.name].slider}
                    for slider in self.sliders
                ],
                "positions": self.positions,
                "solution": [slider.nearest(solved) for slider in self.sliders],
                "playhead": task.playhead,
            }
        return content

    def replies(self, outcome: Scene) -> dict[str, Any]:
        """The reply to each choice of the question, given the scene that answers it."""
        question = self.step.question
        assert question
        choices = range(1, len(question.choices) + 1)
        return {"replies": [question.judge(choice, outcome.run).reply for choice in choices]}

    def record(self, scene: Scene, options: ExportOptions) -> Task[Animation]:
        """Record one of the step's scenes, with its results, code and judgements frame by frame."""
        step, task = self.step, self.step.task
        wanted = [scene.tick, *range((task and task.playhead) or 0, 0, -1)]
        ticks = ticks_for(scene.timeline, options.frames or FRAMES, wanted)
        names = [name for name in step.plots if scene.offers(name)] or ["loss"]
        size = SIZES.get(len(names), options.size)
        figure = Figure(scene, names, size, THEMES[options.theme], "vector")
        animation = yield from record(figure, scene, ticks)
        moments = [scene.at(tick) for tick in ticks]
        if "diagnosis" not in step.controls:
            animation.metadata["verdicts"] = []
        if "results" in step.controls:
            animation.metadata["results"] = [
                report.results(scene.run, each.step) for each in moments
            ]
        if step.code:
            animation.metadata["listings"] = _listings(step.code, moments)
        if task:
            judged = moments if task.goal.reach_step else [scene]
            animation.metadata["judgements"] = [
                step.judge(self.start, each)._asdict() for each in judged
            ]
        return animation


def _listings(code: str, moments: list[Scene]) -> list[list[list[CodeLine]]]:
    """The step's code with its values, for each frame.

    A frame has its own listing and then, if the next step has a frame too, one for each line that
    is run on the way there.
    """
    found = []
    for now, following in pairwise([*moments, moments[-1]]):
        lines = len(marked_lines(code)) if following.step == now.step + 1 else 1
        found.append([listing(code, now.run, now.step, n) for n in range(lines or 1)])
    return found


def _words() -> dict[str, str]:
    """The translated texts that the lesson's scripts show."""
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
