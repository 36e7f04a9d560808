"""Rows repeat one another, so a split that parts them would test a model on rows that it has seen."""

from dataclasses import replace

import numpy as np
import pandas as pd

from baho.checks.check import Check, OutOfTimeError, Passed, Result
from baho.checks.context import NOTABLE, CheckContext
from baho.data.splits import Fold, plan_folds
from baho.report.findings import Finding

_LEAST_SHARE, _FEWEST_COPIES = 0.005, 3


def duplicates(context: CheckContext) -> Result:
    data = context.data
    by_original = pd.Series(data.y).groupby(data.copies)
    copies = len(data) - by_original.ngroups
    if copies < max(_LEAST_SHARE * len(data), _FEWEST_COPIES):
        return Passed(f"Copies are too few to matter: {copies:,}." if copies else "No row repeats another.")
    disagreeing = int((data.y != by_original.transform("first").to_numpy()).sum())
    evidence = {"copies": float(copies), "disagreeing": float(disagreeing), "rows": float(len(data))}
    facts = (
        f"{copies:,} of the {len(data):,} training and validation rows are copies of another; "
        f"in {f'{disagreeing:,}' if disagreeing else 'none'} of them the target differs."
    )
    apart = [
        replace(f, train=f.train[~np.isin(data.copies[f.train], data.copies[f.validation])]) for f in context.lab.folds
    ]
    are_parted = any(len(kept.train) < len(fold.train) for kept, fold in zip(apart, context.lab.folds, strict=True))
    try:
        effect, scores, serious = _given_split(context, apart) if are_parted else _random_split(context)
    except OutOfTimeError:
        effect, scores, serious = "", {}, False
    handling = "The split column puts some on both sides" if are_parted else "baho keeps them on one side of each split"
    return Finding("duplicates", f"{facts} {handling}{effect}.", evidence=evidence | scores, serious=serious)


def _given_split(context: CheckContext, apart: list[Fold]) -> tuple[str, dict[str, float], bool]:
    if not (found := context.inflation(context.trial, context.run(context.trial.model, apart))):
        return "", {}, True
    inflated, honest = found.figures()
    effect = f"; without those in training, {context.metric_name} is {honest}, not {inflated}"
    return effect, {"random_score": found.inflated, "honest_score": found.honest}, found.share >= NOTABLE


def _random_split(context: CheckContext) -> tuple[str, dict[str, float], bool]:
    """Groups and time are left out of both splits, so that only the copies make the difference."""
    plain, seed = replace(context.data, groups=None, times=None), context.lab.seed
    careless = context.run(context.trial.model, plan_folds(replace(plain, copies=np.arange(len(plain))), seed))
    if not (found := context.inflation(careless, context.run(context.trial.model, plan_folds(plain, seed)))):
        return "", {}, False
    inflated, honest = found.figures()
    effect = f"; a plain random split would give {context.metric_name} {inflated}, against {honest} with them together"
    return effect, {"random_score": found.inflated, "honest_score": found.honest}, False


CHECK = Check("duplicates", duplicates, priority=50)
