"""A beam search for short rules under which errors are common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baho.inspection.conditions import Binning, Condition, Mask, holds

Term = tuple[int, Condition]  # the position of an axis, and a condition on it
Rule = tuple[Term, ...]

_MOST_TERMS = 3
_TERM_COST = 3.0  # the log-likelihood that one more term must gain
_BEAM = 8
_KEPT = {1: 1, 2: 3, 3: 1}  # of each round's rules, by their number of terms
_ROUNDS = 4
_WORTH_TESTING = 3.0
_FEWEST_ROWS = 8
_LEAST_SHARE = 0.005
_LARGEST_SHARE = 0.6


def log_likelihood_ratio(rows: Any, errors: Any, all_rows: int, all_errors: int) -> Any:
    """The log-likelihood gained by giving these rows an error rate of their own; 0 where theirs is lower."""

    def fit(rows: Any, errors: Any) -> Any:
        return _x_log_x(errors) + _x_log_x(rows - errors) - _x_log_x(rows)

    gained = fit(rows, errors) + fit(all_rows - rows, all_errors - errors) - fit(all_rows, all_errors)
    return np.where(errors * all_rows > all_errors * rows, gained, 0.0)


def _x_log_x(count: Any) -> Any:
    return count * np.log(np.maximum(count, 1))


def cost(rule: Rule) -> float:
    return sum(_TERM_COST + condition.cost for _, condition in rule)


def covered(rule: Rule, axes: Sequence[Binning], rows: NDArray[np.intp]) -> Mask:
    inside = np.ones(len(rows), dtype=bool)
    for axis, condition in rule:
        inside &= holds(condition, axes[axis].bins[rows])
    return inside


class RuleSearch:
    """Every axis has its own stretch of one long histogram, whose running sum counts all conditions at once."""

    def __init__(self, axes: Sequence[Binning], wrong: Mask) -> None:
        self._axes, self._wrong = axes, wrong
        sizes = [max(int(axis.bins.max()) + 1, *(condition.stop for condition in axis.conditions)) for axis in axes]
        offsets = np.cumsum([0, *sizes])
        self._size = int(offsets[-1])
        self._cells = np.stack([axis.bins for axis in axes], axis=1) + offsets[:-1].astype(np.int32)
        counts = [len(axis.conditions) for axis in axes]
        self._first = np.cumsum([0, *counts])
        self._axis = np.repeat(np.arange(len(axes)), counts)
        start, stop, negated, self._cost = np.array([c for axis in axes for c in axis.conditions], dtype=float).T
        self._start, self._stop = (bound.astype(np.intp) + offsets[self._axis] for bound in (start, stop))
        self._negated = negated.astype(bool)

    def suggest(self, rows: NDArray[np.intp]) -> list[Rule]:
        """Rules that these rows suggest. Each round sets the best one's rows aside, so that others can show."""
        fewest = max(_FEWEST_ROWS, int(_LEAST_SHARE * len(rows)))
        found: list[Rule] = []
        for _ in range(_ROUNDS):
            best = self._round(rows, fewest)
            if not best:
                break
            found += best
            rows = rows[~covered(best[0], self._axes, rows)]
        return list(dict.fromkeys(found))

    def _round(self, rows: NDArray[np.intp], fewest: int) -> list[Rule]:
        merits: dict[Rule, float] = {}
        extended: set[Rule] = set()

        def best(terms: int, count: int) -> list[Rule]:
            return sorted((rule for rule in merits if len(rule) == terms), key=lambda rule: -merits[rule])[:count]

        def extend(rules: list[Rule]) -> None:
            for rule in rules:
                if rule not in extended:
                    extended.add(rule)
                    merits.update(self._extensions(rule, rows, fewest))

        extend([()])
        for terms in range(1, _MOST_TERMS):
            extend(best(terms, _BEAM // terms))
            # A term chosen early was chosen without the later ones: take each out, and choose it again.
            for _ in range(2):
                extend([rule[:out] + rule[out + 1 :] for rule in best(terms + 1, 2) for out in range(terms + 1)])
        leaders = [rule for terms, count in _KEPT.items() for rule in best(terms, count)]
        return sorted((rule for rule in leaders if merits[rule] >= _WORTH_TESTING), key=lambda rule: -merits[rule])

    def _extensions(self, rule: Rule, rows: NDArray[np.intp], fewest: int) -> dict[Rule, float]:
        """The best rules with one more term, each on another axis, and their merits."""
        inside = rows[covered(rule, self._axes, rows)]
        counts, errors = self._count(inside), self._count(inside[self._wrong[inside]])
        all_errors = int(self._wrong[rows].sum())
        most = min(len(inside), _LARGEST_SHARE * len(rows))
        usable = (counts >= fewest) & (counts < most) & (errors * len(rows) > all_errors * counts)
        for axis, _ in rule:
            usable[self._first[axis] : self._first[axis + 1]] = False
        merit = np.full(len(counts), -np.inf)
        merit[usable] = log_likelihood_ratio(counts[usable], errors[usable], len(rows), all_errors) - self._cost[usable]
        by_axis = np.maximum.reduceat(merit, self._first[:-1])
        found = {}
        for axis in np.argsort(-by_axis, kind="stable")[:_BEAM].tolist():
            if np.isfinite(by_axis[axis]):
                condition = self._axes[axis].conditions[merit[self._first[axis] : self._first[axis + 1]].argmax()]
                found[tuple(sorted([*rule, (axis, condition)]))] = float(by_axis[axis]) - cost(rule) - _TERM_COST
        return found

    def _count(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        running = np.concatenate([[0], np.bincount(self._cells[rows].ravel(), minlength=self._size).cumsum()])
        counts = running[self._stop] - running[self._start]
        return np.asarray(np.where(self._negated, len(rows) - counts, counts))
