"""The score of the new rows over time."""

import numpy as np
import pandas as pd

from baho.data.bands import level_name
from baho.metrics.baselines import baseline_estimate
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.report.inspection import Window
from baho.shift.inputs import NewRows

_MOST_PERIODS = 14


def periods(new: NewRows, p: Predictions, metric: Metric) -> tuple[Window, ...]:
    """The score by day, week, month, quarter or year; or, where times are numbers, in a few equal parts."""
    if new.times is None or new.stamps is None:
        return ()
    stamps = new.stamps
    codes = (
        np.arange(len(stamps)) * min(len(stamps), _MOST_PERIODS if len(stamps) <= _MOST_PERIODS else 8) // len(stamps)
    )
    if isinstance(stamps, pd.DatetimeIndex):
        by_calendar = (pd.factorize(stamps.tz_localize(None).to_period(unit))[0] for unit in "DWMQY")
        codes = next((each for each in by_calendar if 0 < each.max() < _MOST_PERIODS), codes)
    found = []
    for code in np.unique(codes[new.times]):
        rows = np.flatnonzero(codes[new.times] == code)
        start, end = (
            level_name(stamps[end]).removesuffix(" 00:00:00+00:00")
            for end in (new.times[rows].min(), new.times[rows].max())
        )
        found.append(
            Window(start, end, len(rows), metric.estimate(part := p.take(rows)), baseline_estimate(part, metric))
        )
    return tuple(found)
