"""The cost of `baho diagnose --remedy none`, beside a script that cross-validates the same model on four folds.

    python benchmarks/checks_speed.py

Both are whole processes on one thread. Figures are the median CPU seconds of three runs.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

ADULT = Path(__file__).resolve().parents[2] / "shared" / "data" / "adult.csv.gz"
PLAIN = """
import sys, pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
X = pd.read_csv(sys.argv[1])
y = X.pop("income")
numbers = list(X.select_dtypes("number"))
words = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
prepare = make_column_transformer((StandardScaler(), numbers), remainder=words)
cross_val_score(make_pipeline(prepare, LogisticRegression(max_iter=1000)), X, y, cv=4)
"""


def seconds(*arguments):
    def once():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run(
            [sys.executable, *map(str, arguments)], check=True, capture_output=True, env=os.environ | threads
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return statistics.median(once() for _ in range(3))


def checks(file):
    return seconds("-m", "baho", "diagnose", file, "--target", "income", "--remedy", "none", "--jobs", 1, "--no-html")


def tenfold(table):
    """Each column is shuffled within the classes, so that the added rows are no copies."""
    rng = np.random.default_rng(0)
    parts = [rows.apply(rng.permutation) for _ in range(10) for _, rows in table.groupby("income")]
    return pd.concat(parts).sample(frac=1, random_state=0)


if __name__ == "__main__":
    ours, plain = checks(ADULT), seconds("-c", PLAIN, ADULT)
    print(f"adult: baho {ours:.1f} s, plain cross-validation {plain:.1f} s: {ours / plain:.1f}× (target 3×)")
    with tempfile.TemporaryDirectory() as folder:
        tenfold(pd.read_csv(ADULT)).to_csv(file := Path(folder) / "large.csv", index=False)
        large = checks(file)
    print(f"ten times the rows: {large:.1f} s, {large / ours:.1f}× (target 12×)")
