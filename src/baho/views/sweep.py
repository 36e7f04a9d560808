"""The figures at each stop of the threshold slider."""

from decimal import ROUND_FLOOR, Context
from typing import NamedTuple

from baho.report.inspection import Threshold, ThresholdPoint

_DIGITS = range(6, 18)


class Rates(NamedTuple):
    precision: float | None
    recall: float | None
    f1: float | None


def rates(point: ThresholdPoint) -> Rates:
    wholes = (point.tp + point.fp, point.tp + point.fn, point.tp + (point.fp + point.fn) / 2)
    return Rates(*(point.tp / whole if whole else None for whole in wholes))


def cut(value: float, threshold: Threshold) -> str:
    """A threshold rounded down, so that the rows which lie on it stay positive when it is typed back in."""
    below = max((point.threshold for point in threshold.sweep if point.threshold < value), default=float("-inf"))
    shorter = (float(Context(digits, ROUND_FLOOR).create_decimal(repr(value))) for digits in _DIGITS)
    return repr(next(short for short in shorter if short > below))
