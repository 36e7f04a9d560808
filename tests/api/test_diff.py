from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import baho

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version1"


def scored(rows, noise, seed, **options):
    truth = np.random.default_rng(0).normal(size=rows)
    shared = np.random.default_rng(1).normal(size=rows)
    return baho.score(truth, truth + shared + noise * np.random.default_rng(seed).normal(size=rows), **options)


def test_pairing_shows_a_loss_that_the_two_intervals_hide():
    old, new = scored(2_000, 0, 2), scored(2_000, 0.25, 3)
    assert new.scores.validation.low < old.scores.validation.high
    (found,) = baho.diff(old, new).comparison
    assert found.outcome == "hurts"
    assert found.gain.value == pytest.approx(old.scores.validation.value - new.scores.validation.value)


def test_equally_good_runs_are_seldom_told_apart():
    outcomes = [
        baho.diff(scored(300, 0.5, 2 * n + 2), scored(300, 0.5, 2 * n + 3)).comparison[0].outcome for n in range(200)
    ]
    assert outcomes.count("unclear") >= 186


def test_many_rows_are_kept_compactly_and_still_give_the_right_interval():
    old, new = scored(200_000, 0.3, 2, metric="mse"), scored(200_000, 0.3, 3, metric="mse")
    assert len(old.to_json()) < 200_000
    gain = baho.diff(old, new).comparison[0].gain
    assert gain.high - gain.value == pytest.approx(1.96 * np.sqrt((8 * 0.09 + 4 * 0.09**2) / 200_000), rel=0.1)


def test_keys_pair_the_rows_that_both_have_in_any_order():
    rng = np.random.default_rng(0)
    truth, error = rng.normal(size=(2, 900))
    error[600:] *= 5  # the added rows are harder, which is no fault of the model
    old = baho.score(truth[:600], (truth + error)[:600], key=np.arange(600), metric="mse")
    new = baho.score(truth[::-1], (truth + error)[::-1], key=np.arange(900)[::-1], metric="mse")
    assert baho.diff(old, new).comparison[0].gain.value == pytest.approx(0, abs=0.01)


def test_a_dropped_column_and_a_setting_are_listed(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=list("abc"))
    options = {"remedies": (), "n_jobs": 1}
    old = baho.diagnose(DecisionTreeRegressor(max_depth=4), X, X["a"] + X["b"] ** 2, **options)
    new = baho.diagnose(DecisionTreeRegressor(max_depth=3), X, X["a"] + X["b"] ** 2, drop=["b"], **options)
    new.without_rows().save(tmp_path / "new.json")
    report = baho.diff(old, tmp_path / "new.json")
    assert (report.comparison[0].outcome, report.comparison[0].gain.method) == ("hurts", "paired by row")
    assert {('column "b"', "number", ""), ("max_depth", "4", "3")} <= {(c.name, c.old, c.new) for c in report.changes}
    assert baho.diff(old, old).comparison[0].gain == baho.Estimate(0, 0, 0, "exact")


def test_a_report_of_version_1_is_unpaired():
    report = baho.diff(VERSION_1 / "diagnose.json", VERSION_1 / "score.json")
    assert report.comparison[0].gain.method == "unpaired"
    assert "unpaired" in report.notes[0]


def test_another_metric_or_target_is_refused():
    with pytest.raises(baho.InputError, match='metric "rmse", and the new one "mae"'):
        baho.diff(scored(50, 0, 2), scored(50, 0, 2, metric="mae"))
    with pytest.raises(baho.InputError, match='target "a"'):
        baho.diff(*(baho.score(pd.Series([1.5, 2, 4], name=name), [1, 2, 3]) for name in "ab"))


def test_a_coverage_is_better_the_nearer_it_is_to_its_level():
    truth = np.random.default_rng(0).normal(size=2_000)
    narrow, right, near, wide = (
        baho.score(truth, lower=np.full(2_000, -end), upper=np.full(2_000, end), metric="coverage@0.8")
        for end in (0.6, 1.3, 1.4, 4)
    )
    outcomes = [baho.diff(*pair).comparison[0].outcome for pair in [(near, wide), (wide, near), (narrow, near)]]
    assert outcomes == ["hurts", "helps", "helps"]
    assert baho.diff(right, narrow).comparison[0].outcome == "hurts"
