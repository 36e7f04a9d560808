"""Runs checks, and records what became of each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from baho.errors import InputError, suggest
from baho.report.findings import CheckResult, Finding

CODES = (
    "skewed_classes",
    "constant_predictions",
    "no_better_than_baseline",
    "validation_above_train",
    "leak",
    "duplicates",
    "id_column",
    "grouped_rows",
    "time_order",
    "too_few_rows",
    "not_converged",
)


@dataclass(frozen=True)
class Quiet:
    """Why a check has no finding."""

    status: ClassVar[Literal["passed", "not_applicable", "skipped"]]
    detail: str = ""


class Passed(Quiet):
    status = "passed"


class NotApplicable(Quiet):
    status = "not_applicable"


class Skipped(Quiet):
    status = "skipped"


Result = Finding | Sequence[Finding] | Quiet | None


def check_ignore(ignore: str | Iterable[str] | None) -> frozenset[str]:
    """The codes to ignore. An unknown one is refused: mistyped, it would seem to work."""
    codes = [ignore] if isinstance(ignore, str) else list(ignore or ())
    for code in codes:
        if code not in CODES:
            raise InputError(f'There is no finding "{code}" to ignore. {suggest(str(code), CODES)}')
    return frozenset(codes)


def run_checks(
    checks: Mapping[str, Callable[[], Result]], ignore: str | Iterable[str] | None = ()
) -> tuple[tuple[Finding, ...], tuple[CheckResult, ...]]:
    """The findings, the serious ones first, and a result for every check."""
    ignored = check_ignore(ignore)
    findings: list[Finding] = []
    results = []
    for code, check in checks.items():
        found, result = ([], CheckResult(code, "ignored")) if code in ignored else _run(code, check)
        findings += found
        results.append(result)
    return tuple(sorted(findings, key=lambda finding: not finding.serious)), tuple(results)


def _run(code: str, check: Callable[[], Result]) -> tuple[list[Finding], CheckResult]:
    try:
        result = check()
    except Exception as error:  # one broken check must not cost the user the whole report
        return [], CheckResult(code, "crashed", f"{type(error).__name__}: {error}")
    if isinstance(result, Quiet):
        return [], CheckResult(code, result.status, result.detail)
    found = [result] if isinstance(result, Finding) else list(result or ())
    return found, CheckResult(code, "found" if found else "passed")
