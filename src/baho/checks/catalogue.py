"""baho's checks, found in the folders beside this file, and the user's own."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, get_args

from baho.checks.check import Check, NoFinding, Result
from baho.discovery import module_names, records_in
from baho.errors import InputError, UserCodeError, suggest, user_code
from baho.options import Options
from baho.report.findings import Finding

if TYPE_CHECKING:
    from baho.checks.repair import Repair

Subject = Literal["table", "model", "predictions", "segments", "holdout"]
AnyCheck = Check[Any]
ChecksLike = Iterable[AnyCheck] | AnyCheck | None


@cache
def built_in(subject: Subject) -> tuple[AnyCheck, ...]:
    return tuple(sorted(records_in(f"baho.checks.{subject}", Check), key=lambda check: check.priority))


def built_in_codes() -> list[str]:
    """From the files' names, so that `score` need not import the checks that fit models."""
    return [code for subject in get_args(Subject) for code in module_names(f"baho.checks.{subject}")]


def own_checks(given: ChecksLike) -> tuple[AnyCheck, ...]:
    """The user's checks, whose failures become the state `crashed`."""
    listed = [] if given is None else list(given) if isinstance(given, Iterable) else [given]
    codes = built_in_codes()
    for check in listed:
        if not isinstance(check, Check):
            raise InputError('checks takes a list of records. Wrap a function: baho.Check("code", function).')
        if check.code in codes:
            raise InputError(f'Two checks have the code "{check.code}". Give yours another.')
        codes.append(check.code)
    return tuple(sorted(map(_guarded, listed), key=lambda check: check.priority))


def refuse_unknown_checks(options: Options) -> None:
    """Refuses a bad check of the user's, and an unknown code to ignore, which would seem to work."""
    known = [*built_in_codes(), *(check.code for check in own_checks(options["checks"]))]
    for code in options["ignore"]:
        if code not in known:
            raise InputError(f'There is no finding "{code}" to ignore. {suggest(str(code), known)}')


def _guarded(check: AnyCheck) -> AnyCheck:
    def run(context: object) -> Result:
        with user_code():
            result = check.run(context)
            if result is None or isinstance(result, NoFinding):
                return result
            found = list(result) if isinstance(result, Iterable) and not isinstance(result, str) else [result]
            if all(isinstance(finding, Finding) for finding in found):
                return list(map(_as_plain_data, found))
        raise UserCodeError("It must return a baho.Finding, a list of them, or None")

    def repair(context: object, finding: Finding) -> "Repair | None":
        with user_code():
            return check.repair(context, finding) if check.repair else None

    return replace(check, run=run, repair=repair if check.repair else None)


def _as_plain_data(finding: Finding) -> Finding:
    """numpy's numbers and NaN would not come back from a saved report."""
    columns = [finding.columns] if isinstance(finding.columns, str) else finding.columns
    evidence = {str(name): float(value) for name, value in finding.evidence.items() if math.isfinite(value)}
    return Finding(str(finding.code), str(finding.message), tuple(map(str, columns)), evidence, bool(finding.serious))
