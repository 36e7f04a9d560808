"""What each suspected fault costs, and which of them the experiments bear out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot, nan, sqrt

import numpy as np

from baho.metrics.baselines import baseline_estimate
from baho.metrics.gains import Gain, paired_gain
from baho.metrics.intervals import standard_error
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.metrics.registry import METRICS
from baho.shift.imitation import Fault

_MATTERS = 0.1  # of the loss on validation rows: a minor column that moves may surely cost something, but less
_LEAST_SKILL = 0.01  # of the lead over a constant guess: a tenth of a near-perfect model's loss is nothing
# Standard errors: for two signs that must agree; for one sign; and for one that was searched for, or is a last resort.
LIKELY, CLEAR, SURE = 1.3, 2.5, 3.5


def loss_for(p: Predictions) -> Metric:
    """A loss that shows small changes, whatever the headline metric."""
    if p.task == "regression":
        return METRICS["mse"]
    return METRICS["brier" if p.is_probability else "error_rate"]


def least_cost(usual: Predictions, metric: Metric) -> float:
    """The least that a cause must cost: a part of the usual loss, or of another metric's lead over a constant guess."""
    value, constant = metric.value(usual), baseline_estimate(usual, metric).value
    if metric is loss_for(usual):
        return max(_MATTERS * value, _LEAST_SKILL * ((constant or 0) - value))
    return float("inf") if constant is None or metric.ignores_skill else _MATTERS * abs(value - constant)


def exceeds(gain: Gain, least: float, errors: float) -> bool:
    """Whether it is above `least`, and so many standard errors above zero."""
    return bool(gain.value > max(least, errors * gain.error))


def drop_between(before: Predictions, after: Predictions, metric: Metric) -> Gain:
    """How much worse the metric is on other rows."""
    first, second = (standard_error(metric.influence(p), p.groups)[0] for p in (before, after))
    if first:  # a few huge errors would hide behind the variance that they add, but one or two are a long tail
        usual = 2 * first * sqrt(len(before) / len(after))
        second = min(second, max(usual, float(np.abs(metric.influence(after)).max())))
    value = metric.merit(metric.value(before)) - metric.merit(metric.value(after))
    return Gain(value, hypot(first, second), min(len(before), len(after)) - 1)


def at_most(damage: Gain, validation: Predictions, new: Predictions, metric: Metric) -> Gain:
    """The damage of an imitated fault, unless the new rows surely lost less: the real one may leave something."""
    drop = drop_between(validation, new, metric)
    is_less = damage.value - drop.value > CLEAR * hypot(damage.error, drop.error)
    return replace(drop, method="the whole drop from the validation rows") if is_less else damage


@dataclass(frozen=True, eq=False)
class FaultTest:
    """A fault, and the predictions that show what it costs."""

    fault: Fault
    validation: Predictions
    broken: Predictions | None  # of the validation rows, broken in the same way; None where the model refuses them
    scored: Predictions | None  # of the new rows, where they have labels,
    mended: Predictions | None  # and of those rows mended, where they can be

    def cost(self, metric: Metric) -> Gain:
        """What mending the new rows gains; or else the `damage`, up to the whole drop that labels show."""
        if self.mended and self.scored:
            return replace(paired_gain([self.scored], [self.mended], metric), method="mended in the new rows")
        damage = self.damage(metric)
        return damage if self.scored is None else at_most(damage, self.validation, self.scored, metric)

    def damage(self, metric: Metric) -> Gain:
        """What breaking the validation rows in the same way loses."""
        if self.broken is None:
            return Gain(nan, reason="the model refuses such values")
        return replace(paired_gain([self.broken], [self.validation], metric), method="broken in the validation rows")

    def is_borne_out(self, metric: Metric) -> bool:
        cost = self.cost(metric) if self.mended else self.damage(metric)
        if self.mended and self.fault.is_evident and self.fault.is_understood and abs(cost.value) < CLEAR * cost.error:
            cost = self.damage(metric)  # the errors of another fault can drown what the mend gains
        if not exceeds(cost, 0, CLEAR):
            return False
        if self.scored is None:
            return self.fault.is_evident
        drop = drop_between(self.validation, self.scored, metric)
        if self.mended is None:  # rows that really all have one value look stuck too, but then the labels show no drop
            return self.fault.is_evident and drop.value >= cost.value / 4
        # A model that is merely biased on other rows gains from a shifted column too, but not most of the drop.
        return self.fault.is_evident or cost.value > drop.value / 2


def blamed(tests: Sequence[FaultTest], headline: Metric) -> list[FaultTest]:
    """The faults that are borne out, the costliest first, if together they matter.

    They are judged by the loss, or else by the headline, whose drop a rare class can hide from the loss.
    """
    for metric in (loss_for(tests[0].validation), headline) if tests else ():
        costs = {test: test.cost(metric).value for test in tests if test.is_borne_out(metric)}
        if sum(costs.values()) > least_cost(tests[0].validation, metric):
            return sorted(costs, key=lambda test: -costs[test])
    return []


def outside(tests: Sequence[FaultTest], headline: Metric) -> list[FaultTest]:
    """Those in which the new rows lie outside the old ones, if the model leans on their columns."""
    tests = [test for test in tests if test.fault.is_outside]
    for metric in (loss_for(tests[0].validation), headline) if tests else ():
        costs = {test: cost.value for test in tests if exceeds(cost := test.damage(metric), 0, CLEAR)}
        if sum(costs.values()) > least_cost(tests[0].validation, metric):
            return sorted(costs, key=lambda test: -costs[test])
    return [test for test in tests if test.broken is None]
