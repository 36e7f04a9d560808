"""Slices: short rules under which a model errs more, found by beam search and confirmed on other rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from baho.data.containers import Rows
from baho.data.vectors import Codes, Floats
from baho.inspection.conditions import Binning, Condition, Mask, axes_of, holds
from baho.report.source import ColumnKind

Term = tuple[int, Condition]  # the position of an axis, and a condition on it
Rule = tuple[Term, ...]
Counts = NDArray[np.int64]

_FALSE_ALARMS = 0.05  # the chance of any slice where errors fall at random
_LARGE_ERRORS = 0.2  # of a regression's rows, the share that counts as wrong

# What is worth a reader's time.
_MOST_SLICES, _MOST_TERMS = 5, 3
_FEWEST_ROWS, _LEAST_SHARE, _LARGEST_SHARE = 8, 0.005, 0.6
_FEWEST_ERRORS = 8
_LEAST_ODDS_RATIO = 1.5
_MOST_OVERLAP = 0.5  # of a slice's errors, the share that stronger slices may hold

# What bounds the time of the search. A text column counts as many, since it has a condition for each common word.
_MOST_ROWS, _MOST_CELLS, _MOST_COLUMNS, _COLUMNS_PER_TEXT = 30_000, 3_000_000, 1_000, 160
_BEAM, _ROUNDS = 8, 4

# What keeps the rules few, since each one tested makes the test stricter for all (Bonferroni).
_TERM_COST = 3.0  # the log-likelihood that one more term must gain
_WORTH_TESTING = 3.0  # and that a whole rule must gain beyond its cost
_KEPT = {1: 1, 2: 3, 3: 1}  # of each round's rules, by their number of terms


def log_likelihood_ratio(rows: Counts, errors: Counts, all_rows: int, all_errors: int) -> Floats:
    """The log-likelihood gained by giving these rows an error rate of their own; 0 where theirs is lower."""

    def fit(rows: Counts | int, errors: Counts | int) -> Floats:
        return _x_log_x(errors) + _x_log_x(rows - errors) - _x_log_x(rows)

    gained = fit(rows, errors) + fit(all_rows - rows, all_errors - errors) - fit(all_rows, all_errors)
    return np.where(errors * all_rows > all_errors * rows, gained, 0.0)


def _x_log_x(count: Counts | int) -> Floats:
    return np.asarray(count * np.log(np.maximum(count, 1)))


def cost(rule: Rule) -> float:
    return sum(_TERM_COST + condition.cost for _, condition in rule)


def covered(rule: Rule, axes: Sequence[Binning], rows: Rows) -> Mask:
    inside = np.ones(len(rows), dtype=bool)
    for axis, condition in rule:
        inside &= holds(condition, axes[axis].bins[rows])
    return inside


class BeamSearch:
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

    def suggest(self, rows: Rows) -> list[Rule]:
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

    def _round(self, rows: Rows, fewest: int) -> list[Rule]:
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

    def _extensions(self, rule: Rule, rows: Rows, fewest: int) -> dict[Rule, float]:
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

    def _count(self, rows: Rows) -> Counts:
        running = np.concatenate([[0], np.bincount(self._cells[rows].ravel(), minlength=self._size).cumsum()])
        counts = running[self._stop] - running[self._start]
        return np.asarray(np.where(self._negated, len(rows) - counts, counts))


@dataclass(frozen=True)
class FoundSlice:
    rule: str
    columns: tuple[str, ...]
    inside: Mask  # over all the rows


def large_errors(losses: ArrayLike) -> Mask:
    """The rows that count as wrong. Counting them, not adding them up, keeps one outlier from making a slice."""
    losses = np.asarray(losses, dtype=float)
    cut = np.quantile(losses, 1 - _LARGE_ERRORS)
    return np.asarray(losses > cut if cut < losses.max() else (losses == cut) & (losses > losses.min()))


def find_slices(
    frame: pd.DataFrame,
    kinds: Mapping[str, ColumnKind],
    wrong: Mask,
    *,
    groups: Codes | None = None,
    seed: int = 0,
) -> list[FoundSlice]:
    """The strongest slice first. Each half of the rows suggests rules, and the other half tests them."""
    if min(wrong.sum(), (~wrong).sum()) < _FEWEST_ERRORS or not kinds:
        return []
    rng = np.random.default_rng(seed)
    if len(kinds) > _MOST_COLUMNS:
        names = list(kinds)
        kinds = {names[i]: kinds[names[i]] for i in np.sort(rng.choice(len(names), _MOST_COLUMNS, replace=False))}
    width = sum(_COLUMNS_PER_TEXT if kind == "text" else 1 for kind in kinds.values())
    sample = _sample_with_errors(wrong, min(_MOST_ROWS, max(_MOST_CELLS // width, 3_000)), rng)
    axes = axes_of(frame[list(kinds)].iloc[sample], kinds)
    if not axes:
        return []
    confirmed = _confirmed(axes, wrong[sample], None if groups is None else groups[sample], rng)
    plain = list(dict.fromkeys(_pruned(rule, axes, wrong[sample]) for rule in confirmed))
    return [_on_all_rows(rule, axes, frame) for rule in _distinct(plain, axes, wrong[sample])]


def _sample_with_errors(wrong: Mask, size: int, rng: np.random.Generator) -> Rows:
    """Errors may be rare, so they get up to half of the sample. That leaves odds ratios as they were."""
    if len(wrong) <= size:
        return np.arange(len(wrong))
    errors, others = np.flatnonzero(wrong), np.flatnonzero(~wrong)
    taken = min(len(errors), max(size // 2, size - len(others)))
    chosen = [rng.choice(errors, taken, replace=False), rng.choice(others, size - taken, replace=False)]
    return np.sort(np.concatenate(chosen))


def _confirmed(axes: Sequence[Binning], wrong: Mask, groups: Codes | None, rng: np.random.Generator) -> list[Rule]:
    units = np.arange(len(wrong)) if groups is None else np.unique(groups, return_inverse=True)[1]
    side = (rng.permutation(units.max() + 1) % 2)[units]
    halves = np.flatnonzero(side == 0), np.flatnonzero(side == 1)
    search = BeamSearch(axes, wrong)
    confirmed = []
    for suggesting, testing in (halves, halves[::-1]):
        rules = search.suggest(suggesting) if len(testing) else []
        for rule in rules:
            inside = covered(rule, axes, testing)
            chance = _p_value(inside, wrong[testing], None if groups is None else units[testing])
            if chance <= _FALSE_ALARMS / (2 * len(rules)):
                confirmed.append(rule)
    return list(dict.fromkeys(confirmed))


def _p_value(inside: Mask, wrong: Mask, groups: Codes | None) -> float:
    """The one-sided p-value of so many errors inside: Fisher's, and with groups also a test over groups."""
    exact = fisher(len(wrong), int(wrong.sum()), int(inside.sum()), int((inside & wrong).sum()))
    if groups is None or exact == 1:
        return exact
    by_group = np.bincount(groups, (inside - inside.mean()) * (wrong - wrong.mean()))
    return max(exact, NormalDist().cdf(-by_group.sum() / math.sqrt((by_group**2).sum())))


