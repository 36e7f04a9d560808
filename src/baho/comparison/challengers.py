"""Whether each model beats the first, and how many rows would tell where that is unclear."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, isfinite, log10
from statistics import NormalDist

from baho.comparison.experiments import Gain, grade
from baho.metrics.registry import Metric
from baho.report.estimates import Estimate
from baho.report.selection import Comparison

_POWER = 0.8


@dataclass(frozen=True)
class Rival:
    name: str
    score: Estimate
    gain: Gain  # over the first model
    failure: str | None = None


def least_that_matters(scores: Sequence[Estimate], baseline: Estimate, metric: Metric, tolerance: float) -> float:
    """`tolerance` is a share of the distance from a constant guess to the best score."""
    best = max((metric.sign * score.value for score in scores if score.value is not None), default=None)
    if best is None or baseline.value is None:
        return 0.0
    return tolerance * abs(best - metric.sign * baseline.value)


def judge(rivals: Sequence[Rival], least: float, rows: int) -> tuple[Comparison, ...]:
    """Outcomes that allow for the number of rivals."""
    tried = [rival for rival in rivals if not rival.failure]
    grades = iter(grade([rival.gain for rival in tried], least, two_sided=True))
    comparisons = []
    for rival in rivals:
        if rival.failure:
            untried = Estimate(reason=rival.failure)
            comparisons.append(Comparison(rival.name, untried, "not_tried", untried, reason=rival.failure))
            continue
        gain, graded = rival.gain, next(grades)
        needed, reason = None, graded.reason
        if graded.outcome == "unclear" and isfinite(gain.value) and isfinite(gain.error):
            if gain.value == 0 and gain.error == 0:
                reason = "the two score alike on every row"
            elif abs(gain.value) + gain.reach < least:
                reason = "any difference is too small to matter"
            elif not gain.reach < abs(gain.value) < least:
                needed = _rows_to_settle(gain, least, rows, len(tried))
        comparisons.append(Comparison(rival.name, gain.estimate(), graded.outcome, rival.score, needed, reason))
    return tuple(comparisons)


def _rows_to_settle(gain: Gain, least: float, rows: int, rivals: int) -> int | None:
    """Rows that would show, four times in five, that a gain of this size is real or is too small to matter."""
    distance = max(abs(gain.value), least - abs(gain.value))
    if not distance:
        return None
    errors = NormalDist().inv_cdf(1 - 0.025 / rivals) + NormalDist().inv_cdf(_POWER)
    needed = rows * max((errors * gain.error / distance) ** 2, 1.5)
    return int(round(needed, 1 - floor(log10(needed))))
