import csv
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import gdviz
from gdviz.plots.time.chart import TimeChart
from gdviz.render.qt import Canvas
from tests.support import ROOT, command, symlink

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.mark.parametrize(
    "name, options, words",
    [
        ("a.jpg", {}, ".png"),
        ("a.png", {"size": "8193x100"}, "8192"),
        ("a.mp4", {"size": "8192x8192"}, "3840x2160"),
        ("a.gif", {"size": "4096x2305"}, "9,437,184"),
        ("a.png", {"size": "big"}, "WxH"),
        ("a.png", {"step": 401}, "0 to 400"),
        ("a.png", {"steps": "0:99999999999999"}, "10,000"),
        ("a.png", {"view": "pie"}, "surface3d"),
        ("a.gif", {"frames": 10_001}, "10000"),
        ("a.png", {"look": "zoom=99"}, "zoom"),
        ("a.pdf", {"lesson": "nothing"}, "momentum"),
        ("missing/a.gif", {"lr": "not even looked at"}, "Cannot write"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(tmp_path, name, options, words):
    with pytest.raises(gdviz.InputError, match=words):
        gdviz.export(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.gif", "a.mp4", "a.pdf", "a.csv"])
def test_a_cancelled_export_keeps_the_old_file(tmp_path, name):
    def interrupt(share):
        if share > 0.3:
            raise KeyboardInterrupt

    (path := tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        gdviz.export(path, size="320x180", steps="0:9", progress=interrupt)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [(name, "old")]


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.pdf", "a.gif", "a.mp4", "a.csv", "a.gdviz"])
def test_a_full_disk_keeps_the_old_file(tmp_path, name):
    resource = pytest.importorskip("resource")
    (path := tmp_path / name).write_text("old")
    arguments = (
        ("run", "--save", path)
        if name == "a.gdviz"
        else ("export", "-o", path, "--frames", 5, "--size", "640x360")
    )
    done = command(
        *arguments,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert done.returncode == 2
    assert "Cannot write" in done.stderr and "Traceback" not in done.stderr
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [(name, "old")]


@pytest.mark.only_on("linux", "darwin")  # Windows sends no signals between processes
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_nothing_behind(tmp_path, how):
    line = [
        sys.executable,
        ROOT / "main.py",
        "export",
        "-o",
        tmp_path / "a.mp4",
        "--frames",
        "600",
        "--size",
        "320x180",
    ]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().strip() == "25%"
        process.send_signal(how)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.png", "a.pdf", "a.mp4"])
def test_ctrl_c_waits_until_qt_has_finished_painting(qapp, tmp_path, monkeypatch, name):
    usual, draw, finished = signal.getsignal(signal.SIGINT), TimeChart.draw_moment, []

    def interrupted(plot, canvas):
        if not isinstance(canvas, Canvas):  # it is only recorded, to find room for labels
            draw(plot, canvas)
            return
        signal.raise_signal(signal.SIGINT)
        draw(plot, canvas)
        finished.append(plot)

    monkeypatch.setattr(TimeChart, "draw_moment", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gdviz.export(tmp_path / name, view="loss")
    assert len(finished) == 1
    assert not list(tmp_path.iterdir())
    assert signal.getsignal(signal.SIGINT) is usual


@pytest.mark.parametrize("link", [symlink, Path.hardlink_to])
@pytest.mark.parametrize("original", ["x.csv", "y.csv"])
def test_nothing_replaces_the_data_under_any_of_its_names(tmp_path, link, original):
    (x := tmp_path / "x.csv").write_text("1\n3\n")
    (y := tmp_path / "y.csv").write_text("2\n5\n")
    for name in ("other.csv", "fig-002.svg", "other.gdviz"):
        link(tmp_path / name, tmp_path / original)
    for name, steps in ((original, None), ("other.csv", None), ("fig.svg", "0:2")):
        with pytest.raises(gdviz.InputError, match="another name"):
            gdviz.export(tmp_path / name, x, y_from=y, steps=steps)
    done = command("run", x, "--y-from", y, "--save", tmp_path / "other.gdviz")
    assert (done.returncode, "another name" in done.stderr) == (2, True)
    assert (x.read_text(), y.read_text()) == ("1\n3\n", "2\n5\n")


def test_no_two_columns_of_a_csv_share_a_name(tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "loss,step,bias,y\n1,5,2,3\n2,3,9,1\n7,1,4,4\n3,8,1,9\n"
    )
    settings = {"x": ["loss", "step", "bias"], "lr": 0.01, "epochs": 2}
    (path,) = gdviz.export(tmp_path / "a.csv", table, **settings)
    header, *_rows, last = csv.reader(path.read_text().splitlines())
    assert header[2:] == ["loss (weight)", "step (weight)", "bias (weight)", "bias", "loss"]
    run = gdviz.run(table, **settings)
    assert list(map(float, last)) == [2, 2, *run.final, run.loss[-1]]


def test_a_loop_of_links_gets_a_message(tmp_path):
    loop = tmp_path / "a.csv"
    symlink(loop, loop)
    with pytest.raises(gdviz.InputError, match="Cannot write"):
        gdviz.export(loop)


def test_a_long_run_reports_progress_while_it_is_computed(tmp_path):
    shares = []
    gdviz.export(tmp_path / "a.py", lr=0.01, epochs=1000, progress=shares.append)
    assert shares == sorted(shares) and any(0 < share < 0.5 for share in shares)
