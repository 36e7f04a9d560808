"""How long the wait for `diagnose` is: for the first score, with a second job, and under a budget.

    python benchmarks/first_answer.py score|jobs TABLE.csv TARGET
    python benchmarks/first_answer.py budget

These are times on the clock, so run nothing else meanwhile. The target must be classes, and no number may be missing.
"""

import os
import pty
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

import baho

ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TERM": "xterm"}
PEER = """
import sys
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.{} import {} as Learner

X = pd.read_csv(sys.argv[1])
y = X.pop(sys.argv[2])
words = OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")
model = make_pipeline(make_column_transformer(words, remainder=StandardScaler()), Learner())
print("Score", cross_val_score(model, X, y, cv=4).mean())
"""
LEARNERS = {
    "linear": ("linear_model", "LogisticRegression"),
    "forest": ("ensemble", "RandomForestClassifier"),
    "boosting": ("ensemble", "HistGradientBoostingClassifier"),
}


def seconds_to_score(arguments, bytecode):
    """Until the word is on a terminal. An installed package has its bytecode, so both sides get theirs."""
    variables = ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
    screen, terminal = pty.openpty()
    started, shown = time.perf_counter(), b""
    with subprocess.Popen([sys.executable, *arguments], stdout=terminal, stderr=terminal, env=variables) as process:
        os.close(terminal)
        while b"Score" not in shown:
            shown += os.read(screen, 4096)
        seconds = time.perf_counter() - started
        process.kill()
    os.close(screen)
    return seconds


def score(table, target):
    with TemporaryDirectory() as folder:
        small = Path(folder) / "800_rows.csv"
        pd.read_csv(table).sample(800, random_state=0).to_csv(small, index=False)
        for path in (small, Path(table)):
            for name, learner in LEARNERS.items():
                ours = ["-m", "baho", "diagnose", path, "--target", target, "--model", name, "--jobs", "1"]
                commands = [*ours, "--no-html"], ["-c", PEER.format(*learner), path, target]
                rounds = [[seconds_to_score(command, folder) for command in commands] for _ in range(3)]
                ours, theirs = map(median, zip(*rounds, strict=True))
                print(f"{path.name:<15}{name:<10}{ours:5.1f} s, script {theirs:5.1f} s: {ours / theirs:.2f}×")


def timed(job, *arguments, **keywords):
    """Each job pays for starting its own workers."""
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)
    started = time.perf_counter()
    job(*arguments, **keywords)
    return time.perf_counter() - started


def jobs(table, target):
    """The peer is a cross-validation of about the same length, whose fits wait for nothing."""
    X = pd.read_csv(table)
    y = X.pop(target)
    baho.diagnose("tree", X[:200], y[:200], n_jobs=1)  # loads the code
    peer = HistGradientBoostingClassifier(early_stopping=False), pd.get_dummies(X, dtype=float).to_numpy(), y
    work = {
        "diagnose": lambda count: timed(baho.diagnose, "boosting", X, y, n_jobs=count),
        "cross_val_score": lambda count: timed(cross_val_score, *peer, cv=10, n_jobs=count),
    }
    for name, seconds in work.items():
        one, two = map(median, zip(*[(seconds(1), seconds(2)) for _ in range(3)], strict=True))
        print(f"{name}: one job {one:.1f} s, two {two:.1f} s: {one / two:.2f}×")


def budget(seconds=10):
    rng = np.random.default_rng(0)
    wide, long = rng.normal(size=(1_000, 3_000)), rng.normal(size=(8_000, 30))
    cases = {
        "3,000 columns, forest": ("forest", wide, wide[:, 0] + rng.normal(size=len(wide)) > 0),
        "slow model": (GradientBoostingClassifier(), long, long[:, 0] * long[:, 1] + rng.normal(size=len(long)) > 0),
    }
    for name, case in cases.items():
        print(f"{name:<24}{timed(baho.diagnose, *case, budget=seconds, n_jobs=1):5.1f} s of {seconds}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    part = {each.__name__: each for each in (score, jobs, budget)}[sys.argv[1]]
    with threadpool_limits(1):
        part(*sys.argv[2:])
