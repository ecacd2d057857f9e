"""A run that can say how it went. Everything here is worked out on first access."""

from collections.abc import Generator

from gdviz.analysis.status import status_of
from gdviz.engine.caching import cached
from gdviz.engine.experiment.run import Run
from gdviz.i18n import _
from gdviz.teaching import diagnosis, sentences, wording
from gdviz.teaching.fix import Fix, search


class ExplainedRun(Run):
    @cached
    def status(self) -> str:
        return status_of(self)

    @cached
    def cause(self) -> str:
        return diagnosis.cause(self, self.status)

    @cached
    def fix(self) -> Fix | None:
        """Settings with which this run converges, or None if it does already or none were found."""
        for _share in self.fix_search():
            pass
        return self.fix

    def fix_search(self) -> Generator[float, None, Fix | None]:
        """Yields the share of its budget spent, and returns the fix, which `fix` then remembers."""
        if "fix" not in vars(self):
            converged = self.status == "converged"
            vars(self)["fix"] = None if converged else (yield from search(self, self.cause))
        return self.fix

    @property
    def summary(self) -> str:
        """The diagnosis without its word on the fix, which takes longer to find."""
        return diagnosis.sentence(self, self.cause)

    @property
    def diagnosis(self) -> str:
        if self.status == "converged" or self.fix:
            return self.summary
        return f"{self.summary} {_(sentences.NO_FIX)}"

    @property
    def names(self) -> list[str]:
        return wording.parameter_names(self.experiment)

    def __repr__(self) -> str:
        return f"<Run of {self.steps} steps: params {self.final}, loss {self.loss[-1]:g}>"
