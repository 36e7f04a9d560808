"""From an audit's experiments to the cause of a worse score. A cause must cost enough, and be sure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot, nan, sqrt

from baho.data.vectors import Floats
from baho.metrics.baselines import baseline_estimate
from baho.metrics.gains import Gain, paired_gain
from baho.metrics.intervals import standard_error
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.report.conclusions import ShiftKind
from baho.shift.evidence import Evidence, FaultTest

_MATTERS = 0.1  # of the loss on validation rows,
_LEAST_SKILL = 0.01  # and of the distance from a constant guess to that
_LIKELY, _CLEAR, _SURE = 1.3, 2.5, 3.5  # standard errors


@dataclass(frozen=True)
class Cause:
    kind: ShiftKind
    blamed: Sequence[FaultTest] = ()  # the costliest first


def find_cause(evidence: Evidence, headline: Metric) -> Cause:
    """By the sensitive loss; failing that by the headline, which may fall by itself, as with a rare class."""
    cause = _by_loss(evidence)
    constant = baseline_estimate(evidence.validation, headline).value
    if cause.kind != "none" or constant is None or headline.ignores_skill:
        return cause
    least = _MATTERS * abs(headline.value(evidence.validation) - constant)
    drop = _rise(evidence.validation, evidence.scored, headline) if evidence.scored else None
    if blamed := _blamed(evidence, headline, drop, least):
        return Cause("broken_column", blamed)
    if drop is None or not _exceeds(drop, least, _SURE):
        return cause
    return Cause("population" if reweighting_cost(evidence, headline).value > drop.value / 3 else "relation")


def _blamed(evidence: Evidence, metric: Metric, drop: Gain | None, least: float) -> list[FaultTest]:
    costs = {test: cost for test in evidence.tests if (cost := _cost_if_broken(evidence, test, metric, drop, least))}
    ranked = sorted(costs, key=lambda test: -costs[test]) if sum(costs.values()) > least else []
    return [test for test in ranked if costs[test] >= min(least / 2, costs[ranked[0]])]


def _by_loss(evidence: Evidence) -> Cause:
    loss, usual = evidence.sensitive, evidence.sensitive.value(evidence.validation)
    skill = (baseline_estimate(evidence.validation, loss).value or 0) - usual
    least = max(_MATTERS * usual, _LEAST_SKILL * skill)
    drop = _rise(evidence.validation, evidence.scored, loss) if evidence.scored else None

    if blamed := _blamed(evidence, loss, drop, least):
        return Cause("broken_column", blamed)

    harder = reweighting_cost(evidence, loss)
    if drop is None or evidence.scored is None or evidence.relation is None:
        return Cause("population" if _exceeds(harder, least, _CLEAR) else "none")
    unexplained = _rise(evidence.reweighted(), evidence.scored, loss)
    has_changed = _exceeds(evidence.relation, least / 2, _SURE) and drop.value > max(least / 2, drop.error / 2)
    if has_changed and evidence.relation.value > harder.value / 2:
        return Cause("relation")
    if _exceeds(unexplained, least, _CLEAR if evidence.weights is None else _SURE) and _exceeds(drop, least, _CLEAR):
        return Cause("relation" if unexplained.value > 2 * harder.value else "population")
    is_explained = _exceeds(harder, least / 2, _LIKELY) and _exceeds(drop, least, _LIKELY)
    is_foreseen = _exceeds(harder, least, _CLEAR) and drop.value > least / 2
    is_worse = evidence.weights is not None and _exceeds(drop, least, _CLEAR)
    return Cause("population" if is_explained or is_foreseen or is_worse else "none")


def fault_cost(evidence: Evidence, test: FaultTest, metric: Metric) -> Gain:
    """What mending the new rows gains; or else what breaking the validation rows in the same way loses."""
    if test.mended and evidence.scored:
        return replace(paired_gain([evidence.scored], [test.mended], metric), method="mended in the new rows")
    if test.broken:
        return replace(
            paired_gain([test.broken], [evidence.validation], metric), method="broken in the validation rows"
        )
    return Gain(nan, reason="the model refuses such values")


def _cost_if_broken(evidence: Evidence, test: FaultTest, metric: Metric, drop: Gain | None, least: float) -> float:
    """0 unless the experiments bear the fault out."""
    cost = fault_cost(evidence, test, metric)
    if test.mended is None and drop and drop.value < cost.value / 4:  # the labels deny it
        return 0.0
    if test.fault.is_evident:
        in_validation = paired_gain([test.broken], [evidence.validation], metric) if test.broken else cost
        is_borne_out = _exceeds(in_validation, 0, _CLEAR) and _exceeds(cost, 0, _LIKELY)
        return cost.value if is_borne_out or _exceeds(cost, 0, _CLEAR) else 0.0
    # A model that is merely biased on other rows may gain from a shifted column too, but not this much.
    is_most = drop is not None and cost.value > drop.value / 2
    return cost.value if test.mended and is_most and _exceeds(cost, least, _SURE) else 0.0


def _exceeds(gain: Gain, least: float, errors: float) -> bool:
    return bool(gain.value > max(least, errors * gain.error))


def _rise(before: Predictions, after: Predictions, loss: Metric) -> Gain:
    """Between different rows. The first alone sets the spread where it can, since worse rows also vary more."""
    errors = [standard_error(loss.influence(p), p.groups)[0] for p in (before, after)]
    errors[1] = min(errors[1], 2 * errors[0] * sqrt(len(before) / len(after))) if errors[0] else errors[1]
    return Gain(loss.sign * (loss.value(before) - loss.value(after)), hypot(*errors), min(len(before), len(after)) - 1)


def reweighting_cost(evidence: Evidence, metric: Metric, weights: Floats | None = None) -> Gain:
    """The score that the validation rows lose when they are weighted to look like the new ones."""
    return paired_gain([evidence.reweighted(weights)], [evidence.validation], metric, refitted=True)
