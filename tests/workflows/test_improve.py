import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import baho
from baho.fitting.cache import fingerprint
from baho.models.saving import MANIFEST, save_model
from baho.models.wrappers import find_learner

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


def test_the_code_builds_the_last_model(improved):
    report, pasted = improved[0], {}
    exec(report.improvement.code, pasted)
    assert fingerprint(pasted["model"]) == fingerprint(baho.apply(report.improvement.steps[-1].advice, "linear"))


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
