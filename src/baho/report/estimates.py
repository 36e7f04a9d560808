"""The records that all others are made of."""

from typing import Literal

from msgspec import Struct

Label = bool | int | float | str
CHOSEN_BY_USER = "You chose it."  # as the reason for a headline metric

TaskKind = Literal["binary", "multiclass", "regression"]
Outcome = Literal["helps", "unclear", "hurts", "not_tried"]


class Record(Struct, frozen=True):
    """Plain data: Python numbers, text, tuples and other records; never an array, an estimator or NaN."""


class Estimate(Record, frozen=True):
    """A figure with its 95% interval. Where it is undefined, `value` is None and `reason` says why."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    method: str = ""
    reason: str | None = None
    warning: str | None = None  # why the figure or its interval needs care


class Scores(Record, frozen=True):
    """The headline metric, in its own units."""

    validation: Estimate  # of the table as given
    baseline: Estimate  # a constant guess
    train: Estimate | None = None
    test: Estimate | None = None  # None while the test rows are sealed
    trusted: Estimate | None = None  # with each suspicion removed; the report's other figures are then measured so too

    @property
    def headline(self) -> Estimate:
        return self.trusted or self.validation
