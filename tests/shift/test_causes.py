"""Several causes of one drop, the classes' shares, and copies that are like the model."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from advice_code import run_code
from catboost import CatBoostRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss, f1_score, mean_squared_error
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import baho
from baho.cli.requirements import parse_requirement

ROWS = 600


def audit(model, X, y=None, *, train, **options):
    return baho.audit(model, X, y, train=train, n_jobs=1, **options)


def numbers(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return X, (X["a"] + 2 * X["b"] + rng.normal(size=rows)).to_numpy()


def classes(seed, shares, labels=("no", "yes"), rows=ROWS):
    rng = np.random.default_rng(seed)
    codes = rng.choice(len(shares), rows, p=shares)
    X = pd.DataFrame(rng.normal(size=(rows, 3)) + 1.4 * np.eye(4)[codes, :3], columns=["a", "b", "c"])
    return X, np.array(labels)[codes]


@pytest.fixture(scope="module")
def line():
    return LinearRegression().fit(*numbers(0))


@pytest.fixture(scope="module")
def two_causes(line):
    X, y = numbers(1)
    return audit(line, X.assign(a=0.0), y + np.sqrt(5) * X["c"], train=numbers(0), metric="mse")


def test_two_causes_are_both_named_with_what_each_costs(two_causes, tmp_path):
    shift = two_causes.shift
    assert [(cause.kind, cause.cost.value) for cause in shift.causes] == [
        ("relation", pytest.approx(5, rel=0.2)),
        ("broken_column", pytest.approx(1, rel=0.2)),
    ]
    assert (shift.kind, shift.columns) == ("relation", ("c", "a"))
    assert sum(cause.cost.value for cause in shift.causes) == pytest.approx(shift.mismatch.value, rel=0.02)
    for view in (repr(two_causes), two_causes.to_markdown(), two_causes.to_html()):
        assert "changed relation" in view.lower() and "broken column" in view.lower()
    two_causes.save(tmp_path / "audit.json")
    assert baho.load(tmp_path / "audit.json") == two_causes


def test_a_rule_against_a_cause_fails_though_another_costs_more(two_causes):
    rules = (parse_requirement(f"shift!={kind}", "mse", True) for kind in ("broken_column", "population"))
    assert [next(rule.rulings(two_causes)).is_met for rule in rules] == [False, True]


def test_importances_are_those_of_the_new_rows_and_say_so(two_causes):
    assert {each.columns: each.drop.value for each in two_causes.importance}["a",] == 0
    assert "leans on in the new rows" in two_causes.to_html()


def test_the_code_for_retraining_runs_and_leaves_the_model_alone(line, two_causes):
    (X, y), (old, labels) = numbers(1), numbers(0)
    code = next(advice.code for advice in two_causes.advice if advice.remedy == "retrain")
    model = run_code(code, model=line, X=X, y=y + 2 * X["c"], X_train=old, y_train=labels)["model"]
    assert model.coef_[2] > 0.8 > line.coef_[2]


def test_a_rule_that_has_changed_shows_behind_a_far_larger_change_of_units(line):
    X, y = numbers(1)
    shift = audit(line, X.assign(a=X["a"] * 100), y + X["c"], train=numbers(0)).shift
    assert [cause.kind for cause in shift.causes] == ["broken_column", "relation"]


@pytest.mark.parametrize(("wild_rows", "kind"), [(1, "none"), (8, "relation")])
def test_one_wild_error_shows_no_changed_rule(line, wild_rows, kind):
    X, y = numbers(1)
    assert audit(line, X, y + 30 * (np.arange(ROWS) < wild_rows), train=numbers(0)).shift.kind == kind


@pytest.mark.parametrize(("are_real", "kind"), [(True, "population"), (False, "broken_column")])
def test_the_target_tells_rows_of_one_category_from_a_stuck_column(are_real, kind):
    def orders(seed, express_share):
        (X, y), rng = numbers(seed), np.random.default_rng([seed, 1])
        is_express = rng.random(ROWS) < express_share
        return X.assign(express=1 * is_express), y + is_express * rng.normal(4, 3, ROWS)

    train, (X, y) = orders(0, 0.2), orders(1, 1.0 if are_real else 0.2)
    assert audit(LinearRegression().fit(*train), X.assign(express=1), y, train=train).shift.kind == kind


def test_a_changed_rule_is_found_under_uneven_weights(line):
    (old, labels), (X, y) = numbers(0), numbers(1)
    weights = np.random.default_rng(2).lognormal(0, 1.5, (2, ROWS))
    train = old.assign(weight=weights[0]), labels
    shift = audit(line, X.assign(weight=weights[1]), y + 0.6 * X["c"], train=train, weights="weight").shift
    assert (shift.kind, shift.columns) == ("relation", ("c",))


@pytest.mark.parametrize(
    ("learner", "has_labels"), [(LogisticRegression, True), (LogisticRegression, False), (LinearSVC, False)]
)
def test_other_class_shares_come_with_both_shares_and_a_threshold(learner, has_labels):
    train, (X, y) = classes(0, [0.5, 0.5]), classes(1, [0.9, 0.1])
    model = learner().fit(*train)
    report = audit(model, X, y if has_labels else None, train=train, metric="f1")
    shift, actual = report.shift, f1_score(y, model.predict(X), pos_label="yes")
    assert [cause.kind for cause in shift.causes] == ["class_share"]
    assert (shift.shares[1].old, shift.shares[1].new) == pytest.approx((0.5, 0.1), abs=0.05)
    assert shift.expected.low < actual < shift.expected.high < report.scores.validation.low
    advice = next(each for each in report.advice if each.remedy == "threshold")
    assert f"threshold of {shift.threshold}" in shift.message
    after = f1_score(y, run_code(advice.code, model=model, X=X)["predictions"], pos_label="yes")
    assert after > actual + 0.03
    assert advice.after == (pytest.approx(after) if has_labels else None)


def test_class_shares_are_told_from_a_broken_column_beside_them_and_the_probabilities_are_adjusted():
    train, (X, y) = classes(0, [0.5, 0.5]), classes(1, [0.1, 0.9])
    model = LogisticRegression().fit(*train)
    report = audit(model, X.assign(a=X["a"] * 100), y, train=train, metric="brier", positive="no")
    assert [cause.kind for cause in report.shift.causes] == ["broken_column", "class_share"]
    advice = next(each for each in report.advice if each.remedy == "adjust_probabilities")
    proba = run_code(report.advice[0].code + advice.code, model=model, X=X.assign(a=X["a"] * 100))["proba"]
    assert advice.outcome == "helps"
    assert brier_score_loss(y == "yes", proba[:, 1]) == pytest.approx(advice.after)


def test_rows_that_have_moved_towards_one_class_are_not_taken_for_other_shares():
    def rows(seed, centre):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1000, 2)) + centre
        return X, (X @ [2, 1] + rng.logistic(size=1000) > 0).astype(int)

    train, (X, y) = rows(0, 0), rows(1, [-0.7, -0.35])
    model = LogisticRegression().fit(*train)
    shift = audit(model, X, train=train, metric="f1").shift
    assert shift.shares == ()
    assert shift.expected.value == pytest.approx(f1_score(y, model.predict(X)), abs=0.1)


def test_more_positives_among_the_same_rows_are_another_rule():
    train, (X, y) = classes(0, [0.85, 0.15]), classes(1, [0.85, 0.15])
    y = np.where(np.random.default_rng(2).random(ROWS) < 0.3, "yes", y)
    assert audit(LogisticRegression().fit(*train), X, y, train=train).shift.kind == "relation"


@pytest.mark.parametrize(("count", "kind"), [(1, "none"), (50, "class_share")])
def test_a_new_class_is_scored_and_named(count, kind):
    train, (X, y) = classes(0, [1 / 3] * 3, list("xyz")), classes(1, [1 / 3] * 3, list("xyz"), rows=200)
    model = LogisticRegression().fit(*train)
    y[:count] = "w"
    report = audit(model, X, y, train=train, metric="accuracy")
    assert report.scores.test.value == pytest.approx((model.predict(X) == y).mean())
    assert report.shift.kind == kind
    assert any('never trained on "w"' in note for note in report.notes)


def few_values(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 30, (ROWS, 1)) + rng.integers(0, 3, (ROWS, 5))).add_prefix("x")
    return X, X["x0"] + rng.normal(size=ROWS)


def test_twins_by_chance_are_scored():
    train, (X, y) = few_values(0), few_values(1)
    model = LinearRegression().fit(*train)
    assert len(X.merge(train[0].drop_duplicates())) > 30
    assert audit(model, X, y, train=train).rows == ROWS


def test_a_row_with_another_key_is_no_training_row(line):
    X, y = numbers(0)
    keys = np.arange(ROWS)
    report = audit(line, X.assign(id=keys + 1000 * (keys >= 50)), y, train=(X.assign(id=keys), y), key="id")
    assert report.rows == ROWS - 50


def test_copies_stop_at_the_round_at_which_a_callback_stopped_the_model():
    train, (X, y) = numbers(0, 400), numbers(1)
    stopping = {
        "eval_X": numbers(2)[0],
        "eval_y": numbers(2)[1],
        "callbacks": [lightgbm.early_stopping(5, verbose=False)],
    }
    model = lightgbm.LGBMRegressor(n_estimators=2000, min_child_samples=10, num_leaves=6, verbose=-1, n_jobs=1)
    model.fit(*train, **stopping)
    usual = mean_squared_error(y, model.predict(X))
    report = audit(model, X, y + 0.7 * X["c"], train=train, metric="mse")
    assert report.scores.validation.value == pytest.approx(usual, rel=0.2)
    assert report.shift.kind == "relation"


@pytest.mark.parametrize(
    ("model", "argument"),
    [
        (
            CatBoostRegressor(20, 0.4, 2, verbose=0, allow_writing_files=False, one_hot_max_size=50, thread_count=1),
            "cat_features",
        ),
        (
            lightgbm.LGBMRegressor(
                n_estimators=10, num_leaves=3, learning_rate=0.5, min_data_per_group=5, verbose=-1, n_jobs=1
            ),
            "categorical_feature",
        ),
    ],
    ids=["CatBoost", "LightGBM"],
)
def test_copies_know_the_categories_that_fit_was_told_of(model, argument):
    def shops(seed):
        X, _ = numbers(seed)
        shop = np.random.default_rng(seed).integers(0, 20, ROWS)
        return X[["a"]].assign(shop=shop), 5.0 * (shop % 2) + X["c"]

    train, (X, y) = shops(0), shops(1)
    report = audit(model.fit(*train, **{argument: ["shop"]}), X, y, train=train, metric="mse")
    assert report.scores.validation.value == pytest.approx(report.scores.test.value, rel=0.25)


def test_a_model_that_its_copies_are_unlike_is_judged_without_them():
    train, (X, y) = numbers(0), numbers(1)
    model = DecisionTreeRegressor(max_depth=4).fit(*train).set_params(max_depth=None)
    report = audit(model, X, y + X["c"], train=train)
    assert report.shift.kind == "relation"
    assert report.scores.validation.value is None
    assert "was not fitted as its copies are" in report.shift.message


@pytest.mark.parametrize("is_near", [True, False])
def test_a_function_gets_an_expected_score_only_from_a_model_that_predicts_like_it(is_near):
    def predict(X):
        return X["a"] + 2 * X["b"] + (0 if is_near else 3 * np.sin(40 * X["c"]))

    X, y = numbers(1)
    X = X.assign(a=0.0)
    shift = audit(predict, X, train=numbers(0), metric="mse").shift
    assert (shift.kind, shift.columns) == ("broken_column", ("a",))
    if is_near:
        assert 1.5 < shift.expected.low < mean_squared_error(y, predict(X)) < shift.expected.high < 2.6
    else:
        assert shift.expected.value is None
