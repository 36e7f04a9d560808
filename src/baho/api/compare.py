"""Did this idea help? Models on the same folds, each against the first. The test rows stay sealed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

import pandas as pd
from msgspec.structs import replace as amend
from numpy.typing import ArrayLike

from baho.advice.comparison import ComparedModel, compare_models, grade_comparisons, minimum_gain
from baho.advice.explain import add_segments
from baho.advice.pacing import paced
from baho.api.assessment import assess, choose_headline, with_rare_classes
from baho.api.checking import check_task
from baho.checks.catalogue import refuse_unknown_checks
from baho.data.bands import by_columns
from baho.data.containers import Features
from baho.data.kinds import find_features
from baho.data.texts import spelling_notes
from baho.data.vectors import ColumnLike
from baho.errors import InputError
from baho.inspection.reporting import add_run, add_scores, start_report
from baho.inspection.segments import compare_segments, pieces_of
from baho.learners.spec import ModelLike
from baho.metrics.gains import paired_gain
from baho.metrics.given import read_alike
from baho.metrics.metric import Metric
from baho.metrics.registry import estimate_all, metric_and_costs
from baho.options import (
    CompareOptions,
    Options,
    takes_options,
)
from baho.report.builder import ReportBuilder
from baho.report.conclusions import Comparison
from baho.report.report import Report
from baho.resampling.batch import OUT_OF_TIME
from baho.resampling.holdout import hold_out
from baho.resampling.resampling import Request
from baho.resampling.result import write_predictions
from baho.resampling.run import Run
from baho.resampling.validation import resolve_model, validate, within_budget


@takes_options
def compare(
    models: Mapping[str, ModelLike | ArrayLike], X: Features | None, y: ColumnLike, **options: Unpack[CompareOptions]
) -> Report:
    """Fits the models on the same folds, and gives each one's paired gain over the first. The test rows stay sealed.

    Parameters
    ----------
    models : mapping
        From a name to an estimator, a `Learner` or one of baho's models. With `X=None`, to ready predictions of the
        rows of `y`: labels, numbers or probabilities.
    X : frame, array, sparse matrix or list of texts
        The features.
    y : column name or values
        The target.

    Returns
    -------
    Report
        With a gain, its interval and an outcome for each further model in `comparison`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> baho.compare({"guess": "constant", "idea": "linear"}, X, y).comparison[0].outcome
    'helps'
    """
    run = Run(options)
    _check(models, run.options, ready=X is None)
    refuse_unknown_checks(run.options)
    report = _compare_predictions(models, y, run.options) if X is None else _compare_models(models, X, y, run)
    return report.build(run.options["origin"])


def _compare_models(models: Mapping[str, object], X: Features, y: ColumnLike, run: Run) -> ReportBuilder:
    resampling, sealed = hold_out(list(models.values()), X, y, run)
    report, metric, left_out = start_report("compare", resampling), resampling.metric, list(run.options["without"])
    with run:
        columns = find_features(resampling.data.X, resampling.data.frame, left_out) if left_out else []
        given = [replace(resolve_model(resampling, model), label=str(name)) for name, model in models.items()]
        resampling = within_budget(resampling, given[0], metric)
        resampling = paced(resampling, given[0], [Request(one, resampling.folds) for one in given[1:] if one.is_slow])
        first = validate(resampling, given[0], metric)
        checked, _ = check_task(resampling, sealed, first.model, tries_other_models=len(given) > 1)
        resampling = checked.last.given.resampling
        # The effect of a suspect column is what the user asks about, and a repair would hide it.
        as_given = bool(set(columns).intersection(checked.repaired.data.ignored))
        if as_given:
            run.note("The comparison is on the table as given, since it is about a suspect column.")
        compared = checked.last.given if as_given else checked.repaired
        rivals = compare_models(compared.result, compared.resampling, resampling, given, columns)
        if all(each.failure not in (None, OUT_OF_TIME) for each in rivals):
            raise InputError(str(rivals[0].failure))
        add_scores(report, checked.repaired.result, metric)
        checked.add_to(report)
        min_gain = minimum_gain(report.scores, rivals, metric, run.options["tolerance"])
        comparison = grade_comparisons(rivals, min_gain, report.rows)
        report.comparison = _by_segment(comparison, rivals, resampling.data.segments, metric, refitted=True)
        write_predictions(compared.result, run.options["predictions"])
        report.add_checks(checked.with_own(checked.repaired.result.model))
        add_segments(report, compared.result, resampling)
        add_run(report, resampling)
    return report


def _compare_predictions(ready: Mapping[str, object], truth: ColumnLike, options: Options) -> ReportBuilder:
    predictions, notes = read_alike(ready, truth, options)
    (first_name, first), *others = ((name, with_rare_classes(p)) for name, p in predictions.items())
    _, headline = choose_headline(first, *metric_and_costs(options))
    by, metric = by_columns(options["by"], None, len(first), truth), headline.metric
    for name, p in predictions.items():
        if lack := metric.lacks(p):
            raise InputError(f'"{name}" cannot be judged by {metric.name}: {lack}. Choose another metric.')
    rivals = [
        ComparedModel(
            str(name),
            metric.estimate(p),
            paired_gain([first], [p], metric),
            None,
            estimate_all(p, metric),
            predictions=([first], [p]),
        )
        for name, p in others
    ]
    report = assess("compare", first, headline, options, getattr(truth, "name", None), pieces_of([first], by))
    report.model, report.notes = str(first_name), (*notes, *spelling_notes(by), *report.notes)
    min_gain = minimum_gain(report.scores, rivals, metric, options["tolerance"])
    comparison = grade_comparisons(rivals, min_gain, len(first))
    report.comparison = _by_segment(comparison, rivals, by, metric, refitted=False)
    return report


def _by_segment(
    comparison: Sequence[Comparison],
    rivals: Sequence[ComparedModel],
    by: pd.DataFrame,
    metric: Metric,
    *,
    refitted: bool,
) -> tuple[Comparison, ...]:
    return tuple(
        each
        if one.failure or by.empty
        else amend(each, segments=compare_segments(*one.predictions, by, metric, refitted=refitted))
        for each, one in zip(comparison, rivals, strict=True)
    )


def _check(models: object, options: Options, *, ready: bool) -> None:
    if not isinstance(models, Mapping) or not models:
        raise InputError('Give the models by name, such as {"now": "linear", "idea": "boosting"}.')
    if ready and options["checks"]:
        raise InputError("A check of your own looks at a table. Pass X and models, or leave out checks.")
    if ready and options["without"]:
        raise InputError("Columns cannot be left out of ready predictions. Pass models and X, or leave out `without`.")
    if len(models) < 2 and not options["without"]:
        raise InputError("There is only one model, and nothing to compare it with. Add another, or --without COLUMN.")
