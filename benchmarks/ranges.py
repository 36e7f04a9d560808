"""Whether the ranges of a saved model hold on rows that it never saw, beside MAPIE's for the same model.

    python benchmarks/ranges.py [--half development|held_out] [--seed N] [--repeats N] [--only A,B]

It exits with 1 if a figure misses its target. Tune on the development half alone: the held-out half is for the figures
that are published.

Each repeat draws training rows from a table, and up to 5,000 others as new rows; with groups, those are of other
groups. baho's `select` saves a model, and `predict` gives its ranges at 0.9. MAPIE gets the same model and training
rows, with its defaults: CV+ on five folds, which keep groups apart too. The interval score is the width, plus 20 times
the distance by which the truth lies outside. Each figure is a mean over the repeats.
"""

import argparse
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import published
from lightgbm import LGBMClassifier, LGBMRegressor
from mapie.classification import CrossConformalClassifier
from mapie.regression import CrossConformalRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, GroupShuffleSplit

import baho

LEVEL = 0.9
COVERAGE, LEAST_IN_A_QUARTER = (0.88, 0.93), 0.83
TRAINING_ROWS, NEW_ROWS = 2_000, 5_000


@dataclass(frozen=True)
class Case:
    table: str
    target: str
    left_out: tuple[str, ...] = ()  # names, and columns that are made from the target
    group: str | None = None
    of_classes: bool = False


HALVES = {
    "development": [
        Case("modeldata/Sacramento", "price", ("zip",)),
        Case("datasets/quakes", "depth"),
        Case("wooldridge/bwght", "bwght", ("lbwght", "bwghtlbs")),
        Case("ISLR/Wage", "wage", ("logwage",)),
        Case("AER/NMES1988", "visits"),
        Case("modeldata/concrete", "compressive_strength"),
        Case("Ecdat/Computers", "price"),
        Case("AER/PSID7682", "wage", group="id"),
        Case("gapminder/gapminder", "lifeExp", group="country"),
        Case("mlmRev/Exam", "normexam", ("student",), group="school"),
        Case("carData/Wells", "switch", of_classes=True),
    ],
    "held_out": [
        Case("ggplot2/diamonds", "price"),
        Case("AER/CPS1988", "wage"),
        Case("mosaicData/SaratogaHouses", "price"),
        Case("AER/CollegeDistance", "score"),
        Case("openintro/ncbirths", "weight", ("lowbirthweight",)),
        Case("wooldridge/k401k", "prate", ("totpart", "totelg")),
        Case("wooldridge/wagepan", "lwage", group="nr"),
        Case("mlmRev/Hsb82", "mAch", group="school"),
        Case("wooldridge/airfare", "fare", ("lfare",), group="id"),
        Case("carData/Chile", "vote", of_classes=True),
        Case("modeldata/hpc_data", "class", of_classes=True),
    ],
}


def models(case):
    """Each with a grid of its own setting, so that `select` keeps it as it is."""
    trees = {"n_estimators": 40, "learning_rate": 0.15, "num_leaves": 12, "verbose": -1, "n_jobs": 1}
    linear, boosting = (LogisticRegression(), LGBMClassifier) if case.of_classes else (Ridge(), LGBMRegressor)
    return {
        "linear": (linear, {"fit_intercept": [True]}),
        "boosting": (boosting(**trees), {"num_leaves": [12]}),
    }


def load(case):
    """Standardised numbers with no gaps, which both libraries can give to a bare model; the target; and the groups."""
    table = published.read(case.table, case.left_out).dropna(subset=case.target).reset_index(drop=True)
    y = table.pop(case.target).to_numpy()
    groups = pd.factorize(table.pop(case.group))[0] if case.group else np.arange(len(table))
    X = published.as_numbers(table)
    return X.set_axis([f"x{place}" for place in range(X.shape[1])], axis=1), y, groups


