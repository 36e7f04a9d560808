"""What to do about a worse score, each tried on the new rows."""

from dataclasses import replace
from math import isfinite, nan
from typing import NamedTuple

import numpy as np

from baho.data.containers import stack_rows
from baho.data.splits import Fold
from baho.data.task import Task
from baho.metrics.baselines import baseline_estimate
from baho.metrics.gains import Gain, grade, paired_gain
from baho.metrics.predictions import Predictions
from baho.report.conclusions import Advice, not_tried
from baho.resampling.resampling import Resampling
from baho.shift.cause import Cause, fault_cost
from baho.shift.evidence import Evidence

MEND, REWEIGHT, RETRAIN = "mend_column", "reweight", "retrain"
_FOLDS = 3  # of the new rows, each of which costs a fit on all the training rows
_FEWEST_ROWS = 30  # new rows: fewer than ten a fold can measure no gain


class Action(NamedTuple):
    remedy: str
    summary: str
    gain: Gain


def try_actions(resampling: Resampling, evidence: Evidence, cause: Cause) -> tuple[Advice, ...]:
    """Mending each blamed column and refitting the model, each with its gain. What helps comes first."""
    if cause.kind == "none":
        return ()
    metric, scored = resampling.metric, evidence.scored
    tried, untried = [], []
    for test in cause.blamed:
        names = ", ".join(pair.name for pair in test.fault.columns)
        tried.append(Action(MEND, f"{test.fault.repair} ({names})", fault_cost(evidence, test, metric)))
    if scored is None or len(scored) < _FEWEST_ROWS:
        reason = "it takes labels to measure" if scored is None else "the new rows are too few"
        untried = [not_tried(name, reason) for name in (REWEIGHT, RETRAIN)]
    else:
        tried += _refits(resampling, evidence, scored, cause)

    now = metric.value(scored) if scored else nan
    span = abs(metric.value(evidence.validation) - (baseline_estimate(evidence.validation, metric).value or 0))
    least = resampling.run.options["tolerance"] * span
    grades = grade([action.gain for action in tried], least, foreseen=range(len(tried)))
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
    advice.sort(key=lambda each: (each.outcome != "helps", each.remedy != MEND, -(each.gain.value or 0)))
    return (*advice, *untried)


def _refits(resampling: Resampling, evidence: Evidence, scored: Predictions, cause: Cause) -> list[Action]:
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
    if cause.kind != "population" and len(alone) > 1:
        plans.append((RETRAIN, "on the new rows alone", both, alone))
    if cause.kind == "population" and evidence.weights is not None and not model.why_unweighted:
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
            best[remedy] = Action(remedy, summary, gain)
    return list(best.values())
