"""Runs checks, and records what became of each."""

from collections.abc import Iterable

from baho.checks.check import Check, Context, NoFinding, OutOfTimeError
from baho.errors import UserCodeError
from baho.report.findings import Checked, CheckResult, CheckStatus, Finding


def run_checks(checks: Iterable[Check[Context]], context: Context, ignore: Iterable[str] = ()) -> Checked:
    return sum(
        (_quiet(check, "ignored") if check.code in ignore else _run(check, context) for check in checks), Checked()
    )


def _run(check: Check[Context], context: Context) -> Checked:
    if check.needs:
        model = getattr(context, "model", None)  # predictions alone have none
        reason = model.lacks(check.needs) if model else "It needs a model"
        if reason:
            return _quiet(check, "not_applicable", f"{reason}.")
    try:
        result = check.run(context)
    except OutOfTimeError:
        return _quiet(check, "skipped", "It found something to confirm, but no time was left for the refit.")
    except UserCodeError as error:
        return _quiet(check, "crashed", str(error))
    if isinstance(result, NoFinding):
        return _quiet(check, result.status, result.detail)
    found = (result,) if isinstance(result, Finding) else tuple(result or ())
    return Checked(found, (CheckResult(check.code, "found" if found else "passed"),))


def _quiet(check: Check[Context], status: CheckStatus, detail: str = "") -> Checked:
    return Checked(results=(CheckResult(check.code, status, detail),))
