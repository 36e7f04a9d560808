"""What to do about a worse score, each tried on the new rows."""

from dataclasses import replace
from math import isfinite, nan

import numpy as np

from baho.data.containers import stack_rows
from baho.data.splits import Fold
from baho.data.task import Task
from baho.metrics.baselines import baseline_estimate
from baho.metrics.gains import Gain, grade, paired_gain
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.report.conclusions import Advice, not_tried
from baho.resampling.resampling import Resampling
from baho.shift.cause import Cause, fault_cost
from baho.shift.evidence import Evidence

MEND, REWEIGHT, RETRAIN = "mend_column", "reweight", "retrain"
_NO_LABELS = "it takes labels to measure"
_FOLDS = 3
_FEWEST_ROWS = 30


def try_actions(resampling: Resampling, evidence: Evidence, cause: Cause, metric: Metric) -> tuple[Advice, ...]:
    if cause.kind == "none":
        return ()
    tried = [
        (
            MEND,
            f"{test.fault.repair} ({', '.join(pair.name for pair in test.fault.columns)})",
            fault_cost(evidence, test, metric),
        )
        for test in cause.blamed
    ]
    untried = []
    if evidence.scored is None or len(evidence.scored) < _FEWEST_ROWS:
        reason = _NO_LABELS if evidence.scored is None else "the new rows are too few"
        untried = [not_tried(name, reason) for name in (REWEIGHT, RETRAIN)]
    else:
        tried += _refits(resampling, evidence, evidence.scored, cause, metric)
    now = metric.value(evidence.scored) if evidence.scored else nan
    span = abs(metric.value(evidence.validation) - (baseline_estimate(evidence.validation, metric).value or 0))
    grades = grade([gain for *_, gain in tried], resampling.run.options["tolerance"] * span, foreseen=range(len(tried)))
    advice = [
        Advice(
            remedy,
            graded.outcome,
            gain.estimate(one_sided=True),
            summary,
            graded.reason or ("measured by breaking the validation rows" if "validation" in gain.method else None),
            before=now if isfinite(now + gain.value) else None,
            after=metric.after_gain(now, gain.value) if isfinite(now + gain.value) else None,
        )
        for (remedy, summary, gain), graded in zip(tried, grades, strict=True)
    ]
    return (
        *sorted(advice, key=lambda each: (each.outcome != "helps", each.remedy != MEND, -(each.gain.value or 0))),
        *untried,
    )


def _refits(
    resampling: Resampling, evidence: Evidence, scored: Predictions, cause: Cause, metric: Metric
) -> list[tuple[str, str, Gain]]:
    """Copies of the model on one table, of the training rows and then the new ones. No fit sees its own rows."""
    old, new, model = resampling.data, evidence.new, evidence.result.model
    count, places = len(old), np.arange(len(old) + len(new))
    masses = [np.ones(len(rows)) if rows.weights is None else rows.weights for rows in (old, new)]
    weights = None if old.weights is None else np.concatenate(masses)
    both = Task(
        stack_rows([old.X, new.X]), np.concatenate([old.y, new.y]), new.task, new.classes, places, places, weights
    )
    if old.groups is not None:
        own = np.arange(len(new)) if new.groups is None else new.groups
        both = replace(both, series=np.concatenate([old.groups, old.groups.max() + 1 + own]))
    units = np.arange(len(new)) if new.groups is None else new.groups
    turn = np.random.default_rng(resampling.run.seed).permutation(units.max() + 1)[units] % _FOLDS
    sides = [(count + np.flatnonzero(turn != one), count + np.flatnonzero(turn == one)) for one in np.unique(turn)]

    plans = [(RETRAIN, "on the old and the new rows", both, [Fold(np.append(places[:count], a), b) for a, b in sides])]
    if cause.kind != "population" and len(sides) > 1:
        plans.append((RETRAIN, "on the new rows alone", both, [Fold(*side) for side in sides]))
    if cause.kind == "population" and evidence.weights is not None and not model.why_unweighted:
        weighted = np.concatenate(masses)
        weighted[np.searchsorted(old.rows, evidence.validation.positions)] *= np.sqrt(evidence.weights)  # tempered
        summary = "refit with more weight on training rows like the new ones"
        plans.append((REWEIGHT, summary, replace(both, weights=weighted), [Fold(places[:count], places[count:])]))

    gains: dict[str, tuple[str, str, Gain]] = {}
    for remedy, summary, data, folds in plans:
        (result,) = resampling.on(data, folds).resample([model], optional=True, stage=remedy)
        if result.failure:
            resampling.run.note(f"The model could not be refitted {summary.removeprefix('refit ')}. {result.failure}.")
            continue
        p = result.validation[0]
        gain = paired_gain(
            [scored], [replace(scored, pred=p.pred, score=p.score, decision=p.decision)], metric, refitted=True
        )
        if remedy not in gains or gain.value > gains[remedy][2].value:
            gains[remedy] = remedy, summary, gain
    return list(gains.values())
