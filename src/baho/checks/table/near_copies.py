"""Rows are almost the same as others, so a random split tests a model on rows that it has all but seen."""

from dataclasses import replace

import numpy as np

from baho.checks.check import Check, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.repair import Repair
from baho.checks.stricter_split import inflates
from baho.data.task import Task
from baho.report.findings import Finding


def near_copies(context: CheckContext) -> Result:
    if (families := context.data.near_copies) is None:
        return Passed("No rows lie much nearer to one another than to the rest, and share their target.")
    if context.data.has_key(context.data.family_key):
        return Passed(f'The rows that are almost the same are groups by "{context.data.family_key}".')
    if not inflates(context, _together(context)):
        return Passed("Some rows are near copies, but that does not inflate the score.")
    sizes = np.bincount(families[np.unique(context.data.copies, return_index=True)[1]])
    sizes = sizes[sizes > 1]
    message = f"{sizes.sum():,} rows are near copies of one another, in {len(sizes):,} families."
    return Finding("near_copies", message, serious=True)


def _together(context: CheckContext, _: object = None) -> Repair:
    way_out = "Augment only the training rows, inside each fold; or name each row's source with --group."
    return Repair("with no near copy of a scored row in training", way_out, change_rows=_as_copies)


def _as_copies(data: Task) -> Task:
    return data if data.near_copies is None else replace(data, copies=data.near_copies)


CHECK = Check("near_copies", near_copies, repair=_together, priority=45)
