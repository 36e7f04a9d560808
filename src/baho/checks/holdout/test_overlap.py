"""Test rows that the user gave are not new: they repeat other rows, share their groups, or lie in their period."""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from baho.checks.check import Check, Passed, Result
from baho.data.containers import Rows
from baho.metrics.gains import gain_over_part
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.metrics.registry import baseline_estimate
from baho.report.findings import Finding
from baho.report.numbers import alike, metric_name

_LEAST_SHARE = 0.25  # of the test rows: fewer are no longer the test that the user meant


@dataclass(frozen=True)
class OverlapContext:
    seen: dict[str, np.ndarray]  # for each kind of overlap, in words, a mark for each test row
    predictions: Predictions
    metric: Metric
    tolerance: float

    @property
    def unseen(self) -> Rows:
        return np.flatnonzero(~np.any(list(self.seen.values()), axis=0))

    @property
    def are_enough(self) -> bool:
        """Whether the unseen rows can stand for the test."""
        is_large = len(self.unseen) >= _LEAST_SHARE * len(self.predictions)
        return is_large and isfinite(self.metric.value(self.predictions.take(self.unseen)))


def test_overlap(context: OverlapContext) -> Result:
    p, metric, unseen = context.predictions, context.metric, context.unseen
    if len(unseen) == len(p):
        return Passed("Every test row is new to the model.")
    counts = " and ".join(f"{marks.sum():,} {how}" for how, marks in context.seen.items() if marks.any())
    fact, evidence = f"Of the {len(p):,} test rows, {counts}.", {"rows": float(len(p) - len(unseen))}
    if not context.are_enough:
        message = f"{fact} Too few others are left to score. Give test rows that the model has not seen."
        return Finding("test_overlap", message, evidence=evidence, serious=True)
    inflated, honest = metric.value(p), metric.value(p.take(unseen))
    span = abs(inflated - (baseline_estimate(p, metric).value or 0.0)) or abs(inflated)
    gain = gain_over_part(p, p.take(unseen), metric)
    matters = gain.is_clear and gain.value > context.tolerance * span
    with_them, without = alike(inflated, honest)
    outcome = "so the test score leaves them out" if matters else "which is too little to matter"
    message = f"{fact} With them {metric_name(metric.name)} is {with_them}, and without them {without}, {outcome}."
    return Finding("test_overlap", message, (), evidence | {"score": inflated, "honest_score": honest}, matters)


def is_unrepaired(finding: Finding) -> bool:
    """Whether it says that the report's test score still rests on such rows."""
    return finding.code == CHECK.code and "honest_score" not in finding.evidence


CHECK = Check("test_overlap", test_overlap)
