import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz import cli, terminal
from gdviz.explain.verdict import ExplainedRun
from tests.support import ROOT, command, pixels, program, report

NO_DISPLAY = {
    k: v
    for k, v in os.environ.items()
    if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
}


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "five.csv").write_text("x,y\n1,5\n2,7\n3,9\n,1\n4,11\n5,13\n")
    return path


def test_the_json_report(table):
    result = report(
        table,
        "--lr",
        9,
        "--lr",
        0.01,
        "--batch-size",
        2,
        "--no-shuffle",
        "--epochs",
        1,
        "--init",
        "-2,0.5",
    )
    assert_allclose(result["params"], [-0.35858875, 0.93165225])
    assert_allclose(result["exact"]["params"], [2, 3])
    assert (result["names"], result["steps"], result["rows"], result["skipped_rows"]) == (
        ["x", "bias"],
        3,
        5,
        1,
    )
    assert result["epoch_loss"] == [pytest.approx(121.125), result["loss"]]
    assert (result["settings"]["shuffle"], result["settings"]["x"]) == (False, ["x"])


def test_a_diverged_run_and_a_function_are_strict_json():
    assert report("--lr", 1e6)["status"] == "diverged"
    result = report("--function", "x^2")
    assert (result["exact"], result["rows"], result["lr_limit"]) == (None, None, None)


def test_compared_runs_are_saved_and_listed_again(tmp_path, table):
    results = report(
        table, "--compare", "lr=0.001,0.1,0.2", "--epochs", 900, "--save", tmp_path / "a.gdviz"
    )
    assert [result["status"] for result in results] == ["unfinished", "converged", "diverged"]
    assert report(tmp_path / "a.gdviz") == results


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "--lr", "x"),
        ("run", "nothing.csv"),
        ("run", "--save", "a.csv"),
        ("export",),
        ("--lang", "fr"),
        ("--lesson", "none"),
        ("run", "--bogus"),
    ],
)
def test_bad_input_gives_status_2_and_no_traceback(arguments):
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr and "Traceback" not in done.stderr


def test_limits_are_refused_under_a_memory_cap(tmp_path):
    resource = pytest.importorskip("resource")
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(200_000_001)
    for arguments in [
        ("run", "--samples", 10**9),
        ("run", "--samples", 10**6, "--true-params", ",".join("1" * 100), "--epochs", 100),
        ("run", huge),
        ("run", "--function", "x" * 501),
        ("export", "-o", tmp_path / "a.png", "--size", "99999x99999"),
    ]:
        done = command(
            *arguments,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (400 << 20,) * 2),
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        assert done.returncode == 2, done.stderr


def test_a_full_output_gets_a_message():
    if not os.access("/dev/full", os.W_OK):
        pytest.skip("there is no /dev/full")
    with Path("/dev/full").open("w") as full:
        line = [sys.executable, ROOT / "main.py", "run", "--json"]
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr == "gdviz: Cannot write the output: No space left on device.\n"


@pytest.fixture
def gdviz_here(monkeypatch, capsys):
    """Runs the command in this process, as on a terminal. Returns its status and both streams."""
    handlers = {number: signal.getsignal(number) for number in terminal.ENDING_SIGNALS}

    def run(*arguments):
        monkeypatch.setattr(terminal, "PATIENCE", -1)
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        monkeypatch.setattr(sys, "argv", ["gdviz", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


TOO_FAST = ("run", "--lr", 2, "--batch-size", "full", "--epochs", 100)


def test_the_verdict_comes_before_the_search_which_shows_progress_and_can_be_stopped(
    gdviz_here, monkeypatch, capsys
):
    status, whole, _progress = gdviz_here(*TOO_FAST)
    *verdict, fix = whole.splitlines()
    assert (status, "limit 0.817" in verdict[-1], "--lr" in fix) == (0, True, True)
    printed = []

    def search(_run):
        printed.extend(capsys.readouterr().out.splitlines())
        yield 0.25
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(ExplainedRun, "fix_search", search)
    status, rest, progress = gdviz_here(*TOO_FAST)
    assert (status, printed, rest) == (130, verdict, "")
    assert "Looking for a fix (Ctrl+C stops)…  25%" in progress
    status, text, _progress = gdviz_here(*TOO_FAST, "--json")
    result = json.loads(text)
    assert (status, result["status"], result["fix"]) == (130, "diverged", None)
    assert result["diagnosis"].replace("−", "-") == verdict[-1]


def test_a_long_run_shows_progress_on_a_terminal(gdviz_here):
    _status, _text, progress = gdviz_here("run", "--lr", 0.01, "--epochs", 1000)
    shares = [int(share) for share in re.findall(r"Computing… +(\d+)%", progress)]
    assert shares == sorted(shares) and 0 < shares[0] < shares[-1] == 100


def test_running_out_of_memory_gets_a_message(gdviz_here, monkeypatch):
    monkeypatch.setattr(terminal, "compute", lambda _experiments: np.empty(2**58))
    status, _text, message = gdviz_here("run")
    assert (status, "not enough memory" in message) == (2, True)


@pytest.mark.parametrize("how", terminal.ENDING_SIGNALS)
def test_a_signal_during_a_save_leaves_no_draft(gdviz_here, monkeypatch, tmp_path, how):
    monkeypatch.setattr(os, "fsync", lambda _file: signal.raise_signal(how))
    assert gdviz_here("run", "--save", tmp_path / "a.gdviz")[0] == 1
    assert not list(tmp_path.iterdir())


def test_running_loads_no_qt_or_pytorch():
    code = "import sys, gdviz.cli; gdviz.run().diagnosis; "
    code += "print([m for m in sys.modules if m.startswith(('PySide', 'torch', 'scipy'))])"
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).strip() == "[]"
    )


