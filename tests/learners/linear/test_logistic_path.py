import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from baho.learners.linear import logistic as module
from baho.learners.linear.logistic import logistic_path, probabilities

LAMBDAS = [1.0, 0.0, 100.0, 0.01]


def table(seed, rows, columns, classes):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    scores = X @ rng.normal(size=(columns, classes)) / columns**0.5
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def chances(X, y, weights, lambdas):
    columns = np.vstack([np.ones(len(X)), X.T])
    fits = logistic_path(columns, y, weights, lambdas)
    assert all(fit.converged for fit in fits)
    return [probabilities(fit.coefficients @ columns).T for fit in fits]


def plain(X, y, weights, strength):
    model = LogisticRegression(C=1 / (strength or 1e-12), solver="newton-cg", tol=1e-10)
    return model.fit(X, y, sample_weight=weights).predict_proba(X)


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 999), st.integers(1, 6), st.integers(2, 4), st.booleans())
def test_every_lambda_equals_logistic_regression(seed, columns, classes, weighted):
    X, y = table(seed, 300, columns, classes)
    weights = np.random.default_rng(seed).uniform(0, 3, len(y)) if weighted else None
    for strength, got in zip(LAMBDAS, chances(X, y, weights, LAMBDAS), strict=True):
        assert np.abs(got - plain(X, y, weights, strength)).max() < 1e-6


@pytest.mark.parametrize("classes", [2, 3])
def test_many_unknowns_get_the_same_answer_without_a_hessian(monkeypatch, classes):
    X, y = table(0, 300, 4, classes)
    by_newton = chances(X, y, None, LAMBDAS)
    monkeypatch.setattr(module, "_MOST_NEWTON_UNKNOWNS", 0)
    assert np.abs(np.array(chances(X, y, None, LAMBDAS)) - by_newton).max() < 1e-4


@pytest.mark.parametrize("classes", [2, 3])
def test_without_a_penalty_collinear_and_empty_columns_change_nothing(classes):
    X, y = table(1, 300, 3, classes)
    padded = np.column_stack([X, X[:, 0] + X[:, 1], np.zeros(len(X))])
    assert np.abs(chances(padded, y, None, [0.0])[0] - chances(X, y, None, [0.0])[0]).max() < 1e-6


@pytest.mark.parametrize("classes", [2, 3])
def test_more_columns_than_rows_are_separated(classes):
    X, y = table(2, 20, 50, classes)
    free, penalised = chances(X, y, None, [0.0, 1.0])
    assert free[np.arange(len(y)), y] == pytest.approx(1)
    assert np.abs(penalised - plain(X, y, None, 1.0)).max() < 1e-6
