"""The same seed gives the same report, and no noise."""

import multiprocessing
import warnings

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.feature_selection import SelectKBest, mutual_info_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, RepeatedKFold, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline

import baho

X = np.random.default_rng(0).integers(4, size=(60, 6)).astype(float)
Y = X[:, 0] + np.random.default_rng(1).normal(scale=2, size=60)
ALPHAS = {"alpha": [1, 10, 30, 100]}


class Drawing:
    def fit(self, X, y):
        self.guess = np.random.choice(y)

    def predict(self, X):
        return np.full(len(X), self.guess)


MODELS = {
    "a splitter in a search": GridSearchCV(Ridge(), ALPHAS, cv=KFold(2, shuffle=True)),
    "a splitter in a stack": StackingRegressor([("a", Ridge())], cv=KFold(2, shuffle=True)),
    "a forest in a grid": GridSearchCV(Pipeline([("last", Ridge())]), [{"last": [RandomForestRegressor(2)]}], cv=2),
    "a distribution": RandomizedSearchCV(Ridge(), {"alpha": loguniform(1, 99)}, n_iter=2, cv=ShuffleSplit(1)),
    "a step that takes no seed": make_pipeline(SelectKBest(mutual_info_regression, k=2), Ridge()),
    "a model that takes no seed": Drawing(),
}


def compared(model, **options):
    return baho.compare({"mine": model, "constant": "constant"}, X, Y, **{"cv": 2, "n_jobs": 1} | options)


@pytest.mark.parametrize("name", MODELS)
def test_what_a_model_draws_at_random_follows_the_seed(name):
    first = compared(MODELS[name])
    np.random.random()
    assert compared(MODELS[name]) == first


@pytest.mark.parametrize(
    "cv",
    [
        KFold(2, shuffle=True),
        RepeatedKFold(n_splits=2, n_repeats=2),
        ShuffleSplit(2, random_state=np.random.RandomState(0)),
    ],
)
def test_the_users_splitter_follows_the_seed_and_is_not_changed(cv):
    before = repr(cv)
    assert compared(Ridge(), cv=cv) == compared(Ridge(), cv=cv)
    assert repr(cv) == before


def test_the_users_own_random_numbers_go_on_as_they_would_have():
    state = np.random.get_state()
    compared(Drawing())
    drawn = np.random.random()
    np.random.set_state(state)
    assert drawn == np.random.random()


def test_a_worker_of_a_multiprocessing_pool_gets_no_warnings(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)  # as a pool marks its workers
    with warnings.catch_warnings(record=True, action="always") as caught:
        baho.diagnose("linear", X, Y, remedies=(), cv=2)
    assert [str(warning.message) for warning in caught] == []
