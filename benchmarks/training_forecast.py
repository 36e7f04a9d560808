"""Fit the constants of the forecast along the steps, and print its figures on problems that were held out.

    python benchmarks/training_forecast.py RUNS.parquet

The file holds public training runs, in the columns that training_cuts.py describes. The constants in baho were fitted
on 649 runs of 18 problems, from DeepOBS (Schneider, Balles and Hennig), TaskSet (Metz et al.) and OverfitGuard.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from training_cuts import GROWTHS, Cut, cuts, report

from baho.advice.training import projection
from baho.advice.training.projection import FEWEST_POINTS, MOST_GAIN, Constants, project

# The ends lie further out than a 90% interval's would, since a new problem differs from those that were fitted.
QUANTILES = (0.025, 0.5, 0.965)
POWERS = np.arange(0.3, 1.55, 0.05)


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
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    runs = pd.read_parquet(sys.argv[1])
    fitter, judged = Fitter(runs), list(cuts(runs))
    constants = fitter.without("problem", None)
    print(f"weights={constants.weights.tolist()}\npowers={constants.powers.tolist()}")
    report("Each problem held out", fitter.held_out(judged))
    report("Each source held out", fitter.held_out(judged, "source"))
    short = [cut for cut in cuts(runs, (8, 4, 2), 4, FEWEST_POINTS) if len(cut.train) < 8]
    report("Logs of 4 to 7 figures, each problem held out", fitter.held_out(short))
