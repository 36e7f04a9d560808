"""What every metric is: a few traits, a value, an interval, and each row's part in its variance."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isfinite, nan
from typing import Literal, TypeVar

import numpy as np

from baho.data.vectors import Floats
from baho.metrics.intervals import Z, z_with_groups
from baho.metrics.predictions import Predictions, Scored
from baho.report.estimates import Estimate, TaskKind

Needs = Literal["labels", "ranking", "probabilities", "numbers"]
CLASSES: tuple[TaskKind, ...] = ("binary", "multiclass")
S = TypeVar("S", bound=Scored)
_FEW_GROUPS = 10  # with fewer, the variance between groups is too uncertain to go without a warning


@dataclass(frozen=True)
class Interval:
    low: float | None
    high: float | None
    method: str
    warning: str | None = None


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    name: str
    needs: Needs
    higher_is_better: bool = True
    low: float = 0.0
    high: float = 1.0
    tasks: tuple[TaskKind, ...] = CLASSES
    chance: float | None = None  # what a constant guess scores, where that is the same on any rows
    averages_classes: bool = False  # with three or more, it is the mean over them, in which rare ones do not count
    reads_decisions: bool = False  # even where there are probabilities
    is_ranked_by_fold: bool = False  # pooled folds give it each score's rank within its fold
    ideal: float | None = None  # where the best value is not at an end of the range
    ignores_skill: bool = False  # a constant guess gets the best value, so beating one is no test
    undefined: str = "no row has any weight"  # why it may have no value
    is_own: bool = True  # False for a user's scorer, which is slow and needs its rows in memory

    @property
    def sign(self) -> int:
        """What a difference is multiplied by to make it a gain."""
        return 1 if self.higher_is_better else -1

    def merit(self, value: float) -> float:
        """Higher is better. A gain is a difference of two of these."""
        return self.sign * value if self.ideal is None else -abs(value - self.ideal)

    def after_gain(self, value: float, gain: float) -> float:
        """The value once it has gained this much, within the metric's range."""
        sign = self.sign if self.ideal is None or value < self.ideal else -self.sign
        return min(max(value + sign * gain, self.low), self.high)

    def value(self, p: Scored) -> float:
        """NaN where it is undefined."""
        if self.lacks(p):
            return nan
        value = self._value(self.counted(p))
        return value if -inf < value < inf else nan

    def influence(self, p: Scored, piece: Predictions | None = None) -> Floats:
        """Each row's first-order contribution to the value, or 0 where that is undefined.

        The squares sum to the value's variance. With `piece`, it is given for that part of `p` alone.
        """
        p = self.counted(p)
        rows = p if piece is None else self.counted(piece)
        assert isinstance(rows, Predictions), "rows on disk are read piece by piece"
        if not isfinite(self.value(p)):
            return np.zeros(len(rows))
        gradient = self._gradient(p, rows)
        return gradient if rows.weights is None else gradient * rows.weights

    def estimate(self, p: Scored) -> Estimate:
        return p.remember(self, lambda: self._estimate(self.counted(p)))

    def counted(self, p: S) -> S:
        """The predictions as they count in this metric."""
        return p.without_rare_classes() if self.averages_classes else p

    def lacks(self, p: Scored) -> str | None:
        """Why predictions of this kind cannot give the metric."""
        if self.needs in ("ranking", "probabilities") and not p.has_score:
            return "it needs scores or probabilities, and there are only predicted labels"
        if self.needs == "probabilities" and not p.is_probability:
            return "the scores are not probabilities"
        return None

    def _estimate(self, p: Scored) -> Estimate:
        value = self.value(p)
        if not isfinite(value):
            return Estimate(reason=self.lacks(p) or self._why_undefined(p))
        z, warnings = Z, []
        if p.groups is not None:
            groups = p.remember("groups", lambda: np.count_nonzero(np.bincount(p.groups)))  # type: ignore[arg-type]
            if groups < 2:
                return Estimate(value, warning="One group cannot show how the score varies between groups.")
            z = z_with_groups(self.influence(p), p.groups)
            if groups < min(_FEW_GROUPS, len(p)):
                warnings.append(f"The interval rests on only {groups} groups.")
        found = self._interval(p, value, z)
        warning = " ".join(filter(None, [found.warning, *warnings])) or None
        if found.low is None or found.high is None or not isfinite(found.high - found.low):
            return Estimate(value, warning=warning or "There are too few rows for an interval.")
        low, high = min(max(found.low, self.low), value), max(min(found.high, self.high), value)
        method = found.method if p.groups is None else f"{found.method}, by group"
        return Estimate(value, float(low), float(high), method, warning=warning)

    @abstractmethod
    def _value(self, p: Scored) -> float: ...

    @abstractmethod
    def _gradient(self, p: Scored, piece: Predictions) -> Floats:
        """How the value on `p` changes with the weight of each row of `piece`."""

    @abstractmethod
    def _interval(self, p: Scored, value: float, z: float) -> Interval: ...

    def _why_undefined(self, p: Scored) -> str:
        return self.undefined


@dataclass(frozen=True)
class MetricFamily:
    """Metrics that differ in one parameter, which is part of their name."""

    pattern: str  # of a name, with one group for the parameter
    example: str
    build: Callable[[float], Metric]  # raises InputError for a parameter out of range

    def parse(self, name: str) -> Metric | None:
        found = re.fullmatch(self.pattern, name)
        return self.build(float(found[1])) if found else None
