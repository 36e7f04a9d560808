"""The parts of a report on predictions that were made elsewhere."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from baho.checks.catalogue import built_in
from baho.checks.check import PredictionContext
from baho.checks.runner import run_checks
from baho.checks.segments.weak_segment import check_segments
from baho.comparison.runs import row_scores
from baho.data.labels import find_strays, is_positive_guessed, quoted, stray_note
from baho.errors import InputError
from baho.evaluation.performance import performance_part
from baho.evaluation.threshold_rule import ThresholdRule
from baho.inspection.segments import Piece, score_segments
from baho.metrics.predictions import Predictions, Scored
from baho.metrics.registry import Headline, MetricLike, baseline_estimates, choose_metric, estimate_all
from baho.report.estimates import Estimate, Label, Scores
from baho.report.inspection import Segment
from baho.report.parts import CheckPart, PerformancePart, RunPart, ScorePart
from baho.report.provenance import describe_run
from baho.report.source import Source

S = TypeVar("S", bound=Scored)


class Assessment(RunPart, ScorePart, CheckPart, PerformancePart):
    """All that one set of predictions shows by itself."""

    segments: tuple[Segment, ...]


def with_strays(p: S) -> S:
    strays = find_strays(p.confusion.rows.sum(axis=1)) if p.task == "multiclass" else ()
    return p.changed(lambda piece: replace(piece, strays=strays)) if strays else p


def choose_headline(
    p: S, metric: MetricLike, costs: tuple[float, float] | None = None
) -> tuple[S | Predictions, Headline]:
    """The headline metric, and the predictions as it needs them: a user's scorer needs them in memory."""
    p = with_strays(p)
    headline = choose_metric(
        metric, p.task, () if p.task == "regression" else p.without_strays().confusion.support, costs
    )
    if not headline.metric.is_own:
        rows = p.sample(len(p))
        if fault := headline.metric.estimate(rows).reason:
            raise InputError(
                f'The metric "{headline.metric.name}" cannot score these predictions: {fault.rstrip(".")}.'
            )
        return rows, headline
    return p, headline


def assess(
    p: Scored,
    headline: Headline,
    *,
    notes: tuple[str, ...],
    target: object,
    seed: int,
    positive: Label | None,
    rule: ThresholdRule | None = None,
    ignore: Collection[str] = (),
    pieces: Iterable[Piece] = (),
) -> Assessment:
    metric = headline.metric
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}, but must be a whole number, 0 or more.")
    if rule is not None and not (p.task == "binary" and p.has_score):
        raise InputError("Floors and costs choose a threshold, which needs two classes and their scores. Pass proba.")
    metrics, baselines = estimate_all(p, metric), baseline_estimates(p, metric)
    segments = score_segments(pieces, p, metric)
    checked = run_checks(built_in("predictions"), PredictionContext(p, metric), ignore)
    checked += check_segments(segments, metrics[metric.name], metric, ignore)
    return Assessment(
        task=p.task,
        metric=metric.name,
        metric_reason=headline.reason,
        higher_is_better=metric.higher_is_better,
        rows=len(p),
        target=str(target) if isinstance(target, str) and target else None,
        classes=p.classes,
        class_shares=()
        if p.task == "regression"
        else tuple((p.confusion.support / p.confusion.support.sum()).tolist()),
        positive=p.classes[1] if p.task == "binary" else None,
        positive_is_guessed=is_positive_guessed(p.classes, positive),
        partial=False,
        notes=notes + stray_note(p.classes, p.strays) + _backwards(p, metrics.get("roc_auc", Estimate())),
        source=Source(),
        split=None,
        run=describe_run(seed),
        model=None,
        scores=Scores(metrics[metric.name], baselines[metric.name]),
        metrics=metrics,
        train_metrics={},
        test_metrics={},
        baseline_metrics=baselines,
        row_scores={"validation": row_scores([p], metric)},
        segments=segments,
        **checked.part,
        **performance_part(p, headline, rule, seed),
    )


def _backwards(p: Scored, auc: Estimate) -> tuple[str, ...]:
    if auc.high is None or auc.high >= 0.5:
        return ()
    if p.task == "multiclass":
        return ("The scores rank worse than chance. Check the order of proba's columns, and name it with classes.",)
    negative, positive = map(quoted, p.classes)
    return (f"The scores rank backwards for {positive}. If they are for {negative}, make that the positive class.",)
