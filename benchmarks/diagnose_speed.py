"""The cost of `baho.diagnose`: against skore's checks, and as the rows grow.

    pip install skore psutil
    python benchmarks/diagnose_speed.py [peer] [growth] [large]

Each run has a process of its own and all the cores. Memory is the peak of that process and its workers together.
"""

import sys
import time
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from joblib.externals.loky import get_reusable_executor

ADULT = Path(__file__).resolve().parents[2] / "shared" / "data" / "adult.csv.gz"


def adult_with_baho():
    import baho

    baho.diagnose("boosting", pd.read_csv(ADULT), "income")


def adult_with_skore():
    """It is a little faster with processes than with its default, boosting's own threads."""
    import skore
    import skrub

    X = pd.read_csv(ADULT)
    y = X.pop("income")
    skore.evaluate(skrub.tabular_pipeline("classifier"), X, y, splitter=4, n_jobs=-1).checks.summarize()


def made_up(model, rows):
    """Twenty columns: eighteen numbers, a category and the target."""
    import baho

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


def peer():
    ours, theirs = (measure(job)[0] for job in (adult_with_baho, adult_with_skore))
    print(f"adult: baho {ours:.0f} s, skore {theirs:.0f} s: {theirs / ours:.1f}× (target 12×)")


def growth():
    few, many = measure(made_up, "boosting", 20_000), measure(made_up, "boosting", 200_000)
    print(f"20,000 rows: {few[0]:.0f} s, {few[1]:.2f} GB; 200,000 rows: {many[0]:.0f} s, {many[1]:.2f} GB")
    print(f"ten times the rows: {many[0] / few[0]:.1f}× the time, {many[1] / few[1]:.1f}× the memory (target 12×)")


def large():
    seconds, memory = measure(made_up, "linear", 2_000_000)
    print(f"2,000,000 rows, linear: {seconds:.0f} s, {memory:.2f} GB (target 4 GB)")


if __name__ == "__main__":
    for part in (peer, growth, large):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
