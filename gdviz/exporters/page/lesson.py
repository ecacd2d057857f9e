"""The page of a lesson."""

from collections.abc import Iterator
from pathlib import Path

from gdviz.exporters.options import ExportOptions
from gdviz.exporters.page.writing import write_page
from gdviz.files import lessons
from gdviz.session.scene import Scene


def write_lesson_page(path: Path, options: ExportOptions) -> Iterator[float]:
    assert options.lesson
    step = lessons.load(options.lesson).steps[0]
    yield from write_page(path, options, Scene.of(step.study(), step.view()))
