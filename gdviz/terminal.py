"""Terminal support for the command line: output streams, progress lines and signals."""

import io
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from gdviz.engine.experiment.experiment import Experiment
from gdviz.explain.verdict import ExplainedRun
from gdviz.i18n import _
from gdviz.progress import finish

PATIENCE = 0.3  # seconds before progress is shown
# What a logout or a shutdown sends. Windows has no SIGHUP.
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


def prepare_streams() -> None:
    """Make sure that stdout and stderr exist and can take any text.

    On Windows, a windowed program has neither, and a pipe would lose all but Western letters.
    """
    sys.stdout = sys.stdout or Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    sys.stderr = sys.stderr or Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


def ending_signals() -> list[signal.Signals]:
    """List the ENDING_SIGNALS that this process does not ignore. nohup has it ignore SIGHUP."""
    return [each for each in ENDING_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]


def end_like_ctrl_c() -> None:
    """Make the ending signals raise KeyboardInterrupt, so that unfinished files are removed."""
    for each in ending_signals():
        signal.signal(each, signal.default_int_handler)


class ProgressLine:
    """A percentage on a terminal that is rewritten in place. A file or a pipe gets nothing."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._shown = ""
        self._due = time.monotonic() + PATIENCE

    def show(self, share: float) -> None:
        line = f"{self._text} {int(100 * share):3}%"
        if line != self._shown and time.monotonic() > self._due and sys.stderr.isatty():
            self._shown = line
            click.echo(f"\r{line}", nl=False, err=True)

    def clear(self) -> None:
        if self._shown:
            width = len(self._shown.encode()) + len("^C")  # no character is wider than its bytes
            click.echo(f"\r{' ' * width}\r", nl=False, err=True)


@contextmanager
def progress_line(text: str) -> Iterator[ProgressLine]:
    """Provide a ProgressLine, and erase it at the end of the `with` block."""
    line = ProgressLine(text)
    try:
        yield line
    finally:
        line.clear()


def compute(experiments: tuple[Experiment, ...]) -> list[ExplainedRun]:
    """Compute a run for each experiment, showing progress."""
    with progress_line(_("Computing…")) as line:
        return list(finish(ExplainedRun.compute_all(experiments), line.show))


def search_for_fix(run: ExplainedRun) -> bool:
    """Search for the run's fix, showing progress. Returns False if Ctrl+C stopped the search."""
    try:
        with progress_line(_("Looking for a fix (Ctrl+C stops)…")) as line:
            finish(run.fix_search(), line.show)
    except KeyboardInterrupt:
        return False
    return True
