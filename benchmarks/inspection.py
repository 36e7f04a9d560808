"""How often importance, segments and `diff` claim what is not there.

python benchmarks/inspection.py [FIRST SEED]
"""

import sys

import numpy as np
import pandas as pd

import baho

FIRST = int(sys.argv[1]) if sys.argv[1:] else 100


def importance(model, tables=20, rows=800):
    """Two near-identical informative columns, a weaker one, noise, and a random category of many values."""
    leads, idle = 0, []
    for seed in range(FIRST, FIRST + tables):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(rows, 6)), columns=["a", "weak", *(f"noise{n}" for n in range(4))])
        X = X.assign(twin=X.a + rng.normal(0, 0.05, rows), code=[f"c{n}" for n in rng.integers(80, size=rows)])
        y = 2 * X.a + 0.8 * X.weak + rng.normal(size=rows)
        found = baho.diagnose(model, X, y > 0 if seed % 2 else y, remedies=(), seed=seed, n_jobs=1).importance
        leads += set(found[0].columns) == {"a", "twin"}
        idle += [each.drop.low > 0 for each in found if not {"a", "weak"} & set(each.columns)]
    print(f"importance, {model}: the pair leads in {leads} of {tables}; idle columns above zero {np.mean(idle):.1%}")


def segments(runs=400, rows=3_000):
    fired = 0
    for seed in range(FIRST, FIRST + runs):
        rng = np.random.default_rng(seed)
        truth = rng.random(rows) < 0.3 if seed % 2 else rng.normal(size=rows)
        pred = truth ^ (rng.random(rows) < 0.15) if seed % 2 else truth + rng.standard_t(5, rows)
        report = baho.score(truth, pred, by={"store": rng.integers(30, size=rows)})
        fired += any(finding.code == "weak_segment" for finding in report.findings)
    print(f"30 equal segments: weak_segment in {fired} of {runs} runs")


def diffs(pairs=200, rows=500):
    called = 0
    for seed in range(FIRST, FIRST + pairs):
        rng = np.random.default_rng(seed)
        truth = rng.random(rows) < 0.4
        shared = truth + rng.normal(size=rows)
        old, new = (baho.score(truth, proba=shared + rng.normal(0, 0.5, rows), metric="roc_auc") for _ in range(2))
        called += baho.diff(old, new).comparison[0].outcome != "unclear"
    print(f"equally good runs: diff calls {called} of {pairs} worse or better")


if __name__ == "__main__":
    segments()
    diffs()
    for name in ("linear", "forest"):
        importance(name)
