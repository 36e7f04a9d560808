"""Labels and numeric targets that are likely wrong, judged by a model that never saw them."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc, expit, ndtr, ndtri

from baho.data.vectors import Floats
from baho.metrics.predictions import Predictions
from baho.report.inspection import Suspect

_MOST_SUSPECTS = 500  # more than anyone checks by hand

# Wrong labels.
_LEAST_ODDS = 2.0  # of another class against the label
_LEAST_SKILL, _FEWEST_VALUES, _MOST_ERRORS = 0.05, 12, 0.35  # of a model that is strong enough to judge labels
_SUREST = (0.15, 0.3, 0.5, 0.75)  # the shares of the rows on which the errors are counted
_SLACK, _USUAL_FLOOR, _CHANCE = 1.3, 0.008, 0.002  # real classes are not normal, and no model is perfect

# Wrong numbers.
_FACTORS = (10.0, 100.0, 1000.0, 0.1, 0.01, 0.001, -1.0)  # a slipped decimal point, another unit, or a lost sign
_PRIOR = 0.001  # of each kind of slip, for a row
_FAR, _SURE = 6.0, 0.7  # robust standard deviations; a probability
_MOST_SHARE = 0.1  # of the rows: where more lie so far off, the fault is the model's
_DEGREES, _PEAK = 4, 0.375  # of the t distribution that honest errors are taken to follow, and its density at 0
_FEWEST_ROWS, _BINS = 50, 6  # a spread is measured on at least so many rows with like predictions


def find_suspects(p: Predictions) -> tuple[tuple[Suspect, ...], float | None]:
    """The likeliest first, and how many of them would be expected if every label were right.

    There are none unless the model errs on its surest rows more often than any hard rows explain.
    """
    if p.task == "regression":
        return _wrong_numbers(p)
    if p.score is None or not p.is_probability:
        return (), None
    given = probability_of(p, p.truth)
    highest = np.maximum(p.score, 1 - p.score) if p.score.ndim == 1 else p.score.max(axis=1)
    flagged = highest >= _LEAST_ODDS * given
    if p.task == "binary":  # a rare class gets low probabilities even where its label is right
        flagged &= given <= _LEAST_ODDS * (p.confusion.support / p.confusion.support.sum())[p.truth.astype(np.intp)]
    rows = np.flatnonzero(flagged)
    if not len(rows) or highest.min() == 1 or not _has_skill(p, given):
        return (), None
    if (by_chance := _share_by_chance(p, highest)) is None:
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
    ranks = np.lexsort((mixed_up[shortlist], -highest[rows[shortlist]], plausibility[shortlist]))
    order = shortlist[ranks[:_MOST_SUSPECTS]]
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


def _share_by_chance(p: Predictions, top: Floats) -> Floats | None:
    """For each row, the chance that an error on it is the model's own; None where no label is shown to be wrong.

    Where classes merely overlap, errors die out on the rows that a model is surest of. Wrong labels put a floor under
    them. Only the order of the probabilities counts, so overconfidence changes nothing.
    """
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


def _wrong_numbers(p: Predictions) -> tuple[tuple[Suspect, ...], float | None]:
    """The likeliest first, each with the value that was probably meant; and how many would be listed by chance."""
    truth, (low, high) = p.truth, np.quantile(p.truth, [0.05, 0.95])
    if len(p) < _FEWEST_ROWS or low == high:
        return (), None
    fits = [_ErrorDistribution(p.pred, truth, logged) for logged in ([False, True] if low > 0 else [False])]
    errors = max(fits, key=lambda fit: np.log(fit.density(truth).clip(1e-300)).clip(-20 - np.log(high - low)).mean())
    # A wild prediction says nothing against its row, and nor does a value that many rows have.
    is_plain = (p.pred < high + 2 * (high - low)) & (p.pred > low - 2 * (high - low))
    is_rare = pd.Series(truth).map(pd.Series(truth).value_counts()).to_numpy() <= max(2, 0.01 * len(p))
    rows = np.flatnonzero((np.abs(errors.standard(truth)) > _FAR) & is_plain & is_rare & (truth != 0))
    if not 0 < len(rows) <= _MOST_SHARE * len(p):
        return (), None
    slips = np.array([errors.density(truth / factor)[rows] / abs(factor) for factor in _FACTORS])
    anything = 1 / (10 * np.abs(truth[rows]) + high - low)  # any other slip, about evenly over the orders of magnitude
    odds = _PRIOR * (slips.sum(axis=0) + anything)
    chances = odds / (odds + errors.density(truth)[rows])
    meant = np.where(slips.max(axis=0) > anything, truth[rows] / np.take(_FACTORS, slips.argmax(axis=0)), p.pred[rows])
    order = [at for at in np.argsort(-chances, kind="stable")[:_MOST_SUSPECTS] if chances[at] >= _SURE]
    suspects = tuple(
        Suspect(int(p.positions[rows[at]]), float(truth[rows[at]]), float(f"{meant[at]:.10g}"), float(chances[at]))
        for at in order
    )
    return suspects, float((1 - chances[order]).sum()) if order else None


class _ErrorDistribution:
    """The centre and the spread of the truth among rows with like predictions, as it is or in logarithms."""

    def __init__(self, pred: Floats, truth: Floats, logged: bool) -> None:
        self._logged, self._least = logged, np.quantile(truth, 0.05) / 2
        guess = np.log(pred.clip(self._least)) if logged else pred
        count = min(_BINS, len(pred) // _FEWEST_ROWS)
        bins = pd.Series(pred).rank(method="first").to_numpy() * count // (len(pred) + 1)
        scaled = self._scaled(truth)
        self._centre = guess + pd.Series(scaled - guess).groupby(bins).transform("median").to_numpy()
        sizes = pd.Series(np.abs(scaled - self._centre))
        spread = sizes.groupby(bins).transform("quantile", 0.8).to_numpy() / 1.28  # as a normal's standard deviation
        least = max(sizes.quantile(0.8) / 3, 0.02 * np.ptp(np.quantile(scaled, [0.05, 0.95])))
        self._spread = np.maximum(spread, least)

    def standard(self, values: Floats) -> Floats:
        return np.asarray((self._scaled(values) - self._centre) / self._spread)

    def density(self, values: Floats) -> Floats:
        squares = self.standard(values).clip(-1e30, 1e30) ** 2
        shape = _PEAK * (1 + squares / _DEGREES) ** (-(_DEGREES + 1) / 2) / self._spread
        return np.asarray(shape * (values > 0) / np.abs(values).clip(1e-300) if self._logged else shape)

    def _scaled(self, values: Floats) -> Floats:
        return np.log(values.clip(self._least * 1e-9)) if self._logged else values
