import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

import baho
from baho.advice.halving import RemedySearch, search
from baho.advice.improvement import tuning
from baho.advice.remedies.remedy import RemedyContext
from baho.learners.saving.manifest import MANIFEST
from baho.learners.saving.saver import save_model
from baho.learners.wrappers import find_learner
from baho.resampling import scoring
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run
from baho.resampling.validation import resolve_model, validate

ROWS = 500
PARTS = np.resize(["train", "validation", "train", "validation", "test"], ROWS)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": rng.uniform(-2, 2, ROWS),
            "shop": rng.choice(["north", "south", None], ROWS),
            "day": pd.date_range("2024-01-01", periods=ROWS),
        }
    )
    return frame.assign(y=frame.x**2 + (frame.shop == "north") + rng.normal(scale=0.5, size=ROWS))


@pytest.fixture(scope="module")
def improved(table):
    return baho.improve("linear", table, "y", split=PARTS, n_jobs=1)


def test_the_steps_pay_on_the_test_rows(improved, table):
    report, fitted = improved
    test = table[PARTS == "test"]
    assert report.improvement.stopped == "nothing more helps"
    assert report.improvement.test_gain.low > 0
    assert report.scores.test.value == pytest.approx(np.sqrt(np.mean((fitted.predict(test) - test.y) ** 2)))
    assert report.improvement.test_gain.value == pytest.approx(
        report.improvement.first_test.value - report.scores.test.value
    )


def test_the_code_builds_the_last_model(improved, table, check_code):
    report = improved[0]
    last, rows = report.improvement.steps[-1].advice, table[PARTS != "test"]
    assert report.improvement.code == last.code
    check_code([last], "linear", rows.drop(columns="y"), rows.y)
    assert {step.advice.outcome for step in report.improvement.steps} == {"helps"}


def test_it_leads_with_the_test_score_and_the_code(improved):
    report = improved[0]
    for text in (repr(report), report.to_markdown(), report.to_html().partition("<main")[2]):
        assert text.index("On the test rows") < text.index("import") < text.index("a constant guess")


def test_a_saved_model_predicts_from_raw_columns_without_baho(improved, table, tmp_path):
    save_model(improved[1], tmp_path / "model.skops")
    table.to_csv(tmp_path / "table.csv", index=False)
    script = """
import sys; sys.modules["baho"] = None
import pandas, skops.io
model = skops.io.load("model.skops", trusted=skops.io.get_untrusted_types(file="model.skops"))
print(model.predict(pandas.read_csv("table.csv").drop(columns="y")).tolist())
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(run.stdout) == pytest.approx(improved[1].predict(table))
    assert {"scikit-learn", "skrub"} <= json.loads(zipfile.ZipFile(tmp_path / "model.skops").read(MANIFEST))[
        "requires"
    ].keys()


def test_keep_model_keeps_the_kind_of_model(table):
    stump = DecisionTreeRegressor(max_depth=1)
    report, fitted = baho.improve(stump, table[["x"]], table.y, split=PARTS, keep_model=True, n_jobs=1)
    assert report.improvement.steps
    assert isinstance(find_learner(fitted)[1], DecisionTreeRegressor)


def test_steps_combine_and_no_remedy_fails_on_what_they_built():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (700, 3)), columns=["debt", "income", "age"])
    y = np.exp(2 * X.debt / X.income + 0.5 * X.age + rng.normal(scale=0.1, size=700))
    report, _ = baho.improve(Ridge(), X, y, metric="mae", keep_model=True, split=np.resize(PARTS, 700), n_jobs=1)
    assert {"target_transform", "more_features"} <= {step.advice.remedy for step in report.improvement.steps}
    assert report.scores.test.value < 0.3 * report.improvement.first_test.value
    assert not [note for note in report.notes if "failed" in note]


def test_tuning_finds_settings_that_no_single_change_would():
    X, y = make_friedman1(600, noise=0.5, random_state=0)
    stiff = HistGradientBoostingRegressor(learning_rate=0.01, max_iter=10, max_leaf_nodes=2)
    resampling, _ = hold_out([stiff], X, y, Run({"split": np.resize(PARTS, 600), "n_jobs": 1}))
    with resampling.run:
        first = validate(resampling, resolve_model(resampling, stiff), resampling.metric)
        context = RemedyContext(resampling, first)
        found = RemedySearch(tuning(context))
        search(context, [found], "tuning")
    assert len(found.proposal.candidates) == 16
    best = found.results[found.running[0]]
    assert scoring.score(best, resampling.metric) < 0.55 * scoring.score(first, resampling.metric)


def test_it_leaves_the_true_model_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 4))
    report, _ = baho.improve(Ridge(), X, X @ [1, 2, -1, 0.5] + rng.normal(size=ROWS), split=PARTS, n_jobs=1)
    assert report.improvement.steps == ()
    assert "The model is unchanged" in repr(report)
