"""A model that the user has trained. It is asked for predictions, and never fitted or changed."""

from dataclasses import dataclass

import numpy as np

from baho.data.dataset import Dataset
from baho.data.kinds import Features
from baho.errors import user_code
from baho.fitting import estimators
from baho.fitting.estimators import Prediction
from baho.fitting.trial import as_predictions
from baho.metrics.predictions import Predictions
from baho.models.protocols import Estimator


@dataclass(frozen=True)
class Trained:
    estimator: Estimator
    training: Dataset  # or any rows that have its classes
    decisions: bool = False

    def predict(self, X: Features) -> Prediction:
        with estimators.captured_output():
            given = estimators.defensive_copy(X, self.estimator)
            return estimators.predict(self.estimator, given, self.training, decisions=self.decisions)

    def score(self, rows: Dataset, X: Features | None = None) -> Predictions:
        """The predictions beside the truth. `X` takes the place of the rows' own features."""
        return as_predictions(rows, slice(None), self.predict(rows.X if X is None else X))


def raw_predictions(estimator: Estimator, X: Features) -> tuple[np.ndarray, np.ndarray | None]:
    """Its labels or numbers, and its probabilities in the order of its `classes_`."""
    with estimators.captured_output(), user_code():
        proba = np.asarray(estimator.predict_proba(X)) if hasattr(estimator, "predict_proba") else None
        return np.asarray(estimator.predict(X)).ravel(), proba
