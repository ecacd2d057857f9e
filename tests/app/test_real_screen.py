"""The program as a user starts it, on a real X server, with real keys and clicks."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import ROOT, program


@pytest.fixture
def screen():
    reader, writer = os.pipe()
    line = [program("Xvfb"), "-displayfd", str(writer), "-screen", "0", "1366x768x24", "-noreset"]
    with subprocess.Popen(line, pass_fds=[writer], stderr=subprocess.DEVNULL) as server:
        os.close(writer)
        with os.fdopen(reader) as announced:
            display = f":{announced.readline().strip()}"
        yield {
            k: v for k, v in os.environ.items() if k not in ("QT_QPA_PLATFORM", "WAYLAND_DISPLAY")
        } | {"DISPLAY": display}
        server.terminate()


@pytest.fixture
def start(screen):
    started = []

    def xdotool(*words):
        return subprocess.check_output(
            [program("xdotool"), *map(str, words)], env=screen, text=True, timeout=30
        )

    def launch(*arguments, title="— gdviz"):
        line = [sys.executable, ROOT / "main.py", *map(str, arguments)]
        started.append(subprocess.Popen(line, env=screen, stderr=subprocess.PIPE, text=True))
        window = xdotool("search", "--sync", "--onlyvisible", "--name", title).split()[0]
        xdotool("windowfocus", "--sync", window, "sleep", 0.7)
        return started[-1], window, xdotool

    yield launch
    for process in started:
        process.kill()
        process.communicate()


def test_keys_and_clicks_change_the_experiment(start, tmp_path):
    path = tmp_path / "a.gdviz"
    subprocess.run(
        [sys.executable, ROOT / "main.py", "run", "--save", path], check=True, capture_output=True
    )
    process, window, xdotool = start(path)
    xdotool("key", "--delay", 60, "Right", "Right", "Right", "Left", "shift+Right", "Right", "4")
    xdotool("mousemove", "--window", window, 1000, 150, "click", 1, "sleep", 0.3, "key", "ctrl+s")
    deadline = time.monotonic() + 20
    while (content := json.loads(path.read_text()))[
        "playhead"
    ] == 0 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (content["playhead"], content["view"]["detail_tab"]) == (21, "step")
    assert content["runs"][0]["settings"]["init"] != [0, 0]
    xdotool("sleep", 0.3, "key", "space", "ctrl+q")
    assert (process.wait(20), process.stderr.read()) == (0, "")


def test_a_table_named_at_the_start_has_its_codes_asked_about(start, tmp_path):
    (table := tmp_path / "a.csv").write_text("a,b\n1,3\n2,-999\n3,7\n4,-999\n5,12\n")
    process, _box, xdotool = start(table, "--epochs", 7, title="^gdviz$")
    xdotool("key", "Return")
    window = xdotool("search", "--sync", "--onlyvisible", "--name", "— gdviz").split()[0]
    xdotool("windowfocus", "--sync", window, "sleep", 0.7, "key", "ctrl+s", "sleep", 1)
    xdotool("type", path := tmp_path / "a.gdviz")
    xdotool("key", "Return", "sleep", 1, "windowfocus", "--sync", window, "key", "ctrl+q")
    assert (process.wait(20), process.stderr.read()) == (0, "")
    content = json.loads(path.read_text())
    assert (content["data"][0]["rows"], content["runs"][0]["settings"]["epochs"]) == (3, 7)


def test_ctrl_c_in_the_terminal_closes_it_mid_run(start):
    process, _window, _xdotool = start("--optimizer", "adam", "--lr", 0.01, "--epochs", 250_000)
    process.send_signal(signal.SIGINT)
    assert (process.wait(20), process.stderr.read()) == (0, "")


@pytest.mark.parametrize("how", ["SIGTERM", "SIGHUP"])
def test_a_logout_keeps_unsaved_work_even_with_a_dialog_open(start, how):
    process, window, xdotool = start()
    xdotool("key", "ctrl+n", "sleep", 0.5, "mousemove", "--window", window, 550, 200, "click", 1)
    xdotool("sleep", 0.2, "key", "ctrl+q", "sleep", 0.2)
    process.send_signal(signal.Signals[how])
    assert (process.wait(20), process.stderr.read()) == (-signal.Signals[how], "")
    (backup,) = Path(os.environ["XDG_CONFIG_HOME"]).rglob("work.gdviz")
    assert json.loads(backup.read_text())["data"][0]["rows"] == 1


def test_a_window_can_follow_an_export_and_another_window(screen, tmp_path):
    code = """
import gdviz
from PySide6.QtWidgets import QApplication
gdviz.export("a.png", size="64x48")
gdviz.show(block=False).close()
window = gdviz.show(block=False, epochs=250_000)
print(QApplication.platformName(), window.isVisible())
"""
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=screen | {"PYTHONPATH": str(ROOT)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "xcb True\n", "")