def fisher(all_rows: int, all_errors: int, rows: int, errors: int) -> float:
    """The chance that so many errors, or more, fall among these rows."""
    if errors * all_rows <= all_errors * rows:
        return 1.0

    def log_choose(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    all_right = all_rows - all_errors
    exactly = log_choose(all_errors, errors) + log_choose(all_right, rows - errors) - log_choose(all_rows, rows)
    k = np.arange(errors, min(rows, all_errors), dtype=float)
    steps = (all_errors - k) * (rows - k) / ((k + 1) * (all_right - rows + k + 1))
    return math.exp(exactly) * (1 + float(np.cumprod(steps).sum()))


def _pruned(rule: Rule, axes: Sequence[Binning], wrong: Mask) -> Rule:
    """Without the terms that gain no more, on all the rows, than the luckiest of so many axes would."""

    def merit(terms: Rule) -> float:
        inside = covered(terms, axes, np.arange(len(wrong)))
        if inside.mean() > _LARGEST_SHARE or not _stands_out(inside, wrong):
            return -math.inf
        gained = log_likelihood_ratio(inside.sum(), (inside & wrong).sum(), len(wrong), int(wrong.sum()))
        return float(gained) - cost(terms) - len(terms) * math.log(len(axes))

    shorter = max((rule[:out] + rule[out + 1 :] for out in range(len(rule))), key=merit)
    return _pruned(shorter, axes, wrong) if merit(shorter) > merit(rule) else rule


def _distinct(rules: list[Rule], axes: Sequence[Binning], wrong: Mask) -> list[Rule]:
    """Greedy choice of rules, each judged on the rows that earlier ones leave, so that near-duplicates drop out."""
    masks = {rule: covered(rule, axes, np.arange(len(wrong))) for rule in rules}
    left = np.ones(len(wrong), dtype=bool)

    def merit(rule: Rule) -> float:
        new = masks[rule] & left
        gained = log_likelihood_ratio(new.sum(), (new & wrong).sum(), int(left.sum()), int((left & wrong).sum()))
        return float(gained) - cost(rule)

    chosen: list[Rule] = []
    rules = [rule for rule in rules if _stands_out(masks[rule], wrong)]
    while rules and len(chosen) < _MOST_SLICES and merit(best := max(rules, key=merit)) > 0:
        chosen.append(best)
        left &= ~masks[best]
        rules = [rule for rule in rules if (~left[masks[rule] & wrong]).mean() < _MOST_OVERLAP]
    return chosen


def _stands_out(inside: Mask, wrong: Mask) -> bool:
    rate, elsewhere = wrong[inside].mean(), wrong[~inside].mean()
    return bool(rate * (1 - elsewhere) >= _LEAST_ODDS_RATIO * elsewhere * (1 - rate))


def _on_all_rows(rule: Rule, axes: Sequence[Binning], frame: pd.DataFrame) -> FoundSlice:
    terms = [(axes[axis], condition) for axis, condition in rule]
    return FoundSlice(
        rule=" and ".join(axis.describe(condition) for axis, condition in terms),
        columns=tuple(dict.fromkeys(axis.column for axis, _ in terms)),
        inside=np.all([holds(condition, axis.encode(frame[axis.column])) for axis, condition in terms], axis=0),
    )
