"""Rows follow one another in time, and a random split lets a model train on the future."""

import numpy as np
from scipy.special import ndtri

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.repair import Repair, ask_if_times_recur
from baho.checks.screen import SampledColumn, count_runs, is_sorted
from baho.checks.stricter_split import ERROR_RATE, FEWEST_LEVELS, MOST_TRIED, inflates, smooth_residuals
from baho.data.kinds import values_of
from baho.data.splits import FOLDS
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.report.findings import Finding

# Values cannot tell a number that counts time from one that measures something else, nor a birthday from a row's date.
_STAMP_WORDS = {"date", "datetime", "timestamp"}
TIME_WORDS = _STAMP_WORDS | {"time", "t", "step", "period", "year", "quarter", "month", "week", "day", "hour"}
_BIRTH_WORDS = {"birth", "birthday", "birthdate", "born", "dob"}
_CALENDAR_CYCLES = (7, 12)  # weekdays and months
_WEEKS = 53  # a number that stays below may be a day, hour or week that comes round again
_FEWEST_TIMES = 3 * FEWEST_LEVELS  # fewer numbered times, such as the years of a panel, are an ordinary feature


def time_order(context: CheckContext) -> Result:
    data = context.data
    if data.times is not None or data.groups is not None:
        return NotApplicable("The rows are already split by group or by time.")
    if not context.screen.columns or len(data) < _FEWEST_TIMES:
        return NotApplicable("There are too few rows or columns to show an order in time.")
    for column in _time_columns(context)[:MOST_TRIED]:
        if column.name in context.trusted:
            return Passed(f'"{column.name}" is trusted: the model will predict for the same period.')
        repair = _in_time(context, column.name)
        # Fits on the past alone have fewer rows, and luck of their own. Without a sign in the target, ask more of them.
        if inflates(context, repair, margins=1 if _target_persists(context, column, repair) else 4):
            if _tells_time(context, column):
                return Finding("time_order", f'"{column.name}" orders the rows in time.', (column.name,), serious=True)
            message = f'The rows are in time order: "{column.name}" runs through a calendar.'
            return Finding("time_order", message, (column.name,), serious=True)
    return Passed("No order in time inflates the score.")


def _time_columns(context: CheckContext) -> list[SampledColumn]:
    """Those that tell the time, dates and the finest first; or else one that shows the rows to be in time order.

    An order of rows with no such column is no sign of time: tables are sorted by class, place or source too.
    """
    columns = [column for column in context.screen.columns if column.is_quantity and column.largest_share < 1 / 2]
    columns.sort(key=lambda column: (column.kind != "date", -len(column.starts)))
    clocks = [column for column in columns if _tells_time(context, column)]
    few_valued = (column for column in columns if len(column.starts) in _CALENDAR_CYCLES)
    return clocks or [column for column in few_valued if runs_through_calendar(context.values(column.name))][:1]


def _tells_time(context: CheckContext, column: SampledColumn) -> bool:
    if len(column.starts) <= FOLDS or column.words & _BIRTH_WORDS or column.missing.mean() > 1 / FEWEST_LEVELS:
        return False
    if column.kind == "date" or column.words & _STAMP_WORDS:
        return True
    if not column.words & TIME_WORDS:
        return False
    in_order = is_sorted(context.values(column.name))
    # Times fill their range about evenly, while durations and ages are skewed.
    low, middle, high = np.nanquantile(column.values, [0, 0.5, 1])
    is_even = abs(middle - (low + high) / 2) < (high - low) / FEWEST_LEVELS
    if not (in_order or (column.words <= TIME_WORDS and is_even)):
        return False
    is_long = len(column.starts) >= _FEWEST_TIMES and (in_order or high > _WEEKS)
    return is_long or _target_jumps(context, column)


def _target_jumps(context: CheckContext, column: SampledColumn) -> bool:
    """Whether rows of one time share much of what a smooth trend and the other columns leave of the target."""
    sample = context.originals
    residuals = smooth_residuals(sample.target, sample.columns)
    first, second = next(each for each in sample.columns if each.name == column.name).ties
    return bool((residuals[first] * residuals[second]).sum() > len(first) / 3)


def runs_through_calendar(values: Floats) -> bool:
    """Whether some values, in the table's order, count months or weekdays in long runs, and start again."""
    cycle, steps = np.ptp(values) + 1, np.diff(values)
    if cycle not in _CALENDAR_CYCLES or not ((steps % cycle <= 1).all() and (steps < 0).any()):
        return False
    return count_runs(values) < len(values) / FEWEST_LEVELS


def _target_persists(context: CheckContext, column: SampledColumn, repair: Repair) -> bool:
    """Whether rows that follow one another share what the other columns leave of the target, beyond chance."""
    assert repair.times is not None
    sample = context.originals
    residuals = smooth_residuals(sample.target, [other for other in sample.columns if other.name != column.name])
    in_order = residuals[np.argsort(repair.times(context.data)[sample.rows], kind="stable")]
    return bool((in_order[1:] * in_order[:-1]).sum() > ndtri(1 - ERROR_RATE / MOST_TRIED) * np.sqrt(len(in_order)))


def _in_time(context: CheckContext, name: str) -> Repair:
    def times(data: Task) -> Floats:
        """A row with no time counts as the earliest, and so is never validated on."""
        assert data.frame is not None
        values = values_of(data.frame[name], data.kinds[name])
        return np.nan_to_num(values, nan=np.nanmin(values))

    if _tells_time(context, next(column for column in context.screen.columns if column.name == name)):
        return ask_if_times_recur(name, times)
    return ask_if_times_recur(None, lambda data: data.rows)


CHECK = Check("time_order", time_order, repair=lambda context, found: _in_time(context, *found.columns), priority=70)
