"""Predictions beside their truth: those of one learner on some folds, or those of a model that is already trained."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from baho.data.containers import Features, Rows
from baho.data.labels import Classes
from baho.data.splits import Fold
from baho.data.task import Task
from baho.learners.isolation import captured_output
from baho.learners.learner import BaseLearner, Fitted, Output
from baho.metrics.predictions import Predictions
from baho.report.files import AnyPath
from baho.report.sheets import write_table
from baho.resampling.batch import Fit
from baho.resampling.queries import TRAINING, Query

_TIME_BLOCKS = 20  # long enough to be nearly independent, and enough of them for a standard error


@dataclass(frozen=True, eq=False)
class ResampleResult:
    model: BaseLearner
    data: Task
    folds: tuple[Fold, ...]
    fits: tuple[Fit, ...]  # one a fold

    @property
    def failure(self) -> str | None:
        return next((fit.failure for fit in self.fits if fit.failure), None)

    @property
    def converged(self) -> bool:
        return all(fit.converged for fit in self.fits)

    @property
    def rounds(self) -> list[int]:
        """What early stopping kept on each fold; empty for a model that does not stop early."""
        return [fit.rounds for fit in self.fits if fit.rounds is not None]

    @property
    def train_rows(self) -> int:
        return round(float(np.mean([len(fold.train) for fold in self.folds])))

    @cached_property
    def positions(self) -> Rows:
        """The rows of `data` that each of `validation` holds, in order."""
        first = [fold.validation for fold in self.folds if fold.repeat == self.folds[0].repeat]
        return np.sort(np.concatenate(first), kind="stable")  # the fastest on sorted runs

    @cached_property
    def validation(self) -> tuple[Predictions, ...]:
        """Out-of-fold predictions, pooled: one set for each repeat, all of the same rows."""
        return self._pooled(self.predictions)

    @cached_property
    def rankings(self) -> tuple[Predictions, ...]:
        """As `validation`, with each score as its rank within its fold.

        Two fits may score on different scales, which would spoil a pooled ranking metric. Ranks can stand in
        only where the folds are stratified, and so alike.
        """
        ranked = [
            Output(prediction.pred, _ranks(prediction.score))
            for prediction in self.predictions
            if prediction.score is not None
        ]
        alike = len(self.folds) > 1 and self.data.groups is None and all(map(self._holds_every_class, self.folds))
        return self._pooled(ranked) if alike and len(ranked) == len(self.folds) else self.validation

    @cached_property
    def training(self) -> tuple[Predictions, ...]:
        """Each fit's predictions of its own training rows; empty unless they were asked for."""
        return tuple(
            as_predictions(self.data, fold.fitted[-len(prediction.pred) :], prediction)
            for fold, answer in zip(self.folds, self.answers(TRAINING), strict=True)
            for prediction in answer
        )

    def answers(self, query: Query) -> list[Sequence[Output]]:
        """Each fold's answer to a query; empty where it was not asked."""
        return [fit.answers.get(repr(query), ()) for fit in self.fits]

    def with_predictions(self, model: BaseLearner, predictions: Iterable[Output]) -> "ResampleResult":
        """A result of `model` with these validation predictions, one for each fold. Nothing is fitted."""
        pairs = zip(self.fits, predictions, strict=True)
        return replace(self, model=model, fits=tuple(replace(fit, validation=new, answers={}) for fit, new in pairs))

    def by_fold(self) -> list["ResampleResult"]:
        return [replace(self, folds=(fold,), fits=(fit,)) for fold, fit in zip(self.folds, self.fits, strict=True)]

    @property
    def fit_seconds(self) -> float:
        return float(np.median([fit.fit_seconds for fit in self.fits]))

    @property
    def predict_seconds(self) -> float:
        """For one fold's validation rows."""
        return float(np.median([fit.predict_seconds for fit in self.fits]))

    @property
    def predictions(self) -> list[Output]:
        return [fit.validation for fit in self.fits if fit.validation is not None]

    def _holds_every_class(self, fold: Fold) -> bool:
        """Whether the fold's validation rows have at least one row of each class."""
        return bool(np.bincount(self.data.y[fold.validation], minlength=len(self.data.classes)).min() > 0)

    def _pooled(self, predictions: Sequence[Output]) -> tuple[Predictions, ...]:
        pooled = []
        for repeat in dict.fromkeys(fold.repeat for fold in self.folds):
            parts = [(f.validation, g) for f, g in zip(self.folds, predictions, strict=True) if f.repeat == repeat]
            order = np.argsort(np.concatenate([rows for rows, _ in parts]), kind="stable")
            score, decision = ([getattr(prediction, name) for _, prediction in parts] for name in ("score", "decision"))
            joined = Output(
                np.concatenate([prediction.pred for _, prediction in parts])[order],
                None if any(part is None for part in score) else np.concatenate(score)[order],
                all(prediction.is_probability for _, prediction in parts),
                None if any(part is None for part in decision) else np.concatenate(decision)[order],
            )
            # With a slice, all the results of a search share the table's arrays instead of copying them.
            rows = slice(None) if len(order) == len(self.data) else self.positions
            pooled.append(as_predictions(self.data, rows, joined))
        return tuple(pooled)


