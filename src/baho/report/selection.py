"""What `select` and `compare` conclude."""

from typing import Any

from baho.report.diagnosis import ValidationCurve
from baho.report.estimates import Estimate, Outcome, Record
from baho.report.inspection import Segment


class CandidateScore(Record, frozen=True):
    settings: dict[str, Any]
    train: float | None
    validation: float | None
    failure: str | None = None


class Selection(Record, frozen=True):
    best: dict[str, Any]
    simplest: dict[str, Any]  # the simplest candidate that is no worse than the best
    candidates: tuple[CandidateScore, ...]
    curves: tuple[ValidationCurve, ...]  # along each setting, through the best candidate
    optimism: float  # the winner's selection bias; `scores.validation` is corrected for it
    code: str


class Comparison(Record, frozen=True):
    name: str
    gain: Estimate  # over `against`
    outcome: Outcome
    score: Estimate
    rows_to_settle: int | None = None  # about how many rows would settle an unclear outcome
    reason: str | None = None
    metrics: dict[str, Estimate] = {}  # noqa: RUF012 - every metric of this model
    against: str | None = None  # the same model with all its columns; None for the first, which `Report.model` names
    segments: tuple[Segment, ...] = ()
