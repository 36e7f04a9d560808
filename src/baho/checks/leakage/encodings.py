"""Target encoding on all rows: a column follows the mean target of small groups closer than their size allows."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtr

from baho.checks.leakage.sign import Sign
from baho.checks.screen import SampledColumn
from baho.data.vectors import Floats

_FEWEST_VALUES, _FEWEST_GROUPS, _MOST_KEYS = 5, 20, 4
_LARGEST_GROUPS = 25  # rows on average. In larger ones, a row's own target hardly counts
_FOLLOWS = 0.6  # the correlation of the column with its groups' mean target
_TOO_CLOSE, _CHANCE = 0.65, 1e-3  # as a share of the sampling variance of the groups' means
_FACT = '"{}" follows the mean target of small groups too closely, as when a category is target encoded on all rows'


def keys_among(columns: Sequence[SampledColumn]) -> list[SampledColumn]:
    """Columns of many small groups, which may have been encoded."""
    keys = [
        c for c in columns if (c.could_be_key or c.kind == "text") and np.count_nonzero(c.sizes > 1) >= _FEWEST_GROUPS
    ]
    return sorted((c for c in keys if len(c.values) <= _LARGEST_GROUPS * len(c.starts)), key=lambda c: c.is_quantity)[
        :_MOST_KEYS
    ]


def encoding_sign(column: SampledColumn, target: SampledColumn, keys: Sequence[SampledColumn]) -> Sign | None:
    if column.kind != "number" or len(column.starts) < _FEWEST_VALUES or column.missing.mean() > 0.5:
        return None
    steps = np.diff(np.unique(column.values[~column.missing]))
    even = np.mean(steps < steps.min() * (1 + 1e-6))  # a rare level may be absent
    is_grid = len(steps) > 6 and (even == 1 or (even > 0.8 and len(steps) < 2 * _FEWEST_GROUPS))
    if is_grid or (column.could_be_key and len(steps) < _FEWEST_GROUPS):
        return None  # counts, codes, or the levels of a designed experiment
    for y in _encoded_values(target):
        if any(_leaves_one_out(column, y, key) for key in keys if key is not column):
            fact = (
                f'Within each group, "{column.name}" falls as the target rises, as a leave-one-out target encoding does'
            )
            return Sign((column.name,), fact, 0.0, True)
        constant_in = [key for key in keys if key is not column and column.dissimilarity(key.ties) < 1e-4]
        if any(_is_too_close(column, y, groups) for groups in (column, *constant_in)):
            return Sign((column.name,), _FACT.format(column.name), min(target.dissimilarity(column.ties), 1), True)
        if not target.is_quantity and _has_pure_values(column, y):
            return Sign((column.name,), _FACT.format(column.name), min(target.dissimilarity(column.ties), 1), True)
    return None


def _encoded_values(target: SampledColumn) -> list[Floats]:
    """What an encoder may have averaged."""
    if target.is_quantity:
        return [target.values, *([np.log1p(target.values)] if target.values.min() >= 0 else [])]
    codes = np.unique(target.values)
    return [target.values, *((target.values == code).astype(float) for code in codes if 2 < len(codes) <= 10)]


def _by_group(column: SampledColumn, y: Floats, groups: SampledColumn) -> tuple[Floats, Floats, Floats, Floats]:
    """Each group's size, value of the column, mean target, and variance of the target."""
    sizes = groups.sizes.astype(float)
    means = np.add.reduceat(y[groups.order], groups.starts) / sizes
    squares = np.add.reduceat((y[groups.order] - np.repeat(means, groups.sizes)) ** 2, groups.starts)
    values = column.values[groups.order[groups.starts]]
    kept = (sizes > 1) & ~np.isnan(values) & ~groups.missing[groups.order[groups.starts]]
    return sizes[kept], values[kept], means[kept], squares[kept] / (sizes[kept] - 1)


def _follows(sizes: Floats, values: Floats, means: Floats) -> bool:
    if len(sizes) < _FEWEST_VALUES or not np.ptp(values) or not np.ptp(means):
        return False
    covariance = np.cov(values / np.abs(values).max(), means / np.abs(means).max(), aweights=sizes)
    return bool(abs(covariance[0, 1]) >= _FOLLOWS * np.sqrt(covariance[0, 0] * covariance[1, 1]))


def _is_too_close(column: SampledColumn, y: Floats, groups: SampledColumn) -> bool:
    """No honest column predicts a group's mean better than the sampling error of that mean."""
    sizes, values, means, variances = _by_group(column, y, groups)
    if not _follows(sizes, values, means) or not variances.sum():
        return False
    if len(sizes) < _FEWEST_GROUPS or sizes.mean() > _LARGEST_GROUPS:
        return False
    centred = (values - np.average(values, weights=sizes)) / values.std()
    # Smoothing shrinks small groups more, so the slope may depend on the size.
    terms = np.column_stack([np.ones(len(sizes)), centred, centred / sizes, 1 / sizes]) * np.sqrt(sizes)[:, None]
    left = means * np.sqrt(sizes) - terms @ np.linalg.lstsq(terms, means * np.sqrt(sizes))[0]
    ratio = left @ left / (len(sizes) - 4) / variances.mean()
    degrees = min(len(sizes) - 4, 3 * variances.sum() ** 2 / (variances @ variances))
    return bool(ratio < _TOO_CLOSE and fdtr(degrees, degrees * (sizes.mean() - 1), ratio) < _CHANCE)


def _has_pure_values(column: SampledColumn, y: Floats) -> bool:
    """With classes, groups of one size and one count share a value. Where all or none were positive, it is pure."""
    sizes, values, means, _ = _by_group(column, y, column)
    if column.could_be_key or y.max() > 1 or not _follows(sizes, values, means) or len(column.starts) > len(y) / 5:
        return False
    none, every = sizes[means == 0].sum(), sizes[means == 1].sum()
    negatives, positives = (y == 0).sum(), (y == 1).sum()
    common, rare = (none / negatives, every) if negatives > positives else (every / positives, none)
    chance = none * np.log(negatives / len(y)) + every * np.log(positives / len(y))
    mixed = np.count_nonzero((means > 0) & (means < 1))
    return bool(
        common >= 0.15
        and rare >= 3
        and sizes.sum() >= 0.9 * len(y)
        and chance < np.log(1e-12)
        and mixed >= 2
        and _are_jagged(sizes)
    )


def _are_jagged(sizes: Floats) -> bool:
    """Whether the values' frequencies are jagged, as those of k/n are. A measurement's rise and fall smoothly."""
    heights = np.sqrt(sizes)
    return bool(np.median(np.abs(np.diff(heights))) > 0.9)


def _leaves_one_out(column: SampledColumn, y: Floats, key: SampledColumn) -> bool:
    first, second = key.ties
    change, rise = np.nan_to_num(column.values[first] - column.values[second]), y[first] - y[second]
    return bool(
        np.count_nonzero(rise) >= 30
        and (np.sign(change) == -np.sign(rise)).mean() > 0.97
        and (change * rise < 0)[rise != 0].mean() > 0.9
    )
