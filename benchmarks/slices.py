"""Does the slice search find a planted slice, keep quiet on noise, and keep up with sliceline?

python benchmarks/slices.py [--runs 100]
"""

import argparse
import time

import numpy as np
import pandas as pd
import published
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sliceline.slicefinder import Slicefinder
from threadpoolctl import threadpool_limits

from baho.inspection.slices import find_slices

TABLES = {  # with the columns left out
    "ggplot2/diamonds": [],
    "Ecdat/HI": ["wght"],
    "Ecdat/Computers": [],
    "modeldata/mlc_churn": [],
    "AER/HealthInsurance": [],
}
ROWS = 5000


def baho_slices(frame, wrong, seed):
    kinds = {name: "number" if frame[name].dtype.kind in "if" else "category" for name in frame}
    return [found.inside for found in find_slices(frame, kinds, wrong, seed=seed)]


def binned(frame, bins=4):
    """Sliceline takes categories only."""
    numbers = [name for name in frame.select_dtypes("number") if frame[name].nunique() > bins]
    cut = frame.assign(**{name: pd.qcut(frame[name], bins, duplicates="drop") for name in numbers})
    return np.column_stack([pd.factorize(cut[name])[0] for name in cut])


def sliceline_slices(codes, wrong, conditions):
    finder = Slicefinder(alpha=0.95, k=3, max_l=conditions, min_sup=0.01, verbose=False).fit(codes, wrong.astype(float))
    return [
        np.all([codes[:, column] == value for column, value in enumerate(rule) if value is not None], axis=0)
        for rule in finder.top_slices_
    ]


def plant(frame, rng):
    """Rows that meet two random conditions, each of which matters, and make up about 5% of the table."""

    def condition(column):
        if column.dtype.kind not in "if":
            return (column == column.iloc[rng.integers(len(column))]).to_numpy()
        cut = column.quantile(rng.uniform(0.05, 0.95))
        return (column <= cut if rng.random() < 0.5 else column > cut).to_numpy()

    while True:
        first, second = (condition(frame[name]) for name in rng.choice(frame.columns, 2, replace=False))
        if 0.045 <= (first & second).mean() <= 0.055 and min(first.mean(), second.mean()) >= 0.1:
            return first & second


def matches(found, planted):
    return any((inside & planted).sum() / (inside | planted).sum() >= 0.5 for inside in found[:3])


def accuracy(runs):
    tables = [published.read(name, left_out) for name, left_out in TABLES.items()]
    searches = {"baho": baho_slices, "sliceline": lambda frame, wrong, _: sliceline_slices(binned(frame), wrong, 2)}
    for who, search in searches.items():
        matched = in_noise = 0
        for run in range(runs):
            rng = np.random.default_rng(run)
            frame = tables[run % len(tables)].sample(ROWS, random_state=run)
            planted = plant(frame, rng)
            wrong = rng.random(ROWS) < np.where(planted, 0.3, 0.1)
            matched += matches(search(frame, wrong, run), planted)
            in_noise += bool(search(frame, rng.permutation(wrong), run))
        print(f"{who}: planted slice matched in {matched} of {runs} runs; slices in noise in {in_noise}", flush=True)


def speed():
    frame, truth = published.shuffled("Ecdat/HI", "whi", ["wght"])
    predicted = cross_val_predict(LogisticRegression(), published.as_numbers(frame), truth, cv=2)
    wrong, codes = (predicted != truth).to_numpy(), binned(frame)

    def seconds(work):
        started = time.process_time()
        work()
        return time.process_time() - started

    ours = seconds(lambda: baho_slices(frame, wrong, 0))
    print(f"Ecdat/HI, {len(frame):,} rows: baho {ours:.2f} s of CPU (three conditions, binning included)")
    for conditions in (3, 2):
        theirs = seconds(lambda conditions=conditions: sliceline_slices(codes, wrong, conditions))
        print(f"sliceline, {conditions} conditions, binning left out: {theirs:.2f} s, {theirs / ours:.1f}× baho's time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100)
    with threadpool_limits(1):
        accuracy(parser.parse_args().runs)
        speed()
