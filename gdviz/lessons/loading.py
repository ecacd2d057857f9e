"""Loads lessons from TOML files. Nothing in a lesson file is ever executed."""

import os
import tomllib
from functools import cache
from itertools import pairwise
from pathlib import Path

from pydantic import ValidationError

from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.lessons.index import paths
from gdviz.lessons.lesson import Lesson

MAX_FILE_BYTES = 1_000_000


@cache
def built_in() -> dict[str, Lesson]:
    """Load all the built-in lessons, by name and in teaching order."""
    return {name: _read(path) for name, path in paths().items()}


def next_lesson(lesson: Lesson) -> str | None:
    """Return the name of the built-in lesson after this one, or None if there is none."""
    pairs = pairwise(built_in().items())
    return next((name for (_name, earlier), (name, _later) in pairs if earlier == lesson), None)


def load(name_or_path: str | os.PathLike[str]) -> Lesson:
    """Load a built-in lesson by its name, or a user's lesson from its file.

    Every step of a user's lesson is checked, so that a mistake is reported before the lesson
    starts.
    """
    known = paths()
    path = Path(name_or_path)
    if str(name_or_path) in known:
        return _read(known[str(name_or_path)])
    if not path.is_file():
        message = _("There is no lesson or file called {name}. The lessons are: {names}.")
        raise InputError(message.format(name=name_or_path, names=", ".join(known)))
    lesson = _read(path)
    for number, step in enumerate(lesson.steps, 1):
        try:
            step.check()
        except InputError as error:
            raise _file_error(path, _("step {number}").format(number=number), error) from None
    return lesson


def _read(path: Path) -> Lesson:
    """Parse and validate a lesson file. An InputError says where the first mistake is."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(
                _("a lesson may have up to {limit:,} bytes").format(limit=MAX_FILE_BYTES)
            )
        return Lesson.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[0]
        place = [str(part + 1) if isinstance(part, int) else part for part in first["loc"]]
        if place[:1] == ["steps"] and len(place) > 1:
            place[:2] = [_("step {number}").format(number=place[1])]
        raise _file_error(
            path, ", ".join(place), first["msg"].removeprefix("Value error, ")
        ) from None
    except (OSError, ValueError, RecursionError) as error:
        raise _file_error(path, "TOML", error) from None


def _file_error(path: Path, place: str, problem: object) -> InputError:
    return InputError(f"{path.name}, {place}: {problem}")
