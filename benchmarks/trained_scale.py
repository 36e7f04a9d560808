"""The cost of `audit` on a million new rows, and the memory of `baho predict` on one and ten million.

python benchmarks/trained_scale.py [audit] [predict]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from processes import cost
from pyarrow import csv
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import baho

MILLION, TRAINING_ROWS = 1_000_000, 20_000


def made_up(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 10)).round(4), columns=[f"x{n}" for n in range(10)])
    X["kind"] = pd.Series(rng.integers(5, size=rows)).map(dict(enumerate("abcde")))
    return X, X.x0 + X.x1 * X.x2 + (X.kind == "a") + rng.logistic(size=rows) > 0


def audit():
    """One column of the new rows is in other units, so the audit has a cause to find and prove."""
    train, (X, y) = made_up(TRAINING_ROWS, 0), made_up(MILLION, 1)
    X["x0"] *= 100
    for learner in (LogisticRegression(), HistGradientBoostingClassifier(), RandomForestClassifier()):
        columns = make_column_transformer((OneHotEncoder(sparse_output=False), ["kind"]), remainder=StandardScaler())
        fitted = make_pipeline(columns, learner).fit(*train)
        started = time.process_time()
        fitted.predict_proba(X)
        cross_val_score(fitted, *train, cv=4)
        between = time.process_time()
        shift = baho.audit(fitted, X, y, train, n_jobs=1).shift
        ours, theirs = time.process_time() - between, between - started
        print(f"{type(learner).__name__:<32}{ours:5.1f} s, peer {theirs:5.1f} s: {ours / theirs:.1f}×, {shift.kind}")


def predict():
    with TemporaryDirectory() as folder:
        model, table, out = (Path(folder) / name for name in ("model.skops", "new.csv", "out.csv"))
        baho.select("linear", *made_up(TRAINING_ROWS, 0), degrees=[1], save=model)
        rows = pa.Table.from_pandas(made_up(MILLION // 10, 1)[0])
        for millions in (1, 10):
            csv.write_csv(pa.concat_tables([rows] * 10 * millions), table)
            megabytes = cost(["-m", "baho", "predict", model, table, "--out", out], folder).megabytes
            print(f"{millions}M rows: peak {megabytes / 1000:.2f} GB")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in (predict, audit):  # a child's peak memory starts at its parent's
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part()
