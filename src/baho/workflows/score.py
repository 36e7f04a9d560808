"""Judge predictions that were made anywhere."""

from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral
from typing import Any

from msgspec.structs import replace as revised

from baho.checks.runner import check_ignore
from baho.data.kinds import as_features, as_frame, drop_columns, find_column, take_rows
from baho.data.labels import quoted
from baho.data.vectors import Codes, check_pairing
from baho.errors import InputError
from baho.evaluation.inputs import read_predictions
from baho.evaluation.threshold_rule import ThresholdRule, read_rule
from baho.metrics.predictions import Scored
from baho.metrics.registry import Metric, choose_metric
from baho.report.estimates import Estimate, Scores
from baho.report.provenance import describe_run
from baho.report.report import Report
from baho.workflows.assess import assess


def score(
    truth: Any,
    pred: Any = None,
    proba: Any = None,
    *,
    metric: Any = None,
    task: str | None = None,
    positive: Any = None,
    classes: Any = None,
    groups: Any = None,
    weights: Any = None,
    features: Any = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    fp_cost: float | None = None,
    fn_cost: float | None = None,
    ignore: Iterable[str] = (),
    image: Any = None,
    errors: Any = None,
    tags: Any = None,
    seed: int = 0,
) -> Report:
    """Every metric with its 95% interval, beside what a constant guess gets.

    `pred` holds labels or numbers. `proba` holds the positive class's scores, or a column for each class in the
    order of `classes`. Given only `proba`, labels come from 0.5, or from the likeliest class. The threshold is the
    best for a label `metric`, else for F1, unless floors or costs are given. With `features`, the report also says
    where the errors are, and `groups` and `weights` may name columns of it.
    """
    rule, ignore = read_rule(min_recall, min_precision, fp_cost, fn_cost), check_ignore(ignore)
    X, groups, weights = _named_columns(features, groups, weights)
    check_pairing({"truth": truth, "pred": pred, "proba": proba, "features": X})
    p, notes = read_predictions(
        truth, pred, proba, task=task, metric=metric, positive=positive, classes=classes, weights=weights, groups=groups
    )
    _, headline = choose_headline(p, metric, None if X is None else partial(take_rows, X))
    report = report_on(p, headline, metric is not None, rule, notes, getattr(truth, "name", None), ignore, seed)
    if X is None and image is None and errors is None and tags is None:
        return report

    from baho.inspection.review import check_review, review_mistakes

    frame = None if X is None else as_frame(X)
    check_review(frame, image=image, errors=errors, tags=tags)
    found = review_mistakes(p, frame, headline[0], seed=seed, image=image, errors=errors, tags=tags)
    return revised(report, **vars(found) | {"notes": report.notes + found.notes})


def choose_headline(
    p: Scored, metric: Any, features: Callable[[Codes], Any] | None = None
) -> tuple[Scored, tuple[Metric, str]]:
    """The metric with its reason, and the predictions as it needs them: a user's scorer needs them in memory."""
    support = () if p.task == "regression" else p.confusion.support
    headline, reason = choose_metric(metric, p.task, support, features=features)
    if not headline.is_own:
        p = p.sample(len(p))
        if fault := headline.estimate(p).reason:
            raise InputError(f'The metric "{headline.name}" cannot score these predictions: {fault.rstrip(".")}.')
    return p, (headline, reason)


def report_on(
    p: Scored,
    headline: tuple[Metric, str],
    named: bool,
    rule: ThresholdRule | None,
    notes: tuple[str, ...],
    target: object,
    ignore: Iterable[str],
    seed: int,
) -> Report:
    metric, reason = headline
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}, but must be a whole number, 0 or more.")
    if rule is not None and not (p.task == "binary" and p.has_score):
        raise InputError("Floors and costs choose a threshold, which needs two classes and their scores. Pass proba.")
    found = assess(p, metric, rule=rule or ThresholdRule.best_for(metric if named else None), seed=seed, ignore=ignore)
    return Report(
        verb="score",
        task=p.task,
        metric=metric.name,
        metric_reason=reason,
        higher_is_better=metric.higher_is_better,
        rows=len(p),
        target=str(target) if isinstance(target, str) and target else None,
        classes=p.classes,
        positive=p.classes[1] if p.task == "binary" else None,
        scores=Scores(found.metrics[metric.name], found.baseline_metrics[metric.name]),
        notes=notes + _backwards(p, found.metrics.get("roc_auc", Estimate())),
        run=describe_run(seed),
        **vars(found),
    )


def _backwards(p: Scored, auc: Estimate) -> tuple[str, ...]:
    if auc.high is None or auc.high >= 0.5:
        return ()
    if p.task == "multiclass":
        return ("The scores rank worse than chance. Check the order of proba's columns, and name it with classes.",)
    negative, positive = map(quoted, p.classes)
    return (f"The scores rank backwards for {positive}. If they are for {negative}, make that the positive class.",)


def _named_columns(features: Any, *roles: Any) -> list[Any]:
    """The features without the columns that have a role, and then each role's values."""
    named = [role for role in roles if isinstance(role, str)]
    if features is None:
        if named:
            raise InputError(f'"{named[0]}" names a column, but there is no table. Pass the values, or features.')
        return [None, *roles]
    X = as_features(features)
    columns = {name: find_column(X, name) for name in named}
    values = [X[columns[role]] if isinstance(role, str) else role for role in roles]
    return [drop_columns(X, list(set(columns.values()))), *values]
