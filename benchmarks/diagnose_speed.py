"""The cost of `baho.diagnose`: in cross-validations of the same model, and on large tables.

    python benchmarks/diagnose_speed.py pipelines [SEED [TABLE.csv TARGET]]
    python benchmarks/diagnose_speed.py checks TABLE.csv TARGET
    python benchmarks/diagnose_speed.py shapes
    python benchmarks/diagnose_speed.py growth
    python benchmarks/diagnose_speed.py large

The first three measure CPU time on one thread. In the others each run has a process of its own and all the cores,
and memory is the peak of that process and its workers together. A table that is given must have classes as its
target, and for `pipelines` no gaps in its numbers.
"""

import resource
import sys
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from statistics import geometric_mean

import numpy as np
import pandas as pd
import psutil
import published
from joblib.externals.loky import get_reusable_executor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

import baho
from baho.data.reading import read_table
from baho.learners.spec import resolve
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run

LEARNERS = {"forest": RandomForestClassifier, "boosting": HistGradientBoostingClassifier}
SHAPES = {"rows": 1_000, "columns": 10, "classes": 2}


def own_pipeline(name):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, make_column_selector(dtype_exclude="number")), remainder="passthrough")
    return make_pipeline(columns, LEARNERS[name](random_state=0))


def cross_validating(model, X, y):
    """The CPU seconds of five folds."""
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):  # of classes with under five rows
        cross_val_score(model, X, y, cv=5, error_score="raise")
    return time.process_time() - start


def diagnosing(model, X, y, **options):
    """The CPU seconds of the fits of each stage, and of all that lies between them."""
    seconds, last = Counter(), time.process_time()

    def count(stage, done, total):
        nonlocal last
        seconds[stage if done else "no fit"] += time.process_time() - last
        last = time.process_time()

    baho.diagnose(model, X, y, n_jobs=1, progress=count, **options)
    count("", 0, 0)
    return seconds


def compare(title, model, peer, X, y, **options):
    """Prints a diagnosis and its stages in cross-validations, of which one is timed before it and one after."""
    before, stages = cross_validating(peer, X, y), diagnosing(model, X, y, **options)
    unit = (before + cross_validating(peer, X, y)) / 2
    print(f"{title}: {stages.total():.1f} s, cross-validation {unit:.2f} s: {stages.total() / unit:.1f}×")
    print("   ", ", ".join(f"{stage} {seconds / unit:.2f}" for stage, seconds in stages.most_common()))
    return stages.total() / unit


def load_code():
    """So that imports are timed on neither side."""
    baho.diagnose("tree", *shaped(200, 4, 2), n_jobs=1)


def pipelines(seed="0", path=None, target="Class"):
    load_code()
    table, ratios = pd.read_csv(path) if path else published.read("modeldata/lending_club"), []
    for rows in (1_000, min(10_000, len(table))):
        X = table.sample(rows, random_state=int(seed))
        y = X.pop(target)
        for name in LEARNERS:
            ratios.append(compare(f"{name}, {rows:,} rows", own_pipeline(name), own_pipeline(name), X, y))
    print(f"geometric mean {geometric_mean(ratios):.1f}× (target 6×), most {max(ratios):.1f}× (target 9×)")


def checks(path, target):
    """`--remedy none` with the model `boosting`. The target is 4×."""
    load_code()
    X = read_table(path).frame
    y = X.pop(target)
    peer = resolve("boosting", hold_out(["boosting"], X, y, Run({}))[0].data, 0).estimator
    compare("boosting, no remedy", "boosting", peer, X, y, remedies=())


def shaped(rows, columns, classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return X, pd.qcut(X.x0 + X.x1 * X.x2 + X.x3 + rng.logistic(size=rows), classes, labels=False)


def cost_of(work, shape):
    """CPU seconds, and the peak memory of this process in megabytes."""
    with threadpool_limits(1):
        load_code()
        start = time.process_time()
        work(RandomForestClassifier(30, random_state=0), *shaped(**shape))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.process_time() - start, peak


def shapes():
    """How a diagnosis and a cross-validation of a small forest grow with ten times the rows, columns or classes."""

    def alone(work, shape):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return np.array(pool.submit(cost_of, work, shape).result())

    for work in (diagnosing, cross_validating):
        small = alone(work, SHAPES)
        print(f"{work.__name__}: {small[0]:.1f} s, {small[1]:.0f} MB")
        for name, size in SHAPES.items():
            seconds, memory = alone(work, SHAPES | {name: 10 * size}) / small
            print(f"    ten times the {name}: {seconds:.1f}× the time, {memory:.2f}× the memory")


def made_up(model, rows):
    """Twenty columns: eighteen numbers, a category and the target."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 18)), columns=[f"x{n}" for n in range(18)])
    table["kind"] = pd.Series(rng.integers(5, size=rows)).map(dict(enumerate("abcde")))
    table["y"] = table.x0 + table.x1 * table.x2 + (table.kind == "a") + rng.logistic(size=rows) > 0
    baho.diagnose(model, table, "y")


def finish(job, *arguments):
    """A child process would otherwise wait five minutes for joblib's idle workers."""
    job(*arguments)
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def measure(job, *arguments):
    """Seconds, and gigabytes with shared pages counted once."""
    process, start, peak = get_context("spawn").Process(target=finish, args=(job, *arguments)), time.perf_counter(), 0
    process.start()
    while process.is_alive():
        with suppress(psutil.Error):
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        process.join(0.5)
    assert process.exitcode == 0
    return time.perf_counter() - start, peak / 1e9


def growth():
    few, many = measure(made_up, "boosting", 20_000), measure(made_up, "boosting", 200_000)
    print(f"20,000 rows: {few[0]:.0f} s, {few[1]:.2f} GB; 200,000 rows: {many[0]:.0f} s, {many[1]:.2f} GB")
    print(f"ten times the rows: {many[0] / few[0]:.1f}× the time, {many[1] / few[1]:.1f}× the memory (target 12×)")


def large():
    seconds, memory = measure(made_up, "linear", 2_000_000)
    print(f"2,000,000 rows, linear: {seconds:.0f} s, {memory:.2f} GB (target 4 GB)")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    part = {each.__name__: each for each in (pipelines, checks, shapes, growth, large)}[sys.argv[1]]
    with threadpool_limits(1):
        part(*sys.argv[2:])
