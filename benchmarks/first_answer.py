"""How soon `diagnose` answers: the first score, a second job, a budget, and what importance adds.

python benchmarks/first_answer.py [score] [jobs] [budget] [importance]
"""

import os
import pty
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from release_speed import DATA, table
from sklearn.ensemble import GradientBoostingClassifier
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
y = X.pop("income")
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


def score():
    with TemporaryDirectory() as folder:
        small = Path(folder) / "adult_800.csv"
        table("two")[0].to_csv(small, index=False)
        for path in (small, DATA / "adult.csv.gz"):
            for name, learner in LEARNERS.items():
                ours = ["-m", "baho", "diagnose", path, "--target", "income", "--model", name, "--jobs", "1"]
                commands = [*ours, "--no-html"], ["-c", PEER.format(*learner), path]
                rounds = [[seconds_to_score(command, folder) for command in commands] for _ in range(3)]
                ours, theirs = map(median, zip(*rounds, strict=True))
                print(f"{path.name:<15}{name:<10}{ours:5.1f} s, script {theirs:5.1f} s: {ours / theirs:.2f}×")


def timed(job, *arguments, clock=time.perf_counter, **keywords):
    started = clock()
    job(*arguments, **keywords)
    return clock() - started


def jobs():
    adult = pd.read_csv(DATA / "adult.csv.gz")
    one, two = (timed(baho.diagnose, "boosting", adult, "income", n_jobs=count) for count in (1, 2))
    print(f"adult, boosting: one job {one:.1f} s, two {two:.1f} s: {one / two:.2f}×")


def budget(seconds=10):
    rng = np.random.default_rng(0)
    wide, long = rng.normal(size=(1_000, 3_000)), rng.normal(size=(8_000, 30))
    cases = {
        "3,000 columns, forest": ("forest", wide, wide[:, 0] + rng.normal(size=len(wide)) > 0),
        "slow model": (GradientBoostingClassifier(), long, long[:, 0] * long[:, 1] + rng.normal(size=len(long)) > 0),
        "mnist, linear": ("linear", *table("mnist")),
        "sms, boosting": ("boosting", *table("sms")),
    }
    for name, case in cases.items():
        print(f"{name:<24}{timed(baho.diagnose, *case, budget=seconds, n_jobs=1):5.1f} s of {seconds}")


def importance():
    case = "forest", pd.read_csv(DATA / "adult.csv.gz"), "income"
    whole = timed(baho.diagnose, *case, n_jobs=1, clock=time.process_time)
    with (
        patch("baho.api.diagnose.shuffling", return_value=[]),
        patch("baho.inspection.importance.shuffling", return_value=[]),
    ):
        without = timed(baho.diagnose, *case, n_jobs=1, clock=time.process_time)
    print(f"adult, forest: {whole:.1f} s of CPU, {without:.1f} s without importance: {whole / without - 1:+.0%}")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in (score, jobs, budget, importance):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part()
