"""Extend a learning curve to more rows, in any metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np

from baho.advice.forecasting import curve_model as model
from baho.data.vectors import Floats
from baho.metrics.intervals import Z
from baho.metrics.metric import Metric
from baho.report.conclusions import ForecastPoint, Goal, LearningPoint
from baho.report.estimates import Estimate
from baho.report.numbers import places, places_short_of, point

FEWEST_SIZES = 3
USUAL_GROWTHS = (2, 4, 10)
_METHOD = "fading trend"
_TOO_SHORT = f"a forecast needs scores at {FEWEST_SIZES} or more sizes"
_AHEAD = np.concatenate([np.linspace(0, 10, 101), np.geomspace(10.5, 64, 20)])  # doublings
_CHECKED_GROWTH = 64  # as far as the intervals were calibrated
_MOST_POINTS = 40  # a denser curve is averaged, since the cost grows with the cube of its points
_SHRINKAGE, _USUAL_DOUBLINGS = 0.4, 2.7  # chosen on real tables whose signal was weakened
_LATE_FALL = 0.08  # in log loss a doubling; chosen on the same tables
_LEVEL_SHARE = 0.85  # of the score's own interval, which errs on the wide side where the signal is strong
_MOST_SHIFT = 30  # in log loss; it keeps the widest interval finite
_ERRATIC_NOISE = 0.06  # of the loss: with more scatter, a forecast is little better than the last value
_NEGLIGIBLE = 0.005  # of a bounded metric's range: less scatter is no cause for a warning
_GOAL_GROWTH = 1000  # a goal that needs more than this many times the rows is out of reach


@dataclass(frozen=True)
class Band:
    """A forecast and the two ends of its interval, as losses, at each of `_AHEAD`."""

    best: Floats
    likely: Floats
    worst: Floats


@dataclass(frozen=True)
class Extrapolation:
    """A learning curve past its last size. A loss is the distance from a score to `perfect`."""

    metric: Metric
    perfect: float
    rows: Floats
    scores: Floats
    band: Band | None = None  # None where the curve is too short
    path: model.Projection | None = None
    offset: float = 0.0
    warning: str | None = None
    weakness: float = 0.0  # from 0 to 1, where the model is no better than a constant guess

    def at(self, rows: int) -> ForecastPoint:
        """The score with that many training rows, which are no fewer than were measured."""
        if self.band is None:
            return ForecastPoint(int(rows), Estimate(reason=_TOO_SHORT))
        low, value, high = sorted(self._score(loss) for loss in self._read(self.band, rows))
        return ForecastPoint(int(rows), Estimate(value, low, high, _METHOD, warning=self._warning(rows)))

    def gain(self, from_rows: int, to_rows: int) -> Estimate:
        """What the added rows bring; positive is better. An error in the curve's level cancels."""
        if self.band is None or self.path is None:
            return Estimate(reason=_TOO_SHORT)
        sizes = sorted([from_rows, to_rows])
        before, after = (self._read(self.band, rows)[1] for rows in sizes)
        ahead = np.log2(np.array(sizes) / self.rows[-1])
        parts = ("ahead", "fall", "rise", "standard_error")
        stretch = self.path._replace(
            **{part: np.diff(np.interp(ahead, _AHEAD, getattr(self.path, part).ravel())) for part in parts}
        )
        margins = (model.change_margin(stretch, side) for side in (model.BETTER, model.WORSE))
        shifts = np.append(*_widened(stretch, self.weakness, *margins))
        ends = ((after + self.offset) * np.exp(shifts.clip(max=_MOST_SHIFT)) - self.offset).clip(0)
        sign = 1 if to_rows >= from_rows else -1
        low, value, high = sorted(float(sign * (before - loss)) for loss in (after, *ends))
        return Estimate(value, low, high, _METHOD, warning=self._warning(max(from_rows, to_rows)))

    def goal(self, score: float) -> Goal:
        """The sizes at which the forecast, and each end of its interval, first reach a score."""
        score = float(score)
        if self.band is None:
            return Goal(score, None, None, None, f"The rows that {score:g} needs are unknown: {_TOO_SHORT}.")
        wanted = self.metric.sign * (self.perfect - score)
        fewest, rows, most = (
            self._rows_for(wanted, losses) for losses in (self.band.best, self.band.likely, self.band.worst)
        )
        met_from_here = np.logical_and.accumulate(self.metric.sign * self.scores[::-1] >= self.metric.sign * score)
        if met := bool(met_from_here.any() and rows == self.rows[-1]):
            fewest = rows = int(self.rows[::-1][met_from_here][-1])
        farthest = self.at(_GOAL_GROWTH * int(self.rows[-1]))
        message = _describe_goal(score, (fewest, rows, most), met, farthest)
        return Goal(score, rows, fewest, most, f"{message} {self.warning}" if self.warning else message)

    def _read(self, band: Band, rows: int) -> Floats:
        ahead = np.log2(rows / self.rows[-1])
        return np.array([np.interp(ahead, _AHEAD, losses) for losses in (band.best, band.likely, band.worst)])

    def _rows_for(self, wanted: float, losses: Floats) -> int | None:
        if not (reached := losses <= wanted).any():
            return None
        first = int(reached.argmax())
        step = [first, max(first - 1, 0)]
        growth = 2 ** np.interp(wanted, losses[step], _AHEAD[step])
        return int(np.ceil(growth * self.rows[-1])) if growth <= _GOAL_GROWTH else None

    def _score(self, loss: float) -> float:
        return float(np.clip(self.perfect - self.metric.sign * loss, self.metric.low, self.metric.high))

    def _warning(self, rows: int) -> str | None:
        if self.warning or rows <= _CHECKED_GROWTH * self.rows[-1]:
            return self.warning
        return f"Past {_CHECKED_GROWTH} times the rows measured, the interval has not been checked against real curves."


