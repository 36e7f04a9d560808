"""A screen for ratios, products and differences of two columns that the target follows.

It reads the rows that will judge its finds. So it asks for far more than chance could give, and leaves little
to the luck of having been picked.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import chi2, rankdata

from baho.data.task import Task
from baho.data.vectors import Floats
from baho.learners.editing.recipes import Term

MOST_TERMS = 3  # more could not be named in one line of advice
_MOST_COLUMNS, _MOST_ROWS, _MOST_CLASSES = 20, 4_000, 10  # they bound the cost: 20 columns make up to 760 terms
_FEWEST_ROWS = 100  # the score test needs a large sample
_LEVEL = 0.001  # for all the terms together
_FAR_BETTER = 0.8  # of what the best single column leaves unexplained


def find_terms(data: Task, columns: Sequence[str], *, is_linear: bool) -> list[Term]:
    """The terms of two columns that the target follows, strongest first. A linear model needs no differences."""
    rows = data.originals[:: max(1, len(data.originals) // _MOST_ROWS)]
    if data.frame is None or len(rows) < _FEWEST_ROWS or len(data.classes) > _MOST_CLASSES:
        return []
    frame = data.frame[list(columns)].iloc[rows].astype(float)
    frame = frame.loc[:, (frame.nunique() > 2) & ~np.isinf(frame).any()]
    if frame.shape[1] < 2:
        return []
    target = _standard(np.eye(len(data.classes))[data.y[rows], 1:] if data.classes else _clipped(data.y[rows, None]))
    alone = _explained(_ranks(frame.to_numpy()), target)
    frame = frame.iloc[:, np.sort(np.argsort(-alone)[:_MOST_COLUMNS])]
    terms, values = zip(*_all_terms(frame, with_differences=not is_linear), strict=True)
    formulas = np.column_stack(values)
    shapes = _standard(_clipped(formulas)), _ranks(formulas)

    found = []
    together = _explained(shapes[1], target)
    if not is_linear and 1 - together.max() < _FAR_BETTER * (1 - alone.max()):
        found.append(int(together.argmax()))
    ranks = _ranks(frame.to_numpy())
    additive = [np.ones((len(rows), 1)), _standard(_clipped(frame.to_numpy())), ranks, ranks**2, ranks**3]
    least = chi2.isf(_LEVEL / (2 * len(terms)), target.shape[1])
    while len(found) < MOST_TERMS:
        basis = np.linalg.qr(np.hstack([*additive, *(shape[:, found] for shape in shapes)]))[0]
        residual, *news = (matrix - basis @ (basis.T @ matrix) for matrix in (target, *shapes))
        evidence = np.max([_evidence(new, residual) for new in news], axis=0)
        shares = np.max([_explained(_standard(new), _standard(residual)) for new in news], axis=0)
        if not (evidence > least).any():
            break
        found.append(int(np.where(evidence > least, shares, 0).argmax()))
    return [terms[place] for place in found]


def _all_terms(frame: pd.DataFrame, *, with_differences: bool) -> Iterator[tuple[Term, Floats]]:
    """A divisor is never negative, and seldom zero."""
    divisors = set(frame.columns[(frame.min() >= 0) & ((frame == 0).mean() < 0.05)])
    for first, second in combinations(frame, 2):
        a, b = frame[first], frame[second]
        yield (first, "*", second), (a * b).to_numpy()
        if with_differences:
            yield (first, "-", second), (a - b).to_numpy()
        for top, bottom in ((first, second), (second, first)):
            if bottom in divisors:
                yield (top, "/", bottom), (frame[top] / frame[bottom].replace(0, np.nan)).to_numpy()


def _evidence(columns: Floats, residual: Floats) -> Floats:
    """A score test for each column that allows for unequal variances, so that no one outlier passes it."""
    varies = columns.std(axis=0) > 1e-6
    squares = (columns.T @ residual) ** 2 / (columns.T**2 @ residual**2).clip(1e-300)
    return np.asarray(varies * squares.sum(axis=1))


def _explained(columns: Floats, target: Floats) -> Floats:
    """The share of the target's variance that a line through each column explains. Both are standardised."""
    return np.asarray(((columns.T @ target / len(target)) ** 2).mean(axis=1))


def _clipped(columns: Floats) -> Floats:
    """The columns with the median in any gap, and without their farthest 0.5% at each end."""
    frame = pd.DataFrame(columns)
    filled = frame.fillna(frame.median()).fillna(0).to_numpy()
    return np.asarray(filled.clip(*np.quantile(filled, [0.005, 0.995], axis=0)))


def _ranks(columns: Floats) -> Floats:
    return _standard(rankdata(_clipped(columns), axis=0))


def _standard(columns: Floats) -> Floats:
    centred, spread = columns - columns.mean(axis=0), columns.std(axis=0)
    return np.asarray(centred / np.where(spread > 0, spread, 1))
