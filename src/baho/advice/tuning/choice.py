"""What a tried grid shows: the best candidate, the simplest that is no worse, and the curves through the best."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import isfinite, isnan

import numpy as np
from msgspec.structs import replace as amend

from baho.advice.tuning.grid_search import GridSearch, Point, best_point
from baho.advice.tuning.grids import Axis
from baho.data.vectors import Floats
from baho.errors import InputError
from baho.metrics.registry import METRICS, Metric, standard_error
from baho.report.builder import ReportBuilder
from baho.report.conclusions import CandidateScore, Selection, SettingPoint, ValidationCurve
from baho.report.estimates import Estimate
from baho.resampling import scoring
from baho.resampling.batch import OUT_OF_TIME
from baho.resampling.result import ResampleResult
from baho.resampling.scoring import optimism

Results = Mapping[Point, ResampleResult]


def choose(results: Results, metric: Metric) -> Point:
    """The best candidate. One that failed, or has no score, never wins."""
    if (best := best_point(results, metric)) is not None:
        return best
    for result in results.values():
        if not result.failure:
            why = scoring.validation_estimate(result, metric).reason
            raise InputError(f"No candidate can be judged by {metric.name}: {why}. Choose another metric.")
    failure = next(iter(results.values())).failure
    raise InputError(f"No candidate could be fitted. The first failure: {failure}. Check the model and the grid.")


def describe(search: GridSearch, results: Results, best: Point, metric: Metric) -> Selection:
    scores = {point: scoring.score(result, metric) for point, result in results.items()}
    winner = scoring.predictions_for(results[best], metric)[0]
    error = standard_error(metric.influence(winner), winner.groups)[0]
    near = {point: result for point, result in results.items() if abs(scores[point] - scores[best]) <= error}
    return Selection(
        best=_plain_settings(search, best),
        simplest=_plain_settings(search, _simplest(search, near, best, results[best], metric)),
        candidates=tuple(
            CandidateScore(
                _plain_settings(search, point), _training(result, metric), _number(scores[point]), result.failure
            )
            for point, result in results.items()
        ),
        curves=tuple(_curves(search, results, best, metric)),
        optimism=optimism(list(results.values()), metric, search.resampling.run.seed),
        code=search.code(search.settings(best)),
    )


def correct_scores(report: ReportBuilder, winner: ResampleResult, optimism: float, headline: Metric) -> None:
    """Takes the selection bias off the winner's scores. Other metrics move as far as they vary with the headline."""

    def influence(metric: Metric) -> Floats:
        return metric.influence(scoring.predictions_for(winner, metric)[0])

    luck = influence(headline)
    if not (optimism and luck @ luck):
        return
    inflation = headline.sign * optimism * luck / (luck @ luck)
    known = METRICS | {headline.name: headline}
    report.metrics = {
        name: _less(each, float(influence(known[name]) @ inflation), known[name])
        for name, each in report.metrics.items()
    }
    report.scores = amend(report.scores, validation=report.metrics[headline.name])


def _less(estimate: Estimate, amount: float, metric: Metric) -> Estimate:
    sides = {side: value for side in ("value", "low", "high") if (value := getattr(estimate, side)) is not None}
    moved = {side: min(max(value - amount, metric.low), metric.high) for side, value in sides.items()}
    method = f"{estimate.method}, corrected for being picked".lstrip(", ")
    return amend(estimate, **moved, method=method) if moved else estimate


def remarks(search: GridSearch, results: Results, best: Point) -> Iterator[str]:
    """Notes on failed candidates, on a winner that did not converge, and on one at the edge of the grid."""
    if failed := [point for point, result in results.items() if result.failure not in (None, OUT_OF_TIME)]:
        first = ", ".join(f"{name}={value}" for name, value in _plain_settings(search, failed[0]).items())
        yield f"{len(failed)} of {len(results)} candidates failed, such as {first}: {results[failed[0]].failure}."
    if not results[best].converged:
        yield "The chosen model stopped before it converged. More iterations (max_iter) may change the choice."
    for number, axis in enumerate(search.axes):
        tried, value = sorted({point[number] for point in results}), axis.values[best[number]]
        at_natural_end = value in (None, 0) or (value == 1 and axis.name not in ("C", "alpha", "gamma", "lambda"))
        if axis.ordered and len(tried) > 2 and best[number] in (tried[0], tried[-1]) and not at_natural_end:
            yield f"The best {axis.name} lies on the edge of the grid, so a value beyond it may be better."


def _simplest(search: GridSearch, near: Results, best: Point, winner: ResampleResult, metric: Metric) -> Point:
    """The first candidate near the best that a paired test cannot tell from it."""
    unordered = [number for number, axis in enumerate(search.axes) if not axis.ordered]
    for point, result in near.items():
        if point < best and all(point[number] == best[number] for number in unordered):
            gain = scoring.gain_between(result, winner, metric)
            if gain.value <= gain.margin:
                return point
    return best


def _curves(search: GridSearch, results: Results, best: Point, metric: Metric) -> Iterator[ValidationCurve]:
    for number, axis in enumerate(search.axes):
        line = [
            point
            for point, result in results.items()
            if not result.failure and (*point[:number], best[number], *point[number + 1 :]) == best
        ]
        if len(line) > 1:
            line = line if axis.ordered else _by_flexibility(axis, line, results, metric)
            points = tuple(
                SettingPoint(
                    _label(axis.values[point[number]]),
                    scoring.training_estimate(results[point], metric),
                    scoring.validation_estimate(results[point], metric),
                )
                for point in line
            )
            yield ValidationCurve(axis.name, points, current=line.index(best), best=line.index(best))


def _by_flexibility(axis: Axis, line: list[Point], results: Results, metric: Metric) -> list[Point]:
    """For a setting of unknown effect, the more flexible model is the one that fits its training rows better."""
    fit = {point: metric.sign * (_training(results[point], metric) or 0.0) for point in line}
    if all(isinstance(value, int | float | None) for value in axis.values):
        return line if fit[line[0]] <= fit[line[-1]] else line[::-1]
    return sorted(line, key=fit.__getitem__)


def _training(result: ResampleResult, metric: Metric) -> float | None:
    # From a copy, so that every candidate does not keep its own training rows.
    return None if result.failure else _number(float(np.mean([metric.value(p) for p in replace(result).training])))


def _number(value: float) -> float | None:
    return None if isnan(value) else value


def _plain_settings(search: GridSearch, point: Point) -> dict[str, object]:
    return {name: _plain(value) for name, value in search.settings(point).items()}


def _plain(value: object) -> object:
    """A setting's value in the form that JSON would give back."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or type(value) in (bool, int, str) or (type(value) is float and isfinite(value)):
        return value
    return _label(value)


def _label(value: object) -> str:
    return f"{value:.7g}" if isinstance(value, float) else getattr(value, "__name__", None) or str(value)
