import math
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import baho
from baho.api.score import score_table
from baho.data.labels import find_classes
from baho.data.reading import open_table
from baho.data.target import guess_task

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def values(report, *names):
    return pytest.approx([report.metrics[name].value for name in names], abs=1e-5)


def codes(report):
    return {finding.code for finding in report.findings}


def test_a_constant_answer_to_skewed_classes():
    report = baho.score([0] * 15 + [1] * 5, [0] * 20)
    assert values(report, "accuracy", "balanced_accuracy", "recall", "precision") == [0.75, 0.5, 0, None]
    assert report.metrics["precision"].reason
    assert codes(report) == {"skewed_classes", "constant_predictions", "no_better_than_baseline"}


def test_the_screen_leads_with_a_useless_model():
    report = baho.score([0] * 990 + [1] * 10, [0] * 1000)
    assert report.metrics["accuracy"].value == 0.99
    assert "useless" in str(report).splitlines()[2]


@pytest.mark.parametrize("metric", [None, "recall", "precision", "mcc", "roc_auc", "log_loss"])
def test_the_baseline_check_tells_a_good_model_from_noise(metric):
    random = np.random.default_rng(3)
    truth, noise = np.arange(400) % 2, random.random(400)
    assert codes(baho.score(truth, proba=0.3 * truth + 0.7 * noise, metric=metric)) <= {"miscalibrated"}
    assert codes(baho.score(truth, proba=noise, metric=metric)) - {"miscalibrated"} == {"no_better_than_baseline"}


def test_a_weak_but_real_regression_is_told_from_a_constant():
    signal, noise = np.random.default_rng(0).normal(size=(2, 1000))
    assert not baho.score(0.25 * signal + noise, 0.25 * signal).findings
    assert codes(baho.score(noise, np.zeros(1000))) == {"constant_predictions", "no_better_than_baseline"}


def test_a_class_missing_from_the_truth():
    report = baho.score(["a", "c"], ["a", "c"], classes=["a", "b", "c"])
    assert report.performance.by_class[1].recall.value is None
    assert report.metrics["recall"].value == 1
    assert '"b"' in report.metrics["recall"].warning


def test_the_order_of_the_columns():
    truth, proba = ["spam", "ham"], np.array([[0.9, 0.1], [0.2, 0.8]])
    for report in (
        baho.score(truth, proba=proba, classes=["spam", "ham"]),
        baho.score(truth, proba=proba[:, ::-1]),
        baho.score(truth, proba=pd.DataFrame(proba, columns=["p_spam", "p_ham"])),
        baho.score(truth, proba=pl.DataFrame(proba, schema=["spam", "ham"], orient="row")),
        baho.score(truth, proba=proba[:, 1], classes=["ham"]),
    ):
        assert values(report, "log_loss") == [0.16425]


def test_which_class_a_score_means():
    report = baho.score(["fraud", "ok", "fraud", "ok", "ok"], proba=[0.9, 0.2, 0.8, 0.1, 0.3])
    assert (report.positive, report.metrics["roc_auc"].value, report.metrics["f1"].value) == ("fraud", 1, 1)
    reversed_ = baho.score(["fraud", "ok", "ok"], proba=pd.Series([0.1, 0.8, 0.9], name="p_ok"))
    assert (reversed_.positive, reversed_.metrics["roc_auc"].value, reversed_.metrics["f1"].value) == ("fraud", 1, 1)
    assert baho.score(["fraud", "ok", "ok"], proba=[0.1, 0.8, 0.9], classes=["ok"]).positive == "ok"
    assert baho.score([0, 1, 1], proba=[0.2, 0.6, 0.9]).metrics["roc_auc"].value == 1
    assert "backwards" in baho.score(["cat"] * 20 + ["dog"] * 30, proba=np.linspace(0, 1, 50)).notes[0]


def test_nullable_labels():
    truth, pred = pd.Series([True, False, True], dtype="boolean"), pd.Series([1, 0, 0], dtype="Int64")
    report = baho.score(truth, pred, positive=True)
    assert report.positive is True
    assert values(report, "f1") == [2 / 3]


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA, " ", "nan"])
@pytest.mark.parametrize("holder", [list, pd.Series, pd.Categorical])
def test_a_missing_label_is_named(gap, holder):
    with pytest.raises(baho.InputError, match="truth has no label in row 2"):
        baho.score(holder(["a", "b", gap]), ["a", "b", "a"])


@pytest.mark.parametrize("truth", [[1, 0, 0, 0], [0, 0, 0, 1]])
def test_ties(truth):
    assert values(baho.score(truth, proba=[0.5] * 4), "average_precision", "roc_auc") == [0.25, 0.5]


