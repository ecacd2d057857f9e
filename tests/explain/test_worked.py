import numpy as np
import pytest

import gdviz
from gdviz.engine.experiment.choices import OPTIMIZERS
from gdviz.explain.report import results
from gdviz.explain.update import Update
from gdviz.explain.worked_normal_equation import work_normal_equation
from gdviz.explain.worked_step import work_step
from tests.support import TWO, calculator

CASES = [{"optimizer": name} for name in OPTIMIZERS]
CASES += [
    {"loss": "mse", "scaling": "minmax"},
    {"schedule": "inverse"},
    {"schedule": "exponential"},
    {"dataset": "plane"},
    {"loss": "sse", "samples": 12, "batch_size": 2},
    {"loss": "mae", "l1": 0.2, "l2": 0.5},
    {"loss": "huber", "holdout": 0.5},
    {"optimizer": "proximal", "l1": 0.5},
    {"schedule": "cosine", "warmup": 20, "rate_from": "3:0.01"},
    {"schedule": "step", "period": 5},
    {"optimizer": "coordinate", "l1": 0.5, "loss": "sse", "batch_size": 7},
    {"optimizer": "coordinate", "function": "cosine", "maximize": True},
    {"function": "bowl", "gradient_noise": 1, "maximize": True, "optimizer": "adamw"},
    {"function": "rosenbrock", "line_search": "backtracking"},
    {"dataset": "blobs", "l2": 0.1},
    {"svrg": 5, "optimizer": "momentum"},
    {"dataset": "wave", "batch_size": 5},
]
CASES += [
    {"gradient": "finite-difference"},
    {"function": "cosine", "maximize": True, "optimizer": "adam"},
]
CASES += [{"samples": 5000, "batch_size": 2000, "optimizer": "momentum"}]
CASES += [{"function": "bowl", "maximize": True, "optimizer": "nesterov"}]


@pytest.mark.parametrize("settings", CASES, ids=str)
def test_a_calculator_gets_what_each_line_says(settings):
    run = gdviz.run(lr=0.02, epochs=15, **settings)
    rows = [
        row
        for table in work_step(Update(run, 12), (0, run.path.shape[1] - 1), 60)
        for row in table.rows
    ]
    sums = [
        row
        for row in rows
        if row[1:2] == ["="] and len(row) > 3 and not (run.experiment.formula and "∂" in row[0])
    ]
    for row in sums:
        assert calculator(row[2].split("=")[-1]) == pytest.approx(calculator(row[4]), rel=3e-4), row
    moved = list(
        {row[0].split()[0]: calculator(row[4]) for row in sums if row[0][0] in "wabxy"}.values()
    )
    expected = run.path[13]
    if run.experiment.optimizer.moves_one:
        expected = expected[[12 % len(expected)]]
    assert moved == pytest.approx(expected, rel=1e-4)


def test_the_first_step_on_two_points():
    batch, gradient, rule, outcome = work_step(
        Update(gdviz.run(TWO, lr=0.01, epochs=1), 0), (0, 1), 20
    )
    assert batch.rows[1:] == [
        ["1", "1", "300", "0", "−300", "−300"],
        ["2", "2", "500", "0", "−500", "−1000"],
        ["Σ", "", "", "", "−800", "−1300"],
    ]
    assert [row[4] for row in gradient.rows + rule.rows] == ["−650", "−400", "6.5", "4"]
    assert outcome.rows[0][1:4] == ["85000", "→", "79275"]


def test_an_uphill_step_is_put_down_to_its_batch():
    run = gdviz.run()
    step = int(np.flatnonzero(np.diff(run.loss) > 1e-3)[0])
    assert work_step(Update(run, step), (0, 1), 20)[-1].rows[0][-1] == "better for this batch only"


def test_the_normal_equation_is_in_the_datas_own_numbers():
    _note, system, _verdict, solution = work_normal_equation(
        gdviz.run(TWO, scaling="standardize", loss="mse"), 0
    )
    assert system.rows == [["5", "3", "w", "=", "1300"], ["3", "2", "b", "", "800"]]
    assert [row[1] for row in solution.rows[1:3]] == ["200", "100"]


@pytest.mark.parametrize("optimizer, room", [("sgd", 5), ("adam", 5), ("adam", 60)])
@pytest.mark.parametrize("degree", [2, 3, 6])
def test_each_parameter_is_worked_out_or_said_to_be_left_out(degree, optimizer, room):
    run = gdviz.run(degree=degree, scaling="none", optimizer=optimizer, lr=1e-9, epochs=1)
    lines = [row[0] for table in work_step(Update(run, 0), (0, degree), room) for row in table.rows]
    formulas = len(OPTIMIZERS[optimizer].lines)
    is_whole = sum("←" in line for line in lines) == formulas * (degree + 1)
    assert is_whole != any(line.startswith("⋮ and likewise") for line in lines)
    assert degree > 2 or any(line.startswith("w₂ ←") for line in lines)


def test_the_results_show_no_rounding_noise():
    _heading, _weight, bias, *_rest = results(gdviz.run(([1, 2, 3], [1, 2, 3])), 0)
    assert bias[2] == "0"
