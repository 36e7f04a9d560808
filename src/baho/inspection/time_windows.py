"""The score of each window in time, and the model beside the forecasts that need no model."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from baho.data.containers import Rows
from baho.data.time_series import Lag, lags
from baho.learners.learner import Output
from baho.metrics.gains import grade
from baho.metrics.registry import Metric
from baho.report.inspection import NaiveForecast, Window
from baho.resampling import scoring
from baho.resampling.result import ResampleResult, as_predictions

_LEAST_COVERAGE = 0.7  # of the validation rows, that must have a value one season before
_FEWEST_ROWS = 10  # to choose a season on


def windows(result: ResampleResult, metric: Metric) -> tuple[Window, ...]:
    """The score of each validation fold, where the folds follow each other in time."""
    times, stamps = result.data.times, result.data.stamps
    if times is None or stamps is None:
        return ()
    found = []
    for fold, alone in zip(result.folds, result.by_fold(), strict=True):
        start, end = stamps[[times[fold.validation].min(), times[fold.validation].max()]].astype(str)
        score = scoring.validation_estimate(alone, metric)
        start, end = (stamp.removesuffix("+00:00").removesuffix(" 00:00:00") for stamp in (start, end))
        found.append(Window(start, end, len(fold.validation), score, scoring.baseline(alone, metric)))
    return tuple(found)


def naive_forecasts(result: ResampleResult, metric: Metric) -> tuple[NaiveForecast, ...]:
    """The model beside the last value and the last season's. A metric of probabilities or rankings has none."""
    if metric.needs not in ("numbers", "labels"):
        return ()
    forecasts = []
    for kind, name, guesses in _guesses(result, metric):
        naive = result.with_predictions(result.model, (Output(guesses[fold.validation]) for fold in result.folds))
        gain = scoring.gain_between(naive, result, metric)
        outcome = grade([gain], 0, two_sided=True)[0].outcome
        forecasts.append(NaiveForecast(kind, name, metric.estimate(naive.validation[0]), gain.estimate(), outcome))
    return tuple(forecasts)


def _guesses(
    result: ResampleResult, metric: Metric
) -> Iterator[tuple[Literal["last_value", "seasonal"], str, np.ndarray]]:
    """Each naive forecast for every row. The season is the one that does best on the first training rows."""
    data, past = result.data, result.folds[0].train
    if not (found := lags(data)):
        return
    last, *seasons = found
    usual = np.bincount(data.y[past]).argmax() if data.classes else np.median(data.y[past])
    fallback = np.where(last.earlier >= 0, data.y[last.earlier], usual)
    yield "last_value", last.name, fallback

    def covered(lag: Lag, rows: Rows) -> Rows:
        return np.asarray(rows[lag.earlier[rows] >= 0])

    def skill(lag: Lag) -> float:
        """Over the last value, on the same rows: seasons differ in the rows that they cover."""
        rows = covered(lag, past)
        if len(rows) < _FEWEST_ROWS:
            return -np.inf
        own, plain = (
            metric.value(as_predictions(data, rows, Output(guess[rows]))) for guess in (data.y[lag.earlier], fallback)
        )
        return float(np.nan_to_num(metric.sign * (own - plain) / max(abs(plain), 1e-300), nan=-np.inf))

    usable = [lag for lag in seasons if len(covered(lag, result.positions)) >= _LEAST_COVERAGE * len(result.positions)]
    if usable:
        best = max(usable, key=skill)
        yield "seasonal", best.name, np.where(best.earlier >= 0, data.y[best.earlier], fallback)
