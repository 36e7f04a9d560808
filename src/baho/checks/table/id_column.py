"""A column only numbers or names the rows."""

import numpy as np
import pandas as pd

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.repair import Repair, flag, leave_out, listed
from baho.checks.screen import SampledColumn
from baho.checks.table.time_order import TIME_WORDS
from baho.report.findings import Finding

_FEWEST_ROWS = 20
_DISTINCT = 0.95  # an identifier may have a few repeats or gaps
_MOST_ROWS = 50_000
_ALIKE = 0.8  # how much neighbours differ in the target, as a share of how much any rows do


def id_column(context: CheckContext) -> Result:
    if len(context.screen.columns) < 2:
        return NotApplicable("There are fewer than two columns.")
    keys = [key for key in identifiers(context) if key.name not in context.trusted]
    if not keys:
        return Passed("No column only numbers or names the rows.")
    names = tuple(key.name for key in keys)
    fact = f"{listed(names)} {'looks like an identifier' if len(keys) == 1 else 'look like identifiers'}"
    evidence = {"distinct_share": len(keys[0].starts) / len(keys[0].values)}
    if any(_follows_target(context, key) and not _counts_time(context, key) for key in keys):
        return Finding(
            "id_column", f"{fact}, yet the order of the rows gives the target away.", names, evidence, serious=True
        )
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
    rows = np.arange(len(context.data))[:: max(1, len(context.data) // _MOST_ROWS)]
    values = context.values(key.name)[rows]
    if not key.is_quantity:  # an encoder would number the names in sorted order
        assert context.data.frame is not None
        values = pd.factorize(context.data.frame[key.name].iloc[rows].astype(str), sort=True)[0].astype(float)
    target = SampledColumn("the target", context.screen.target.kind, context.data.y[rows].astype(float))
    found, by_chance = target.differences(SampledColumn(key.name, "number", values).neighbours)
    return found < by_chance * min(_ALIKE, 1 - 4 / np.sqrt(len(rows)))


def _repair(context: CheckContext, finding: Finding) -> Repair | None:
    way_out = f"Pass {flag('--drop', *finding.columns)}; or --trust, if it measures something."
    return leave_out(finding.columns, way_out) if finding.serious else None


def identifiers(context: CheckContext) -> list[SampledColumn]:
    """There are none if nothing else is left to learn from."""
    keys = [column for column in context.screen.columns if _is_identifier(context, column)]
    return keys if len(keys) < len(context.screen.columns) else []


def _is_identifier(context: CheckContext, column: SampledColumn) -> bool:
    rows = len(column.values)
    if rows < _FEWEST_ROWS or len(column.starts) < _DISTINCT * rows or not column.could_be_key:
        return False
    values = context.values(column.name)[np.unique(context.data.copies, return_index=True)[1]]
    if len(pd.unique(values)) < _DISTINCT * len(values):
        return False
    if column.kind == "category" or column.is_named_as_key:
        return True
    # Prices and populations can all differ too, but they do not count up in ones.
    counts_up = np.nanmedian(np.diff(np.sort(values))) <= 2 and np.nanmax(values) - np.nanmin(values) < 4 * len(
        context.data
    )
    return bool(counts_up) and not column.words & TIME_WORDS


CHECK = Check("id_column", id_column, repair=_repair, priority=20)