def as_predictions(data: Task, rows: Rows | slice, prediction: Output) -> Predictions:
    return Predictions(
        task=data.task,
        truth=data.y[rows],
        pred=prediction.pred,
        score=prediction.score,
        is_probability=prediction.is_probability,
        weights=None if data.weights is None else data.weights[rows],
        groups=_varying_units(data, rows),
        classes=data.classes,
        rows=data.rows[rows],
        features=data.features_at,
        decision=prediction.decision,
        ids=None if data.ids is None else data.ids[rows],
        rare_classes=data.rare_classes,
    )


def _varying_units(data: Task, rows: Rows | slice) -> Rows | None:
    """The independent units of an interval: groups, else blocks of time, else rows with their copies."""
    if data.groups is not None:
        codes = data.groups[rows]
    elif data.times is not None:
        ranks = np.argsort(np.argsort(data.times[rows], kind="stable"))
        codes = ranks * _TIME_BLOCKS // len(ranks)
    elif data.has_copies:
        codes = data.copies[rows]
    else:
        return None
    return np.unique(codes, return_inverse=True)[1]


def _ranks(scores: np.ndarray) -> np.ndarray:
    return np.asarray((rankdata(scores, axis=0) - 0.5) / len(scores))


def write_predictions(result: ResampleResult, path: AnyPath | None) -> None:
    """Writes the out-of-fold predictions as a table, ready to join back."""
    if path is None or result.data.row_names is None:
        return
    p = result.validation[0]
    folds = np.zeros(len(result.data), dtype=int)
    for number, fold in enumerate(result.folds, 1):
        folds[fold.validation] = number
    table = {"row": result.data.row_names.loc[p.positions].array, "fold": folds[result.positions]}
    if p.task == "regression":
        table |= {"truth": p.truth, "prediction": p.pred}
    else:
        table |= {"truth": Classes(p.classes).decode(p.truth), "prediction": Classes(p.classes).decode(p.pred)}
    if p.score is not None:
        columns = p.score
        if columns.ndim == 1:
            columns = np.column_stack([1 - p.score if p.is_probability else -p.score, p.score])
        prefix = "p" if p.is_probability else "score"
        table |= {f"{prefix}_{label}": column for label, column in zip(p.classes, columns.T, strict=True)}
    write_table(path, [pd.DataFrame(table | ({} if p.weights is None else {"weight": p.weights}))])


@dataclass(frozen=True)
class Trained:
    """A model that the user has trained. It is asked for predictions, and never fitted or changed."""

    learner: BaseLearner
    estimator: Fitted
    training: Task  # or any rows that have its classes
    decisions: bool = False

    def predict(self, X: Features) -> Output:
        with captured_output():
            return self.learner.predict(self.estimator, X, self.training, decisions=self.decisions)

    def score(self, rows: Task, X: Features | None = None) -> Predictions:
        """The predictions beside the truth. `X` takes the place of the rows' own features."""
        return as_predictions(rows, slice(None), self.predict(rows.X if X is None else X))
