"""The user's validation rows are unlike the training rows, so the gap between their scores is not all variance."""

from dataclasses import replace

import numpy as np

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.holdout.test_differs import moved_columns
from baho.checks.repair import SERIOUS, listed
from baho.data.kinds import is_identifier
from baho.data.splits import FEWEST_ROWS, Fold, can_train, plan_folds
from baho.data.task import Task
from baho.report.findings import Finding
from baho.report.numbers import alike


def validation_differs(context: CheckContext) -> Result:
    data, folds = context.data, context.resampling.folds
    if context.given_folds is None or len(folds) > 1 or data.frame is None or data.times is not None:
        return NotApplicable("It is for validation rows of your own, which are not split off by time.")
    keys = [name for name, kind in data.kinds.items() if kind == "date" or is_identifier(data.frame[name], kind)]
    training, validation = (data.take(np.sort(rows)) for rows in (folds[0].train, folds[0].validation))
    moved = moved_columns(training.ignoring(keys), validation.ignoring(keys))
    where = [listed(moved)] if moved else []
    if moved_columns(_target_alone(training), _target_alone(validation)):
        where.append("the target")
    if not where:
        return Passed("No column differs clearly between the training rows and the validation rows.")
    message = f"The validation rows are unlike the training rows in {', and in '.join(where)}."
    effect = _on_own_rows(context).probe_inflation(context) if len(training) >= 2 * FEWEST_ROWS else None
    if effect is None or not effect.reaches(SERIOUS):
        return Finding("validation_differs", message, tuple(moved))
    within, across = alike(effect.inflated, effect.honest)
    message += (
        f" A small forest has {context.metric_name} {within} on training rows that it was not fitted on, but {across} "
        "on the validation rows. Train on rows like those that the model will meet."
    )
    evidence = {"training_table": effect.inflated, "validation": effect.honest}
    return Finding("validation_differs", message, tuple(moved), evidence, serious=True)


def _target_alone(data: Task) -> Task:
    return replace(data, X=data.y[:, None], ignored=())


def _on_own_rows(context: CheckContext) -> CheckContext:
    """With folds of the training rows alone."""
    rows = np.sort(context.resampling.folds[0].train)
    planned = plan_folds(context.data.take(rows), context.resampling.run.seed, repeats=1)
    folds = [Fold(rows[fold.train], rows[fold.validation]) for fold in planned]
    usable = [fold for fold in folds if can_train(context.data, fold)] or context.resampling.folds
    return replace(context, resampling=context.resampling.on(context.data, usable))


CHECK = Check("validation_differs", validation_differs, priority=95)
