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

_MATTERS = 0.1  # of the loss on validation rows: a minor column that moves may surely cost something, but less
_LEAST_SKILL = 0.01  # of the lead over a constant guess: a tenth of a near-perfect model's loss is nothing
# Standard errors: for two signs that must agree; for one sign; and for one that was searched for, or is a last resort.
_LIKELY, _CLEAR, _SURE = 1.3, 2.5, 3.5
_MOST_BLAMED = 3  # columns of a population shift, as many as a reader takes in
_FOLLOWED = 0.3  # of the variance of the errors' new pattern, which a column must explain to be named for it
_ASSUMPTION = "It assumes that the target still follows the columns as it did. Only labels can show that it does."


@dataclass(frozen=True)
class Cause:
    kind: ShiftKind
    blamed: Sequence[FaultTest] = ()  # the costliest first


def find_cause(evidence: Evidence, headline: Metric) -> Cause:
    """The cause of a rise in the squared error, or else of a drop in the headline, which a rare class can hide."""
    cause = _by_loss(evidence)
    constant = baseline_estimate(evidence.validation, headline).value
    if cause.kind != "none" or constant is None or headline.ignores_skill:
        return cause
    least = _MATTERS * abs(headline.value(evidence.validation) - constant)
    drop = _drop(evidence.validation, evidence.scored, headline) if evidence.scored else None
    if blamed := _blamed(evidence, headline, drop, least):
        return Cause("broken_column", blamed)
    if drop is None or not _exceeds(drop, least, _SURE):
        return cause
    return _population_or_relation(drop, reweighting_cost(evidence, headline))


def _by_loss(evidence: Evidence) -> Cause:
    loss, usual = evidence.loss, evidence.loss.value(evidence.validation)
    skill = (baseline_estimate(evidence.validation, loss).value or 0) - usual
    least = max(_MATTERS * usual, _LEAST_SKILL * skill)
    drop = _drop(evidence.validation, evidence.scored, loss) if evidence.scored else None
    if blamed := _blamed(evidence, loss, drop, least):
        return Cause("broken_column", blamed)

    harder = reweighting_cost(evidence, loss)
    if drop is None or evidence.scored is None or evidence.relation is None:
        return Cause("population" if _exceeds(harder, least, _CLEAR) else "none")
    if drop.value <= least:
        return Cause("none")
    if _exceeds(evidence.relation, least, _SURE):
        return Cause("relation")
    # Noisier labels follow no pattern, and show only here. Weights have errors of their own, so they take more proof.
    unexplained = _drop(evidence.reweighted(), evidence.scored, loss)
    if _exceeds(unexplained, least, _CLEAR if evidence.weights is None else _SURE):
        return _population_or_relation(drop, harder)
    # Weights make up only part of a shift, so a drop on other rows is put down to them if either sign is strong.
    is_explained = _exceeds(harder, least / 2, _LIKELY) and _exceeds(drop, least, _LIKELY)
    is_worse = evidence.weights is not None and _exceeds(drop, least, _CLEAR)
    return Cause("population" if is_explained or is_worse else "none")


def _population_or_relation(drop: Gain, harder: Gain) -> Cause:
    """Weights rest on the old rows, and fall short of a real shift. So to explain a third of the drop is enough."""
    return Cause("population" if harder.value > drop.value / 3 else "relation")


def _blamed(evidence: Evidence, metric: Metric, drop: Gain | None, least: float) -> list[FaultTest]:
    """The faults that the experiments bear out, the costliest first, if together they cost more than `least`."""
    costs = {test: fault_cost(evidence, test, metric) for test in evidence.tests}
    found = {test: cost.value for test, cost in costs.items() if _is_borne_out(test, cost, drop)}
    return sorted(found, key=lambda test: -found[test]) if sum(found.values()) > least else []


def _is_borne_out(test: FaultTest, cost: Gain, drop: Gain | None) -> bool:
    if not _exceeds(cost, 0, _CLEAR):
        return False
    if drop is None:
        return test.fault.is_evident
    if test.mended is None:  # rows that really all have one value look stuck too, but then the labels show no drop
        return test.fault.is_evident and drop.value >= cost.value / 4
    # A model that is merely biased on other rows gains from a shifted column too, but not most of the drop.
    return test.fault.is_evident or cost.value > drop.value / 2


