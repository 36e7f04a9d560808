"""What a model leans on, and how it does for each segment of the rows."""

from baho.report.estimates import Estimate, Outcome, Record


class Importance(Record, frozen=True):
    columns: tuple[str, ...]  # one, or a correlated group
    drop: Estimate  # the score lost when they are shuffled; positive is a loss


class Profile(Record, frozen=True):
    """The mean prediction and the mean truth along one column."""

    column: str
    subject: str  # what is averaged: the target, or the share of one class
    is_ordered: bool
    bins: tuple[str, ...]
    rows: tuple[int, ...]
    predicted: tuple[float, ...]
    truth: tuple[Estimate, ...]


class Segment(Record, frozen=True):
    column: str
    value: str  # or a band, such as "18 to 25"
    rows: int
    score: Estimate
    base_rate: float  # the share of the positive class, or else of the commonest; for numbers, the mean target
    recall: Estimate | None = None  # these three are for two classes
    false_positive_rate: Estimate | None = None
    selection_rate: Estimate | None = None
    is_weak: bool = False  # it scores worse than the other rows, allowing for the number of segments
    gain: Estimate | None = None  # in a comparison: over the other model, on these rows
    outcome: Outcome | None = None  # of that gain, with the same allowance