def test_without_pytorch_it_says_how_to_install_it():
    code = "import sys; sys.modules['torch'] = None; import gdviz.cli; gdviz.cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "run", "--gradient", "torch"],
        capture_output=True,
        text=True,
        cwd=ROOT,
        check=False,
    )
    assert (done.returncode, "pip install torch" in done.stderr) == (2, True)


@pytest.mark.only_on("linux")  # the others always have a display
@pytest.mark.parametrize("display", [{}, {"DISPLAY": ":871"}])
def test_without_a_display_it_names_the_remedy_and_still_exports(tmp_path, display):
    done = command(env=NO_DISPLAY | display)
    assert (done.returncode, "no display" in done.stderr) == (2, True)
    code = "import gdviz, sys; gdviz.export(sys.argv[1], size='64x48')"
    subprocess.run(
        [sys.executable, "-c", code, tmp_path / "a.png"],
        env=NO_DISPLAY | display,
        cwd=ROOT,
        check=True,
    )
    assert pixels(tmp_path / "a.png").shape == (48, 64, 3)


def test_it_follows_the_systems_language():
    assert "学习率" in command("run", env=os.environ | {"LANGUAGE": "zh_CN"}).stdout
    assert command("lessons").stdout.split()[:2] == ["slope", "Following"]


@pytest.mark.parametrize("source", [str(ROOT), f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_it_runs_installed_outside_the_checkout(tmp_path, source):
    program("git")
    install = [
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        tmp_path / "site",
        source,
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    code = (
        "import gdviz; print(gdviz.__file__); gdviz.export('a.pdf', lesson='cost', lang='zh_CN'); "
    )
    code += "print(*gdviz.run(dataset='penguins').exact.params)"
    where, params = subprocess.check_output(
        [sys.executable, "-c", code],
        text=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": "site"},
    ).splitlines()
    assert where.startswith(str(tmp_path))
    assert_allclose(np.array(params.split(), float), [49.685566406, -5780.831358077])


def test_a_momentum_alone_chooses_its_optimiser():
    settings = report("--momentum", 0.5)["settings"]
    assert (settings["optimizer"], settings["momentum"]) == ("momentum", 0.5)


@pytest.mark.parametrize(
    ("flags", "needed"),
    [
        (("--beta1", 0.8), "--optimizer"),
        (("--optimizer", "adam", "--momentum", 0.5), "--optimizer"),
        (("--delta", 2), "--loss"),
        (("--decay", 0.1), "--schedule"),
    ],
)
def test_a_constant_that_no_run_uses_is_refused_with_the_flag_that_would(flags, needed):
    done = command("run", *flags)
    assert done.returncode == 2 and needed in done.stderr


def test_it_is_accepted_if_a_compared_run_uses_it_or_a_later_flag_replaced_its_optimiser():
    _plain, adam = report("--beta1", 0.8, "--compare", "optimizer=sgd,adam")
    assert adam["settings"]["beta1"] == 0.8
    replaced = report("--optimizer", "adam", "--beta1", 0.8, "--optimizer", "sgd")
    assert replaced["settings"]["optimizer"] == "sgd"
