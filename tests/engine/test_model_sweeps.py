import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.advice.model_sweep import applies, sweep_key, sweep_model
from gdviz.files import saved
from gdviz.files.opening import open_document
from tests.drawing import record, scene_of


def swept(over, **settings):
    run = gdviz.run(lr=1e-9, epochs=1, **settings)
    *_earlier, sweep = sweep_model(run.experiment, over)
    return run, sweep


@pytest.mark.parametrize("over", ["l2", "l1", "degree"])
@pytest.mark.parametrize(
    "subject", [{"dataset": "curve", "samples": 40}, {"dataset": "blobs"}], ids=str
)
def test_each_value_is_the_exact_fit_with_that_setting(over, subject):
    settings = subject | {"holdout": 0.3, "scaling": "standardize"}
    _run, sweep = swept(over, **settings)
    for i in (0, 1, 2) if over == "degree" else (3, 25):
        alone = gdviz.run(lr=1e-9, epochs=1, **settings | {over: sweep.values[i]})
        for rows, losses in (
            (alone.objective.fit.data, sweep.training_loss),
            (alone.experiment.split.held_out, sweep.held_out_loss),
        ):
            p, y = alone.exact.predict(rows.x), rows.y
            each = (p - y) ** 2 / 2
            if alone.experiment.has_classes:
                each = -np.log(np.where(y == 1, p, 1 - p))
            assert losses[i] == pytest.approx(each.mean(), rel=1e-6)


def test_ridge_shrinks_every_weight_and_the_lasso_reaches_zero():
    run, ridge = swept("l2", dataset="plane", noise=1)
    x, y = run.experiment.data.x - run.experiment.data.x.mean(axis=0), run.experiment.data.y
    for strength, weights in zip(ridge.values, ridge.weights, strict=True):
        assert_allclose(
            weights, np.linalg.solve(x.T @ x / 1000 + strength * np.eye(2), x.T @ y / 1000)
        )
    lasso = swept("l1", dataset="plane", noise=1)[1]
    assert ridge.weights.all() and lasso.weights[0].all() and not lasso.weights[-1].any()


@pytest.mark.parametrize("over", ["l2", "l1"])
@pytest.mark.parametrize("scaling", [None, "standardize"])
@pytest.mark.parametrize(("degree", "samples"), [(1, 20), (9, 20), (9, 40), (12, 60)])
def test_penalties_go_from_the_unpenalised_fit_to_the_mean(over, scaling, degree, samples):
    settings = {"degree": degree, "samples": samples, "holdout": 0.5, "scaling": scaling}
    run, sweep = swept(over, dataset="curve", **settings)
    training, held_out = run.experiment.split.training, run.experiment.split.held_out
    fitted = np.polynomial.Polynomial.fit(training.x[:, 0], training.y, degree)
    unpenalised = np.mean((fitted(held_out.x[:, 0]) - held_out.y) ** 2) / 2
    assert sweep.held_out_loss[0] == pytest.approx(unpenalised, rel=0.1)
    assert sweep.training_loss[-1] > 0.85 * training.y.var() / 2


@pytest.mark.parametrize("unit", [1e-5, 1e5])
def test_both_ends_hold_for_absolute_error_in_any_unit(unit):
    x = np.linspace(0, 1, 31)
    y = unit * (np.sin(6 * x) + 0.3 * np.cos(50 * x))
    run, sweep = swept("l2", data=(x, y), loss="mae", degree=3)
    ends = [run.exact.loss, np.abs(y - np.median(y)).mean()]
    assert_allclose(sweep.training_loss[[0, -1]], ends, rtol=0.02)


def test_the_weakest_penalty_hardly_matters_to_a_sure_classifier():
    run, sweep = swept("l2", dataset="circles", degree=4)
    assert sweep.training_loss[0] == pytest.approx(run.exact.loss, rel=0.01)


def test_collinear_features_do_not_widen_a_sweep():
    x = np.linspace(0, 1, 30)
    values = swept("l2", data=(np.column_stack([x, 3 * x]), np.sin(6 * x)))[1].values
    assert values[-1] / values[0] == pytest.approx(1e8)


def test_fewer_rows_are_fitted_alone_and_judged_on_the_same_held_out_ones():
    run, sweep = swept("rows", samples=50, holdout=0.2, shuffle=False)
    x, y = run.experiment.data.x[:, 0], run.experiment.data.y
    for count, training, held in zip(
        sweep.values, sweep.training_loss, sweep.held_out_loss, strict=True
    ):
        errors = np.polyval(np.polyfit(x[:count], y[:count], 1), x) - y
        assert_allclose(
            [training, held], [np.mean(errors[:count] ** 2) / 2, np.mean(errors[40:] ** 2) / 2]
        )
    assert sweep.values[-1] == 40


def test_a_sweep_over_a_penalty_only_centres_by_default():
    experiment = gdviz.run(dataset="curve", samples=15, degree=9).experiment
    assert (experiment.settings.scaling, next(sweep_model(experiment, "l2")).scaling) == (
        "whiten",
        "center",
    )


def test_a_sweep_holds_while_the_rate_or_its_own_setting_moves():
    first, second = (
        gdviz.run(lr=lr, l2=l2, epochs=1).experiment for lr, l2 in ((0.1, 0.1), (0.2, 1))
    )
    assert sweep_key(first, "l2") == sweep_key(second, "l2")
    assert sweep_key(first, "l1") != sweep_key(second, "l1")
    assert [
        applies(gdviz.run(dataset="wave").experiment, over)
        for over in ("l2", "l1", "degree", "rows")
    ] == [
        True,
        True,
        False,
        True,
    ]
    assert np.isfinite(swept("l2", dataset="wave")[1].weights).all()


def test_the_end_of_a_sweep_is_not_called_the_best(qapp):
    def keys(**settings):
        scene = scene_of(holdout=0.3, look={"sweep_over": "degree"}, **settings)
        return " ".join(record(scene, "sweep")[0].named)

    assert "best: 2" in keys(dataset="curve", samples=30)
    assert "best: 1" in keys(dataset="line", samples=20)
    assert "lowest at the sweep's end: 1" in keys(true_params="4,0", bias=False, samples=20)


def test_a_saved_file_sweeps_its_penalty_as_the_flags_do(qapp, tmp_path):
    settings, path = (
        {"dataset": "curve", "degree": 9, "holdout": 0.3, "samples": 30},
        tmp_path / "a.gdviz",
    )
    saved.save(path, open_document(None, settings))
    scenes = (
        scene_of(look={"sweep_over": "l2"}, **settings),
        scene_of(path, look={"sweep_over": "l2"}),
    )
    first, second = (record(scene, "sweep")[0].named for scene in scenes)
    assert first == second
