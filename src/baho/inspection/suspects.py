"""Labels that are likely wrong, judged by probabilities from a model that never saw them."""

import numpy as np
from scipy.special import bdtrc, expit, ndtr, ndtri

from baho.data.vectors import Floats
from baho.inspection.slips import find_slips
from baho.metrics.predictions import Predictions
from baho.report.inspection import Suspect

_MOST_SUSPECTS = 500
_LEAST_ODDS = 2.0  # of another class against the label
_LEAST_SKILL = 0.05
_FEWEST_VALUES, _MOST_ERRORS = 12, 0.35  # of a model that is strong enough to judge labels
_SUREST = (0.15, 0.3, 0.5, 0.75)  # the shares of the rows on which the errors are counted
_SLACK, _USUAL_FLOOR, _CHANCE = 1.3, 0.008, 0.002  # real classes are not normal, and no model is perfect


def find_suspects(p: Predictions) -> tuple[tuple[Suspect, ...], float | None]:
    """The likeliest first, and how many of them would be expected if every label were right.

    There are none unless the model errs on its surest rows more often than any hard rows explain.
    """
    if p.task == "regression":
        return find_slips(p)
    if p.score is None or not p.is_probability:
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

    Where classes merely overlap, errors die out on the rows that a model is surest of. Wrong labels put a floor under
    them. Only the order of the probabilities counts, so overconfidence changes nothing.
    """
    assert p.score is not None
    top = np.maximum(p.score, 1 - p.score) if p.score.ndim == 1 else p.score.max(axis=1)
    wrong = probability_of(p, p.truth) < top
    _, level, counts = np.unique(-top, return_inverse=True, return_counts=True)
    if len(counts) < _FEWEST_VALUES or not 0 < wrong.mean() <= _MOST_ERRORS:
        return None
    shares = (counts.cumsum() - counts / 2) / len(p)  # of the rows that it is surer of, at each level
    surer, overlap = shares[level], _errors_of_overlap(shares, float(wrong.mean()))[level]
    floors = [
        wrong[rows].mean() - overlap[rows].mean()
        for rows in (surer <= share for share in _SUREST)
        if wrong[rows].any()
        and bdtrc(wrong[rows].sum() - 1, rows.sum(), min(_SLACK * overlap[rows].mean() + _USUAL_FLOOR, 1)) < _CHANCE
    ]
    floors = floors or _floor_among_classes(p)
    if not floors:
        return None
    own = _errors_of_overlap(shares, max(float(wrong.mean() - floors[0]), 1e-6))[level]
    return np.asarray(own / (own + floors[0]))


def _floor_among_classes(p: Predictions) -> list[float]:
    """A model's own errors go to its runners-up. Wrong labels fall as often on the classes that it ranks last."""
    if p.score is None or p.score.ndim == 1 or (third := p.class_count // 3) < 2:
        return []
    below = (p.score < probability_of(p, p.truth)[:, None]).sum(axis=1)
    last, middle = (np.count_nonzero((below >= start) & (below < start + third)) for start in (0, third))
    floor = last / len(p) * (p.class_count - 1) / third
    is_flat = last >= max(0.35 * middle, _FEWEST_VALUES) and (p.score > 0).all(axis=1).mean() > 0.5
    return [floor] if is_flat and floor > 2 * _USUAL_FLOOR else []


def _errors_of_overlap(surer: Floats, error_rate: float) -> Floats:
    """Each row's chance of an error, were the classes two normal distributions that overlap by the error rate."""
    centre, margins = -ndtri(error_rate), np.linspace(12, 0, 1_000)
    margin = np.interp(surer, ndtr(centre - margins) + ndtr(-centre - margins), margins)
    return np.asarray(expit(-2 * centre * margin))
