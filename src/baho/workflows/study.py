"""What every verb that fits models begins and ends with: a lab, sealed test rows, and a report's common parts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from baho.comparison import experiments
from baho.data.partition import Partition, partition
from baho.data.roles import assign_roles
from baho.errors import InputError, suggest
from baho.evaluation.threshold import ThresholdRule
from baho.fitting import estimators
from baho.fitting.batch import describe_failure
from baho.fitting.clock import Clock, Progress
from baho.fitting.lab import Lab
from baho.fitting.trial import Trial, as_predictions
from baho.fitting.workers import Workers
from baho.metrics.predictions import Predictions
from baho.metrics.registry import METRICS, Metric, choose_metric, own_metric
from baho.models import edits
from baho.models.named import preprocessing_for
from baho.models.recipes import Estimator
from baho.models.spec import Model, declared_role, is_fitted, resolve
from baho.models.structure import steps
from baho.report.estimates import Scores
from baho.report.provenance import describe_run
from baho.report.report import Report
from baho.report.source import ColumnReading, Source
from baho.workflows.assess import Assessment, assess


class Shared(TypedDict, total=False):
    """The keywords that the verbs share."""

    metric: Any  # a name, or a scikit-learn scorer
    task: str | None
    positive: Any
    groups: Any  # these four take values, or the name of a column
    time: Any
    weights: Any
    split: Any
    drop: Sequence[str]
    seed: int
    n_jobs: int | None
    budget: float | None  # seconds
    cache: str | Path | None
    progress: Progress | None


@dataclass(frozen=True)
class Study:
    lab: Lab
    metric: Metric
    metric_reason: str
    metric_was_named: bool
    target: str | None
    notes: list[str]
    partition: Partition  # it holds the test rows, so it is handed to nothing that makes a choice

    @property
    def rows(self) -> int:
        """All the rows given, whatever became of them."""
        return len(self.lab.data) + self.partition.split.test_rows + self.partition.rows_left_out

    def resolve(self, given: object) -> Model:
        model = resolve(given, self.lab.data, self.lab.seed)
        if is_fitted(given):
            self.note("The model given was already fitted. A clone of it was fitted afresh on each fold.")
        if self.lab.data.weights is not None and not estimators.takes_weights(model.estimator):
            self.note(f"{model.label} takes no weights, so they reach its score but not its fit.")
        return model

    def validate(self, model: Model, lab: Lab | None = None) -> Trial:
        """The model's trial on every fold, with training scores. A bare estimator gets preprocessing if it needs it."""
        lab = lab or self.lab
        (trial,) = lab.run([model], train=True, stage="validation")
        bare = not model.is_ours and len(steps(model.estimator)) == 1 and lab.data.frame is not None
        if trial.failure and bare:
            prepared = model.edited(edits.prepare(preprocessing_for(model.estimator, lab.data)))
            (second,) = lab.run([prepared], train=True, stage="validation")
            if not second.failure:
                self.note(f"{model.label} cannot read these columns as they are, so baho's preprocessing comes first.")
                trial = second
        if trial.failure:
            raise InputError(
                f"The model {model.label} failed. {trial.failure}. Check its settings, and that it suits "
                f"a {lab.data.task} task with {trial.train_rows:,} training rows; or try the model linear."
            )
        if lack := self.metric.lacks(trial.validation[0]):
            raise InputError(f"{model.label} cannot be judged by {self.metric.name}: {lack}. Choose another metric.")
        return trial

    def open_test(self, *models: Model) -> list[tuple[Estimator, Predictions]]:
        """Each model, fitted for the last time, with its predictions of the test rows."""
        training, test = self.partition.open_test()
        opened = []
        for model in models:
            fitted = self.lab.fit(model, training)
            try:
                with estimators.single_threaded(), estimators.captured_output():
                    prediction = estimators.predict(fitted, test.X, training)
            except Exception as error:
                raise InputError(
                    f"The model {model.label} failed on the test rows. {describe_failure(error)}."
                ) from error
            opened.append((fitted, as_predictions(test, np.arange(len(test)), prediction)))
        return opened

    def assess(self, trial: Trial, ignore: Iterable[str] = ()) -> Assessment:
        """The trial's out-of-fold predictions in detail, as `score` would judge them."""
        rule = ThresholdRule.best_for(self.metric if self.metric_was_named else None)
        return assess(trial.validation[0], self.metric, rule=rule, seed=self.lab.seed, ignore=ignore)

    def note(self, *notes: str) -> None:
        self.notes.extend(note for note in notes if note not in self.notes)

    def report(self, verb: Any, trial: Trial, test: Predictions | None = None, **parts: Any) -> Report:
        """A report on the trial's model. `parts` add to it, or take the place of what is worked out here."""
        data, clock = self.lab.data, self.lab.clock
        if clock.left_out:
            cause = "The run was interrupted" if clock.interrupted else "The budget ran out"
            self.note(f"{cause}. Left out, wholly or in part: {', '.join(clock.left_out)}.")
        shown = {metric.name: metric for metric in METRICS.values() if data.task in metric.tasks}
        shown[self.metric.name] = self.metric
        metrics = {name: experiments.validation_estimate(trial, metric) for name, metric in shown.items()}
        on_training = {name: experiments.training_estimate(trial, m) for name, m in shown.items() if trial.training}
        on_test = {name: metric.estimate(test) for name, metric in shown.items() if test is not None}
        baselines = {name: experiments.baseline(trial, metric) for name, metric in shown.items()}
        headline = self.metric.name
        common: dict[str, Any] = {
            "task": data.task,
            "metric": headline,
            "metric_reason": self.metric_reason,
            "higher_is_better": self.metric.higher_is_better,
            "rows": len(data) + self.partition.split.test_rows,
            "target": self.target,
            "classes": data.classes,
            "class_shares": tuple((data.class_counts / len(data)).tolist()),
            "positive": data.classes[1] if data.task == "binary" else None,
            "model": trial.model.label,
            "partial": clock.interrupted,
            "scores": Scores(metrics[headline], baselines[headline], on_training.get(headline), on_test.get(headline)),
            "metrics": metrics,
            "train_metrics": on_training,
            "test_metrics": on_test,
            "baseline_metrics": baselines,
            "notes": tuple(self.notes),
            "source": self._source(),
            "split": self.partition.split,
            "run": describe_run(self.lab.seed),
        }
        return Report(verb=verb, **common | parts)

    def _source(self) -> Source:
        data = self.lab.data
        missing = {} if data.frame is None else data.frame.isna().sum().to_dict()
        columns = tuple(ColumnReading(name, kind, int(missing[name])) for name, kind in data.kinds.items())
        return Source(columns=columns, rows_left_out=self.partition.rows_left_out)


