"""What a verdict says of arrival, overfitting and underfitting is true."""

import re
from fractions import Fraction

import numpy as np
import pytest
from sklearn.metrics import log_loss

import gdviz
from gdviz.explain.report import results
from tests.support import FIVE, report


def numbers_after(words, summary):
    return [float(each) for each in re.findall(r"\d+(?:\.\d+)?", summary.split(words)[1])]


def polynomial_losses(run, degree):
    """The training loss and the held-out loss of NumPy's own fit."""
    split = run.experiment.split
    fitted = np.polynomial.Polynomial.fit(split.training.x[:, 0], split.training.y, degree)
    parts = filter(None, (split.training, split.held_out))
    return [np.mean((fitted(part.x[:, 0]) - part.y) ** 2) / 2 for part in parts]


@pytest.mark.parametrize("samples", [30, 200])
def test_a_degree_that_is_too_high_overfits(samples):
    run = gdviz.run(dataset="curve", degree=9, holdout=0.3, samples=samples)
    held_out, degree, simpler = numbers_after("It overfits: the held-out loss is", run.summary)
    assert held_out == pytest.approx(polynomial_losses(run, 9)[1], rel=5e-3)
    assert simpler == pytest.approx(polynomial_losses(run, int(degree))[1], rel=5e-3)
    assert simpler < held_out


def test_a_line_underfits_a_curve():
    run = gdviz.run(dataset="curve", degree=1)
    degree, own, richer = numbers_after("It underfits:", run.summary)
    assert own == pytest.approx(polynomial_losses(run, 1)[0], rel=5e-3)
    assert richer == pytest.approx(polynomial_losses(run, int(degree))[0], rel=5e-3)


def test_a_strong_penalty_underfits():
    _own, unpenalised = numbers_after("It underfits:", gdviz.run(dataset="circles", l2=1).summary)
    assert unpenalised == pytest.approx(gdviz.run(dataset="circles").exact.loss, rel=5e-3)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("dataset", ["line", "curve"])
def test_the_true_model_gets_no_such_remark(dataset, seed):
    summary = gdviz.run(dataset=dataset, holdout=0.3, seed=seed).summary
    assert "overfits" not in summary and "underfits" not in summary


@pytest.mark.parametrize("method", ["sgd", "momentum"])
def test_the_step_of_arrival_is_the_first_from_which_every_shorter_run_converges(method):
    def run_for(epochs):
        return gdviz.run(FIVE, lr=0.05, epochs=epochs, optimizer=method)

    run = run_for(2000)
    arrival = run.converged_at
    assert f"Converged at step {arrival:,}:" in run.summary
    assert run_for(arrival - 1).status != "converged"
    assert {run_for(epochs).status for epochs in range(arrival, arrival + 40)} == {"converged"}


def test_the_json_has_the_step_of_arrival_only_for_a_run_that_converged():
    assert (
        report("--batch-size", "full")["converged_at"] == gdviz.run(batch_size="full").converged_at
    )
    assert report("--lr", "2")["converged_at"] is None


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_the_printed_coefficients_give_the_predictions_of_the_fit(degree):
    run = gdviz.run(dataset="co2", degree=degree)
    years, ppm = run.experiment.data.x[:, 0], run.experiment.data.y
    *weights, bias = (Fraction(row[2].replace("−", "-")) for row in results(run, 0)[1 : degree + 2])
    printed = bias + sum(weight * 1980**power for power, weight in enumerate(weights, 1))
    fitted = np.polynomial.Polynomial.fit(years, ppm, degree)(1980)
    assert float(printed) == pytest.approx(fitted, abs=0.005 * ppm.std())


def test_an_ordinary_fit_is_printed_with_five_digits():
    assert [row[2] for row in results(gdviz.run(FIVE), 0)[1:3]] == ["2.0000", "3.0000"]


def test_a_higher_degree_gives_the_loss_that_is_promised_under_a_penalty():
    settings = {"dataset": "circles", "l2": 0.005, "scaling": "standardize", "batch_size": "full"}
    promised = re.search(
        r"degree 2 would .* down to ([\d.]*\d)", gdviz.run(degree=1, **settings).diagnosis
    )
    richer = gdviz.run(degree=2, **settings)
    data = richer.experiment.data
    assert float(promised[1]) == pytest.approx(log_loss(data.y, richer.exact.predict(data.x)), 5e-3)
