"""How long the wait for `diagnose` is with a second job, and under a budget.

    python benchmarks/waiting_time.py jobs TABLE.csv TARGET
    python benchmarks/waiting_time.py budget

These are times on the clock, so run nothing else meanwhile.
"""

import sys
import time
from statistics import median

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from sklearn.ensemble import GradientBoostingClassifier
from threadpoolctl import threadpool_limits

import baho


def timed(*arguments, **options):
    """The seconds of a diagnosis, which pays for starting its own workers."""
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)
    started = time.perf_counter()
    baho.diagnose(*arguments, **options)
    return time.perf_counter() - started


def jobs(table, target):
    X = pd.read_csv(table)
    y = X.pop(target)
    baho.diagnose("tree", X[:200], y[:200], n_jobs=1)  # loads the code
    rounds = [[timed("boosting", X, y, n_jobs=count) for count in (1, 2)] for _ in range(3)]
    one, two = map(median, zip(*rounds, strict=True))
    print(f"one job {one:.1f} s, two {two:.1f} s: {one / two:.2f}× (target 1.7×)")


def budget(seconds=10):
    rng = np.random.default_rng(0)
    wide, long = rng.normal(size=(1_000, 3_000)), rng.normal(size=(8_000, 30))
    cases = {
        "3,000 columns, forest": ("forest", wide, wide[:, 0] + rng.normal(size=len(wide)) > 0),
        "slow model": (GradientBoostingClassifier(), long, long[:, 0] * long[:, 1] + rng.normal(size=len(long)) > 0),
    }
    for name, case in cases.items():
        print(f"{name:<24}{timed(*case, budget=seconds, n_jobs=1):5.1f} s of {seconds}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    part = {each.__name__: each for each in (jobs, budget)}[sys.argv[1]]
    with threadpool_limits(1):
        part(*sys.argv[2:])
