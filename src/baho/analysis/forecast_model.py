"""The model behind a forecast: a trend in the log of the loss that fades as the rows double.

Each candidate reads the curve with its own rate of fading, its own noise, and its own drift (how soon
earlier points stop telling about the last). The forecast averages the candidates by how well they
explain the curve, so a smooth curve is followed closely and a ragged one hardly at all.

Arrays have one row for each curve, so that benchmarks/forecast.py can fit the constants on many at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Trend(NamedTuple):
    """A slope is in log loss a doubling. The gap is the share of the loss that the training rows do not show."""

    slope_by_gap: float  # the slope to expect before the curve is seen
    slope_spread: float
    fade: float  # expected likewise: each doubling shrinks the slope by the factor exp(-fade)
    fade_spread: float
    later_fade: float  # past the last point, with the next three terms added
    fade_kept: float  # how much of the fading seen so far goes on
    fade_by_gap: float
    fade_by_closing: float  # the faster the gap closes, the sooner the gains end
    horizon_fade: float  # even a curve that speeds up levels off in the end
    usual_gap: float  # these two stand in where there are no training scores
    usual_closing: float


class Reach(NamedTuple):
    """What each part of a `Projection` adds to the distance from the forecast to one end of its interval."""

    ahead: float
    fall: float
    rise: float
    doubt: float
    drift: float
    noise: float


# Fitted by benchmarks/forecast.py.
TREND = Trend(-0.24, 0.178, 0.334, 0.305, -0.137, 0.445, -0.4, 0.864, 0.31, 0.181, -0.146)
BETTER = Reach(0.065, 0.436, 0.0, 2.694, 0.0, 3.227)
WORSE = Reach(0.021, 0.599, 1.436, 0.32, 0.523, 2.819)

_FADES = np.linspace(-0.75, 1.25, 9)  # at -0.69 each doubling gains twice what the last did
_NOISES, _DRIFTS = (grid.ravel() for grid in np.meshgrid(np.geomspace(3e-4, 0.4, 8), np.geomspace(3e-4, 0.3, 5)))
_WINDOW = 4.1  # doublings before the last point that are read
_MOST_LOG_RATIO = 3  # a fit that blew up says no more than one that is twenty times worse
_SHARED_NOISE = 0.55  # in one doubling, a model that is all gap moves this many standard errors on the same rows


class Reading(NamedTuple):
    """What curves say, before any fitted constant is used. Axes: curve, fade, and noise with drift."""

    evidence: Floats  # log likelihood of a flat curve
    pull: Floats  # its derivative by the slope
    information: Floats  # and its curvature
    level: Floats  # of a flat curve, from the last point
    level_by_slope: Floats
    gap: Floats  # one for each curve; NaN without training scores
    train_slope: Floats


class Projection(NamedTuple):
    """In log loss. Axes: curve and horizon."""

    ahead: Floats  # doublings
    level: Floats  # of the smoothed curve at its last size, from the last point
    fall: Floats  # the forecast lies this far below that level
    rise: Floats  # a turn for the worse seldom lasts, so it only widens the interval
    doubt: Floats  # the candidates' standard deviation about the change
    drift: Floats
    noise: Floats


def cushion(loss: Floats, whole_range: float) -> Floats:
    """What is added to a curve's losses, so that 0 has a log and a few errors more or less are no leap."""
    if np.isfinite(whole_range):
        return np.asarray(0.002 * whole_range + 0.03 * loss.min(axis=-1, keepdims=True))
    largest = loss.max(axis=-1, keepdims=True)
    return np.maximum(0.03 * np.where(loss > 0, loss, largest).min(axis=-1, keepdims=True), 1e-200)


def read(rows: Floats, loss: Floats, train_loss: Floats, relative_error: float = 0.0) -> Reading:
    """Fit each candidate by generalised least squares. Losses are positive, and `rows` ascend.

    `relative_error` is the last loss's standard error, as a share of it, where all sizes share their validation rows.
    """
    back = np.log2(rows[-1] / rows)
    recent = back <= max(_WINDOW, back[-3:][0])
    back, loss, train_loss = back[recent], loss[:, recent] / loss[:, -1:], train_loss[:, recent] / loss[:, -1:]
    log_loss = np.log(loss).clip(-_MOST_LOG_RATIO, _MOST_LOG_RATIO)
    gap = (1 - train_loss[:, -1]).clip(0, 1)

    shared_noise = _SHARED_NOISE * relative_error * np.sqrt(np.nan_to_num(gap, nan=1).mean())
    covariance = _covariance(back, shared_noise)
    precision = np.linalg.inv(covariance)
    total = precision.sum(axis=(1, 2))
    shares = precision.sum(axis=2) / total[:, None]
    centred = precision - total[:, None, None] * shares[:, :, None] * shares[:, None, :]
    shapes = _travel(-back, _FADES[:, None])
    misfit = np.einsum("kci,ci->ck", log_loss @ centred, log_loss)
    information = np.einsum("kfi,fi->fk", shapes @ centred, shapes)
    each = (len(loss), *information.shape)
    return Reading(
        evidence=-(misfit + np.linalg.slogdet(covariance)[1] + np.log(total))[:, None] / 2,
        pull=np.einsum("kfi,ci->cfk", shapes @ centred, log_loss),
        information=np.broadcast_to(information, each),
        level=(log_loss @ shares.T)[:, None],
        level_by_slope=np.broadcast_to(-shapes @ shares.T, each),
        gap=gap,
        train_slope=_recent_slope(back, train_loss),
    )


