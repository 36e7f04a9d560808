"""What makes one threshold better than another."""

from dataclasses import dataclass
from math import inf

import numpy as np

from baho.data.vectors import Floats
from baho.metrics.of_agreement import cost_metric, read_costs
from baho.metrics.of_labels import LabelMetric, Margins
from baho.metrics.registry import METRICS, Metric
from baho.metrics.summaries import ratio
from baho.options import Options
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
        return cls(metric, f"{'best' if metric.higher_is_better else 'lowest'} {metric_name(metric.name)}")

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


def read_rule(options: Options) -> ThresholdRule | None:
    """The rule that the user's floors and costs describe, if there are any."""
    min_recall, min_precision = options["min_recall"], options["min_precision"]
    if costs := read_costs(options["fp_cost"], options["fn_cost"]):
        goal = f"least cost, at {costs[0]:g} a false positive and {costs[1]:g} a false negative"
        return ThresholdRule(cost_metric(*costs), goal, min_recall, min_precision)
    if min_recall is None and min_precision is None:
        return None
    name = "precision" if min_precision is None else "recall" if min_recall is None else "f1"
    return ThresholdRule(METRICS[name], f"best {metric_name(name)}", min_recall, min_precision)
