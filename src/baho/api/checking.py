"""Checking a table before its model is judged. Where groups or time turn up, the test rows are drawn again."""

from contextlib import suppress

from baho.checks.outcome import CheckedTask
from baho.checks.trust import check_table, starting_context
from baho.data.partition import SealedRows
from baho.errors import InputError
from baho.learners.learner import Learner
from baho.resampling.holdout import hold_out_again
from baho.resampling.resampling import Resampling


def check_task(
    resampling: Resampling, sealed: SealedRows, model: Learner, *, tries_other_models: bool
) -> tuple[CheckedTask, SealedRows]:
    """The checked table, and the test rows that go with it.

    After a new draw the checks run once more, so that no row that is now sealed has a say in what the model reads.
    """
    first = check_table(starting_context(resampling, model), tries_other_models=tries_other_models)
    if (split := first.stricter_split) is None:
        return CheckedTask(first, first), sealed

    sealed = sealed.heeding(groups=split.repair.groups, times=split.repair.times)
    stricter = first.given.repaired(split.repair)
    if not sealed.are_given:
        # With too few groups or times for a new draw, the old test rows are opened only as far as they are unseen.
        with suppress(InputError):
            resampling, sealed = hold_out_again(resampling, sealed)
            stricter = starting_context(resampling, model)
    last = check_table(stricter, tries_other_models=tries_other_models, proven=first.suspicions)
    return CheckedTask(first, last), sealed
