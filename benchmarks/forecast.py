"""Fit the forecast's constants on real learning curves, and print its figures, cross-validated by data set.

    python benchmarks/forecast.py CURVES.parquet

The file holds the accuracy curves of LCDB 1.0 (Mohr, Viering, Loog and van Rijn), with a row for each data set, learner
and training size. Its columns are dataset, learner, rows, train and validation; the last two are accuracies, as means
over the runs. Each curve is cut short and forecast further on.
"""

import sys
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares, minimize

from baho.advice.forecasting import curve_model as model
from baho.advice.forecasting.curve_model import Likelihood, MarginWeights, Prior, Projection, Trend
from baho.data.vectors import Floats

CUTS = (64, 256, 1024, 4096)
GROWTH = (2, 4, 16, 64)
AHEAD = np.log2(GROWTH)
FOLDS = 4
WHOLE = "whole curve"
DEGRADED = ("no training scores", "halvings only", "three points", "added noise")
# Round guesses, so that no fold starts from constants that have seen its data sets.
FIRST_PRIOR = Prior(-0.2, 0.1, 0.5, 0.4)
FIRST_TREND = Trend(0.1, 0.5, -0.1, 0.5, 0.2, 0.1)
FIRST_REACH = MarginWeights(0.05, 0.5, 0.5, 2, 0.5, 2)


class Cases(NamedTuple):
    likelihood: Likelihood
    kind: np.ndarray
    dataset: np.ndarray
    offset: Floats
    last: Floats  # errors, with one column
    truth: Floats  # and one for each growth; NaN where the curve ends sooner

    def take(self, chosen: np.ndarray) -> "Cases":
        return Cases(Likelihood(*(part[chosen] for part in self.likelihood)), *(part[chosen] for part in self[1:]))

    def errors(self, log_ratio: Floats) -> Floats:
        return ((self.last + self.offset) * np.exp(log_ratio.clip(max=10)) - self.offset).clip(0, 1)


def degrade(points: Floats, kind: str, random: np.random.Generator) -> Floats:
    """A curve (rows, validation error, training error) as a user with less patience would have measured it."""
    rows, error, train = points
    noise = 0.03 * np.sqrt(error * (1 - error)) * (rows[-1] / rows) ** 0.25 * random.normal(size=len(rows))
    return {
        WHOLE: points,
        "no training scores": np.array([rows, error, train * np.nan]),
        "halvings only": points[:, ::-2][:, ::-1],
        "three points": points[:, -5::2],
        "added noise": np.array([rows, (error + noise).clip(0, 1), train]),
    }[kind]


def cut_curves(curves: pd.DataFrame) -> Cases:
    """Every cut with eight points or more as it is, and every cut once in a degraded form."""
    random, alike = np.random.default_rng(0), defaultdict(list)
    for (dataset, _), curve in curves.sort_values("rows").groupby(["dataset", "learner"]):
        points = np.array([curve.rows, 1 - curve.validation, 1 - curve.train])
        errors = dict(zip(*points[:2], strict=True))
        for cut in CUTS:
            seen = points[:, points[0] <= cut]
            if cut in errors and 4 * cut in errors and seen.shape[1] >= 5:
                truth = [errors.get(growth * cut, np.nan) for growth in GROWTH]
                for kind in [random.choice(DEGRADED), *[WHOLE] * (seen.shape[1] >= 8)]:
                    rows, error, train = degrade(seen, kind, random)
                    alike[tuple(rows)].append((kind, dataset, error, train, truth))
    readings, details = [], []
    for rows, cases in alike.items():
        kind, dataset, error, train, truth = map(np.array, zip(*cases, strict=True))
        offset = model.offset(error, 1.0)
        readings.append(model.likelihoods(np.array(rows), error + offset, train + offset))
        details.append((kind, dataset, offset, error[:, -1:], truth))
    likelihood = Likelihood(*map(np.concatenate, zip(*readings, strict=True)))
    return Cases(likelihood, *map(np.concatenate, zip(*details, strict=True)))


def fit_trend(cases: Cases) -> tuple[Prior, Trend]:
    """The least absolute error, with the far horizons weighted less as their errors are larger."""
    known, split = np.isfinite(cases.truth), len(FIRST_PRIOR)
    to_posterior = lru_cache(maxsize=split + 1)(
        lambda prior: model.to_posterior(cases.likelihood, prior)
    )  # the costly step

    def misses(constants: Floats) -> Floats:
        path = model.project(to_posterior(Prior(*constants[:split])), AHEAD, Trend(*constants[split:]))
        return ((cases.errors(path.level - path.fall) - cases.truth) / np.sqrt(AHEAD))[known]

    found = least_squares(misses, FIRST_PRIOR + FIRST_TREND, loss="soft_l1", f_scale=0.002, x_scale="jac", ftol=1e-3)
    constants = found.x.round(3).tolist()
    return Prior(*constants[:split]), Trend(*constants[split:])


def fit_reach(path: Projection, overshoot: Floats) -> MarginWeights:
    """A quantile regression for the margin that 97.5% of the overshoots stay within."""

    def pinball(constants: Floats) -> float:
        excess = overshoot - model.margin(path, MarginWeights(*constants))
        return 100 * float(np.nanmean(np.maximum(0.975 * excess, -0.025 * excess)))

    found = minimize(pinball, FIRST_REACH, bounds=[(0.001, None)] * len(FIRST_REACH))
    return MarginWeights(*found.x.round(3).tolist())


def fit(cases: Cases) -> tuple[Prior, Trend, MarginWeights, MarginWeights]:
    prior, trend = fit_trend(cases)
    path = model.project(model.to_posterior(cases.likelihood, prior), AHEAD, trend)
    worse_by = np.log((cases.truth + cases.offset) / (cases.last + cases.offset)) - (path.level - path.fall)
    return prior, trend, fit_reach(path, -worse_by), fit_reach(path, worse_by)


def judge(cases: Cases, prior: Prior, trend: Trend, better: MarginWeights, worse: MarginWeights) -> pd.DataFrame:
    path = model.project(model.to_posterior(cases.likelihood, prior), AHEAD, trend)
    shifts = (-model.margin(path, better), 0, model.margin(path, worse))
    low, value, high = (cases.errors(path.level - path.fall + shift) for shift in shifts)
    columns = {
        "curve": np.repeat(cases.kind, len(GROWTH)),
        "growth": np.tile(GROWTH, len(cases.kind)),
        "miss": np.abs(value - cases.truth),
        "miss_of_last": np.abs(cases.last - cases.truth),
        "coverage": (low <= cases.truth) & (cases.truth <= high),
        "width": high - low,
    }
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}).dropna()


def main(path: str) -> None:
    cases = cut_curves(pd.read_parquet(path))
    fold = np.unique(cases.dataset, return_inverse=True)[1] % FOLDS
    judged = pd.concat(judge(cases.take(fold == k), *fit(cases.take(fold != k))) for k in range(FOLDS))
    groups = judged.groupby(["curve", "growth"])
    means = groups.mean().assign(forecasts=groups.size(), error_ratio=lambda mean: mean.miss / mean.miss_of_last)
    print("On data sets left out of the fit. The error is a ratio to that of repeating the last value.")
    print(means[["forecasts", "error_ratio", "coverage", "width"]].round(3).to_string(), end="\n\n")
    print("Fitted on all curves, for advice/forecasting/curve_model.py:")
    for name, constants in zip(("PRIOR", "TREND", "BETTER", "WORSE"), fit(cases), strict=True):
        print(f"{name} = {constants}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
