"""Rows repeat one another, as after a careless join, or after oversampling before the split."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from baho.checks.check import Check, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.inflation import measure_inflation
from baho.checks.repair import NOTABLE, Repair, listed
from baho.data.containers import Rows
from baho.data.interpolation import REAL
from baho.data.splits import plan_folds
from baho.data.task import Task
from baho.report.findings import Finding
from baho.report.numbers import alike

_LEAST_SHARE = 0.005  # of the rows; fewer copies are not worth a note
_SURE = 4.0  # standard errors, which chance reaches for one class in 15,000


def duplicates(context: CheckContext) -> Result:
    data = context.data
    first = _first_copies(data)
    copies = int(np.count_nonzero(first != np.arange(len(data))))
    if copies <= max(_LEAST_SHARE * len(data), 2):
        return Passed(f"Copies are too few to matter: {copies:,}." if copies else "No row repeats another.")
    disagreeing = int(np.count_nonzero(data.y != data.y[first]))
    evidence = {"copies": float(copies), "disagreeing": float(disagreeing), "rows": float(len(data))}
    facts = f"{copies:,} of the {len(data):,} training and validation rows are copies of another{_but_for(data, first)}"
    if _are_oversampled(data):
        whose = "some classes" if data.classes else "part of the target's range"
        return Finding("duplicates", f"{facts}, mostly in {whose}, as after oversampling.", evidence=evidence)
    facts += f"; in {f'{disagreeing:,}' if disagreeing else 'none'} of them the target differs."
    if _are_parted(context):
        return Finding("duplicates", f"{facts} Your split puts some on both sides.", evidence=evidence)
    effect, scores = _of_a_random_split(context) if copies >= NOTABLE * len(data) else ("", {})
    return Finding(
        "duplicates",
        f"{facts} baho never trains on a copy of a row that it scores{effect}.",
        evidence=evidence | scores,
    )


def _repair(context: CheckContext, _: Finding) -> Repair | None:
    if _are_oversampled(context.data):
        way_out = "Give baho each row once, and oversample inside the model, or weight the classes."
        return Repair("with each row scored once", way_out, change_rows=_scored_once)
    if _are_parted(context):
        way_out = "Keep each row's copies in one part of your split."
        return Repair(
            "with no copy of a scored row in training",
            way_out,
            change_rows=lambda data: replace(data, copies=data.copies.copy()),
        )
    return None


def _scored_once(data: Task) -> Task:
    first = _first_copies(data)
    parents = np.where(first == np.arange(len(data)), REAL, data.rows[first])
    return replace(data, parents=np.column_stack([parents, parents]))


def _first_copies(data: Task) -> Rows:
    _, first, inverse = np.unique(data.copies, return_index=True, return_inverse=True)
    return np.asarray(first[inverse])


def _but_for(data: Task, first: Rows) -> str:
    """Names the columns, such as row numbers or texts in another letter case, in which the copies do differ."""
    frame, later = data.frame, np.flatnonzero(first != np.arange(len(data)))[:100]
    if frame is None:
        return ""
    copies, originals = (frame.iloc[rows].reset_index(drop=True) for rows in (later, first[later]))
    differing = [str(name) for name in frame if not copies[name].equals(originals[name])]
    return f", but for {listed(differing)}" if differing else ""


def _are_oversampled(data: Task) -> bool:
    """Whether the copies shift the target's distribution, and by more than chance."""
    first, counts = np.unique(data.copies, return_index=True, return_counts=True)[1:]
    y = data.y[first]
    values = pd.get_dummies(y).to_numpy(dtype=float) if data.classes else rankdata(y)[:, None] / len(y)
    shift = np.abs(np.average(values, axis=0, weights=counts) - values.mean(axis=0))
    error = values.std(axis=0) * counts.std() / counts.mean() / np.sqrt(len(y))
    return bool(((shift > NOTABLE) & (shift > _SURE * error)).any())


def _are_parted(context: CheckContext) -> bool:
    copies = context.data.copies
    return any(np.isin(copies[fold.train], copies[fold.validation]).any() for fold in context.resampling.folds)


def _of_a_random_split(context: CheckContext) -> tuple[str, dict[str, float]]:
    """What the user's own cross-validation would show. It is left out where groups or time shape the split."""
    data = context.data
    if data.groups is not None or data.times is not None or context.given_folds or context.failure:
        return "", {}
    folds = plan_folds(replace(data, copies=np.arange(len(data))), context.resampling.run.seed)[
        : len(context.resampling.folds)
    ]
    if not (found := measure_inflation(context.run(context.result.model, folds), context.result, context.metric)):
        return "", {}
    if not np.isfinite(found.inflated + found.honest):
        return "", {}
    inflated, honest = alike(found.inflated, found.honest)
    effect = f"; a plain random split would give {context.metric_name} {inflated}, against {honest} with them together"
    return effect, {"random_score": found.inflated, "honest_score": found.honest}


CHECK = Check("duplicates", duplicates, repair=_repair, priority=30)
