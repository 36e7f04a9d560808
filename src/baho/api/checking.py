"""Checking a table before its model is judged. Where groups or time turn up, the test rows are drawn again."""

from contextlib import suppress

from baho.checks.context import Asking, CheckContext
from baho.checks.holdout import test_overlap
from baho.checks.outcome import CheckedTask
from baho.checks.repair import leave_out
from baho.checks.runner import run_checks
from baho.checks.trust import check_table, starting_context
from baho.data.containers import Rows
from baho.data.partition import SealedRows
from baho.data.task import Task
from baho.errors import InputError
from baho.learners.estimators.ignoring import has_dropped
from baho.learners.learner import BaseLearner
from baho.metrics.predictions import Predictions
from baho.report.builder import ReportBuilder
from baho.resampling.holdout import hold_out_again
from baho.resampling.resampling import Resampling

NOT_TESTED = "The validation rows made the choices, so their score is optimistic. For a test score, pass --holdout."


def check_task(
    resampling: Resampling,
    sealed: SealedRows,
    model: BaseLearner,
    *,
    tries_other_models: bool,
    asking: Asking | None = None,
) -> tuple[CheckedTask, SealedRows]:
    """The checked table, and the test rows that go with it.

    After a new draw the checks run once more, so that no row that is now sealed has a say in what the model reads.
    """
    first = check_table(starting_context(resampling, model), tries_other_models=tries_other_models, asking=asking)
    if (split := first.stricter_split) is None:
        return CheckedTask(first, first), sealed

    sealed = sealed.heeding(groups=split.repair.groups, times=split.repair.times)
    stricter = first.given.repaired(split.repair)
    if not sealed.are_given:
        # With too few groups or times for a new draw, the old test rows are opened only as far as they are unseen.
        with suppress(InputError):
            resampling, sealed = hold_out_again(resampling, sealed)
            stricter = starting_context(resampling, model)
    stricter = _without_key(stricter, split.repair.key)
    last = check_table(stricter, tries_other_models=tries_other_models, proven=first.suspicions, asking=asking)
    return CheckedTask(first, last), sealed


def _without_key(context: CheckContext, key: str | None) -> CheckContext:
    """The key says nothing of a new group, so it is no feature, as under `groups`; unless the model needs it."""
    if key is None or len(context.data.kinds) < 2 or context.model.is_trained:
        return context
    without = context.repaired(leave_out([key]))
    return without if has_dropped(without.model) and not without.on_first_fold.failure else context


def check_test_rows(
    report: ReportBuilder, resampling: Resampling, sealed: SealedRows, training: Task, test: Task, p: Predictions
) -> Rows | slice:
    """Checks test rows that the user gave against the other rows, and returns those that the test score is of."""
    if not sealed.are_given:
        return slice(None)
    options = resampling.run.options
    context = test_overlap.OverlapContext(sealed.seen(training, test), p, resampling.metric, options["tolerance"])
    checked = run_checks([test_overlap.CHECK], context, options["ignore"])
    report.add_checks(checked)
    return context.unseen if context.are_enough and any(each.serious for each in checked.findings) else slice(None)
