"""A lesson's words: in each language, with figures that are taken from a run."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    RootModel,
    field_validator,
    model_validator,
)

from gdviz.engine.experiment.run import Run
from gdviz.explain.quoted_numbers import figures
from gdviz.explain.wording import typed
from gdviz.i18n import LANGUAGES, _, language

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_WITHIN_A_POINT = re.compile(r"(?<=\d), (?=[−\d])")  # a line must not break inside (3, −7)
QUOTED_SETTINGS = ("epochs", "momentum", "degree", "l2", "l1")
FIGURES = (
    *("lr", "last_lr", "dx", "steps", "batch", "start", "start_loss", "slope", "first"),
    *("first_loss", "end", "loss", "recent", "best", "best_point"),
    *("limit", "fastest", "natural", "condition", "growth"),
    *("accuracy", "held", "best_held", "best_step"),
    *QUOTED_SETTINGS,
)


def _check_choice(choices: Collection[str], value: str) -> str:
    if value not in choices:
        message = _("{value} is not one of {choices}")
        raise ValueError(message.format(value=value, choices=", ".join(choices)))
    return value


def one_of(choices: Collection[str]) -> AfterValidator:
    return AfterValidator(lambda value: _check_choice(choices, value))


def in_a_row(*sentences: str) -> str:
    """A Chinese full stop brings its own space."""
    return " ".join(filter(None, sentences)).replace("。 ", "。")


class Part(BaseModel):
    """Any table of a lesson file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Text(RootModel[dict[Annotated[str, one_of(LANGUAGES)], str]]):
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

    @property
    def original(self) -> str:
        """In the language that the file gives first."""
        return next(iter(self.root.values()))

    def __str__(self) -> str:
        return self.root.get(language(), self.original).strip()

    def about(self, run: Run) -> str:
        """With each {figure} taken from the run."""
        known = {name: typed(getattr(run.settings, name)) for name in QUOTED_SETTINGS}
        known |= figures(run, PLACEHOLDER.findall(str(self)))
        text = PLACEHOLDER.sub(lambda found: known.get(found[1], "–"), str(self))
        return _WITHIN_A_POINT.sub(",\N{NO-BREAK SPACE}", text)
