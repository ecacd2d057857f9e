"""Builds the `gdviz export` command that makes a figure again.

Before a command is offered, its flags are opened as the command line would open them, to check that
they give the same settings and data. Nothing is drawn.
"""

import re
import shlex
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gdviz import i18n
from gdviz.engine.experiment import named_start
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.errors import InputError
from gdviz.explain.wording import as_typed
from gdviz.exporters.options import HELP, ExportOptions
from gdviz.files import saved
from gdviz.files.opening import open_document
from gdviz.session.layers import renumbered
from gdviz.session.study import Document, Study
from gdviz.session.view import ANNOTATIONS, CAMERA, TAB_OPTIONS, View, join_names

ALWAYS_GIVEN = ("lr", "epochs")  # gdviz would choose them again, but a reader wants to see them
ANNOTATION_FLAGS = {"hide": "hide", "note": "notes", "curve": "curves"}  # and their view options
ATTEMPTS = 3  # how often a set of flags is opened and corrected before it is given up
# A file, or None for built-in data, and its reading options.
CommandSource = tuple[Path | None, Mapping[str, Any]]


def command_for(
    options: ExportOptions, document: Document, source: CommandSource, plots: Collection[str] = ()
) -> list[str] | None:
    """The words of a command that exports this document with these options.

    `plots` are the names of those in the figure, whose notes and curves the command has to give.
    Returns None if flags alone cannot make the document's runs from this source.
    """
    path, reading = source
    is_saved = path is not None and path.suffix.lower() == saved.SUFFIX
    for settings in _flag_sets(document.study, is_saved):
        opened = _open_if_same_runs(document.study, source, settings)
        if opened and _can_type_notes(document, opened):
            also = list(map(_pairs_text, settings.pop("also", ())))
            flags = {
                **reading,
                **settings,
                "also": also,
                **_figure_flags(options, document, opened, plots),
            }
            file = [str(path.absolute())] if path else []
            return ["gdviz", "export", *file, *_command_words(flags), "-o", str(options.path)]
    return None


def _flag_text(value: Any) -> str:
    """A value as it is typed on the command line."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        return as_typed(["auto" if part is None else part for part in value]).replace(", ", ",")
    return as_typed(value)


def _setting_value(experiment: Experiment, name: str) -> Any:
    """A setting's value as a user would give it: a typed model's start names its parameters."""
    return (
        named_start.format_start(experiment)
        if name == "init"
        else getattr(experiment.settings, name)
    )


def _flag_value(experiment: Experiment, name: str) -> str | bool:
    """A setting's value for its flag: a bool for a switch, and otherwise text."""
    value = _setting_value(experiment, name)
    return value if isinstance(value, bool) else _flag_text(value)


def _flag_sets(study: Study, is_saved: bool) -> Iterator[dict[str, Any]]:
    """Yield sets of flags that may make the study's runs, the most explicit first.

    The compare flag takes one setting. The runs may differ in more, if the rest follow from that
    one, so each setting that differs is tried in turn. Failing that, the flags describe the first
    run, and the also flag each of the others.
    """
    if is_saved:
        yield {}
        return
    first, *others = study.experiments
    common = _common_flags(study.experiments)
    # Giving a rate or epochs can change what else gdviz chooses, so the user's own are tried last.
    for flags in (common, _set_by_user(common, study.current)):
        if not others:
            yield flags
        for name in study.differences:
            yield flags | {
                "compare": _values_text(name, [_setting_value(e, name) for e in study.experiments])
            }
    if others:
        own = _common_flags([first])
        for flags in (own, _set_by_user(own, first)):
            yield flags | {"also": [_changes_from(first, other) for other in others]}


def _common_flags(experiments: Sequence[Experiment]) -> dict[str, Any]:
    """The flags for the settings that all these experiments share, apart from plain defaults."""
    all_settings = [e.settings for e in experiments]
    # The defaults of an optimiser's constants depend on the optimiser.
    defaults = Settings().changed(optimizer=all_settings[0].optimizer)
    always = (*ALWAYS_GIVEN, *(["optimizer"] if all_settings[0].optimizer != "sgd" else []))
    return {
        name: _flag_value(experiments[0], name)
        for name in SPECS
        if len({getattr(s, name) for s in all_settings}) == 1
        and getattr(all_settings[0], name) is not None
        and any(s.matters(name) for s in all_settings)
        and (name in always or getattr(all_settings[0], name) != getattr(defaults, name))
    }


def _set_by_user(flags: dict[str, Any], experiment: Experiment) -> dict[str, Any]:
    """The flags without those for settings that gdviz chose."""
    return {name: value for name, value in flags.items() if name not in experiment.chosen}


def _changes_from(first: Experiment, other: Experiment) -> dict[str, Any]:
    """The changes that make the other run from the first one's flags.

    The start is left out unless it is all that differs, since it often follows from the rest.
    """
    s, unusual = other.settings, _common_flags([other])
    names = [
        name
        for name in SPECS
        if name != "init"
        and s.matters(name)
        and (
            getattr(s, name) != getattr(first.settings, name)
            if first.settings.matters(name)
            else name in unusual
        )
    ]
    return {name: _flag_value(other, name) for name in names or ["init"]}


def _pairs_text(values: Mapping[str, Any]) -> str:
    """Several names with their values, as also and look take them: "optimizer=adam;lr=0.1"."""
    return ";".join(f"{name}={_flag_text(value)}" for name, value in values.items())


def _values_text(name: str, values: Sequence[Any]) -> str:
    """A setting with several values, as compare and slider take it: "lr=0.1,0.3"."""
    texts = [_flag_text(value) for value in values]
    separator = ";" if any("," in text for text in texts) else ","
    return f"{name}={separator.join(texts)}"


