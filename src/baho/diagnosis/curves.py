"""Training and validation scores along the number of rows, and along one setting."""

from collections.abc import Sequence

from msgspec.structs import replace as amend

from baho.comparison import experiments
from baho.data.splits import Fold
from baho.fitting.lab import Lab, Request
from baho.fitting.queries import TRAINING
from baho.fitting.trial import Trial
from baho.metrics.registry import Metric
from baho.models import edits
from baho.models.hyperparameters import Hyperparameter, format_value
from baho.models.spec import Model
from baho.remedies.search import CLOSE, folds_for
from baho.report.diagnosis import LearningPoint, SettingPoint, ValidationCurve

_HALVINGS = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_BETWEEN = 0.71  # a small table's curve is noisy, and its fits are cheap
_SMALL_ROWS = 5_000


def learning_curve(lab: Lab, current: Trial, metric: Metric) -> tuple[LearningPoint, ...]:
    """Nested samples of each fold's training rows, all scored on the same validation rows."""
    folds = (
        lab.first_repeat if current.model.has_many_trees or experiments.is_stable(current, metric) else current.folds
    )
    requests = _on_samples(lab, current.model, folds, current.train_rows)
    trials = [*lab.resample_all(requests, optional=True, stage="learning curve"), current]
    return tuple(
        LearningPoint(
            trial.train_rows,
            experiments.training_estimate(trial, metric),
            experiments.validation_estimate(trial, metric),
        )
        for trial in trials
        if not trial.failure  # such as five neighbours among three rows
    )


def for_idle_workers(lab: Lab, model: Model) -> list[Request]:
    """A lone fold keeps one worker busy. Meanwhile the others can fit the learning curve, which takes about as long."""
    is_idle = len(lab.folds) == 1 < lab.run.workers.count and lab.run.clock.deadline is None
    return _on_samples(lab, model, lab.folds, len(lab.folds[0].train)) if is_idle else []


def _on_samples(lab: Lab, model: Model, folds: Sequence[Fold], train_rows: int) -> list[Request]:
    shares: tuple[float, ...] = _HALVINGS
    if train_rows < _SMALL_ROWS:  # many trees cost as much on a few rows as on all
        shares = (*_HALVINGS[model.has_many_trees :], _BETWEEN)
    fewest, smallest_fold = max(3, len(lab.data.classes)), min(len(fold.train) for fold in lab.folds)
    sizes = sorted({max(round(share * train_rows), fewest) for share in shares})
    return [
        Request(model, [fold.subsample(size) for fold in folds], [TRAINING]) for size in sizes if size < smallest_fold
    ]


def validation_curve(lab: Lab, current: Trial, parameter: Hyperparameter, metric: Metric) -> ValidationCurve | None:
    place = len(parameter.simpler)
    models = [
        current.model.edited(edits.set_params(**{parameter.name: v}), label=format_value(v)) for v in parameter.ladder
    ]
    models[place] = current.model.edited(label=format_value(parameter.current))
    screened, folds = [model.for_screening for model in models], folds_for(lab, CLOSE)
    trials = lab.resample(screened, folds, train=True, optional=True, stage="validation curve")
    curve = setting_curve(parameter.name, [trial for trial in trials if not trial.failure], trials[place], metric)
    savings = ["fewer trees"] * (screened != models) + ["fewer folds"] * (folds != current.folds)
    note = f"These fits have {' and '.join(savings)} than the headline score." if savings else None
    return curve and amend(curve, note=note)


def setting_curve(setting: str, trials: Sequence[Trial], current: Trial, metric: Metric) -> ValidationCurve | None:
    """The trials run from simple to flexible, and their models are labelled with the setting's values."""
    best = experiments.best_of(trials, metric)
    if len(trials) < 2 or best is None:
        return None
    points = tuple(
        SettingPoint(
            trial.model.label,
            experiments.training_estimate(trial, metric),
            experiments.validation_estimate(trial, metric),
        )
        for trial in trials
    )
    return ValidationCurve(setting, points, trials.index(current) if current in trials else None, trials.index(best))
