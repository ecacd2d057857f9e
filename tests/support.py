"""Helpers that several tests share."""

import json
import math
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
FIVE = ([1, 2, 3, 4, 5], [5, 7, 9, 11, 13])
CLASSIC = ("sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam")
TWO = ([1, 2], [300, 500])


def command(*arguments, **options):
    line = [sys.executable, str(ROOT / "main.py"), *map(str, arguments)]
    return subprocess.run(
        line, capture_output=True, encoding="utf-8", timeout=120, check=False, **options
    )


def report(*arguments):
    done = command("run", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout, parse_constant=pytest.fail)


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def symlink(link, target):
    """Windows allows links only in developer mode, and Wine makes none."""
    with suppress(OSError):
        link.symlink_to(target)
    if not link.is_symlink():
        assert sys.platform == "win32"
        pytest.skip("symbolic links cannot be made")


def textbook_descent(run):
    """Plain descent straight from the rows, sharing only the batches with the engine."""
    s, data = run.settings, run.experiment.data
    x = np.column_stack([data.x, np.ones(data.rows)])
    theta, velocity, path = run.path[0], 0, [run.path[0]]
    for step in range(1, run.steps + 1):
        rows = run.batch(step)
        g = x[rows].T @ (x[rows] @ theta - data.y[rows]) / len(rows)
        velocity = (s.momentum if s.optimizer == "momentum" else 0) * velocity + g
        path.append(theta := theta - s.lr * velocity)
    path = np.array(path)
    return path, ((path @ x.T - data.y) ** 2).mean(axis=1) / 2


def pixels(path):
    from PIL import Image

    return np.asarray(Image.open(path).convert("RGB")).astype(int)


def settle(qtbot, window):
    """Until the diagnosis and the fix are there too."""
    window.wait()
    qtbot.waitUntil(
        lambda: window.controller.is_current and window.controller.is_fix_search_over, timeout=20000
    )
    window.wait()


def control(window, name):
    from gdviz.app.panels.controls import Control

    return next(c for c in window.workspace.findChildren(Control) if c.name == name)


def type_into(qtbot, field, text):
    from PySide6.QtCore import Qt

    field.setFocus()
    field.selectAll()
    qtbot.keyClicks(field, text)
    qtbot.keyClick(field, Qt.Key_Return)


def place(view, x, y):
    """Where a point of a plot's data is in its widget."""
    from PySide6.QtCore import QPoint

    return QPoint(*view.plot.to_pixels(x, y).round().astype(int).tolist())


def drag(qtbot, widget, *points):
    from PySide6.QtCore import Qt

    qtbot.mousePress(widget, Qt.LeftButton, pos=points[0])
    for point in points[1:]:
        qtbot.mouseMove(widget, point)
    qtbot.mouseRelease(widget, Qt.LeftButton, pos=points[-1])


def answer_next_dialog(act):
    """Calls act(dialog) once a modal dialog is up."""
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    def attempt():
        dialog = QApplication.activeModalWidget()
        act(dialog) if dialog else QTimer.singleShot(5, attempt)

    QTimer.singleShot(0, attempt)


def choose_file(path):
    def fill(dialog):
        from PySide6.QtWidgets import QLineEdit

        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    answer_next_dialog(fill)


def plain_loop(run):
    """The run's states from descent.py's own loop, on each batch's own rows."""
    from gdviz.engine.descent import descend
    from gdviz.engine.experiment.steps import step_losses

    experiment = run.experiment
    losses = step_losses(experiment, run.objective, 0, run.steps, run.path)
    rates = experiment.rates(np.arange(run.steps))
    return list(descend(experiment.rule, experiment.optimizer.start(run.path[0]), losses, rates))


def calculator(text):
    text = re.sub(r"√([\d.]+)", r"sqrt(\1)", text).replace("−", "-").replace("·", "*")
    text = re.sub(
        "[⁰¹²³⁴-⁹]+",
        lambda m: "**" + m[0].translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")),
        text,
    )
    text = re.sub(r"\|([^|]*)\|", r"abs(\1)", re.sub(r"(?<=\d),(?=\d)", "", text)).replace(
        "√", "sqrt"
    )
    text = text.replace("^", "**").replace("⌊", "floor(").replace("⌋", ")").replace("π", "pi")
    return eval(text, vars(math) | {"sign": np.sign})


def middle_of(plot):
    """Where the middle of a plot's axes is in its widget."""
    from PySide6.QtCore import QPointF

    return QPointF(*plot.box.translated(plot.area.left, plot.area.top).centre)


TREES = ("ash", "beech", "cedar", "elm", "fir", "larch", "maple", "oak", "pine", "yew")


def several_classes(count, rows=120, features=2, seed=0, noise=1.5):
    """Rows whose classes, numbered from 0, follow a softmax model. With no noise they separate."""
    random = np.random.RandomState(seed)
    x = random.normal(size=(rows, features))
    scores = x @ random.normal(size=(features, count)) + noise * random.gumbel(size=(rows, count))
    return x, scores.argmax(axis=1)


def named_classes(count, **more):
    """As several_classes, with a word for each class."""
    x, y = several_classes(count, **more)
    return x, np.array(TREES)[y]
