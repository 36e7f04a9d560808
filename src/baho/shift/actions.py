"""What to do about a worse score, each tried on the new rows and given as code."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from math import isfinite, nan
from typing import NamedTuple

import numpy as np

from baho.data.containers import stack_rows
from baho.data.splits import Fold
from baho.data.task import Task
from baho.inspection.thresholds import ThresholdRule, best_threshold, cross_fitted, read_rule
from baho.learners.estimators.calls import class_codes
from baho.metrics.baselines import baseline_estimate
from baho.metrics.gains import Gain, grade, paired_gain
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions, labels_from
from baho.report.conclusions import RETRAIN, Advice, ShiftKind
from baho.report.estimates import Estimate
from baho.report.numbers import metric_name
from baho.resampling.resampling import Resampling
from baho.resampling.result import Trained
from baho.shift.evidence import Evidence, with_mended
from baho.shift.snippets import constant, listing, script

MEND, REWEIGHT, THRESHOLD, ADJUST = "mend_column", "reweight", "threshold", "adjust_probabilities"
_REFITS = (REWEIGHT, RETRAIN)
_FOLDS = 3  # of the new rows, each of which costs a fit on all the training rows
_FEWEST_ROWS = 30  # new rows: fewer than ten a fold can measure no gain
_NO_LABELS = "it takes labels to measure"


class Action(NamedTuple):
    remedy: str
    summary: str
    gain: Gain  # NaN, with a reason, where it was not tried
    code: str | None = None
    start: Predictions | None = None  # the predictions that it gains over, where the new rows' have labels
    remark: str | None = None


def try_actions(
    resampling: Resampling, evidence: Evidence, kinds: Collection[ShiftKind], threshold: float | None
) -> tuple[Advice, ...]:
    """Mending each blamed column, allowing for new class shares, and refitting the model. What helps comes first."""
    if not kinds:
        return ()
    metric, scored = resampling.metric, evidence.scored
    actions = list(mends(evidence, evidence.trained, metric))
    if "class_share" in kinds:
        actions += _for_new_shares(resampling, evidence, threshold)
    if scored is None or len(scored) < _FEWEST_ROWS:
        reason = _NO_LABELS if scored is None else "the new rows are too few"
        actions += [Action(name, "", Gain(nan, reason=reason)) for name in _REFITS]
    else:
        actions += _refits(resampling, evidence, scored, kinds)
    return graded(actions, resampling, evidence)


def graded(actions: Sequence[Action], resampling: Resampling, evidence: Evidence) -> tuple[Advice, ...]:
    metric, tried = resampling.metric, [action for action in actions if isfinite(action.gain.value)]
    span = abs(metric.value(evidence.validation) - (baseline_estimate(evidence.validation, metric).value or 0))
    least = resampling.run.options["tolerance"] * span
    grades = grade([action.gain for action in tried], least)
    advice = []
    for action, found in zip(tried, grades, strict=True):
        now = None if action.start is None else metric.value(action.start)
        after = None if now is None else metric.after_gain(now, action.gain.value)
        gain, reason = action.gain.estimate(one_sided=True), found.reason or action.remark
        advice.append(
            Advice(
                action.remedy, found.outcome, gain, action.summary, reason, code=action.code, before=now, after=after
            )
        )
    advice.sort(
        key=lambda each: (each.outcome != "helps", each.remedy != MEND, each.remedy in _REFITS, -(each.gain.value or 0))
    )
    untried = [
        Advice(
            each.remedy, "not_tried", Estimate(reason=each.gain.reason), each.summary, each.gain.reason, code=each.code
        )
        for each in actions
        if not isfinite(each.gain.value)
    ]
    return (*advice, *untried)


def mends(evidence: Evidence, trained: Trained, metric: Metric) -> Iterator[Action]:
    """For each blamed column. With labels, a mend is measured on `trained`, whichever model found the fault."""
    scored = trained.score(evidence.new) if evidence.scored and evidence.blamed else None
    for test in evidence.blamed:
        columns = test.fault.columns
        names = " and ".join(f'"{pair.name}"' for pair in columns) if len(columns) < 3 else f"{len(columns):,} columns"
        for mend in filter(None, (test.fault.mend, test.fault.stopgap)):
            summary = mend.summary.replace("{}", names, 1)
            if scored and (mended := with_mended(trained, evidence.new, mend.columns)):
                yield Action(MEND, summary, paired_gain([scored], [mended], metric), mend.code, scored)
            elif mend is test.fault.mend:
                cost, start = test.cost(metric), scored if trained is evidence.trained else None
                remark = "measured by breaking the validation rows" if "broken" in cost.method else cost.method
                yield Action(MEND, summary, cost, mend.code, start, remark)
            else:
                yield Action(MEND, summary, Gain(nan, reason=_NO_LABELS), mend.code)


def new_threshold(resampling: Resampling, evidence: Evidence) -> float | None:
    """The best threshold on validation rows with the new class shares, in as few digits as label them alike."""
    rows = evidence.before
    if evidence.shares is None or rows.task != "binary" or rows.score is None:
        return None
    if (best := best_threshold(rows, _rule(resampling))) is None:
        return None
    best = (best + rows.score[rows.score < best].max(initial=best - 1e-3 * abs(best))) / 2  # clear of any tied scores
    shorter = (float(f"{best:.{digits}g}") for digits in range(3, 18))
    return next(value for value in shorter if np.mean((rows.score >= value) != (rows.score >= best)) < 0.005)


def _rule(resampling: Resampling) -> ThresholdRule:
    return read_rule(resampling.run.options) or ThresholdRule.best_for(resampling.metric)


def _for_new_shares(resampling: Resampling, evidence: Evidence, threshold: float | None) -> Iterator[Action]:
    """Neither needs a fit. Without labels, each is measured on validation rows with the new shares."""
    if evidence.shares is None:
        return
    metric, rows, classes = resampling.metric, evidence.after or evidence.before, evidence.new.classes
    remark = "measured on validation rows with the new shares"
    if evidence.after:
        remark = "measured after the mends" if any(test.mended for test in evidence.blamed) else ""
    order = class_codes(evidence.trained.estimator, evidence.trained.training).tolist()

    def action(remedy: str, summary: str, changed: Predictions, code: str, *, matters: bool) -> Action:
        idle = Gain(nan, reason=f"{metric_name(metric.name)} does not depend on it")
        gain = paired_gain([rows], [changed], metric) if matters else idle
        return Action(remedy, summary, gain, code, evidence.after, remark or None)

    if threshold is not None:
        scores = f"model.predict_proba(X)[:, {order.index(1)}]"
        if not rows.is_probability:
            scores = f"{'' if order.index(1) else '-'}model.decision_function(X)"
        labels = f"np.where(scores >= {threshold!r}, {constant(classes[1])}, {constant(classes[0])})"
        rule = _rule(resampling)
        cut = replace(rows, pred=labels_from(rows.score_for(1), threshold))
        cut = cut if evidence.after else cross_fitted(rows, rule, resampling.run.seed)
        code = script(f"# For the {rule}, at the new class shares.", f"scores = {scores}", f"predictions = {labels}")
        yield action(THRESHOLD, f"positive from {threshold!r}", cut, code, matters=metric.needs == "labels")
    if rows.is_probability and rows.score is not None and (threshold is None or metric.needs == "probabilities"):
        ratios = np.array([float(f"{ratio:.3g}") for ratio in evidence.shares.ratios.clip(1e-3)])
        odds = (np.column_stack([1 - rows.score, rows.score]) if rows.score.ndim == 1 else rows.score) * ratios
        adjusted = replace(rows, score=odds / odds.sum(axis=1, keepdims=True), pred=odds.argmax(axis=1))
        code = script(
            "# Each class's new share over its old one.",
            listing("ratios", [constant(ratios[code]) for code in order]),
            "proba = model.predict_proba(X) * ratios",
            "proba /= proba.sum(axis=1, keepdims=True)",
        )
        yield action(ADJUST, "scale each class by its new share", adjusted, code, matters=True)


def _refits(
    resampling: Resampling, evidence: Evidence, scored: Predictions, kinds: Collection[ShiftKind]
) -> list[Action]:
    """The best way to retrain and, for another population, to reweight. No fit is scored on its own rows."""
    old, new, model = resampling.data, evidence.new, evidence.result.model
    old_rows, new_rows = np.split(np.arange(len(old) + len(new)), [len(old)])
    units = np.arange(len(new)) if new.groups is None else new.groups
    masses = np.concatenate([np.ones(len(rows)) if rows.weights is None else rows.weights for rows in (old, new)])
    X, y, places = stack_rows([old.X, new.X]), np.concatenate([old.y, new.y]), np.arange(len(masses))
    both = Task(X, y, new.task, new.classes, places, places, None if old.weights is None else masses)
    if old.groups is not None:
        both = replace(both, series=np.concatenate([old.groups, old.groups.max() + 1 + units]))
    turn = np.random.default_rng(resampling.run.seed).permutation(units.max() + 1)[units] % _FOLDS
    alone = [Fold(new_rows[turn != one], new_rows[turn == one]) for one in np.unique(turn)]
    together = [Fold(np.append(old_rows, fold.train), fold.validation) for fold in alone]

    plans = [(RETRAIN, "on the old and the new rows", both, together)]
    if set(kinds) != {"population"} and len(alone) > 1:
        plans.append((RETRAIN, "on the new rows alone", both, alone))
    if "population" in kinds and evidence.weights is not None and not model.why_unweighted:
        weights = masses.copy()
        # The root tempers the weights, so that a fit does not rest on a few rows.
        weights[np.searchsorted(old.rows, evidence.validation.positions)] *= np.sqrt(evidence.weights)
        summary = "refit with more weight on training rows like the new ones"
        plans.append((REWEIGHT, summary, replace(both, weights=weights), [Fold(old_rows, new_rows)]))

    best: dict[str, Action] = {}
    for remedy, summary, data, folds in plans:
        (result,) = resampling.on(data, folds).resample([model], optional=True, stage=remedy)
        if result.failure:
            resampling.run.note(f"The model could not be refitted {summary.removeprefix('refit ')}. {result.failure}.")
            continue
        p = result.validation[0]
        refitted = replace(scored, pred=p.pred, score=p.score, decision=p.decision)
        gain = paired_gain([scored], [refitted], resampling.metric, refitted=True)
        if remedy not in best or gain.value > best[remedy].gain.value:
            code = _retraining_code(evidence, with_old_rows=folds is together) if remedy == RETRAIN else None
            best[remedy] = Action(remedy, summary, gain, code, scored)
    return list(best.values())


def _retraining_code(evidence: Evidence, *, with_old_rows: bool) -> str | None:
    """None where the fit needs more than the rows and their target."""
    model, old, new = evidence.result.model, evidence.result.data, evidence.new
    needs_more = old.weights is not None or model.needs_groups or not model.lacks(["early_stopping"])
    if needs_more or (model.needs_class_codes and new.classes != tuple(range(len(new.classes)))):
        return None
    copy = model.code.rstrip() if model.change["edits"] else "model = clone(model)"
    if not with_old_rows:
        return script(copy, "model.fit(X, y)")
    rows = f"rows = {evidence.code.with_training_rows}"
    return script(copy, rows, "model.fit(rows, np.concatenate([y_train, y]))")
