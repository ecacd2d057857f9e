"""The command that makes a figure again. It is tried, as far as the runs, before it is offered."""

import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gdviz import i18n
from gdviz.engine.experiment import named_start
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.errors import InputError
from gdviz.explain.wording import typed
from gdviz.exporters.options import HELP, ExportOptions
from gdviz.files import saved
from gdviz.files.opening import open_document
from gdviz.session.study import Document, Study
from gdviz.session.view import CAMERA, TAB_OPTIONS, View, written

ALWAYS_GIVEN = ("lr", "epochs")  # gdviz would choose them again, but a reader wants to see them
ATTEMPTS = 3
Source = tuple[Path | None, Mapping[str, Any]]  # a file or built-in data, and its reading options


def command_for(options: ExportOptions, document: Document, source: Source) -> list[str] | None:
    """None if flags alone cannot make these runs from this source."""
    path, reading = source
    is_saved = path is not None and path.suffix.lower() == saved.SUFFIX
    for settings in _candidates(document.study, is_saved):
        if opened := _matching(document.study, source, settings):
            flags = {**reading, **settings, **_figure_flags(options, document, opened)}
            file = [str(path.absolute())] if path else []
            return ["gdviz", "export", *file, *_words(flags), "-o", str(options.path)]
    return None


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        return typed(["auto" if part is None else part for part in value]).replace(", ", ",")
    return typed(value)


def _value(experiment: Experiment, name: str) -> Any:
    return named_start.written(experiment) if name == "init" else getattr(experiment.settings, name)


def _given(experiment: Experiment, name: str) -> str | bool:
    value = _value(experiment, name)
    return value if isinstance(value, bool) else _text(value)


def _candidates(study: Study, is_saved: bool) -> Iterator[dict[str, Any]]:
    """Flags for the runs. They may differ in more than one setting, if the rest follow from it."""
    if is_saved:
        yield {}
        return
    each, usual = [e.settings for e in study.experiments], Settings()
    usual = usual.changed(optimizer=each[0].optimizer)  # for the constants that go with it
    always = (*ALWAYS_GIVEN, *(["optimizer"] if each[0].optimizer != "sgd" else []))
    common = {
        name: _given(study.experiments[0], name)
        for name in SPECS
        if len({getattr(s, name) for s in each}) == 1
        and getattr(each[0], name) is not None
        and any(s.matters(name) for s in each)
        and (name in always or getattr(each[0], name) != getattr(usual, name))
    }
    # Giving a rate or epochs can change what else gdviz chooses, so the user's own are tried last.
    users = {name: value for name, value in common.items() if name not in study.current.chosen}
    for flags in (common, users):
        if not study.differences:
            yield flags
        for name in study.differences:
            yield flags | {"compare": _listing(name, [_value(e, name) for e in study.experiments])}


def _listing(name: str, values: Sequence[Any]) -> str:
    texts = [_text(value) for value in values]
    between = ";" if any("," in text for text in texts) else ","
    return f"{name}={between.join(texts)}"


def _same_data(one: Experiment, other: Experiment) -> bool:
    if not (one.has_rows and other.has_rows):
        return one.has_rows == other.has_rows
    a, b = one.data, other.data
    same_words = (a.name, a.x_names, a.y_name) == (b.name, b.x_names, b.y_name)
    return same_words and a.x.tobytes() == b.x.tobytes() and a.y.tobytes() == b.y.tobytes()


def _matching(study: Study, source: Source, settings: dict[str, Any]) -> Document | None:
    """What the flags open, if it has the study's runs. Where gdviz chose otherwise, it adds one."""
    path, reading = source
    for _attempt in range(ATTEMPTS):
        try:
            opened = open_document(path, {**reading, **settings})
        except InputError:
            return None
        if len(opened.study.experiments) != len(study.experiments):
            return None
        pairs = list(zip(study.experiments, opened.study.experiments, strict=True))
        wrong = {
            name: _given(wanted, name)
            for wanted, got in pairs
            for name in SPECS
            if wanted.settings.matters(name)
            and getattr(wanted.settings, name) != getattr(got.settings, name)
        }
        if not wrong:
            return opened if all(_same_data(*pair) for pair in pairs) else None
        settings |= wrong
    return None


def _figure_flags(options: ExportOptions, document: Document, opened: Document) -> dict[str, Any]:
    """Only what the opened document and the defaults would not give."""
    study, view = document.study, document.view
    flags = options.model_dump(include=set(HELP) - {"look", "slider"}, exclude_defaults=True)
    if "size" in flags:
        flags["size"] = "x".join(map(str, options.size))
    flags["slider"] = [_listing(*slider) for slider in options.slider]
    flags["title"] = view.title if view.title != opened.view.title else None
    flags["split"] = True if view.split and len(study.experiments) > 1 else None
    flags["names"] = None
    if study.names != opened.study.names:
        # An empty name would leave in force the one that a saved file has.
        each = zip(study.names, study.labels(), opened.study.names, strict=True)
        flags["names"] = written([label if name or old else "" for name, label, old in each])
    flags["focus"] = study.focus + 1 if study.focus != opened.study.focus else None
    look = _look(view, opened.view, options.view.split(","))
    flags["look"] = ";".join(f"{name}={_text(value)}" for name, value in look.items()) or None
    return flags


def _look(view: View, opened: View, plots: list[str]) -> dict[str, Any]:
    said_otherwise = {"title", "panels", *TAB_OPTIONS.values()}
    if view.split:
        said_otherwise.add("split")
    if "surface3d" not in plots:
        said_otherwise.update(CAMERA)
    changed = {name: value for name, value in view if value != getattr(opened, name)}
    return {name: value for name, value in changed.items() if name not in said_otherwise}


def _words(flags: Mapping[str, Any]) -> Iterator[str]:
    language = i18n.language()
    for name, value in {**flags, "lang": language}.items():
        flag = name.replace("_", "-")
        if value is None or (name == "lang" and language == i18n.system_language() == "en"):
            continue
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
            continue
        for part in value if name in ("x", "slider") else [value]:
            text = _text(part)
            yield from [f"--{flag}", text] if text else [f"--{flag}="]


def shell_line(words: list[str], platform: str = sys.platform) -> str:
    return " ".join(map(_for_windows, words)) if platform == "win32" else shlex.join(words)


def _for_windows(word: str) -> str:
    """For both PowerShell and the Command Prompt or, where no quoting suits both, for the first."""
    if re.fullmatch(r"[\w.:\\/][\w.:\\/-]*|-[a-z-]+=?", word, re.ASCII):
        return word
    if not re.search(r'[$`%"“”„]|\\$', word):
        return f'"{word}"'
    return "'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'"
