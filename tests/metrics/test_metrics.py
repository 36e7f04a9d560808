from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.metrics import mean_pinball_loss

import baho
from baho.metrics import predictions as predictions_module
from baho.metrics.gains import paired_gain
from baho.metrics.of_labels import cost_metric
from baho.metrics.predictions import Predictions, labels_from
from baho.metrics.registry import (
    METRICS,
    baseline_estimate,
    choose_metric,
    constant_guess,
    estimate_all,
    own_metric,
    standard_error,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
TASKS = ("binary", "multiclass", "regression")
HEADLINES = ("rmsle", "median_ae", "kappa", "quadratic_kappa", "ece", "f2", "top_2_accuracy", "coverage@0.9")
ALL = METRICS | {name: own_metric(name) for name in HEADLINES} | {"cost": cost_metric(1.0, 7.0)}
EVERY = [(task, name) for task in TASKS for name, metric in ALL.items() if task in metric.tasks]


def made(task, rows=200, seed=0, weighted=False, digits=12):
    random = np.random.default_rng(seed)
    weights = random.integers(1, 9, rows) / 4 if weighted else None
    if task == "regression":
        truth = random.normal(10, 2, rows).round(digits)
        return Predictions(task, truth, truth + random.normal(size=rows), weights=weights)
    count = 2 if task == "binary" else 3
    truth = random.choice(count, rows, p=[0.7, 0.3] if count == 2 else [0.5, 0.3, 0.2])
    score = np.exp((random.normal(size=(rows, count)) + 1.2 * np.eye(count)[truth]).round(digits))
    score /= score.sum(axis=1, keepdims=True)
    score = score[:, 1] if count == 2 else score
    return Predictions(task, truth, labels_from(score), score, True, weights, classes=tuple(range(count)))


samples = st.builds(
    made, st.sampled_from(TASKS), st.integers(1, 60), st.integers(0, 10_000), st.booleans(), st.sampled_from([0, 12])
)


def by_scikit_learn(name, p):
    y, pred, weights = p.truth, p.pred, {"sample_weight": p.weights}
    mean = {"average": "binary" if p.task == "binary" else "macro", "zero_division": np.nan} | weights
    present = [1] if p.task == "binary" else np.unique(y)
    return {
        "accuracy": lambda: sk.accuracy_score(y, pred, **weights),
        "balanced_accuracy": lambda: sk.balanced_accuracy_score(y, pred, **weights),
        "precision": lambda: sk.precision_score(y, pred, **mean | ({} if p.task == "binary" else {"zero_division": 0})),
        "recall": lambda: sk.recall_score(y, pred, **mean),
        "specificity": lambda: np.nanmean(
            [
                sk.recall_score(y != code, pred != code, zero_division=np.nan, **weights)
                for code in ([1] if p.task == "binary" else p.classes)
            ]
        ),
        "f1": lambda: sk.f1_score(y, pred, **mean),
        "mcc": lambda: sk.matthews_corrcoef(y, pred, **weights),
        "roc_auc": lambda: np.mean([sk.roc_auc_score(y == code, p.score_for(code), **weights) for code in present]),
        "average_precision": lambda: np.mean(
            [sk.average_precision_score(y == code, p.score_for(code), **weights) for code in present]
        ),
        "log_loss": lambda: sk.log_loss(y, p.score, labels=p.classes, **weights),
        "brier": lambda: sk.brier_score_loss(y, p.score, labels=p.classes, **weights),
        "mae": lambda: sk.mean_absolute_error(y, pred, **weights),
        "mse": lambda: sk.mean_squared_error(y, pred, **weights),
        "rmse": lambda: sk.root_mean_squared_error(y, pred, **weights),
        "r2": lambda: sk.r2_score(y, pred, **weights),
        "mape": lambda: sk.mean_absolute_percentage_error(y, pred, **weights),
    }[name]()


def estimate_every(p):
    return {name: metric.estimate(p) for name, metric in ALL.items() if p.task in metric.tasks}


def assert_same(first, second):
    for name, estimate in first.items():
        ours, theirs = (np.array([e.value, e.low, e.high], dtype=float) for e in (estimate, second[name]))
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9, err_msg=name)


@given(samples)
def test_each_metric_equals_scikit_learn_or_says_why_it_is_undefined(p):
    for name, estimate in estimate_all(p).items():
        if estimate.value is None:
            assert estimate.reason
            assert not p.truth_varies or len(set(p.pred)) == 1
        else:
            assert estimate.value == pytest.approx(by_scikit_learn(name, p), abs=1e-9), name
            assert estimate.low is None or METRICS[name].low <= estimate.low <= estimate.value <= estimate.high


