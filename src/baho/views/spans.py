"""The stretch of an axis that shows what matters, where one wild figure would flatten the rest."""

from collections.abc import Iterable, Sequence
from statistics import median

from baho.report.estimates import Estimate

Span = tuple[float, float]


def ends(estimates: Iterable[Estimate]) -> list[float]:
    return [end for each in estimates for end in (each.low, each.value, each.high) if end is not None]


def padded(values: Sequence[float], share: float = 0.06) -> Span:
    low, high = min(values, default=0.0), max(values, default=0.0)
    margin = (high - low) * share or abs(high) * share or share
    return low - margin, high + margin


def gain_span(gains: Sequence[Estimate]) -> Span:
    """Zero and every gain; a great loss or a very wide interval runs off the edge."""
    values = [0.0, *(gain.value for gain in gains if gain.value is not None)]
    sizes = [max(map(abs, ends([gain]))) for gain in gains if gain.value is not None]
    reach = 1.5 * max(*values, median(sizes or [0.0])) or max(sizes, default=0.0)
    return padded([0.0, *(min(max(end, -reach), 2 * reach) for end in ends(gains))])


def change_span(gains: Sequence[Estimate], higher_is_better: bool) -> Span:
    low, high = gain_span(gains)
    return (low, high) if higher_is_better else (-high, -low)
