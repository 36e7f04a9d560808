"""What makes one threshold better than another."""

from dataclasses import dataclass
from math import inf
from numbers import Real

import numpy as np

from baho.data.vectors import LARGEST_NUMBER, Floats
from baho.errors import InputError
from baho.metrics.of_labels import LabelMetric, Margins
from baho.metrics.registry import METRICS, Metric
from baho.metrics.summaries import ratio
from baho.report.numbers import metric_name

_ROUNDING = 1e-12


@dataclass(frozen=True)
class ThresholdRule:
    """The best value of a label metric, among the thresholds that meet the floors."""

    metric: Metric
    goal: str
    min_recall: float | None = None
    min_precision: float | None = None

    @classmethod
    def best_for(cls, metric: Metric | None = None) -> "ThresholdRule":
        """For a metric of labels; for any other, and for none, F1."""
        metric = metric if metric is not None and metric.needs == "labels" else METRICS["f1"]
        return cls(metric, f"best {metric_name(metric.name)}")

    def __str__(self) -> str:
        floors = {"recall": self.min_recall, "precision": self.min_precision}
        limits = " and ".join(f"{name} >= {floor:g}" for name, floor in floors.items() if floor is not None)
        return f"{self.goal} with {limits}" if limits else self.goal

    def merit(self, tp: Floats, fp: Floats, positives: float, negatives: float) -> Floats:
        """Higher is better, and -inf is ruled out. It never falls with `tp`, nor rises with `fp`."""
        assert isinstance(self.metric, LabelMetric)
        merit = self.metric.sign * self.metric.kernel(Margins.of_two(tp, fp, positives - tp, negatives - fp))
        allowed = ~np.isnan(merit)
        if self.min_recall is not None:
            allowed &= tp >= self.min_recall * positives * (1 - _ROUNDING)
        if self.min_precision is not None:
            allowed &= ratio(tp, tp + fp) >= self.min_precision * (1 - _ROUNDING)
        return np.where(allowed, np.round(merit / self.metric.high, 12), -inf)


def read_rule(
    min_recall: float | None, min_precision: float | None, fp_cost: float | None, fn_cost: float | None
) -> ThresholdRule | None:
    """The rule that the user's options describe, if any was given. A cost that is left out is 1."""
    options = {"min_recall": min_recall, "min_precision": min_precision, "fp_cost": fp_cost, "fn_cost": fn_cost}
    for name, value in options.items():
        most = 1 if name.startswith("min") else LARGEST_NUMBER
        if value is not None and not (isinstance(value, Real) and 0 <= value <= most):
            wanted = "a share from 0 to 1, such as 0.9" if most == 1 else "a finite number, 0 or more"
            raise InputError(f"{name} is {value!r}, but must be {wanted}.")
    if fp_cost is not None or fn_cost is not None:
        fp_cost, fn_cost = (1.0 if cost is None else float(cost) for cost in (fp_cost, fn_cost))
        goal = f"least cost, at {fp_cost:g} a false positive and {fn_cost:g} a false negative"
        return ThresholdRule(_cost(fp_cost, fn_cost), goal, min_recall, min_precision)
    if min_recall is None and min_precision is None:
        return None
    name = "precision" if min_precision is None else "recall" if min_recall is None else "f1"
    return ThresholdRule(METRICS[name], f"best {metric_name(name)}", min_recall, min_precision)


def _cost(fp_cost: float, fn_cost: float) -> Metric:
    """The mean cost of a row."""
    if not fp_cost and not fn_cost:
        raise InputError("Both costs are 0, so no threshold is better than another. Give at least one a cost.")

    def kernel(m: Margins) -> Floats:
        wrong = m.true - m.hits
        return ratio(fp_cost * wrong[0] + fn_cost * wrong[1], m.true.sum(axis=0))

    return LabelMetric(name="cost", needs="labels", kernel=kernel, higher_is_better=False, high=max(fp_cost, fn_cost))
