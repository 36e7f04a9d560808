"""The best decision threshold, and what it gains on rows that did not choose it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from math import inf

import numpy as np
from msgspec.structs import replace as amend

from baho.data.vectors import Codes, Floats
from baho.metrics.gains import paired_gain
from baho.metrics.of_labels import LabelMetric, Margins, cost_metric, read_costs
from baho.metrics.predictions import Predictions, Scored, labels_from, ratio
from baho.metrics.registry import METRICS, Metric, estimate_all
from baho.metrics.roc_curve import Steps, thinned
from baho.options import Options
from baho.report.estimates import Estimate
from baho.report.inspection import Threshold, ThresholdPoint
from baho.report.numbers import metric_name

_ROUNDING = 1e-12  # a floor that is met exactly must not fail on the last digit


_FOLDS = 5  # each threshold is chosen on four fifths of the rows, so it is near the one chosen on all
_MOST_ROWS_SPLIT = 50_000  # beyond this, counts are dealt into folds in place of rows
_MOST_COUNTED = 9e8  # numpy draws from under a billion
_TRIED_AT_ONCE = 13  # by a user's scorer; each round then narrows the range to a sixth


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
    name = "f1"
    if min_precision is None:
        name = "precision"
    elif min_recall is None:
        name = "recall"
    return ThresholdRule(METRICS[name], f"best {metric_name(name)}", min_recall, min_precision)


def choose_threshold(p: Scored, rule: ThresholdRule, seed: int = 0) -> Threshold:
    """The best threshold for two classes with scores, with its metrics and its gain on held-out rows."""
    value = best_threshold(p, rule)
    if value is None:
        reason = f"no threshold gives the {rule}" if p.truth_varies else "the truth has only one class"
        return Threshold(None, str(rule), rule.metric.name, {}, Estimate(reason=reason), _sweep(p, None), reason)
    cut = _cut_at(p, value)
    if len(p) <= _MOST_ROWS_SPLIT or p.groups is not None or not rule.metric.is_own:
        rows = p.sample(len(p))
        held_out = cross_fitted(rows, rule, seed)
        gain = paired_gain([rows], [held_out], rule.metric).estimate()
    else:
        held_out = _cross_fitted_counts(p, rule, seed)
        change = rule.metric.value(held_out) - rule.metric.value(cut)
        gain = _moved(paired_gain([p], [cut], rule.metric).estimate(), change, rule)
    if p.confusion.rows.sum(axis=1).min() < 2 or (p.groups is not None and np.ptp(p.groups) == 0):
        gain = Estimate(reason="there are too few cases both to choose a threshold and to test it")
    tp_fp = cut.confusion.weight[::-1, 1].tolist()
    return Threshold(
        value=value,
        rule=str(rule),
        metric=rule.metric.name,
        metrics=_label_estimates(cut, rule),
        gain=gain,
        sweep=_sweep(p, (value, *tp_fp)),
        held_out={} if gain.value is None else _label_estimates(held_out, rule),
    )


def best_threshold(p: Scored, rule: ThresholdRule) -> float | None:
    """The best of all the distinct scores as a threshold; None where none meets the rule."""
    if not p.truth_varies:
        return None
    outline = p.ranking().outline
    if not rule.metric.is_own:
        return _best_by_trying(p, rule, outline.score[1:])
    totals = outline.tp[-1], outline.fp[-1]
    # Merit is monotone, so no step between two of the outline's can beat the later's hits with the earlier's alarms.
    bounds = rule.merit(outline.tp[1:], outline.fp[:-1], *totals)
    open_gaps = np.flatnonzero((bounds >= rule.merit(outline.tp, outline.fp, *totals).max()) & (bounds > -inf))
    steps = p.steps_between(open_gaps[0], open_gaps[-1] + 1) if len(open_gaps) else iter(())
    found = _best_step(chain([outline], steps), rule, *totals)
    return found if found != inf else float(np.nextafter(p.range_of(lambda piece: piece.score_for(1))[1], inf))


def _best_step(blocks: Iterable[Steps], rule: ThresholdRule, positives: float, negatives: float) -> float | None:
    """Among steps of equal merit, the one with the best balanced accuracy; then the highest."""
    best = (-inf, -inf, -inf)
    for block in blocks:
        merit = rule.merit(block.tp, block.fp, positives, negatives)
        tied = block.take(np.flatnonzero(merit == merit.max()))
        balance = np.round(tied.tp / positives - tied.fp / negatives, 12)
        best = max(best, (merit.max(), balance.max(), tied.score[balance.argmax()]))
    return float(best[2]) if best[0] > -inf else None


def _best_by_trying(p: Scored, rule: ThresholdRule, scores: Floats) -> float | None:
    """A user's scorer is too slow to call at every score: try a few, and narrow in on the best."""
    while True:
        places = np.unique(np.linspace(0, len(scores) - 1, _TRIED_AT_ONCE).round().astype(int))
        merits = np.array([rule.metric.sign * rule.metric.value(_cut_at(p, score)) for score in scores[places]])
        if np.isnan(merits).all():
            return None
        best = int(np.nanargmax(merits))
        if len(places) == len(scores):
            return float(scores[best])
        scores = scores[places[max(best - 1, 0)] : places[min(best + 1, len(places) - 1)] + 1]


