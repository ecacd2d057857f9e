"""In a notebook, runs and checks show as a page that plays. It needs no display and no event loop."""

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
LINE_HEIGHT = 22


def shell() -> Any:
    """IPython's, if this program runs in it."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def is_open() -> bool:
    """A notebook's shell has a kernel, and a terminal's has none."""
    return hasattr(shell(), "kernel")


def offer_players() -> None:
    """Makes a Run or a check's result show as a player when it is a cell's value."""
    if is_open():
        html = shell().display_formatter.formatters["text/html"]
        html.for_type(ExplainedRun, lambda run: runs_html((run,)))
        html.for_type("gdviz.explain.check.Check", check_html)


def display(runs: tuple[ExplainedRun, ...]) -> None:
    shell().display_pub.publish({"text/html": runs_html(runs), "text/plain": repr(list(runs))})


def keep_windows_alive() -> None:
    """Has IPython run Qt's event loop between cells, as %gui qt does."""
    if (ipython := shell()) and not ipython.active_eventloop:
        ipython.run_line_magic("gui", "qt")


def runs_html(runs: tuple[ExplainedRun, ...]) -> str:
    from gdviz.session.scene import Scene
    from gdviz.session.view import View

    scene = Scene(Study(tuple(run.experiment for run in runs)), runs, View())
    return _framed(scene, "\n".join(run.summary for run in runs))


def check_html(check: "Check") -> str:
    from gdviz.session.checked_run import scene_of
    from gdviz.session.view import View

    status = "right" if check.matches else "unknown" if check.cause == "unknown" else "wrong"
    verdict = {"status": status, "name": "", "text": check.message}
    return _framed(scene_of(check.finding, View()), check.message, verdict)


def _framed(scene: "Scene", words: str, verdict: dict[str, str] | None = None) -> str:
    """A sandbox keeps the page and the notebook apart. Where frames are barred, the words show."""
    from gdviz.exporters.options import split_options
    from gdviz.exporters.page.experiment import page_of
    from gdviz.progress import finish

    options, _settings = split_options(Path("page.html"), {"frames": FRAMES})
    page = finish(page_of(options, scene, verdict))
    assert page
    lines = sum(1 + len(line) // 100 for line in words.splitlines())
    height = f"calc(clamp(320px, 55cqw, 620px) + {175 + LINE_HEIGHT * max(lines, 2)}px)"
    return (
        '<div style="container-type: inline-size; width: 100%">'
        f'<iframe title="gdviz" sandbox="allow-scripts" srcdoc="{escape(page)}" '
        f'style="width: 100%; max-width: 1200px; height: {height}; border: 0; border-radius: 10px">'
        f"{escape(words)}</iframe></div>"
    )
