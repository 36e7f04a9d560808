"""A booster's losses along its rounds, from the staged predictions of one fit."""

from collections.abc import Iterator

import numpy as np

from baho.data.containers import Features, stack_rows, take_rows
from baho.data.task import Task
from baho.errors import user_code
from baho.learners.estimators.calls import class_codes
from baho.learners.estimators.training import transformed
from baho.learners.learner import FittedFold, History
from baho.learners.library import library_of_part
from baho.learners.structure import steps
from baho.learners.wrappers import front_steps, layers
from baho.metrics.predictions import Predictions
from baho.metrics.registry import own_metric

# Some libraries run every earlier tree again for each stage, so stages and rows are kept few.
_STAGES = 16
_MOST_ROWS = (150, 500)  # of a fold's training rows, whose loss is the smoother, and of its validation rows


def staged_history(fold: FittedFold, training: Task, metric_name: str) -> History:
    """The metric on samples of the training and the validation rows, after evenly spaced rounds."""
    metric = own_metric(metric_name)
    assert metric
    booster = steps(fold.fitted)[-1]
    library, sides = library_of_part(booster), (training, fold.validation)
    samples = [
        np.unique(np.linspace(0, len(side) - 1, most).astype(int)) for side, most in zip(sides, _MOST_ROWS, strict=True)
    ]
    X: Features = stack_rows(list(map(take_rows, (fold.prepared.train, fold.prepared.validation), samples)))
    if len(steps(fold.fitted)) > 1:
        X = transformed(front_steps(layers(fold.fitted)), X)
    with user_code():
        rounds = np.unique(np.linspace(1, library.rounds_built(), _STAGES).round().astype(int))
        outputs = list(library.staged(X, rounds.tolist()))
    codes = class_codes(booster, training) if training.classes else None

    def losses(side: Task, rows: np.ndarray, place: slice) -> Iterator[float]:
        weights = None if side.weights is None else side.weights[rows]
        for output in (np.asarray(each[place], dtype=float) for each in outputs):
            if codes is None:
                yield metric.value(Predictions(side.task, side.y[rows], output.ravel(), weights=weights))
            else:
                proba = np.zeros((len(rows), len(side.classes)))
                proba[:, codes] = output[:, : len(codes)]
                yield metric.value(
                    Predictions(side.task, side.y[rows], proba.argmax(axis=1), proba, True, weights, None, side.classes)
                )

    places = slice(len(samples[0])), slice(len(samples[0]), None)
    return History(rounds, *(np.fromiter(each, float) for each in map(losses, sides, samples, places)))
