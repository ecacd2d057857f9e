import math
import random

import numpy as np
import pytest
import sympy

import gdviz
from gdviz.engine.formulas.derivatives import differentiate
from gdviz.engine.formulas.parser import parse_function
from gdviz.engine.formulas.tree import KNOWN, FormulaError
from gdviz.engine.formulas.typeset import typeset
from gdviz.engine.objectives.function import FUNCTIONS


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
    second = ", x" if name in ("max", "min") else ""
    function = gdviz.run(
        function=f"{name}(x^2/2{second})*x^2.5", init=0.9, lr=0.01, epochs=1
    ).objective
    below, above = function.value(np.array([[0.9 - 1e-6], [0.9 + 1e-6]]))
    assert function.gradient(np.array([0.9]))[0] == pytest.approx((above - below) / 2e-6, rel=1e-6)


@pytest.mark.parametrize(
    "text, place",
    [
        ("a+b+c+d+f+g+h+i+j+k+z", "z"),
        ("x2 + 3x", "x2"),
        ("lg(x)", "lg"),
        ("|x + 1", "|"),
        ("max(x)", "max"),
        ("sin(x, y)", ","),
        ("x^2 + y^2 = 1", "="),
        (r"\input{x}", r"\input"),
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
        parse_function(text)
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
        *"xxxyy+-*/^^()()29 .,²||θw_{}[]₁",
        *(r"\frac", r"\sin ", r"\theta", "np.", "=", "J(w)=", "1"),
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
    for _ in range(9000):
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
        ({"function": "x^2", "init": 3, "lr": 1e-4}, "unfinished", "too small"),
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


@pytest.mark.parametrize(
    "text, names, shown, value",
    [
        ("0.1 * x1 ** 2 + 2 * x2 ** 2", ["x1", "x2"], "0.1x₁² + 2x₂²", 8.025),
        ("f(x) = x_2x_1^2", ["x_1", "x_2"], "x₂·x₁²", 0.5),
        ("x[1] - np.abs(x[0])", ["x[0]", "x[1]"], "x[1] − |x[0]|", 1.5),
        ("(2w + b - 5)^2", ["w", "b"], "(2w + b − 5)²", 4),
        ("J(b, a) = a - b", ["b", "a"], "a − b", 1.5),
        ("f(y, x) = x - y", ["x", "y"], "x − y", -1.5),
        ("y^2", ["x", "y"], "y²", 4),
        ("theta1² + θ₀·theta_0", ["θ₀", "theta1"], "θ₁² + θ₀·θ₀", 4.25),
        (
            "||x| - 1| + max(0, x, y) + relu(-y)",
            ["x", "y"],
            "||x| − 1| + max(max(0, x), y) + relu(−y)",
            2.5,
        ),
        (
            r"$L(\alpha, \beta) = "
            r"\frac12\left(\alpha + \sqrt[2]{8\beta}\right)$",
            ["alpha", "beta"],
            "(1/2)·(α + (8β)^(1/2))",
            2.25,
        ),
        (
            r"\sin^2 \pi u + \log_{2} v + \sigma(0)",
            ["u", "v"],
            "sin(π·u)² + log2(v) + sigmoid(0)",
            2.5,
        ),
    ],
)
def test_formulas_as_courses_write_them(text, names, shown, value):
    run = gdviz.run(function=text, init=[0.5, 2], lr=0.01, epochs=1)
    assert (run.names, typeset(run.experiment.formula)) == (names, shown)
    assert run.loss[0] == pytest.approx(value)


def test_the_typeset_formula_means_what_was_typed():
    rng, checked = random.Random(1), 0
    pieces = [*"xxyy+--*//^^()29|e", "pi", "1e-9", "sqrt(", "max(x,", "²"]
    for _ in range(20_000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 9)))
        try:
            formula = parse_function(text + ")" * (text.count("(") - text.count(")")))
        except FormulaError:
            continue
        again, point = (
            parse_function(typeset(formula)),
            np.array([0.7, 1.3, 0.4, 2.1])[: len(formula.variables)],
        )
        with np.errstate(all="ignore"):
            assert again.at(*point) == pytest.approx(formula.at(*point), nan_ok=True), text
        checked += 1
    assert checked > 1000


