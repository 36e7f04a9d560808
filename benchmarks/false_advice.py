"""How often `diagnose` says that a change helps when none can, or gives a verdict that the rows cannot bear.

python benchmarks/false_advice.py [noise] [true_model] [few_rows]
"""

import sys
from collections import Counter

import numpy as np

import baho

RUNS, ROWS, COLUMNS = 40, 500, 8


def noise(seed):
    """The target is independent of the columns. The model and the task take turns."""
    rng = np.random.default_rng(seed)
    y = rng.normal(size=ROWS) if seed % 2 else rng.integers(2, size=ROWS)
    return ["linear", "tree", "knn", "linear"][seed // 2 % 4], rng.normal(size=(ROWS, COLUMNS)), y


def true_model(seed):
    """A linear target for the linear model, and a logistic one for the logistic model."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(ROWS, COLUMNS))
    signal = X @ rng.normal(scale=0.7, size=COLUMNS)
    return "linear", X, signal + rng.normal(size=ROWS) if seed % 2 else signal + rng.logistic(size=ROWS) > 0


def few_rows(seed):
    """A weak signal on so few rows that neither `no_signal` nor `good_fit` can be shown."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(24, 4))
    y = 0.5 * X[:, 0] + rng.normal(size=24)
    return ["linear", "tree", "knn", "linear"][seed // 2 % 4], X, y if seed % 2 else y > 0


def run(table, seed):
    report = baho.diagnose(*table(seed), seed=seed, n_jobs=1)
    helps = any(advice.outcome == "helps" and advice.remedy != "more_data" for advice in report.advice)
    return helps, report.verdict.kind


if __name__ == "__main__":
    for table in (noise, true_model, few_rows):
        if sys.argv[1:] and table.__name__ not in sys.argv:
            continue
        results = [run(table, seed) for seed in range(RUNS)]
        verdicts = dict(Counter(verdict for _, verdict in results))
        print(f"{table.__name__}: a change helps in {sum(helps for helps, _ in results)} of {RUNS} runs; {verdicts}")
