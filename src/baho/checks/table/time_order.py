"""Rows follow one another in time, and a random split lets a model train on the future."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import CheckContext, flag
from baho.checks.screen import count_runs, is_sorted
from baho.checks.stricter_split import split_finding
from baho.data.splits import plan_folds
from baho.data.vectors import Floats

_STAMPS = {"timestamp", "datetime", "date", "ts"}
_COUNTERS = {"time", "t", "step", "period", "epoch", "year", "yr", "quarter", "month", "mnth", "week", "day"}
TIME_WORDS = _STAMPS | _COUNTERS | {"hour", "hr", "minute", "weekday"}
_BIRTH_WORDS = {"birth", "birthday", "birthdate", "born", "dob"}
_FEWEST_TIMES, _FEWEST_ROWS = 4, 40
_MOST_TRIED = 2


def time_order(context: CheckContext) -> Result:
    data = context.data
    if data.groups is not None or data.times is not None:
        return NotApplicable("The rows are already split by group or by time.")
    if not context.screen.columns or len(data) < _FEWEST_ROWS:
        return NotApplicable("There are too few rows or columns to show an order in time.")
    for _, (name, times) in zip(range(_MOST_TRIED), _time_columns(context), strict=False):
        if times is None:
            ranks, fact = np.arange(len(data)), f'The rows seem to be in time order ("{name}" changes seldom)'
            advice = "If the model will predict later rows, add a column of dates or row numbers and pass it to --time."
        else:
            ranks = np.unique(np.nan_to_num(times, nan=np.nanmin(times)), return_inverse=True)[1]
            fact = f'"{name}" orders the rows in time'
            advice = f"If the model will predict later rows, pass {flag('--time', name)}."
        ordered = replace(data, times=ranks)
        finding = split_finding(
            context,
            ordered,
            plan_folds(ordered, context.lab.seed),
            code="time_order",
            column=name,
            fact=fact,
            split="when the latest rows are predicted from the past alone",
            advice=advice,
        )
        if finding:
            return finding
    return Passed("No order in time flatters the score.")


def _time_columns(context: CheckContext) -> Iterator[tuple[str, Floats | None]]:
    """Columns that tell the time, with their times; None where a column shows only that the rows are in order.

    An order of rows with no such column is no sign of time: tables are sorted by class, place or source too.
    """
    columns = [c for c in context.screen.columns if len(c.starts) >= _FEWEST_TIMES and not c.words & _BIRTH_WORDS]
    columns = [c for c in columns if c.kind == "date" or (c.words & (_STAMPS | _COUNTERS) and c.kind != "text")]
    hints = []
    for column in sorted(columns, key=lambda column: (column.kind != "date", -len(column.starts))):
        if column.missing.mean() > 0.1 or column.largest_share > 0.5:
            continue
        values = context.values(column.name)
        is_stamp = column.kind == "date" or column.words & _STAMPS or column.words in ({"time"}, {"year"})
        if column.is_quantity and (is_stamp or (values[0] < values[-1] and is_sorted(values))):
            yield column.name, values
        elif count_runs(values) < 0.1 * len(values):
            hints.append(column.name)
    target = context.data.y
    if hints and not is_sorted(target) and count_runs(target) > 2 * len(context.data.classes):
        yield hints[-1], None


CHECK = Check("time_order", time_order, priority=40)
