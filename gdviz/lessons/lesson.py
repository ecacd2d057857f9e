"""The format of a lesson, as pydantic models, and how a learner's answers are judged.

A lesson is a list of steps. Each has text, an experiment and plots, and may ask a multiple-choice
question or set a task.
"""

from collections import deque
from collections.abc import Collection, Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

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

from gdviz.advice.facts import Facts
from gdviz.engine.data.columns import from_arrays
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.experiment.settings import SPECS, Settings, validate
from gdviz.errors import InputError
from gdviz.explain import wording
from gdviz.explain.maths.markup import plain
from gdviz.explain.verdict import ExplainedRun
from gdviz.i18n import LANGUAGES, _, language
from gdviz.lessons.bugs import BUGS, MOST_STEPS, can_have_bug, with_bug
from gdviz.lessons.texts import PLACEHOLDER_NAMES, filled, marked, placeholders
from gdviz.session import study
from gdviz.session.annotations import (
    Note,
    ReferenceCurve,
)
from gdviz.session.catalogue import CATALOGUE, why_not
from gdviz.session.changes import change
from gdviz.session.checked_run import ReferenceStudy
from gdviz.session.scene import Scene
from gdviz.session.study import Study
from gdviz.session.view import PLOTS, SLOTS, TAB_OPTIONS, View

# What a step can list under `controls`, besides the names of settings.
EXTRA_CONTROLS = ("results", "diagnosis", "by_hand")


def _check_choice(choices: Collection[str], value: str) -> str:
    if value not in choices:
        message = _("{value} is not one of {choices}")
        raise ValueError(message.format(value=value, choices=", ".join(choices)))
    return value


def one_of(choices: Collection[str]) -> AfterValidator:
    """Make a pydantic validator that accepts only these strings."""
    return AfterValidator(lambda value: _check_choice(choices, value))


def join_sentences(*sentences: str) -> str:
    """Join sentences with spaces, skipping empty ones. A Chinese full stop needs no space."""
    return " ".join(filter(None, sentences)).replace("。 ", "。")


