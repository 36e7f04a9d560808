"""Where the rows came from, how they were split, and how the run can be repeated."""

from typing import Literal

from msgspec.structs import astuple

from baho.report.estimates import Record

ColumnKind = Literal["number", "category", "date", "text"]


class ColumnReading(Record, frozen=True):
    name: str
    kind: ColumnKind
    missing: int = 0
    detail: str = ""  # such as "decimal commas" or "day first"


class Source(Record, frozen=True):
    name: str | None = None  # the file's name; None for data given in Python
    columns: tuple[ColumnReading, ...] = ()
    rows_left_out: int = 0


class Origin(Record, frozen=True):
    """What the command knows of a run before it calls the verb. The builder puts it into the report."""

    command: str | None = None
    source: Source | None = None  # how the file was read
    notes: tuple[str, ...] = ()  # the reader's


class Timing(Record, frozen=True):
    """What one piece of advice costs: the median seconds on one fold and one core, with it and before it."""

    remedy: str
    summary: str
    fit_seconds: float
    predict_seconds: float
    fit_seconds_before: float
    predict_seconds_before: float


class Provenance(Record, frozen=True):
    """What it takes to repeat a run. The same seed does not repeat the timings, so `==` leaves them out."""

    seed: int
    versions: dict[str, str]
    command: str | None = None
    settings: dict[str, str] = {}  # noqa: RUF012 - those of the model's learner that are not its defaults
    timings: tuple[Timing, ...] = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Provenance) and astuple(self)[:-1] == astuple(other)[:-1]

    def __ne__(self, other: object) -> bool:
        return not self == other


class Split(Record, frozen=True):
    kind: Literal["random", "group", "time", "column"]
    train_rows: int  # of one validation fit
    validation_rows: int  # that were predicted out of fold
    test_rows: int
    folds: int
    repeats: int
    description: str


class RowScores(Record, frozen=True):
    """What `diff` needs to pair two runs. It holds no cell and no label. Arrays are little-endian."""

    rows: int  # that were scored. The arrays hold a sample, where they are many
    digest: int  # of all of their ids
    ids: bytes  # uint32: a hash of each row's key, or else of its content
    influence: bytes  # float16: each row's part in the score, in units of `scale`
    scale: float
    groups: bytes | None = None  # uint16
    refit_variance: float | None = None  # of the score, from one repeat of the folds to the next
