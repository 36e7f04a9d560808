"""Copies, near copies, interpolated rows, groups and time."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import baho

ROWS = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(ROWS, 4)), columns=list("abcd"))


@pytest.fixture
def amount(X, rng):
    return X["a"] + 0.5 * X["b"] + rng.normal(size=ROWS)


@pytest.fixture
def label(amount):
    return (amount > 0).astype(int)


def run(X, y, model="linear", **options):
    return baho.diagnose(model, X, y, **{"remedies": (), "n_jobs": 1} | options)


def check(*given, only=None, **options):
    """The findings on the table and the fit, by code."""
    of_predictions = {"skewed_classes", "no_better_than_baseline", "constant_predictions", "miscalibrated"}
    findings = run(*given, **options).findings
    return {each.code: each for each in findings if (each.code in only if only else each.code not in of_predictions)}


def test_copies_are_counted_and_their_effect_measured(X, label):
    X, y = pd.concat([X, X], ignore_index=True), np.concatenate([label, label ^ (np.arange(ROWS) < 60)])
    found = check(X, y, KNeighborsClassifier(1))["duplicates"]
    assert found.evidence["copies"] == found.evidence["rows"] / 2
    assert 40 <= found.evidence["disagreeing"] <= 56  # four fifths of the 60 are not sealed
    assert found.evidence["random_score"] > found.evidence["honest_score"] + 0.1
    assert not found.serious
    parted = check(X, y, KNeighborsClassifier(1), split=["train"] * ROWS + ["validation"] * ROWS, only=["duplicates"])
    assert parted["duplicates"].serious


@pytest.mark.parametrize("names", [np.arange(40), np.array([f"p{n}" for n in range(40)])])
def test_groups_are_found_without_a_telling_name_or_order(rng, names):
    member = rng.integers(0, 40, ROWS)
    X = pd.DataFrame(rng.normal(size=(40, 4))[member] + rng.normal(0, 0.3, (ROWS, 4)), columns=list("abcd"))
    X, y = X.assign(who=names[member]), rng.integers(0, 2, 40)[member]
    found = check(X, y)
    assert list(found) == ["grouped_rows"]
    assert found["grouped_rows"].serious and "--group who" in found["grouped_rows"].message
    assert not check(X, y, groups="who")


def test_a_useful_category_and_harmless_groups_raise_nothing(X, amount, rng):
    level = rng.integers(0, 20, ROWS)
    assert not check(X.assign(job=[f"j{n}" for n in level]), amount + rng.normal(size=20)[level])
    assert not check(X.assign(user_id=level), amount)


def test_drift_in_time_is_found_and_a_mere_date_is_not(X, amount, rng):
    days = rng.permutation(ROWS)
    X = X.assign(when=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    assert not check(X, amount)
    drifting = amount + 4 * np.sin(days / 50)
    found = check(X, drifting)
    assert list(found) == ["time_order"]
    assert found["time_order"].serious and "--time when" in found["time_order"].message
    assert not check(X, drifting, time="when", only=["time_order"])


def test_many_copies_of_few_rows_score_near_chance(X):
    rows = np.r_[np.arange(300), np.resize(np.arange(10), 280)]
    report = run(X.iloc[rows].to_numpy(), rows < 10, "tree")
    assert report.scores.validation.value < 0.6 and report.metrics["balanced_accuracy"].value < 0.6


@pytest.mark.parametrize("flaw", [0, None])
def test_an_identifier_with_a_flaw_hides_no_copy(X, rng, flaw):
    twice = pd.concat([X[:150]] * 2, ignore_index=True).assign(id=[*rng.permutation(299), flaw])
    assert run(twice, np.tile(rng.integers(2, size=150), 2), "tree").scores.validation.value < 0.62


def test_oversampled_rows_are_scored_once(X, amount, rng):
    rare = (amount > 1.8).to_numpy()
    rows = np.r_[np.arange(ROWS), rng.choice(np.flatnonzero(rare), 450)]
    report = run(X.to_numpy()[rows], rare[rows], metric="precision", test=True)
    assert (report.verdict.kind, report.verdict.causes) == ("suspect", ("duplicates",))
    assert max(report.scores.trusted.value, report.scores.test.value) < 0.5 < 0.7 < report.scores.validation.value


@pytest.mark.parametrize("classes", [2, 3])
def test_interpolated_rows_are_not_validated_on(X, rng, classes):
    y = np.where(np.arange(ROWS) < 60, 0, rng.integers(1, classes, ROWS))
    rare = X.to_numpy()[:60]
    base = rng.integers(60, size=480)
    other = NearestNeighbors().fit(rare).kneighbors(return_distance=False)[base, rng.integers(5, size=480)]
    made = rare[base] + rng.random((480, 1)) * (rare[other] - rare[base])
    report = run(np.vstack([X, made]), np.r_[y, np.zeros(480, int)], "knn", metric="roc_auc", test=True)
    assert (report.verdict.kind, report.verdict.causes) == ("suspect", ("synthetic_rows",))
    assert report.scores.trusted.low < 0.5 < report.scores.trusted.high < report.scores.validation.low
    assert report.scores.test.low < 0.5


@pytest.mark.parametrize("as_classes", [False, True])
def test_near_copies_and_a_leak_are_both_repaired(X, amount, rng, as_classes):
    rows = rng.permutation(np.repeat(np.arange(250), 3))
    y = (amount > 0).astype(int).to_numpy()[rows] if as_classes else amount.to_numpy()[rows]
    table = pd.DataFrame(X.to_numpy()[rows] + rng.normal(0, 0.02, (750, 4)), columns=X.columns).assign(after=y * 3)
    model = KNeighborsClassifier(1) if as_classes else RandomForestRegressor(10)
    report, honest = run(table, y, model, test=True), run(X[:250], y[np.unique(rows, return_index=True)[1]], model)
    assert set(report.verdict.causes) == {"leak", "near_copies"}
    assert report.scores.trusted.value == pytest.approx(honest.scores.validation.value, rel=0.15)
    assert report.scores.test.value == pytest.approx(honest.scores.validation.value, rel=0.25)
