"""A model that the user has trained. It is asked for predictions, and never fitted or changed."""

from dataclasses import dataclass

import numpy as np

from baho.data.containers import Features
from baho.data.task import Task
from baho.errors import user_code
from baho.learners.protocols import Estimator
from baho.metrics.predictions import Predictions
from baho.resampling import estimators
from baho.resampling.estimators import Prediction
from baho.resampling.result import as_predictions


@dataclass(frozen=True)
class Trained:
    estimator: Estimator
    training: Task  # or any rows that have its classes
    decisions: bool = False

    def predict(self, X: Features) -> Prediction:
        with estimators.captured_output():
            given = estimators.defensive_copy(X, self.estimator)
            return estimators.predict(self.estimator, given, self.training, decisions=self.decisions)

    def score(self, rows: Task, X: Features | None = None) -> Predictions:
        """The predictions beside the truth. `X` takes the place of the rows' own features."""
        return as_predictions(rows, slice(None), self.predict(rows.X if X is None else X))


def raw_predictions(estimator: Estimator, X: Features) -> tuple[np.ndarray, np.ndarray | None]:
    """Its labels or numbers, and its probabilities in the order of its `classes_`."""
    with estimators.captured_output(), user_code():
        proba = np.asarray(estimator.predict_proba(X)) if hasattr(estimator, "predict_proba") else None
        return np.asarray(estimator.predict(X)).ravel(), proba
