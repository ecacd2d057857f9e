import gdviz
from gdviz.explain.report import results
from gdviz.session.comparisons import COMPARISONS, all_optimizers
from gdviz.session.study import create


def test_a_function_keeps_its_own_name_and_drops_a_factor_of_one():
    run = gdviz.run(function=r"J(a, b) = \frac{1}{2}a^2 + b^2")
    assert "where J = " in run.summary and "f = " not in run.summary
    assert run.function.derivatives.texts == ("a", "2b")


def test_results_name_the_columns(tmp_path):
    rows = "".join(f"{i},{i * i % 7},{2 * i + 1}\n" for i in range(9))
    (path := tmp_path / "homes.csv").write_text(f"area,rooms,price\n{rows}")
    run = gdviz.run(path, x=["area", "rooms"], y="price", scaling="none")
    assert [row[0] for row in results(run, 0)[1:4]] == ["w₁ area", "w₂ rooms", "b"]


def test_compared_losses_go_by_their_names():
    study = COMPARISONS["losses"][1](gdviz.run(dataset="outliers").experiment)
    assert [label.split(",")[0] for label in study.labels()] == [
        "Loss: Half MSE",
        "Loss: Huber",
        "Loss: Absolute error",
    ]


def test_all_optimisers_get_the_steps_that_plain_descent_needs():
    study = all_optimizers(gdviz.run(function="himmelblau", optimizer="bfgs").experiment)
    assert study.current.settings.epochs >= gdviz.run(function="himmelblau").settings.epochs


def test_whatever_gdviz_chose_for_one_run_is_in_its_label():
    study = create(None, {"dataset": "outliers"}, "loss=half-mse,mae")
    squares, absolute = (each.settings for each in study.experiments)
    assert study.labels() == [
        f"Loss: Half MSE, rate {squares.lr:g}",
        f"Loss: Absolute error, rate {absolute.lr:g}, exponential decay {absolute.decay:g}",
    ]


def test_runs_of_a_given_length_get_no_schedule_that_nobody_asked_for():
    study = create(None, {"function": "beale", "epochs": 300}, "optimizer=sgd,adam,adadelta")
    assert {each.settings.schedule for each in study.experiments} == {"constant"}


def test_a_typed_models_best_fit_is_only_the_best_found():
    run = gdviz.run(dataset="wave")
    assert "the best found is" in run.summary and "exact" not in results(run, 0)[0]
