"""What the checks found."""

from typing import Literal

from baho.report.estimates import Record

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
