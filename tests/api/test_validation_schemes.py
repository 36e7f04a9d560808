"""The user's own splitter, and validation in time."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as selection
from sklearn.linear_model import Ridge

import baho

rng = np.random.default_rng(0)
X = rng.normal(size=(100, 2))
y = X[:, 0] + rng.normal(size=100)
SPLIT = ["test"] * 20 + ["train"] * 80


def scored(model, X, y, **options):
    return baho.diagnose(model, X, y, **{"remedies": (), "n_jobs": 1} | options)


@pytest.mark.parametrize(
    "cv", [3, selection.LeaveOneOut(), selection.GroupKFold(3), selection.KFold(5, shuffle=True, random_state=1)]
)
def test_a_splitter_gives_the_score_of_a_plain_loop(cv):
    groups = np.arange(100) // 4 if isinstance(cv, selection.GroupKFold) else None
    report = scored(Ridge(), X, y, cv=cv, split=SPLIT, groups=groups, metric="mse")
    plain = selection.cross_val_predict(Ridge(), X[20:], y[20:], cv=cv, groups=None if groups is None else groups[20:])
    assert report.scores.validation.value == pytest.approx(np.mean((plain - y[20:]) ** 2))


def test_repeats_overlaps_and_ready_made_folds():
    split = scored(Ridge(), X, y, cv=selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)).split
    assert (split.folds, split.repeats) == (3, 2)
    assert "counts once" in " ".join(scored(Ridge(), X, y, cv=selection.ShuffleSplit(5, random_state=0)).notes)
    marks = np.where(np.arange(100) < 70, -1, 0)
    for cv in (selection.PredefinedSplit(marks), [(np.arange(70), np.arange(70, 100))]):
        expected = np.mean((Ridge().fit(X[20:70], y[20:70]).predict(X[70:]) - y[70:]) ** 2)
        assert scored(Ridge(), X, y, cv=cv, split=SPLIT, metric="mse").scores.validation.value == pytest.approx(
            expected
        )


def test_a_time_series_splitter_seals_the_last_rows():
    report = scored(Ridge(), X, y, cv=selection.TimeSeriesSplit(3))
    assert (len(report.windows), report.windows[-1].end) == (3, "79")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": selection.KFold(3, shuffle=True), "groups": np.arange(100) // 4}, "a group on both sides"),
        ({"cv": selection.KFold(3), "time": np.arange(100)}, "later rows"),
        ({"cv": selection.GroupKFold(3)}, "groups"),
        ({"cv": "five"}, "cv cannot split"),
        ({"gap": 2}, "with time"),
    ],
)
def test_a_scheme_that_cannot_hold_is_refused(options, cause):
    with pytest.raises(baho.InputError, match=cause):
        scored(Ridge(), X, y, **options)


def shops():
    """Three shops, each with a weekly pattern of its own that the one feature does not show."""
    days = pd.date_range("2024-01-01", periods=140)
    table = pd.DataFrame([(shop, day) for shop in range(3) for day in days], columns=["shop", "day"])
    noise = np.random.default_rng(1).normal(size=(2, len(table)))
    table["price"], table["sales"] = noise[0], 10 * ((table.day.dt.day_of_week + table.shop) % 7) + noise[0] + noise[1]
    return table


@pytest.mark.parametrize("gap", [0, 3])
def test_many_series_are_set_beside_their_own_past(gap):
    table = shops()
    report = scored(
        "linear", table.sample(frac=1, random_state=0), "sales", time="day", groups="shop", gap=gap, metric="mae"
    )
    assert "3 series" in report.split.description
    assert len(report.windows) == 4
    assert sum(window.rows for window in report.windows) == report.split.validation_rows
    last, seasonal = report.naive_forecasts
    validated = table.day.between(report.windows[0].start, report.windows[-1].end)
    for forecast, days in [(last, 1 + gap), (seasonal, 7)]:
        errors = (table.sales - table.groupby("shop").sales.shift(days)).abs()
        assert forecast.score.value == pytest.approx(errors[validated].mean())
    assert (seasonal.name, seasonal.outcome) == ("the value a week ago", "hurts")
    assert "It is worse than the value a week ago" in str(report)


def test_a_gap_keeps_the_latest_rows_out_of_each_fit():
    plain, spaced = (scored(Ridge(), X, y, time=np.arange(100), gap=gap) for gap in (0, 5))
    assert plain.split.test_rows == spaced.split.test_rows
    assert spaced.source.rows_left_out == 5
    assert spaced.split.train_rows + 5 + spaced.windows[0].rows <= plain.split.train_rows + plain.windows[0].rows


@pytest.mark.parametrize("rows", [800, 5_000])
def test_hourly_rentals_are_set_beside_the_same_hour_a_week_ago(rows, shared):
    report = scored(
        "boosting",
        pd.read_csv(shared("bike_hour.csv.gz")).tail(rows),
        "cnt",
        time="dteday",
        drop=["casual", "registered"],
    )
    assert report.scores.headline.value < 0.7 * report.scores.baseline.value
    assert "constant guess" not in report.verdict.message
    assert not any(finding.serious for finding in report.findings)
    assert report.naive_forecasts[1].name == 'the same "hr" a week ago'
