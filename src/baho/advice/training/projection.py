"""How much lower a validation loss will get: quantile regression on a few summaries of its curve.

benchmarks/training_forecast.py fits the constants on real runs, and measures them on problems that it held out.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from baho.data.vectors import Floats

FEWEST_POINTS = 4  # a line through the last three, and one before them
_MOST_FALL = 10  # times the loss that is left: a first loss may be huge, and would make any later gain look small
MOST_GAIN = 3  # times the scale. So few runs gain more that the fit says nothing about them


class Constants(NamedTuple):
    """A row for each of the low end, the median and the high end of the gain."""

    weights: Floats  # of the summaries. Their sum is the root of the gain from twice the steps, as a share of the scale
    powers: Floats  # the gain grows as this power of the number of doublings


FITTED = Constants(
    weights=np.array(
        [
            [-0.002, 0.185, 0.298, -1.18, 0.235, 0.045, -0.461],
            [0.007, 0.318, 0.194, -0.645, 0.568, 0.14, -0.012],
            [0.128, 0.006, 0.308, -0.487, 0.173, 0.497, 0.667],
        ]
    ),
    powers=np.array([1.15, 1.0, 1.1]),
)


class RecentSlope(NamedTuple):
    fall: float  # for each doubling of the steps
    scatter: float  # the standard deviation about the line


@dataclass(frozen=True)
class GainProjection:
    summaries: Floats
    scale: float  # the fall so far, within limits
    room: float  # the most that can still be gained

    def gains(self, growth: float) -> Floats:
        """The low end, the median and the high end of the gain in the best loss, with `growth` times the steps."""
        doubled = np.sort(np.maximum(FITTED.weights @ self.summaries, 0) ** 2)
        shares = np.sort(doubled * np.log2(growth) ** FITTED.powers)
        return np.asarray(np.minimum(shares * self.scale, self.room))


def project(elapsed: Floats, losses: Floats) -> GainProjection:
    """Sums up finite losses, measured after the rising numbers of steps `elapsed`. A perfect loss is 0, if any is."""
    best = float(losses.min())
    fall = float(losses[0]) - best
    tamed = np.minimum(losses, losses[0] + fall)  # a spike says little of the trend
    half, quarter = (_trend(elapsed, tamed, share) for share in (1 / 2, 1 / 4))
    scale = max(min(fall, _MOST_FALL * abs(best)), half.scatter)
    best_so_far = np.minimum.accumulate(losses)

    def root(amount: float) -> float:
        return float(np.sqrt(np.clip(amount / scale, 0, MOST_GAIN))) if scale else 0.0

    def gained_in(last_share: float) -> float:
        return root(best_so_far[max(int(len(losses) * (1 - last_share)) - 1, 0)] - best)

    pace, left = root(min(half.fall, quarter.fall)), root(abs(best))
    summaries = [1, pace, pace * left, pace / np.sqrt(len(losses)), gained_in(1 / 4), gained_in(1 / 2) * left]
    return GainProjection(np.array([*summaries, root(half.scatter)]), scale, best if best >= 0 else np.inf)


def _trend(elapsed: Floats, losses: Floats, last_share: float) -> RecentSlope:
    """A line through the last losses, against the logarithm of the steps."""
    count = max(round(len(losses) * last_share), FEWEST_POINTS - 1)
    doublings, recent = np.log2(elapsed[-count:]), losses[-count:]
    doublings, recent = doublings - doublings.mean(), recent - recent.mean()
    slope = doublings @ recent / (doublings @ doublings)
    return RecentSlope(-slope, float(np.sqrt(np.sum((recent - slope * doublings) ** 2) / (count - 2))))
