import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from baho.checks.catalogue import built_in
from baho.checks.context import CheckContext
from baho.checks.runner import run_checks
from baho.checks.table import grouped_rows
from baho.comparison.experiments import score
from baho.fitting.holdout import hold_out
from baho.fitting.problem import open_lab
from baho.fitting.validation import resolve_model, validate
from baho.reading import read_table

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


def run(X, y, model="linear", only=None, **options):
    problem, _ = hold_out([model], X, y, options)
    with open_lab(problem, {"n_jobs": 1, **options}) as lab:
        trial = validate(lab, resolve_model(lab, model), problem.metric)
        checks = [check for check in built_in("table") + built_in("model") if not only or check.code in only]
        checked = run_checks(checks, CheckContext(lab, trial, problem.metric))
    return {each.code: each for each in checked.findings}, {each.code: each for each in checked.results}, trial, problem


def check(*given, **keywords):
    findings, results, *_ = run(*given, **keywords)
    assert not [result for result in results.values() if result.status == "crashed"]
    return findings


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer", "diabetes"])
def test_easy_and_clean_tables_raise_nothing(name):
    assert not check(*getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True))


def test_a_tables_only_real_features_are_no_leak(X):
    steps = np.arange(100)
    assert not check(steps[:, None], 2.0 * steps)
    assert not check(X, 2 * X["a"])
    assert not check(X, X["a"] > 0)
    assert not check(X, 2 * X["a"] + 3 * X["b"])


@pytest.mark.parametrize(
    "leaking",
    [
        lambda y, rng: y.map({0: "kept", 1: "left"}),
        lambda y, rng: y + rng.normal(0, 0.1, ROWS),
        lambda y, rng: y * rng.lognormal(size=ROWS),
        lambda y, rng: y ^ (rng.random(ROWS) < 0.02),
        lambda y, rng: np.where(y, rng.normal(size=ROWS), np.nan),
        lambda y, rng: np.where(y & (rng.random(ROWS) < 0.5), 1.0, np.nan),
    ],
)
def test_a_leak_of_the_class_is_named(X, label, rng, leaking):
    found = check(X.assign(after=leaking(label, rng)), label)
    assert (list(found), found["leak"].columns) == (["leak"], ("after",))
    assert found["leak"].evidence["score"] > found["leak"].evidence["score_without"]


def test_several_leaks_go_together_and_the_score_without_them_is_true(X, amount, rng):
    part = rng.normal(size=ROWS)
    X = X.assign(cubed=amount**3, copy=amount, gross=amount + part, tax=part)
    found = check(X, amount)["leak"]
    assert found.serious and set(found.columns) == {"cubed", "copy", "gross", "tax"}
    assert '"gross" − "tax"' in found.message
    *_, trial, problem = run(X, amount, drop=list(found.columns))
    assert found.evidence["score_without"] == pytest.approx(score(trial, problem.metric))


def test_a_copy_of_the_target_is_named_even_in_an_easy_array():
    X, y = datasets.load_wine(return_X_y=True)
    assert check(np.column_stack([y, X]), y, LogisticRegression(max_iter=9), only=["leak"])["leak"].columns == ("x0",)


def test_a_pipeline_that_needs_the_leak_still_gets_the_finding(X, amount):
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "copy"])), LinearRegression())
    assert check(X.assign(copy=amount), amount, model)["leak"].columns == ("copy",)


def test_sorting_by_the_target_matters_only_through_an_identifier(X, label):
    X = X.assign(y=label).sort_values("y")
    assert not check(X, "y")
    found = check(X.assign(number=np.arange(ROWS)), "y")
    assert list(found) == ["id_column"]
    assert found["id_column"].serious and found["id_column"].evidence["score_without"] < 0.85


def test_a_harmless_identifier_is_mild_and_a_price_is_none(X, label, rng):
    X = X.assign(ref=[f"r{n}" for n in range(ROWS)], price=rng.choice(10**7, ROWS, replace=False))
    found = check(X, label)["id_column"]
    assert (found.columns, found.serious) == (("ref",), False)


def test_copies_are_counted_and_their_flattery_measured(X, label):
    X, y = pd.concat([X, X], ignore_index=True), np.concatenate([label, label ^ (np.arange(ROWS) < 60)])
    findings, _, trial, _ = run(X, y, KNeighborsClassifier(1))
    found = findings["duplicates"]
    assert found.evidence["copies"] == len(trial.data) / 2
    assert found.evidence["disagreeing"] == (trial.data.rows < 60).sum()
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


def test_few_rows_or_few_of_a_class(X, label):
    assert check(X[:25], label[:25])["too_few_rows"].serious
    assert check(X, np.arange(ROWS) < 8)["too_few_rows"].evidence["rarest_class_rows"] < 8


def test_easier_validation_rows(X, amount):
    validating = np.arange(ROWS) >= 400
    sides = np.where(validating, "validation", "train")
    assert not check(X, amount, split=sides)
    easier = np.where(validating, X["a"] + 0.5 * X["b"], amount)
    assert list(check(X, easier, split=sides)) == ["validation_above_train"]


def test_an_early_stop_is_tried_with_more_iterations(X, label):
    found = check(X.assign(d=X["d"] * 1000), label, LogisticRegression(max_iter=1))["not_converged"]
    assert found.serious and found.evidence["score_with_more"] > found.evidence["score"] + 0.1


def test_a_check_that_lacks_time_has_not_passed(X, amount):
    assert (
        run(X.assign(when=pd.date_range("2024", periods=ROWS)), amount, budget=1e-6)[1]["time_order"].status
        == "skipped"
    )


def test_a_bug_in_one_of_bahos_checks_is_not_caught(X, amount, monkeypatch):
    monkeypatch.setattr(grouped_rows, "_could_group", None)
    with pytest.raises(TypeError):
        run(X, amount)


@pytest.mark.parametrize(
    ("file", "target", "code", "columns"),
    [
        ("titanic3.csv", "survived", "leak", ("boat", "body")),
        ("bike_hour.csv.gz", "cnt", "leak", ("casual", "registered")),
        ("parkinsons_updrs.csv.gz", "total_UPDRS", "grouped_rows", ("subject#",)),
        ("sms_spam.csv", "label", "duplicates", ()),
    ],
)
def test_known_defects_of_real_tables(shared, file, target, code, columns):
    assert check(read_table(shared(file)).frame, target, only=[code])[code].columns == columns


@pytest.mark.parametrize(
    ("file", "target"), [("abalone.csv", "rings"), ("spambase.csv", "spam"), ("letter_recognition.csv.gz", "letter")]
)
def test_sound_real_tables(shared, file, target):
    assert not check(read_table(shared(file)).frame, target, "tree", only=["leak", "grouped_rows", "time_order"])
