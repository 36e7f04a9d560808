"""How often the checks of a table give a serious finding on pure noise.

    python benchmarks/noise_findings.py [--runs 100] [--seed 3000] [--columns 20 2000]

It runs every check of the table, with the refits that weigh a finding, and no advice. Half of the runs predict a number
and half two or three classes. A fifth of the columns each hold counts, rounded values or gaps. It exits
with 1 if more than one run in a hundred has a serious finding.
"""

import argparse
import sys
from collections import Counter

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from baho.checks.trust import check_table, starting_context
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run
from baho.resampling.validation import resolve_model

ROWS = 200
TARGET = 0.01


def noise(columns, seed):
    """A quick model that memorises, a table, and a target that has nothing to do with it."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(ROWS, columns))
    shape = values[:, ::5].shape
    values[:, 0::5] = rng.poisson(rng.uniform(0.2, 30, shape[1]), shape)
    values[:, 1::5] = values[:, 1::5].round(1)
    values[:, 2::5] = np.where(rng.random(shape) < 0.2, np.nan, values[:, 2::5])
    X = pd.DataFrame(values).add_prefix("x")
    if seed % 2:
        return DecisionTreeRegressor(max_features="sqrt"), X, rng.normal(size=ROWS)
    return DecisionTreeClassifier(max_features="sqrt"), X, rng.integers(2 + seed // 2 % 2, size=ROWS)


def findings(model, X, y, seed):
    """The codes of the serious findings, and those of the notes."""
    run = Run({"seed": seed, "n_jobs": 1})
    resampling, _ = hold_out([model], X, y, run)
    with run:
        checked = check_table(starting_context(resampling, resolve_model(resampling, model)), tries_other_models=True)
    serious = [each.finding.code for each in checked.suspicions]
    serious += [each.code for each in checked.others.findings if each.serious]
    return serious, [each.code for each in checked.others.findings if not each.serious]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=3000, help="of the first run")
    parser.add_argument("--columns", type=int, nargs="+", default=[20, 2000], help="multiples of five")
    args = parser.parse_args()

    is_met = True
    for columns in args.columns:
        found = [findings(*noise(columns, seed), seed) for seed in range(args.seed, args.seed + args.runs)]
        alarms = sum(bool(serious) for serious, _ in found)
        codes, notes = (dict(Counter(code for run in each for code in run)) for each in zip(*found, strict=True))
        print(f"{columns} columns: a serious finding in {alarms} of {args.runs} runs {codes}; notes {notes}")
        is_met = is_met and alarms <= TARGET * args.runs
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
