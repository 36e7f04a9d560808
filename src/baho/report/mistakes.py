"""Where a model fails. Rows are positions in the input, from 0."""

from typing import Literal

from baho.report.estimates import Estimate, Label, Record


class Slice(Record, frozen=True):
    rule: str
    columns: tuple[str, ...]
    rows: int
    score: Estimate  # the headline metric inside the slice
    row_share: float
    error_share: float
    most_gain: float | None  # in the headline metric, were every row of the slice predicted right


class Suspect(Record, frozen=True):
    row: int
    label: Label
    likely: Label
    confidence: float  # the probability given to `likely`; for a number, that the label is a slip


class ConfusedPair(Record, frozen=True):
    truth: Label
    predicted: Label
    rows: int
    error_share: float


class WorstError(Record, frozen=True):
    row: int
    truth: Label
    predicted: Label
    confidence: float | None  # the probability given to the prediction
    cells: dict[str, str]  # a few of the row's columns, as text
    image: tuple[tuple[int, ...], ...] | None = None  # lines of grey levels, 0 to 255


class TextMarker(Record, frozen=True):
    """A word or trait that is commoner in one kind of error than in ordinary rows.

    Ordinary rows were predicted right and, where there are two classes, are negative.
    """

    column: str
    kind: Literal["word", "trait"]
    marker: str
    error: str  # "missed", "false alarm" or, unless there are two classes, "error"
    share_in_errors: float
    share_elsewhere: float


class TagCount(Record, frozen=True):
    tag: str
    rows: int
    error_share: float
    most_gain: float | None


class Mistakes(Record, frozen=True):
    confused: tuple[ConfusedPair, ...] = ()
    worst: tuple[WorstError, ...] = ()
    markers: tuple[TextMarker, ...] = ()
    tags: tuple[TagCount, ...] = ()

    suspects_by_chance: float | None = None  # how many of the suspect labels would be expected if all were right
