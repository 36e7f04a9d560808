"""The Gram matrix of powers and products, from its distinct entries alone.

Each entry is the sum of one product of columns, and most recur: x·yz and xy·z are the same. Eight columns at
degree 4 have 122,000 entries, but 12,870 distinct ones. Summing only those takes a third of the time, and makes
`select` 1.6 times as fast on 200,000 such rows.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from baho.data.containers import Rows
from baho.data.vectors import Floats
from baho.learners.linear.expansion import Expansion, Moments, in_blocks

_FEWEST_POWERS = 100  # with fewer, the whole matrix is as quick
_FARTHEST_MEAN = 10  # in standard deviations: centring afterwards then costs two digits at most


def moments_by_sums(expansion: Expansion, y: Floats, weights: Floats | None, rows: Rows) -> Moments | None:
    """The moments of an expansion of numbers alone, then the target. None where this way is no quicker, or inexact."""
    if expansion.powers < _FEWEST_POWERS or (2 * expansion.degree + 1) ** expansion.numbers >= 2**63:
        return None
    mass = np.ones(len(y)) if weights is None else weights
    weight = float(mass[rows].sum())
    if not weight:
        return None
    plan, centre = _plan(expansion.numbers, expansion.degree), mass[rows] @ y[rows] / weight
    sums, with_target = np.zeros(plan.entries.max() + 1), np.zeros(expansion.width)
    for block in in_blocks(rows, expansion.width):
        columns = expansion.columns(block)
        parts = [columns @ mass[block]]
        for heads, tails in plan.products:
            weighted = columns[heads] if weights is None else columns[heads] * weights[block]
            parts += [(weighted @ columns[tail].T).ravel() for tail in tails]
        sums += np.concatenate(parts)
        with_target += columns @ (mass[block] * (y[block] - centre))

    mean, offsets = sums[: expansion.width] / weight, y[rows] - centre
    scatter = np.empty((expansion.width + 1,) * 2)
    scatter[:-1, :-1] = sums[plan.entries] - np.outer(mean, mean * weight)
    scatter[-1, :-1] = scatter[:-1, -1] = with_target - mean * (mass[rows] @ offsets)
    scatter[-1, -1] = mass[rows] @ offsets**2
    moments = Moments(weight, np.append(mean, centre), scatter)
    return moments if (mean**2 <= _FARTHEST_MEAN**2 * moments.variance[:-1]).all() else None


@dataclass(frozen=True)
class _Plan:
    products: list[tuple[Rows, list[slice]]]  # which terms to multiply by which
    entries: Rows  # for each entry of the Gram matrix, its place among the terms' sums and then the products' sums


@lru_cache(maxsize=4)
def _plan(numbers: int, degree: int) -> _Plan:
    """With its factors sorted, a long product splits one way only: a head of `degree` factors, and a tail."""
    terms = [term for size in range(1, degree + 1) for term in combinations_with_replacement(range(numbers), size)]
    places = {term: place for place, term in enumerate(terms)}
    # A term's exponents are the digits of its code, so multiplying terms adds their codes.
    codes = np.array([sum((2 * degree + 1) ** factor for factor in term) for term in terms])
    products, summed = [], [codes]
    for joint in range(numbers):
        heads = np.array([place for term, place in places.items() if len(term) == degree and term[-1] == joint])
        tails = [slice(places[(joint,) * size], places[(numbers - 1,) * size] + 1) for size in range(1, degree + 1)]
        products.append((heads, tails))
        summed += [np.add.outer(codes[heads], codes[tail]).ravel() for tail in tails]
    known = np.concatenate(summed)
    order = np.argsort(known)
    return _Plan(products, order[np.searchsorted(known[order], np.add.outer(codes, codes))])
