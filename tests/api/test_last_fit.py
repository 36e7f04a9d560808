"""The model that `select` and `improve` keep has seen every row, and their outputs are checked before any fit."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import baho


@pytest.fixture
def rising():
    """The level is 10 until the latest fifth of the days, and 50 from then on."""
    rng, day = np.random.default_rng(0), np.arange(200)
    return pd.DataFrame({"day": day, "season": day // 40, "y": np.where(day < 160, 10, 50) + rng.normal(size=200)})


@pytest.mark.parametrize(("as_tested", "level"), [(False, 50), (True, 10)])
def test_the_kept_model_has_seen_the_latest_rows_unless_it_is_kept_as_tested(rising, tmp_path, as_tested, level):
    asked = {"time": "day", "as_tested": as_tested}
    chosen = baho.select("tree", rising, "y", grid={"max_depth": [2]}, save=tmp_path / "m.skops", **asked)
    improved, fitted = baho.improve("tree", rising, "y", remedies=(), **asked)
    latest = rising[["season"]].tail(1)
    assert baho.predict(tmp_path / "m.skops", latest)["prediction"].item() == pytest.approx(level, abs=1)
    assert fitted.predict(latest) == pytest.approx([level], abs=1)
    for report in (chosen, improved):
        assert report.scores.test.value == pytest.approx(40, abs=1)
        assert any("fit on 160 rows" in note and "all 200" in note for note in report.notes) != as_tested


def test_test_rows_that_the_user_gave_are_never_trained_on(rising):
    part = np.where(rising["day"] < 160, "train", "test")
    fitted = baho.improve(DummyRegressor(), rising[["season"]], rising["y"], split=part, remedies=())[1]
    assert fitted.constant_.item() == pytest.approx(rising["y"][:160].mean())


def test_the_saved_polynomial_is_the_one_that_scikit_learn_fits_on_all_rows(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
    y = X["a"] ** 2 + X["b"] + np.random.default_rng(1).normal(size=80)
    baho.select("linear", X, y, degrees=[2], lambdas=[1], save=tmp_path / "m.skops")
    plain = make_pipeline(PolynomialFeatures(2, include_bias=False), StandardScaler(), Ridge(1)).fit(X, y)
    np.testing.assert_allclose(baho.predict(tmp_path / "m.skops", X)["prediction"], plain.predict(X))


@pytest.mark.parametrize(
    ("verb", "paths", "cause"),
    [
        (baho.select, {"save": "no/m.skops"}, "folder does not exist"),
        (baho.select, {"save": "."}, "it is a folder"),
        (baho.select, {"save": "p.csv", "predictions": "p.csv"}, "also the path"),
        (baho.improve, {"predictions": "no/p.csv"}, "folder does not exist"),
        (baho.diagnose, {"errors": "p.csv", "predictions": "p.csv"}, "also the path"),
    ],
)
def test_a_path_that_cannot_be_written_is_refused_before_any_fit(rising, tmp_path, monkeypatch, verb, paths, cause):
    monkeypatch.chdir(tmp_path)
    stages = []
    with pytest.raises(baho.InputError, match=cause):
        verb("linear", rising, "y", progress=lambda *stage: stages.append(stage), **paths)
    assert not stages
