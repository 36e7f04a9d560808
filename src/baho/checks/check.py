"""What a check is, and what it may answer."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Generic, Literal, TypeVar

from baho.errors import InputError
from baho.metrics.metric import Metric
from baho.metrics.predictions import Scored
from baho.report.findings import Finding

Context = TypeVar("Context")


class OutOfTimeError(Exception):
    """A refit that a check needs did not fit in the budget."""


@dataclass(frozen=True)
class NoFinding:
    """Why a check has no finding."""

    status: ClassVar[Literal["passed", "not_applicable", "skipped"]]
    detail: str = ""


class Passed(NoFinding):
    status = "passed"


class NotApplicable(NoFinding):
    status = "not_applicable"


class Skipped(NoFinding):
    status = "skipped"


Result = Finding | Sequence[Finding] | NoFinding | None


@dataclass(frozen=True)
class PredictionContext:
    """All that a check of predictions looks at."""

    predictions: Scored
    metric: Metric


@dataclass(frozen=True, eq=False)
class Check(Generic[Context]):
    """One question about a score. `run` gets a context, and returns a finding, several, or None for a pass."""

    code: str
    run: Callable[[Context], Result]
    _: KW_ONLY
    priority: int = 100  # the lowest runs first

    def __post_init__(self) -> None:
        if not (isinstance(self.code, str) and self.code and callable(self.run)):
            raise InputError('A check takes a code and then a function: baho.Check("my_check", run).')
