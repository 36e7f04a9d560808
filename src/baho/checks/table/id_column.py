"""A column only numbers or names the rows."""

import numpy as np
import pandas as pd

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import NOTABLE, CheckContext, flag, listed
from baho.checks.screen import SampledColumn
from baho.checks.table.time_order import TIME_WORDS
from baho.report.findings import Finding

_FEWEST_ROWS = 20
_DISTINCT = 0.99


def id_column(context: CheckContext) -> Result:
    if len(context.screen.columns) < 2:
        return NotApplicable("There are fewer than two columns.")
    keys = identifiers(context)
    if not keys:
        return Passed("No column only numbers or names the rows.")
    names = tuple(key.name for key in keys)
    fact = f"{listed(names)} {'looks like an identifier' if len(keys) == 1 else 'look like identifiers'}"
    evidence = {"distinct_share": len(keys[0].starts) / len(keys[0].values)}
    if any(key.is_quantity and context.screen.target.dissimilarity(key.neighbours) < 0.9 for key in keys):
        found = context.inflation(context.trial, context.without(names))
        if found and found.share >= NOTABLE:
            inflated, honest = found.figures()
            message = (
                f"{fact}, yet the model leans on it: the order of the rows gives the target away. "
                f"Pass {flag('--drop', *names)}: {context.metric_name} is then {honest}, not {inflated}."
            )
            scores = {"score": found.inflated, "score_without": found.honest}
            return Finding("id_column", message, names, evidence | scores, serious=True)
    message = f"{fact}, with another value in each row. Unless it measures something, pass {flag('--drop', *names)}."
    return Finding("id_column", message, names, evidence)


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
    counts_up = np.median(np.diff(np.sort(values))) == 1 and np.ptp(values) < 3 * len(values)
    return bool(counts_up) and not column.words & TIME_WORDS


CHECK = Check("id_column", id_column, priority=20)
