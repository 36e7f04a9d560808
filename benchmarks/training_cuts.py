"""Cuts training runs short, and judges what `curves` says of each cut by the rest of its run.

Runs come as a table with a row for each epoch, in order, and the columns source, problem, run, train and validation.
The last two are losses. Gains, errors and widths are shares of the run's fall up to the cut.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

import baho

GROWTHS = (1.5, 2, 4)
WORTH_IT, NOT_WORTH_IT = 0.05, 0.005  # what twice the epochs gain; a cut between the two has no clear answer
PATIENCES = (5, 10, 20)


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


def answer(cut: Cut) -> dict[str, float]:
    """Whether baho and early stopping would train on, and how baho's forecasts fare."""
    training = baho.curves(cut.log).training
    waited = len(cut.validation) - 1 - cut.validation.argmin()
    row = {"baho": training.state == "improving"} | {f"patience {epochs}": waited < epochs for epochs in PATIENCES}
    for growth, point, gain in zip(GROWTHS, training.forecast, cut.gains, strict=True):
        high, value, low = (training.best_score - end for end in (point.score.low, point.score.value, point.score.high))
        row |= {
            f"gain {growth}": np.minimum(gain / cut.fall, 1),
            f"error {growth}": np.minimum(abs(value - gain) / cut.fall, 1),
            f"covers {growth}": np.nan if np.isnan(gain) else float(low - 1e-12 <= gain <= high + 1e-12),
            f"width {growth}": (high - low) / cut.fall,
        }
    return row


def report(title: str, cuts: Iterable[Cut]) -> None:
    found = pd.DataFrame(map(answer, cuts))
    pays, does_not = found[found["gain 2"] >= WORTH_IT], found[found["gain 2"] <= NOT_WORTH_IT]
    print(f"{title}: {len(found):,} cuts; training on pays in {len(pays)}, and does not in {len(does_not)}")
    for who in ("baho", *(f"patience {epochs}" for epochs in PATIENCES)):
        goes_on, stops = pays[who].mean(), 1 - does_not[who].mean()
        print(f"  {who:12} goes on {goes_on:.3f}, stops {stops:.3f}, mean {(goes_on + stops) / 2:.3f}")
    for growth in GROWTHS:
        error, gain, covers, width = (found[f"{name} {growth}"] for name in ("error", "gain", "covers", "width"))
        print(
            f"  {growth:3} times: error against no change {error.mean() / gain.mean():.3f}, "
            f"coverage {covers.mean():.3f}, median width {width.median():.3f}"
        )
