"""How often do the leak, group and time checks fire on planted defects, and on sound tables?

python benchmarks/trust.py [RUNS]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine

import baho

LOADERS = load_breast_cancer, load_diabetes, load_iris, load_wine


def fires(code, X, y, seed):
    report = baho.diagnose("linear", X, y, remedies=(), n_jobs=1, seed=seed)
    return any(finding.code == code for finding in report.findings)


def cases(seed):
    """For each check, a table with a harmless column of the kind that it looks at, and one with the defect."""
    rng = np.random.default_rng(seed)
    X, y = LOADERS[seed % len(LOADERS)](return_X_y=True, as_frame=True)
    yield "leak", (X, y), (X.assign(after=y + rng.normal(0, 0.1 * y.std(), len(y))), y)

    X, y = load_diabetes(return_X_y=True, as_frame=True)
    member = rng.integers(0, 40, len(y))
    keyed = X.assign(clinic_id=[f"c{number}" for number in member])
    yield "grouped_rows", (keyed, y), (keyed, y + rng.normal(0, y.std(), 40)[member])

    days = rng.permutation(len(y))
    dated = X.assign(day=pd.Timestamp("2024") + pd.to_timedelta(days, "D"))
    walk = rng.normal(size=len(y)).cumsum()
    yield "time_order", (dated, y), (dated, y + 2 * y.std() * walk[days] / walk.std())


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    results = [
        (code, fires(code, *sound, seed), fires(code, *flawed, seed))
        for seed in range(runs)
        for code, sound, flawed in cases(seed)
    ]
    print(f"Findings in {runs} runs:")
    print(pd.DataFrame(results, columns=["check", "sound table", "planted defect"]).groupby("check").sum())
