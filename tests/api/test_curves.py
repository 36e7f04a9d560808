"""The states, forecasts and views of training logs."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import baho
from baho.cli.app import main

EPOCHS = np.arange(1, 61)
FALLING = 0.3 + EPOCHS**-0.5
SETTLED = 0.4 + np.exp(-EPOCHS / 3)
TURNING = SETTLED + 0.01 * EPOCHS


def log(train, validation, noise=0.003, seed=0, **others):
    jitter = np.random.default_rng(seed).normal(0, noise, (2, len(train)))
    return pd.DataFrame({"loss": train + jitter[0], "val_loss": validation + jitter[1], **others})


def blown(losses, value):
    return np.where(EPOCHS > 50, value, losses)


def exit_code(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["curves", *map(str, arguments)])
    return ended.value.code


@pytest.mark.parametrize(
    ("state", "train", "validation"),
    [
        ("improving", FALLING - 0.1, FALLING),
        ("plateau", SETTLED - 0.1, SETTLED),
        ("overfitting", FALLING, TURNING),
        ("overfitting", FALLING, 0.5 + 0.01 * EPOCHS),
        ("diverged", blown(FALLING, np.nan), blown(FALLING, np.nan)),
        ("diverged", FALLING, blown(FALLING, np.inf)),
        ("diverged", blown(FALLING, 5.0), blown(FALLING, 5.0)),
        ("diverged", 1.1**EPOCHS, 1.1**EPOCHS),
        ("diverged", -(EPOCHS**3.0), -(EPOCHS**3.0)),
        ("diverged", np.full(60, np.nan), np.full(60, np.nan)),
        ("not_learning", np.full(60, 0.69), np.full(60, 0.69)),
        ("inconclusive", FALLING[:3], FALLING[:3]),
    ],
)
@pytest.mark.parametrize("unit", [1, 1000])
def test_each_state_is_told_in_any_unit_and_shown_in_every_view(state, train, validation, unit, tmp_path):
    report = baho.curves(log(train, validation) * unit)
    assert report.training.state == state
    assert report.training.advice
    word = state.replace("_", " ").capitalize()
    assert word in repr(report) and word in report.to_markdown() and (unit > 1 or word in report.to_html())
    report.save(tmp_path / "report.json")
    assert baho.load(tmp_path / "report.json") == report


def test_a_run_that_never_moves_is_not_learning():
    assert baho.curves({"loss": [0.7] * 20, "val_loss": [0.7] * 20}).training.state == "not_learning"


@pytest.mark.parametrize("length", [10, 40, 400])
def test_noise_alone_is_seldom_taken_for_a_trend(length):
    flat = np.ones(length)
    states = [baho.curves(log(flat, flat, 0.05, seed)).training.state for seed in range(100)]
    assert states.count("not_learning") >= 80
    assert sum(map(states.count, ("improving", "overfitting", "diverged"))) <= 10


def test_a_gain_from_a_fall_in_the_learning_rate_is_not_expected_again():
    dropped = SETTLED - 0.15 * (EPOCHS > 35)
    training = baho.curves(log(dropped - 0.1, dropped, lr=np.where(EPOCHS > 35, 0.001, 0.1))).training
    assert training.state == "plateau"
    assert training.best_score - training.forecast[1].score.value < 0.03
    assert "1% of its peak" in training.forecast[1].score.warning


def test_a_spent_schedule_may_gain_nothing_and_its_advice_is_untested():
    straight = 2 - EPOCHS / 60
    steady, spent = (baho.curves(log(straight, straight, lr=lr)).training for lr in (0.1, 0.1 - EPOCHS / 610))
    assert steady.forecast[1].score.high < steady.best_score == spent.forecast[1].score.high
    assert [each.is_tested for each in (*steady.advice, *spent.advice)] == [True, False]


def test_the_forecast_covers_a_power_law_and_the_goal_agrees_with_it():
    training = baho.curves(log(FALLING, FALLING, 0)).training
    assert [point.step for point in training.forecast] == [90, 120, 240]
    for point in training.forecast:
        assert point.score.low <= 0.3 + point.step**-0.5 <= point.score.high
    near, met, far = (
        baho.curves(log(FALLING, FALLING, 0), goal=goal).goal for goal in (training.forecast[1].score.value, 0.8, 0.0)
    )
    assert near.fewest_steps < near.steps == pytest.approx(120, abs=2)
    assert (met.steps, far.steps) == (4, None)


def test_a_reference_splits_the_shortfall_and_steers_the_advice():
    near, far = (baho.curves(log(SETTLED - 0.1, SETTLED, 0), reference=score) for score in (0.28, 0.05))
    assert (near.shortfall.bias, near.shortfall.variance) == pytest.approx((0.02, 0.1), abs=1e-6)
    assert (far.shortfall.bias, far.shortfall.variance) == pytest.approx((0.25, 0.1), abs=1e-6)
    assert "Untested: Regularize" in repr(near) and "larger model" in repr(far)


def test_figures_of_different_measures_are_never_compared():
    report = baho.curves({"train_nll_loss": FALLING, "val_rmse_loss": SETTLED}, reference=0.1)
    assert report.training.train_column is None and report.shortfall is None
    assert {point.train for point in report.training.history} == {None}


def test_loss_and_accuracy_may_disagree_and_either_can_be_followed():
    both = log(FALLING, TURNING, val_acc=100 - 40 * FALLING)
    assert "disagree" in baho.curves(both).notes[0]
    assert not baho.curves(log(FALLING, FALLING, val_acc=100 - 40 * FALLING)).notes
    training = baho.curves(both, metric="accuracy").training
    assert (training.state, training.metric, training.best_step) == ("improving", "val_acc", 60)
    assert training.best_score < training.forecast[2].score.value < training.forecast[2].score.high <= 100


def test_a_log_without_validation_figures_gets_no_forecast():
    report = baho.curves(SimpleNamespace(history={"loss": list(FALLING)}), goal=0.1)
    assert (report.training.state, report.training.best_score, report.training.forecast) == ("inconclusive", None, ())
    assert "no validation figures" in report.to_html()


def test_several_logs_are_ranked_and_a_lead_within_noise_is_called_that():
    logs = {"worse": log(SETTLED, SETTLED + 0.1), "one": log(SETTLED, SETTLED), "$<b>": log(SETTLED, SETTLED, seed=1)}
    report = baho.curves(logs)
    assert [run.is_within_noise for run in report.trainings] == [None, True, False]
    assert report.to_frame("trainings").name.iloc[-1] == "worse" and report.training == report.trainings[0]
    assert "None is clear" in repr(report) and "$<b>" not in report.to_html()
    assert len(baho.plot(report, "trainings", Figure().add_subplot()).lines) == 3
    assert len(report.to_frame("history")) == 60 and len(report.to_frame("forecast")) == 3


def test_a_long_log_keeps_its_best_point_in_a_short_history():
    steps = np.arange(1, 200_001)
    frame = log(steps**-0.2, steps**-0.2, 0.01)
    training = baho.curves(frame).training
    assert len(training.history) <= 2001
    assert min(point.validation for point in training.history) == training.best_score == frame.val_loss.min()


@pytest.mark.parametrize(
    ("given_log", "options", "message"),
    [
        ({}, {}, "no column of numbers"),
        ({"loss": [], "val_loss": []}, {}, "no column of numbers"),
        ({"loss": ["high", "low"]}, {}, "no column of numbers"),
        ({"a": [1, 2], "b": [2, 1]}, {}, "--validation-column"),
        ({"loss": [1, 2, 3], "val_loss": [1, 2]}, {}, "lists of one length"),
        ({"loss": [1, 2]}, {"metric": "auc"}, 'no figures for the metric "auc"'),
        ({"loss": [1, 2]}, {"goal": float("nan")}, "a finite number"),
        ({"a": {"val_loss": [1, 2]}, "b": {"val_auc": [1, 2]}}, {}, "cannot be ranked together"),
        ([0.5, 0.4], {}, "is no training log"),
        (7, {}, "is no training log"),
    ],
)
def test_bad_input_is_named(given_log, options, message):
    with pytest.raises(baho.InputError, match=message):
        baho.curves(given_log, **options)


FIGURES = st.one_of(st.floats(-1e30, 1e30, width=64), st.sampled_from([np.nan, np.inf, 0.0, 1.0, 1e300]))


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(st.integers(0, 12), FIGURES, FIGURES, FIGURES), min_size=1, max_size=14))
def test_any_figures_give_a_report_that_can_be_shown(rows):
    report = baho.curves(pd.DataFrame(rows, columns=["epoch", "loss", "val_loss", "val_acc"]), goal=0, reference=0)
    assert "Verdict" in repr(report)
    for score in (point.score for point in report.training.forecast if point.score.value is not None):
        assert score.low <= score.value <= score.high <= report.training.best_score


def test_the_command_gates_on_every_log(tmp_path, capsys):
    first, second = tmp_path / "settled.csv", tmp_path / "turning.csv"
    log(SETTLED, SETTLED).to_csv(first, index=False)
    log(FALLING, TURNING).to_csv(second, index=False)
    assert exit_code(first, "--require", "training==plateau", "--require", "best_score<0.41") == 0
    assert exit_code(first, second, "--require", "best_score<0.41") == 1
    assert exit_code(first, second, "--require", "training!=overfitting", "--json", tmp_path / "r.json") == 1
    assert "the state of turning.csv is overfitting" in capsys.readouterr().err
    assert baho.load(tmp_path / "r.json").run.command.startswith(f"baho curves {first} {second}")
    assert exit_code(first, "--require", "training==flat") == exit_code(first, "--json", first) == 2


def test_the_command_imports_nothing_slow(tmp_path):
    log(SETTLED, SETTLED).to_csv(tmp_path / "log.csv")
    command = [sys.executable, "-X", "importtime", "-m", "baho", "curves", tmp_path / "log.csv"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "pandas" in imports and not any(f" {name}" in imports for name in ("sklearn", "scipy", "matplotlib"))


def boosters():
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import GradientBoostingClassifier
    from xgboost import XGBClassifier

    return [
        GradientBoostingClassifier(n_estimators=20, learning_rate=0.8),
        LGBMClassifier(n_estimators=30, learning_rate=0.5),
        XGBClassifier(n_estimators=30, learning_rate=0.8),
        CatBoostClassifier(iterations=30, learning_rate=0.8, depth=4),
    ]


def noisy_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    return X, np.where(X[:, 0] + rng.normal(size=300) > 0, "b", "a")


@pytest.mark.parametrize("place", range(4))
def test_diagnose_shows_a_boosters_rounds_from_the_fits_that_it_has(place, monkeypatch):
    model, fits = boosters()[place], []
    fit = type(model).fit
    monkeypatch.setattr(type(model), "fit", lambda self, X, y: fits.append(len(y)) or fit(self, X, y))
    report = baho.diagnose(model, *noisy_table(), remedies=(), cv=3, n_jobs=1)
    training, count = report.training, len(fits)
    assert training.state == "overfitting" and training.best_step < 10
    assert training.history[-1].validation == pytest.approx(report.metrics["log_loss"].value, rel=1e-3)
    assert baho.plot(report, "training", Figure().add_subplot()).get_xlabel() == "round"
    monkeypatch.setattr(
        "baho.learners.estimators.adapter.EstimatorLearner.lacks", lambda self, needs: "history" in needs
    )
    assert baho.diagnose(model, *noisy_table(), remedies=(), cv=3, n_jobs=1).training is None
    assert len(fits) == 2 * count


def test_a_pipeline_that_stops_early_is_not_told_to_train_on_and_its_history_is_cached(tmp_path):
    from lightgbm import LGBMRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X, _ = noisy_table()
    y = X[:, 0] + np.random.default_rng(1).normal(size=300)
    model = make_pipeline(StandardScaler(), LGBMRegressor(early_stopping_round=2, objective="l1"))
    first, again = (baho.diagnose(model, 50 * X, y, remedies=(), cv=3, n_jobs=1, cache=tmp_path) for _ in range(2))
    assert first.training == again.training and first.training.state == "plateau"
    assert first.training.history[-1].validation == pytest.approx(first.metrics["mae"].value)
