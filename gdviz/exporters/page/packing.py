"""Packs animations, styles and scripts into one HTML file.

The file's content security policy forbids it to load anything else.
"""

import gzip
import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from gdviz.explain.maths import markup
from gdviz.explain.maths.typesetting import outline_of
from gdviz.exporters.page.animation import Animation
from gdviz.i18n import _, language
from gdviz.plots.theme import DARK, Theme
from gdviz.progress import Task
from gdviz.render.svg import FONTS
from gdviz.resources import ROOT

FOLDER = ROOT / "page"
COLOURS = ("paper", "desk", "ink", "muted", "rule", "accent", "good", "warning", "bad")
COMMON_SCRIPTS = ("animations.js", "player.js", "maths.js", "sliders.js")
SCRIPTS = {"experiment": ["experiment.js"], "lesson": ["exercises.js", "lesson.js"]}
STYLES = {"experiment": ["page.css"], "lesson": ["page.css", "lesson.css"]}
# SVG of more characters than this is stored once for all the animations that use it. Shorter SVG
# compresses better beside its neighbours.
SHARED_ABOVE_LENGTH = 1000
GZIP_LEVEL = 7


def pack(
    kind: str, title: str, content: dict[str, Any], animations: Sequence[Animation], theme: Theme
) -> Task[str]:
    """Build a page's HTML. Yields the share done, and returns the HTML.

    `kind` is "experiment" or "lesson", and picks the styles and the scripts, which read `content`.
    """
    uses = Counter(
        svg
        for animation in animations
        for svg in _distinct_strings(animation)
        if len(svg) > SHARED_ABOVE_LENGTH
    )
    shared = [svg for svg, count in uses.items() if count > 1]
    packed = []
    for done, animation in enumerate(animations):
        yield done / len(animations)
        packed.append(_packed_animation(animation, shared))
    words = {"play": _("Play"), "pause": _("Pause")}
    data = content | {"words": words | content.get("words", {})}
    data |= {"shared": _zipped(shared), "animations": packed}
    style = _css_variables(theme) + "\n".join(map(_read_resource, STYLES[kind]))
    script = "\n".join(map(_read_resource, (*COMMON_SCRIPTS, *SCRIPTS[kind])))
    texts = {
        "language": language().replace("_", "-"),
        "kind": kind,
        "title": title,
        "needs_script": _("This page needs JavaScript."),
        "start": _("Go to the start"),
        "back": _("Step back"),
        "forward": _("Step forward"),
        "end": _("Go to the end"),
        "timeline": _("Timeline"),
        "diagnosis": _("Diagnosis"),
    }
    return Template(_read_resource("page.html")).substitute(
        {name: escape(text) for name, text in texts.items()},
        policy=f"default-src 'none'; img-src data:; style-src {_policy_hash(style)}; "
        f"script-src {_policy_hash(script)}; base-uri 'none'; form-action 'none'",
        style=style,
        script=script,
        data=json.dumps(data, ensure_ascii=False).replace("<", "\\u003c"),
    )


def outlines_in(texts: Any) -> dict[str, dict[str, Any]]:
    """The outline of each formula in some marked texts, by its LaTeX, as maths.js reads them.

    The texts may be nested in lists and dictionaries.
    """
    pieces = (piece for text in _strings_in(texts) for piece in markup.split(text))
    sources = (piece.latex for piece in pieces if isinstance(piece, markup.Maths))
    return {latex: outline._asdict() for latex in sources if (outline := outline_of(latex))}


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)


def save(path: Path, html: str) -> None:
    """Write the page as bytes, since changed line ends would not match the policy's hashes."""
    path.write_bytes(html.encode(errors="replace"))


def _distinct_strings(animation: Animation) -> dict[str, None]:
    """The distinct SVG strings of an animation, as the keys of a dictionary.

    A plot's frames stay next to each other, where gzip sees how alike they are.
    """
    return dict.fromkeys(
        svg for frames in animation.plot_frames for frame in frames for svg in frame
    )


def _packed_animation(animation: Animation, shared: list[str]) -> str:
    """The animation as compressed JSON, in which each string of a frame is replaced by its index.

    The indices count through the shared strings and then through the animation's own.
    """
    indices = {svg: index for index, svg in enumerate(shared)}
    own = [svg for svg in _distinct_strings(animation) if svg not in indices]
    indices |= {svg: index for index, svg in enumerate(own, len(shared))}
    plot_frames = [
        [[indices[svg] for svg in frame] for frame in frames] for frames in animation.plot_frames
    ]
    return _zipped(animation.metadata | {"strings": own, "plotFrames": plot_frames})


def _zipped(value: Any) -> str:
    """The value as JSON, compressed with gzip and encoded in base64."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return b64encode(gzip.compress(text.encode(errors="replace"), GZIP_LEVEL, mtime=0)).decode()


def _read_resource(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def _css_variables(theme: Theme) -> str:
    """A CSS rule that sets the theme's colours and fonts as variables."""
    values = {name: getattr(theme, name) for name in COLOURS}
    values["plot-font"] = FONTS
    values["scheme"] = "dark" if theme is DARK else "light"
    listed = "".join(f"--{name}:{value};" for name, value in values.items())
    return f":root{{{listed}}}\n"


def _policy_hash(text: str) -> str:
    """The hash by which a content security policy allows this inline script or style."""
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
