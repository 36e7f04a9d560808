"""Bins each column, so that one histogram counts the rows under every condition that a slice may use."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from baho.data.bands import level_name
from baho.data.kinds import numbers_of, seconds_of
from baho.data.texts import TRAITS, word_pattern, words
from baho.report.source import ColumnKind

Bins = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_QUANTILES = np.array([2, *range(5, 100, 5), 98]) / 100  # finer at the ends, where outliers lie
_MOST_LEVELS, _MOST_WORDS = 60, 150  # the commonest; each is one more condition to count in every round
_LONGEST_LEVEL = 40  # characters, so that a rule fits on a line
_COMPLEXITY_COST = 1.5  # of log-likelihood: a range with two ends, or a word's absence, must beat a plainer condition
_ROUNDING_MOVES = 0.004  # of the rows, which may change their bin for the sake of a rounder edge


class Condition(NamedTuple):
    """Rows whose bin is in start..stop - 1, or else all other rows."""

    start: int
    stop: int
    negated: bool = False
    cost: float = 0.0  # the log-likelihood that it must gain over a plainer condition


@dataclass(frozen=True)
class Binning:
    """One way to sort rows into bins by a column: its value, its length, or whether it holds a word."""

    column: str
    bins: Bins  # of the rows that the axis was built from
    conditions: tuple[Condition, ...]
    encode: Callable[[pd.Series], Bins]
    describe: Callable[[Condition], str]


def holds(condition: Condition, bins: Bins) -> Mask:
    inside = (bins >= condition.start) & (bins < condition.stop)
    return ~inside if condition.negated else inside


def axes_of(frame: pd.DataFrame, kinds: Mapping[str, ColumnKind]) -> list[Binning]:
    """The binnings of all the columns, less those that put every row in one bin."""
    axes: list[Binning] = []
    for name, kind in kinds.items():
        column = frame[name]
        if kind == "number":
            axes.append(_range_axis(name, name, column, numbers_of))
        elif kind == "date":
            axes.append(_range_axis(name, name, column, seconds_of, _date_text))
        elif kind == "category":
            axes.append(_level_axis(name, column))
        else:
            axes.extend(_text_axes(name, column))
    return [axis for axis in axes if axis.conditions and axis.bins.min() < axis.bins.max()]


def _lengths(column: pd.Series) -> NDArray[np.float64]:
    return numbers_of(column.astype("string").str.len())


def _number_text(value: float) -> str:
    """As short as it can be written; a float32 0.1 is not 0.10000000149."""
    return f"{value:.15g}" if value % 1 == 0 or abs(value) > 1e5 else f"{value:.7g}"


def _date_text(seconds: float) -> str:
    return level_name(pd.Timestamp(seconds, unit="s"))


def _edges(ordered: NDArray[np.float64]) -> NDArray[np.float64]:
    """Upper bounds of all bins but the last, with no more digits than it takes to tell them apart."""
    distinct = ordered[np.flatnonzero(np.diff(ordered, prepend=-np.inf))]
    if len(distinct) <= len(_QUANTILES) + 4:
        return distinct[:-1]
    edges = np.unique(ordered[(_QUANTILES * len(ordered)).astype(int)])
    below = np.searchsorted(ordered, edges, side="right")
    for digits in (6, 5, 4, 3, 2):
        short = np.array([float(f"{edge:.{digits}g}") for edge in edges])
        moved = np.abs(np.searchsorted(ordered, short, side="right") - below)
        edges = np.where(moved <= _ROUNDING_MOVES * len(ordered), short, edges)
    return np.unique(edges[edges < ordered[-1]])


@cache
def _runs(bins: int, with_missing: bool) -> tuple[Condition, ...]:
    """Every range of neighbouring bins. The bin after the last holds the gaps."""
    runs = [
        Condition(start, stop, cost=_COMPLEXITY_COST if start > 0 and stop < bins else 0.0)
        for start in range(bins)
        for stop in range(start + 1, bins + 1)
        if stop - start < bins
    ]
    return (*runs, Condition(0, bins), Condition(bins, bins + 1)) if with_missing else tuple(runs)


def _range_axis(
    name: str,
    subject: str,
    column: pd.Series,
    measure: Callable[[pd.Series], NDArray[np.float64]],
    text: Callable[[float], str] = _number_text,
) -> Binning:
    values = measure(column)
    ordered = np.sort(values[np.isfinite(values)])
    edges = _edges(ordered) if text is _number_text else _date_edges(ordered)
    if column.dtype in (np.dtype(np.float32), pd.Float32Dtype()):  # so that its 0.1 is at most 0.1
        edges = edges.astype(np.float32).astype(float)
    missing = len(edges) + 1

    def to_bins(values: NDArray[np.float64]) -> Bins:
        return np.where(np.isnan(values), missing, np.searchsorted(edges, values)).astype(np.uint8)

    bins = to_bins(values)

    def describe(condition: Condition) -> str:
        start, stop = condition.start, condition.stop
        if start == missing or stop - start == missing:
            return f"{name} is missing" if start else f"{name} is not missing"
        inside = values[holds(condition, bins)]
        if inside.min() == inside.max():
            return f"{subject} = {text(inside[0])}"
        if start == 0:
            return f"{subject} ≤ {text(edges[stop - 1])}"
        if stop == missing:
            return f"{subject} > {text(edges[start - 1])}"
        return f"{text(edges[start - 1])} < {subject} ≤ {text(edges[stop - 1])}"

    conditions = _runs(missing, bool(np.isnan(values).any()))
    return Binning(name, bins, conditions, lambda other: to_bins(measure(other)), describe)


def _date_edges(ordered: NDArray[np.float64]) -> NDArray[np.float64]:
    if not len(ordered):
        return ordered
    day = 86_400
    step = day if ordered[-1] - ordered[0] > 60 * day else 1
    return np.unique(ordered[(_QUANTILES * len(ordered)).astype(int)] // step * step)


def _level_axis(name: str, column: pd.Series) -> Binning:
    counts = column.value_counts()
    levels = pd.Index(counts.index[counts > 1][:_MOST_LEVELS].tolist(), dtype=object)
    missing = len(levels) + 1  # bin 0 holds the rare levels

    def encode(other: pd.Series) -> Bins:
        codes, distinct = pd.factorize(other)
        lookup = np.append(levels.get_indexer(distinct.astype(object)) + 1, missing)
        return np.asarray(lookup[codes], dtype=np.uint8)

    def describe(condition: Condition) -> str:
        if condition.start == missing:
            return f"{name} is not missing" if condition.negated else f"{name} is missing"
        level = str(levels[condition.start - 1])
        short = level if len(level) <= _LONGEST_LEVEL else level[: _LONGEST_LEVEL - 1] + "…"
        return f"{name} {'≠' if condition.negated else '='} {short}"

    conditions = tuple(
        Condition(level, level + 1, negated, cost=0.5 if negated else 0.0)
        for negated in (False, True)
        for level in range(1, missing + 1)
    )
    return Binning(name, encode(column), conditions, encode, describe)


def texts_of(column: pd.Series) -> list[str]:
    return list(column.astype("string").fillna("").tolist())


def _text_axes(name: str, column: pd.Series) -> Iterator[Binning]:
    yield _range_axis(name, f"length of {name}", column, _lengths)
    for trait, pattern in TRAITS.items():
        yield _pattern_axis(name, _matches(pattern, column), pattern, f"has {trait}", f"has no {trait}")
    bags = [words(text) for text in texts_of(column)]
    counts = Counter(word for bag in bags for word in bag)
    for word in sorted(counts, key=lambda word: (-counts[word], word))[:_MOST_WORDS]:
        bins = np.array([word in bag for bag in bags], dtype=np.uint8)
        yield _pattern_axis(name, bins, word_pattern(word), f'contains "{word}"', f'lacks "{word}"')


def _matches(pattern: str, column: pd.Series) -> Bins:
    search = re.compile(pattern).search
    return np.array([search(text) is not None for text in texts_of(column)], dtype=np.uint8)


def _pattern_axis(name: str, bins: Bins, pattern: str, present: str, absent: str) -> Binning:
    def describe(condition: Condition) -> str:
        return f"{name} {present if condition.start else absent}"

    return Binning(
        name, bins, (Condition(0, 1, cost=_COMPLEXITY_COST), Condition(1, 2)), partial(_matches, pattern), describe
    )
