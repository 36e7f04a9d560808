"""The parts of a report that every verb that fits models has."""

from msgspec.structs import replace as amend

from baho.comparison import experiments
from baho.comparison.runs import row_scores
from baho.data.dataset import Dataset
from baho.evaluation.over_time import naive_forecasts, windows
from baho.fitting.lab import Lab
from baho.fitting.problem import Problem
from baho.fitting.trial import Trial
from baho.metrics.predictions import Predictions
from baho.metrics.registry import Metric, task_metrics
from baho.models.hyperparameters import plain_settings
from baho.models.spec import Model
from baho.report.diagnosis import Split
from baho.report.estimates import Scores
from baho.report.numbers import counted
from baho.report.parts import FittedScorePart, RunPart
from baho.report.provenance import describe_run
from baho.report.source import ColumnReading, Source


def run_part(problem: Problem, lab: Lab, model: Model | None = None) -> RunPart:
    """To be called once the lab's work is done, since it holds the lab's notes."""
    data, clock, notes = problem.data, lab.clock, list(lab.notes)
    if clock.left_out:
        cause = "The run was interrupted" if clock.interrupted else "The budget ran out"
        notes.append(f"{cause}. Left out, wholly or in part: {', '.join(clock.left_out)}.")
    missing = {} if data.frame is None else data.frame.isna().sum().to_dict()
    columns = tuple(ColumnReading(name, kind, int(missing[name])) for name, kind in data.kinds.items())
    return RunPart(
        task=data.task,
        metric=problem.metric.name,
        metric_reason=problem.headline.reason,
        higher_is_better=problem.metric.higher_is_better,
        rows=len(data) + problem.split.test_rows,
        target=problem.target,
        classes=data.classes,
        class_shares=tuple((data.class_counts / len(data)).tolist()),
        positive=data.classes[1] if data.task == "binary" else None,
        positive_is_guessed=problem.positive_is_guessed,
        partial=clock.interrupted,
        notes=tuple(notes),
        source=Source(columns=columns, rows_left_out=problem.rows_left_out),
        split=problem.split if lab.most_folds is None else _as_fitted(problem.split, lab),
        run=describe_run(lab.seed, lab.timings, plain_settings(model.estimator) if model else None),
    )


def _as_fitted(planned: Split, lab: Lab) -> Split:
    rows = sum(len(fold.validation) for fold in lab.first_repeat)
    folds, repeats = len(lab.first_repeat), lab.folds[-1].repeat + 1
    if (folds, repeats) == (planned.folds, planned.repeats):
        return planned
    description = f"{planned.description}; of those, {counted(len(lab.folds), 'fold')} fitted"
    return amend(planned, folds=folds, repeats=repeats, validation_rows=rows, description=description)


def score_part(trial: Trial, headline: Metric, test: Predictions | None = None) -> FittedScorePart:
    shown = {metric.name: metric for metric in task_metrics(trial.data.task, headline)}
    metrics = {name: experiments.validation_estimate(trial, metric) for name, metric in shown.items()}
    on_training = {name: experiments.training_estimate(trial, m) for name, m in shown.items() if trial.training}
    on_test = {name: metric.estimate(test) for name, metric in shown.items() if test is not None}
    baselines = {name: experiments.baseline(trial, metric) for name, metric in shown.items()}
    name = headline.name
    return FittedScorePart(
        model=trial.model.label,
        scores=Scores(metrics[name], baselines[name], on_training.get(name), on_test.get(name)),
        metrics=metrics,
        train_metrics=on_training,
        test_metrics=on_test,
        baseline_metrics=baselines,
        row_scores={"validation": row_scores(experiments.predictions_for(trial, headline), headline, refitted=True)}
        | ({} if test is None else {"test": row_scores([test], headline)}),
        windows=windows(trial, headline),
        naive_forecasts=naive_forecasts(trial, headline),
        rounds=tuple(trial.rounds),
    )


def refit_note(tested: Dataset, everything: Dataset) -> str:
    return (
        f"The test score belongs to a fit on {len(tested):,} rows. The model that is kept was then fitted again "
        f"on all {len(everything):,}; --as-tested keeps the one that was tested."
    )
