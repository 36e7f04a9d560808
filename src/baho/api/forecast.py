"""Extend a learning curve that was measured anywhere."""

import numpy as np
from numpy.typing import ArrayLike

from baho.advice.forecasting.extrapolation import FEWEST_SIZES, USUAL_GROWTHS, extend
from baho.data.vectors import Codes, Floats, as_array, as_numbers, check_pairing, name_row
from baho.errors import InputError, suggest
from baho.metrics.registry import METRICS, Metric, own_metric
from baho.report.builder import ReportBuilder, provenance
from baho.report.conclusions import ForecastPoint, LearningPoint
from baho.report.estimates import Estimate, Scores
from baho.report.report import Report
from baho.report.source import Origin

_MOST_ROWS = 10**15
_ROUNDING = 1e-9  # a mean of perfect scores may pass the bound by this much


def forecast(
    rows: ArrayLike, validation: ArrayLike, train: ArrayLike | None = None, *, at: ArrayLike, metric: str
) -> tuple[ForecastPoint, ...]:
    """Extends a learning curve that was measured anywhere.

    Parameters
    ----------
    rows, validation : values
        The training rows and the validation score of each measured point, in any order. Scores are in the metric's
        own units, never negated, and those at the same size are averaged.
    train : values, optional
        The training scores, which sharpen the forecast.
    at : values
        The numbers of training rows to forecast the score at.
    metric : str
        What the scores measure.

    Returns
    -------
    tuple of ForecastPoint
        For each of `at`, the `rows` and the `score` with its 95% interval.

    Examples
    --------
    >>> (point,) = baho.forecast([100, 200, 400, 800], [0.70, 0.76, 0.80, 0.82], at=[3200], metric="accuracy")
    >>> point.score.value > 0.82
    True
    """
    chosen = _metric(metric)
    curve = _curve(rows, validation, train, chosen)
    extrapolation = extend(curve, chosen)
    return tuple(extrapolation.at(size) for size in _horizons(at, curve))


def forecast_report(
    rows: ArrayLike,
    validation: ArrayLike,
    train: ArrayLike | None = None,
    *,
    at: ArrayLike = (),
    metric: str,
    goal: float | None = None,
    origin: Origin | None = None,
) -> Report:
    """`forecast` as a report, with the rows that the score `goal` needs. `at` defaults to 2, 4 and 10 × the rows."""
    chosen = _metric(metric)
    curve = _curve(rows, validation, train, chosen)
    last = curve[-1]
    sizes = _horizons(at, curve) if np.size(at) else [growth * last.rows for growth in USUAL_GROWTHS]
    extrapolation = extend(curve, chosen)
    return ReportBuilder(
        verb="forecast",
        task=chosen.tasks[0],
        metric=chosen.name,
        higher_is_better=chosen.higher_is_better,
        rows=last.rows,
        scores=Scores(
            validation=last.validation,
            baseline=Estimate(reason="a learning curve does not tell what a constant guess scores"),
            train=None if train is None else last.train,
        ),
        learning_curve=curve,
        forecast=tuple(extrapolation.at(size) for size in sizes),
        goal=None if goal is None else extrapolation.goal(_scores([goal], "goal", chosen)[0]),
        run=provenance(seed=0),
    ).build(origin)


def _metric(name: object) -> Metric:
    if isinstance(name, str) and (metric := own_metric(name)):
        return metric
    raise InputError(f'A forecast needs a metric whose range baho knows, not "{name}". {suggest(str(name), METRICS)}')


def _curve(
    rows: ArrayLike, validation: ArrayLike, train: ArrayLike | None, metric: Metric
) -> tuple[LearningPoint, ...]:
    check_pairing({"rows": rows, "validation": validation, "train": train})
    sizes, size_of_point, counts = np.unique(_sizes(rows, "rows"), return_inverse=True, return_counts=True)
    if len(sizes) < FEWEST_SIZES:
        raise InputError(
            f"A forecast needs scores at {FEWEST_SIZES} or more different sizes, but rows has {len(sizes)}. "
            "Measure the model on a half, a quarter and an eighth of the rows too."
        )

    def means(scores: ArrayLike | None, name: str) -> list[Estimate]:
        if scores is None:
            return [Estimate(reason="no training scores were given")] * len(sizes)
        totals = np.bincount(size_of_point, _scores(scores, name, metric))
        return [Estimate(mean, method="as given") for mean in (totals / counts).tolist()]

    return tuple(map(LearningPoint, sizes.tolist(), means(train, "train"), means(validation, "validation")))


def _horizons(at: ArrayLike, curve: tuple[LearningPoint, ...]) -> list[int]:
    sizes: list[int] = _sizes(np.atleast_1d(as_array(at, "at")), "at").tolist()
    if not sizes:
        raise InputError("at is empty. Give the numbers of training rows to forecast the score at.")
    if min(sizes) < curve[-1].rows:
        raise InputError(
            f"at asks for {min(sizes):,} rows, but the curve is already measured up to {curve[-1].rows:,}. "
            "Give a larger number of training rows (a count, not a factor)."
        )
    return sizes


def _sizes(values: ArrayLike, name: str) -> Codes:
    sizes = as_numbers(values, name)
    whole = np.round(sizes)
    if (wrong := (whole < 1) | (whole > _MOST_ROWS) | (np.abs(sizes - whole) > 1e-6)).any():
        raise InputError(
            f"{name} must hold counts of training rows, whole numbers from 1 to {_MOST_ROWS:.0e}, but has "
            f"{sizes[wrong][0]:.10g}. Round it, or if it is a share of the rows, multiply it by their number."
        )
    return whole.astype(np.int64)


def _scores(values: ArrayLike, name: str, metric: Metric) -> Floats:
    scores = as_numbers(values, name)
    if (wrong := (scores < metric.low - _ROUNDING) | (scores > metric.high + _ROUNDING)).any():
        row = int(wrong.argmax())
        where = "" if len(scores) == 1 else f" in {name_row(row)}"
        if scores[row] < 0 and not metric.higher_is_better:
            way_out = "If these are scikit-learn's negated scores, change their sign."
        elif metric.high == 1 < scores[row] <= 100:
            way_out = "If these are percentages, divide them by 100; otherwise name the right metric."
        else:
            way_out = "Correct it, or name the right metric."
        span = f"{metric.name} runs from {metric.low:g} to {metric.high:g}"
        raise InputError(f"{name} is {scores[row]:g}{where}, but {span}. {way_out}")
    return scores.clip(metric.low, metric.high)