class LessonTable(BaseModel):
    """The base class for the TOML tables of a lesson file. Unknown keys are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Translated(RootModel[dict[Annotated[str, one_of(LANGUAGES)], str]]):
    """A text given as one string, or as one for each language.

    `marked` and `about` give the current language's with its maths marked, and str() its plain form.
    """

    @field_validator("root", mode="before")
    @classmethod
    def _by_language(cls, value: Any) -> Any:
        return {"en": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_placeholders(self) -> Self:
        if not self.root:
            raise ValueError(_("the text is empty"))
        for text in self.root.values():
            for name in placeholders(text):
                _check_choice(PLACEHOLDER_NAMES, name)
        return self

    @property
    def original(self) -> str:
        """The text in the language that the file gives first, used if a translation is missing."""
        return next(iter(self.root.values()))

    @property
    def typed(self) -> str:
        """The text in the current language, as the author typed it."""
        return self.root.get(language(), self.original).strip()

    @property
    def marked(self) -> str:
        return marked(self.typed)

    def __str__(self) -> str:
        return plain(self.marked)

    def about(self, run: Run) -> str:
        """Return the marked text, with each {placeholder} filled in from this run."""
        return filled(self.typed, run)


# For some settings, the values that a learner can choose from.
Options = dict[Annotated[str, one_of(SPECS)], Annotated[list[Any], Field(max_length=25)]]


class Judgement(NamedTuple):
    """Whether an answer or an attempt is right, and what to tell the learner."""

    solved: bool
    reply: str


class Question(LessonTable):
    """A multiple-choice question."""

    text: Translated
    choices: list[Translated] = Field(min_length=2, max_length=5)
    answer: int  # counted from 1
    explanation: Translated
    then: dict[str, Any] = Field(default={})  # settings that change once it is answered

    @model_validator(mode="after")
    def _check_answer(self) -> Self:
        if not 1 <= self.answer <= len(self.choices):
            raise ValueError(_("answer must be the number of a choice, counted from 1"))
        return self

    def judge(self, choice: int, outcome: Run) -> Judgement:
        """Judge a choice, counted from 1. `outcome` is the run with the `then` settings applied."""
        verdict = _("Right.") if choice == self.answer else _("Not quite.")
        return Judgement(
            choice == self.answer, join_sentences(verdict, self.explanation.about(outcome))
        )


class TaskGoal(LessonTable):
    """The conditions that a run must meet to solve a task. Any that is None is not checked."""

    status: Annotated[str, one_of(wording.STATUS)] | None = None
    most_steps: NonNegativeInt | None = None
    most_rows: NonNegativeInt | None = None  # processed in all
    most_loss: float | None = None
    most_start_loss: float | None = None
    most_recent: float | None = None  # the mean loss over the last stretch
    most_held: float | None = None  # the loss on the held-out rows
    least_accuracy: float | None = None  # per cent
    ends_near: tuple[float, ...] | None = None
    within: float = 0.05  # how far from `ends_near` each parameter may end
    reach_step: NonNegativeInt | None = None  # the playhead must get this far

    def shortfalls(self, run: ExplainedRun, step: int) -> Iterator[str]:
        """Yield a sentence for each condition that the run, paused at this step, does not meet."""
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
                yield _format_against_goal(text, value, most)
        if self.least_accuracy:
            percent_right = 100 * (run.accuracy or 0)
            if percent_right < self.least_accuracy:
                text = _("It gets {value}% of the rows right; the goal is {goal}% or more.")
                yield _format_against_goal(text, percent_right, self.least_accuracy)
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
        is_same_size = len(self.ends_near) == len(run.final)
        return is_same_size and bool(np.abs(run.final - self.ends_near).max() <= self.within)


def _format_against_goal(text: str, value: float, goal: float) -> str:
    """Fill in {value} and {goal}, with enough digits to tell them apart."""
    digits = wording.digits_to_distinguish(value, goal)
    return text.format(value=wording.number(value, digits), goal=wording.number(goal, digits))


class Task(LessonTable):
    """An exercise in which the learner uses the step's controls to make the run meet a goal."""

    text: Translated
    goal: TaskGoal
    solution: dict[str, Any] = Field(default={})
    options: Options = Field(default={})  # offered on exported pages, whose runs are precomputed
    hint: Translated | None = None  # shown after a failed attempt that no single slider would fix
    done: Translated  # shown once it is solved

    @property
    def playhead(self) -> int | None:
        """The step at which to pause to show the task solved, or None to play the run."""
        return self.goal.reach_step or (0 if self.goal.most_start_loss is not None else None)


def slider_hint(solution: Settings, attempt: Settings, controls: list[str]) -> str:
    """Tell the learner which way to move a slider to get from the attempt to the solution.

    The hint is empty unless exactly one of the controls differs, and that one is a slider.
    """
    differing = [n for n in controls if n in SPECS and getattr(attempt, n) != getattr(solution, n)]
    if len(differing) != 1 or not SPECS[differing[0]].slider:
        return ""
    name = differing[0]
    is_too_low = slider_value(getattr(attempt, name)) < slider_value(getattr(solution, name))
    text = _("{setting}: try higher.") if is_too_low else _("{setting}: try lower.")
    return text.format(setting=_(SPECS[name].label))


def slider_value(value: Any) -> float:
    """Return a setting's value as a number to order by. A "full" batch counts as infinite."""
    return np.inf if value == "full" else float(value)


