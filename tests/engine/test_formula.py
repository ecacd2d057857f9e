import math
import random

import numpy as np
import pytest

import gdviz
from gdviz.engine.formulas.parser import KNOWN, FormulaError, parse
from gdviz.engine.objectives.functions import FUNCTIONS


@pytest.mark.parametrize(
    "text, value",
    [
        ("x^2 + 10y^2", 0.25 + 40),
        ("sin(x)*exp(-x^2) + y", math.sin(0.5) * math.exp(-0.25) + 2),
        ("f(x, y) = 2xy − x² + π", 2 - 0.25 + math.pi),
        ("-x^2 + 2^-y", -0.25 + 0.25),
        ("(x+1)(y-1) + 3(x)", 3),
        ("ln(y) + log10(y) + e^x", math.log(2) + math.log10(2) + math.exp(0.5)),
        ("1e-1x + 2E1 + .5Y", 21.05),
        ("y^2^x", 2 ** (2**0.5)),
        ("abs(x - y) + xsin(y)", 1.5 + 0.5 * math.sin(2)),
    ],
)
def test_formulas_as_people_write_them(text, value):
    assert gdviz.run(function=text, init=[0.5, 2], lr=0.01, epochs=1).loss[0] == pytest.approx(
        value
    )


@pytest.mark.parametrize("name", KNOWN)
def test_each_derivative_matches_a_central_difference(name):
    function = gdviz.run(function=f"{name}(x^2/2)*x^2.5", init=0.9, lr=0.01, epochs=1).objective
    below, above = function.value(np.array([[0.9 - 1e-6], [0.9 + 1e-6]]))
    assert function.gradient(np.array([0.9]))[0] == pytest.approx((above - below) / 2e-6, rel=1e-6)


@pytest.mark.parametrize(
    "text, place",
    [
        ("x + z", "z"),
        ("open('x').read()", "open"),
        ("x * * 2", "*"),
        ("(x + 1", "("),
        ("x)", ")"),
        ("sin x", "x"),
        ("x 2", "2"),
        ("x.real", "."),
        ("x + 1e999", "1e999"),
        ("__import__", "__import__"),
    ],
)
def test_a_mistake_is_pointed_out_in_place(text, place):
    with pytest.raises(FormulaError) as caught:
        parse(text)
    assert text[caught.value.start : caught.value.end] == place


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9^9",
        "x + 9^9^9^9",
        "(x-x+9)^9^9^9",
        "x + 1/0",
        "x" + "+x" * 250,
        "sin(" * 99 + "x" + ")" * 99,
    ],
)
def test_monsters_are_refused(text):
    with pytest.raises(gdviz.InputError, match="formula"):
        gdviz.run(function=text)


def test_any_text_gives_a_run_or_a_clear_error():
    rng = random.Random(0)
    pieces = [
        *"xxxyy+-*/^^()()29 .,²",
        "0",
        "pi",
        "e",
        "1e300",
        "0.5",
        *(f"{name}(" for name in KNOWN),
        "(x)",
        "999",
    ]
    finished = 0
    for _ in range(2500):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 8)))
        try:
            run = gdviz.run(
                function=text + ")" * (text.count("(") - text.count(")")), lr=0.1, epochs=5
            )
        except gdviz.InputError:
            continue
        assert np.isfinite(run.loss).all(), text
        assert run.summary
        finished += 1
        if finished == 60:
            break
    assert finished == 60


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_built_in_function_settles_inside_its_domain(name):
    run = gdviz.run(function=name)
    assert run.status in ("converged", "local-optimum")
    assert run.objective.contains(run.params[0])


@pytest.mark.parametrize(
    "settings, status, words",
    [
        ({"function": "x^2 - y^2", "init": [1, 0], "epochs": 200}, "saddle", "saddle"),
        ({"function": "cos(x)", "init": 0}, "saddle", "maximum"),
        ({"function": "x^3", "init": 0}, "saddle", "saddle"),
        ({"function": "x^2 - y^2", "init": [1, 0.5]}, "diverged", "without end"),
        ({"function": "x", "init": 1}, "diverged", "without end"),
        ({"function": "x^2", "init": 1, "lr": 1.1}, "diverged", "above the limit 1 "),
        ({"function": "x^4", "init": 3, "lr": 1}, "diverged", "too large"),
        ({"function": "sqrt(x)", "init": 1}, "undefined", "no value"),
        ({"function": "log(x)", "init": 1, "lr": 1}, "undefined", "no value"),
        ({"function": "abs(x)", "init": 1.03}, "noise-floor", "kink"),
        ({"function": "x^2", "init": 3, "lr": 1e-4}, "unfinished", "too few steps"),
        ({"function": "rosenbrock", "lr": 0.001, "epochs": 3000}, "unfinished", "valley"),
        ({"function": "(x - 1000)^2", "init": 0, "lr": 0.001}, "unfinished", "at 1000"),
        ({"function": "double-well", "lr": 0.02}, "local-optimum", "−1.301"),
        ({"function": "-x^2 - (y - 1)^2", "maximize": True, "init": [2, 2]}, "converged", "(0, 1)"),
    ],
)
def test_statuses(settings, status, words):
    run = gdviz.run(**{"lr": 0.1, "epochs": 100} | settings)
    assert run.status == status
    assert words in run.diagnosis
    if run.fix:
        assert gdviz.run(**{"lr": 0.1, "epochs": 100} | settings | run.fix).status == "converged"


def test_a_point_far_from_the_start_is_not_taken_for_an_optimum():
    run = gdviz.run(function="sin(x)", init=1000.0, lr=0.001, epochs=5)
    assert run.status == "unfinished"
