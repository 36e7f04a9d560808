"""Telling a change of units from the old and the new values of a column."""

from collections.abc import Iterator
from math import log10

import numpy as np

from baho.data.bands import short_number
from baho.data.vectors import Floats
from baho.shift.columns import ks_distance

_QUANTILES = np.linspace(0.1, 0.9, 9)


def find_conversion(old: Floats, new: Floats, within: float) -> tuple[float, float] | None:
    """A factor and an offset whose undoing leaves no more than this Kolmogorov-Smirnov distance."""
    if np.isnan(old).all() or np.isnan(new).all():
        return None
    slack = 0.02 * float(np.nanstd(old))  # or else ties would part at the least error
    for factor, offset in _conversions(old, new):
        if ks_distance(_snapped((new - offset) / factor, old, slack), old) < within:
            return factor, offset
    return None


def _conversions(old: Floats, new: Floats) -> Iterator[tuple[float, float]]:
    """Factors and offsets that might turn the old values into the new, the roundest first."""
    before, after = (side[~np.isnan(side) & (side != 0)] for side in (old, new))
    if len(before) and len(after):
        ratio = float(np.median(np.abs(after)) / np.median(np.abs(before)))
        for sign in (1, -1):
            yield from (
                (sign * factor, 0.0)
                for factor in (10.0 ** round(log10(ratio)), float(f"{ratio:.2g}"))
                if abs(log10(factor / ratio)) < 0.1
            )
    then, now = np.nanquantile(old, _QUANTILES), np.nanquantile(new, _QUANTILES)
    yield 1.0, float(f"{np.median(now - then):.3g}")
    if np.ptp(then) and np.ptp(now):
        factor = float(f"{now.std() / then.std():.2g}")
        yield factor, float(f"{np.median(now - factor * then):.3g}")


def conversion_words(factor: float, offset: float) -> tuple[str, str]:
    """What happened, and how to undo it."""
    moved = f"{short_number(abs(offset))} {'higher' if offset > 0 else 'lower'}"
    back = f"{'subtract' if offset > 0 else 'add'} {short_number(abs(offset))}"
    if factor == 1:
        return f"values are about {moved}", back
    size = abs(factor) if abs(factor) >= 1 else 1 / abs(factor)
    scaled = (
        f"{'about ' * bool(round(log10(size), 6) % 1)}{short_number(float(f'{size:.2g}'))} times "
        f"{'larger' if abs(factor) > 1 else 'smaller'}"
    )
    undo = f"divide it by {factor:g}" if abs(factor) >= 1 else f"multiply it by {1 / factor:.3g}"
    words = [scaled] * (size != 1) + ["of the other sign"] * (factor < 0) + [moved] * bool(offset)
    return f"values are {' and '.join(words)}", f"{back}, then " * bool(offset) + undo


def _snapped(values: Floats, old: Floats, slack: float) -> Floats:
    known = np.unique(old[~np.isnan(old)])
    nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, values)]
    return np.where(np.abs(nearest - values) <= slack, nearest, values)