def with_baho(case, model, grid, X, y, groups, new, seed):
    """Every column is trusted, since the question is the ranges of this model."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.skops"
        options = {"groups": groups if case.group else None, "trust": list(X), "seed": seed, "n_jobs": 1}
        baho.select(model, X, y, grid=grid, save=path, **options)
        return baho.predict(path, new, interval=LEVEL)


def with_mapie(case, model, X, y, groups, new, seed):
    cv = GroupKFold(5, shuffle=True, random_state=seed)
    kind = CrossConformalClassifier if case.of_classes else CrossConformalRegressor
    mapie = kind(model, confidence_level=LEVEL, cv=cv, random_state=seed).fit_conformalize(X, y, groups=groups)
    if case.of_classes:
        pred, sets = mapie.predict_set(new)
        return pd.DataFrame({"prediction": pred, "labels": [list(np.unique(y)[row]) for row in sets[:, :, 0]]})
    pred, ends = mapie.predict_interval(new)
    return pd.DataFrame({"prediction": pred, "lower": ends[:, 0, 0], "upper": ends[:, 1, 0]})


def judged(found, truth):
    """The coverage, and the interval score or the mean size of the sets; for numbers, each quarter's coverage too."""
    if "labels" in found:
        hits = [label in labels for label, labels in zip(truth, found["labels"], strict=True)]
        return {"coverage": np.mean(hits), "score": found["labels"].map(len).mean()}
    outside = np.maximum(found["lower"] - truth, 0) + np.maximum(truth - found["upper"], 0)
    quarters = (outside == 0).groupby(pd.qcut(found["prediction"].rank(method="first"), 4, labels=False)).mean()
    score = (found["upper"] - found["lower"] + 2 / (1 - LEVEL) * outside).mean()
    return {"coverage": (outside == 0).mean(), "score": score, **quarters.add_prefix("quarter ")}


def measure(case, seeds):
    X, y, groups = load(case)
    share = min(0.6, TRAINING_ROWS / len(X))
    for name, (model, grid) in models(case).items():
        ours, theirs = [], []
        for seed in seeds:
            old, new = next(GroupShuffleSplit(1, train_size=share, random_state=seed).split(X, y, groups))
            new = np.random.default_rng(seed).permutation(new)[:NEW_ROWS]
            given = X.iloc[old], y[old], groups[old], X.iloc[new], seed
            ours.append(judged(with_baho(case, model, grid, *given), y[new]))
            theirs.append(judged(with_mapie(case, model, *given), y[new]))
        ours, theirs = pd.DataFrame(ours).mean(), pd.DataFrame(theirs).mean()
        yield {
            "table": case.table,
            "kind": "classes" if case.of_classes else "groups" if case.group else "numbers",
            "model": name,
            "coverage": ours["coverage"],
            "MAPIE's coverage": theirs["coverage"],
            "worst quarter": ours.filter(like="quarter").min(),
            "MAPIE's worst": theirs.filter(like="quarter").min(),
            "score ratio": ours["score"] / theirs["score"],
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--half", choices=list(HALVES), default="held_out")
    parser.add_argument("--seed", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="names of tables, separated by commas")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds = range(arguments.seed, arguments.seed + arguments.repeats)
    cases = [case for case in HALVES[arguments.half] if any(name in case.table for name in arguments.only.split(","))]
    found = pd.DataFrame([row for case in cases for row in measure(case, seeds)])
    print(found.to_string(index=False, float_format="{:.3f}".format, na_rep=""))

    of_numbers = found[found["kind"] != "classes"]
    ratio = np.exp(np.log(of_numbers["score ratio"]).mean())
    print(f"\nThe interval score is {ratio:.3f} of MAPIE's, as a geometric mean.")
    misses = {
        "coverage": ~found["coverage"].between(*COVERAGE),
        "worst quarter": of_numbers["worst quarter"] < LEAST_IN_A_QUARTER,
        "interval score": of_numbers["score ratio"] > 1,
    }
    for name, missed in misses.items():
        print(f"The {name} misses its target in {missed.sum()} of {len(missed)} cases.")
    return int(any(missed.any() for missed in misses.values()))


if __name__ == "__main__":
    sys.exit(main())