def fault_cost(evidence: Evidence, test: FaultTest, metric: Metric) -> Gain:
    """What mending the new rows gains; or else what breaking the validation rows in the same way loses."""
    if test.mended and evidence.scored:
        return replace(paired_gain([evidence.scored], [test.mended], metric), method="mended in the new rows")
    if test.broken:
        return replace(
            paired_gain([test.broken], [evidence.validation], metric), method="broken in the validation rows"
        )
    return Gain(nan, reason="the model refuses such values")


def _exceeds(gain: Gain, least: float, errors: float) -> bool:
    """Whether it is above `least`, and so many standard errors above zero."""
    return bool(gain.value > max(least, errors * gain.error))


def _drop(before: Predictions, after: Predictions, metric: Metric) -> Gain:
    """How much worse the metric is on other rows."""
    first, second = (standard_error(metric.influence(p), p.groups)[0] for p in (before, after))
    if first:  # a few huge errors would hide behind the variance that they add
        second = min(second, 2 * first * sqrt(len(before) / len(after)))
    value = metric.sign * (metric.value(before) - metric.value(after))
    return Gain(value, hypot(first, second), min(len(before), len(after)) - 1)


def reweighting_cost(evidence: Evidence, metric: Metric, weights: Floats | None = None) -> Gain:
    """The score that the validation rows lose when they are weighted to look like the new ones."""
    return paired_gain([evidence.reweighted(weights)], [evidence.validation], metric, refitted=True)


def describe_shift(evidence: Evidence, cause: Cause, scores: Scores, metric: Metric) -> Shift:
    """The cause as a report holds it: a sentence, the columns to blame, and the score to expect on the new rows."""
    details = _details(evidence, cause, metric)
    broken = next((test.broken for test in cause.blamed if test.broken), None)
    expected = scores.validation
    if broken or evidence.weights is not None:
        expected = metric.estimate(broken or evidence.reweighted())
    lost = -metric.sign
    mismatch = Estimate(reason="the new rows have no labels")
    if scores.test:
        mismatch = unpaired_gain(scores.validation, scores.test, lost)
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
    """The estimate with a prediction interval: the new rows are a sample too, so their score varies as well."""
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
        harm = {pair: reweighting_cost(evidence, evidence.loss, by_column(pair)).value for pair in moved}
        leading = sorted((pair for pair in moved if harm[pair] > 0), key=lambda pair: -harm[pair])[:_MOST_BLAMED]
        return tuple(
            pair.described(pair.movement(), reweighting_cost(evidence, metric, by_column(pair)).estimate())
            for pair in leading
        )
    if cause.kind == "relation" and evidence.correction is not None:
        shares = {
            pair: explained_share(pair.values[1], pair.is_ordered, evidence.correction, target_is_quantity=True)
            for pair in evidence.pairs
        }
        leading = sorted(shares, key=lambda pair: -shares[pair])[:1]
        cost = Estimate(reason="the column itself is sound")
        return tuple(
            pair.described("the model's errors now follow it", cost) for pair in leading if shares[pair] > _FOLLOWED
        )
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
    verb = "is" if scores.test else "should be about"
    change = f"{name[0].upper()}{name[1:]} {verb} {after} on the new rows, against {before} in validation."
    column = f' In "{details[0].name}": {details[0].change}.' if details else ""
    if cause.kind == "broken_column":
        is_swap = len(cause.blamed[0].fault.columns) > 1
        return f"{change} {details[0].change}." if is_swap else change + column
    if cause.kind == "population":
        like = f" Validation rows that look like them get {numbers.beside(expected, now)}." if scores.test else ""
        return f"{change} The new rows are of a harder kind.{like}{column}"
    if cause.kind == "relation":
        where = f' It has changed most along "{details[0].name}".' if details else ""
        return f"{change} Neither a broken column nor other rows explain that: the target follows another rule.{where}"
    if (mismatch.low or 0) > 0:
        return f"{change} That is worse, but by too little, or on too few rows, to show a cause."
    if scores.test:
        return f"{change} Nothing shows a real drop."
    return f"{change} No column that matters looks broken or has moved."
