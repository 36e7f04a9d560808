"""A trained model on new rows: how it does, and why worse."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from msgspec.structs import replace as amend

from baho.api.assessment import assess
from baho.checks.catalogue import refuse_unknown_checks
from baho.data.bands import by_columns
from baho.data.containers import Features, count_rows
from baho.data.texts import spelling_notes
from baho.data.vectors import ColumnLike
from baho.inspection.importance import importance_of_refits, importance_of_trained, shuffling
from baho.inspection.reporting import add_run, start_report
from baho.inspection.review import check_review, review_mistakes
from baho.inspection.segments import pieces_of
from baho.learners.native import NativeModel
from baho.learners.saving.opening import open_trained
from baho.learners.saving.saved_model import SavedModel
from baho.learners.spec import TrainedLike, of_trained, resolve
from baho.metrics.predictions import Predictions
from baho.metrics.registry import Headline, choose_metric, metric_and_costs
from baho.metrics.row_scores import unpaired_gain
from baho.options import AuditOptions, Options, check_options, takes_options
from baho.report.builder import ReportBuilder
from baho.report.estimates import Estimate, Scores
from baho.report.report import Report
from baho.resampling import scoring
from baho.resampling.holdout import hold_out
from baho.resampling.queries import TRAINING_ROWS_SCORED
from baho.resampling.resampling import Resampling
from baho.resampling.result import Trained
from baho.resampling.run import Run
from baho.shift.actions import try_actions
from baho.shift.cause import describe_shift, find_cause
from baho.shift.evidence import gather
from baho.shift.new_rows import (
    NewRows,
    as_saved,
    check_audit,
    model_columns,
    periods,
    read_new_rows,
    score_new_rows,
    training_roles,
)


@takes_options
def audit(
    fitted: TrainedLike | SavedModel,
    X: Features,
    y: ColumnLike | None = None,
    train: tuple[Features, ColumnLike] | None = None,
    **options: Unpack[AuditOptions],
) -> Report:
    """Scores a trained model on new rows as it is, and finds why it does worse on them.

    Parameters
    ----------
    fitted : estimator or path
        The trained model, or its file. It is never fitted or changed. A native booster, statsmodels results and a
        function from rows to predictions serve too.
    X : frame, array, sparse matrix or list of texts
        The new rows. Columns are matched by name.
    y : column name or values, optional
        Their target. Without it, `shift.expected` estimates their score.
    train : (X, y), optional
        The rows that it was trained on, on which fresh copies of it are cross-validated.

    Returns
    -------
    Report
        With the new rows' score in `scores.test`; with `train`, also the cause of any drop in `shift`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> from sklearn.naive_bayes import GaussianNB
    >>> baho.audit(GaussianNB().fit(X[::2], y[::2]), X[1::2], y[1::2], train=(X[::2], y[::2])).shift.kind
    'none'
    """
    asked = check_options(options)
    check_audit(y, train)
    refuse_unknown_checks(asked)
    model = open_trained(fitted, asked["trust_modules"]).with_columns_from(X if train is None else train[0])
    if train is not None:
        model = model.with_time_zones_from(train[0])
    asked = as_saved(model, asked)
    columns = model_columns(model, train, asked)
    resampling = None if train is None else _training_folds(model, train, columns, asked)
    training = resampling.data if resampling else None
    new = read_new_rows(model, X, y, columns, training, asked)
    check_review(new.data.frame if asked["image"] or asked["errors"] else None, asked)
    if resampling:
        headline, known = resampling.headline, replace(resampling.data, classes=new.data.classes)
    else:
        metric, costs = metric_and_costs(asked)
        headline = choose_metric(metric, new.data.task, new.data.class_counts, costs)
        known = model.one_row_a_class(new.data)
    trained = Trained(of_trained(model.estimator), model.estimator, known, headline.metric.reads_decisions)
    p = score_new_rows(trained, new, training, model.notes)

    if resampling and not new.has_labels:
        report = start_report("audit", resampling)
    else:
        report = _assess_new_rows(new, p, headline, by_columns(asked["by"], X, new.rows_given, y), asked)
    if resampling:
        with resampling.run:
            if trained.learner.is_trained:
                _add_shift_of_a_stand_in(report, resampling, trained, new, p)
            else:
                _add_shift(report, resampling, trained, new)
    else:
        report.importance, report.profiles = importance_of_trained(trained, new.data, p, headline.metric, asked["seed"])
        report.note("Pass the training rows too (--train), to see whether this is worse than it was, and why.")
    report.model, report.rows, report.source = model.label, len(new.data), new.source
    report.notes = (*model.notes, *new.notes, *report.notes)
    return report.build(asked["origin"])


def _training_folds(
    model: SavedModel, train: tuple[Features, ColumnLike], columns: Sequence[Any], options: Options
) -> Resampling:
    """Folds of all the training rows. None is sealed, since the new rows are the test."""
    roles = training_roles(model, *train, columns, options)
    shared = {name: value for name, value in options.items() if name not in ("time", "by", "drop", "key")}
    shared |= {"groups": roles.group_names, "weights": roles.weights, "split": ["train"] * count_rows(roles.X)}
    given = of_trained(model.estimator) if isinstance(model.estimator, NativeModel) else model.estimator
    resampling, _ = hold_out([given], roles.X, roles.target, Run(shared), as_written=True)
    how = "the new rows as they are; the training rows in folds, with fresh fits"
    return replace(
        resampling, data=model.in_own_labels(resampling.data), split=amend(resampling.split, description=how)
    )


def _assess_new_rows(
    new: NewRows, p: Predictions, headline: Headline, by: pd.DataFrame, options: Options
) -> ReportBuilder:
    """All that the new rows show by themselves. Their scores are the test scores."""
    report = assess("audit", p, headline, options, new.target, pieces_of([p], by))
    found = review_mistakes(p, new.data.frame, headline.metric, options)
    found.add_to(report)
    report.notes = (*found.notes, *spelling_notes(by), *report.notes)
    report.scores, report.test_metrics = amend(report.scores, test=report.scores.validation), report.metrics
    report.row_scores = {"test": report.row_scores["validation"]}
    report.windows = periods(new, p, headline.metric)
    return report


def _add_shift_of_a_stand_in(
    report: ReportBuilder, resampling: Resampling, trained: Trained, new: NewRows, p: Predictions
) -> None:
    """No copy of the model can be fitted. Another model shows how the rows have changed, but lends it no score."""
    metric, seed, test = resampling.metric, resampling.run.seed, report.scores.test
    model = resolve("boosting", resampling.data, seed)
    stand_in = replace(trained, learner=model, estimator=resampling.fit(model, resampling.data))
    evidence = gather(resampling, model, stand_in, new.data, has_labels=new.has_labels, queries=())
    its_scores = Scores(
        scoring.validation_estimate(evidence.result, metric),
        report.scores.baseline if new.has_labels else scoring.baseline(evidence.result, metric),
        test=metric.estimate(stand_in.score(new.data)) if new.has_labels else None,
    )
    shift = describe_shift(evidence, find_cause(evidence, metric), its_scores, metric)
    unknown = Estimate(reason="no copy of the model can be fitted")
    message = f"This is judged by a boosting model, as yours cannot be fitted again. For that one: {shift.message}"
    report.shift = amend(shift, message=message, expected=unknown, variance=unknown, mismatch=unknown)
    report.scores = Scores(unknown, its_scores.baseline, metric.estimate(trained.score(resampling.data)), test)
    if new.has_labels:
        report.importance, report.profiles = importance_of_trained(trained, new.data, p, metric, seed)
    add_run(report, resampling)


def _add_shift(report: ReportBuilder, resampling: Resampling, trained: Trained, new: NewRows) -> None:
    """Adds what only the training rows can show: the usual score, the cause of a drop, and what to do about it."""
    metric, model = resampling.metric, resolve(trained.estimator, resampling.data, resampling.run.seed).unfrozen
    queries = shuffling(resampling.data, len(resampling.first_repeat), resampling.run.seed)
    evidence = gather(resampling, model, trained, new.data, has_labels=new.has_labels, queries=queries)
    cause = find_cause(evidence, metric)
    report.advice = try_actions(resampling, evidence, cause)
    report.importance, report.profiles = importance_of_refits(resampling, model, metric, queries)

    validation = scoring.validation_estimate(evidence.result, metric)
    latest = resampling.data.take(np.arange(len(resampling.data))[-TRAINING_ROWS_SCORED:])
    train = metric.estimate(trained.score(latest))
    baseline = report.scores.baseline if new.has_labels else scoring.baseline(evidence.result, metric)
    report.scores = Scores(validation, baseline, train, report.scores.test)
    if (unpaired_gain(train, validation, metric.sign).low or 0) > 0:
        resampling.run.note(
            "The model does worse on its training rows than fresh copies do on unseen ones. "
            "Check that it was trained on these rows, read in the same way."
        )
    report.shift = describe_shift(evidence, cause, report.scores, metric)
    add_run(report, resampling, model)
