"""The signs about columns: leaks, identifiers, and a column that carries the score."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.linear_model import LogisticRegression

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


def test_a_tables_only_real_features_are_no_leak(X):
    steps = np.arange(100)
    assert not check(steps[:, None], 2.0 * steps)
    assert list(check(X, 2 * X["a"])) == list(check(X, X["a"] > 0)) == ["one_column"]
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
    assert found.evidence["score_without"] == pytest.approx(run(X, amount, drop=found.columns).scores.validation.value)


def test_a_copy_of_the_target_is_named_even_in_an_easy_array():
    X, y = datasets.load_wine(return_X_y=True)
    assert check(np.column_stack([y, X]), y, LogisticRegression(max_iter=9), only=["leak"])["leak"].columns == ("x0",)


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


def spoiled_columns(y, rng):
    """Each kind of leaking column, for any kind of target."""
    high = y > y.quantile(0.7) if y.nunique() > 3 else y == y.max()
    told, streets, start = high & (rng.random(ROWS) < 0.9), rng.integers(ROWS // 3, size=ROWS), rng.normal(0, 20, ROWS)
    by_street, words = y.groupby(streets), np.array(["call", "back", "about", "the", "form", "sent", "today", "again"])
    return {
        "other units": {"after": np.exp(y / 2) + rng.normal(0, 0.01, ROWS)},
        "bands": {"after": pd.cut(y, 4).astype(str)},
        "gap": {"after": np.where(told, rng.random(ROWS), np.nan)},
        "default": {"after": np.where(told, rng.gamma(2, size=ROWS), 0)},
        "values": {
            "after": np.where(told, rng.choice(["paid", "void"], ROWS), rng.choice(["new", "open", "due"], ROWS))
        },
        "word": {"after": [" ".join([*rng.choice(words, 6), "refunded" * is_told]) for is_told in told]},
        "difference": {"start": start.round(2), "after": (start + y + (y.nunique() <= 3) * rng.random(ROWS)).round(2)},
        "encoded": {"street": streets.astype(str), "after": by_street.transform("mean")},
        "smoothed": {
            "street": streets.astype(str),
            "after": by_street.transform("sum") / (by_street.transform("size") + 1),
        },
        "left one out": {
            "street": streets.astype(str),
            "after": (by_street.transform("sum") - y) / by_street.transform("size"),
        },
    }


@pytest.mark.parametrize("task", ["number", "two classes", "three classes"])
@pytest.mark.parametrize(
    "kind", spoiled_columns(pd.Series(np.arange(ROWS, dtype=float) / ROWS), np.random.default_rng(0))
)
def test_each_kind_of_leaking_column_is_found_and_left_out(X, amount, rng, task, kind):
    y = {
        "number": amount,
        "two classes": (amount > 0.5).astype(int),
        "three classes": pd.qcut(amount, 3, labels=False),
    }[task]
    report = run(X.assign(**spoiled_columns(y, rng)[kind]), y)
    assert report.findings[0].code == "leak" and "after" in report.findings[0].columns
    assert not set(report.findings[0].columns) & set("abcd")
    honest = run(X, y, ignore=["one_column"]).scores.validation
    assert report.scores.trusted.value == pytest.approx(honest.value, rel=0.12)
    assert report.verdict.kind == "suspect" or kind in (
        "left one out",
        "difference",
    )  # a linear model may not use those


def test_of_a_quotient_only_the_computed_column_is_left_out(X, amount):
    price, area = np.exp(amount / 3).round(3), np.exp(X["a"] / 3).round(2)
    table = X.assign(a=area, rate=price / area)
    assert check(table, price)["leak"].columns == ("rate",)
    assert check(table, price, trust=["rate"])["leak"].columns == ("a",)


def test_a_dominant_column_gets_a_note_with_the_score_without_it(X, rng):
    y = 3 * X["a"] + 0.5 * X["b"] + rng.normal(size=ROWS)
    report = run(X, y)
    ((code, columns, serious, evidence),) = [(f.code, f.columns, f.serious, f.evidence) for f in report.findings]
    assert (code, columns, serious, report.scores.trusted) == ("one_column", ("a",), False, None)
    assert evidence["score_without"] == pytest.approx(run(X, y, drop=["a"]).scores.validation.value)
    assert not run(X, y, trust="a").findings


def test_one_date_that_stands_for_a_class_is_a_leak():
    rng = np.random.default_rng(0)
    y = rng.random(1_500) < 0.3
    days = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(40, size=1_500), "D"))
    X = pd.DataFrame({"x": rng.normal(size=1_500) + 0.3 * y, "z": rng.normal(size=1_500)})
    X["renews"] = days.mask(y & (rng.random(1_500) < 0.72), pd.Timestamp("1900-01-01"))
    report = baho.diagnose("tree", X, y, remedies=(), n_jobs=1)
    assert report.verdict.kind == "suspect" and "is 1900-01-01" in report.verdict.message