def project(reading: Reading, ahead: Floats, trend: Trend = TREND) -> Projection:
    """The curves `ahead` doublings past their last size."""
    gap = np.nan_to_num(reading.gap, nan=trend.usual_gap)[:, None, None]
    prior = trend.slope_spread**-2
    variance = 1 / (reading.information + prior)
    slopes = (reading.pull + trend.slope_by_gap * gap * prior) * variance
    belief = 2 * reading.evidence + slopes**2 / variance + np.log(variance)
    belief -= ((_FADES[:, None] - trend.fade) / trend.fade_spread) ** 2
    weights = np.exp((belief - belief.max(axis=(1, 2), keepdims=True)).clip(-100) / 2)
    weights /= weights.sum(axis=(1, 2), keepdims=True)

    share = weights.sum(axis=2, keepdims=True)  # from here on, one slope for each rate of fading
    slope = (weights * slopes).sum(axis=2, keepdims=True) / share
    slope_variance = (weights * (variance + (slopes - slope) ** 2)).sum(axis=2, keepdims=True) / share
    closing = ((reading.train_slope[:, None, None] - slope) / (gap + 0.1)).clip(-0.5, 1.5)
    closing = np.nan_to_num(closing, nan=trend.usual_closing)
    fade = trend.later_fade + trend.fade_kept * _FADES[:, None] + trend.fade_by_gap * gap
    fade = fade + trend.fade_by_closing * closing
    distance = _travel(_travel(ahead, trend.horizon_fade), fade)
    changes = slope * distance
    spread = slope_variance * distance**2 + (changes - (share * changes).sum(axis=1, keepdims=True)) ** 2
    by_noise = weights.sum(axis=1)
    return Projection(
        ahead=ahead,
        level=(weights * (reading.level + slopes * reading.level_by_slope)).sum(axis=(1, 2))[:, None],
        fall=-(share * changes.clip(max=0)).sum(axis=1),
        rise=(share * changes.clip(min=0)).sum(axis=1),
        doubt=np.sqrt((share * spread).sum(axis=1)),
        drift=(by_noise @ _DRIFTS)[:, None],
        noise=(by_noise @ _NOISES)[:, None],
    )


def change_margin(path: Projection, reach: Reach) -> Floats:
    """How far, in log loss, the change from the last size may be off."""
    trend = reach.fall * path.fall + reach.rise * path.rise + reach.doubt * path.doubt
    return trend + (reach.ahead + reach.drift * path.drift) * np.sqrt(path.ahead)


def margin(path: Projection, reach: Reach, level_margin: float = 0.0) -> Floats:
    """The distance in log loss from the forecast to one end of its 95% interval.

    `level_margin` is that of the last point's own interval. It takes in the curve's noise, so the two are not added.
    """
    return np.hypot(change_margin(path, reach), np.maximum(reach.noise * path.noise, level_margin))


def _travel(doublings: Floats, fade: Floats | float) -> Floats:
    """How far a slope of 1 goes while each doubling shrinks it by the factor exp(-fade)."""
    fade = np.where(np.abs(fade) < 1e-9, 1e-9, fade)
    return np.asarray(-np.expm1(-fade * doublings) / fade)


def _covariance(back: Floats, shared_noise: float) -> Floats:
    """Of the points about each candidate's trend. Both noise and drift are larger at the small sizes."""
    near, far = np.minimum.outer(back, back), np.maximum.outer(back, back)
    drift = near**2 * (3 * far - near) / 6 * np.exp(0.3 * (near + far))  # of a slope that takes a random walk
    noise = np.diag(2 ** (back / 2))
    return np.asarray(
        _DRIFTS[:, None, None] ** 2 * drift + _NOISES[:, None, None] ** 2 * noise + shared_noise**2 * near
    )


def _recent_slope(back: Floats, values: Floats) -> Floats:
    weights = np.exp(-2 * back.clip(max=_WINDOW))
    offsets = np.average(back, weights=weights) - back
    return np.asarray(values @ (weights * offsets) / (weights @ offsets**2)).clip(-0.3, 0.3)
