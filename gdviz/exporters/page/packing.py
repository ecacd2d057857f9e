"""Reels, a style sheet and scripts, packed into one HTML file that may load nothing else."""

import gzip
import json
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from gdviz.exporters.page.animation import Animation
from gdviz.i18n import _, language
from gdviz.plots.theme import DARK, Theme
from gdviz.progress import Task
from gdviz.render.svg import FONTS
from gdviz.resources import ROOT

FOLDER = ROOT / "page"
COLOURS = ("paper", "desk", "ink", "muted", "rule", "accent", "good", "warning", "bad")
SCRIPTS = {"experiment": ["experiment.js"], "lesson": ["exercises.js", "lesson.js"]}
STYLES = {"experiment": ["page.css"], "lesson": ["page.css", "lesson.css"]}
WORTH_SHARING = 1000  # characters; shorter SVG packs better beside its neighbours


def pack(
    kind: str, title: str, content: dict[str, Any], reels: Sequence[Animation], theme: Theme
) -> Task[str]:
    """`kind` chooses the scripts that read `content`. Yields the share done, and returns the HTML."""
    uses = Counter(svg for reel in reels for svg in _strings(reel) if len(svg) > WORTH_SHARING)
    shared = [svg for svg, count in uses.items() if count > 1]
    packed = []
    for done, reel in enumerate(reels):
        yield done / len(reels)
        packed.append(_packed_reel(reel, shared))
    words = {"play": _("Play"), "pause": _("Pause")}
    data = content | {"words": words | content.get("words", {})}
    data |= {"shared": _zipped(shared), "reels": packed}
    style = _variables(theme) + "\n".join(map(_read, STYLES[kind]))
    script = "\n".join(map(_read, ("reels.js", "player.js", "sliders.js", *SCRIPTS[kind])))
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
    return Template(_read("page.html")).substitute(
        {name: escape(text) for name, text in texts.items()},
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; "
        f"script-src {_hash(script)}; base-uri 'none'; form-action 'none'",
        style=style,
        script=script,
        data=json.dumps(data, ensure_ascii=False).replace("<", "\\u003c"),
    )


def save(path: Path, html: str) -> None:
    """As bytes, since other line ends would not match the policy's hashes."""
    path.write_bytes(html.encode(errors="replace"))


def _strings(reel: Animation) -> dict[str, None]:
    """Each once, and a plot's frames next to each other, where gzip sees how alike they are."""
    return dict.fromkeys(svg for film in reel.films for frame in film for svg in frame)


def _packed_reel(reel: Animation, shared: list[str]) -> str:
    """A frame is a list of numbers, which count through the shared strings and then the reel's."""
    numbers = {svg: number for number, svg in enumerate(shared)}
    own = [svg for svg in _strings(reel) if svg not in numbers]
    numbers |= {svg: number for number, svg in enumerate(own, len(shared))}
    films = [[[numbers[svg] for svg in frame] for frame in film] for film in reel.films]
    return _zipped(reel.about | {"strings": own, "films": films})


def _zipped(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return b64encode(gzip.compress(text.encode(errors="replace"), 7, mtime=0)).decode()


def _read(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def _variables(theme: Theme) -> str:
    values = {name: getattr(theme, name) for name in COLOURS}
    values["plot-font"] = FONTS
    values["scheme"] = "dark" if theme is DARK else "light"
    listed = "".join(f"--{name}:{value};" for name, value in values.items())
    return f":root{{{listed}}}\n"


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