def test_metrics_that_the_input_cannot_give():
    assert values(baho.score([1, 1, 0], proba=[0.9, 2.0, -3]), "roc_auc", "log_loss", "brier") == [1, None, None]
    assert "only predicted labels" in baho.score([1, 0], [1, 0]).metrics["roc_auc"].reason
    assert values(baho.score([0.1] * 3, [0.2] * 3), "r2") == [None]
    assert values(baho.score([0, 10], [1, 9]), "mape", "mae") == [None, 1]


def test_the_brier_interval_of_two_classes_stops_at_one():
    assert baho.score([1, 0, 0, 1], proba=[0.1, 0.9, 0.8, 0.2]).metrics["brier"].high == 1


def test_narrow_types_shapes_and_weights():
    assert values(baho.score(np.uint8([10, 200]), np.uint8([30, 100])), "mse") == [5200]
    assert values(baho.score(np.array([[1], [2], [3]]), [1, 2, 3]), "mse") == [0]
    assert values(baho.score([0, 1, 0, 1], [1] * 4, weights=[1, 9, 1, 9]), "accuracy") == [0.9]


def test_residuals_range_and_rounding():
    truth = np.tile(np.arange(10.0), 20)
    residuals = baho.score(truth, truth + 0.3, metric="mae").performance.residuals
    assert (residuals.below_range, residuals.above_range) == (0, 20)
    assert (residuals.mean.value, residuals.rounding_gain.value) == pytest.approx((-0.3, 0.3))
    assert baho.score(truth + 0.5, truth + 0.3).performance.residuals.rounding_gain is None


def test_whole_residuals_fill_their_bars_evenly():
    errors = np.tile(np.arange(-30.0, 30), 50)
    heights = baho.score(errors + 0.5, np.full(3000, 0.5)).performance.residuals.histogram.y
    assert np.ptp(heights) == 0


def test_calibration_and_curves():
    random = np.random.default_rng(0)
    proba = random.random(20_000)
    report = baho.score(random.random(20_000) < proba**2, proba=proba)
    for part in report.performance.calibration:
        assert part.observed.value == pytest.approx(part.predicted**2, abs=0.03)
    roc = report.performance.roc
    assert len(roc.x) <= 300
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(report.metrics["roc_auc"].value, abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to score"),
        ({"truth": [], "pred": []}, "no rows"),
        ({"pred": [0, 1]}, "truth has 3, pred has 2"),
        ({"truth": pd.Series([0, 1, 1]), "pred": pd.Series([0, 1, 1], index=[2, 1, 0])}, "indexes"),
        ({"pred": [0.2, 0.9, 0.6]}, "as proba"),
        ({"pred": ["no", "yes", "yes"]}, "share no label"),
        ({"proba": [0.2, np.nan, 0.6]}, "no value in row 1"),
        ({"proba": [0.2, "high", 0.6]}, "row 1"),
        ({"truth": [1.5, 2.5, 4], "pred": [1.2, np.inf, 3]}, "pred is inf"),
        ({"truth": [1.5, 2.5, 4], "pred": [1.2, np.nan, 3]}, "pred has no value in row 1"),
        ({"proba": np.eye(3)}, "3 columns"),
        ({"proba": np.eye(3)[:, :2], "classes": [0, 2]}, "not in classes"),
        ({"pred": [0, 1, 1], "positive": "yes"}, "none of the labels"),
        ({"pred": [0, 1, 1], "weights": [1, -1, 1]}, "row 1"),
        ({"pred": [0, 1, 1], "weights": [0, 0, 0]}, "Every weight is 0"),
        ({"pred": [0, 1, 1], "groups": ["a", None, "b"]}, "row 1"),
        ({"pred": [0, 1, 1], "groups": "site"}, "no table"),
        ({"pred": [0, 1, 1], "min_recall": 0.9}, "Pass proba"),
        ({"proba": [0, 1, 1], "min_recall": 90}, "from 0 to 1"),
        ({"pred": [0, 1, 1], "ignore": ["skewed"]}, "no finding"),
        ({"pred": [0, 1, 2], "task": "binary"}, "more than two"),
        ({"truth": [f"id{n}" for n in range(1001)], "pred": ["id0"] * 1001}, "1,000 classes"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(baho.InputError, match=message):
        baho.score(**{"truth": [0, 1, 1]} | arguments)


tiny_rows = st.tuples(st.integers(0, 1), st.sampled_from([0, 0.3, 0.5, 1]), st.sampled_from([0, 1, 2.5]), st.booleans())


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@given(rows=st.lists(tiny_rows, min_size=1, max_size=6), weighted=st.booleans(), grouped=st.booleans())
def test_any_tiny_input_is_scored(task, rows, weighted, grouped):
    truth, score, weights, groups = map(np.array, zip(*rows, strict=True))
    given = {
        "binary": {"proba": score},
        "multiclass": {"proba": np.column_stack([score, (1 - score) / 4, (1 - score) * 0.75]), "classes": [0, 1, 2]},
        "regression": {"pred": score},
    }[task]
    weights = weights if weighted and weights.any() else None
    report = baho.score(truth, task=task, weights=weights, groups=groups if grouped else None, **given)
    assert report.task == task
    assert not any(word in repr(report) for word in ("nan", "inf", "np.", "crashed"))


def test_spellings_of_one_class():
    classes = find_classes(["Yes", "yes ", "yes", "no", "no", "no", "no"])
    assert classes.labels == ("no", "yes")
    assert "one class" in classes.notes[0]
    assert find_classes([0, 1, 1], positive="1").encode([True, 0.0, "1.0", 2, None]).tolist() == [1, 0, 1, -1, -1]
    assert len(find_classes(["007", "7", "1.1", "1.10"]).labels) == 4
    assert find_classes(["b", "a"]).labels == ("a", "b")


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (["a", "b", "c"], "multiclass"),
        ([3, 8, 8], "binary"),
        ([0, 0, 0, 1, 1, 1, 2], "multiclass"),
        (np.arange(500) % 10, "multiclass"),
        (np.arange(5000) % 100, "multiclass"),
        (np.repeat(np.arange(1, 8), [210, 280, 35, 3, 9, 17, 20]), "multiclass"),
        (np.repeat(np.arange(3, 10), [2, 16, 145, 220, 88, 17, 1]), "regression"),
        (np.random.default_rng(0).poisson(10, 4000), "regression"),
        (np.random.default_rng(0).integers(18, 90, 4000), "regression"),
        ([120, 250, 310, 475], "regression"),
        ([0.5, 1.5], "regression"),
    ],
)
def test_the_task_is_guessed_from_the_target(target, task):
    assert guess_task(target) == task


