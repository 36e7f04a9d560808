"""A model that the user has trained. It is asked for predictions, and never fitted or changed."""

from dataclasses import dataclass

from baho.data.containers import Features
from baho.data.task import Task
from baho.learners.isolation import captured_output
from baho.learners.learner import Fitted, Learner, Output
from baho.metrics.predictions import Predictions
from baho.resampling.result import as_predictions


@dataclass(frozen=True)
class Trained:
    learner: Learner
    estimator: Fitted
    training: Task  # or any rows that have its classes
    decisions: bool = False

    def predict(self, X: Features) -> Output:
        with captured_output():
            return self.learner.predict(self.estimator, X, self.training, decisions=self.decisions)

    def score(self, rows: Task, X: Features | None = None) -> Predictions:
        """The predictions beside the truth. `X` takes the place of the rows' own features."""
        return as_predictions(rows, slice(None), self.predict(rows.X if X is None else X))
