"""What a lesson is: steps that set up an experiment, and questions and tasks that the app checks."""

from collections import deque
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from gdviz.engine.data.columns import from_arrays
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import SPECS, validate
from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.session import study
from gdviz.session.catalogue import CATALOGUE, why_not
from gdviz.session.changes import change
from gdviz.session.lesson_bugs import BUGS, MOST_STEPS, can_have_bug, with_bug
from gdviz.session.lesson_tasks import Judgement, Question, Task, amount, way_to
from gdviz.session.lesson_text import Part, Text, in_a_row, one_of
from gdviz.session.own_run import RightStudy
from gdviz.session.scene import Scene
from gdviz.session.study import Study
from gdviz.session.view import PLOTS, SLOTS, TAB_OPTIONS, View

EXTRAS = ("results", "diagnosis", "by_hand")  # beside the settings, what a step can show


class Step(Part):
    title: Text
    text: Text
    formula: str = ""
    code: str = Field(default="", max_length=2000)
    bug: Annotated[str, one_of(BUGS)] | None = None  # its path is drawn beside the run
    points: list[tuple[float, float]] | None = None
    settings: dict[str, Any] = Field(default={})
    compare: str | None = None
    plots: list[Annotated[str, one_of(PLOTS)]] = Field(min_length=1, max_length=4)
    controls: list[Annotated[str, one_of((*SPECS, *EXTRAS))]] = Field(default=[])
    look: dict[str, Any] = Field(default={})
    at: NonNegativeInt | Literal["end"] | None = None  # paused here; otherwise it plays
    question: Question | None = None
    task: Task | None = None

    def study(self) -> Study:
        table = None if self.points is None else from_arrays(*np.reshape(self.points, (-1, 2)).T)
        created = study.create(table, self.settings, self.compare)
        return RightStudy((created.current,)) if self.bug else created

    def view(self) -> View:
        tabs = {
            option: name
            for name in self.plots
            for slot, option in TAB_OPTIONS.items()
            if name in SLOTS[slot]
        }
        return View(squares="by_hand" in self.controls).change(**tabs | self.look)

    def scene(self, shown: Study) -> Scene:
        """With all that the step's plots draw, at the step's pause or else at the end."""
        scene = deque(Scene.of(shown, self.view()).completed(self.plots), maxlen=1)[0]
        if self.bug:
            scene = with_bug(scene, self.bug)
        return scene.at(self.at if isinstance(self.at, int) else scene.timeline.length)

    def check(self) -> None:
        """Raises InputError where the step asks for what cannot be."""
        start = self.study()
        self.view()
        for plot in self.plots:
            # With rows, the step's controls may yet make the plot apply.
            if not start.current.has_rows and not CATALOGUE[plot].applies(start.current):
                raise InputError(why_not(plot, start.current))
        if any(len(set(self.plots) & set(names)) > 1 for names in SLOTS.values()):
            raise InputError(
                _("Two of these plots are tabs of one panel; show them in separate steps.")
            )
        if self.bug and not can_have_bug(start.current):
            message = _(
                "A bug needs plain descent on data, with two parameters or more and at most "
                "{limit:,} steps."
            )
            raise InputError(message.format(limit=MOST_STEPS))
        if self.question:
            change(start.current, **self.question.then)
        if self.task:
            solved = change(start.current, **self.task.solution)
            for name, values in self.task.options.items():
                for value in values:
                    change(solved, **{name: value})

    def candidates(self, start: Study) -> dict[str, list[Any]]:
        """For each setting that the task turns on, a few values: the first, the solution's, and
        the task's options. Numbers come in order."""
        assert self.task
        solved, found = start.change(**self.task.solution), {}
        for name in self.task.solution | self.task.options:
            declared = (solved.change(**{name: each}) for each in self.task.options.get(name, []))
            studies = (start, *declared, solved)
            values = list(dict.fromkeys(getattr(each.current.settings, name) for each in studies))
            found[name] = sorted(values, key=amount) if SPECS[name].slider else values
        return found

    def keeps_to_controls(self, start: Study, experiment: Experiment) -> bool:
        """Only the step's own controls may have changed: a start on the optimum solves nothing."""
        before, now = start.current.settings, experiment.settings
        free = set(self.controls)
        # A choice, such as that of a loss, brings its own constants along.
        free |= {name for name, spec in SPECS.items() if spec.needs and spec.needs[0] in free}
        if "by_hand" in self.controls or not experiment.start.any():
            free.add("init")
        kept = all(
            getattr(before, name) == getattr(now, name) for name in SPECS if name not in free
        )
        return kept and experiment.table is start.current.table

    def judge(self, start: Study, scene: Scene) -> Judgement:
        """Whether the scene's whole run solves the task, and what to say about that run."""
        assert self.task
        task, run = self.task, scene.run
        if not self.keeps_to_controls(start, run.experiment):
            text = _(
                "For this task, change only the controls shown here. Reset puts the rest back."
            )
            return Judgement(False, text)
        shortfall = next(task.goal.shortfalls(run, scene.step), None)
        if shortfall is None:
            return Judgement(True, task.done.about(run))
        if run.status == "diverged" and task.playhead is None:
            shortfall = run.summary  # its last numbers would explain nothing
        advice = ""
        if task.solution:
            solution = validate(dict(start.current.settings) | task.solution)
            advice = way_to(solution, run.settings, self.controls)
        if task.hint and not advice:
            advice = task.hint.about(run)
        return Judgement(False, in_a_row(shortfall, advice))


class Lesson(Part):
    title: Text
    steps: list[Step] = Field(min_length=1, max_length=30)