def cross_fitted(p: Predictions, rule: ThresholdRule, seed: int = 0) -> Predictions:
    """Each row labelled by a threshold that other rows chose. Where they can choose none, it keeps its label."""
    folds, pred = _assign_folds(p, seed), p.pred.astype(np.intp)
    for fold in np.unique(folds):
        held = folds == fold
        if not held.all() and (value := best_threshold(p.take(np.flatnonzero(~held)), rule)) is not None:
            pred[held] = labels_from(p.score_for(1)[held], value)
    return replace(p, pred=pred)


def _assign_folds(p: Predictions, seed: int) -> Codes:
    """Folds with like shares of the positives. A group stays whole, and without groups row order does not matter."""
    random = np.random.default_rng(seed)
    if p.groups is None:
        units, positives = np.argsort(np.lexsort((p.mass, p.pred, p.score_for(1), p.truth))), np.sort(p.truth)
    else:
        units = np.unique(p.groups, return_inverse=True)[1]
        positives = np.bincount(units, p.truth) > 0
    return (np.argsort(np.argsort(positives + random.random(len(positives)))) % _FOLDS)[units]


def _cross_fitted_counts(p: Scored, rule: ThresholdRule, seed: int) -> Predictions:
    """As `cross_fitted`, for many rows: the counts between two thresholds are split into folds, not the rows."""
    outline, confusion = p.ranking().outline, p.confusion
    typical = confusion.support / confusion.effective_rows
    between = np.diff([outline.fp, outline.tp])
    unit = np.maximum(typical, confusion.support / _MOST_COUNTED)
    rows = np.ceil(between / unit[:, None] - 1e-6).astype(np.int64)
    random, left, table = np.random.default_rng(seed), rows.copy(), np.zeros((2, 2))
    for folds_left in range(_FOLDS, 0, -1):
        dealt = np.array([random.multivariate_hypergeometric(each, each.sum() // folds_left) for each in left])
        left -= dealt
        held = dealt * between / np.maximum(rows, 1)
        fp, tp = np.cumulative_sum(np.maximum(between - held, 0), axis=1, include_initial=True)
        value = _best_step([Steps(outline.score, tp, fp)], rule, tp[-1], fp[-1]) if tp[-1] and fp[-1] else None
        if value is None:
            table += confusion.weight * (held.sum(axis=1) / confusion.support)[:, None]
        else:
            called = outline.score[1:] >= value
            table += np.column_stack([held @ ~called, held @ called])
    truth, pred = np.divmod(np.arange(4), 2)
    return Predictions(p.task, truth, pred, weights=typical[truth], copies=table.ravel() / typical[truth])


def _moved(gain: Estimate, change: float, rule: ThresholdRule) -> Estimate:
    """The in-sample gain, with its interval, shifted by `change` to the cross-fitted value."""
    if gain.value is None or gain.low is None or gain.high is None:
        return gain
    if np.isnan(change):
        return Estimate(reason=f"{rule.metric.name} is undefined on the held-out rows")
    change *= rule.metric.sign
    return amend(gain, value=gain.value + change, low=gain.low + change, high=gain.high + change)


def _cut_at(p: Scored, value: float) -> Scored:
    return p.changed(lambda piece: replace(piece, pred=labels_from(piece.score_for(1), value)))


def _label_estimates(p: Scored, rule: ThresholdRule) -> dict[str, Estimate]:
    return estimate_all(p, rule.metric, needs="labels")


def _sweep(p: Scored, chosen: tuple[float, ...] | None) -> tuple[ThresholdPoint, ...]:
    steps = thinned(p.ranking().outline)
    positives, negatives = float(steps.tp[-1]), float(steps.fp[-1])
    points = {score: (tp, fp) for score, tp, fp in np.column_stack([steps.score, steps.tp, steps.fp])[1:].tolist()}
    if chosen is not None:
        points[chosen[0]] = (chosen[1], chosen[2])
    return tuple(
        ThresholdPoint(score, tp, fp, max(positives - tp, 0.0), max(negatives - fp, 0.0))
        for score, (tp, fp) in sorted(points.items())
    )
