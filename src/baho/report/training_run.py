"""The records of a training run. Steps are numbered as the log numbers them, and scores are in its units."""

from typing import Literal

from baho.report.estimates import Estimate, Record

TrainingState = Literal["improving", "plateau", "overfitting", "diverged", "not_learning", "inconclusive"]


class HistoryPoint(Record, frozen=True):
    step: float
    train: float | None  # the mean since the point before
    validation: float | None


class StepForecast(Record, frozen=True):
    step: float
    score: Estimate  # the best validation score up to that step, with a 90% interval


class TrainingAdvice(Record, frozen=True):
    text: str
    is_tested: bool = False  # the log itself bears it out


class Training(Record, frozen=True):
    state: TrainingState
    message: str  # the evidence; it does not repeat the state
    metric: str  # the column that was followed
    best_step: float | None  # None without a finite validation score
    best_score: float | None
    history: tuple[HistoryPoint, ...]  # thinned, where the log is long
    forecast: tuple[StepForecast, ...] = ()
    advice: tuple[TrainingAdvice, ...] = ()
    name: str = ""
    unit: str = "step"  # or "epoch", or "round"
    higher_is_better: bool = False
    train_column: str | None = None
    validation_column: str | None = None
    noise: float | None = None  # the standard deviation of one validation score about the curve
    is_within_noise: bool | None = None  # of the first of several logs; None for that one, and where it is unknown
