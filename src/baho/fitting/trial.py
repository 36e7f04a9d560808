"""One model's stored predictions on some folds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from baho.data.dataset import Dataset
from baho.data.kinds import Rows
from baho.data.splits import Fold
from baho.fitting.batch import TRAINING_ROWS_SCORED, Fit
from baho.fitting.estimators import Guess
from baho.metrics.predictions import Predictions
from baho.models.spec import Model

_TIME_BLOCKS = 20


@dataclass(frozen=True, eq=False)
class Trial:
    model: Model
    data: Dataset
    folds: tuple[Fold, ...]
    fits: tuple[Fit, ...]  # one a fold

    @property
    def failure(self) -> str | None:
        return next((fit.failure for fit in self.fits if fit.failure), None)

    @property
    def converged(self) -> bool:
        return all(fit.converged for fit in self.fits)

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
        return self._pooled(self.guesses)

    @cached_property
    def rankings(self) -> tuple[Predictions, ...]:
        """As `validation`, with each score as its rank within its fold.

        Two fits may score on different scales, which would spoil a pooled ranking metric. Ranks can stand in
        only where the folds are stratified, and so alike.
        """
        ranked = [Guess(guess.pred, _ranks(guess.score)) for guess in self.guesses if guess.score is not None]
        alike = len(self.folds) > 1 and self.data.groups is None and all(map(self._holds_every_class, self.folds))
        return self._pooled(ranked) if alike and len(ranked) == len(self.folds) else self.validation

    @cached_property
    def training(self) -> tuple[Predictions, ...]:
        """Each fit's predictions of its own training rows; empty unless they were asked for."""
        return tuple(
            as_predictions(self.data, fold.train[-TRAINING_ROWS_SCORED:], fit.training)
            for fold, fit in zip(self.folds, self.fits, strict=True)
            if fit.training is not None
        )

    def retold(self, model: Model, guesses: Iterable[Guess]) -> "Trial":
        """The trial of a model whose predictions, one guess a fold, follow from stored ones."""
        return replace(self, model=model, fits=tuple(map(Fit, guesses)))

    @property
    def guesses(self) -> list[Guess]:
        return [fit.validation for fit in self.fits if fit.validation is not None]

    def _holds_every_class(self, fold: Fold) -> bool:
        """In about its share, so that perfect scores stay near perfect as ranks."""
        return bool(np.bincount(self.data.y[fold.validation], minlength=len(self.data.classes)).min() > 0)

    def _pooled(self, guesses: Sequence[Guess]) -> tuple[Predictions, ...]:
        pooled = []
        for repeat in dict.fromkeys(fold.repeat for fold in self.folds):
            parts = [(f.validation, g) for f, g in zip(self.folds, guesses, strict=True) if f.repeat == repeat]
            order = np.argsort(np.concatenate([rows for rows, _ in parts]), kind="stable")
            scores = [guess.score for _, guess in parts if guess.score is not None]
            joined = Guess(
                np.concatenate([guess.pred for _, guess in parts])[order],
                np.concatenate(scores)[order] if len(scores) == len(parts) else None,
                all(guess.is_probability for _, guess in parts),
            )
            # With a slice, all the trials of a search share the table's arrays instead of copying them.
            rows = slice(None) if len(order) == len(self.data) else self.positions
            pooled.append(as_predictions(self.data, rows, joined))
        return tuple(pooled)


def as_predictions(data: Dataset, rows: Rows | slice, guess: Guess) -> Predictions:
    return Predictions(
        task=data.task,
        truth=data.y[rows],
        pred=guess.pred,
        score=guess.score,
        is_probability=guess.is_probability,
        weights=None if data.weights is None else data.weights[rows],
        groups=_varying_units(data, rows),
        classes=data.classes,
        rows=data.rows[rows],
    )


def _varying_units(data: Dataset, rows: Rows | slice) -> Rows | None:
    """What an interval counts as independent: groups, else stretches of time, else rows with their copies."""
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
