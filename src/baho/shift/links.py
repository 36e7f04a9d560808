"""Whether a column still goes with the others as it did in the training rows."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from baho.data.vectors import Floats
from baho.shift.columns import ColumnPair

FOLLOWS = 0.4  # of the move that the other columns should have made
LEAST_LINK = 0.35  # a correlation
MOST_COLUMNS = 160
_SURE = 4.0  # standard errors
_TAILS = 10


def followed(pair: ColumnPair, pairs: Sequence[ColumnPair]) -> float | None:
    """The share that the other columns made of the move that these values imply; None if they imply none."""
    ratio, new = pair.density_ratio, pair.shares[1]
    if pair.is_ordered:  # what lies outside the old values counts for the nearest of them
        ranks = pair.features[: len(pair.old), 0]
        ratio = ratio + _TAILS * (
            new[1] * (ranks <= ranks.min() + 1 / _TAILS) + new[2] * (ranks >= ranks.max() - 1 / _TAILS)
        )
    if not np.ptp(ratio) or (guess := _from_others(pair, pairs, ratio)) is None:
        return None
    before, after = guess
    implied = np.average(before, weights=ratio) - before.mean()
    error = before.std() * sqrt(1 / len(before) + 1 / len(after))
    chance = before.std() * ratio.std() / ratio.mean() / sqrt(len(before))
    return (
        float((after.mean() - before.mean()) / implied)
        if implied > _SURE * max(error / (1 - FOLLOWS), chance)
        else None
    )


def link(pair: ColumnPair, pairs: Sequence[ColumnPair]) -> tuple[float, float]:
    """How well the other columns tell this one, in the old rows and in the new."""
    own = np.split(pair.features[:, 0], [len(pair.old)])
    guesses = _from_others(pair, pairs, own[0])
    if guesses is None or not all(np.ptp(side) for side in (*own, *guesses)):
        return 0.0, 0.0
    before, after = (float(np.corrcoef(side, guess)[0, 1]) for side, guess in zip(own, guesses, strict=True))
    return before, after


def link_kept(pair: ColumnPair, pairs: Sequence[ColumnPair]) -> float:
    """The share of that link which the new rows still show."""
    before, after = link(pair, pairs)
    is_sure = before - after > _SURE * sqrt(1 / len(pair.old) + 1 / len(pair.new))
    return after / before if before > LEAST_LINK and is_sure else 1.0


def _from_others(pair: ColumnPair, pairs: Sequence[ColumnPair], target: Floats) -> tuple[Floats, Floats] | None:
    """A ridge regression on the other columns: its leave-one-out predictions of the old rows, and of the new."""
    others = [other.features for other in pairs if other is not pair][:MOST_COLUMNS]
    if not others:
        return None
    old, new = np.split(np.hstack(others), [len(target)])
    old, new, centred = old - old.mean(axis=0), new - old.mean(axis=0), target - target.mean()
    solver = np.linalg.solve(old.T @ old + np.eye(old.shape[1]), old.T)
    slopes, leverage = solver @ centred, np.einsum("ij,ji->i", old, solver)
    return (old @ slopes - leverage * centred) / (1 - leverage), new @ slopes
