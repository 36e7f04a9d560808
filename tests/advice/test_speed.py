"""What saves fits must change no answer. The time itself is measured in benchmarks/."""

import time
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.datasets import make_regression
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import baho
from baho.advice.halving import Experiment
from baho.advice.remedies.regularization import MORE_REGULARIZATION
from baho.advice.remedies.remedy import Candidate
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run
from baho.resampling.validation import resolve_model
from baho.views.live import Display

X = np.random.default_rng(0).normal(size=(500, 3))
Y = X[:, 0] ** 2 + X[:, 1] + np.random.default_rng(1).normal(0, 0.5, 500)
SEEN = Counter()


class CountedScaler(StandardScaler):
    def fit(self, X, y=None):
        SEEN[X.tobytes()] += 1
        return super().fit(X, y)


class SlowRidge(Ridge):
    def fit(self, X, y):
        time.sleep(0.4)
        return super().fit(X, y)


class Endless(Ridge):
    def fit(self, X, y):
        while True:
            time.sleep(0.01)


def test_each_fold_is_prepared_once():
    remedies = ["more_regularization", "less_regularization", "polynomial_features", "fewer_features"]
    baho.diagnose(make_pipeline(CountedScaler(), Ridge()), X, Y, remedies=remedies, n_jobs=1)
    assert sorted(SEEN.values())[-2] == 1  # one fold's rows also serve as the sample that remedies look at


def test_beside_a_lone_fold_a_second_worker_fits_the_learning_curve():
    def run(n_jobs):
        stages, split = set(), np.resize(["train", "train", "validation", "test"], len(Y))
        with parallel_config("threading"):
            options = {"split": split, "n_jobs": n_jobs, "progress": lambda stage, *_: stages.add(stage)}
            return baho.diagnose(Ridge(), X, Y, remedies=["more_data"], **options).learning_curve, stages

    (alone, stages), (shared, fewer) = run(1), run(2)
    assert shared == alone and len(alone) > 3
    assert stages - fewer == {"learning curve"}


def test_what_helps_was_fitted_with_all_its_trees():
    forest = RandomForestRegressor(40, max_depth=2, random_state=0)
    hopeless = baho.Remedy("stumps", lambda context: [context.with_settings({"max_depth": 1})])
    report = baho.diagnose(forest, X, Y, remedies=["less_regularization", hopeless], n_jobs=1)
    helps, screened = report.advice
    assert (helps.outcome, screened.outcome) == ("helps", "hurts")
    assert "only screened" in screened.reason
    compared = baho.compare({"a": forest, "b": baho.apply(helps, forest)}, X, Y, n_jobs=1).comparison[0]
    assert helps.after == pytest.approx(compared.score.value, rel=0.05)


@pytest.mark.parametrize(("rows", "fits"), [(1_000, 2), (300, 4)])
def test_a_change_that_cannot_help_gets_half_of_the_folds_if_those_hold_enough_rows(rows, fits):
    SEEN.clear()
    X, y = make_regression(rows, 3, noise=20, random_state=0)
    stiff = make_pipeline(CountedScaler(), Ridge(1e6))
    remedy = baho.Remedy("stiff", lambda context: [context.with_model("stiff", stiff)])
    (advice,) = baho.diagnose(Ridge(), X, y, remedies=[remedy], n_jobs=1).advice
    assert (advice.outcome, SEEN.total()) == ("hurts", fits)
    assert ("only screened" in (advice.reason or "")) == (fits < 4)


def test_a_search_that_stopped_early_has_a_wider_interval():
    resampling, _ = hold_out([Ridge()], X, Y, Run({"n_jobs": 1}))
    before, after = resampling.resample([resolve_model(resampling, Ridge(alpha)) for alpha in (1, 1e6)])
    confirmed = Experiment(MORE_REGULARIZATION, Candidate(after.model), before, after)
    full, early = (each.gain(resampling.metric) for each in (confirmed, replace(confirmed, is_confirmed=False)))
    assert early.value == full.value
    # With 5% in all over three looks, each is one-sided at 1.99 standard errors, and not at 1.645.
    assert early.error / full.error == pytest.approx(1.99 / 1.645, abs=0.02)


@pytest.mark.parametrize(("options", "fits_a_size"), [({}, 2), ({"cv": KFold(4)}, 4)])
def test_one_fit_of_an_ensemble_serves_two_of_our_folds_on_the_learning_curve(options, fits_a_size):
    totals, forest = {}, RandomForestRegressor(30, max_depth=2, random_state=0)
    options = options | {"n_jobs": 1, "progress": lambda stage, _, total: totals.update({stage: total})}
    *samples, _ = baho.diagnose(forest, X, Y, remedies=["more_data"], **options).learning_curve
    assert totals["learning curve"] == fits_a_size * len(samples) > 0


def test_a_watcher_sees_the_score_then_the_checks_then_the_advice_and_changes_nothing():
    drafts = []

    class Watcher(Display):
        def show(self, draft, seconds_left):
            super().show(draft, seconds_left)
            drafts.append(
                (bool(draft.checks), bool(draft.verdict), len(draft.advice), "\n".join(map(str, self.lines())))
            )

    options = {"remedies": ["other_model", "polynomial_features"], "n_jobs": 1}
    assert baho.diagnose("linear", X, Y, progress=Watcher(), **options) == baho.diagnose("linear", X, Y, **options)
    assert [draft[:3] for draft in drafts] == [(False, False, 0), (True, False, 0), (True, True, 2), (True, True, 3)]
    assert "Score" in drafts[0][3] and "not checked yet" in drafts[0][3]


def test_a_budget_cuts_the_folds_of_a_slow_model():
    report = baho.diagnose(SlowRidge(), X, Y, budget=1, n_jobs=1)
    assert report.split.folds * report.split.repeats < 8
    assert any("budget paid for" in note for note in report.notes)


def test_a_budget_stops_a_fit_that_would_not_end():
    endless = baho.Remedy("endless", lambda context: [context.with_model("endless", Endless())])
    report = baho.diagnose(Ridge(), X, Y, budget=3, n_jobs=1, remedies=[endless])
    assert (report.advice[0].outcome, report.partial) == ("not_tried", False)
