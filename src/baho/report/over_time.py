"""The records of a validation in time order."""

from typing import Literal

from baho.report.estimates import Estimate, Outcome, Record


class Window(Record, frozen=True):
    """Rows that were predicted from the past alone."""

    start: str
    end: str
    rows: int
    score: Estimate
    baseline: Estimate  # a constant guess


class NaiveForecast(Record, frozen=True):
    """An earlier value of the target, taken as the prediction."""

    kind: Literal["last_value", "seasonal"]
    name: str  # such as 'the same "hour" a week ago'
    score: Estimate
    gain: Estimate  # of the model over it
    outcome: Outcome  # "helps" where the model beats it