@pytest.mark.parametrize(
    "text", ["max(x, y)^2 + min(x, 1)", "relu(x - 1) + sigmoid(y)", "|x - y| + y"]
)
def test_slopes_at_a_kink_are_pytorchs(torch, text):
    ours, theirs = (
        gdviz.run(function=text, init=[1, 1], lr=0.1, epochs=3, gradient=g)
        for g in ("exact", "torch")
    )
    np.testing.assert_allclose(ours.params, theirs.params, atol=1e-14)


@pytest.mark.parametrize(
    "text, slopes",
    [
        ("(1 - x)^2 + 100(y - x^2)^2", ("−2·(1 − x) − 400x·(y − x²)", "200·(y − x²)")),
        ("x*x + x*y/3 + y^2/2", ("2x + y/3", "x/3 + y")),
        ("exp(-x^2)*sin(2y)", ("−2x·exp(−x²)·sin(2y)", "2·exp(−x²)·cos(2y)")),
        ("1/x + e^y", ("−1/x²", "e^y")),
    ],
)
def test_derivatives_read_as_if_worked_by_hand(text, slopes):
    assert differentiate(parse_function(text)).texts == slopes


def random_formula(rng, depth):
    if not depth:
        return rng.choice(["x", "y", "x", "y", "2", "3", "0.5", "1"])
    shape = rng.choice(["{}+{}", "{}-{}", "{}*{}", "{}/{}", "({})*({})", "({})/({})", "({})**({})"])
    shape = rng.choice([shape, shape, "-({})", "sin({})", "exp({})", "log({})", "sqrt({})"])
    return shape.format(random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth)))


def test_first_and_second_derivatives_match_sympy():
    rng, (x, y), checked = random.Random(2), sympy.symbols("x y"), 0
    for _ in range(150):
        text = f"x*y + {random_formula(rng, 3)}"
        formula, theirs = parse_function(text), sympy.sympify(text)
        with np.errstate(all="ignore"):
            if not np.isfinite(formula.at(*np.array([0.7, 1.3]))):
                continue
            ours = differentiate(formula)
            found = [*ours.at(*np.array([0.7, 1.3])), *ours.second.at(*np.array([0.7, 1.3]))]
        if np.isfinite(found).all():  # sqrt(x - x) has a slope only once it is simplified
            ways = [[x], [y], [x, x], [x, y], [y, x], [y, y]]
            wanted = [float(theirs.diff(*way).subs({x: 0.7, y: 1.3})) for way in ways]
            assert found == pytest.approx(wanted, rel=1e-9, abs=1e-9), text
            checked += 1
    assert checked > 100


@pytest.mark.parametrize(
    "text, best",
    [
        ("(x - 1)^2 + 2(y + 2)^2 + 3(z - x)^2", [1, -2, 1]),
        ("(1 - a)^2 + 10(b - a^2)^2 + (1 - b)^2 + 10(c - b^2)^2", [1, 1, 1]),
        ("+".join(f"{i}(x{i} - {i}/3)^2" for i in range(1, 11)), np.arange(1, 11) / 3),
        ("(u - 40)^2 + (v - u)^2 + (t + 3)^2", [-3, 40, 40]),
    ],
)
def test_a_function_of_many_variables_is_descended_to_its_best_point(text, best):
    run = gdviz.run(function=text)
    assert run.status == "converged"
    np.testing.assert_allclose([run.final, run.function.best], [best, best], atol=0.02)


@pytest.mark.parametrize(
    "text, init, status",
    [
        ("a^2 + b^2 + c^2 + d^2 + f^2 + (g^2 - 0.01)^2", [1, 1, 1, 1, 1, 0], "saddle"),
        ("x^2 + y^2 + (z^2 - 1)^2 + 0.3z", {"x": 1, "y": 1, "z": 1.5}, "local-optimum"),
    ],
)
def test_many_variables_can_rest_short_of_the_best(text, init, status):
    assert gdviz.run(function=text, init=init, lr=0.05, epochs=400).status == status
