"""Jupyter support: shows runs and checks inline, as an HTML page that plays.

The page needs no display and no event loop.
"""

import sys
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdviz.explain.verdict import ExplainedRun
from gdviz.session.study import Study

if TYPE_CHECKING:
    from gdviz.explain.check import Check
    from gdviz.session.scene import Scene

FRAMES = 120  # few enough to appear within about a second
LINE_HEIGHT = 22  # pixels for each line of the verdict
LINE_LENGTH = 100  # characters after which a line of the verdict is expected to wrap
CONTROLS_HEIGHT = 175  # pixels for all of the page but its plots and its verdict


def shell() -> Any:
    """Return the IPython shell that this program runs in, or None."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def is_open() -> bool:
    """Whether this program runs in a notebook, whose shell has a kernel, unlike a terminal's."""
    return hasattr(shell(), "kernel")


def register_html_formatters() -> None:
    """Make a Run or a check's result show as a player when it is a cell's value."""
    if is_open():
        html = shell().display_formatter.formatters["text/html"]
        html.for_type(ExplainedRun, lambda run: runs_html((run,)))
        html.for_type("gdviz.explain.check.Check", check_html)


def display(runs: tuple[ExplainedRun, ...]) -> None:
    """Show these runs as a player in the current cell's output."""
    shell().display_pub.publish({"text/html": runs_html(runs), "text/plain": repr(list(runs))})


def enable_qt_event_loop() -> None:
    """Have IPython run Qt's event loop between cells, as %gui qt does."""
    if (ipython := shell()) and not ipython.active_eventloop:
        ipython.run_line_magic("gui", "qt")


def runs_html(runs: tuple[ExplainedRun, ...]) -> str:
    from gdviz.session.scene import Scene
    from gdviz.session.view import View

    scene = Scene(Study(tuple(run.experiment for run in runs)), runs, View())
    return _iframe(scene, "\n".join(run.summary for run in runs))


def check_html(check: "Check") -> str:
    from gdviz.session.checked_run import scene_of
    from gdviz.session.view import View

    status = "right" if check.matches else "unknown" if check.cause == "unknown" else "wrong"
    verdict = {"status": status, "name": "", "text": check.message}
    return _iframe(scene_of(check.finding, View()), check.message, verdict)


def _iframe(scene: "Scene", text: str, verdict: dict[str, str] | None = None) -> str:
    """Build an <iframe> that plays the scene, sandboxed to keep the page and the notebook apart.

    `text` is shown instead where iframes are not allowed.
    """
    from gdviz.exporters.options import split_options
    from gdviz.exporters.page.experiment import build_page
    from gdviz.progress import finish

    options, _settings = split_options(Path("page.html"), {"frames": FRAMES})
    page = finish(build_page(options, scene, verdict))
    assert page
    lines = sum(1 + len(line) // LINE_LENGTH for line in text.splitlines())
    height = f"calc(clamp(320px, 55cqw, 620px) + {CONTROLS_HEIGHT + LINE_HEIGHT * max(lines, 2)}px)"
    return (
        '<div style="container-type: inline-size; width: 100%">'
        f'<iframe title="gdviz" sandbox="allow-scripts" srcdoc="{escape(page)}" '
        f'style="width: 100%; max-width: 1200px; height: {height}; border: 0; border-radius: 10px">'
        f"{escape(text)}</iframe></div>"
    )