class Step(LessonTable):
    """One page of a lesson: its text, its experiment, and the plots and controls that it shows."""

    title: Translated
    text: Translated
    formula: str = ""
    code: str = Field(default="", max_length=2000)
    bug: Annotated[str, one_of(BUGS)] | None = None  # its path is drawn beside the run
    points: list[tuple[float, float]] | None = None
    settings: dict[str, Any] = Field(default={})
    compare: str | None = None
    plots: list[Annotated[str, one_of(PLOTS)]] = Field(min_length=1, max_length=4)
    controls: list[Annotated[str, one_of((*SPECS, *EXTRA_CONTROLS))]] = Field(default=[])
    look: dict[str, Any] = Field(default={})  # options of the View
    at: NonNegativeInt | Literal["end"] | None = None  # paused here; otherwise it plays
    question: Question | None = None
    task: Task | None = None

    @property
    def marked_formula(self) -> str:
        return marked(self.formula.strip())

    def study(self) -> Study:
        """Create the study that the step starts with."""
        table = None if self.points is None else from_arrays(*np.reshape(self.points, (-1, 2)).T)
        created = study.create(table, self.settings, self.compare)
        return ReferenceStudy((created.current,)) if self.bug else created

    def view(self) -> View:
        """Create the view that the step starts with, with the tabs of its plots open."""
        tabs = {
            option: name
            for name in self.plots
            for slot, option in TAB_OPTIONS.items()
            if name in SLOTS[slot]
        }
        view = View(squares="by_hand" in self.controls).change(**tabs | self.look)
        notes = [note._replace(plot=self._plot_for(note)) for note in view.parsed_notes]
        curves = [curve._replace(plot=self._plot_for(curve)) for curve in view.parsed_curves]
        return view.change(notes=notes, curves=curves)

    def _plot_for(self, typed: Note | ReferenceCurve) -> str:
        """The plot that a note or a curve names or, if it names none, the step's only one.

        Raises InputError if it would never be drawn.
        """
        able = (typed.plot,) if typed.plot else typed.able_plots
        found = [plot for plot in self.plots if plot in able]
        if not found:
            message = _("{typed} needs one of these views among the step's plots: {views}.")
            raise InputError(message.format(typed=typed, views=", ".join(able)))
        if not typed.plot and len(self.plots) > 1:
            message = _("This step has several plots, so put the view first, as in {example}.")
            raise InputError(message.format(example=f"{found[-1]}:{typed}"))
        return found[0]

    def scene(self, shown: Study) -> Scene:
        """Compute all that the step's plots draw, with the playhead at `at` or else at the end."""
        scene = deque(Scene.of(shown, self.view()).completed(self.plots), maxlen=1)[0]
        if self.bug:
            scene = with_bug(scene, self.bug)
        return scene.at(self.at if isinstance(self.at, int) else scene.timeline.length)

    def check(self) -> None:
        """Raise InputError if the step's settings, plots, bug, question or task cannot work."""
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
        """List a few values to offer for each setting in the task's solution or options.

        They are the starting value, the task's options and the solution's value. The values of a
        slider are sorted.
        """
        assert self.task
        solved = start.change(**self.task.solution)
        found = {}
        for name in self.task.solution | self.task.options:
            declared = (solved.change(**{name: each}) for each in self.task.options.get(name, []))
            studies = (start, *declared, solved)
            values = list(dict.fromkeys(getattr(each.current.settings, name) for each in studies))
            found[name] = sorted(values, key=slider_value) if SPECS[name].slider else values
        return found

    def changes_only_controls(self, start: Study, experiment: Experiment) -> bool:
        """Whether the experiment differs from the start only in the step's own controls.

        Other changes would be cheating: starting on the optimum, for example, solves nothing.
        """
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
        """Judge whether the scene's complete run solves the task, and say why or why not."""
        assert self.task
        task, run = self.task, scene.run
        if not self.changes_only_controls(start, run.experiment):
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
            advice = slider_hint(solution, run.settings, self.controls)
        if task.hint and not advice:
            advice = task.hint.about(run)
        return Judgement(False, join_sentences(shortfall, advice))


class Lesson(LessonTable):
    """A whole lesson file."""

    title: Translated
    steps: list[Step] = Field(min_length=1, max_length=30)
