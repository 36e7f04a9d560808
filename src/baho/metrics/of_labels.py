"""Metrics of the confusion matrix."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from math import hypot, nan
from typing import NamedTuple

import numpy as np

from baho.data.labels import quoted
from baho.data.vectors import Floats
from baho.errors import InputError
from baho.metrics.intervals import Bounds, weighted_wilson, wilson
from baho.metrics.metric import Interval, Metric, MetricFamily
from baho.metrics.predictions import Confusion, Predictions, Scored, ratio
from baho.report.estimates import Label


class Margins(NamedTuple):
    """All that these metrics read. The first axis is the class; any further ones hold many matrices at once."""

    hits: Floats
    true: Floats
    called: Floats

    @classmethod
    def of(cls, table: Floats) -> "Margins":
        return cls(table.diagonal(), table.sum(axis=1), table.sum(axis=0))

    @classmethod
    def of_two(cls, tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> "Margins":
        return cls(np.array([tn, tp]), np.array([tn + fp, tp + fn]), np.array([tn + fn, tp + fp]))


Shares = Callable[[Margins], tuple[Floats, Floats]]  # for each class, the weight that counts for it and against it


@dataclass(frozen=True, kw_only=True)
class LabelMetric(Metric):
    kernel: Callable[[Margins], Floats]

    def _value(self, p: Scored) -> float:
        return min(max(self.of_table(p.confusion.weight), self.low), self.high)

    def of_table(self, table: Floats) -> float:
        return float(self.kernel(Margins.of(table)))

    def _gradient(self, p: Scored, piece: Predictions) -> Floats:
        cells = p.remember((self, "cells"), lambda: self.cell_gradient(p.confusion.weight))
        return cells[piece.truth.astype(np.intp), piece.pred.astype(np.intp)]

    def cell_gradient(self, table: Floats) -> Floats:
        """How the value changes with the weight in each cell, by a complex step, which is exact to rounding."""
        margins, size, total = np.concatenate(Margins.of(table)), len(table), table.sum()
        moved = margins[:, None] / total + np.diag(1e-30j * (margins > 0))
        hits, true, called = np.split(self.kernel(Margins(*np.split(moved, 3))).imag * 1e30 / total, 3)
        return np.eye(size) * hits + true[:, None] + called  # type: ignore[no-any-return]

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        """Wilson's interval on as many rows as give the delta method's variance, after adding a few pseudo-rows."""
        confusion = p.confusion
        present = (confusion.support > 0).astype(np.float64)
        seen = np.maximum(present, confusion.weight.any(axis=0))
        wrong = np.outer(present, seen) * (1 - np.eye(len(present)))
        added = 2 * np.diag(present) / present.sum() + 2 * wrong / max(wrong.sum(), 1)
        typical = np.nan_to_num(ratio(confusion.support, confusion.effective_rows))[:, None]
        table = confusion.weight + added * typical
        variance = (self.cell_gradient(table) ** 2 * (confusion.squares + added * typical**2)).sum()
        span = self.high - self.low
        share = (self.of_table(table) - self.low) / span
        varies = 0 < share < 1 and variance > 1e-24 * span**2  # less is only rounding
        rows = share * (1 - share) * span**2 / variance if varies else confusion.effective_rows.sum()
        low, high = wilson((value - self.low) / span, rows, z)
        return Interval(self.low + span * low, self.low + span * high, "Wilson on effective rows")


@dataclass(frozen=True, kw_only=True)
class Accuracy(LabelMetric):
    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        weight, squares = p.confusion.weight, p.confusion.squares
        right = np.eye(len(weight), dtype=bool) == self.higher_is_better
        sums = weight[right].sum(), weight[~right].sum(), squares[right].sum(), squares[~right].sum()
        return Interval(*weighted_wilson(*sums, z), "Wilson")


@dataclass(frozen=True, kw_only=True)
class ClassShare(LabelMetric):
    """A share that each class has: that of the positive class where there are two, else their mean."""

    shares: Shares
    always_mean: bool = False
    averages_classes: bool = True

    def _why_undefined(self, p: Scored) -> str:
        is_mean = self.always_mean or p.class_count > 2
        return "the truth has only one class" if is_mean and p.confusion.support.any() else self.undefined

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        if p.class_count == 2 and not self.always_mean:
            return Interval(*share_bounds(self.shares, p.confusion, z)[1][1:], "Wilson")
        each = share_bounds(self.shares, p.confusion, z)
        absent = [code for code in range(p.class_count) if code not in each and not p.confusion.support[code]]
        warning = left_out([p.label(code) for code in absent])
        if p.class_count > 2:
            return replace(super()._interval(p, value, z), warning=warning)
        below = hypot(*(share - low for share, low, _ in each.values())) / len(each)
        above = hypot(*(high - share for share, _, high in each.values())) / len(each)
        return Interval(value - below, value + above, "Wilson, combined by MOVER", warning)


def recall_shares(m: Margins) -> tuple[Floats, Floats]:
    return m.hits, m.true - m.hits


def precision_shares(m: Margins) -> tuple[Floats, Floats]:
    return m.hits, m.called - m.hits


def _specificity_shares(m: Margins) -> tuple[Floats, Floats]:
    alarms = m.called - m.hits
    return m.true.sum(axis=0) - m.true - alarms, alarms


def _f1_shares(m: Margins) -> tuple[Floats, Floats]:
    return 2 * m.hits, m.true + m.called - 2 * m.hits


def share_bounds(shares: Shares, confusion: Confusion, z: float) -> dict[int, tuple[float, *Bounds]]:
    """The share, with its interval, of each class for which it is defined."""
    # F1 counts each hit twice: the interval is that of TP / (TP + FP + FN), mapped back.
    times = 2 if shares is _f1_shares else 1
    # Shares come from subtraction. The exact counts of rows tell which are empty, and bound the sums of squares.
    tables = confusion.weight, confusion.squares, confusion.rows
    weight, squares, rows = (np.array(shares(Margins.of(table))) for table in tables)
    weight = np.where(rows > 0, np.maximum(weight, 0), 0)
    squares = np.where(rows > 0, np.maximum(squares, weight**2 / np.maximum(rows, 1)), 0)
    found = {}
    for code, (hits, misses, hit_squares, miss_squares) in enumerate(np.vstack([weight, squares]).T.tolist()):
        if hits + misses > 0:
            bounds = weighted_wilson(hits / times, misses, hit_squares / times, miss_squares, z)
            low, high = (times * end / (1 + (times - 1) * end) for end in bounds)
            found[code] = hits / (hits + misses), low, high
    return found


def left_out(labels: list[Label]) -> str | None:
    """A warning that an average over classes lacks these."""
    if not labels:
        return None
    named = ", ".join(map(quoted, labels[:5])) + (f" and {len(labels) - 5:,} more" if len(labels) > 5 else "")
    return f"The average leaves out {named}, of which there are too few rows, or none."


def class_share(name: str, shares: Shares, undefined: str, always_mean: bool = False) -> ClassShare:
    """The metric that gives a share for the positive class; or its mean over the classes, if there are more."""

    def kernel(margins: Margins) -> Floats:
        hits, misses = shares(margins)
        if len(hits) == 2 and not always_mean:
            return ratio(hits[1], hits[1] + misses[1])
        total = hits + misses
        present = margins.true.real > 0
        counted = (total.real > 0) | present  # a class that is never predicted has a precision of 0
        mean = ratio((hits / np.where(total.real > 0, total, np.inf)).sum(axis=0), counted.sum(axis=0))
        return np.where(present.sum(axis=0) > 1, mean, np.nan)

    return ClassShare(
        name=name, needs="labels", kernel=kernel, shares=shares, undefined=undefined, always_mean=always_mean
    )


def _accuracy(m: Margins) -> Floats:
    return ratio(m.hits.sum(axis=0), m.true.sum(axis=0))


def _error_rate(m: Margins) -> Floats:
    return 1 - _accuracy(m)


def _mcc(m: Margins) -> Floats:
    total = m.true.sum(axis=0)
    true, called = ratio(m.true, total), ratio(m.called, m.called.sum(axis=0))
    spread = (true * (1 - true)).sum(axis=0) * (called * (1 - called)).sum(axis=0)
    return ratio(_accuracy(m) - (true * called).sum(axis=0), np.sqrt(spread))


LABEL_METRICS = (
    Accuracy(name="accuracy", needs="labels", kernel=_accuracy),
    class_share("balanced_accuracy", recall_shares, "no row has any weight", always_mean=True),
    class_share("precision", precision_shares, "no row is predicted positive"),
    class_share("recall", recall_shares, "no row is truly positive"),
    class_share("specificity", _specificity_shares, "no row is truly negative"),
    class_share("f1", _f1_shares, "no row is positive or predicted positive"),
    LabelMetric(
        name="mcc",
        chance=0.0,
        needs="labels",
        kernel=_mcc,
        low=-1.0,
        undefined="the truth or the prediction is one class",
    ),
    Accuracy(name="error_rate", needs="labels", kernel=_error_rate, higher_is_better=False),
)


def _false_alarm_shares(m: Margins) -> tuple[Floats, Floats]:
    rejections, alarms = _specificity_shares(m)
    return alarms, rejections


def _selection_shares(m: Margins) -> tuple[Floats, Floats]:
    return m.called, m.called.sum(axis=0) - m.called


FALSE_POSITIVE_RATE = class_share("false_positive_rate", _false_alarm_shares, "no row is truly negative")
SELECTION_RATE = class_share("selection_rate", _selection_shares, "no row has any weight")


def _kappa(m: Margins) -> Floats:
    total = m.true.sum(axis=0)
    by_chance = ratio((m.true * m.called).sum(axis=0), total * m.called.sum(axis=0))
    return ratio(ratio(m.hits.sum(axis=0), total) - by_chance, 1 - by_chance)


@dataclass(frozen=True, kw_only=True)
class QuadraticKappa(LabelMetric):
    """An error counts by the square of its distance in the order of the classes. With two, it is plain kappa."""

    def of_table(self, table: Floats) -> float:
        _, observed, expected = _disagreement(table)
        return 1 - observed / expected if expected > 0 else nan

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        interval = super()._interval(p, value, z)
        if p.task == "binary" or not any(isinstance(label, str) for label in p.classes):
            return interval
        order = " < ".join(map(str, p.classes[:8]))
        return replace(interval, warning=f"It takes the classes to run {order}. If they do not, number them in order.")

    def cell_gradient(self, table: Floats) -> Floats:
        distances, observed, expected = _disagreement(table)
        total = table.sum()
        by_truth, by_prediction = distances @ table.sum(axis=0) / total, table.sum(axis=1) @ distances / total
        moved = (distances - observed) * expected - observed * (by_truth[:, None] + by_prediction - 2 * expected)
        return np.asarray(-moved / (expected**2 * total))


def _disagreement(table: Floats) -> tuple[Floats, float, float]:
    """The squared distances, their mean in the table, and their mean by chance."""
    places, shares = np.arange(len(table)), table / (table.sum() or 1)
    distances = np.subtract.outer(places, places) ** 2.0
    return distances, float((distances * shares).sum()), float(shares.sum(axis=1) @ distances @ shares.sum(axis=0))


@cache
def _f_beta(beta: float) -> Metric:
    if not 0 < beta <= 1_000:
        raise InputError(f"The β of f{beta:g} must be above 0 and at most 1,000, as in f2 or f0.5.")

    def shares(m: Margins) -> tuple[Floats, Floats]:
        return (1 + beta**2) * m.hits, beta**2 * (m.true - m.hits) + m.called - m.hits

    like = class_share(f"f{beta:g}", shares, "no row is positive or predicted positive")
    return LabelMetric(
        name=like.name, needs="labels", kernel=like.kernel, undefined=like.undefined, averages_classes=True
    )


@cache
def cost_metric(fp_cost: float, fn_cost: float) -> Metric:
    """The mean cost of a row."""

    def kernel(m: Margins) -> Floats:
        wrong = m.true - m.hits
        return ratio(fp_cost * wrong[0] + fn_cost * wrong[1], m.true.sum(axis=0))

    most = max(fp_cost, fn_cost)
    return LabelMetric(name="cost", needs="labels", kernel=kernel, higher_is_better=False, high=most, tasks=("binary",))


def read_costs(fp_cost: float | None, fn_cost: float | None) -> tuple[float, float] | None:
    """Both costs, or None if neither is given. One that is left out is 1."""
    if fp_cost is None and fn_cost is None:
        return None
    if fp_cost == fn_cost == 0:
        raise InputError("Both costs are 0, so no threshold is better than another. Give at least one a cost.")
    return (1.0 if fp_cost is None else float(fp_cost)), (1.0 if fn_cost is None else float(fn_cost))


KAPPAS = tuple(
    kind(
        name=name,
        needs="labels",
        kernel=_kappa,
        low=-1.0,
        chance=0.0,
        undefined="the truth and the prediction are one class",
    )
    for name, kind in (("kappa", LabelMetric), ("quadratic_kappa", QuadraticKappa))
)
F_BETA = MetricFamily(r"f(\d*\.?\d+)", "f2", _f_beta)
