"""Typed models on data in real units: the best fit, the default run, columns and named starts."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import gdviz
from gdviz.advice import convergence
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.formulas.parser import parse_model
from gdviz.explain import report
from gdviz.files import saved
from gdviz.session.study import Document, Study
from tests.laws import LAWS, is_fitted, law, predict, starts_visibly_off

YEARS = (np.arange(2015.0, 2021), np.array([120.0, 151, 185, 236, 290, 366]))
ENZYME = ([0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1.1], [63.3, 91.8, 123.6, 152.7, 171.2, 180, 188.1])
KINETICS = "Vm*x/(K+x)"


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.mark.parametrize("seed", range(2 * len(LAWS)))
def test_an_everyday_law_starts_visibly_off_and_arrives_at_scipys_fit(seed):
    data, formula, best_loss = law(seed)
    run = gdviz.run(data, model=formula)
    assert is_fitted(run, best_loss)
    assert starts_visibly_off(run)


def test_a_rational_function_gets_nists_certified_values():
    """MGH09 of the NIST Statistical Reference Datasets: Kowalik and Osborne's enzyme data."""
    x = [4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625]
    y = [0.1957, 0.1947, 0.1735, 0.16, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246]
    run = gdviz.run((x, y), model="y = b1*(x**2+x*b2) / (x**2+x*b3+b4)")
    certified = [1.9280693458e-01, 1.9128232873e-01, 1.2305650693e-01, 1.3606233068e-01]
    assert_allclose(run.exact.params, certified, rtol=1e-6)
    assert run.status == "converged"


