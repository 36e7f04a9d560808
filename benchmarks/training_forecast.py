"""Fit the constants of the forecast along the steps, and print its figures on problems that were held out.

    python benchmarks/training_forecast.py

The runs are from DeepOBS, TaskSet and OverfitGuard. Each is cut short, and judged on the rest. Gains, errors and widths
are shares of the run's fall up to the cut.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import baho
from baho.advice.training import projection
from baho.advice.training.projection import FEWEST_POINTS, MOST_GAIN, Constants, project

RUNS = Path(__file__).resolve().parents[2] / "shared" / "data" / "training_runs.parquet"
GROWTHS = (1.5, 2, 4)
# The ends lie further out than a 90% interval's would, since a new problem differs from those that were fitted.
QUANTILES = (0.025, 0.5, 0.965)
POWERS = np.arange(0.3, 1.55, 0.05)
WORTH_IT, NOT_WORTH_IT = 0.05, 0.005


class Cut(NamedTuple):
    source: str
    problem: str
    train: np.ndarray
    validation: np.ndarray
    gains: np.ndarray  # in the best loss, at each growth; NaN beyond the end of the run

    @property
    def fall(self) -> float:
        return self.validation[0] - self.validation.min()

    @property
    def log(self) -> pd.DataFrame:
        return pd.DataFrame({"epoch": np.arange(len(self.train)) + 1, "loss": self.train, "val_loss": self.validation})


def cuts(runs: pd.DataFrame, parts=(8, 4, 2), every: int = 1, fewest: int = 8) -> Iterator[Cut]:
    """The first eighth, quarter and half of each run that has learned something and is still finite."""
    for (source, problem, _), run in runs.groupby(["source", "problem", "run"]):
        train, validation = run[["train", "validation"]].to_numpy(float)[every - 1 :: every].T
        for seen in (len(train) // part for part in parts):
            if seen >= fewest and np.isfinite([train[:seen], validation[:seen]]).all():
                ends = [int(np.ceil(growth * seen)) for growth in GROWTHS]
                later = np.array([np.nanmin(validation[:end]) if end <= len(train) else np.nan for end in ends])
                cut = Cut(source, problem, train[:seen], validation[:seen], validation[:seen].min() - later)
                if cut.fall > 0.03 * abs(validation[0]):
                    yield cut


def pinball(errors: np.ndarray, quantile: float) -> float:
    return np.nanmean(np.maximum(quantile * errors, (quantile - 1) * errors))


def quantile_regression(summaries: np.ndarray, roots: np.ndarray, quantile: float) -> np.ndarray:
    """By iteratively reweighted least squares."""
    weights = np.linalg.lstsq(summaries, roots)[0]
    for _ in range(60):
        pull = 1 / np.maximum(abs(roots - summaries @ weights), 2e-3)
        weights = np.linalg.solve(summaries.T * pull @ summaries, summaries.T @ (pull * roots + 2 * quantile - 1))
    return weights


def fit(summaries: np.ndarray, roots: np.ndarray) -> Constants:
    weights = np.array([quantile_regression(summaries, roots[:, GROWTHS.index(2)], one) for one in QUANTILES])
    powers = []
    for row, quantile in zip(weights, QUANTILES, strict=True):
        doubled = np.maximum(summaries @ row, 0)[:, None]
        losses = [pinball(roots - doubled * np.log2(GROWTHS) ** (power / 2), quantile) for power in POWERS]
        powers.append(POWERS[np.argmin(losses)])
    return Constants(weights.round(3), np.round(powers, 2))


def answer(cut: Cut) -> dict[str, float]:
    training = baho.curves(cut.log).training
    row = {"problem": cut.problem, "train_on": training.state == "improving"}
    for growth, point, gain in zip(GROWTHS, training.forecast, cut.gains, strict=True):
        high, value, low = (training.best_score - end for end in (point.score.low, point.score.value, point.score.high))
        row |= {
            f"gain {growth}": np.minimum(gain / cut.fall, 1),
            f"error {growth}": np.minimum(abs(value - gain) / cut.fall, 1),
            f"covers {growth}": np.nan if np.isnan(gain) else float(low - 1e-12 <= gain <= high + 1e-12),
            f"width {growth}": (high - low) / cut.fall,
        }
    return row


def share_right(train_on: pd.Series, gain: pd.Series) -> float:
    """The mean of the shares that are right where twice the steps gain much, and where they gain next to nothing."""
    return (train_on[gain >= WORTH_IT].mean() + 1 - train_on[gain <= NOT_WORTH_IT].mean()) / 2


def report(title: str, rows: list[dict[str, float]]) -> None:
    found = pd.DataFrame(rows)
    print(f"{title}: {len(found):,} cuts; train on? right {share_right(found.train_on, found['gain 2']):.3f}")
    for growth in GROWTHS:
        error, gain, covers, width = (found[f"{name} {growth}"] for name in ("error", "gain", "covers", "width"))
        print(
            f"  {growth:3} times: error against no change {error.mean() / gain.mean():.3f}, "
            f"coverage {covers.mean():.3f}, median width {width.median():.3f}"
        )


class Fitter:
    """Fits on more cuts than are judged, and on every fourth epoch too, as short logs have them."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self.cuts = [*cuts(runs, (12, 8, 6, 4, 3, 2), 1, FEWEST_POINTS), *cuts(runs, (8, 4, 2), 4, FEWEST_POINTS)]
        projections = [project(np.arange(len(cut.train)) + 1.0, cut.validation) for cut in self.cuts]
        self.summaries = np.array([one.summaries for one in projections])
        shares = np.array([cut.gains / one.scale for cut, one in zip(self.cuts, projections, strict=True)])
        self.roots = np.sqrt(np.minimum(shares, MOST_GAIN))

    def without(self, field: str, name: str | None) -> Constants:
        is_kept = np.array([getattr(cut, field) != name for cut in self.cuts])
        return fit(self.summaries[is_kept], self.roots[is_kept])

    def held_out(self, judged: list[Cut], field: str = "problem") -> Iterator[Cut]:
        """Yields each cut while baho has constants that were fitted without its problem, or its source."""
        shipped = projection.FITTED
        for name in dict.fromkeys(getattr(cut, field) for cut in judged):
            projection.FITTED = self.without(field, name)
            yield from (cut for cut in judged if getattr(cut, field) == name)
        projection.FITTED = shipped


if __name__ == "__main__":
    runs = pd.read_parquet(RUNS)
    fitter, judged = Fitter(runs), list(cuts(runs))
    constants = fitter.without("problem", None)
    print(f"weights={constants.weights.tolist()}\npowers={constants.powers.tolist()}")
    report("Each problem held out", list(map(answer, fitter.held_out(judged))))
    report("Each source held out", list(map(answer, fitter.held_out(judged, "source"))))
    short = [cut for cut in cuts(runs, (8, 4, 2), 4, FEWEST_POINTS) if len(cut.train) < 8]
    report("Logs of 4 to 7 figures, each problem held out", list(map(answer, fitter.held_out(short))))
