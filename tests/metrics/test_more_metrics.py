"""The metrics that are worked out only as the headline."""

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.model_selection import KFold

import baho
from baho.metrics.of_labels import cost_metric
from baho.metrics.predictions import Predictions, labels_from
from baho.metrics.registry import own_metric


def made(task, rows, seed, weighted=False):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 5, rows).astype(float) if weighted else None
    if task == "regression":
        pred = rng.uniform(1, 30, rows)
        return Predictions(task, pred * rng.lognormal(0, 0.4, rows), pred, weights=weights)
    count = 2 if task == "binary" else 5
    truth = rng.choice(count, rows, p=[0.8, 0.2] if count == 2 else None)
    score = np.exp(rng.normal(size=(rows, count)) + 1.5 * np.eye(count)[truth])
    score = (score / score.sum(axis=1, keepdims=True))[:, 1 if count == 2 else slice(None)]
    return Predictions(task, truth, labels_from(score), score, True, weights, classes=tuple(range(count)))


def ece(p):
    claimed, true = (p.score, p.truth) if p.score.ndim == 1 else (p.score.max(axis=1), p.pred == p.truth)
    return sum(abs(p.mass @ ((claimed - true) * (claimed // 0.1 == part))) for part in range(10)) / p.mass.sum()


CASES = {
    ("regression", "rmsle"): lambda p: sk.root_mean_squared_log_error(p.truth, p.pred, sample_weight=p.weights),
    ("regression", "median_ae"): lambda p: np.median(np.repeat(abs(p.truth - p.pred), p.mass.astype(int))),
    ("regression", "coverage@0.9"): lambda p: np.average(p.truth <= p.pred, weights=p.weights),
    ("binary", "kappa"): lambda p: sk.cohen_kappa_score(p.truth, p.pred, sample_weight=p.weights),
    ("multiclass", "kappa"): lambda p: sk.cohen_kappa_score(p.truth, p.pred, sample_weight=p.weights),
    ("multiclass", "quadratic_kappa"): lambda p: sk.cohen_kappa_score(
        p.truth, p.pred, weights="quadratic", sample_weight=p.weights
    ),
    ("binary", "f2"): lambda p: sk.fbeta_score(p.truth, p.pred, beta=2, sample_weight=p.weights),
    ("multiclass", "f0.5"): lambda p: sk.fbeta_score(
        p.truth, p.pred, beta=0.5, average="macro", sample_weight=p.weights
    ),
    ("multiclass", "top_3_accuracy"): lambda p: sk.top_k_accuracy_score(p.truth, p.score, k=3, sample_weight=p.weights),
    ("binary", "ece"): ece,
    ("multiclass", "ece"): ece,
    ("binary", "cost"): lambda p: np.average((p.pred > p.truth) + 7 * (p.pred < p.truth), weights=p.weights),
}
every_case = pytest.mark.parametrize(("task", "name"), CASES)


def metric_named(name):
    return own_metric(name) or cost_metric(1.0, 7.0)


@every_case
@pytest.mark.parametrize("weighted", [False, True])
def test_the_value_is_right_in_any_order_of_rows(task, name, weighted):
    p, metric = made(task, 200, 0, weighted), metric_named(name)
    estimate = metric.estimate(p)
    assert estimate.value == pytest.approx(CASES[task, name](p))
    assert metric.low <= estimate.low <= estimate.value <= estimate.high <= metric.high
    assert metric.value(p.take(np.arange(200)[::-1])) == pytest.approx(estimate.value)


@every_case
def test_the_interval_covers_and_the_influence_gives_the_spread(task, name):
    metric = metric_named(name)
    true = metric.value(made(task, 300_000, 999))
    for rows in (80, 1_000):
        samples = [made(task, rows, seed) for seed in range(200)]
        estimates = list(map(metric.estimate, samples))
        assert np.mean([each.low <= true <= each.high for each in estimates]) >= 0.92
    spread = np.mean([np.linalg.norm(metric.influence(p)) for p in samples])
    assert spread == pytest.approx(np.std([each.value for each in estimates]), rel=0.3)


@every_case
def test_it_is_a_headline_in_every_verb(task, name):
    p = made(task, 300, 0)
    X = np.column_stack([p.pred if p.score is None else p.score, np.random.default_rng(0).normal(size=300)])
    options = {"metric": name, "n_jobs": 1, "cv": KFold(2)} | ({"fn_cost": 7} if name == "cost" else {})
    reports = [
        baho.diagnose("tree", X, p.truth, remedies=["more_regularization", "more_data"], **options),
        baho.compare({"a": "tree", "b": "knn"}, X, p.truth, **options),
        baho.select("tree", X, p.truth, grid={"max_depth": [2, 4]}, **options),
    ]
    for report in reports:
        assert report.metric == name and report.scores.validation.low is not None
        assert "nan" not in repr(report).split()


def test_what_is_undefined_says_why():
    assert "−1 or less" in baho.score([1.5, -2], [1, 2], metric="rmsle").scores.validation.reason
    assert "probabilities" in baho.score([0, 1, 1], [0, 1, 0], metric="ece").scores.validation.reason
    with pytest.raises(baho.InputError, match="fp_cost"):
        baho.score([0, 1], [0, 1], metric="cost")


def test_prediction_intervals_are_scored_by_their_coverage():
    truth = np.random.default_rng(0).normal(size=1_000)
    report = baho.score(truth, lower=-np.ones(1_000), upper=np.ones(1_000), metric="coverage@0.9")
    assert report.scores.validation.value == pytest.approx(np.mean(abs(truth) <= 1))
    assert report.metrics["interval_width"].value == 2
    assert "wider" in next(each.message for each in report.findings if each.code == "miscalibrated")
    assert baho.score(truth, lower=truth - 1, upper=truth + 1).metric == "coverage"
    with pytest.raises(baho.InputError, match="above upper in row 0"):
        baho.score(truth, lower=truth + 1, upper=truth)


def test_a_coverage_is_best_at_its_level():
    metric = own_metric("coverage@0.9")
    assert metric.merit(0.9) > metric.merit(0.88) > metric.merit(0.99)


def test_quadratic_kappa_says_which_order_it_takes_words_to_have():
    truth = ["low", "mid", "high"] * 20
    report = baho.score(truth, truth[1:] + truth[:1], metric="quadratic_kappa")
    assert "high < low < mid" in report.scores.validation.warning
