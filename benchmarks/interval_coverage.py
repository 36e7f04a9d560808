"""How often each 95% interval holds the true value, and how wide it is beside the percentile bootstrap's.

Usage: python benchmarks/interval_coverage.py [runs a cell]
"""

import sys
from collections import defaultdict
from statistics import NormalDist

import numpy as np
from scipy import stats
from scipy.special import expit

from baho.metrics.predictions import Predictions
from baho.metrics.registry import METRICS, estimate_all

NEGATIVES_EACH = 20
ERRORS = {"normal": stats.norm(), "t, 5 df": stats.t(5), "t, 3 df": stats.t(3), "lognormal": stats.lognorm(1)}


def classified(random, shape, auc, positives, fixed=True):
    """Calibrated probabilities from normal or exponential scores. Labels cut where both classes are equally dense."""
    rows = positives * (1 + NEGATIVES_EACH)
    positives = positives if fixed else random.binomial(rows, positives / rows)
    truth = np.repeat([1, 0], [positives, rows - positives])
    if shape == "normal":
        gap = 2**0.5 * NormalDist().inv_cdf(auc)
        evidence = gap * (random.normal(size=len(truth)) + gap * truth - gap / 2)
    else:
        scale = auc / (1 - auc)
        evidence = random.exponential(np.where(truth, scale, 1)) * (1 - 1 / scale) - np.log(scale)
    return Predictions("binary", truth, (evidence >= 0).astype(int), expit(evidence - np.log(NEGATIVES_EACH)), True)


def regressed(random, errors):
    pred = random.normal(100, 3, len(errors))
    return Predictions("regression", pred + errors, pred)


def simulate(draw, population, runs):
    """For each metric and run: whether the interval covered, and whether it came with a warning."""
    truth = {name: estimate.value for name, estimate in estimate_all(population).items()}
    results = defaultdict(list)
    for _ in range(runs):
        for name, estimate in estimate_all(draw()).items():
            if estimate.low is not None:
                results[name].append((estimate.low <= truth[name] <= estimate.high, estimate.warning is not None))
    return {name: np.array(rows).T for name, rows in results.items()}


def width_ratios(draw, random, samples=3, draws=400):
    ours, theirs = defaultdict(float), defaultdict(float)
    for _ in range(samples):
        p = draw()
        estimates = estimate_all(p)
        resampled = (p.take(random.integers(len(p), size=len(p))) for _ in range(draws))
        values = [[METRICS[name].value(again) for name in estimates] for again in resampled]
        for name, (low, high) in zip(estimates, np.quantile(values, [0.025, 0.975], axis=0).T, strict=True):
            ours[name] += estimates[name].high - estimates[name].low
            theirs[name] += high - low
    return [ours[name] / theirs[name] for name in ours]


def line(title, cells):
    print(f"{title:<38}" + "".join(f"{cell:>10.9}" for cell in cells), flush=True)


def classes(shape, runs, random):
    least, widest = 1.0, 0.0
    line("Coverage, %", list(estimate_all(classified(random, "normal", 0.8, 10))))
    for auc in (0.8, 0.95):
        population = classified(random, shape, auc, 100_000)
        for positives, fixed in ((10, True), (10, False), (30, True), (1000, True)):

            def draw(cell=(shape, auc, positives, fixed)):
                return classified(random, *cell)

            covered = [hits.mean() for hits, _ in simulate(draw, population, runs).values()]
            line(
                f"{shape}, AUC {auc}, {'' if fixed else 'about '}{positives} positives",
                [f"{100 * share:.1f}" for share in covered],
            )
            least = min(least, *covered)
        ratios = width_ratios(draw, random)
        line("  width / the bootstrap's", [f"{ratio:.2f}" for ratio in ratios])
        widest = max(widest, *ratios)
    print(f"Least coverage {least:.1%}; widest interval {widest:.2f}× the bootstrap's\n")


def numbers(runs, random):
    line("Covered / warned / missed unwarned, %", [])
    for errors, law in ERRORS.items():
        # Quantiles, not draws: one outlier among millions of draws would move the true value.
        population = regressed(random, law.ppf((np.arange(1_000_000) + 0.5) / 1_000_000))
        for rows in (30, 200, 2000):
            samples = iter(law.rvs((runs, rows), random_state=random))
            results = simulate(lambda samples=samples: regressed(random, next(samples)), population, runs)
            cells = (
                f"{name} {100 * hits.mean():.1f} / {100 * warned.mean():3.0f} / {100 * (~hits & ~warned).mean():4.1f}"
                for name, (hits, warned) in results.items()
                if name != "mse"  # its interval is that of RMSE, squared
            )
            print(f"{errors + f', {rows} rows':<22}", "   ".join(cells), flush=True)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    for shape in ("normal", "skewed"):
        classes(shape, runs, np.random.default_rng(0))
    numbers(runs, np.random.default_rng(1))
