"""The parts of a report that every verb that fits models has."""

from msgspec.structs import replace as amend

from baho.comparison import experiments
from baho.comparison.runs import row_scores
from baho.data.dataset import Dataset
from baho.data.labels import is_positive_guessed
from baho.evaluation.over_time import naive_forecasts, windows
from baho.fitting.lab import Lab
from baho.fitting.trial import Trial
from baho.metrics.predictions import Predictions
from baho.metrics.registry import Metric, positive_class, task_metrics
from baho.models.hyperparameters import plain_settings
from baho.models.spec import Model
from baho.report.builder import ReportBuilder, provenance
from baho.report.diagnosis import Split
from baho.report.estimates import Scores
from baho.report.numbers import counted
from baho.report.report import Verb
from baho.report.source import ColumnReading, Source


def start_report(verb: Verb, lab: Lab) -> ReportBuilder:
    """A builder that says what is predicted, from which rows, and by which metric."""
    data, options = lab.data, lab.run.options
    missing = {} if data.frame is None else data.frame.isna().sum().to_dict()
    columns = tuple(ColumnReading(name, kind, int(missing[name])) for name, kind in data.kinds.items())
    return ReportBuilder(
        verb=verb,
        task=data.task,
        metric=lab.metric.name,
        metric_reason=lab.headline.reason,
        higher_is_better=lab.metric.higher_is_better,
        rows=len(data) + lab.split.test_rows,
        target=data.target_name,
        classes=data.classes,
        class_shares=tuple((data.class_counts / len(data)).tolist()),
        positive=data.classes[1] if data.task == "binary" else None,
        positive_is_guessed=is_positive_guessed(data.classes, positive_class(options["positive"], options["metric"])),
        source=Source(columns=columns, rows_left_out=lab.rows_left_out),
        split=lab.split,
        run=provenance(lab.run.seed),
    )


def add_run(report: ReportBuilder, lab: Lab, model: Model | None = None) -> None:
    """Adds how the run went: its notes, its timings and what it left out. Call it once the fits are done."""
    run = lab.run
    report.note(*run.notes)
    if run.clock.left_out:
        cause = "The run was interrupted" if run.clock.interrupted else "The budget ran out"
        report.note(f"{cause}. Left out, wholly or in part: {', '.join(run.clock.left_out)}.")
    report.partial = run.clock.interrupted
    report.split = lab.split if lab.most_folds is None else _as_fitted(lab.split, lab)
    report.run = amend(
        report.run, timings=tuple(run.timings), settings=plain_settings(model.estimator) if model else {}
    )


def _as_fitted(planned: Split, lab: Lab) -> Split:
    rows = sum(len(fold.validation) for fold in lab.first_repeat)
    folds, repeats = len(lab.first_repeat), lab.folds[-1].repeat + 1
    if (folds, repeats) == (planned.folds, planned.repeats):
        return planned
    description = f"{planned.description}; of those, {counted(len(lab.folds), 'fold')} fitted"
    return amend(planned, folds=folds, repeats=repeats, validation_rows=rows, description=description)


def add_scores(report: ReportBuilder, trial: Trial, headline: Metric, test: Predictions | None = None) -> None:
    """Adds every metric on the validation rows, the training rows and any test rows, and for a constant guess."""
    for metric in task_metrics(trial.data.task, headline):
        report.metrics[metric.name] = experiments.validation_estimate(trial, metric)
        report.baseline_metrics[metric.name] = experiments.baseline(trial, metric)
        if trial.training:
            report.train_metrics[metric.name] = experiments.training_estimate(trial, metric)
        if test is not None:
            report.test_metrics[metric.name] = metric.estimate(test)
    name = headline.name
    report.scores = Scores(
        report.metrics[name],
        report.baseline_metrics[name],
        report.train_metrics.get(name),
        report.test_metrics.get(name),
    )
    report.row_scores["validation"] = row_scores(experiments.predictions_for(trial, headline), headline, refitted=True)
    if test is not None:
        report.row_scores["test"] = row_scores([test], headline)
    report.model, report.rounds = trial.model.label, tuple(trial.rounds)
    report.windows, report.naive_forecasts = windows(trial, headline), naive_forecasts(trial, headline)


def refit_note(tested: Dataset, everything: Dataset) -> str:
    return (
        f"The test score belongs to a fit on {len(tested):,} rows. The model that is kept was then fitted again "
        f"on all {len(everything):,}; --as-tested keeps the one that was tested."
    )