@given(samples, st.integers(0, 99))
def test_row_order_does_not_matter(p, seed):
    assert_same(estimate_every(p), estimate_every(p.take(np.random.default_rng(seed).permutation(len(p)))))


@given(samples, st.sampled_from([1e-9, 0.3, 7, 1e12]))
def test_a_common_factor_in_the_weights_does_not_matter(p, factor):
    assert_same(estimate_every(p), estimate_every(replace(p, weights=p.mass * factor)))


@given(st.integers(0, 999), st.sampled_from([(False, True), ("no", "yes"), ("z", "a"), (7.0, -1.0), ("0", "1")]))
def test_the_type_of_the_labels_does_not_matter(seed, labels):
    p = made("binary", 30, seed)
    assume(p.truth_varies)
    truth, pred = ([labels[code] for code in codes] for codes in (p.truth, p.pred))
    assert_same(estimate_all(p), baho.score(truth, pred, p.score, positive=labels[1]).metrics)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("digits", [0, 12])
def test_reading_the_rows_in_pieces_changes_nothing(task, digits, monkeypatch):
    whole = estimate_every(made(task, 500, weighted=True, digits=digits))
    monkeypatch.setattr(predictions_module, "BLOCK", 37)
    assert_same(whole, estimate_every(made(task, 500, weighted=True, digits=digits)))


# The jackknife needs a smooth metric. test_more_metrics.py checks the influence of the other two by simulation.
@pytest.mark.parametrize(("task", "name"), [case for case in EVERY if case[1] not in ("ece", "median_ae")])
def test_influence_matches_the_jackknife(task, name):
    p, metric = made(task, 300, weighted=True, digits=1), ALL[name]
    influence = metric.influence(p)
    jackknife = metric.value(p) - np.array([metric.value(p.take(np.arange(300) != row)) for row in range(300)])
    assert influence.sum() == pytest.approx(0, abs=1e-9)
    assert np.corrcoef(influence, jackknife)[0, 1] > 0.995
    assert standard_error(influence)[0] == pytest.approx(np.linalg.norm(jackknife), rel=0.05)


@pytest.mark.parametrize(("task", "name"), EVERY)
def test_copies_in_one_group_do_not_narrow_the_interval(task, name):
    p = made(task, 400)
    rows = np.repeat(np.arange(400), 10)
    once, copied = ALL[name].estimate(p), ALL[name].estimate(replace(p.take(rows), groups=rows))
    assert 0.85 < (copied.high - copied.low) / (once.high - once.low) < 1.35


@pytest.mark.parametrize(("task", "name"), EVERY)
def test_no_constant_beats_the_baseline(task, name):
    p, metric = made(task, 101, weighted=True), ALL[name]
    baseline = baseline_estimate(p, metric).value
    if task == "regression":
        rivals = [p.with_constant(guess, None) for guess in p.truth]
    else:
        shares = np.random.default_rng(0).dirichlet(np.ones(p.class_count), 30)
        rivals = [p.with_constant(place % p.class_count, share) for place, share in enumerate(shares)]
    assert not any(metric.merit(metric.value(rival)) - metric.merit(baseline) > 1e-9 for rival in rivals)
    if metric.ideal is not None:  # a level that no constant meets exactly on these rows
        assert metric.value(constant_guess(p, metric)) == pytest.approx(baseline, abs=p.mass.max() / p.mass.sum())
        return
    assert name == "mcc" or metric.value(constant_guess(p, metric)) == pytest.approx(baseline, abs=1e-9)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_cover_the_truth_on_few_rows(task, weighted):
    truth = estimate_all(made(task, 100_000, weighted=weighted))
    runs = [estimate_all(made(task, 50, seed, weighted)) for seed in range(1, 151)]
    for name, true in truth.items():
        assert np.mean([run[name].low <= true.value <= run[name].high for run in runs]) >= 0.9, name


def test_a_perfect_score_keeps_some_doubt():
    truth = np.arange(20) % 2
    for name, estimate in baho.score(truth, proba=truth * 1.0).metrics.items():
        assert estimate.high - estimate.low > 0.02, name


def test_heavy_tails_and_few_groups_are_warned_of():
    p = made("regression", 2000)
    rmse = METRICS["rmse"]
    assert rmse.estimate(p).warning is None
    assert (
        "large errors" in rmse.estimate(replace(p, pred=p.truth + np.random.default_rng(0).standard_t(2, 2000))).warning
    )
    assert "4 groups" in rmse.estimate(replace(p, groups=np.arange(2000) % 4)).warning
    assert rmse.estimate(replace(p, groups=np.zeros(2000, int))).low is None


