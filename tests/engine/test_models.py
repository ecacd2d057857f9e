"""Other losses, penalties, classes, products and held-out rows, beside PyTorch and NumPy."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.advice import defaults
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.losses import LOSSES
from gdviz.explain.report import as_json
from gdviz.session.changes import change
from tests.support import plain_loop

HOURS = (np.arange(1, 9), ["no", "no", "yes", "no", "yes", "no", "yes", "yes"])
PENALTIES = [{}, {"l2": 0.3}, {"l1": 0.2}, {"l2": 0.05, "l1": 0.05}]


def subject(loss):
    return {"dataset": "blobs"} if loss == "cross-entropy" else {"dataset": "plane", "noise": 2}


def torch_loss(torch, s, theta, x, y, rows=None):
    f, scores = torch.nn.functional, x @ theta[:-1] + theta[-1]
    loss = {
        "half-mse": lambda: f.mse_loss(scores, y) / 2,
        "mse": lambda: f.mse_loss(scores, y),
        "sse": lambda: f.mse_loss(scores, y, reduction="sum"),
        "mae": lambda: f.l1_loss(scores, y),
        "huber": lambda: f.huber_loss(scores, y, delta=s.delta),
        "cross-entropy": lambda: f.binary_cross_entropy_with_logits(scores, y),
    }[s.loss]()
    share = len(y) / rows if rows and s.loss == "sse" else 1
    return loss + share * (s.l2 / 2 * theta[:-1].square().sum() + s.l1 * theta[:-1].abs().sum())


@pytest.mark.parametrize("penalty", PENALTIES, ids=str)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_step_of_every_loss_matches_pytorch(torch, loss, penalty):
    settings = (
        subject(loss) | penalty | {"samples": 53, "batch_size": 8, "loss": loss, "holdout": 0.2}
    )
    settings |= {"lr": 0.01, "epochs": 8, "optimizer": "momentum"}
    run = gdviz.run(**settings)
    x, y = torch.tensor(run.experiment.data.x), torch.tensor(run.experiment.data.y)
    training = np.sort(np.concatenate([run.batch(step) for step in range(1, 7)]))
    assert len(set(training)) == 53 - 11
    theta = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    theirs = torch.optim.SGD([theta], lr=0.01, momentum=0.9)
    for step in range(1, run.steps + 1):
        theirs.zero_grad()
        batch = run.batch(step)
        torch_loss(torch, run.settings, theta, x[batch], y[batch], len(training)).backward()
        theirs.step()
        assert_allclose(run.params[step], theta.detach(), atol=1e-11)
        on_all = torch_loss(torch, run.settings, theta, x[training], y[training])
        assert run.loss[step] == pytest.approx(on_all.item(), rel=1e-10)
    assert_allclose(run.path[1:], [state[0] for state in plain_loop(run)], atol=1e-11)
    assert_allclose(gdviz.run(gradient="torch", **settings).params, run.params, atol=1e-11)
    held, bare = (
        np.setdiff1d(range(53), training),
        run.settings.model_copy(update={"l1": 0, "l2": 0}),
    )
    on_held = [
        torch_loss(torch, bare, torch.tensor(p), x[held], y[held]).item() for p in run.params
    ]
    expected = {"rows": 11, "loss": pytest.approx(on_held[-1]), "best_step": np.argmin(on_held)}
    assert as_json(run, with_fix=False)["holdout"] == expected


@pytest.mark.parametrize("penalty", PENALTIES, ids=str)
@pytest.mark.parametrize("loss", LOSSES)
def test_nothing_beats_the_exact_fit_and_the_defaults_reach_it(torch, loss, penalty):
    run = gdviz.run(loss=loss, samples=61, batch_size="full", **subject(loss) | penalty)
    x, y = torch.tensor(run.experiment.data.x), torch.tensor(run.experiment.data.y)
    random = np.random.default_rng(0)
    nearby = run.exact.params + random.normal(size=(60, 3)) * 10 ** random.uniform(-6, 0, (60, 1))
    best, *others = (
        torch_loss(torch, run.settings, torch.tensor(p), x, y).item()
        for p in (run.exact.params, *nearby)
    )
    assert (run.settings.scaling, run.status) == ("none", "converged")
    assert best == pytest.approx(run.exact.loss, rel=1e-9)
    assert min(others) > best * (1 - 1e-10)
    assert_allclose(run.final, run.exact.params, atol=0.06)


def test_the_lasso_has_true_zeros_where_the_slope_is_within_its_strength():
    run = gdviz.run(true_params=[3, 0.05, 0, -2, 1], l1=0.3, batch_size="full")
    data, (*weights, bias) = run.experiment.data, run.exact.params
    slopes = (data.x @ weights + bias - data.y) @ data.x / data.rows
    assert weights[1:3] == [0, 0] and np.abs(slopes[1:3]).max() < 0.3
    assert_allclose(slopes[[0, 3]], [-0.3, 0.3], rtol=1e-9)


def test_absolute_error_says_when_its_floor_is_level():
    run = gdviz.run(([0, 0, 1, 1], [0, 2, 1, 3]), loss="mae")
    assert (run.exact.unique, run.exact.loss, run.status) == (False, pytest.approx(1), "converged")
    assert "level" in run.diagnosis
    assert gdviz.run(([0, 1, 2, 3, 4], [0, 1, 2, 3, 40]), loss="mae").exact.unique


def test_hubers_delta_suits_the_errors_whatever_the_outliers():
    assert gdviz.run(dataset="outliers", loss="huber", noise=100).settings.delta == pytest.approx(
        200, rel=0.6
    )
    assert change(defaults.create(noise=50), loss="huber").settings.delta == pytest.approx(
        65, rel=0.2
    )
    assert gdviz.run(loss="huber", delta=1).settings.delta == 1


@pytest.mark.parametrize(
    "y, loss",
    [
        ([0, 1, 0, 1, 1] * 2, "cross-entropy"),
        ([-1, 1, -1, 1, 1] * 2, "cross-entropy"),
        (["a", "b", "a", "b"], "cross-entropy"),
        ([0, 1, 0, 1, 1], "cross-entropy"),
        ([0, 1, 1, 1, 1], "half-mse"),
        ([3, 7, 3, 7, 7] * 2, "cross-entropy"),
        ([3, 7, 3, 7, 5] * 2, "half-mse"),
    ],
)
def test_cross_entropy_is_the_default_for_classes(y, loss):
    assert gdviz.run((np.arange(len(y)), y), lr=0.1, epochs=1).settings.loss == loss


def test_the_larger_of_two_values_is_one_and_one_class_is_refused():
    as_numbers = np.where(np.array(HOURS[1]) == "yes", 7, 3)
    run = gdviz.run((HOURS[0], as_numbers), loss="cross-entropy")
    assert_array_equal(run.params, gdviz.run(HOURS).params)
    assert run.accuracy == np.mean(
        (HOURS[0] * run.final[0] + run.final[1] > 0) == (as_numbers == 7)
    )
    with pytest.raises(gdviz.InputError, match="only one"):
        gdviz.run(([1, 2], [1, 1]), loss="cross-entropy")


def test_a_table_of_classes_takes_two_features(tmp_path):
    data = gdviz.run(dataset="blobs").experiment.data
    np.savetxt(path := tmp_path / "a.csv", np.column_stack([data.x, data.y]), delimiter=",")
    assert (len(gdviz.run(path).names), len(gdviz.run(path, loss="half-mse").names)) == (3, 2)


@pytest.mark.parametrize(
    "x, y, words",
    [
        ([0, 1, 2, 3], [0, 0, 1, 1], "always lower the loss"),
        ([0, 1, 1, 3], [0, 0, 1, 1], "rows on the boundary"),
        (np.linspace(0, 1, 9000), np.arange(9000) > 5000, "separable"),
    ],
)
def test_separable_classes_have_no_optimum_and_a_small_penalty_gives_one(x, y, words):
    run = gdviz.run((x, y), loss="cross-entropy")
    assert (run.status, run.exact, run.lr_limit) == ("no-optimum", None, None)
    assert words in run.diagnosis and 0 < run.fix["l2"] <= 0.01
    assert gdviz.run((x, y), loss="cross-entropy", **run.fix).status == "converged"


def test_one_row_on_the_wrong_side_is_enough_for_an_optimum():
    y = np.arange(3000) > 1500
    y[1510] = False
    assert gdviz.run((np.arange(3000), y), loss="cross-entropy", lr=1, epochs=1).exact


def test_huge_scores_stay_finite():
    run = gdviz.run(HOURS, init=[-1e6, 0], lr=0.1, epochs=2)
    assert run.loss[0] == pytest.approx(1e6 * (3 + 5 + 7 + 8) / 8)


@pytest.mark.parametrize("scaling", ["none", "standardize", "whiten"])
@pytest.mark.parametrize("bias", [True, False])
def test_products_come_in_graded_order(scaling, bias):
    random = np.random.default_rng(1)
    x, y = random.normal(1, 1, (60, 2)), random.normal(size=60)
    run = gdviz.run((x, y), degree=3, scaling=scaling, bias=bias, lr=1e-3, epochs=5)
    chosen = [c for size in (1, 2, 3) for c in combinations_with_replacement((0, 1), size)]
    design = np.column_stack([x[:, c].prod(axis=1) for c in [*chosen, *([()] if bias else [])]])
    assert run.names[:6] == ["x1", "x2", "x1^2", "x1*x2", "x2^2", "x1^3"]
    assert_allclose(run.exact.params, np.linalg.lstsq(design, y)[0], rtol=1e-8)
    assert run.loss[-1] == pytest.approx(np.mean((design @ run.final - y) ** 2) / 2)


def test_whitened_products_of_years_lose_no_digits():
    u = np.random.default_rng(2).uniform(-1, 1, (80, 2))
    run = gdviz.run((2000 + 20 * u, u[:, 0] ** 3 * u[:, 1] ** 3), degree=6)
    assert (run.settings.scaling, run.status) == ("whiten", "converged")
    assert run.exact.loss < 1e-20


def test_a_penalty_is_only_centred_by_default():
    wiggly = {"dataset": "curve", "samples": 15, "degree": 9}
    whitened = defaults.create(**wiggly)
    assert whitened.settings.scaling == "whiten"
    runs = [gdviz.run(l2=0.01, **wiggly), *gdviz.run(compare="l2=0,0.01", **wiggly)]
    runs.append(gdviz.Run.of(change(whitened, l2=0.01)))
    assert {run.settings.scaling for run in runs} == {"center"}
    assert {run.status for run in runs} == {"converged"}
    assert change(defaults.create(scaling="whiten", **wiggly), l2=1).settings.scaling == "whiten"


def test_without_shuffling_the_last_rows_are_held_out_of_training_and_scaling():
    x, y = np.array([1, 2, 4, 5, 7, 900.0]), np.array([3, 5, 9, 11, 15, 0.0])
    settings = {"scaling": "standardize", "lr": 0.5, "epochs": 4, "shuffle": False}
    run = gdviz.run((x, y), holdout=0.2, **settings)
    assert_array_equal(run.path, gdviz.run((x[:5], y[:5]), **settings).path)


def test_a_costly_loss_is_worked_out_only_where_it_is_asked_for():
    run = gdviz.run(
        dataset="blobs", samples=5000, batch_size=10, lr=0.05, epochs=6, holdout=0.5 / 5
    )
    assert run.status and not run.knows_every_loss
    data = run.objective.fit.data
    scores = run.params[::97] @ np.column_stack([data.x, np.ones(data.rows)]).T
    assert_allclose(run.loss[::97], (np.logaddexp(0, scores) - data.y * scores).mean(axis=1))


@pytest.mark.parametrize("batch_size", [3, 40])
@pytest.mark.parametrize("penalty", [{"l2": 50}, {"l1": 100, "optimizer": "proximal"}], ids=str)
def test_batches_of_summed_squares_solve_the_problem_that_is_shown(penalty, batch_size):
    run = gdviz.run(loss="sse", batch_size=batch_size, lr=1e-4, epochs=500, **penalty)
    assert_allclose(run.final, run.exact.params, atol=5e-3)


@pytest.mark.parametrize("penalty", PENALTIES[1:], ids=str)
def test_centring_leaves_a_penalised_problem_as_it_is(penalty):
    settings = {"dataset": "plane", "x_mean": 30, "lr": 1e-4, "epochs": 1} | penalty
    plain, centred = (gdviz.run(scaling=name, **settings) for name in ("none", "center"))
    assert_allclose(centred.exact.params, plain.exact.params, rtol=1e-7)
    assert centred.lr_limit > 100 * plain.lr_limit


def test_outliers_do_not_inflate_hubers_delta():
    x = np.arange(40.0)
    y = 2 * x + np.random.default_rng(0).normal(size=40) + 300 * ((x > 24) & (x < 33))
    run = gdviz.run((x, y), loss="huber", lr=1e-3, epochs=1)
    errors = run.exact.predict(x[:, None]) - y
    spread = np.median(np.abs(errors - np.median(errors))) / 0.6745
    assert run.settings.delta == pytest.approx(1.345 * spread, rel=0.06)
    assert run.exact.params[0] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("scaling", ["standardize", "whiten"])
def test_a_plot_with_no_points_yet_can_be_scaled(scaling):
    nothing = Dataset(np.empty((0, 1)), np.empty(0), ("x",), "y")
    run = gdviz.run(nothing, scaling=scaling, lr=0.1, epochs=2, init=[1, 2])
    assert run.params[-1].tolist() == [1, 2]
