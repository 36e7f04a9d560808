"""What more rows would bring."""

from baho.report.estimates import Estimate, Record


class ForecastPoint(Record, frozen=True):
    rows: int  # training rows
    score: Estimate  # its `warning` says when the curve is too erratic to extend


class Goal(Record, frozen=True):
    """The training rows that a score needs. None stands for "not within reach"."""

    score: float
    rows: int | None
    fewest_rows: int | None
    most_rows: int | None
    message: str
