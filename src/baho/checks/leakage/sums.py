"""Finds columns that add up to a target."""

from collections.abc import Mapping

import numpy as np

from baho.data.vectors import Floats

_MOST_TERMS = 8
_MOST_ROWS, _FEWEST_ROWS = 1_000, 20
_EXACT = 1e-4  # the share of the target's variance that rounding may leave


def find_sum(columns: Mapping[str, Floats], target: Floats) -> dict[str, int]:
    """The sign of each of two or more columns whose sum is the target but for a constant; empty if there are none."""
    names = [name for name, values in columns.items() if np.isnan(values).mean() < 0.5]
    if len(names) < 2 or len(target) < _FEWEST_ROWS:
        return {}
    table, target = np.column_stack([columns[name][:_MOST_ROWS] for name in names]), target[:_MOST_ROWS]
    # A missing part may count as nothing, or leave the sum unknown.
    for rows in (slice(None), ~np.isnan(table).any(axis=1))[: 1 + np.isnan(table).any()]:
        if len(target[rows]) >= _FEWEST_ROWS and (signs := _signs(np.nan_to_num(table[rows]), target[rows])):
            return {names[at]: signs[at] for at in sorted(signs)}
    return {}


def _signs(table: Floats, target: Floats) -> dict[int, int]:
    table, target = table - table.mean(axis=0), target - target.mean()
    chosen = _forward_selection(table, target)
    weights = np.rint(np.linalg.lstsq(table[:, chosen], target)[0])
    left = target - table[:, chosen] @ weights
    if np.count_nonzero(weights) < 2 or np.abs(weights).max() > 1 or left @ left > _EXACT * (target @ target):
        return {}
    return {at: int(weight) for at, weight in zip(chosen, weights, strict=True) if weight}


def _forward_selection(table: Floats, target: Floats) -> list[int]:
    """Adds the column that explains most of what is left, which also passes over columns that repeat others."""
    chosen: list[int] = []
    sizes, total = (table**2).sum(axis=0), target @ target
    while len(chosen) < _MOST_TERMS and target @ target > 1e-12 * total:
        norms = (table**2).sum(axis=0)
        gains = (target @ table) ** 2 / np.where(norms > 1e-12 * sizes, norms, np.inf)
        if not gains.max() > 0:
            break
        chosen.append(int(gains.argmax()))
        direction = table[:, chosen[-1]] / np.sqrt(norms[chosen[-1]])
        table, target = table - np.outer(direction, direction @ table), target - direction * (direction @ target)
    return chosen
