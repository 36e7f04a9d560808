"""The gain of one run over another, from what their reports keep of each row."""

from collections.abc import Sequence
from math import hypot, sqrt

import numpy as np
import pandas as pd

from baho.data.hashing import mix
from baho.metrics.gains import REFIT_ALLOWANCE, Gain
from baho.metrics.intervals import Z, standard_error
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions, Scored
from baho.report.estimates import Estimate
from baho.report.source import RowScores

_MOST_ROWS = 20_000  # a report stays small, and the groups of so many rows fit in 16 bits
_FEWEST_ROWS, _LEAST_SHARE = 20, 0.25  # that two runs must have in common


def row_scores(repeats: Sequence[Scored], metric: Metric, *, refitted: bool = False) -> RowScores:
    """Each row's id and influence on the score. Of many rows it keeps the lowest ids, as another run will."""
    first = repeats[0]
    if isinstance(first, Predictions) and first.ids is not None:
        chosen = np.argpartition(first.ids, min(_MOST_ROWS, len(first)) - 1)[:_MOST_ROWS]
        chosen = chosen[np.argsort(first.ids[chosen])]
        ids, digest = first.ids[chosen], first.ids.sum()
        groups = None if first.groups is None else first.groups[chosen]
        parts = np.array([metric.influence(p)[chosen] for p in repeats])
    else:  # rows go by their place, in a table that is known by its truth
        sample = first.sample(_MOST_ROWS)
        digest = mix(sample.truth.clip(-3e38, 3e38).astype(np.float32).view(np.uint32), sample.positions).sum()
        ids, groups = mix(sample.positions, np.asarray(digest)), sample.groups
        parts = metric.influence(first, None if sample is first else sample)[None]
    mean = np.nan_to_num(parts.mean(axis=0))
    scale = float(np.abs(mean).max()) or 1.0
    return RowScores(
        len(first),
        int(digest) % 2**32,
        ids.astype("<u4").tobytes(),
        (mean / scale).astype("<f2").tobytes(),
        scale,
        None if groups is None else pd.factorize(groups)[0].astype("<u2").tobytes(),
        float(np.nan_to_num(parts.var(axis=0).sum()) * len(first) / len(ids)) if refitted else None,
    )


def paired_runs(old: RowScores, new: RowScores, difference: float, sign: int) -> tuple[Gain, float] | None:
    """The gain on the rows that both scored, and the share of the new rows that these are; None if they are few.

    `difference` is the new score less the old one, each on all of its rows.
    """
    ids = [np.frombuffer(run.ids, "<u4") for run in (old, new)]
    _, *places = np.intersect1d(ids[0], ids[1], return_indices=True)
    common = len(places[0])
    are_the_same = (old.rows, old.digest) == (new.rows, new.digest)
    if not are_the_same and common < max(_FEWEST_ROWS, _LEAST_SHARE * min(map(len, ids))):
        return None
    before, after = (
        np.frombuffer(run.influence, "<f2")[at].astype(float) * run.scale * run.rows / common
        for run, at in zip((old, new), places, strict=True)
    )
    parts = after - before
    value = difference if are_the_same else difference + parts.sum()
    parts -= parts.mean()
    groups = None if new.groups is None else np.frombuffer(new.groups, "<u2")[places[1]].astype(np.intp)
    error, degrees = standard_error(parts, groups)
    variance = error**2
    if are_the_same and common < new.rows:  # the difference is known on all the rows, and not just on the sample
        variance = max(variance - parts @ parts, 0) + parts @ parts * common / new.rows
    if old.refit_variance is not None or new.refit_variance is not None:
        refitting = (old.refit_variance or 0) + (new.refit_variance or 0)
        variance = (variance + 2 * min(refitting, variance)) * REFIT_ALLOWANCE**2
    elif groups is None:
        variance = (sqrt(variance) + np.abs(parts).max() * common / new.rows / (2 * Z)) ** 2  # for continuity
    return Gain(sign * float(value) + 0.0, sqrt(variance), degrees), common / len(ids[1])


def unpaired_gain(old: Estimate, new: Estimate, sign: int) -> Estimate:
    """From the two intervals, as if the rows had nothing in common (MOVER)."""
    if old.value is None or new.value is None:
        return Estimate(reason="one of the two scores is undefined")
    value = new.value - old.value
    if old.low is None or old.high is None or new.low is None or new.high is None:
        return Estimate(sign * value, warning="One of the two scores has no interval.")
    ends = (
        value - hypot(new.value - new.low, old.high - old.value),
        value + hypot(new.high - new.value, old.value - old.low),
    )
    low, high = sorted(sign * end for end in ends)
    return Estimate(sign * value, low, high, "unpaired")