@contextmanager
def open_study(models: Sequence[object], X: Any, y: Any, shared: Shared) -> Iterator[Study]:
    """Splits the table. The models, as the user gave them, only help to decide the task."""
    for keyword in shared.keys() - Shared.__annotations__.keys():
        raise TypeError(f'There is no keyword "{keyword}". {suggest(keyword, Shared.__annotations__)}')
    seed = shared.get("seed", 0)
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"The seed is {seed!r}. Give a whole number from 0 to {2**32 - 1:,}.")
    clock, task = Clock(shared.get("budget")), _declared_task(models, shared)
    roles = assign_roles(
        X,
        y,
        groups=shared.get("groups"),
        time=shared.get("time"),
        weights=shared.get("weights"),
        split=shared.get("split"),
        drop=shared.get("drop") or (),
    )
    parts = partition(roles, task, shared.get("positive"), seed)
    data = parts.development
    metric, reason = choose_metric(shared.get("metric"), data.task, data.class_counts, features=parts.features)
    with closing(Workers(shared.get("n_jobs"))) as workers, clock.deferring_ctrl_c():
        lab = Lab(data, parts.folds, int(seed), workers, clock, shared.get("cache"), shared.get("progress"))
        yield Study(lab, metric, reason, shared.get("metric") is not None, roles.target_name, list(parts.notes), parts)


def _declared_task(models: Sequence[object], shared: Shared) -> str | None:
    """The user's word, else the model's, else what the other arguments imply. None leaves it to the data."""
    roles = {declared_role(model) for model in models} & {"classifier", "regressor"}
    implied = {"regression" if role == "regressor" else "classification" for role in roles}
    if task := shared.get("task"):
        implied.add("regression" if task == "regression" else "classification")
    if len(implied) > 1:
        raise InputError("The task and the models disagree: a classifier predicts classes, and a regressor numbers.")
    if task or implied:
        return task or implied.pop()
    name = shared.get("metric")
    if isinstance(name, str) and (metric := own_metric(name)):
        return "regression" if "regression" in metric.tasks else "classification"
    return None if shared.get("positive") is None else "classification"
