"""The model behind a forecast: a trend in the log of the loss that fades as the rows double.

Each candidate reads the curve with its own rate of fading, its own noise, and its own drift (how soon
earlier points stop telling about the last). The forecast averages the candidates by how well they
explain the curve, so a smooth curve is followed closely and a ragged one hardly at all.

Arrays have one row for each curve, so that benchmarks/forecast.py can fit the constants on many at once.
"""

from typing import NamedTuple

import numpy as np

from baho.data.vectors import Floats
from baho.metrics.intervals import Z


class Prior(NamedTuple):
    """What to expect before a curve is seen. The gap is the share of the loss that the training rows do not show."""

    slope_by_gap: float  # a slope is in log loss a doubling
    slope_spread: float
    fade: float  # each doubling shrinks the slope by the factor exp(-fade)
    fade_spread: float


class Trend(NamedTuple):
    """How the slope fades past the last point."""

    fade: float
    fade_kept: float  # how much of the fading seen so far goes on
    fade_by_gap: float
    fade_by_closing: float  # the faster the gap closes, the sooner the gains end
    horizon_fade: float  # even a curve that speeds up levels off in the end
    usual_closing: float  # stands in where there are no training scores


class MarginWeights(NamedTuple):
    """The weight of each part of a `Projection` in the distance from the forecast to one end of its interval."""

    ahead: float
    fall: float
    rise: float
    standard_error: float
    ragged: float  # a noisy curve also keeps its course less well
    noise: float


# Fitted by benchmarks/forecast.py.
PRIOR = Prior(slope_by_gap=-0.212, slope_spread=0.162, fade=0.238, fade_spread=0.256)
TREND = Trend(
    fade=-0.201, fade_kept=0.766, fade_by_gap=-0.373, fade_by_closing=0.877, horizon_fade=0.34, usual_closing=-0.098
)
BETTER = MarginWeights(ahead=0.039, fall=1.088, rise=0.453, standard_error=3.043, ragged=0.504, noise=2.751)
WORSE = MarginWeights(ahead=0.017, fall=0.79, rise=1.993, standard_error=0.875, ragged=0.137, noise=2.793)

_FADES = np.linspace(-0.75, 1.25, 9)  # at -0.69 each doubling gains twice what the last did
_NOISES, _DRIFTS = (grid.ravel() for grid in np.meshgrid(np.geomspace(3e-4, 0.4, 8), np.geomspace(3e-4, 0.3, 5)))
_SMOOTH = np.maximum(_NOISES, _DRIFTS) < 0.002
_WINDOW = 4.1  # doublings before the last point that are read
_MOST_LOG_RATIO = 3  # a fit that blew up says no more than one that is twenty times worse
_SMALL_GAP = 0.1  # under it, the model counts as not overfitting
_USUAL_GAP = 0.3  # stands in where there are no training scores
_SHARED_NOISE = 0.55  # standard errors that a doubling moves a score by chance, on the same rows, at a gap of 1


class Likelihood(NamedTuple):
    """Each candidate's Gaussian likelihood for the slope, before the prior. Axes: curve, fade, and noise with drift."""

    evidence: Floats  # log likelihood of a flat curve
    score: Floats  # its derivative by the slope
    information: Floats  # and its curvature
    level: Floats  # of a flat curve, from the last point
    level_by_slope: Floats
    gap: Floats  # one for each curve; NaN without training scores
    train_slope: Floats


class Posterior(NamedTuple):
    """The posterior over the candidates, summed for each rate of fading. Axes: curve, fade, and one of length 1."""

    share: Floats
    slope: Floats
    slope_variance: Floats
    level: Floats  # the rest have one value for each curve
    noise: Floats
    gap: Floats
    train_slope: Floats


class Projection(NamedTuple):
    """In log loss. Axes: curve and horizon."""

    ahead: Floats  # doublings
    level: Floats  # of the smoothed curve at its last size, from the last point
    fall: Floats  # the forecast lies this far below that level
    rise: Floats  # a turn for the worse seldom lasts, so it only widens the interval
    standard_error: Floats  # the candidates' standard deviation about the change
    noise: Floats


def offset(loss: Floats, whole_range: float) -> Floats:
    """A constant added to a curve's losses before their log is taken, so that a loss near 0 stays stable."""
    if np.isfinite(whole_range):
        return np.asarray(0.002 * whole_range + 0.03 * loss.min(axis=-1, keepdims=True))
    largest = loss.max(axis=-1, keepdims=True)
    return np.asarray(0.03 * np.where(loss > 0, loss, largest).min(axis=-1, keepdims=True)).clip(1e-200)


