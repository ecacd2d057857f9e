"""What must hold for the things that test_adding_things.py adds. It runs this in its copy."""

import json
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.advice.rate_sweep import sweep
from gdviz.cli import commands
from gdviz.explain.update import Update
from gdviz.explain.worked_step import work_step
from gdviz.session.comparisons import all_optimizers
from tests.support import calculator, control, type_into

COMMON = {"lr": 0.02, "epochs": 60, "samples": 40, "batch_size": 2}  # more than one chunk
ADDED = {
    "drag": {"optimizer": "ramp", "drag": 400.0},
    "half_life": {"schedule": "halving", "half_life": 300.0},
    "softness": {"loss": "soft", "softness": 0.5},
}
pytestmark = pytest.mark.parametrize("constant", ADDED)


def by_hand(run, constant):
    data = run.experiment.data
    x, theta, d, path = np.column_stack([data.x, np.ones(data.rows)]), np.zeros(2), 0, []
    for t in range(1, run.steps + 1):
        rows = run.batch(t)
        e = x[rows] @ theta - data.y[rows]
        g = (e / np.sqrt(e**2 + 0.25) if constant == "softness" else e) @ x[rows] / len(rows)
        d = t / (t + 400) * d + g if constant == "drag" else g
        lr = 0.02 * 2 ** (-(t - 1) / 300) if constant == "half_life" else 0.02
        path.append(theta := theta - lr * d)
    return np.array(path)


def test_its_flag_gives_the_steps_of_its_formula_on_every_path(constant, capsys):
    settings = COMMON | ADDED[constant]
    run = gdviz.run(**settings)
    assert_allclose(run.params[1:], by_hand(run, constant), atol=1e-9)
    assert_allclose(gdviz.run(gradient="torch", **settings).params, run.params, atol=1e-9)
    nudged = gdviz.run(gradient="finite-difference", dx=1e-7, **settings)
    assert_allclose(nudged.params, run.params, atol=1e-4)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    commands(["run", *flags, "--json"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["params"] == run.final.tolist()
    *_earlier, swept = sweep(run.experiment)
    alone = gdviz.run(**settings | {"lr": swept.rates[60]})
    assert swept.loss[60] == pytest.approx(alone.loss[-1], rel=1e-8)


def test_its_control_shows_while_it_applies(constant, qtbot, show):
    window = show(**COMMON)
    window.workspace.side.fold.click()
    assert not control(window, constant).isVisible()
    part, choice = next(iter(ADDED[constant].items()))
    window.change(**{part: choice})
    window.wait()
    assert control(window, constant).isVisible()
    type_into(qtbot, control(window, constant).field, "7")
    window.wait()
    assert getattr(window.run.settings, constant) == 7


def test_its_step_is_worked_out(constant):
    run = gdviz.run(**COMMON | ADDED[constant])
    rows = [row for grid in work_step(Update(run, 12), (0, 1), 60) for row in grid.rows]
    sums = [row for row in rows if row[1:2] == ["="]]
    for row in sums:
        assert calculator(row[2].split("=")[-1]) == pytest.approx(calculator(row[4]), rel=3e-4)
    assert [calculator(row[4]) for row in sums if row[0][0] in "wb"] == pytest.approx(
        run.path[13], rel=1e-4
    )
    own = {
        "drag": "d ← t/(t + c)·d + g₁",
        "half_life": "0.02·0.5^(12/300)",
        "softness": "ℓ′ = e/√(e² + k²)",
    }
    assert any(own[constant] in row for row in rows)


def test_it_is_compared_and_diagnosed(constant):
    part, choice = next(iter(ADDED[constant].items()))
    first, second = gdviz.run(compare=f"{constant}=2,900", **COMMON, **{part: choice})
    assert not np.allclose(first.params, second.params)
    assert first.experiment in all_optimizers(first.experiment).experiments
    assert gdviz.run(**ADDED[constant]).status == "converged"
    for lr, status in ((1e-4, "unfinished"), (30, "unfinished" if part == "loss" else "diverged")):
        settings = ADDED[constant] | {"lr": lr, "epochs": 40, "batch_size": "full"}
        run = gdviz.run(**settings)
        assert (run.status, f"{lr:g}" in run.diagnosis) == (status, True)
        assert gdviz.run(**settings | run.fix).status == "converged"


def test_it_is_saved_and_older_files_still_open(constant, tmp_path):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in ADDED[constant].items()]
    commands(["run", *flags, "--save", str(tmp_path / "a.gdviz")], standalone_mode=False)
    assert_array_equal(gdviz.run(tmp_path / "a.gdviz").params, gdviz.run(**ADDED[constant]).params)
    assert gdviz.run("tests/files/version-1.gdviz").steps


@pytest.mark.parametrize("code", ["numpy", "torch"])
def test_its_script_runs(constant, code, tmp_path, capsys):
    settings = COMMON | ADDED[constant] | {"epochs": 3}
    runpy.run_path(str(gdviz.export(tmp_path / "a.py", code=code, **settings)[0]))
    assert_allclose(json.loads(capsys.readouterr().out), gdviz.run(**settings).final, rtol=1e-9)
