"""Labels that are likely wrong, judged by probabilities from a model that never saw them."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from baho.data.vectors import Floats
from baho.metrics.predictions import Predictions
from baho.report.mistakes import Suspect

_MOST_SUSPECTS = 500
_LEAST_ODDS = 2.0  # of another class against the label
_LEAST_SKILL = 0.05
_FEWEST_VALUES, _MOST_ROWS = 12, 50_000
_LEAST_NOISE = 0.008  # the share of wrong labels
_EVIDENCE = 5.0  # the log-likelihood that allowing for them must gain


def find_suspects(p: Predictions) -> tuple[tuple[Suspect, ...], float | None]:
    """The likeliest first, and how many of them would be expected if every label were right.

    There are none unless the model errs on its surest rows more often than any hard rows explain.
    """
    if p.task == "regression" or p.score is None or not p.is_probability:
        return (), None
    given = probability_of(p, p.truth)
    highest = np.maximum(p.score, 1 - p.score) if p.score.ndim == 1 else p.score.max(axis=1)
    flagged = highest >= _LEAST_ODDS * given
    if p.task == "binary":  # a rare class gets low probabilities even where its label is right
        flagged &= given <= _LEAST_ODDS * (p.confusion.support / p.confusion.support.sum())[p.truth.astype(np.intp)]
    rows = np.flatnonzero(flagged)
    if not len(rows) or highest.min() == 1 or not _has_skill(p, given) or (by_chance := _share_by_chance(p)) is None:
        return (), None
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
    suspects = tuple(
        Suspect(int(position), p.classes[labels[at]], p.classes[likely[at]], float(highest[rows[at]]))
        for at, position in zip(order, p.positions[rows[order]], strict=True)
    )
    return suspects, float(by_chance[rows[order]].sum())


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


def _share_by_chance(p: Predictions) -> Floats | None:
    """For each row, the chance that an error on it is the model's own; None where no label is shown to be wrong.

    Platt scaling says how errors thin out as the model grows surer, however overconfident it is. Wrong labels put a
    floor under the error rate, which a likelihood ratio test looks for.
    """
    assert p.score is not None
    top = np.maximum(p.score, 1 - p.score) if p.score.ndim == 1 else p.score.max(axis=1)
    if len(distinct := np.unique(top)) < _FEWEST_VALUES:
        return None
    wrong = probability_of(p, p.truth) < top
    sureness = logit(top.clip(1e-6, (1 + distinct[distinct < 1].max()) / 2).clip(max=1 - 1e-15))
    sureness = (sureness - sureness.mean()) / sureness.std()
    side = p.score > 0.5 if p.score.ndim == 1 else np.zeros(len(p), dtype=bool)  # each of two classes has its own scale
    sample = slice(None, None, max(1, len(p) // _MOST_ROWS))

    def own_errors(fit: Floats, rows: slice) -> Floats:
        return np.asarray(expit(fit[0] + fit[1] * side[rows] - (fit[2] + fit[3] * side[rows]) * sureness[rows]))

    def loss(fit: Floats) -> float:
        rate = (fit[4] + (1 - fit[4]) * own_errors(fit, sample)).clip(1e-12, 1 - 1e-12)
        return -float(np.log(np.where(wrong[sample], rate, 1 - rate)).sum())

    plain, noisy = (
        minimize(loss, [-2, 0, slope, 0, most / 10], method="L-BFGS-B", bounds=[*[(-60, 60)] * 4, (0, most)])
        for slope, most in ((1, 0), (3, 0.4))
    )
    if noisy.x[4] < _LEAST_NOISE or plain.fun - noisy.fun < _EVIDENCE:
        return None
    own = (1 - noisy.x[4]) * own_errors(noisy.x, slice(None))
    return np.asarray(own / (own + noisy.x[4]))