def _same_data(one: Experiment, other: Experiment) -> bool:
    if not (one.has_rows and other.has_rows):
        return one.has_rows == other.has_rows
    a, b = one.data, other.data
    same_names = (a.name, a.x_names, a.y_name) == (b.name, b.x_names, b.y_name)
    return same_names and a.x.tobytes() == b.x.tobytes() and a.y.tobytes() == b.y.tobytes()


def _open_if_same_runs(
    study: Study, source: CommandSource, settings: dict[str, Any]
) -> Document | None:
    """The document that these flags open, or None if it does not have the study's runs.

    Where gdviz chooses a value other than the study's, a flag for that setting is added to
    `settings`, or to an added run's changes there, in place, and the document is opened again.
    """
    path, reading = source
    for _attempt in range(ATTEMPTS):
        try:
            opened = open_document(path, {**reading, **settings})
        except InputError:
            return None
        if len(opened.study.experiments) != len(study.experiments):
            return None
        pairs = list(zip(study.experiments, opened.study.experiments, strict=True))
        corrections = [_corrections(*pair) for pair in pairs]
        if not any(corrections):
            return opened if all(_same_data(*pair) for pair in pairs) else None
        if "also" not in settings:
            for correction in corrections:
                settings |= correction
            continue
        settings |= corrections[0]  # which the added runs inherit
        for changes, correction in zip(settings["also"], corrections[1:], strict=True):
            changes |= {
                n: value for n, value in correction.items() if value != corrections[0].get(n)
            }
    return None


def _corrections(wanted: Experiment, got: Experiment) -> dict[str, Any]:
    """The flags for the settings in which a run is not the wanted one."""
    return {
        name: _flag_value(wanted, name)
        for name in SPECS
        if wanted.settings.matters(name)
        and getattr(wanted.settings, name) != getattr(got.settings, name)
    }


def _figure_flags(
    options: ExportOptions, document: Document, opened: Document, plots: Collection[str]
) -> dict[str, Any]:
    """The flags for the figure, but only where the opened document and the defaults differ from it.

    A value of None means that the flag is left out.
    """
    study = document.study
    view = document.view.change(hide=renumbered(document.view.hide, range(len(study.experiments))))
    flags = options.model_dump(
        include=set(HELP) - {"look", "slider", "bare"}, exclude_defaults=True
    )
    if "size" in flags:
        flags["size"] = "x".join(map(str, options.size))
    flags["slider"] = [_values_text(*slider) for slider in options.slider]
    flags["title"] = view.title if view.title != opened.view.title else None
    flags["split"] = True if view.split and len(study.experiments) > 1 else None
    flags["names"] = None
    if study.names != opened.study.names:
        # An empty name would leave in force the one that a saved file has.
        each = zip(study.names, study.labels(), opened.study.names, strict=True)
        flags["names"] = join_names([label if name or old else "" for name, label, old in each])
    flags["focus"] = study.focus + 1 if study.focus != opened.study.focus else None
    look = _changed_view_options(view, opened.view, options.view.split(","))
    for flag, option in ANNOTATION_FLAGS.items():
        wanted, had = getattr(view, option), getattr(opened.view, option)
        if wanted[: len(had)] != had:  # flags only add to what a saved file has
            look[option], had = "", ()
        flags[flag] = [
            typed
            for typed in wanted[len(had) :]
            if flag == "hide" or typed.partition(":")[0] in plots
        ]
    flags["hide"] = ",".join(flags["hide"]) or None
    flags["look"] = _pairs_text(look) or None
    return flags


def _can_type_notes(document: Document, opened: Document) -> bool:
    """Whether the note flag would take all the new notes. It refuses one whose step or run is gone."""
    study = document.study
    for note in set(document.view.parsed_notes) - set(opened.view.parsed_notes):
        index = study.focus if note.run is None else note.run
        if index >= len(study.experiments) or (note.step or 0) > study.experiments[index].steps:
            return False
    return True


def _changed_view_options(view: View, opened: View, plots: list[str]) -> dict[str, Any]:
    """The view options that differ from `opened`, for the look flag.

    It leaves out those that other flags cover, and the camera if there is no 3D plot.
    """
    left_out = {"title", "panels", *ANNOTATIONS, *TAB_OPTIONS.values()}
    if view.split:
        left_out.add("split")
    if not {"surface3d", "data3d"} & set(plots):
        left_out.update(CAMERA)
    changed = {name: value for name, value in view if value != getattr(opened, name)}
    return {name: value for name, value in changed.items() if name not in left_out}


def _command_words(flags: Mapping[str, Any]) -> Iterator[str]:
    """Yield the flags as the words of a command. The language is left out if all is English."""
    language = i18n.language()
    for name, value in {**flags, "lang": language}.items():
        flag = name.replace("_", "-")
        if value is None or (name == "lang" and language == i18n.system_language() == "en"):
            continue
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
            continue
        for part in value if name in ("x", "also", "slider", "note", "curve") else [value]:
            text = _flag_text(part)
            yield from [f"--{flag}", text] if text else [f"--{flag}="]


def shell_line(words: list[str], platform: str = sys.platform) -> str:
    """The command as one line, quoted for this platform's shell."""
    return " ".join(map(_quote_for_windows, words)) if platform == "win32" else shlex.join(words)


def _quote_for_windows(word: str) -> str:
    """Quote a word for both PowerShell and the Command Prompt.

    Where no quoting suits both, it is quoted for PowerShell.
    """
    if re.fullmatch(r"[\w.:\\/][\w.:\\/-]*|-[a-z-]+=?", word, re.ASCII):
        return word
    if not re.search(r'[$`%"“”„]|\\$', word):
        return f'"{word}"'
    return "'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'"
