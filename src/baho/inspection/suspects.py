"""Labels that are likely wrong, judged by probabilities from a model that never saw them."""

import numpy as np

from baho.data.vectors import Floats
from baho.metrics.predictions import Predictions
from baho.report.mistakes import Suspect

_MOST_SUSPECTS = 500
_LEAST_ODDS = 2.0  # of another class against the label
_LEAST_SKILL = 0.05


def find_suspects(p: Predictions) -> tuple[Suspect, ...]:
    """The likeliest first. There are none where the probabilities cannot tell a wrong label from a hard row."""
    if p.task == "regression" or p.score is None or not p.is_probability:
        return ()
    given = probability_of(p, p.truth)
    highest = np.maximum(p.score, 1 - p.score) if p.score.ndim == 1 else p.score.max(axis=1)
    flagged = highest >= _LEAST_ODDS * given
    if p.task == "binary":  # a rare class gets low probabilities even where its label is right
        flagged &= given <= _LEAST_ODDS * (p.confusion.support / p.confusion.support.sum())[p.truth.astype(np.intp)]
    rows = np.flatnonzero(flagged)
    if not len(rows) or highest.min() == 1 or not _has_skill(p, given):
        return ()
    labels = p.truth[rows].astype(np.intp)
    likely = 1 - labels if p.score.ndim == 1 else p.score[rows].argmax(axis=1)
    mixed_up = np.ones(len(rows))
    if p.task == "multiclass":
        # Between classes that the model often mixes up, the fault is more likely its own.
        pairs = np.unique(likely * p.class_count + labels, return_inverse=True)[1]
        mixed_up = np.bincount(pairs)[pairs] / np.bincount(p.score.argmax(axis=1))[likely]
    plausibility = given[rows] / highest[rows] * mixed_up
    shortlist = np.flatnonzero(plausibility <= np.sort(plausibility)[:_MOST_SUSPECTS][-1])
    order = shortlist[np.lexsort((mixed_up[shortlist], -highest[rows[shortlist]], plausibility[shortlist]))][
        :_MOST_SUSPECTS
    ]
    return tuple(
        Suspect(int(position), p.classes[labels[at]], p.classes[likely[at]], float(highest[rows[at]]))
        for at, position in zip(order, p.positions[rows[order]], strict=True)
    )


def probability_of(p: Predictions, codes: np.ndarray) -> Floats:
    """The probability that each row gives to one class of its own."""
    assert p.score is not None
    if p.score.ndim == 1:
        return np.where(codes == 1, p.score, 1 - p.score)
    return np.asarray(p.score[np.arange(len(p)), codes])


def _has_skill(p: Predictions, given: Floats) -> bool:
    """Whether classes get more probability on their own rows than on all. If not, every rare label looks wrong."""
    assert p.score is not None
    support = p.confusion.rows.sum(axis=1)
    means = np.array([1 - p.score.mean(), p.score.mean()]) if p.score.ndim == 1 else p.score.mean(axis=0)
    by_chance = float(support @ means) / support.sum()
    return bool(given.mean() - by_chance > _LEAST_SKILL * (1 - by_chance))