def extend(
    curve: Sequence[LearningPoint], metric: Metric, baseline: float | None = None, *, widened: float = 1.0
) -> Extrapolation:
    """Points are in ascending order of size; those without a validation score are passed over.

    The last point's interval, if it has one, is taken as the uncertainty of the whole curve's level. If it was
    `widened` for refitting, that is undone, since the curve's own noise shows how fits vary.
    `baseline`, a constant guess's score, shows how weak the signal is, and gives a scale to a metric that has no
    known best value.
    """
    points = [point for point in curve if point.validation.value is not None]
    table = [(point.rows, point.validation.value, point.train.value) for point in points]
    rows, scores, train = np.array(table, dtype=np.float64).reshape(-1, 3).T
    if len(np.unique(rows)) < FEWEST_SIZES:
        return Extrapolation(metric, 0.0, rows, scores)

    perfect = _perfect(metric, np.array([*scores, *train, baseline], dtype=np.float64))
    sizes, loss, train_loss = _thin(rows, *np.abs(perfect - np.stack([scores, train])))
    offset = float(model.offset(loss, metric.high - metric.low)[0])
    last = loss[-1] + offset
    better, worse = _level_margins(points[-1].validation, metric, last * widened)
    likelihood = model.likelihoods(sizes, loss[None] + offset, train_loss[None] + offset, (better + worse) / (2 * Z))
    path = model.project(model.to_posterior(likelihood), _AHEAD)

    loss_over_constant = 0.0 if baseline is None else loss[-1] / max(abs(perfect - baseline), 1e-300)
    weakness = min(loss_over_constant, 1) ** 4
    share = 1.0 if baseline is None else _LEVEL_SHARE + (1 - _LEVEL_SHARE) * weakness
    margins = model.margin(path, model.BETTER, share * better), model.margin(path, model.WORSE, share * worse)
    lower, upper = _widened(path, weakness, *margins)
    shifts = (lower, _shrinkage(path, loss_over_constant) * path.fall, upper)
    ratios = np.exp(np.concatenate([path.level - path.fall + shift for shift in shifts]).clip(max=_MOST_SHIFT))
    best, likely, worst = (last * ratios - offset).clip(0)
    worst = worst.clip(likely)
    worst = best + np.maximum.accumulate(worst - best)  # looking farther never narrows the interval
    if not loss.any() and not isfinite(metric.high - metric.low):
        worst = best  # with no error at any size, nothing tells how large one could be
    warning = _caution(path, sizes, last, metric)
    return Extrapolation(metric, perfect, rows, scores, Band(best, likely, worst), path, offset, warning, weakness)


def _widened(path: model.Projection, weakness: float, better: Floats, worse: Floats) -> tuple[Floats, Floats]:
    """The shifts to an interval's ends. Under a weak signal the gain may not come, or a flat curve may yet fall."""
    return -np.hypot(better, _LATE_FALL * weakness * path.ahead), worse + weakness * path.fall


