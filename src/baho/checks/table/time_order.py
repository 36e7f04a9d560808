"""Rows follow one another in time, and a random split lets a model train on the future."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.repair import Repair, ask_if_times_recur
from baho.checks.screen import SampledColumn, count_runs, is_sorted
from baho.checks.stricter_split import split_finding
from baho.data.kinds import values_of
from baho.data.task import Task
from baho.data.vectors import Floats

_STAMPS = {"timestamp", "datetime", "date", "ts"}
_COUNTERS = {"time", "t", "step", "period", "epoch", "year", "yr", "quarter", "month", "mnth", "week", "day"}
TIME_WORDS = _STAMPS | _COUNTERS | {"hour", "hr", "minute", "weekday"}
_BIRTH_WORDS = {"birth", "birthday", "birthdate", "born", "dob"}
_FEWEST_TIMES, _FEWEST_ROWS = 4, 40
_MOST_TRIED = 2


def time_order(context: CheckContext) -> Result:
    data = context.data
    if data.times is not None or data.groups is not None:
        return NotApplicable("The rows are already split by group or by time.")
    if not context.screen.columns or len(data) < _FEWEST_ROWS:
        return NotApplicable("There are too few rows or columns to show an order in time.")
    for name, times in islice(_time_columns(context), _MOST_TRIED):
        fact = (
            f'The rows seem to be in time order ("{name}" changes seldom)'
            if times is None
            else f'"{name}" orders the rows in time'
        )
        repair = _in_time(context, name)
        # Fits on the past alone have fewer rows, and luck of their own. Without a sign in the target, ask more of them.
        margins = 1.0 if _target_persists(context, repair) else 2.0
        if finding := split_finding(context, repair, code="time_order", fact=fact, columns=(name,), margins=margins):
            return finding
    return Passed("No order in time inflates the score.")


def _target_persists(context: CheckContext, repair: Repair) -> bool:
    """Whether rows that are close in time are alike in the target, beyond chance."""
    assert repair.times is not None
    sample = context.originals
    pairs = SampledColumn("time", "number", repair.times(context.data)[sample.rows].astype(float)).neighbours
    return bool(sample.target.dissimilarity(pairs) < 1 - 3 / np.sqrt(len(sample.rows)))


def _in_time(context: CheckContext, name: str) -> Repair:
    def times(data: Task) -> Floats:
        assert data.frame is not None
        values = values_of(data.frame[name], data.kinds[name])
        return np.nan_to_num(values, nan=np.nanmin(values))

    if dict(_time_columns(context))[name] is None:
        return ask_if_times_recur(None, lambda data: data.rows)
    return ask_if_times_recur(name, times)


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


CHECK = Check("time_order", time_order, repair=lambda context, found: _in_time(context, *found.columns), priority=70)
