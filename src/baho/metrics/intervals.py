"""95% intervals that hold with few cases.

Each takes `z`, the standard errors that it reaches to either side. Groups widen it.
"""

from collections.abc import Callable, Sequence
from math import sqrt

import numpy as np
from msgspec.structs import replace as amend
from scipy.special import gammaincinv, stdtrit

from baho.data.vectors import Codes, Floats
from baho.metrics.predictions import Mean
from baho.report.estimates import Estimate

Z = 1.959963984540054
_UNSEEN = 20  # how far beyond the worst loss seen an unseen one may lie, in times that loss, by the root of the rows
_PRIOR_CASES = 30  # the cases at which a measured variance counts as much as the modelled one
_BISECTIONS = 45  # they leave an error under 1e-13
Bounds = tuple[float, float]


def t_quantile(degrees: float) -> float:
    return float(stdtrit(max(degrees, 1), 0.975))


def standard_error(influence: Floats, groups: Codes | None = None) -> tuple[float, float]:
    """The standard error that rows' contributions add up to, and its degrees of freedom. One unit gives infinity."""
    if groups is not None:
        influence = np.bincount(groups, influence)[np.bincount(groups) > 0].astype(np.float64)
    units = len(influence)
    if units < 2:
        return np.inf, 1.0
    return sqrt(influence @ influence * units / (units - 1)), units - 1.0


def z_with_groups(influence: Floats, groups: Codes) -> float:
    """The `z` that makes an interval for independent rows allow for rows that vary together."""
    sums = np.bincount(groups, influence)
    units = np.count_nonzero(np.bincount(groups))
    alone = influence @ influence
    if units == len(groups):
        return Z
    if alone < 1e-24 * np.abs(influence).max() ** 2 or not sums.any():
        return Z * sqrt(len(groups) / units)  # nothing shows how alike a group's rows are, so take them as one
    # Where a few groups carry the variance, it is known no better than from those few (Satterthwaite).
    shares = sums**2 / (sums @ sums)
    degrees = min(float(units - 1), 3 / float(shares @ shares))
    return max(Z, t_quantile(degrees) * standard_error(influence, groups)[0] / sqrt(alone))


def wilson(share: float, rows: float, z: float = Z) -> Bounds:
    """Wilson's interval with a continuity correction. Without it, ten rows can cover under 90%."""

    def lower(share: float) -> float:
        share -= 0.5 / rows
        if share <= 0:
            return 0.0
        shrinkage = z * z / rows
        margin = sqrt(shrinkage * share * (1 - share) + shrinkage * shrinkage / 4)
        return (share + shrinkage / 2 - margin) / (1 + shrinkage)

    return lower(share), 1 - lower(1 - share)


def weighted_wilson(hits: float, misses: float, hit_squares: float, miss_squares: float, z: float = Z) -> Bounds:
    """For a share of weight, given the sums of the weights and of their squares."""
    total = hits + misses
    share, rows = hits / total, total**2 / (hit_squares + miss_squares)
    if hits and misses:
        # Kish's count of rows is wrong where the weights go with the outcome. With enough of both, the data tell.
        seen = hits * misses / (hit_squares * (1 - share) ** 2 + miss_squares * share**2)
        rows /= shrunk(rows / seen, min(hits**2 / hit_squares, misses**2 / miss_squares))
    return wilson(share, rows, z)


def shrunk(factor: float, cases: float) -> float:
    """A ratio of measured to modelled variance. A ratio below 1 is shrunk towards 1 where cases are few."""
    return max(factor, (factor * cases + _PRIOR_CASES) / (cases + _PRIOR_CASES))


def score_interval(value: float, variance_at: Callable[[float], float], z: float) -> Bounds:
    """The true values in [0, 1] from which `value` lies within `z` of their own standard errors."""

    def edge(outside: float) -> float:
        inside = value
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            if (middle - value) ** 2 <= z * z * variance_at(middle):
                inside = middle
            else:
                outside = middle
        return outside

    return edge(0.0), edge(1.0)


def gamma_interval(mean: Mean, z: float = Z, *, unbounded: bool = False) -> Bounds:
    """For a mean of skewed losses (after Fay and Feuer): the upper end allows for one more row like the worst.

    For `unbounded` losses it allows for a worse one, the more so the more skewed and the fewer they are.
    """
    rows = mean.effective_rows
    variance = mean.variance * rows / max(rows - 1, 0.5) * (t_quantile(rows - 1) * z / Z**2) ** 2
    extra = mean.largest * (z / Z) ** 2
    if unbounded:
        extra *= min(max(2 * (mean.dispersion - 1.5), 1), 1 + _UNSEEN / sqrt(rows))

    def quantile(centre: float, variance: float, level: float) -> float:
        if variance <= 0 or centre <= 0:
            return centre
        return float(gammaincinv(centre**2 / variance, level)) * variance / centre

    return quantile(mean.value, variance, 0.025), quantile(mean.value + extra, variance + extra**2, 0.975)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of the values, and of each end, of the estimates that are defined."""
    defined = [estimate for estimate in estimates if estimate.value is not None]
    if not defined:
        return estimates[0] if estimates else Estimate(reason="it was not measured")
    sides = {side: [getattr(estimate, side) for estimate in defined] for side in ("value", "low", "high")}
    means = {side: None if None in values else float(np.mean(values)) for side, values in sides.items()}
    return amend(defined[0], **means, warning=next((each.warning for each in defined if each.warning), None))
