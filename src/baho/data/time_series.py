"""For each row, the earlier rows of its series: those of a naive forecast, and those of lag features."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from baho.data.containers import Rows, is_flat
from baho.data.task import Task
from baho.report.estimates import Label

_SEASONS = {
    "an hour": pd.Timedelta(hours=1),
    "a day": pd.Timedelta(days=1),
    "a week": pd.Timedelta(weeks=1),
    "52 weeks": pd.Timedelta(weeks=52),
    "a year": pd.DateOffset(years=1),
}
_SEASON_STEPS = (4, 5, 7, 12, 24, 48, 52, 96, 168, 365)  # where the times are plain numbers
_MOST_SLOTS = 100  # rows of one series that share a time: a day has 96 quarters of an hour
_NEARLY_ALL = 0.99  # of the rows, that must have a time of their own; a clock change repeats a few
_LEAST_COVERAGE = 0.6  # of the rows, that must have a value one season before


@dataclass(frozen=True)
class Lag:
    name: str
    earlier: Rows  # for each row; -1 where it has none


def lags(data: Task) -> list[Lag]:
    """The last value, then each season that could apply; none unless a series has one row for each time."""
    if data.times is None or (found := _series(data)) is None:
        return []
    slot, keys = found
    same = f'the same "{slot}"' if slot else "the value"
    last = Lag(f"the last value for {same}" if slot else "the last value", _last(keys, data.times, data.gap))
    return [last, *(Lag(f"{same} {span} ago", _at(keys, data.times, then)) for span, then in _seasons(data))]


def _series(data: Task) -> tuple[str | None, Rows] | None:
    """The column that helps to tell the series apart, if one does, and each row's series."""
    if data.times is None or data.stamps is None:
        return None
    given = np.zeros(len(data), dtype=np.intp) if data.series is None else data.series
    return next(((slot, keys) for slot, keys in _series_keys(data, given) if _is_unique(keys, data.times)), None)


def _series_keys(data: Task, series: Rows) -> Iterator[tuple[str | None, Rows]]:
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


def _seasons(data: Task) -> Iterator[tuple[str, Rows]]:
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


@dataclass(frozen=True)
class LagFeatures:
    """Earlier targets of each row's series, as columns."""

    steps: tuple[int, ...]  # each counts the series' own distinct times
    by_series: bool
    slot: str | int | None  # the column that tells apart the rows of one time, by its name or position
    fill: float  # where a series has no such earlier time
    classes: tuple[Label, ...]
    container: str  # "pandas", "polars" or "array"

    def added_to(self, data: Task) -> Task:
        keys = [np.zeros(len(data)) if data.series is None else data.series]
        if self.slot is not None and data.frame is not None:
            name = next(name for name, address in data.addresses.items() if address == self.slot)
            keys.append(pd.factorize(data.frame[name])[0])
        rows = pd.MultiIndex.from_arrays([*keys, data.times])
        levels = list(range(rows.nlevels))
        past = pd.Series(data.y, rows).groupby(level=levels).mean().groupby(level=levels[:-1])
        lagged = {f"lag_{k}": past.shift(k).reindex(rows).fillna(self.fill).to_numpy() for k in self.steps}
        if self.container == "array":
            return replace(data, X=np.column_stack([data.X, *lagged.values()]))
        return replace(data, X=data.X.assign(**lagged) if self.container == "pandas" else data.X.with_columns(**lagged))


def lag_features(data: Task) -> LagFeatures | None:
    """The last two values before the gap, and the seasons that the table is long enough for."""
    container = type(data.X).__module__.partition(".")[0].replace("numpy", "array")
    if container not in ("pandas", "polars", "array") or data.frame is None or is_flat(data.X):
        return None
    if data.times is None or (found := _series(data)) is None:
        return None
    if any(re.fullmatch("lag_[0-9]+", name) for name in data.addresses):  # they have been added already
        return None
    slot, keys = found
    places = pd.Series(data.times).groupby(keys).rank(method="dense").to_numpy()
    steps = {data.gap + 1, data.gap + 2}
    for _, then in _seasons(data):
        earlier = _at(keys, data.times, then)
        if (known := earlier >= 0).mean() >= _LEAST_COVERAGE:
            steps.add(max(int(np.median(places[known] - places[earlier[known]])), data.gap + 1))
    fill = float(f"{np.mean(data.y[data.times <= np.median(data.times)]):.3g}")  # of rows that no window holds
    address = None if slot is None else data.addresses[slot]
    return LagFeatures(tuple(sorted(steps)), data.series is not None, address, fill, data.classes, container)
