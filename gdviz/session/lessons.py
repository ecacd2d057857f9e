"""What a lesson is: steps that set up an experiment, and questions and tasks that the app checks."""

import re
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    RootModel,
    field_validator,
    model_validator,
)

from gdviz.analysis import starting
from gdviz.engine.data.dataset import from_arrays
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.experiment.settings import SPECS
from gdviz.errors import InputError
from gdviz.i18n import LANGUAGES, _, language
from gdviz.session import study
from gdviz.session.catalogue import CATALOGUE, why_not
from gdviz.session.scene import Scene
from gdviz.session.study import Study
from gdviz.session.view import PLOTS, SLOTS, View
from gdviz.teaching import wording
from gdviz.teaching.figures import figures

PLACEHOLDER = re.compile(r"\{(\w+)\}")
FIGURES = (
    *("lr", "last_lr", "dx", "steps", "batch", "start", "start_loss", "slope", "first"),
    *("first_loss", "end", "loss", "recent", "best", "best_point"),
    *("limit", "fastest", "natural", "condition", "growth"),
)
EXTRAS = ("results", "diagnosis", "by_hand")  # beside the settings, what a step can show


def _check_choice(choices: Any, value: str) -> str:
    if value not in choices:
        message = _("{value} is not one of {choices}")
        raise ValueError(message.format(value=value, choices=", ".join(choices)))
    return value


def _one_of(choices: Any) -> AfterValidator:
    return AfterValidator(lambda value: _check_choice(choices, value))


class Text(RootModel[dict[Annotated[str, _one_of(LANGUAGES)], str]]):
    """A string, or one for each language."""

    @field_validator("root", mode="before")
    @classmethod
    def _by_language(cls, value: Any) -> Any:
        return {"en": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_figures(self) -> Self:
        if not self.root:
            raise ValueError(_("the text is empty"))
        for name in PLACEHOLDER.findall(" ".join(self.root.values())):
            _check_choice(FIGURES, name)
        return self

    def __str__(self) -> str:
        return self.root.get(language(), next(iter(self.root.values()))).strip()

    def about(self, run: Run) -> str:
        """With each {figure} taken from the run."""
        known = figures(run, PLACEHOLDER.findall(str(self)))
        return PLACEHOLDER.sub(lambda found: known.get(found[1], "–"), str(self))


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Question(_Part):
    text: Text
    choices: list[Text] = Field(min_length=2, max_length=5)
    answer: int  # counted from 1
    explanation: Text
    then: dict[str, Any] = {}  # settings that change once it is answered, to show the outcome

    @model_validator(mode="after")
    def _check_answer(self) -> Self:
        if not 1 <= self.answer <= len(self.choices):
            raise ValueError(_("answer must be the number of a choice, counted from 1"))
        return self


class Goal(_Part):
    status: Annotated[str, _one_of(wording.STATUS)] | None = None
    most_steps: NonNegativeInt | None = None
    most_rows: NonNegativeInt | None = None  # processed in all
    most_loss: float | None = None
    most_start_loss: float | None = None
    ends_near: tuple[float, ...] | None = None
    within: float = 0.05
    reach_step: NonNegativeInt | None = None


class Task(_Part):
    text: Text
    goal: Goal
    solution: dict[str, Any] = {}
    done: Text


class Step(_Part):
    title: Text
    text: Text
    formula: str = ""
    points: list[tuple[float, float]] | None = None
    settings: dict[str, Any] = {}
    compare: str | None = None
    plots: list[Annotated[str, _one_of(PLOTS)]] = Field(min_length=1, max_length=4)
    controls: list[Annotated[str, _one_of((*SPECS, *EXTRAS))]] = []
    look: dict[str, Any] = {}
    at: NonNegativeInt | Literal["end"] | None = None  # paused here; otherwise it plays
    question: Question | None = None
    task: Task | None = None

    def study(self) -> Study:
        table = None if self.points is None else from_arrays(*np.reshape(self.points, (-1, 2)).T)
        return study.create(table, self.settings, self.compare)

    def view(self) -> View:
        tabs = {
            slot: name
            for name in self.plots
            for slot in ("surface_tab", "detail_tab")
            if name in SLOTS[slot]
        }
        return View(squares="by_hand" in self.controls).change(**tabs | self.look)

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
        for changes in (self.question and self.question.then, self.task and self.task.solution):
            starting.change(start.current, **(changes or {}))

    def keeps_to_controls(self, start: Study, experiment: Experiment) -> bool:
        """Only the step's own controls may have changed: a start on the optimum solves nothing."""
        before, now = start.current.settings, experiment.settings
        free = set(self.controls)
        if "by_hand" in self.controls or not experiment.start.any():
            free.add("init")
        kept = all(
            getattr(before, name) == getattr(now, name) for name in SPECS if name not in free
        )
        return kept and experiment.table is start.current.table

    def is_solved(self, start: Study, scene: Scene) -> bool:
        assert self.task
        goal, run = self.task.goal, scene.run
        if run.ending == "running" or not self.keeps_to_controls(start, run.experiment):
            return False
        rows = int(run.experiment.batches.rows_seen(run.steps))
        bounds = [
            (run.steps, goal.most_steps),
            (rows, goal.most_rows),
            (run.loss_at(-1), goal.most_loss),
        ]
        bounds += [
            (run.loss_at(0), goal.most_start_loss),
            (-scene.step, goal.reach_step and -goal.reach_step),
        ]
        if goal.ends_near:
            fits = len(goal.ends_near) == len(run.final)
            bounds.append(
                (np.abs(run.final - goal.ends_near).max() if fits else np.inf, goal.within)
            )
        return all(most is None or value <= most for value, most in bounds) and goal.status in (
            None,
            run.status,
        )


class Lesson(_Part):
    title: Text
    steps: list[Step] = Field(min_length=1, max_length=30)