@pytest.mark.parametrize(("fixed", "proven"), [(3, False), (12, True)])
def test_a_gain_needs_more_than_a_few_changed_rows(fixed, proven):
    before = made("binary")
    pred = before.pred.copy()
    wrong = np.flatnonzero(pred != before.truth)[:fixed]
    pred[wrong] = before.truth[wrong]
    for name in ("accuracy", "error_rate"):
        gain = paired_gain([before], [replace(before, pred=pred)], METRICS[name]).estimate()
        assert gain.value == pytest.approx(fixed / 200)
        assert (gain.low > 0) == proven


@pytest.mark.parametrize(
    ("task", "counts", "name"),
    [
        ("regression", (), "rmse"),
        ("binary", (20, 10), "accuracy"),
        ("binary", (80, 20), "balanced_accuracy"),
        ("binary", (81, 19), "f1"),
        ("binary", (19, 81), "balanced_accuracy"),
        ("multiclass", (50, 45, 5), "balanced_accuracy"),
    ],
)
def test_the_default_metric(task, counts, name):
    assert choose_metric(None, task, counts)[0].name == name


def test_names_from_scikit_learn_lead_to_our_own_metrics():
    assert choose_metric("neg_mean_squared_error", "regression")[0] is METRICS["mse"]
    with pytest.raises(baho.InputError, match='Did you mean "accuracy"'):
        choose_metric("acuracy", "binary")
    with pytest.raises(baho.InputError, match="does not suit"):
        choose_metric("f1", "regression")


def test_a_scorer_is_never_negated():
    p = made("regression")
    report = baho.score(p.truth, p.pred, metric="neg_median_absolute_error")
    assert (report.metric, report.higher_is_better) == ("median_absolute_error", False)
    assert report.scores.validation.value == pytest.approx(np.median(np.abs(p.truth - p.pred)))


def test_a_scorer_sees_the_users_labels_and_the_right_column():
    p = made("binary")
    truth = np.array(["ok", "fraud"])[p.truth]
    scorer = sk.make_scorer(sk.average_precision_score, response_method="predict_proba", pos_label="fraud")
    report = baho.score(truth, proba=p.score, metric=scorer)
    ours, theirs = report.metrics["average_precision"], report.scores.validation
    assert theirs.value == pytest.approx(ours.value)
    assert theirs.high - theirs.low == pytest.approx(ours.high - ours.low, rel=0.35)


def test_a_function_may_read_the_features():
    def priced(model, X, y):
        return float(np.mean(X[:, 0] * (model.predict(X) == y)))

    report = baho.score([0, 1, 1, 0], [0, 1, 0, 0], metric=priced, features=np.array([[1.0], [2], [4], [8]]))
    assert report.metrics["priced"].value == 11 / 4
    with pytest.raises(baho.InputError, match="make_scorer"):
        baho.score([0, 1], [0, 1], metric=sk.f1_score)


def test_a_scorers_blocks_pair_two_models():
    first = made("multiclass", 2000)
    second = replace(first, pred=np.where(np.arange(2000) % 20, first.pred, first.truth))
    ours, theirs = (
        paired_gain([first], [second], choose_metric(name, "multiclass")[0]).estimate() for name in ("f1", "f1_macro")
    )
    assert theirs.value == pytest.approx(ours.value)
    assert theirs.high - theirs.low == pytest.approx(ours.high - ours.low, rel=0.3)


def test_a_metric_takes_a_parameter():
    rng = np.random.default_rng(0)
    truth, pred = rng.lognormal(size=200), rng.lognormal(size=200)
    report = baho.score(truth, pred, metric="pinball@0.9")
    assert report.scores.validation.value == pytest.approx(mean_pinball_loss(truth, pred, alpha=0.9))
    best = min(mean_pinball_loss(truth, np.full(200, value), alpha=0.9) for value in truth)
    assert report.scores.baseline.value == pytest.approx(best)
    with pytest.raises(baho.InputError, match="between 0 and 1"):
        baho.score(truth, pred, metric="pinball@90")


def test_rmse_covers_on_heavy_tails():
    errors = np.random.default_rng(0).lognormal(size=(300, 200))
    estimates = [METRICS["rmse"].estimate(Predictions("regression", row, 0 * row)) for row in errors]
    assert np.mean([each.low <= np.e <= each.high for each in estimates]) >= 0.93
