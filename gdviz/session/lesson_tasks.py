"""What a lesson asks of the learner, and what it says to an answer or an attempt."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from gdviz.advice.facts import Facts
from gdviz.engine.experiment.run import Run
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.explain import wording
from gdviz.explain.verdict import ExplainedRun
from gdviz.i18n import _
from gdviz.session.lesson_text import Part, Text, in_a_row, one_of

Options = dict[Annotated[str, one_of(SPECS)], Annotated[list[Any], Field(max_length=25)]]


class Judgement(NamedTuple):
    solved: bool
    reply: str


class Question(Part):
    text: Text
    choices: list[Text] = Field(min_length=2, max_length=5)
    answer: int  # counted from 1
    explanation: Text
    then: dict[str, Any] = Field(default={})  # settings that change once it is answered

    @model_validator(mode="after")
    def _check_answer(self) -> Self:
        if not 1 <= self.answer <= len(self.choices):
            raise ValueError(_("answer must be the number of a choice, counted from 1"))
        return self

    def judge(self, choice: int, outcome: Run) -> Judgement:
        """The choice is counted from 1, and the outcome is the run after `then`."""
        verdict = _("Right.") if choice == self.answer else _("Not quite.")
        return Judgement(choice == self.answer, in_a_row(verdict, self.explanation.about(outcome)))


class Goal(Part):
    status: Annotated[str, one_of(wording.STATUS)] | None = None
    most_steps: NonNegativeInt | None = None
    most_rows: NonNegativeInt | None = None  # processed in all
    most_loss: float | None = None
    most_start_loss: float | None = None
    most_recent: float | None = None  # the mean loss over the last stretch
    most_held: float | None = None  # the loss on the held-out rows
    least_accuracy: float | None = None  # per cent
    ends_near: tuple[float, ...] | None = None
    within: float = 0.05
    reach_step: NonNegativeInt | None = None

    def shortfalls(self, run: ExplainedRun, step: int) -> Iterator[str]:
        """A sentence for each part of the goal that the run, paused at this step, does not meet."""
        if self.status not in (None, run.status):
            yield run.summary
        rows = int(run.experiment.rows_processed(run.steps))
        held = run.holdout.loss if self.most_held is not None and run.holdout else np.nan
        recent = np.nan if self.most_recent is None else run.objective.sign * Facts(run).recent_cost
        for value, most, text in (
            (run.steps, self.most_steps, _("It takes {value} steps; the goal is {goal} or fewer.")),
            (rows, self.most_rows, _("It reads {value} rows; the goal is {goal} or fewer.")),
            (run.loss_at(-1), self.most_loss, _("The loss ends at {value}; the goal is {goal} or less.")),
            (run.loss_at(0), self.most_start_loss, _("Your loss is {value}; the goal is {goal} or less.")),
            (recent, self.most_recent, _("Lately the loss averages {value}; the goal is {goal} or less.")),
            (held, self.most_held, _("The held-out loss is {value}; the goal is {goal} or less.")),
        ):  # fmt: skip
            if most is not None and not value <= most:
                yield _side_by_side(text, value, most)
        if self.least_accuracy and (right := 100 * (run.accuracy or 0)) < self.least_accuracy:
            text = _("It gets {value}% of the rows right; the goal is {goal}% or more.")
            yield _side_by_side(text, right, self.least_accuracy)
        if self.ends_near and not self._is_near(run):
            yield _("It ends at {end}; the goal is within {within} of {goal}.").format(
                end=wording.point(run.final, 4),
                within=wording.number(self.within),
                goal=wording.point(self.ends_near, 4),
            )
        if self.reach_step and step < self.reach_step:
            yield _("You are at step {step} of {goal}.").format(step=step, goal=self.reach_step)

    def _is_near(self, run: Run) -> bool:
        assert self.ends_near
        fits = len(self.ends_near) == len(run.final)
        return fits and bool(np.abs(run.final - self.ends_near).max() <= self.within)


def _side_by_side(text: str, value: float, goal: float) -> str:
    digits = wording.told_apart(value, goal)
    return text.format(value=wording.number(value, digits), goal=wording.number(goal, digits))


class Task(Part):
    text: Text
    goal: Goal
    solution: dict[str, Any] = Field(default={})
    options: Options = Field(default={})  # to choose from, where runs are computed beforehand
    hint: Text | None = None  # after a miss that no single slider mends
    done: Text

    @property
    def playhead(self) -> int | None:
        """Where to pause in order to show it solved; None to play the run."""
        return self.goal.reach_step or (0 if self.goal.most_start_loss is not None else None)


def way_to(solution: Settings, attempt: Settings, controls: list[str]) -> str:
    """Which way to move the one slider that parts the attempt from the solution, if one does."""
    differing = [n for n in controls if n in SPECS and getattr(attempt, n) != getattr(solution, n)]
    if len(differing) != 1 or not SPECS[name := differing[0]].slider:
        return ""
    is_too_low = amount(getattr(attempt, name)) < amount(getattr(solution, name))
    text = _("{setting}: try higher.") if is_too_low else _("{setting}: try lower.")
    return text.format(setting=_(SPECS[name].label))


def amount(value: Any) -> float:
    """A value's place along its slider."""
    return np.inf if value == "full" else float(value)
