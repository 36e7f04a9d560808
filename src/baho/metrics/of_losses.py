"""Metrics that take the mean or the median of a loss over the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import exp, inf, nan, sqrt
from typing import Any

import numpy as np
from scipy.special import xlogy

from baho.data.vectors import Floats
from baho.errors import InputError
from baho.metrics.intervals import Z, gamma_interval, t_quantile
from baho.metrics.metric import Interval, Metric, MetricFamily
from baho.metrics.predictions import Mean, Predictions, RowValue, Scored

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # as scikit-learn clips it
_LEAST_MEAN = 1e-9  # what a deviance takes a prediction of 0 or less for
_HEAVY_TAILS = "A few very large errors decide this figure, so its interval may be too narrow."
_FEW_ROWS, _FEW_ROWS_FOR_SQUARES = 20, 100  # with fewer, a sample often lacks the large errors that set the mean
_CLIPPED_LOSS = 36  # just under the log loss of the least probability


@dataclass(frozen=True, kw_only=True)
class MeanLoss(Metric):
    loss: RowValue
    root: bool = False
    quantile: float | None = None  # of the truth that is its best constant guess; None for the mean
    higher_is_better: bool = False
    high: float = inf

    def _value(self, p: Scored) -> float:
        mean = max(p.mean(self.loss).value, 0.0)
        return sqrt(mean) if self.root else mean

    def _gradient(self, p: Scored, piece: Predictions) -> Floats:
        mean = p.mean(self.loss).value
        slope = 0.5 / sqrt(mean) if self.root and mean > 0 else 1.0
        return (self.loss(piece) - mean) * (slope / p.total_weight)

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        mean = p.mean(self.loss)
        if mean.effective_rows <= 1:
            return Interval(None, None, "")
        if self.needs == "probabilities":
            mean = replace(mean, largest=max(mean.largest, self._unseen_loss(p) / mean.effective_rows))
        elif value == 0:
            return Interval(None, None, "", "No row has any error, so nothing shows how large one could be.")
        low, high = gamma_interval(mean, z, unbounded=self.loss in _SQUARES)
        if self.loss is brier_losses and p.task == "binary":
            high = min(high, 1.0)
        if self.root:
            low, high = sqrt(low), sqrt(high)
        return Interval(low, high, "gamma", self._warning(p, mean))

    def _unseen_loss(self, p: Scored) -> float:
        """The loss of a row of the rarest class when predicted at the base rate. A small sample may lack such a row."""
        shares = p.confusion.support / p.confusion.support.sum()
        rarest = np.array([shares.argmin() if p.task == "binary" else np.where(shares, shares, 1).argmin()])
        odds = np.maximum(shares, 1 / (len(p) + 1))
        return float(self.loss(Predictions(p.task, rarest, rarest, (odds / odds.sum())[None]))[0])

    def _warning(self, p: Scored, mean: Mean) -> str | None:
        may_be_clipped = (
            self.loss is log_losses and mean.largest * mean.effective_rows > 30
        )  # it saves a pass over the rows
        if may_be_clipped and p.range_of(log_losses)[1] > _CLIPPED_LOSS:
            return "Some rows give their true class a probability of 0, which is counted as 2e-16."
        return _tail_warning(mean, self.loss in _SQUARES) if self.needs == "numbers" else None


@dataclass(frozen=True, kw_only=True)
class RSquared(Metric):
    undefined: str = "every true value is the same"

    def _value(self, p: Scored) -> float:
        spread = _spread(p) if p.truth_varies else 0
        return 1 - p.mean(squared_errors).value / spread if spread > 0 else nan

    def _gradient(self, p: Scored, piece: Predictions) -> Floats:
        unexplained = (1 - self._value(p)) * (piece.truth - p.mean(truths).value) ** 2
        return (unexplained - squared_errors(piece)) / (_spread(p) * p.total_weight)

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        """A t interval for log(1 - R²), with fewer degrees of freedom where a few rows carry the variance."""
        errors = p.mean(squared_errors)
        if value == 1 or errors.effective_rows < 3:
            return Interval(None, None, "", "The errors are too few to show how much it could vary.")
        parts = ((self.influence(p, piece) / (1 - value)) ** 2 for piece in p.pieces())
        variance, fourth = sum(np.array([part.sum(), part @ part]) for part in parts)  # type: ignore[misc]
        rows = errors.effective_rows
        degrees = min(rows - 2, variance**2 / fourth) if fourth else rows - 2
        margin = min(t_quantile(degrees) * z / Z * sqrt(variance * rows / (rows - 2)), 50)
        low, high = 1 - (1 - value) * exp(margin), 1 - (1 - value) * exp(-margin)
        return Interval(low, high, "t on log(1 − R²)", _tail_warning(errors, squared=True))


def _tail_warning(mean: Mean, squared: bool) -> str | None:
    if mean.effective_rows < (_FEW_ROWS_FOR_SQUARES if squared else _FEW_ROWS):
        return "So few rows may miss the rare large errors, so the interval may be too narrow."
    is_uncertain = mean.dispersion > 3 and mean.dispersion / mean.effective_rows > 0.005  # by over 7% of its value
    rests_on_one_row = mean.dispersion > 15 and mean.largest**2 > 0.05 * mean.variance
    return _HEAVY_TAILS if is_uncertain or rests_on_one_row else None


def _spread(p: Scored) -> float:
    centre = p.mean(truths).value
    return p.remember("spread", lambda: p.mean(lambda piece: (piece.truth - centre) ** 2).value)


def truths(p: Predictions) -> Floats:
    return p.truth


def residuals(p: Predictions) -> Floats:
    return np.subtract(p.truth, p.pred, dtype=np.float64)


def squared_errors(p: Predictions) -> Floats:
    return residuals(p) ** 2


def log_truths(p: Predictions) -> Floats:
    return np.log1p(np.where(p.truth > -1, p.truth, np.nan))


def squared_log_errors(p: Predictions) -> Floats:
    return np.square(log_truths(p) - np.log1p(np.where(p.pred > -1, p.pred, np.nan)))


def absolute_errors(p: Predictions) -> Floats:
    return np.abs(residuals(p))


def relative_errors(p: Predictions) -> Floats:
    size = np.abs(p.truth) if p.weights is None else np.where(p.weights > 0, np.abs(p.truth), np.inf)
    return absolute_errors(p) / np.where(size < 1e-60, np.nan, size)


def log_losses(p: Predictions) -> Floats:
    assert p.score is not None
    given = np.abs(p.score - (p.truth == 0)) if p.score.ndim == 1 else p.score[np.arange(len(p)), p.truth]
    np.clip(given, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY, out=given)
    return np.negative(np.log(given, out=given), out=given)


def brier_losses(p: Predictions) -> Floats:
    assert p.score is not None
    if p.score.ndim == 1:
        return np.square(p.score - p.truth)
    misses = p.score.copy()
    misses[np.arange(len(p)), p.truth] -= 1
    return np.einsum("ij,ij->i", misses, misses)  # type: ignore[no-any-return]


_SQUARES = (squared_errors, squared_log_errors)
REGRESSION: dict[str, Any] = {"needs": "numbers", "tasks": ("regression",)}
LOSS_METRICS = (
    MeanLoss(name="log_loss", needs="probabilities", loss=log_losses),
    MeanLoss(name="brier", needs="probabilities", loss=brier_losses, high=2.0),
    MeanLoss(name="mae", loss=absolute_errors, quantile=0.5, **REGRESSION),
    MeanLoss(name="mse", loss=squared_errors, **REGRESSION),
    MeanLoss(name="rmse", loss=squared_errors, root=True, **REGRESSION),
    RSquared(name="r2", chance=0.0, low=-inf, **REGRESSION),
    MeanLoss(name="mape", loss=relative_errors, quantile=0.5, undefined="a true value is 0", **REGRESSION),
)


@cache
def _pinball(quantile: float) -> Metric:
    if not 0 < quantile < 1:
        raise InputError(f"The quantile of pinball@{quantile:g} must lie between 0 and 1, as in pinball@0.9.")

    def losses(p: Predictions) -> Floats:
        return np.maximum(quantile * residuals(p), (quantile - 1) * residuals(p))

    return MeanLoss(name=f"pinball@{quantile:g}", loss=losses, quantile=quantile, **REGRESSION)


@cache
def _tweedie(power: float) -> Metric:
    if power < 1:
        raise InputError(f"The power of tweedie_deviance@{power:g} must be 1 or more, as in tweedie_deviance@1.5.")

    def losses(p: Predictions) -> Floats:
        y = np.where(p.truth > 0 if power >= 2 else p.truth >= 0, p.truth, np.nan)
        mean = np.maximum(p.pred, _LEAST_MEAN, dtype=np.float64)
        if power == 1:
            half = xlogy(y, y / mean) - y + mean
        elif power == 2:
            half = np.log(mean / y) + y / mean - 1
        else:
            rest = 2 - power
            half = y**rest / ((1 - power) * rest) - y * mean ** (1 - power) / (1 - power) + mean**rest / rest
        return np.asarray(2 * np.maximum(half, 0))

    name = {1.0: "poisson_deviance", 2.0: "gamma_deviance"}.get(power, f"tweedie_deviance@{power:g}")
    undefined = f"a true value is {'0 or less' if power >= 2 else 'negative'}"
    return MeanLoss(name=name, loss=losses, undefined=undefined, **REGRESSION)


DEVIANCES = (_tweedie(1.0), _tweedie(2.0))  # shown only as the headline, since most targets have none
RMSLE = MeanLoss(
    name="rmsle", loss=squared_log_errors, root=True, undefined="a true or predicted value is −1 or less", **REGRESSION
)
LOSS_FAMILIES = (
    MetricFamily(r"pinball@(\d*\.?\d+)", "pinball@0.9", _pinball),
    MetricFamily(r"tweedie_deviance@(\d*\.?\d+)", "tweedie_deviance@1.5", _tweedie),
)


def quantiles(p: Scored, levels: Sequence[float], importance: Callable[[Floats], Floats] = np.ones_like) -> Floats:
    """Weighted quantiles of the truth, with each row's weight multiplied by its importance."""
    left = sum(piece.mass @ importance(piece.truth) for piece in p.pieces()) * (1 - np.clip(levels, 1e-12, 1))
    found = np.full(len(levels), np.nan)
    for truth, _, weights in p.sorted_rows(1):
        sums = np.cumsum(importance(truth) * (1 if weights is None else weights))
        here = np.isnan(found) & (left <= sums[-1])
        found[here] = truth[sums.searchsorted(left[here])]
        left = left - sums[-1]
    return found


