"""For each row, the earlier row of its series whose target a forecaster would fall back on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from baho.data.dataset import Dataset
from baho.data.kinds import Rows

_SEASONS = {
    "an hour": pd.Timedelta(hours=1),
    "a day": pd.Timedelta(days=1),
    "a week": pd.Timedelta(weeks=1),
    "52 weeks": pd.Timedelta(weeks=52),
    "a year": pd.DateOffset(years=1),
}
_SEASON_STEPS = (4, 5, 7, 12, 24, 48, 52, 96, 168, 365)  # where the times are plain numbers
_MOST_SLOTS = 100
_NEARLY_ALL = 0.99


@dataclass(frozen=True)
class Lag:
    name: str
    earlier: Rows  # for each row; -1 where it has none


def lags(data: Dataset) -> list[Lag]:
    """The last value, then each season that could apply; none unless a series has one row for each time."""
    if data.times is None or data.stamps is None:
        return []
    series = np.zeros(len(data), dtype=np.intp) if data.series is None else data.series
    for slot, keys in _series_keys(data, series):
        if _is_unique(keys, data.times):
            same = f'the same "{slot}"' if slot else "the value"
            last = Lag(
                f'the last value for the same "{slot}"' if slot else "the last value", _last(keys, data.times, data.gap)
            )
            return [last, *(Lag(f"{same} {span} ago", _at(keys, data.times, then)) for span, then in _seasons(data))]
    return []


def _series_keys(data: Dataset, series: Rows) -> Iterator[tuple[str | None, Rows]]:
    """Where rows share a time, a column may tell them apart, as the hour does within a date."""
    yield None, series
    if data.frame is not None:
        for name in (*data.columns("category"), *data.columns("number")):
            codes, values = pd.factorize(data.frame[name], use_na_sentinel=False)
            if len(values) <= _MOST_SLOTS:
                yield name, series * _MOST_SLOTS + codes


def _is_unique(keys: Rows, times: Rows) -> bool:
    """Also, the series must be fairly full: a column of many values tells any few rows apart."""
    pairs = len(pd.MultiIndex.from_arrays([keys, times]).unique())
    spans = pd.Series(times).groupby(keys).agg(np.ptp) + 1
    return bool(pairs >= _NEARLY_ALL * len(keys) and pairs >= 0.5 * spans.sum())


def _last(keys: Rows, times: Rows, gap: int) -> Rows:
    codes = keys.astype(np.int64) * (times.max() + 1) + times
    order = np.argsort(codes, kind="stable")
    earlier = order[np.searchsorted(codes[order], codes - gap) - 1]
    return np.where((keys[earlier] == keys) & (times[earlier] < times - gap), earlier, -1)


def _seasons(data: Dataset) -> Iterator[tuple[str, Rows]]:
    """Each season's length, and for each row the rank of the time one season before; -1 where there is none."""
    assert data.stamps is not None and data.times is not None
    stamps = data.stamps
    if isinstance(stamps, pd.DatetimeIndex):
        month_ends = {"a year": pd.offsets.MonthEnd(12)} if stamps.is_month_end.all() else {}
        before = {span: stamps.get_indexer(stamps - length) for span, length in (_SEASONS | month_ends).items()}
    else:
        before = {f"{steps} steps": np.arange(len(stamps)) - steps for steps in _SEASON_STEPS}
    for span, ranks in before.items():
        is_season = (ranks >= 0) & (ranks < np.arange(len(stamps)) - 1 - data.gap)  # longer ago than the last value
        yield span, np.where(is_season, ranks, -1)[data.times]


def _at(keys: Rows, times: Rows, then: Rows) -> Rows:
    rows = pd.Series(np.arange(len(keys)), index=pd.MultiIndex.from_arrays([keys, times]))
    found = rows[~rows.index.duplicated()].reindex(pd.MultiIndex.from_arrays([keys, then]), fill_value=-1)
    return np.asarray(found)
