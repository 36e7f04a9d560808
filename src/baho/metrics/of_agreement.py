"""Metrics of labels that weigh one kind of error against another: kappas, F-beta and cost."""

from dataclasses import dataclass, replace
from functools import cache
from math import nan
from typing import Any

import numpy as np

from baho.data.vectors import Floats
from baho.errors import InputError
from baho.metrics.metric import Interval, Metric, MetricFamily
from baho.metrics.of_labels import LabelMetric, Margins, class_share
from baho.metrics.predictions import Scored
from baho.metrics.summaries import ratio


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


_KAPPA: dict[str, Any] = {
    "needs": "labels",
    "kernel": _kappa,
    "low": -1.0,
    "chance": 0.0,
    "undefined": "the truth and the prediction are one class",
}
KAPPAS = (LabelMetric(name="kappa", **_KAPPA), QuadraticKappa(name="quadratic_kappa", **_KAPPA))
F_BETA = MetricFamily(r"f(\d*\.?\d+)", "f2", _f_beta)
