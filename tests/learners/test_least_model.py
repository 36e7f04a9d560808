"""An object with only `fit` and `predict` serves every verb."""

import pickle

import numpy as np
import pandas as pd
import pytest

import baho


class Line:
    def fit(self, X, y):
        self.slopes = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y, rcond=None)[0]

    def predict(self, X):
        return np.c_[X, np.ones(len(X))] @ self.slopes


class Centroids:
    def fit(self, X, y):
        self.centres = pd.DataFrame(np.asarray(X, dtype=float)).groupby(np.asarray(y)).mean()

    def predict(self, X):
        gaps = np.asarray(X, dtype=float)[:, None] - self.centres.to_numpy()
        return self.centres.index.to_numpy()[(gaps**2).sum(axis=2).argmin(axis=1)]


RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(-2, 2, size=(200, 2)), columns=["a", "b"])
CURVE = (X.a**2 + 0.3 * X.b + RNG.normal(scale=0.1, size=200)).to_numpy()
TARGETS = {Line: CURVE, Centroids: np.where(CURVE > 1.2, "high", "low")}
QUICK = {"n_jobs": 1, "cv": 4}

pytestmark = pytest.mark.parametrize("kind", TARGETS)


def test_it_is_diagnosed_and_tested_behind_bahos_preprocessing(kind):
    table = X.assign(side=np.where(X.a.abs() > 1.1, "out", "in"))
    report = baho.diagnose(kind(), table, TARGETS[kind], remedies=(), checks=(), test=True, **QUICK)
    assert report.scores.test.value < 0.7 if kind is Line else report.scores.test.value > 0.8


def test_it_is_improved_and_the_result_predicts_without_baho(kind):
    given = kind()
    _, model = baho.improve(given, X, TARGETS[kind], keep_model=True, remedies=["more_features"], **QUICK)
    stored = pickle.dumps(model)
    score = baho.score(TARGETS[kind], pickle.loads(stored).predict(X), metric="rmse" if kind is Line else "accuracy")
    assert score.scores.validation.value < 0.3 if kind is Line else score.scores.validation.value > 0.8
    assert b"baho" not in stored
    assert vars(given) == {}


def test_no_remedy_fails_on_it(kind):
    y = np.exp(CURVE) if kind is Line else TARGETS[kind]
    report = baho.diagnose(kind(), X, y, remedies=["target_transform", "class_weights", "fewer_features"], **QUICK)
    assert not any("failed" in note for note in report.notes)


def test_it_is_compared_audited_and_predicted_from(kind):
    y, fitted = TARGETS[kind], kind()
    fitted.fit(X, y)
    assert baho.compare({"mine": kind(), "tree": "tree"}, X, y, **QUICK).comparison[0].outcome == "helps"
    expected = baho.score(y, fitted.predict(X)).scores.validation.value
    assert baho.audit(fitted, X, y).scores.validation.value == pytest.approx(expected)
    with pytest.warns(UserWarning, match="by position"):
        assert list(baho.predict(fitted, X).prediction) == list(fitted.predict(X))


def test_select_says_that_it_has_no_settings(kind):
    with pytest.raises(baho.InputError, match="Give it get_params and set_params"):
        baho.select(kind(), X, TARGETS[kind], grid={"k": [1, 2]}, checks=(), **QUICK)
