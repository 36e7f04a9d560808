"""From an audit's experiments to the cause of a worse score, with its figures and its words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot, nan, sqrt

from msgspec.structs import replace as amend

from baho.data.kinds import explained_share
from baho.data.vectors import Floats
from baho.metrics.baselines import baseline_estimate
from baho.metrics.gains import Gain, paired_gain
from baho.metrics.intervals import standard_error
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.metrics.row_scores import unpaired_gain
from baho.report import numbers
from baho.report.conclusions import ColumnShift, Shift, ShiftKind
from baho.report.estimates import Estimate, Scores
from baho.shift.evidence import Evidence, FaultTest, by_column

_MATTERS = 0.1  # of the loss on validation rows,
_LEAST_SKILL = 0.01  # and of the distance from a constant guess to that
_LIKELY, _CLEAR, _SURE = 1.3, 2.5, 3.5  # standard errors
_MOST_BLAMED = 3
_ASSUMPTION = "It assumes that the target still follows the columns as it did. Only labels can show that it does."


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


def describe_shift(evidence: Evidence, cause: Cause, scores: Scores, metric: Metric) -> Shift:
    details = _details(evidence, cause, metric)
    broken = next((test.broken for test in cause.blamed if test.broken), None)
    expected = scores.validation
    if broken or evidence.weights is not None:
        expected = metric.estimate(broken or evidence.reweighted())
    lost = -metric.sign
    mismatch = (
        unpaired_gain(scores.validation, scores.test, lost)
        if scores.test
        else Estimate(reason="the new rows have no labels")
    )
    return Shift(
        cause.kind,
        _message(cause, details, scores, expected, mismatch, metric),
        tuple(detail.name for detail in details),
        _for_a_batch(expected, evidence, broken or evidence.reweighted(), metric),
        _ASSUMPTION,
        unpaired_gain(scores.train or Estimate(), scores.validation, lost),
        mismatch,
        details,
    )


def _for_a_batch(expected: Estimate, evidence: Evidence, rows: Predictions, metric: Metric) -> Estimate:
    """The new rows are a sample too, so their score may lie farther off than the mean does."""
    if expected.value is None or expected.low is None or expected.high is None:
        return expected
    wider = sqrt(1 + rows.mass.sum() ** 2 / (rows.mass @ rows.mass) / len(evidence.new))
    low, high = (expected.value + wider * (end - expected.value) for end in (expected.low, expected.high))
    return amend(
        expected,
        low=max(low, metric.low),
        high=min(high, metric.high),
        method="validation rows, made to look like the new ones",
    )


def _details(evidence: Evidence, cause: Cause, metric: Metric) -> tuple[ColumnShift, ...]:
    if cause.kind == "population":
        moved = [pair for pair in evidence.pairs if pair.has_moved and pair.kind != "date"]
        harm = {pair: reweighting_cost(evidence, evidence.sensitive, by_column(pair)).value for pair in moved}
        leading = sorted((pair for pair in moved if harm[pair] > 0), key=lambda pair: -harm[pair])[:_MOST_BLAMED]
        return tuple(
            pair.described(pair.movement(), reweighting_cost(evidence, metric, by_column(pair)).estimate())
            for pair in leading
        )
    if cause.kind == "relation" and evidence.correction is not None:
        shares = {
            pair: explained_share(pair.values[1], pair.is_ordered, evidence.correction, True) for pair in evidence.pairs
        }
        leading = sorted(shares, key=lambda pair: -shares[pair])[:1]
        cost = Estimate(reason="the column itself is sound")
        return tuple(pair.described("the model's errors now follow it", cost) for pair in leading if shares[pair] > 0.3)
    return tuple(
        pair.described(test.fault.change, fault_cost(evidence, test, metric).estimate())
        for test in cause.blamed
        for pair in test.fault.columns
    )


def _message(
    cause: Cause, details: Sequence[ColumnShift], scores: Scores, expected: Estimate, mismatch: Estimate, metric: Metric
) -> str:
    name, now = numbers.metric_name(metric.name), scores.test or expected
    before, after = (numbers.beside(score, now) for score in (scores.validation, now))
    change = (
        f"{name} {'is' if scores.test else 'should be about'} {after} on the new rows, against {before} in validation"
    )
    change = change[0].upper() + change[1:]
    first = f' "{details[0].name}": {details[0].change}.' if details else ""
    if cause.kind == "broken_column":
        return f"{change}. {details[0].change}." if len(cause.blamed[0].fault.columns) > 1 else f"{change}. In{first}"
    if cause.kind == "population":
        like = f" Validation rows that look like them get {numbers.beside(expected, now)}." * bool(scores.test)
        return f"{change}. The new rows are of a harder kind.{like}{first and ' In' + first}"
    if cause.kind == "relation":
        where = f' It has changed most along "{details[0].name}".' if details else ""
        return f"{change}. Neither a broken column nor other rows explain that: the target follows another rule.{where}"
    if (mismatch.low or 0) > 0:
        return f"{change}. That is worse, but by too little, or on too few rows, to show a cause."
    return f"{change}. " + (
        "Nothing shows a real drop." if scores.test else "No column that matters looks broken or has moved."
    )
