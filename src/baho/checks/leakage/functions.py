"""The target again: a column that is almost a function of it, such as other units, a relabelling or bands."""

from dataclasses import replace

import numpy as np
import pandas as pd

from baho.checks.leakage.sign import Sign
from baho.checks.screen import JAGGED, Pairs, SampledColumn

# The most of the target's variation that a leak leaves unexplained.
_OF_CLASSES, _OF_NUMBERS = 0.2, 0.03
_PSEUDO_COUNT = 14  # disagreements added to those seen, since a strong feature looks perfect on few rows
_FEWEST_DISAGREEMENTS = 8  # that chance must lead one to expect
_BLUR = 0.16
_MOST_BANDS, _OUTSIDE_BAND = 50, 0.1


def function_sign(column: SampledColumn, target: SampledColumn) -> Sign | None:
    if column.kind == "text":
        return None
    if (left := unexplained(column, target)) is None:
        return _bands(column, target) if target.is_quantity else None
    found, by_chance = _differences(column.steps, target)
    if column.has_many_levels and found > JAGGED * by_chance:
        return None  # a key whose rows share a target marks groups
    if column.kind == "date" and target.is_quantity:
        return None  # a trend
    fact = f'"{column.name}" alone predicts the target almost perfectly'
    return Sign(
        (column.name,), fact, left, _is_copy(column, target) or bool(target.is_quantity and _bands(column, target))
    )


def unexplained(column: SampledColumn, target: SampledColumn) -> float | None:
    """How much rows that are neighbours in the column differ in the target; None where it is too much for a leak."""
    first, second = column.ties if target.is_quantity and not column.is_quantity else column.neighbours
    if column.missing.mean() < 0.5:  # a copy may be filled in for only some rows
        first, second = (side[~column.missing[second]] for side in (first, second))
    found, by_chance = _differences((first, second), target)
    if target.is_quantity:
        is_leak = len(first) >= 2 * _FEWEST_DISAGREEMENTS and found < _OF_NUMBERS * by_chance
    else:
        is_perfect = not found and by_chance >= _FEWEST_DISAGREEMENTS + 2 * len(target.starts)
        is_leak = is_perfect or found + _PSEUDO_COUNT <= _OF_CLASSES * by_chance
    return found / by_chance if is_leak else None


def _differences(pairs: Pairs, target: SampledColumn) -> tuple[float, float]:
    """Less those that the borders between classes make in any order."""
    found, by_chance = target.differences(pairs)
    return found if target.is_quantity else max(found - len(target.starts) + 1, 0), by_chance


def _is_copy(column: SampledColumn, target: SampledColumn) -> bool:
    """Whether it is the target itself, under other names or with a little noise."""
    values = column.values[~column.missing]
    if target.is_quantity:
        distance = np.mean((values - target.values[~column.missing]) ** 2)
        return column.is_quantity and bool(distance < _OF_NUMBERS * target.values.var())
    classes, rounded = len(target.starts), np.rint(values)
    is_blurred = len(np.unique(rounded)) == classes and bool(np.std(values - rounded) < _BLUR)
    return is_blurred or len(column.starts) <= classes + 1


def _bands(column: SampledColumn, target: SampledColumn) -> Sign | None:
    """Levels that cut the target's range. An honest category that parts it so well parts it at a valley."""
    levels, rows = len(column.starts), len(column.values)
    if not 1 < levels <= min(_MOST_BANDS, rows / 10):
        return None
    found, by_chance = replace(column, kind="category").differences(target.neighbours)
    if by_chance < 3 * _FEWEST_DISAGREEMENTS or found - (levels - 1) > _OUTSIDE_BAND * by_chance:
        return None
    ordered = target.values[target.order]
    sizes = (
        pd.Series(target.ranks).groupby(column.ranks).agg(["median", "size"]).sort_values("median")["size"].to_numpy()
    )
    ends, step = np.cumsum(sizes), max(int(sizes.min() / 4), 3)

    def widths(places: np.ndarray) -> np.ndarray:
        return np.asarray(ordered[(places + step).clip(max=rows - 1)] - ordered[(places - step).clip(0)])

    inner, least = widths(ends - sizes // 2), np.diff(np.unique(ordered)).min()
    if np.median(widths(ends[:-1]) / np.maximum(np.maximum(inner[:-1], inner[1:]), least)) > 2.5:
        return None
    return Sign((column.name,), f'"{column.name}" is the target again, in {levels} bands', found / by_chance, True)
