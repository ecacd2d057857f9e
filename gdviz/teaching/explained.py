"""A run that can say how it went. Everything here is worked out on first access."""

from collections.abc import Generator
from string import Formatter
from typing import TYPE_CHECKING

from gdviz.analysis.causes import explain
from gdviz.analysis.fix import Fix, search
from gdviz.analysis.status import status_of
from gdviz.analysis.trials import finish
from gdviz.engine.caching import cached
from gdviz.engine.experiment.run import Run
from gdviz.i18n import _
from gdviz.teaching import sentences, wording
from gdviz.teaching.figures import figures
from gdviz.teaching.step_table import table_of

if TYPE_CHECKING:
    import pandas as pd


class ExplainedRun(Run):
    @cached
    def status(self) -> str:
        return status_of(self)

    @cached
    def _explanation(self) -> tuple[str, list[str]]:
        return explain(self, self.status)

    @property
    def cause(self) -> str:
        return self._explanation[0]

    @cached
    def _found(self) -> list[Fix | None]:
        """Holds the outcome of the search for a fix, once one has run to its end."""
        return [None] if self.status == "converged" else []

    @property
    def fix(self) -> Fix | None:
        """Settings with which this run converges, or None if it does already or none were found."""
        return finish(self.fix_search())

    def fix_search(self) -> Generator[float, None, Fix | None]:
        """Yields the share of its budget spent, and returns the fix."""
        if not self._found:
            self._found.append((yield from search(self, self.cause)))
        return self._found[0]

    @property
    def summary(self) -> str:
        """The diagnosis without its word on the fix, which takes longer to find."""
        cause, remarks = self._explanation
        parts = [sentences.SENTENCES[cause], *(sentences.REMARKS[key] for key in remarks)]
        template = " ".join(map(_, parts))
        names = [name for _text, name, _format, _conversion in Formatter().parse(template) if name]
        return template.format(**figures(self, names))

    @property
    def diagnosis(self) -> str:
        if self.status == "converged" or self.fix:
            return self.summary
        return f"{self.summary} {_(sentences.NO_FIX)}"

    @property
    def names(self) -> list[str]:
        return wording.parameter_names(self.experiment)

    def table(self) -> "pd.DataFrame":
        """A row for each step, with the columns of the exported CSV."""
        return table_of(self)

    def __repr__(self) -> str:
        return f"<Run of {self.steps} steps: params {self.final}, loss {self.loss_at(-1):g}>"
