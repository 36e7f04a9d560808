"""Judge predictions that were made anywhere."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

from baho.analysis.threshold_rule import ThresholdRule, read_rule
from baho.checks.runner import check_ignore
from baho.data.labels import quoted
from baho.data.vectors import Codes, check_pairing
from baho.errors import InputError, suggest
from baho.metrics.predictions import Scored
from baho.metrics.registry import Metric, choose_metric
from baho.report.estimates import Estimate, Scores
from baho.report.report import Report
from baho.workflows.assess import assess
from baho.workflows.provenance import describe_run
from baho.workflows.score_inputs import read_predictions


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
    check_pairing({"truth": truth, "features": features})
    groups, weights = _column(groups, features, "groups"), _column(weights, features, "weights")
    p, notes = read_predictions(
        truth, pred, proba, task=task, metric=metric, positive=positive, classes=classes, weights=weights, groups=groups
    )
    headline = choose_headline(p, metric, None)
    target = getattr(truth, "name", None)
    return report_on(p, headline, metric is not None, rule, notes, target, ignore, seed)


def choose_headline(p: Scored, metric: Any, features: Callable[[Codes], Any] | None = None) -> tuple[Metric, str]:
    headline, reason = choose_metric(
        metric, p.task, () if p.task == "regression" else p.confusion.support, features=features
    )
    if not headline.is_own and (fault := headline.estimate(p).reason):
        raise InputError(f'The metric "{headline.name}" cannot score these predictions: {fault.rstrip(".")}.')
    return headline, reason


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


def _column(values: Any, features: Any, role: str) -> Any:
    if not isinstance(values, str):
        return values
    names = list(getattr(features, "columns", ()))
    if values not in names:
        way_out = suggest(values, names) if names else "Pass the values themselves, or the table as features."
        raise InputError(f'{role} names the column "{values}", which features does not have. {way_out}')
    return features[values]