@pytest.mark.parametrize(
    "settings",
    [{"loss": "mae"}, {"loss": "huber"}, {"l2": 1e-4}, {"l1": 0.01, "loss": "mse"}],
    ids=str,
)
@pytest.mark.parametrize("seed", [1, 8, 11, 16])
def test_other_losses_and_penalties_leave_a_simplex_search_nothing_to_gain(seed, settings):
    (x, y), formula, _loss = law(seed)
    y = 10 * y / y.std()
    y[len(y) // 3] += 15
    run = gdviz.run((x, y), model=formula, **settings)
    s = run.settings

    def loss(params):
        size = np.abs(predict(formula, params, x) - y)
        huber = np.where(size < s.delta, size**2 / 2, s.delta * (size - s.delta / 2))
        each = {"mae": size, "huber": huber, "half-mse": size**2 / 2, "mse": size**2}[s.loss]
        return each.mean() + s.l2 / 2 * params @ params + s.l1 * np.abs(params).sum()

    assert run.exact.loss == pytest.approx(loss(run.exact.params))
    assert run.loss[-1] == pytest.approx(loss(run.final))
    for start in (run.exact.params, gdviz.run((x, y), model=formula).exact.params):
        with np.errstate(all="ignore"):
            found = minimize(
                loss, start, method="Nelder-Mead", options={"xatol": 0, "maxfev": 1500}
            )
        assert run.exact.loss <= found.fun * (1 + 1e-5)


def test_a_long_table_with_a_rhythm_is_fitted():
    x = np.arange(60_000) / 100
    run = gdviz.run((x, 3 * np.sin(0.2 * x + 1) + noise(len(x))), model="a*sin(b*x + c)")
    assert_allclose(run.exact.params, [3, 0.2, 1], rtol=0.01)
    assert run.status == "converged"


def test_the_exact_fit_is_the_slowest_wave_whatever_the_start():
    x = np.arange(30) / 3
    data = x, 2 * np.cos(0.9 * x + 0.4) + 0.05 * noise(30)
    plain = gdviz.run(data, model="a*cos(b*x + c)")
    assert_allclose(plain.exact.params, [2, 0.9, 0.4], atol=0.05)
    alias = gdviz.run(data, model="a*cos(b*x + c)", init=[1.5, 0.88 + 6 * np.pi, 0.4])
    assert alias.status == "converged" and alias.final[1] > 19
    assert_allclose(alias.exact.params, plain.exact.params)


@pytest.mark.parametrize("init", [[224.7, 0.0], [224.7, -1e-9], [1.0, -0.5]])
def test_a_flat_line_is_no_optimum(init):
    run = gdviz.run(YEARS, model="a*exp(b*x)", init=init, lr=1e-13, epochs=30)
    assert run.status not in ("converged", "local-optimum")
    assert run.exact.loss == pytest.approx(1.36606939)
    assert gdviz.run(YEARS, model="a*exp(b*x)", **{"init": init} | run.fix).status == "converged"


def test_a_fit_that_only_levels_off_says_so():
    run = gdviz.run((np.arange(9.0), 2 * np.arange(9.0) + 1), model="a*exp(b*x) + c")
    assert not run.exact.unique and "does not settle their values" in run.summary


def test_the_plainest_method_that_arrives_is_chosen():
    x = np.linspace(0, 4, 30)
    y = 2 * np.exp(-x) + 0.02 * noise(30)

    def method(data):
        s = gdviz.run(data, model="a*exp(b*x)").settings
        return s.optimizer, s.scaling

    assert method((x, y)) == ("sgd", "none")
    assert method((1000 * x, y)) == ("sgd", "standardize")
    assert method(YEARS) == ("bfgs", "standardize")


@pytest.mark.parametrize("penalty", [{}, {"l2": 0.001, "l1": 0.01}], ids=str)
def test_standardising_gives_each_parameter_its_own_rate_and_keeps_the_problem(penalty):
    settings = {"model": KINETICS, "init": "Vm=150,K=0.1", "lr": 0.1, "epochs": 1} | penalty
    plain, scaled = (gdviz.run(ENZYME, scaling=s, **settings) for s in ("none", "standardize"))
    (k, vm), x = plain.exact.params, np.array(ENZYME[0])
    squares = np.mean(np.square([vm * x / (k + x) ** 2, x / (k + x)]), axis=1)
    scale = scaled.path[0] / scaled.params[0]
    assert_allclose(scale, np.sqrt(squares + plain.settings.l2), rtol=0.05)
    assert_allclose(np.diff(scaled.params.T), np.diff(plain.params.T) / scale[:, None] ** 2)
    assert_allclose([*scaled.exact.params, scaled.loss[0]], [k, vm, plain.loss[0]])


def test_a_model_may_name_several_columns():
    frame = pd.DataFrame({"L": [10, 14, 20, 25, 31, 40], "K": [30, 28, 55, 40, 80, 70]})
    run = gdviz.run((frame, 2 * frame.L**0.6 * frame.K**0.4), model="A*L^a*K^b")
    assert (run.names, run.status) == (["A", "a", "b"], "converged")
    assert_allclose(run.exact.params, [2, 0.6, 0.4])


@pytest.mark.parametrize(
    "column, model",
    [
        ("t", "a*exp(k*t)"),
        ("t", "N(t) = a e^{kt}"),
        ("year", "a*exp(k*year)"),
        ("Time (s)", "a*exp(k*time)"),
        ("max temp", "a*exp(k*max_temp)"),
        ("时间", "a*exp(k*时间)"),
        ("k", "a*exp(k*x)"),
    ],
)
def test_a_column_is_named_as_people_would_name_it(column, model):
    t = pd.Series(np.arange(6.0), name=column)
    run = gdviz.run((t, 4 * np.exp(0.3 * t)), model=model)
    assert run.names == ["a", "k"]
    assert_allclose(run.exact.params, [4, 0.3])


def test_x_is_refused_among_several_columns():
    with pytest.raises(gdviz.InputError, match="use their names: x1, x2"):
        gdviz.run(dataset="plane", model="a*x + b")


@pytest.mark.parametrize("init", ["Vm=200,K=0.05", " K = 0.05, Vm = 2e2", {"Vm": 200, "K": 0.05}])
def test_a_start_by_name_is_in_the_formulas_own_units(init):
    run = gdviz.run(ENZYME, model=KINETICS, init=init)
    assert (run.names, run.status) == (["K", "Vm"], "converged")
    assert_allclose(run.params[0], [0.05, 200])


def test_a_line_takes_a_start_by_name_too():
    for init in ("b=1,w=2", {"bias": 1, "x": 2}):
        assert gdviz.run(init=init).params[0].tolist() == [2, 1]


@pytest.mark.parametrize(
    "init, words",
    [
        ([200, 0.05], "--init K=200,Vm=0.05"),
        ("Vm=200", "each of K, Vm once; got Vm"),
        ("Vm=200,Km=1", "got Vm, Km"),
        ("Vm=200,K=1,K=2", "once"),
        ("Vm=200,K=low", "must be numbers"),
    ],
)
def test_a_doubtful_start_is_refused(init, words):
    with pytest.raises(gdviz.InputError, match=words):
        gdviz.run(ENZYME, model=KINETICS, init=init)


@pytest.mark.parametrize("model", ["b2*x/(b1+x)", "f(x; K, Vm) = Vm*x/(K+x)"])
def test_a_start_needs_no_names_where_its_order_is_plain(model):
    assert_allclose(gdviz.run(ENZYME, model=model, init=[0.05, 200]).params[0], [0.05, 200])


def test_a_fix_names_its_start_and_a_report_can_be_run_again():
    settings = {"model": KINETICS, "init": "Vm=100,K=-0.3", "lr": 1e-9, "epochs": 5}
    run = gdviz.run(ENZYME, **settings)
    assert run.fix["init"].startswith("K=") and "the start K=" in report.fix_text(run)
    fixed = gdviz.run(ENZYME, **settings | run.fix)
    listed = report.as_json(fixed)["settings"]
    assert fixed.status == "converged"
    assert_allclose(gdviz.run(ENZYME, **listed).params, fixed.params)


def test_a_saved_model_reopens_with_the_same_run_with_or_without_a_scaling(tmp_path):
    path = tmp_path / "fit.gdviz"
    for run in (
        gdviz.run((YEARS[0], YEARS[1][::-1]), model="n*exp(-k*x)"),
        gdviz.run(ENZYME, model=KINETICS, lr=1e-7, epochs=9),
    ):
        saved.save(path, Document(Study((run.experiment,))))
        content = json.loads(path.read_text())
        if run.settings.scaling == "none":  # as it was saved before a typed model had one
            content["runs"][0]["settings"]["scaling"] = None
        path.write_text(json.dumps(content))
        assert_allclose(gdviz.run(path).params, run.params)


def test_a_long_way_by_bfgs_gets_a_short_finish():
    x = np.linspace(0, 1.15, 24)
    y = (0.1 * np.exp(-x) + 0.86 * np.exp(-3 * x) + 1.56 * np.exp(-5 * x)).round(5)
    run = gdviz.run((x, y), model="a*exp(-b*x) + c*exp(-d*x) + f*exp(-g*x)")
    assert (run.status, run.settings.optimizer) == ("converged", "bfgs")
    arrived_at = np.argmax(run.loss <= 1.001 * run.exact.loss)
    assert arrived_at > 100
    assert run.steps < 2.5 * arrived_at
    assert_allclose(run.params[-1], run.exact.params, rtol=1e-4)


def test_the_best_that_is_shown_is_a_best_fit_where_parameters_cancel_out():
    run = gdviz.run(ENZYME, model="Vm*x/(a*b + x)")
    plain = gdviz.run(ENZYME, model=KINETICS)
    best = {name: value for name, _descent, value in report.results(run, run.steps)}
    assert float(best["a"]) * float(best["b"]) == pytest.approx(plain.exact.params[0], rel=1e-3)
    assert best["R²"] == report.results(plain, 0)[-1][2]


@pytest.mark.parametrize(
    "model, names",
    [
        ("V_max*x/(K_M + x)", "K_M V_max"),
        (r"\frac{V_mx}{K_{M}+x}", "K_M V_m"),
        ("A*exp(-Ea/x)", "A Ea"),
        ("Emax*x/(EC50 + x)", "EC50 Emax"),
        ("ymin + mumax*exp(-ke*x)", "ke mumax ymin"),
        ("exp(-(x - xc)^2/xmax)", "xc xmax"),
        ("Ae^{-kx} + Bxe^x", "A B k"),
        ("Xw + b", "w b"),
        ("dx^3 + ex^4 + betax", "d e beta"),
        ("a*exp(-x/half_life_s)", "a half_life_s"),
    ],
)
def test_a_parameter_may_have_the_name_that_its_field_gives_it(model, names):
    assert [each.name for each in parse_model(model).variables] == names.split()


@pytest.fixture
def wages(tmp_path):
    rows = [
        f"{age},{'male' if age % 2 else 'female'},{'abc'[age % 3]},{2 * age + 5 * (age % 2) + 1}"
        for age in range(20, 32)
    ]
    (path := tmp_path / "wages.csv").write_text("\n".join(["age,sex,town,wage", *rows]))
    return path


@pytest.mark.parametrize("name", ["sex", "sex_male", "Sex"])
def test_a_model_may_name_a_column_of_two_words(wages, name):
    run = gdviz.run(wages, model=f"a*age + b*{name} + c")
    assert_allclose(run.exact.params, [2, 5, 1])
    assert f"ŷ = a·age + b·{name} + c" in report.verdict_text(run)


@pytest.mark.parametrize(
    "name, offered", [("town", "town_b, town_c"), ("town_a", "town_b"), ("sex_female", "sex_male")]
)
def test_words_are_never_taken_for_a_parameter(wages, name, offered):
    with pytest.raises(gdviz.InputError, match=offered):
        gdviz.run(wages, model=f"a*age + b*{name}")


@pytest.mark.parametrize("header, model", [("t,b", "a*exp(b*t)"), ("t,e,N", "a*e^(b*t)")])
def test_a_column_may_share_its_name_with_a_parameter_or_with_e(tmp_path, header, model):
    cells = [[t, *[t % 3] * (header.count(",") - 1), 3 * np.exp(0.2 * t)] for t in range(8)]
    np.savetxt(path := tmp_path / "a.csv", cells, delimiter=",", header=header, comments="")
    assert_allclose(gdviz.run(path, model=model).exact.params, [3, 0.2])


def test_a_script_runs_whatever_the_column_is_called(tmp_path, capsys):
    run = gdviz.run((pd.Series(ENZYME[0], name="CO₂"), ENZYME[1]), model="a*CO₂^b")
    gdviz.export(script := tmp_path / "fit.py", run)
    runpy.run_path(script, run_name="__main__")
    assert_allclose(json.loads(capsys.readouterr().out), run.params[-1])


def test_a_faint_fast_wave_is_not_taken_for_noise():
    x = np.linspace(0.01, 2, 36)
    y = np.sin(5 * x) + 0.3 * np.sin(27 * x) + np.random.default_rng(0).normal(0, 0.02, 36)
    run = gdviz.run((x, y), model="a*sin(b*x) + c*sin(d*x)")
    assert sorted(run.exact.params[[1, 3]]) == pytest.approx([5, 27], abs=0.1)


def test_a_run_that_ends_below_the_best_found_has_no_error_left():
    run = gdviz.run(ENZYME, model=KINETICS, lr=1e-7, epochs=2)
    assert convergence.error_ratio(run, lambda _points, losses: -losses[:, None]) == 0


@pytest.mark.parametrize("rows", [0, 3])
def test_a_model_that_its_parameter_cannot_move_still_gets_a_rate(rows):
    data = Dataset(np.zeros((rows, 1)), np.arange(rows, dtype=float), ("x",), "y")
    run = gdviz.run(data, model="a*x", loss="mae")
    assert run.settings.lr > 0 and np.isfinite(run.loss).all()
