"""What the checks found."""

from typing import Literal

from baho.report.estimates import Estimate, Record

CheckStatus = Literal["found", "passed", "not_applicable", "ignored", "skipped", "crashed"]


class Finding(Record, frozen=True):
    """What a check found. The message names the thing, the cause and the way out."""

    code: str
    message: str
    columns: tuple[str, ...] = ()
    evidence: dict[str, float] = {}  # noqa: RUF012 - msgspec copies empty defaults
    serious: bool = False  # the score misleads, or the model is useless: views lead with it


class CheckResult(Record, frozen=True):
    code: str
    status: CheckStatus
    detail: str = ""


class Checked(Record, frozen=True):
    """What some checks found. Adding two puts the serious findings first."""

    findings: tuple[Finding, ...] = ()
    results: tuple[CheckResult, ...] = ()  # one for every check

    def __add__(self, other: "Checked") -> "Checked":
        findings = sorted(self.findings + other.findings, key=lambda finding: not finding.serious)
        return Checked(tuple(findings), self.results + other.results)


class Answer(Record, frozen=True):
    score: Estimate  # the headline metric, if this is the answer
    flags: str  # that give this answer
    is_assumed: bool = False  # the report's other figures were measured this way


class Question(Record, frozen=True):
    """A finding that is right or wrong by how the model will be used, which only the user knows."""

    code: str  # of the finding
    text: str
    evidence: str
    columns: tuple[str, ...]
    yes: Answer  # the table is right as it was given
    no: Answer
