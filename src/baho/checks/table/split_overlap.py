"""The user's own split breaks the user's own rule: a group lies on both sides, or training rows come later."""

import numpy as np

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.repair import Repair
from baho.report.findings import Finding


def split_overlap(context: CheckContext) -> Result:
    data, folds = context.data, context.resampling.folds
    if context.given_folds is None or (data.groups is None and data.times is None):
        return NotApplicable("It is for a split of your own, with groups or time.")
    train, validation = folds[0].train, folds[0].validation  # a splitter that does this is refused outright
    counts = {}
    if data.groups is not None:
        counts["share a group with a training row"] = np.isin(data.groups[validation], data.groups[train]).sum()
    if data.times is not None:
        counts["are earlier than a training row"] = (data.times[validation] < data.times[train].max()).sum()
    if facts := " and ".join(f"{count:,} {how}" for how, count in counts.items() if count):
        return Finding("split_overlap", f"Of the {len(validation):,} validation rows, {facts}.")
    return Passed("Your split keeps groups apart, and never trains on the future.")


def _repair(context: CheckContext, _: Finding) -> Repair:
    """The table stays as it is. A change of rows makes the folds heed its groups and times."""
    if context.data.times is None:
        return Repair("on new groups", "Keep each group in one table.", change_rows=lambda data: data)
    label = "with later rows predicted from the past alone"
    return Repair(label, "Validate on rows that are later than all training rows.", change_rows=lambda data: data)


CHECK = Check("split_overlap", split_overlap, repair=_repair, priority=8)
