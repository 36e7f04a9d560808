"""How often the verdict from predictions alone is right, and how often the intervals of its gaps hold the truth.

Each part's predictions are drawn with a known skill, so that every true score and gap has a closed form.
Usage: python benchmarks/predictions_alone.py [--runs 100] [--first-seed 1000]
"""

import argparse
from collections import Counter
from statistics import NormalDist

import numpy as np
from scipy.special import expit

import baho

PARTS = ("train", "validation", "test")
SIZES = ((1_000, 300, 300), (6_000, 2_000, 2_000))
METRICS = ("accuracy", "roc_auc", "rmse")
REFERENCE = 0.85
# The skill on each part, as a share of the way from a constant guess to a perfect score; and the right verdict.
CASES = {
    "high bias": ((0.52, 0.50, 0.50), "high_bias"),
    "high variance": ((0.92, 0.55, 0.55), "high_variance"),
    "both, mostly bias": ((0.45, 0.30, 0.30), "high_bias"),
    "both, mostly variance": ((0.72, 0.30, 0.30), "high_variance"),
    "good fit": ((0.88, 0.85, 0.85), "good_fit"),
    "overfitted choices": ((0.88, 0.85, 0.55), "test_differs"),
}


def true_score(metric: str, skill: float) -> float:
    return 1 - skill if metric == "rmse" else (1 + skill) / 2


def draw(metric: str, skill: float, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The truth, and predictions whose expected score is `true_score`."""
    if metric == "rmse":
        truth = rng.normal(size=rows)
        return truth, truth + true_score(metric, skill) * rng.normal(size=rows)
    truth = rng.integers(0, 2, rows)
    distance = NormalDist().inv_cdf(true_score(metric, skill)) / (1 if metric == "accuracy" else 2**0.5)
    return truth, expit(distance * (2 * truth - 1) + rng.normal(size=rows))


def run(case: str, metric: str, sizes: tuple[int, ...], seed: int) -> Counter[str]:
    skills, wanted = CASES[case]
    rng = np.random.default_rng([seed, list(CASES).index(case), METRICS.index(metric), sizes[0]])
    truth, said = map(
        np.concatenate, zip(*(draw(metric, *part, rng) for part in zip(skills, sizes, strict=True)), strict=True)
    )
    pred, proba = (said, None) if metric == "rmse" else (None, said)
    reference = true_score(metric, REFERENCE)
    report = baho.score(truth, pred, proba, split=np.repeat(PARTS, sizes), reference=reference, metric=metric)
    assert report.gaps and report.verdict
    found: str = report.verdict.kind
    if found == "inconclusive" and any(finding.code == "test_differs" for finding in report.findings):
        found = "test_differs"
    tally = Counter(["runs", "right" if found == wanted else "unsure" if found == "inconclusive" else "wrong"])
    scores = [reference, *(true_score(metric, skill) for skill in skills)]
    losses = np.diff(scores) * (1 if metric == "rmse" else -1)
    for name, loss in zip(("bias", "variance", "overfitting"), losses, strict=True):
        gap = getattr(report.gaps, name)
        tally[name] += bool(gap.low <= loss <= gap.high)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="for each case, metric and size")
    parser.add_argument("--first-seed", type=int, default=1_000)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.runs)
    shown = ("right", "unsure", "wrong", "bias", "variance", "overfitting")
    print("| Validation rows | Case | Right | Inconclusive | Wrong | Bias covered | Variance | Overfitting |")
    print("|---" * 8 + "|")
    for sizes in SIZES:
        tallies = {
            case: sum((run(case, metric, sizes, seed) for metric in METRICS for seed in seeds), Counter[str]())
            for case in CASES
        }
        for case, tally in (tallies | {"all": sum(tallies.values(), Counter[str]())}).items():
            shares = (f"{tally[key] / tally['runs']:.1%}" for key in shown)
            print("|", " | ".join([f"{sizes[1]:,}", case, *shares]), "|")


if __name__ == "__main__":
    main()