def test_features_show_where_the_errors_are():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"site": random.choice(list("abcd"), 2000), "weight": 1.0})
    truth = random.integers(0, 2, 2000)
    pred = truth ^ (random.random(2000) < np.where(frame["site"] == "c", 0.5, 0.05))
    assert baho.score(truth, pred, features=frame, weights="weight").slices[0].columns == ("site",)


def test_scoring_does_not_import_the_slow_libraries():
    code = "import baho, sys; baho.score([0, 1], proba=[.2, .7]); print({'sklearn', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def flat(part):
    if isinstance(part, dict):
        part = list(part.items())
    return [leaf for item in part for leaf in flat(item)] if isinstance(part, list | tuple) else [part]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    random, rows = np.random.default_rng(0), 270_000
    score, thirds = random.random(rows) ** 3, random.dirichlet([1, 1, 1], rows)
    frame = pd.DataFrame(thirds, columns=["c", "a", "b"]).assign(
        score=score,
        tied=score.round(2) - 0.3,
        answer=np.where(random.random(rows) < score, "yes", "no"),
        kind=np.array(["c", "a", "b"])[(thirds + random.random((rows, 3))).argmax(axis=1)],
        amount=np.round(50 * score + random.normal(20, 3, rows)),
        guess=50 * score + 20,
        weight=random.integers(0, 4, rows) / 2,
        gappy=np.where(np.arange(rows) == 265_000, np.nan, score > 0.5),
    )
    frame.to_parquet(path := tmp_path_factory.mktemp("large") / "rows.parquet")
    return frame, path


@pytest.mark.parametrize(
    "columns",
    [
        {"truth": "answer", "proba": ["score"]},
        {"truth": "answer", "proba": ["tied"], "weights": "weight"},
        {"truth": "kind", "proba": ["c", "a", "b"]},
        {"truth": "amount", "pred": "guess", "weights": "weight"},
    ],
)
def test_a_file_is_scored_as_its_rows_are_in_memory(large, columns):
    frame, path = large
    with open_table(path) as table:
        on_disk = score_table(table, **columns).build()
    in_memory = baho.score(**{role: frame[name] for role, name in columns.items()})
    for ours, theirs in zip(flat(on_disk.to_dict()), flat(in_memory.to_dict()), strict=True):
        assert ours == theirs or math.isclose(ours, theirs, rel_tol=1e-7, abs_tol=1e-10)


@pytest.mark.parametrize("columns", [("gappy", "score"), ("answer", "gappy")])
def test_a_gap_deep_in_a_file_is_named(large, columns):
    with open_table(large[1]) as table, pytest.raises(baho.InputError, match="row 265,000"):
        score_table(table, truth=columns[0], proba=[columns[1]])
