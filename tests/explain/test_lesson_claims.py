"""What the built-in lessons say, against numbers worked out here."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import gdviz
from gdviz.advice import convergence
from gdviz.lessons import bugs
from gdviz.lessons.code import lines_of, listing
from gdviz.lessons.lesson import Translated
from gdviz.lessons.texts import PLACEHOLDER, QUOTED_SETTINGS
from tests.explain.lesson_steps import STEPS, outcome, run_of, solved, texts

approx = pytest.approx


def design(run, x):
    """The powers of a single feature, or the products of two up to degree 2, and a column of ones."""
    degree = run.settings.degree
    if x.shape[1] == 2 and degree == 2:
        x = np.column_stack([x, x[:, 0] ** 2, x[:, 0] * x[:, 1], x[:, 1] ** 2])
    elif x.shape[1] == 1:
        x = x ** np.arange(1, degree + 1)
    return np.column_stack([x, np.ones(len(x))])


def loss_on(run, rows, params):
    z = design(run, rows.x) @ params
    if run.settings.loss == "cross-entropy":
        return np.mean(np.logaddexp(0, z) - rows.y * z)
    return np.mean((z - rows.y) ** 2) / {"half-mse": 2, "mse": 1}[run.settings.loss]


def height(run, params):
    if run.experiment.has_rows:
        return loss_on(run, run.experiment.split.training, params)
    return float(run.objective.value(np.asarray(params)))


def slope(run):
    nudges, start = 1e-5 * np.eye(len(run.final)), run.params[0]
    return [(height(run, start + d) - height(run, start - d)) / 2e-5 for d in nudges]


def best_point(run):
    if run.experiment.has_rows:
        data = run.experiment.data
        return np.linalg.lstsq(design(run, data.x), data.y)[0]
    starts = np.linspace(*run.settings.domain, 5)
    return min((minimize(lambda x: height(run, x), x) for x in starts), key=lambda r: r.fun).x


def curvatures(run):
    x = design(run, run.experiment.data.x)
    return np.linalg.eigvalsh(x.T @ x / len(x))


def accuracy(run):
    data = run.experiment.data
    return 100 * np.mean((design(run, data.x) @ run.final > 0) == (data.y == 1))


def recent(run):
    stretch = convergence.steps_judged(run)
    return np.mean([height(run, params) for params in run.params[-stretch:]])


INDEPENDENTLY = {
    **{name: lambda run, name=name: getattr(run.settings, name) for name in QUOTED_SETTINGS},
    "lr": lambda run: run.settings.lr,
    "dx": lambda run: run.settings.dx,
    "batch": lambda run: len(run.batch(1)),
    "steps": lambda run: len(run.params) - 1,
    "start": lambda run: run.params[0],
    "first": lambda run: run.params[1],
    "end": lambda run: run.params[-1],
    "start_loss": lambda run: height(run, run.params[0]),
    "first_loss": lambda run: height(run, run.params[1]),
    "loss": lambda run: height(run, run.params[-1]),
    "held": lambda run: loss_on(run, run.experiment.split.held_out, run.final),
    "best": lambda run: height(run, best_point(run)),
    "limit": lambda run: 2 / curvatures(run)[-1],
    "fastest": lambda run: 2 / (curvatures(run)[0] + curvatures(run)[-1]),
    "condition": lambda run: curvatures(run)[-1] / curvatures(run)[0],
    "growth": lambda run: run.settings.lr * curvatures(run)[-1] - 1,
    "slope": slope,
    "best_point": best_point,
    "accuracy": accuracy,
    "recent": recent,
}


def numbers_in(figure):
    parts = figure.strip("()").replace("−", "-").split(",\N{NO-BREAK SPACE}")
    return [float(part.replace(",", "").removesuffix(" …")) for part in parts]


@pytest.mark.parametrize("name", STEPS)
def test_each_figure_that_a_text_quotes_is_right(name):
    step, run = STEPS[name], run_of(name)
    about = {}
    if step.question:
        about[id(step.question.explanation)] = outcome(name)
    if step.task:
        about[id(step.task.done)] = solved(name)
    for text in texts(step):
        quoted = about.get(id(text), run)
        for figure in PLACEHOLDER.findall(text.root["en"]):
            shown = numbers_in(Translated(f"{{{figure}}}").about(quoted).replace(", …", ""))
            expected = np.atleast_1d(INDEPENDENTLY[figure](quoted))[:4]
            tiny = 1e-5 if figure == "end" else 1e-12
            assert shown == approx(expected, rel=6e-3, abs=tiny), figure


def right_choice(name):
    question = STEPS[name].question
    return numbers_in(question.choices[question.answer - 1].about(run_of(name)))


def moves(run):
    return np.diff(run.params, axis=0)


def test_slope_and_local_optima():
    lengths = moves(run_of("slope 1"))[1:5, 0]
    assert (np.diff(lengths) < 0).all()
    assert outcome("slope 2").final[0] == approx(-np.pi, abs=0.01)
    assert slope(run_of("slope 4")) == approx([-8, 18])
    along_x, along_y = moves(run_of("slope 4"))[0]
    assert 0 < along_x < -along_y
    assert outcome("local-optima 1").steps == 100 * run_of("local-optima 1").steps
    assert outcome("local-optima 1").status == "local-optimum"
    assert run_of("local-optima 4").status == "saddle"
    assert outcome("local-optima 4").status == "converged"


def test_cost_and_the_step_by_hand():
    assert outcome("cost 3").exact.loss == approx(4 * run_of("cost 3").exact.loss)
    x, y = np.transpose(STEPS["one-step 1"].points)
    w, b = run_of("one-step 1").params[0]
    errors = w * x + b - y
    assert (w * x + b).tolist() == [13, 31]
    assert right_choice("one-step 1") == errors.tolist() == [4, 6]
    assert right_choice("one-step 2") == [np.mean(errors * x), np.mean(errors)] == [28, 5]
    assert right_choice("one-step 3") == approx([w - 0.02 * 28, b - 0.02 * 5])
    assert not any("step" in STEPS[f"one-step {i}"].plots for i in (1, 2, 3))


def traced(name):
    """Runs the code that the step shows: its variables each time that it comes round the loop."""
    data, rounds = run_of(name).experiment.data, []
    code = "\n".join(lines_of(STEPS[name].code)) + "\n  rounds.append(dict(locals()))"
    exec(code, {"x": data.x[:, 0], "y": data.y, "rounds": rounds})
    return rounds


def test_the_code_is_lit_line_by_line_with_the_values_that_python_gives():
    code, run, rounds = STEPS["one-step 4"].code, run_of("one-step 4"), traced("one-step 4")
    assert np.array([(each["w"], each["b"]) for each in rounds]) == approx(run.params[1:])
    assert [line.is_highlighted for line in listing(code, run, 0)] == [True] + 6 * [False]
    for step, known in enumerate(rounds[:3]):
        values = [known["y_hat"], known["e"], [known["dw"]], [known["db"]], run.params[step + 1]]
        for done, value in enumerate(values, 1):
            lines = listing(code, run, step + done // 5, done % 5)
            assert [i for i, line in enumerate(lines) if line.is_highlighted] == [done + 1]
            shown = lines[done + 1].value.replace(" ", "\N{NO-BREAK SPACE}")
            assert numbers_in(shown) == approx(value, rel=6e-3)
            assert not any(line.value for line in lines[done + 2 :])


def test_normal_equation_and_learning_rate():
    first, second = run_of("normal-equation 3"), outcome("normal-equation 3")
    assert second.loss[-1] == approx(first.loss[-1])
    assert np.abs(second.final - first.final).max() > 0.5
    assert run_of("normal-equation 1").exact.params == approx([2.6, -3.4, 4.2], abs=0.01)
    assert outcome("learning-rate 1").loss[-1] > 0.9 * outcome("learning-rate 1").loss[0]
    statuses = [run_of(f"learning-rate {i}").status for i in (1, 2, 3, 4)]
    assert statuses == ["converged", "unfinished", "diverged", "diverged"]
    zigzag = run_of("learning-rate 2")
    assert (np.diff(zigzag.loss) < 0).all()
    x = design(zigzag, zigzag.experiment.data.x)
    across = (zigzag.params - best_point(zigzag)) @ np.linalg.eigh(x.T @ x)[1][:, -1]
    assert (across[1:] * across[:-1] < 0).all()
    assert np.abs(outcome("learning-rate 3").params).ravel().tolist() == [1] * 15
    assert len(STEPS["learning-rate 5"].scene(STEPS["learning-rate 5"].study()).sweep.rates) == 200


def test_batches_scaling_and_gradients():
    assert right_choice("batches 1") == [outcome("batches 1").steps] == [11]
    assert len(outcome("batches 1").batch(11)) == 4
    full, tens, single = STEPS["batches 3"].scene(STEPS["batches 3"].study()).runs
    assert full.loss[-1] > 2 * max(tens.loss[-1], single.loss[-1])
    assert run_of("batches 4").status == run_of("batches 5").status == "noise-floor"
    assert (run_of("scaling 1").status, outcome("scaling 1").status) == ("unfinished", "diverged")
    assert outcome("scaling 1").settings.lr == approx(1000 * run_of("scaling 1").settings.lr)
    assert run_of("scaling 1").params[2000, 0] > 0 > run_of("scaling 1").exact.params[0]
    assert run_of("scaling 3", lr=0.0146, epochs=999).status != "converged"
    assert right_choice("gradients 2") == approx(outcome("gradients 2").final)


def test_momentum_and_adam():
    steady = gdviz.run(function="x", optimizer="momentum", momentum=0.5, lr=0.1, epochs=40)
    assert moves(steady)[-1] == approx(2 * moves(steady)[0])
    assert run_of("momentum 3", momentum=0.95).status != "converged"
    adam, steeper = run_of("momentum 4"), outcome("momentum 4")
    assert adam.settings.optimizer == "adam"
    assert np.abs(moves(adam)[0]) == approx([0.09, 0.09])
    assert steeper.loss[0] == approx(100 * adam.loss[0])
    assert steeper.params == approx(adam.params, abs=1e-5)


def test_logistic_regression_and_overfitting():
    assert -np.log([0.99, 0.5, 0.01]) == approx([0.01, 0.69, 4.6], rel=0.01)
    assert accuracy(outcome("logistic 2")) == approx(accuracy(run_of("logistic 2")), abs=1)
    assert outcome("logistic 2").status == "converged"
    assert run_of("logistic 3").status == "no-optimum"
    stiff, wild = run_of("overfitting 1"), outcome("overfitting 1")
    assert (stiff.holdout.rows, stiff.experiment.data.rows) == (15, 30)
    assert wild.loss[-1] < stiff.loss[-1] and wild.holdout.loss > 100 * stiff.holdout.loss
    assert len(stiff.settings.true_params) == 3  # a parabola's
    ridge = solved("overfitting 3")
    assert ridge.final == approx(ridge.exact.params)
    before, after = run_of("overfitting 4").final[:4], outcome("overfitting 4").final[:4]
    assert before.all() and (after != 0).tolist() == [True, False, True, False]
    assert (np.abs(after) < np.abs(before)).all()


def test_outliers():
    squares, data = run_of("outliers 1"), run_of("outliers 1").experiment.data
    assert squares.final == approx(best_point(squares), abs=1e-3)
    errors = data.y - (4 * data.x[:, 0] - 1)
    is_stray = errors < -6
    assert 3 <= is_stray.sum() <= 10 and (data.x[is_stray] > 1).all()
    further = replace(data, y=data.y + 9 * errors * is_stray)
    for loss, stays in (("mae", True), ("half-mse", False)):
        fits = [gdviz.run((d.x, d.y), loss=loss, lr=0.1, epochs=1).exact for d in (data, further)]
        assert np.allclose(fits[0].params, fits[1].params) == stays
    assert run_of("outliers 3").final == approx(squares.final, abs=1e-3)


def test_line_search_and_newton():
    fixed = [run_of("newton 1", line_search="none", lr=lr, epochs=300) for lr in (0.19, 0.21)]
    assert [run.status for run in fixed] == ["converged", "diverged"]
    assert outcome("newton 1").status == "converged"
    exact = moves(run_of("newton 2"))
    assert (exact[1:] * exact[:-1]).sum(axis=1) == approx(0, abs=1e-7)
    assert run_of("newton 2").status == "unfinished"
    assert outcome("newton 3").params[1] == approx([0, 0])
    assert run_of("newton 4").cause == "maximum"
    misses = np.abs(solved("newton 4").params[:, 0] - solved("newton 4").final)
    assert np.log(misses[4]) / np.log(misses[3]) == approx(2, abs=0.2)


@pytest.mark.parametrize("name", [name for name, step in STEPS.items() if step.bug])
def test_the_path_of_a_bug_is_that_of_the_code_on_show(name):
    step, run = STEPS[name], run_of(name)
    drawn = step.scene(step.study()).external_tracks[0].path
    assert np.array([(each["w"], each["b"]) for each in traced(name)]) == approx(drawn[1:])
    data = run.experiment.data
    assert (
        gdviz.check(drawn, (data.x, data.y), lr=run.settings.lr, loss="half-mse").cause == step.bug
    )


def test_the_clues_to_the_bugs():
    right = {STEPS[f"bugs {i}"].bug: run_of(f"bugs {i}") for i in range(1, 6)}
    paths = {bug: bugs.history_with(bug, run.experiment).rows for bug, run in right.items()}
    first = {bug: (path[1] - path[0]) / moves(right[bug])[0] for bug, path in paths.items()}
    for bug, ratio in (("sign", -1), ("summed", 20), ("accumulated", 1), ("stale", 1)):
        assert first[bug] == approx([ratio, ratio])
    assert height(right["summed"], paths["summed"][-1]) > 100 * right["summed"].loss[0]
    assert paths["broadcast"][-1] == approx(
        [0, right["broadcast"].experiment.data.y.mean()], abs=0.01
    )
    swings = [height(right["accumulated"], params) for params in paths["accumulated"]]
    assert max(swings[-30:]) > 0.8 * swings[0]
    assert np.ptp(np.diff(paths["stale"], axis=0), axis=0) == approx([0, 0])
