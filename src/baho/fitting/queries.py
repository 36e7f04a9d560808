"""Questions for a fitted estimator. Its worker answers them, since only predictions are sent back and cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from baho.data.dataset import Dataset
from baho.data.kinds import Features, count_rows, take_rows
from baho.fitting import estimators
from baho.fitting.estimators import Prediction
from baho.models.protocols import Estimator

TRAINING_ROWS_SCORED = 5_000


@dataclass(frozen=True)
class FittedFold:
    """A model that was fitted on one fold, with that fold's rows."""

    transformers: Sequence[Estimator]
    estimator: Estimator  # the last step
    training: Dataset
    validation: Dataset
    transformed_training: Features  # as the last step gets them
    transformed_validation: Features
    decisions: bool = False  # whether predictions hold decision values beside probabilities

    def transform(self, X: Features) -> Features:
        for step in self.transformers:
            X = estimators.transform(step, X)
        return X

    def predict(self, transformed: Features) -> Prediction:
        return estimators.predict(
            self.estimator,
            estimators.defensive_copy(transformed, self.estimator),
            self.training,
            decisions=self.decisions,
        )


class Query(Protocol):
    """A frozen dataclass, whose `repr` names its answer in the cache."""

    def __call__(self, fitted: FittedFold) -> Sequence[Prediction]: ...


@dataclass(frozen=True)
class TrainingPredictions:
    """The model's predictions of its last `TRAINING_ROWS_SCORED` training rows."""

    def __call__(self, fitted: FittedFold) -> Sequence[Prediction]:
        rows = np.arange(count_rows(fitted.transformed_training))[-TRAINING_ROWS_SCORED:]
        return [fitted.predict(take_rows(fitted.transformed_training, rows))]


TRAINING = TrainingPredictions()
