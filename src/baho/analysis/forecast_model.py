"""The model behind a forecast: a trend in the log of the loss that fades as the rows double.

Each candidate reads the curve with its own rate of fading, its own noise, and its own drift (how soon
earlier points stop telling about the last). The forecast averages the candidates by how well they
explain the curve, so a smooth curve is followed closely and a ragged one hardly at all.

Arrays may carry leading axes, to read many curves of the same sizes at once.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_FADE, _NOISE, _DRIFT = (
    axis.ravel()
    for axis in np.meshgrid(np.linspace(-0.7, 1.3, 9), np.geomspace(0.002, 0.5, 6), np.geomspace(0.003, 0.4, 4))
)


class Constants(NamedTuple):
    slope: float = -0.04
    slope_by_gap: float = -0.21
    slope_spread: float = 0.1
    fade: float = 0.5
    fade_spread: float = 0.41
    later_fade: float = 0.25
    fade_kept: float = 0.52
    rise_kept: float = 0.5


@dataclass(frozen=True)
class Candidates:
    slope: Floats
    slope_variance: Floats
    evidence: Floats
    mean: Floats
    mean_travel: Floats


def travel(doublings: ArrayLike, fade: ArrayLike) -> Floats:
    """How far a slope of 1 goes while it shrinks by the factor exp(-fade) with each doubling."""
    fade = np.where(np.abs(fade) < 1e-9, 1e-9, fade)
    return np.asarray(-np.expm1(-fade * np.asarray(doublings)) / fade)


def read(doublings: Floats, log_loss: Floats) -> Candidates:
    """Fit every candidate by generalised least squares. `doublings` ends at 0, the last point."""
    near, far = np.minimum.outer(-doublings, -doublings), np.maximum.outer(-doublings, -doublings)
    wander = near**2 * (3 * far - near) / 6
    covariance = _DRIFT[:, None, None] ** 2 * wander + _NOISE[:, None, None] ** 2 * np.diag(2 ** (-doublings / 2))
    precision = np.linalg.inv(covariance)
    total = precision.sum(axis=(1, 2))
    shares = precision.sum(axis=2) / total[:, None]
    centred = precision - total[:, None, None] * shares[:, :, None] * shares[:, None, :]
    shape = travel(doublings, _FADE[:, None])
    pull = np.einsum("ki,kij->kj", shape, centred)
    information = (pull * shape).sum(axis=1)
    slope = log_loss @ pull.T / information
    misfit = np.einsum("...i,kij,...j->...k", log_loss, centred, log_loss) - slope**2 * information
    evidence = -(misfit + np.linalg.slogdet(covariance)[1] + np.log(total * information)) / 2
    return Candidates(slope, 1 / information, evidence, log_loss @ shares.T, (shape * shares).sum(axis=1))


def project(candidates: Candidates, gap: float, ahead: Floats) -> tuple[Floats, Floats]:
    """The log of the loss some doublings ahead, and the half-width of its interval."""
    known = Constants()
    expected = known.slope + known.slope_by_gap * gap
    variance = candidates.slope_variance + known.slope_spread**2
    surprise = candidates.slope - expected
    slope = expected + surprise * known.slope_spread**2 / variance
    fit = 2 * candidates.evidence - surprise**2 / variance - np.log(variance)
    fit -= ((_FADE - known.fade) / known.fade_spread) ** 2
    weights = np.exp((fit - fit.max()) / 2)
    weights /= weights.sum()
    change = np.where(slope > 0, known.rise_kept, 1) * slope
    change = change * travel(ahead[:, None], np.maximum(known.later_fade + known.fade_kept * _FADE, 0)) @ weights
    level = (candidates.mean - slope * candidates.mean_travel) @ weights
    return level + change, 0.5 * np.abs(change) + 0.04 * ahead
