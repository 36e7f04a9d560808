"""The cause of a worse score as a report holds it: its figures, its columns and its words."""

from collections.abc import Sequence
from math import sqrt

from msgspec.structs import replace as amend

from baho.data.kinds import explained_share
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.metrics.row_scores import unpaired_gain
from baho.report import numbers
from baho.report.conclusions import ColumnShift, Shift
from baho.report.estimates import Estimate, Scores
from baho.shift.cause import Cause, fault_cost, reweighting_cost
from baho.shift.evidence import Evidence
from baho.shift.population import by_column

_MOST_BLAMED = 3
_ASSUMPTION = "It assumes that the target still follows the columns as it did. Only labels can show that it does."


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