@dataclass(frozen=True, kw_only=True)
class MedianError(Metric):
    def _value(self, p: Scored) -> float:
        """Where the middle falls between two rows, it is the mean of their errors."""
        return p.remember("median error", lambda: float(_error_quantiles(p, 1e-11).mean()))

    def _gradient(self, p: Scored, piece: Predictions) -> Floats:
        """The density at the median comes from the spacing of the quantiles round it."""
        step = min(0.45, Z * 0.5 / sqrt(p.mean(absolute_errors).effective_rows))
        slope = p.remember("median slope", lambda: float(np.ptp(_error_quantiles(p, step)) / (2 * step)))
        return np.asarray(np.sign(absolute_errors(piece) - self._value(p)) * slope / (2 * p.total_weight))

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        rows = p.mean(absolute_errors).effective_rows
        if (step := (z * 0.5 * sqrt(rows) + 0.5) / rows) >= 0.5:
            return Interval(None, None, "")
        low, high = _error_quantiles(p, step).tolist()
        return Interval(low, high, "order statistics")


def _error_quantiles(p: Scored, step: float) -> Floats:
    """The quantiles of the absolute error that lie `step` below and above the median."""
    errors = p.remember("errors", lambda: p.changed(lambda piece: replace(piece, truth=absolute_errors(piece))))
    return quantiles(errors, [0.5 - step, 0.5 + step])


MEDIAN_AE = MedianError(name="median_ae", higher_is_better=False, high=inf, **REGRESSION)
