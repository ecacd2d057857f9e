"""The Python API: run, export and show. Qt is loaded only by those that draw."""

import os
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdviz.errors import InputError
from gdviz.files.opening import Source, open_document
from gdviz.i18n import speaking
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


def files_read(data: Source, options: Mapping[str, Any]) -> list[Path]:
    """The files that the data comes from, which nothing may overwrite."""
    named = (data, options.get("y_from"))
    return [Path(name) for name in named if isinstance(name, str | os.PathLike)]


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
    from gdviz.exporters.formats import export_task
    from gdviz.exporters.options import split_options
    from gdviz.qt import uninterrupted

    with speaking(lang):
        wanted, settings = split_options(Path(path), options)
        protected = files_read(data, settings)
        task = export_task(wanted, lambda: open_document(data, settings), protected)
        try:
            share = next(task)
            while True:
                if progress:
                    progress(share)
                with uninterrupted():
                    share = next(task)
        except StopIteration as finished:
            return list(finished.value)
        finally:
            with uninterrupted():
                task.close()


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
