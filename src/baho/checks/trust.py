"""The checks on whether a fitted model's score can be believed."""

from collections.abc import Callable, Iterable
from functools import partial

from baho.checks.context import CheckContext, OutOfTimeError
from baho.checks.model.not_converged import not_converged
from baho.checks.model.validation_above_train import validation_above_train
from baho.checks.runner import Result, Skipped, run_checks
from baho.checks.table.duplicates import duplicates
from baho.checks.table.grouped_rows import grouped_rows
from baho.checks.table.id_column import id_column
from baho.checks.table.leak import leak
from baho.checks.table.time_order import time_order
from baho.checks.table.too_few_rows import too_few_rows
from baho.fitting.lab import Lab
from baho.fitting.trial import Trial
from baho.metrics.metric import Metric
from baho.report.findings import CheckResult, Finding

# Each is named as its finding's code. The gravest come first, in case time runs out.
CHECKS = (leak, id_column, grouped_rows, time_order, duplicates, too_few_rows, validation_above_train, not_converged)


def trust_checks(
    lab: Lab, trial: Trial, metric: Metric, ignore: str | Iterable[str] | None = ()
) -> tuple[tuple[Finding, ...], tuple[CheckResult, ...]]:
    """The trial is the user's model on the lab's folds, with its training scores."""
    context = CheckContext(lab, trial, metric)
    return run_checks({check.__name__: partial(_in_time, check, context) for check in CHECKS}, ignore)


def _in_time(check: Callable[[CheckContext], Result], context: CheckContext) -> Result:
    try:
        return check(context)
    except OutOfTimeError:
        return Skipped("It found something to confirm, but there was no time left to refit.")
