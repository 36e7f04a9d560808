"""What `audit` and `diff` conclude."""

from typing import Literal

from baho.report.estimates import Estimate, Record

ShiftKind = Literal["none", "broken_column", "population", "relation"]

Subject = Literal["data", "settings", "verdict", "findings"]


class ColumnShift(Record, frozen=True):
    """A column that is to blame, with its old and its new distribution."""

    name: str
    change: str  # such as "38% missing, was 0%"
    cost: Estimate  # the score that it loses; positive is a loss
    bins: tuple[str, ...]
    old: tuple[float, ...]  # the share of the rows in each bin
    new: tuple[float, ...]


class Shift(Record, frozen=True):
    kind: ShiftKind
    message: str  # the evidence; it does not repeat the kind
    columns: tuple[str, ...]  # the costliest first
    expected: Estimate  # on the new rows, without their labels
    assumption: str  # of `expected`
    variance: Estimate  # the score lost from training rows to validation rows,
    mismatch: Estimate  # and from validation rows to new rows
    details: tuple[ColumnShift, ...] = ()


class RowScores(Record, frozen=True):
    """What `diff` needs to pair two runs. It holds no cell and no label. Arrays are little-endian."""

    rows: int  # that were scored. The arrays hold a sample, where they are many
    digest: int  # of all of their ids
    ids: bytes  # uint32: a hash of each row's key, or else of its content
    influence: bytes  # float16: each row's part in the score, in units of `scale`
    scale: float
    groups: bytes | None = None  # uint16
    refit_variance: float | None = None  # of the score, from one repeat of the folds to the next


class Change(Record, frozen=True):
    """One way in which two runs differ. A side is empty where that run has no such thing."""

    subject: Subject
    name: str
    old: str
    new: str
