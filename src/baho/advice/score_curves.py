"""Training and validation scores along the number of rows, and along one setting."""

from collections.abc import Sequence

from baho.advice.halving import LARGE_SAMPLE, early_folds, folds_for
from baho.advice.study import Study
from baho.data.splits import FOLDS, Fold, in_pairs
from baho.learners.hyperparameters import Hyperparameter, format_value
from baho.learners.learner import BaseLearner
from baho.metrics.registry import Metric
from baho.report.conclusions import LearningPoint, SettingPoint, ValidationCurve
from baho.resampling import scoring
from baho.resampling.queries import TRAINING
from baho.resampling.resampling import Request, Resampling
from baho.resampling.result import ResampleResult

_HALVINGS = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_SMALL_ROWS, _BETWEEN = 5_000, 0.71  # a small table's curve is noisy, and one more point narrows its forecast


def learning_curve(resampling: Resampling, current: ResampleResult, metric: Metric) -> tuple[LearningPoint, ...]:
    """Nested samples of each fold's training rows, all scored on the same validation rows."""
    folds = resampling.first_repeat if current.model.has_many_trees else current.folds
    requests = on_samples(resampling, current.model, folds, current.train_rows)
    results = [*resampling.resample_all(requests, optional=True, stage="learning curve"), current]
    return tuple(
        LearningPoint(
            result.train_rows,
            scoring.training_estimate(result, metric),
            scoring.validation_estimate(result, metric),
        )
        for result in results
        if not result.failure  # such as five neighbours among three rows
    )


def for_idle_workers(resampling: Resampling, model: BaseLearner) -> list[Request]:
    """A lone fold keeps one worker busy. Meanwhile the others can fit the learning curve, which takes about as long."""
    is_idle = len(resampling.folds) == 1 < resampling.run.workers.count and resampling.run.clock.deadline is None
    return on_samples(resampling, model, resampling.folds, len(resampling.folds[0].train)) if is_idle else []


def on_samples(resampling: Resampling, model: BaseLearner, folds: Sequence[Fold], train_rows: int) -> list[Request]:
    shares: tuple[float, ...] = _HALVINGS
    if train_rows < _SMALL_ROWS:
        # An ensemble's curve is smooth enough as it is, and its trees cost as much on a few rows as on all.
        shares = shares[1:] if model.has_many_trees else (*shares, _BETWEEN)
    fewest, smallest_fold = max(3, len(resampling.data.classes)), min(len(fold.train) for fold in resampling.folds)
    sizes = sorted({max(round(share * train_rows), fewest) for share in shares})
    pairs = in_pairs(resampling.data, folds, resampling.run.seed) if _can_pair(resampling, model, folds) else folds
    smallest_pair = min(len(fold.train) for fold in pairs)
    return [
        Request(model, [fold.subsample(size) for fold in (pairs if size <= smallest_pair else folds)], [TRAINING])
        for size in sizes
        if size < smallest_fold
    ]


def _can_pair(resampling: Resampling, model: BaseLearner, folds: Sequence[Fold]) -> bool:
    """A small sample leaves two folds' rows unseen, so one fit can serve both. Only an ensemble is steady enough."""
    are_ours = not resampling.folds_are_given and resampling.data.times is None
    return model.has_many_trees and are_ours and len(folds) == FOLDS


def validation_curve(study: Study) -> ValidationCurve | None:
    """The scores along one hyperparameter, from simple to flexible; None if no remedy turns any."""
    if (parameter := _hyperparameter_to_show(study)) is None:
        return None
    resampling, current, metric = study.context.resampling, study.context.result, study.context.metric
    place = len(parameter.simpler)
    models = [current.model.with_settings({parameter.name: v}).relabelled(format_value(v)) for v in parameter.ladder]
    models[place] = current.model.relabelled(format_value(parameter.current))
    screened, folds = [model.for_screening for model in models], folds_for(resampling, LARGE_SAMPLE)
    if screened != models and not _helping_changes(study):
        folds = early_folds(resampling)  # the search may have stopped there
    results = resampling.resample(screened, folds, train=True, optional=True, stage="validation curve")
    own, results = results[place], [result for result in results if not result.failure]
    best = scoring.best_of(results, metric)
    if len(results) < 2 or best is None:
        return None
    points = tuple(
        SettingPoint(
            each.model.label, scoring.training_estimate(each, metric), scoring.validation_estimate(each, metric)
        )
        for each in results
    )
    savings = []
    if screened != models:
        savings.append("fewer trees")
    if folds != current.folds:
        savings.append("fewer folds")
    note = f"These fits have {' and '.join(savings)} than the headline score." if savings else None
    own_place = None if own.failure else results.index(own)
    return ValidationCurve(parameter.name, points, own_place, results.index(best), note=note)


def _hyperparameter_to_show(study: Study) -> Hyperparameter | None:
    """The one whose change gained most, or else the usual one."""
    if not any(map(study.tunes, study.searches)):
        return None
    known = {parameter.name: parameter for parameter in study.context.hyperparameters}
    turned = [name for model in _helping_changes(study) for name in model.change["edits"][-1].get("set", {})]
    return next((known[name] for name in [*turned, *known] if name in known), None)


def _helping_changes(study: Study) -> list[BaseLearner]:
    """The models with other hyperparameters that were shown to do better."""
    return [each.result.model for each in study.graded if each.helps and study.tunes(each.remedy)]
