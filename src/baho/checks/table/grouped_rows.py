"""Rows come in groups, such as the visits of one patient, and a random split lets a model recognise the group."""

import numpy as np
import pandas as pd

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.repair import Repair, ask_if_groups_recur
from baho.checks.screen import JAGGED, SampledColumn, count_runs
from baho.checks.stricter_split import split_finding
from baho.checks.table.time_order import TIME_WORDS
from baho.data.task import Task

_FEWEST_GROUPS, _FEWEST_PAIRS = 8, 20
_LARGEST_GROUP = 0.35
_MOST_DISTINCT = 0.55  # above it, equal values are mostly chance
_MOST_TRIED = 2
_MOST_COMPARED = 200
_ENTITIES = {
    *("subject", "patient", "participant", "person", "user", "customer", "client", "account", "household", "family"),
    *("speaker", "writer", "author", "student", "player", "animal", "device", "session", "site", "batch", "group"),
}


def grouped_rows(context: CheckContext) -> Result:
    data = context.data
    if data.groups is not None or data.times is not None:
        return NotApplicable("The rows are already split by group or by time.")
    if not context.screen.columns:
        return NotApplicable("The features have no columns to read.")
    signs = {column.name: _signs(context, column) for column in context.screen.columns if _could_group(context, column)}
    for name in sorted(filter(signs.__getitem__, signs), key=lambda name: -signs[name])[:_MOST_TRIED]:
        fact = f'The rows come in {len(pd.unique(context.values(name))):,} groups by "{name}"'
        if finding := split_finding(context, _by_group(context, name), code="grouped_rows", fact=fact, columns=(name,)):
            return finding
    return Passed("No column marks groups that inflate the score.")


def _by_group(context: CheckContext, name: str) -> Repair:
    def groups(data: Task) -> np.ndarray:
        """A row with no key is a group of its own."""
        assert data.frame is not None
        keys = data.frame[name].astype(object)
        return np.asarray(keys.where(keys.notna(), pd.Series(data.copies).map("no key {}".format)))

    return ask_if_groups_recur(name, groups)


def _could_group(context: CheckContext, column: SampledColumn) -> bool:
    """Many repeated keys, whose rows are alike in the target."""
    if column.name in context.trusted:
        return False
    if not (column.could_be_key or column.kind == "text") or column.words & {*TIME_WORDS, "age"}:
        return False
    if len(column.starts) < _FEWEST_GROUPS or column.largest_share > _LARGEST_GROUP:
        return False
    return len(column.ties[0]) >= _FEWEST_PAIRS and context.screen.target.dissimilarity(column.ties) < 0.97


def _signs(context: CheckContext, column: SampledColumn) -> int:
    """Counts the signs that a column names who a row is about.

    Hiding whole levels of any useful feature lowers the score too, so the refit alone would prove nothing.
    """
    values = context.values(column.name)
    levels = len(pd.unique(values))
    is_named = column.is_named_as_key or bool(column.words & _ENTITIES)
    if levels > _MOST_DISTINCT * len(values):
        return int(is_named)
    ties, target = column.ties, context.screen.target
    others = [other for other in context.screen.columns[:_MOST_COMPARED] if other is not column]
    others = [other for other in others if other.largest_share < 0.9]
    within = np.array([other.dissimilarity(ties) for other in others])

    def is_jagged(other: SampledColumn) -> bool:
        return not column.is_quantity or other.dissimilarity(column.steps) > JAGGED

    in_blocks = count_runs(values) <= 1.5 * levels and is_jagged(target)
    has_attributes = sum(is_jagged(others[at]) for at in np.flatnonzero(within < 0.01)) >= 2
    alike = sum(is_jagged(others[at]) for at in np.flatnonzero(within < 0.6))
    has_fingerprint = alike >= max(2, len(others) / 2)
    fixes_target = column.has_many_levels and target.dissimilarity(ties) < 0.2 and is_jagged(target)
    return is_named + in_blocks + has_attributes + has_fingerprint + fixes_target


CHECK = Check(
    "grouped_rows", grouped_rows, repair=lambda context, found: _by_group(context, *found.columns), priority=50
)
