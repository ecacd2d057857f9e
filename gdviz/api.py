"""The Python API: run, export and show. Qt is loaded only by those that draw."""

import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdviz.errors import InputError
from gdviz.files.opening import Source, open_document
from gdviz.i18n import _, speaking
from gdviz.teaching.explained import ExplainedRun as Run

if TYPE_CHECKING:
    from gdviz.app.window import MainWindow

__all__ = ["InputError", "Run", "export", "run", "show"]


def run(data: Source = None, **settings: Any) -> Any:
    """Descend, and return the Run; with `compare`, a list of them.

    `data` is a pair (x, y), the path of a table or of a saved experiment, or nothing for built-in
    data. The settings have the names of the command line's flags, such as lr and batch_size.
    """
    study = open_document(data, settings).study
    if settings.get("compare") is None:
        return Run.of(study.current)
    return [Run.of(experiment) for experiment in study.experiments]


def export(
    path: str | os.PathLike[str],
    data: Source = None,
    *,
    lang: str | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> list[Path]:
    """Write the file whose format the extension names, and return the paths written.

    The options are those of `run` and the export options, such as view, step and size.
    `progress` is called with the share done.
    """
    from gdviz.exporters.formats import export_steps
    from gdviz.exporters.options import split_options
    from gdviz.qt import uninterrupted

    with speaking(lang):
        wanted, settings = split_options(Path(path), options)
        if isinstance(data, str | os.PathLike) and Path(data).resolve() == Path(path).resolve():
            raise InputError(_("That would replace the data itself. Export under another name."))
        steps = export_steps(wanted, lambda: open_document(data, settings))
        try:
            share = next(steps)
            while True:
                if progress:
                    progress(share)
                with uninterrupted():
                    share = next(steps)
        except StopIteration as finished:
            return list(finished.value)
        finally:
            with uninterrupted():
                steps.close()


def show(
    data: Source = None,
    *,
    block: bool = True,
    lesson: str | os.PathLike[str] | None = None,
    lang: str | None = None,
    **settings: Any,
) -> "MainWindow":
    """Open the window and return it: once it has closed or, with block=False, at once."""
    from gdviz.app.launch import open_window, run_until_closed

    window = open_window(data, settings, lesson, lang)
    if block:
        run_until_closed(window, {signal.SIGINT: window.close})
    return window