def _shrinkage(path: model.Projection, loss_over_constant: float) -> float:
    """The share by which a forecast gain is shrunk towards no change: more, the less sure it is.

    Where a model does little better than a constant guess, most of its loss is noise, which no rows remove.
    """
    place = np.searchsorted(_AHEAD, _USUAL_DOUBLINGS)
    unsure = _SHRINKAGE * (min(loss_over_constant, 2) * path.standard_error[0, place]) ** 2
    return float(unsure / (unsure + path.fall[0, place] ** 2)) if unsure else 0.0


def _perfect(metric: Metric, seen: Floats) -> float:
    """The metric's best value. A scorer declares none, so it gets one somewhat past the best score seen."""
    if isfinite(bound := metric.high if metric.higher_is_better else metric.low):
        return bound
    seen = metric.sign * seen[~np.isnan(seen)]
    room = seen.max() - np.quantile(seen, 0.1, method="higher") or abs(seen.max()) or 1.0
    perfect = seen.max() + room
    # Scores that never cross 0 from below are taken to be errors, which cannot.
    return float(metric.sign * (min(perfect, 0) if seen.max() <= 0 and seen.min() < 0 else perfect))


def _thin(rows: Floats, *losses: Floats) -> list[Floats]:
    """The curve as it is, or a dense one averaged over quarters of a doubling."""
    steps = np.round(4 * np.log2(rows / rows[-1]))
    if len(rows) <= _MOST_POINTS:
        return [rows, *losses]
    if len(np.unique(steps)) < FEWEST_SIZES:
        steps = np.arange(len(rows)) * FEWEST_SIZES // len(rows)
    _, bins, counts = np.unique(steps, return_inverse=True, return_counts=True)
    return [np.bincount(bins, values) / counts for values in (rows, *losses)]


def _level_margins(score: Estimate, metric: Metric, loss: float) -> tuple[float, float]:
    """How far the score's interval reaches to the better and to the worse side, in log loss."""
    if score.value is None or score.low is None or score.high is None:
        return 0.0, 0.0
    above, below = score.high - score.value, score.value - score.low
    better, worse = (above, below) if metric.higher_is_better else (below, above)
    return float(-np.log(max(1 - better / loss, 0.05))), float(np.log1p(worse / loss))


def _caution(path: model.Projection, rows: Floats, loss: float, metric: Metric) -> str | None:
    whole_range = metric.high - metric.low
    matters = max(_ERRATIC_NOISE, _NEGLIGIBLE * whole_range / loss if isfinite(whole_range) else 0)
    doubled = np.searchsorted(_AHEAD, 1)
    if rows[-1] < 2 * rows[0]:
        return "The sizes span less than one doubling, which is too little to show a trend. Measure smaller sizes too."
    if path.noise.item() > matters:
        return "The curve is too erratic to extend with confidence."
    if path.rise[0, doubled] > max(matters / 3, 2 * path.fall[0, doubled]):
        return "The score gets worse with more rows. The forecast assumes that this stops; look for the cause first."
    return None


def _describe_goal(
    score: float, needed: tuple[int | None, int | None, int | None], met: bool, farthest: ForecastPoint
) -> str:
    """How many rows a goal needs, in words. `needed` holds the fewest, the likely and the most rows."""
    fewest, rows, most = needed
    goal = f"{score:,.10g}"
    if met:
        caveat = "" if most == farthest.rows // _GOAL_GROWTH else " The margin is within the curve's uncertainty."
        return f"The curve already reaches {goal}, from {rows:,} training rows on.{caveat}"
    if fewest is None:
        return (
            f"This model will not reach {goal} by more rows alone: even at {_about(farthest.rows)} rows the "
            "forecast's whole interval falls short. Change the model or its features."
        )
    if rows is None:
        decimals = places_short_of(score, [farthest.score.value], places(farthest.score))
        return (
            f"This model is unlikely to reach {goal} by more rows alone: the forecast levels off near "
            f"{point(farthest.score, decimals)}. Only the most hopeful end of its interval gets there, "
            f"at {_about(fewest)} training rows."
        )
    others = f"between {_about(fewest)} and {_about(most)}" if most else f"at best {_about(fewest)}, and perhaps never"
    return f"Reaching {goal} should take about {_about(rows)} training rows ({others})."


def _about(rows: int) -> str:
    return f"{round(rows, 2 - len(str(rows))):,}"
