"""Whether each model beats the first, and how many rows would tell where that is unclear."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import floor, isfinite, log10
from statistics import NormalDist

from baho.metrics.gains import Gain
from baho.metrics.grading import grade
from baho.metrics.predictions import Predictions
from baho.metrics.registry import Metric
from baho.report.conclusions import Comparison
from baho.report.estimates import Estimate, Scores

_POWER = 0.8


@dataclass(frozen=True)
class Challenger:
    name: str
    score: Estimate
    gain: Gain
    failure: str | None = None
    metrics: Mapping[str, Estimate] = field(default_factory=dict)
    against: str | None = None  # the model that the gain is over; None for the first
    predictions: tuple[Sequence[Predictions], Sequence[Predictions]] = ((), ())  # that model's, and its own


def minimum_gain(first: Scores, challengers: Sequence[Challenger], metric: Metric, tolerance: float) -> float:
    """The least gain that matters: `tolerance` times the distance from a constant guess to the best score."""
    scores = [first.validation, *(each.score for each in challengers)]
    best = max((metric.merit(score.value) for score in scores if score.value is not None), default=None)
    if best is None or first.baseline.value is None:
        return 0.0
    return tolerance * abs(best - metric.merit(first.baseline.value))


def judge_challengers(challengers: Sequence[Challenger], min_gain: float, rows: int) -> tuple[Comparison, ...]:
    """Outcomes that allow for the number of rivals."""
    tried = [challenger for challenger in challengers if not challenger.failure]
    grades = iter(grade([challenger.gain for challenger in tried], min_gain, two_sided=True))
    comparisons = []
    for challenger in challengers:
        if challenger.failure:
            untried = Estimate(reason=challenger.failure)
            comparisons.append(Comparison(challenger.name, untried, "not_tried", untried, reason=challenger.failure))
            continue
        gain, graded = challenger.gain, next(grades)
        needed, reason = None, graded.reason
        if graded.outcome == "unclear" and isfinite(gain.value) and isfinite(gain.error):
            if gain.value == 0 and gain.error == 0:
                reason = "the two score alike on every row"
            elif abs(gain.value) + gain.margin < min_gain:
                reason = "any difference is too small to matter"
            elif not gain.margin < abs(gain.value) < min_gain:
                needed = _rows_to_settle(gain, min_gain, rows, len(tried))
        comparisons.append(
            Comparison(
                challenger.name,
                gain.estimate(),
                graded.outcome,
                challenger.score,
                needed,
                reason,
                dict(challenger.metrics),
                challenger.against,
            )
        )
    return tuple(comparisons)


def _rows_to_settle(gain: Gain, min_gain: float, rows: int, challengers: int) -> int | None:
    """Rows that would show, four times in five, that a gain of this size is real or is too small to matter."""
    distance = max(abs(gain.value), min_gain - abs(gain.value))
    if not distance:
        return None
    errors = NormalDist().inv_cdf(1 - 0.025 / challengers) + NormalDist().inv_cdf(_POWER)
    needed = rows * max((errors * gain.error / distance) ** 2, 1.5)
    return int(round(needed, 1 - floor(log10(needed))))
