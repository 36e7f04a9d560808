"""What a check is, and what it may answer."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, ClassVar, Generic, Literal, TypeVar

from baho.errors import InputError
from baho.learners.learner import Capability, as_capabilities
from baho.metrics.metric import Metric
from baho.metrics.predictions import Scored
from baho.report.estimates import Estimate
from baho.report.findings import Finding

if TYPE_CHECKING:
    from baho.checks.repair import Repair

Context = TypeVar("Context")


class OutOfTimeError(Exception):
    """The run was interrupted before a refit that a check needs."""


@dataclass(frozen=True)
class NoFinding:
    """Why a check has no finding."""

    status: ClassVar[Literal["passed", "not_applicable"]]
    detail: str = ""


class Passed(NoFinding):
    status = "passed"


class NotApplicable(NoFinding):
    status = "not_applicable"


Result = Finding | Sequence[Finding] | NoFinding | None


@dataclass(frozen=True)
class PredictionContext:
    """All that a check of predictions looks at."""

    predictions: Scored
    metric: Metric

    def estimate(self, metric: Metric) -> Estimate:
        """As the report gives it."""
        return metric.estimate(self.predictions)


@dataclass(frozen=True, eq=False)
class Check(Generic[Context]):
    """One question about a score. `run` gets a context, and returns a finding, several, or None for a pass.

    `repair` gets the context and the finding, and returns what takes the defect out, or None. baho refits with it,
    and calls the score suspect if it rests on the defect. `needs` is as for a `Remedy`: the check is not applicable to
    a model without those capabilities.
    """

    code: str
    run: Callable[[Context], Result]
    _: KW_ONLY
    repair: "Callable[[Context, Finding], Repair | None] | None" = None
    needs: Sequence[Capability] = ()
    priority: int = 100  # the lowest runs first

    def __post_init__(self) -> None:
        if not (isinstance(self.code, str) and self.code and callable(self.run)):
            raise InputError('A check takes a code and then a function: baho.Check("my_check", run).')
        object.__setattr__(self, "needs", as_capabilities(self.needs))