def likelihoods(rows: Floats, loss: Floats, train_loss: Floats, relative_error: float = 0.0) -> Likelihood:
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
    shapes = _decayed_distance(-back, _FADES[:, None])
    misfit = np.einsum("kci,ci->ck", log_loss @ centred, log_loss)
    information = np.einsum("kfi,fi->fk", shapes @ centred, shapes)
    each = (len(loss), *information.shape)
    return Likelihood(
        evidence=-(misfit + np.linalg.slogdet(covariance)[1] + np.log(total))[:, None] / 2,
        score=np.einsum("kfi,ci->cfk", shapes @ centred, log_loss),
        information=np.broadcast_to(information, each),
        level=(log_loss @ shares.T)[:, None],
        level_by_slope=np.broadcast_to(-shapes @ shares.T, each),
        gap=gap,
        train_slope=_recent_slope(back, train_loss),
    )


def to_posterior(likelihood: Likelihood, prior: Prior = PRIOR) -> Posterior:
    """Bayes' rule over the candidates, with a normal prior on each one's slope."""
    gap = np.nan_to_num(likelihood.gap, nan=_USUAL_GAP)[:, None, None]
    variance = 1 / (likelihood.information + prior.slope_spread**-2)
    slopes = (likelihood.score + prior.slope_by_gap * gap * prior.slope_spread**-2) * variance
    surprise = (1 - _is_penalty_bound(gap) * _SMOOTH) * ((_FADES[:, None] - prior.fade) / prior.fade_spread) ** 2
    log_weights = likelihood.evidence + (slopes**2 / variance + np.log(variance) - surprise) / 2
    weights = np.exp((log_weights - log_weights.max(axis=(1, 2), keepdims=True)).clip(-50))
    weights /= weights.sum(axis=(1, 2), keepdims=True)

    share = weights.sum(axis=2, keepdims=True)
    slope = (weights * slopes).sum(axis=2, keepdims=True) / share
    return Posterior(
        share=share,
        slope=slope,
        slope_variance=(weights * (variance + (slopes - slope) ** 2)).sum(axis=2, keepdims=True) / share,
        level=(weights * (likelihood.level + slopes * likelihood.level_by_slope)).sum(axis=(1, 2))[:, None],
        noise=(weights.sum(axis=1) @ _NOISES)[:, None],
        gap=gap,
        train_slope=likelihood.train_slope[:, None, None],
    )


def project(posterior: Posterior, ahead: Floats, trend: Trend = TREND) -> Projection:
    """The curves `ahead` doublings past their last size."""
    closing = ((posterior.train_slope - posterior.slope) / (posterior.gap + _SMALL_GAP)).clip(-0.5, 1.5)
    fade = (
        trend.fade
        + (trend.fade_kept + (1 - trend.fade_kept) * _is_penalty_bound(posterior.gap)) * _FADES[:, None]
        + trend.fade_by_gap * posterior.gap
        + trend.fade_by_closing * np.nan_to_num(closing, nan=trend.usual_closing)
    )
    distance = _decayed_distance(_decayed_distance(ahead, trend.horizon_fade), fade)
    changes = posterior.slope * distance
    disagreement = changes - (posterior.share * changes).sum(axis=1, keepdims=True)
    return Projection(
        ahead=ahead,
        level=posterior.level,
        fall=-(posterior.share * changes.clip(max=0)).sum(axis=1),
        rise=(posterior.share * changes.clip(min=0)).sum(axis=1),
        standard_error=np.sqrt(
            (posterior.share * (posterior.slope_variance * distance**2 + disagreement**2)).sum(axis=1)
        ),
        noise=posterior.noise,
    )


def margin(path: Projection, weights: MarginWeights, level_margin: float = 0.0) -> Floats:
    """The distance in log loss from the forecast to one end of its 95% interval.

    `level_margin` is that of the last point's own interval. Noise within it comes from scoring on few rows: it is
    counted there already, and is no sign of an unsteady model.
    """
    noise = np.sqrt((path.noise**2 - (level_margin / weights.noise) ** 2).clip(0))
    level = np.hypot(weights.noise * noise, level_margin)
    if level_margin:  # the uncertainty is then mostly chance in scoring, whose tails are normal ones
        weights = weights._replace(standard_error=min(weights.standard_error, Z))
    return np.asarray(np.hypot(change_margin(path._replace(noise=noise), weights), level))


def change_margin(path: Projection, weights: MarginWeights) -> Floats:
    """The part of the margin that would be left if the curve's level were known."""
    variance: Floats = (
        (weights.ahead**2 + weights.ragged**2 * path.noise) * path.ahead**2
        + (weights.fall * path.fall) ** 2
        + (weights.rise * path.rise) ** 2
        + (weights.standard_error * path.standard_error) ** 2
    )
    return np.sqrt(variance)


def _is_penalty_bound(gap: Floats) -> Floats:
    """1 for candidates that accelerate with no train-validation gap, as when rows outweigh a fixed penalty."""
    return np.asarray((_FADES[:, None] < -0.3) * (1 - gap / _SMALL_GAP).clip(0))


def _decayed_distance(doublings: Floats, fade: Floats | float) -> Floats:
    """The integral over `doublings` of a slope of 1 that each doubling shrinks by the factor exp(-fade)."""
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
