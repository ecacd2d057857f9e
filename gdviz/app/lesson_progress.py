"""The learner's answers, kept from one start to the next."""

import json
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from PySide6.QtCore import QSettings

if TYPE_CHECKING:
    from gdviz.lessons.lesson import Lesson, Step


class Record(NamedTuple):
    """What the learner did in one step of a lesson."""

    choice: int | None = None  # the answer to the question, counted from 1
    solution: dict[str, Any] | None = None  # the settings with which the task was solved


def _store() -> QSettings:
    """Open the file of answers.

    Each use opens it anew, so that any thread may read it and each answer is on disk at once.
    """
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "gdviz", "lessons")


def _key(lesson: "Lesson", step: "Step") -> str:
    """The key that a step's record is stored under: a hash of the titles and of what it asks.

    So a step keeps its record when it moves or its text is reworded, but not when it asks something
    else.
    """
    asked: list[Any] = [lesson.title.original, step.title.original, step.settings, step.points]
    if step.question:
        asked.append([choice.original for choice in step.question.choices])
    if step.task:
        asked.append(step.task.goal.model_dump(exclude_defaults=True))
    return sha256(json.dumps(asked, sort_keys=True, default=str).encode()).hexdigest()[:16]


def record_of(lesson: "Lesson", step: "Step") -> Record | None:
    """The stored record of a step, or None if the step was never opened."""
    try:
        return Record(**json.loads(cast(str, _store().value(_key(lesson, step), "", str))))
    except (ValueError, TypeError):
        return None


def save_record(lesson: "Lesson", step: "Step", record: Record) -> None:
    _store().setValue(_key(lesson, step), json.dumps(record._asdict()))


def forget_all() -> None:
    _store().clear()


def steps_done(lesson: "Lesson") -> list[bool]:
    """Whether each step is done: it was opened, its question answered and its task solved."""
    return [_is_done(step, record_of(lesson, step)) for step in lesson.steps]


def _is_done(step: "Step", record: Record | None) -> bool:
    if record is None or (step.question and record.choice is None):
        return False
    return not step.task or record.solution is not None
