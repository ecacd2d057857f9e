import contextlib
import json
import random
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.engine.experiment.choices import PARTS, TRANSFORM_SETTINGS, with_constants
from gdviz.engine.experiment.run import Run
from gdviz.engine.experiment.settings import SPECS
from gdviz.files import migrations, saved
from gdviz.files.opening import open_document
from gdviz.session.study import Document, Study
from gdviz.session.view import View
from tests.support import FIVE, symlink

VERSION_1 = Path(__file__).with_name("version-1.gdviz")
VERSION_2 = Path(__file__).with_name("version-2.gdviz")


def save(tmp_path, data=None, **settings):
    document = open_document(data, settings)
    saved.save(path := tmp_path / "a.gdviz", document)
    return path, document


@pytest.mark.parametrize(
    "data, settings",
    [
        (None, {"init": "random", "optimizer": "adam"}),
        (FIVE, {"compare": "lr=0.01,0.1"}),
        (None, {"samples": 70_000, "batch_size": "full"}),
        (None, {"dataset": "co2", "degree": 2}),
        (None, {"function": "x^2 + 3y^2", "maximize": True, "epochs": 5}),
        (None, {"compare": "noise=1,2"}),
    ],
)
def test_it_gives_the_same_runs_again(tmp_path, data, settings):
    path, document = save(tmp_path, data, **settings)
    for before, after in zip(
        document.study.experiments, saved.load(path).study.experiments, strict=True
    ):
        assert (before.settings, before.chosen) == (after.settings, after.chosen)
        assert_array_equal(gdviz.Run.of(before).params, gdviz.Run.of(after).params)


def test_it_holds_every_setting_and_no_path(tmp_path):
    (table := tmp_path / "t.csv").write_text("a,b\n1,2\n2,5\n4,7\n")
    text = save(tmp_path, table)[0].read_text()
    assert set(json.loads(text)["runs"][0]["settings"]) == set(SPECS)
    assert set(json.loads(text)["view"]) == set(View.model_fields)
    assert str(tmp_path) not in text


def test_every_setting_and_view_option_says_what_a_file_without_it_means():
    """A new one needs a line in files/migrations.py."""
    constants = {name for part in PARTS for name in with_constants(part)}
    constants |= set(TRANSFORM_SETTINGS)
    assert (
        set(SPECS) - migrations.REQUIRED_SETTINGS - constants
        == set(migrations.SETTING_IF_MISSING) - constants
    )
    assert set(View.model_fields) == set(migrations.VIEW_OPTION_IF_MISSING)


@pytest.mark.parametrize("settings", [{"batch_size": 7}, {"function": "bowl"}], ids=str)
def test_a_missing_setting_takes_its_frozen_value_and_not_the_default(
    tmp_path, monkeypatch, settings
):
    monkeypatch.setitem(migrations.SETTING_IF_MISSING, "shuffle", False)
    monkeypatch.setitem(migrations.VIEW_OPTION_IF_MISSING, "fan", False)
    path, _document = save(tmp_path, **settings)
    content = json.loads(path.read_text())
    del content["runs"][0]["settings"]["shuffle"], content["view"]["fan"]
    path.write_text(json.dumps(content))
    document = saved.load(path)
    used = document.study.current.settings.as_used()
    assert used["shuffle"] is (None if "function" in settings else False)
    assert not document.view.fan


@pytest.mark.parametrize("path", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_a_file_of_each_version_still_gives_the_same_numbers(path):
    document = saved.load(path)
    finals = [gdviz.Run.of(experiment).final for experiment in document.study.experiments]
    assert_allclose(
        finals,
        [
            [2.312230026561662, 1.1818947855375397],
            [0.6004629725403591, 4.758459720459911],
            [2.353166960507242, 0.9238957155690283],
        ],
        rtol=1e-9,
    )
    assert (document.study.focus, document.playhead) == (1, 7)
    assert (document.view.surface_tab, document.view.slices_at) == ("slice", (1, 2))


def test_flags_override_it_and_new_noise_draws_new_rows(tmp_path):
    path, _document = save(tmp_path, lr=0.02, epochs=3)
    assert_array_equal(
        gdviz.run(path, noise=2, epochs=5).params, gdviz.run(lr=0.02, noise=2, epochs=5).params
    )


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "newer"),
        (lambda text: "[1, 2]", "not a gdviz experiment"),
        (lambda text: text.replace('"shuffle": true,', ""), "missing: shuffle"),
        (lambda text: text.replace('"rows": 5', '"rows": 6'), "damaged"),
        (lambda text: text.replace("13.0", "NaN"), "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
    ],
)
def test_a_bad_file_is_refused_clearly(tmp_path, spoil, words):
    path, _document = save(tmp_path, FIVE)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(gdviz.InputError, match=words):
        gdviz.run(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_opens_after_notepad_has_saved_it(tmp_path, encoding):
    path, _document = save(tmp_path, FIVE)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert_allclose(gdviz.run(path).exact.params, [2, 3])


def test_it_is_not_saved_through_a_link_to_a_table(tmp_path):
    (table := tmp_path / "t.csv").write_text("1,2\n")
    symlink(tmp_path / "a.gdviz", table)
    with pytest.raises(gdviz.InputError, match="must end in"):
        save(tmp_path)
    assert table.read_text() == "1,2\n"


def test_a_mangled_file_opens_or_gets_a_clear_error(tmp_path):
    rng, path, opened = random.Random(0), tmp_path / "a.gdviz", 0
    for _ in range(400):
        holder = content = json.loads(VERSION_1.read_text())
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key]) or rng.random() < 0.15:
                break
            holder = holder[key]
        holder[key] = rng.choice([None, -1, 0, 1, 1e308, 10**30, "", "x", [], [[]], {}, True])
        path.write_text(json.dumps(content))
        with contextlib.suppress(gdviz.InputError):
            opened += np.isfinite(gdviz.run(path).loss).all()
    assert 0 < opened < 400


