"""How often `compare` sees a difference between equally good models, and how often it finds a real one.

The target depends on two columns, and each model sees one of them. With equal slopes, neither model is better.

    python benchmarks/comparisons.py [RUNS]
"""

import sys
from collections import Counter

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import baho

ROWS = 500
REAL_SLOPE = 1.4


def on_columns(learner, X, y, seed):
    models = {
        f"column {column}": make_pipeline(
            FunctionTransformer(np.take, kw_args={"indices": [column], "axis": 1}), learner
        )
        for column in (0, 1)
    }
    return baho.compare(models, X, y, seed=seed, n_jobs=1)


CASES = {
    "ridge, RMSE": lambda X, y, seed: on_columns(Ridge(), X, y, seed),
    "trees, accuracy": lambda X, y, seed: on_columns(DecisionTreeClassifier(max_depth=4), X, y > 0, seed),
    "ready labels, accuracy": lambda X, y, seed: baho.compare({"a": X[:, 0] > 0, "b": X[:, 1] > 0}, None, y > 0),
}


def outcomes(case, slope, runs):
    found = Counter()
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(ROWS, 2))
        found[case(X, X @ [1, slope] + rng.normal(size=ROWS), seed).comparison[0].outcome] += 1
    return found


def main():
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    print(f"{runs} tables of {ROWS} rows. Equal slopes should give helps or hurts in at most 7% of them.")
    for name, case in CASES.items():
        equal, real = outcomes(case, 1, runs), outcomes(case, REAL_SLOPE, runs)
        print(
            f"{name:24} equal: {equal['helps'] + equal['hurts']:3} helps or hurts   "
            f"slope {REAL_SLOPE}: {real['helps']:3} helps ({real['helps'] / runs:.0%}), {real['hurts']} hurts",
            flush=True,
        )


if __name__ == "__main__":
    main()
