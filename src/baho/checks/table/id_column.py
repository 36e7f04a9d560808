"""A column only numbers or names the rows."""

import numpy as np
import pandas as pd

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.leakage.sign import FEWEST_ROWS
from baho.checks.repair import Repair, flag, leave_out, listed
from baho.checks.screen import SampledColumn
from baho.checks.table.time_order import TIME_WORDS
from baho.report.findings import Finding

_DISTINCT = 0.95  # an identifier may have a few repeats or gaps
_SPREAD = 4  # a row number's range is within this many times the rows, some of which may have been left out
_ALIKE = 0.8  # how much neighbours differ in the target, as a share of how much any rows do
_STANDARD_ERRORS = 4  # which chance reaches in 3 columns of 100,000


def id_column(context: CheckContext) -> Result:
    if len(context.screen.columns) < 2:
        return NotApplicable("There are fewer than two columns.")
    keys = [key for key in identifiers(context) if key.name not in context.trusted]
    if not keys:
        return Passed("No column only numbers or names the rows.")
    names = tuple(key.name for key in keys)
    evidence = {"distinct_share": len(keys[0].starts) / len(keys[0].values)}
    if following := [key.name for key in keys if _follows_target(context, key) and not _counts_time(context, key)]:
        fact = (
            "names or numbers the rows, yet follows" if len(following) == 1 else "name or number the rows, yet follow"
        )
        return Finding("id_column", f"{listed(following)} {fact} the target.", tuple(following), evidence, serious=True)
    fact = f"{listed(names)} {'looks like an identifier' if len(keys) == 1 else 'look like identifiers'}"
    message = f"{fact}, with another value in each row. Unless it measures something, pass {flag('--drop', *names)}."
    return Finding("id_column", message, names, evidence)


def _counts_time(context: CheckContext, key: SampledColumn) -> bool:
    """Under a split in time, a number that rises with the time is known in advance, and every new row has a new one."""
    times = context.data.times
    if times is None or not key.is_quantity:
        return False
    return bool((np.diff(times[np.argsort(context.values(key.name), kind="stable")]) >= 0).all())


def _follows_target(context: CheckContext, key: SampledColumn) -> bool:
    """On all the rows, since copies that were appended get the last numbers."""
    values = context.values(key.name)
    if not key.is_quantity:  # an encoder would number the names in sorted order
        assert context.data.frame is not None
        values = context.data.frame[key.name].astype(str).rank().to_numpy()
    target = SampledColumn("the target", context.screen.target.kind, context.data.y.astype(float))
    dissimilarity = target.dissimilarity(SampledColumn(key.name, "number", values).neighbours)
    return bool(dissimilarity < min(_ALIKE, 1 - _STANDARD_ERRORS / np.sqrt(len(values))))


def _repair(context: CheckContext, finding: Finding) -> Repair | None:
    way_out = f"Pass {flag('--drop', *finding.columns)}; or --trust, if it measures something."
    return leave_out(finding.columns, way_out) if finding.serious else None


def identifiers(context: CheckContext) -> list[SampledColumn]:
    """There are none if nothing else is left to learn from."""
    keys = [column for column in context.screen.columns if _is_identifier(context, column)]
    return keys if len(keys) < len(context.screen.columns) else []


def _is_identifier(context: CheckContext, column: SampledColumn) -> bool:
    rows = len(column.values)
    if rows < 2 * FEWEST_ROWS or len(column.starts) < _DISTINCT * rows or not column.could_be_key:
        return False
    is_copy = pd.DataFrame({"features": context.data.copies, "target": context.data.y}).duplicated().to_numpy()
    values = context.values(column.name)[~is_copy]
    if len(pd.unique(values)) < _DISTINCT * len(values):
        return False
    if column.kind == "category" or column.is_named_as_key:
        return True
    # Prices and populations can all differ too, but they do not count up in ones.
    counts_up = np.nanmax(values) - np.nanmin(values) < _SPREAD * len(context.data)
    return bool(counts_up) and not column.words & TIME_WORDS


CHECK = Check("id_column", id_column, repair=_repair, priority=20)
