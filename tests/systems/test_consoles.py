"""The command with no console, with one that is not UTF-8, and in Chinese."""

import os
import re
import subprocess
import sys

import pytest

from gdviz import cli
from tests.support import ROOT, answer_next_dialog, command, report


@pytest.fixture
def gdviz_here(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gdviz", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, "".join(capsys.readouterr())

    return run


def test_a_pipe_gets_utf8_whatever_the_code_page():
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "学习率" in command("run", "--lang", "zh_CN", env=env).stdout


def test_a_formula_is_no_pattern_of_file_names(tmp_path, monkeypatch):
    (tmp_path / "x-and-y").touch()
    monkeypatch.chdir(tmp_path)
    assert report("--function", "x*y", "--epochs", 1)["settings"]["function"] == "x*y"


def test_it_runs_with_no_streams(tmp_path):
    code = "import sys, gdviz.cli; sys.stdout = sys.stderr = None; gdviz.cli.main()"
    line = [sys.executable, "-c", code, "run", "--save", tmp_path / "a.gdviz"]
    subprocess.run(line, cwd=ROOT, check=True)
    assert (tmp_path / "a.gdviz").exists()


@pytest.mark.parametrize("flags", [[], ["--no-console"]])
def test_a_bad_file_gets_a_dialog_where_there_is_no_console(qapp, tmp_path, monkeypatch, flags):
    (path := tmp_path / "bad.gdviz").write_text("{")
    monkeypatch.setattr(sys, "argv", ["gdviz", *flags, str(path)])
    monkeypatch.setattr("gc.disable", lambda: None)
    if not flags:
        monkeypatch.setattr(sys, "stderr", None)
    said = []
    answer_next_dialog(lambda box: (said.append(box.text()), box.accept()))
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert "bad.gdviz" in said[0]


MISTAKES = {
    ("run", "--epoch", "3"): "There is no option --epoch. Did you mean --epochs",
    ("run", "--zzzzzz"): "There is no option --zzzzzz.\nFor help, try: gdviz run --help",
    ("run", "--json=1"): "--json takes no value.",
    ("run", "--lr"): "--lr needs a value.",
    ("run", "my", "data.csv"): "too many arguments: data.csv.",
    ("export",): "-o is missing.",
    ("check",): "HISTORY is missing.",
}


@pytest.mark.parametrize("arguments", MISTAKES, ids=" ".join)
def test_a_mistake_in_the_flags_is_named(gdviz_here, arguments):
    status, text = gdviz_here(*arguments)
    assert status == 2 and MISTAKES[arguments] in text


@pytest.mark.parametrize(
    "arguments",
    [("--help",), *((name, "--help") for name in cli.commands.commands), *MISTAKES],
    ids=" ".join,
)
def test_all_the_help_and_every_complaint_is_translated(gdviz_here, monkeypatch, arguments):
    """Each translated text is swapped for one mark, so whatever English is left was not."""
    from gdviz import cli_help

    monkeypatch.setattr(cli_help, "_", lambda _text: "译")
    _status, text = gdviz_here(*arguments)
    flags_and_values = r"^  -.*?(  |$)|gdviz.*|^  \w+  "
    assert not re.findall("[a-z]{3,}", re.sub(flags_and_values, "", text, flags=re.MULTILINE))


def test_a_built_program_with_no_pytorch_gives_no_advice_about_pip(gdviz_here, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    status, text = gdviz_here("run", "--gradient", "torch")
    assert (status, "has no PyTorch" in text, "pip" in text) == (2, True, False)