def test_it_keeps_the_words_that_stand_for_0_and_1(tmp_path):
    path, _document = save(tmp_path, ([1, 2, 3, 4], ["no", "yes", "no", "yes"]))
    assert saved.load(path).study.current.data.y_labels == ("no", "yes")


def test_a_version_1_file_with_a_negative_decay_still_opens(tmp_path):
    content = json.loads(VERSION_1.read_text())
    for run in content["runs"]:
        run["settings"] |= {"schedule": "exponential", "decay": -0.001}
    (path := tmp_path / "a.gdviz").write_text(json.dumps(content))
    assert gdviz.run(path, epochs=2).settings.decay == -0.001


def test_a_version_2_file_with_classes_methods_and_a_figure_opens_whole():
    document = saved.load(VERSION_2.with_name("version-2-classes.gdviz"))
    runs = [gdviz.Run.of(experiment) for experiment in document.study.experiments]
    finals = [
        [0.5594466142, 0.5780324737, 0.0045748053, 0.2966781468, 0.0614548762, -1.1313924498],
        [0.1512504825, 0.2141058063, -0.0015272079, 0.091524186, 0.0244436646, -0.3418312515],
    ]
    np.testing.assert_allclose([run.final for run in runs], finals, atol=1e-9)
    assert document.study.labels() == ["甲; first", "second"]
    view = document.view
    assert (view.title, view.split, view.panels) == ("Two rules", True, ("data", "loss"))
    assert (view.notation, view.loss_limits[:2]) == (("theta", "alpha", "words"), (0, 20))


def test_a_step_schedule_from_version_2_still_halves_the_rate(tmp_path):
    content = json.loads(VERSION_2.read_text())
    for run in content["runs"]:
        run["settings"] |= {"schedule": "step", "period": 2, "decay": 0.01, "lr": 0.008}
    (path := tmp_path / "a.gdviz").write_text(json.dumps(content))
    assert gdviz.run(path).experiment.rates(np.arange(5)).tolist() == [0.008] * 2 + [0.004] * 2 + [
        0.002
    ]


def test_a_version_3_file_opens_with_its_runs_and_with_what_gdviz_chose():
    experiments = saved.load(VERSION_2.with_name("version-3.gdviz")).study.experiments
    finals = [[49.68049421946165, -5779.812278660435], [49.68049421946096, -9707.87297518445]]
    np.testing.assert_allclose([gdviz.Run.of(each).final for each in experiments], finals)
    for each in experiments:
        assert {"lr", "scaling"} <= each.chosen and not {"epochs", "decay"} & each.chosen


def test_models_that_were_saved_as_products_of_letters_keep_their_runs():
    """The file and these losses are from a release that read Ea as E·a, and ignored log(y) =."""
    document = saved.load(Path(__file__).with_name("version-3-models.gdviz"))
    losses = [Run.of(experiment).loss[-1] for experiment in document.study.experiments]
    expected = [0.331605503, 0.9509709841, 0.4182078101, 0.3209152168, 0.4692004936, 0.4326812166]
    assert losses == pytest.approx(expected, abs=1e-10)


def test_a_standardised_model_runs_with_the_factors_in_its_file(tmp_path):
    x, y = np.array([1.0, 2, 3]), np.array([2.0, 4, 7])
    run = gdviz.run((x, y), model="a*x^b", scaling="standardize", init=[1, 1], lr=0.1, epochs=1)
    saved.save(path := tmp_path / "a.gdviz", Document(Study((run.experiment,))))
    content = json.loads(path.read_text())
    a, b = run.exact.params
    sizes = np.sqrt(np.mean(np.square([x**b, a * x**b * np.log(x)]), axis=1))
    assert content["runs"][0]["factors"] == pytest.approx(sizes, abs=0.05)
    content["runs"][0]["factors"] = [2, 5]  # as if another solver had found them
    path.write_text(json.dumps(content))
    gradient = np.array([x, x * np.log(x)]) @ (x - y) / 3
    assert gdviz.run(path).params[1] == pytest.approx(1 - 0.1 * gradient / [4, 25])
