"""The tuned path against pipelines that are written out here, on the same folds."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import baho
from baho.learners.estimators.polynomial import LinearPath, PathLearner, Polynomials
from baho.learners.linear.expansion import Expansion
from baho.learners.linear.power_sums import moments_by_sums
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run
from baho.resampling.validation import resolve_model

pytestmark = pytest.mark.filterwarnings("ignore")


def plain_scores(X, y, weights, degree, learner):
    """The validation and test scores that `select` should report."""
    resampling, sealed = hold_out([learner], X, y, Run({"weights": weights}))
    data, folds, (training, test) = resampling.data, resampling.folds, sealed.open()
    model = make_pipeline(PolynomialFeatures(degree, include_bias=False), StandardScaler(), learner)
    loss, answer = (log_loss, model.predict_proba) if data.classes else (mean_squared_error, model.predict)

    def total(train, held):
        model.fit(train.X, train.y, **{f"{model.steps[-1][0]}__sample_weight": train.weights})
        mass = len(held) if weights is None else held.weights.sum()
        return np.array([loss(held.y, answer(held.X), sample_weight=held.weights) * mass, mass])

    validation, on_test = sum(total(data.take(f.train), data.take(f.validation)) for f in folds), total(training, test)
    return validation[0] / validation[1], on_test[0] / on_test[1]


def assert_like_plain(X, y, weights, degree, lambdas, learner, metric, tolerance):
    report = baho.select(learner(1), X, y, degrees=[degree], lambdas=lambdas, metric=metric, weights=weights, n_jobs=1)
    for candidate in report.selection.candidates:
        validation, test = plain_scores(X, y, weights, degree, learner(candidate.settings["lambda"]))
        assert candidate.validation == pytest.approx(validation, rel=tolerance)
        if candidate.settings == report.selection.best:
            assert report.scores.test.value == pytest.approx(test, rel=tolerance)


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([(1, 5), (3, 1), (3, 2), (5, 4)]), st.floats(0.001, 1000), st.booleans())
def test_ridge_scores_equal_a_plain_pipeline(seed, shape, strength, weighted):
    rng = np.random.default_rng(seed)
    X = rng.normal(0.3, 2, (700, shape[0]))
    y = np.sin(X).sum(axis=1) + rng.normal(size=len(X)) + 50
    weights = rng.uniform(0.2, 4, len(X)) if weighted else None
    assert_like_plain(X, y, weights, shape[1], [0, strength], Ridge, "mse", 1e-8)


@settings(max_examples=8)
@given(st.integers(0, 999), st.integers(2, 3), st.integers(1, 2), st.floats(0.001, 1000), st.booleans())
def test_logistic_scores_equal_a_plain_pipeline(seed, classes, degree, strength, weighted):
    rng = np.random.default_rng(seed)
    X = rng.normal(0.3, 1, (600, 3))
    y = (X[:, :classes] + rng.gumbel(size=(len(X), classes))).argmax(axis=1)
    weights = rng.uniform(0.2, 4, len(X)) if weighted else None

    def learner(strength):
        return LogisticRegression(C=1 / (strength or 1e-12), solver="newton-cg", tol=1e-9)

    assert_like_plain(X, y, weights, degree, [0, strength], learner, "log_loss", 1e-4)


HARD = {
    "collinear": (lambda X: np.column_stack([X, X[:, 0] + X[:, 1], X[:, 0] > 0]), 2),
    "constant": (lambda X: np.column_stack([X, np.full(len(X), 0.1)]), 2),
    "more columns than rows": (lambda X: np.sin(X @ np.arange(1, 13).reshape(2, 6)), 4),
    "ill-conditioned": (lambda X: X[:, :1] + 12, 5),
}


@pytest.mark.parametrize("kind", HARD)
def test_hard_cases_without_a_penalty_match_an_svd(kind):
    rng = np.random.default_rng(0)
    make, degree = HARD[kind]
    X, y = make(rng.normal(size=(90, 2))), rng.normal(size=90)
    split = np.repeat(["train", "validation", "test"], [50, 20, 20])
    report = baho.select("linear", X, y, degrees=[degree], lambdas=[0], split=split, metric="mse", n_jobs=1)
    expand = make_pipeline(PolynomialFeatures(degree, include_bias=False), StandardScaler()).fit(X[:50])
    slopes = np.linalg.lstsq(expand.transform(X[:50]), y[:50] - y[:50].mean(), rcond=1e-12)[0]
    expected = mean_squared_error(y[70:], expand.transform(X[70:]) @ slopes + y[:50].mean())
    assert report.scores.test.value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_on_a_mixed_table_the_path_gives_the_results_of_a_pipeline(classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=300), "kind": rng.choice(list("xyz"), 300), "b": rng.normal(5, 2, 300)})
    y = X.a**2 + (X.kind == "x") + rng.normal(size=300)
    y = pd.qcut(y, classes, labels=list("dbca")[:classes]).astype(str) if classes else y
    if classes == 4:
        y[:2] = "rare"  # some folds train without it
    X.loc[::7, "b"] = np.nan
    learner = LogisticRegression(solver="newton-cg", tol=1e-9) if classes else Ridge()
    resampling, sealed = hold_out([learner], X, y, Run({"n_jobs": 1}))
    with resampling.run:
        family = Polynomials(resolve_model(resampling, learner), resampling.data)
        path = LinearPath(family, resampling.folds, 0)
        models = [family.model(2, 0.5)]
        (quick,) = resampling.resample_together(models, partial(path.solve, 2, [0.5]), optional=False, stage="")
        (plain,) = resampling.resample(models, train=True)
        fitted, on_test = resampling.fit_and_test(PathLearner("path", path, 2, 0.5), *sealed.open())
        refitted, expected = resampling.fit_and_test(family.model(2, 0.5), *sealed.open())
    pairs = zip(
        (*quick.validation, *quick.training, on_test), (*plain.validation, *plain.training, expected), strict=True
    )
    for ours, theirs in pairs:
        assert np.allclose(ours.pred, theirs.pred, atol=1e-8)
        assert not classes or np.allclose(ours.score, theirs.score, atol=1e-5)
    answer = "predict_proba" if classes else "predict"
    assert np.allclose(getattr(fitted, answer)(X), getattr(refitted, answer)(X), atol=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
def test_power_sums_give_the_gram_matrix(weighted):
    rng = np.random.default_rng(0)
    X, y, rows = rng.normal(1, 1, (200, 5)), rng.normal(1e6, 1, 200), np.arange(20, 170)
    weights = rng.uniform(size=200) if weighted else None
    moments = moments_by_sums(Expansion(X, 5, 4), y, weights, rows)
    columns = np.column_stack([PolynomialFeatures(4, include_bias=False).fit_transform(X), y])[rows]
    expected = np.cov(columns.T, aweights=weights[rows] if weighted else None, bias=True)
    assert np.allclose(moments.scatter / moments.weight, expected, rtol=1e-9, atol=1e-10)


def test_power_sums_decline_columns_far_from_zero():
    X = np.random.default_rng(0).normal(2000, 5, (200, 5))
    assert moments_by_sums(Expansion(X, 5, 4), X[:, 0], None, np.arange(200)) is None
