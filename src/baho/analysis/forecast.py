"""Extend a learning curve to more rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from baho.analysis.forecast_model import Floats, project, read
from baho.report.diagnosis import LearningPoint
from baho.report.estimates import Estimate
from baho.report.forecasts import ForecastPoint, Goal

_AHEAD = np.linspace(0, 10, 201)
_METHOD = "fading trend"


class Metric(Protocol):
    @property
    def higher_is_better(self) -> bool: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


@dataclass(frozen=True)
class Extension:
    metric: Metric
    rows: Floats
    loss: Floats
    error: Floats
    level_error: float

    def at(self, rows: int) -> ForecastPoint:
        loss, error = self._read(rows)
        error = float(np.hypot(error, self.level_error))
        low, value, high = sorted(self._score(loss + side * error) for side in (-1, 0, 1))
        return ForecastPoint(int(rows), Estimate(value, low, high, _METHOD))

    def gain(self, from_rows: int, to_rows: int) -> Estimate:
        (before, near), (after, far) = self._read(from_rows), self._read(to_rows)
        gain, error = before - after, abs(far - near)
        return Estimate(gain, gain - error, gain + error, _METHOD)

    def goal(self, score: float) -> Goal:
        wanted = self.metric.high - score if self.metric.higher_is_better else score - self.metric.low
        error = np.hypot(self.error, self.level_error)
        fewest, rows, most = (
            next((int(n) for n in self.rows[self.loss + side * error <= wanted]), None) for side in (-1, 0, 1)
        )
        message = f"About {rows:,} training rows." if rows else "More rows alone are unlikely to get there."
        return Goal(score, rows, fewest, most, message)

    def _read(self, rows: int) -> tuple[float, float]:
        return float(np.interp(rows, self.rows, self.loss)), float(np.interp(rows, self.rows, self.error))

    def _score(self, loss: float) -> float:
        score = self.metric.high - loss if self.metric.higher_is_better else self.metric.low + loss
        return float(np.clip(score, self.metric.low, self.metric.high))


def extend(curve: Sequence[LearningPoint], metric: Metric, baseline: float | None = None) -> Extension:
    points = [point for point in curve if point.validation.value is not None]
    last = points[-1]
    perfect = metric.high if metric.higher_is_better else metric.low
    loss = np.abs(np.array([point.validation.value for point in points], float) - perfect)
    offset = 0.01 * loss.max() + 1e-300
    train = 0.0 if last.train.value is None else abs(last.train.value - perfect)
    candidates = read(np.log2([point.rows / last.rows for point in points]), np.log(loss + offset))
    centre, spread = project(candidates, float(np.clip((loss[-1] - train) / (loss[-1] + offset), 0, 1)), _AHEAD)
    level_error = ((last.validation.high or 0) - (last.validation.low or 0)) / 2
    return Extension(metric, last.rows * 2**_AHEAD, np.exp(centre) - offset, np.exp(centre) * spread, level_error)
