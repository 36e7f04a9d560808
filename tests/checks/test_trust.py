import numpy as np
import pandas as pd
import polars as pl
import pytest
from advice_code import run_code
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import baho
from baho.checks.table import grouped_rows
from baho.data.reading import read_table
from baho.learners.saving.saver import save_model

ROWS = 600


def run(X, y, model="linear", **options):
    return baho.diagnose(model, X, y, **{"remedies": (), "n_jobs": 1} | options)


def check(*given, only=None, **options):
    """The findings on the table and the fit, by code."""
    of_predictions = {"skewed_classes", "no_better_than_baseline", "constant_predictions", "miscalibrated"}
    findings = run(*given, **options).findings
    return {each.code: each for each in findings if (each.code in only if only else each.code not in of_predictions)}


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer", "diabetes"])
def test_easy_and_clean_tables_raise_nothing(name):
    assert not check(*getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True))


def test_a_pipeline_that_needs_the_leak_still_gets_the_finding(X, amount):
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "copy"])), LinearRegression())
    assert check(X.assign(copy=amount), amount, model)["leak"].columns == ("copy",)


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


def test_a_spent_budget_drops_no_check(X, amount):
    dated = X.assign(when=pd.date_range("2024", periods=ROWS), copy=amount + np.arange(ROWS) / 50)
    report = run(dated, dated["copy"], remedies=None, budget=1e-6)
    assert "skipped" not in {check.status for check in report.checks}
    assert report.verdict.kind == "suspect" and report.scores.trusted


def test_a_bug_in_one_of_bahos_checks_is_not_caught(X, amount, monkeypatch):
    monkeypatch.setattr(grouped_rows, "KeySearch", None)
    with pytest.raises(TypeError):
        run(X, amount)


def test_a_suspect_verdict_comes_first_and_all_else_is_measured_without_the_leak(X, amount):
    leaky = X.assign(after=amount * 100)
    report = run(leaky, amount, "tree", remedies=["more_regularization", "other_model"], test=True)
    assert (report.verdict.kind, report.verdict.causes, report.verdict.after_repair.kind) == (
        "suspect",
        ("leak",),
        "high_variance",
    )
    assert report.scores.validation.value < 0.2 < 1 < min(report.scores.trusted.low, report.scores.test.low)
    assert report.metrics["rmse"] == report.scores.trusted
    for view in (str(report), report.to_markdown(), report.to_html().partition("<main>")[2]):
        assert view.index("trust=") < view.lower().index("high variance") and view.count("holds only if") == 1
    for advice in report.advice:
        fitted = baho.apply(advice, "tree").fit(leaky, amount)
        assert fitted.predict(leaky.assign(after=0.0)) == pytest.approx(fitted.predict(leaky))
    trusted = run(leaky, amount, "tree", trust=["AFTER"])
    assert (trusted.scores.trusted, trusted.findings, trusted.scores.validation) == (None, (), report.scores.validation)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, np.asarray], ids=["pandas", "polars", "numpy"])
@pytest.mark.parametrize("by_column", [False, True])
def test_improve_gives_a_model_that_does_not_read_the_leak(X, amount, container, by_column, tmp_path):
    first = make_column_transformer((StandardScaler(), [0, 1, 4])) if by_column else StandardScaler()
    leaky, model = X.assign(after=amount * 100), make_pipeline(first, LinearRegression())
    report, fitted = baho.improve(model, container(leaky), amount, remedies=["more_regularization"], n_jobs=1)
    assert report.verdict.kind == "suspect" and report.scores.test.value > 0.8
    assert fitted.predict(container(leaky.assign(after=0.0))) == pytest.approx(fitted.predict(container(leaky)))
    save_model(fitted, tmp_path / "model.skops")
    written = run_code(report.improvement.code, model=model)["model"].fit(container(leaky), amount)
    assert written.predict(container(leaky)) == pytest.approx(fitted.predict(container(leaky)), abs=0.3)


def test_select_and_compare_check_the_table(X, amount):
    leaky = X.assign(after=amount * 100)
    chosen = baho.select(LinearRegression(), leaky, amount, degrees=[1], n_jobs=1)
    compared = baho.compare({"a": "linear", "b": "tree"}, leaky, amount, n_jobs=1)
    for report in (chosen, compared):
        assert report.verdict.kind == "suspect" and report.scores.trusted.value > 0.9 > report.scores.validation.value
    assert chosen.scores.test.value > 0.8 and compared.comparison[0].score.value > 1
    assert baho.compare({"a": "linear"}, leaky, amount, without="after", n_jobs=1).comparison[0].outcome == "hurts"
    assert baho.select("linear", X, amount, degrees=[1], n_jobs=1).verdict is None


def test_a_users_check_can_have_a_repair(X, amount):
    late = baho.Check(
        "late",
        lambda context: baho.Finding("late", '"a" arrives late.', ["a"]),
        repair=lambda context, found: context.leave_out(found.columns),
    )
    report = run(X, amount, checks=[late])
    assert (report.verdict.kind, report.verdict.causes) == ("suspect", ("late",))


@pytest.mark.parametrize(
    ("file", "target", "is_suspect", "named"),
    [
        ("titanic3.csv", "survived", True, {"leak": {"boat", "body"}}),
        ("bike_hour.csv.gz", "cnt", True, {"leak": {"casual", "registered"}}),
        ("parkinsons_updrs.csv.gz", "total_UPDRS", None, {"grouped_rows": {"subject#"}, "one_column": {"motor_UPDRS"}}),
        ("bank-full.csv.gz", "y", True, {"leak": {"duration"}}),
        ("sms_spam.csv", "label", False, {"duplicates": set()}),
        ("abalone.csv", "rings", False, {}),
        ("spambase.csv", "spam", False, {}),
        ("mammography.csv.gz", "class", False, {}),
        ("letter_recognition.csv.gz", "letter", False, {}),
        ("california_housing.csv.gz", "median_house_value", False, {}),
    ],
)
def test_real_tables(shared, file, target, is_suspect, named):
    report = run(read_table(shared(file)).frame, target)
    assert {each.code: set(each.columns) for each in report.findings if each.code in named} == named
    assert is_suspect in (None, report.verdict.kind == "suspect")
    assert is_suspect is not False or not any(each.serious for each in report.findings)


@pytest.mark.parametrize("has_steps", [False, True])
def test_a_forest_is_refitted_only_for_the_suspicions_that_the_probe_confirms(X, label, monkeypatch, has_steps):
    """A pipeline may make other columns than the probe sees, so it is refitted for every suspicion."""
    fits, fit = [], RandomForestClassifier.fit

    def counted(self, rows, *arguments, **keywords):
        fits.append(self.n_estimators)
        return fit(self, rows, *arguments, **keywords)

    monkeypatch.setattr(RandomForestClassifier, "fit", counted)
    X = X.assign(late=label * 3.0, id=(X["a"] + 0.5 * X["b"]).rank().astype(int))
    forest = RandomForestClassifier(41, max_depth=3)
    report = run(X, label, make_pipeline(StandardScaler(), forest) if has_steps else forest, ignore="one_column")
    assert [each.columns for each in report.questions] == [("late",)]
    (note,) = (each for each in report.findings if each.code == "id_column")
    assert not note.serious
    assert ("a small forest scores" in note.message) != has_steps
    assert report.importance
    # Eight as given and eight repaired, and one to see that it does without each suspect.
    assert (fits.count(41) == 18) != has_steps
