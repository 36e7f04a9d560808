"""What the best constant guess gets."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from baho.data.vectors import Floats
from baho.metrics.metric import Metric
from baho.metrics.of_labels import LabelMetric, Margins
from baho.metrics.of_losses import MEDIAN_AE, RMSLE, MeanLoss, log_truths, quantiles, relative_errors, truths
from baho.metrics.predictions import Predictions, Scored
from baho.report.estimates import Estimate

S = TypeVar("S", bound=Scored)
_MOST_TRIED = 5  # of the commonest classes, as the constant label
_SAMPLE = 20_000  # rows, which must be in memory to find the best constant for the median error


def constant_guess(p: S, metric: Metric) -> S:
    """The same rows with the one prediction that is best for the metric. Its scores are the classes' shares."""
    pred, shares = p.remember((metric, "constant"), lambda: _best_constant(p, metric))
    return p.remember(("guess", pred), lambda: p.with_constant(pred, shares))


def baseline_estimate(p: Scored, metric: Metric) -> Estimate:
    """The metric of the best constant guess. Where that is the same on any rows, the interval is that one point."""
    p = metric.counted(p)
    if (chance := metric.chance) is not None and p.truth_varies:
        return Estimate(chance, chance, chance, "exact")
    if p.task == "regression" or p.groups is not None or not metric.is_own:
        return metric.estimate(constant_guess(p, metric))
    return metric.estimate(_one_row_a_class(p).with_constant(*_best_constant(p, metric)))


def _one_row_a_class(p: Scored) -> Predictions:
    """All that matters of the truth when every row gets the same guess."""
    codes = np.flatnonzero(p.confusion.support)
    copies = p.confusion.effective_rows[codes]
    truth = Predictions(p.task, codes, codes, classes=p.classes or tuple(range(p.class_count)))
    return replace(truth, weights=p.confusion.support[codes] / copies, copies=copies)


def _best_constant(p: Scored, metric: Metric) -> tuple[float, Floats | None]:
    if p.task == "regression":
        return _best_number(p, metric), None
    support = metric.counted(p).confusion.support
    shares = support / support.sum()
    codes = np.argsort(-support, kind="stable")[:_MOST_TRIED]
    if isinstance(metric, LabelMetric):
        chosen = np.arange(len(support))[:, None] == codes
        true = np.broadcast_to(shares[:, None], chosen.shape)
        values = metric.kernel(Margins(true * chosen, true, chosen.astype(float)))
    elif metric.needs == "labels":
        values = np.array([metric.value(p.with_constant(code, shares)) for code in codes])
    else:
        return int(codes[0]), shares
    return int(codes[_best(values, metric)]), shares


def _best_number(p: Scored, metric: Metric) -> float:
    if isinstance(metric, MeanLoss) and metric.quantile is not None:
        importance = _inverse_size if metric.loss is relative_errors else np.ones_like
        return float(quantiles(p, [metric.quantile], importance)[0])
    if metric.ideal is not None:
        return float(quantiles(p, [metric.ideal])[0])
    if metric is RMSLE:
        return float(np.expm1(p.mean(log_truths).value))
    if metric is MEDIAN_AE:
        return _middle_of_shortest_half(p.sample(_SAMPLE))
    mean = p.mean(truths).value
    if metric.is_own:
        return mean
    p = p.sample(len(p))
    tried = [mean, sum(p.truth_range) / 2, *np.quantile(p.truth, np.linspace(0.05, 0.95, 19))]
    return float(tried[_best(np.array([metric.value(p.with_constant(guess, None)) for guess in tried]), metric)])


def _middle_of_shortest_half(p: Predictions) -> float:
    """The constant that is nearest to half of the rows."""
    order = np.argsort(p.truth)
    truth, below = p.truth[order], np.append(0, np.cumsum(p.mass[order]))
    ends = np.searchsorted(below[1:], below[:-1] + below[-1] / 2, side="right")
    starts = np.flatnonzero(ends < len(truth))
    lows, highs = truth[starts], truth[ends[starts]]
    return float((lows + highs)[np.argmin(highs - lows)] / 2) if len(starts) else float(truth[0])


def _best(values: Floats, metric: Metric) -> int:
    return int(np.argmax(np.nan_to_num(metric.sign * values, nan=-np.inf).round(12)))


def _inverse_size(truth: Floats) -> Floats:
    return 1 / np.maximum(np.abs(truth), 1e-60)
