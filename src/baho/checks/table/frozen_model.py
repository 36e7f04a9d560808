"""The model is not refitted, so it may be scored on the very rows that it was trained on."""

from baho.checks.check import Check, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.repair import Repair
from baho.report.findings import Finding


def frozen_model(context: CheckContext) -> Result:
    if context.model.frozen_parts(predicting=True):
        message = "The model is frozen, wholly or in part: it is not refitted, and may have been trained on these rows."
        return Finding("frozen_model", message, serious=True)
    if context.model.frozen_parts(predicting=False):
        message = "A frozen feature step is not refitted. If it saw these rows' targets, the score is too good."
        return Finding("frozen_model", message)
    return Passed("Every part of the model is fitted afresh on each fold.")


def _refitted(context: CheckContext, finding: Finding) -> Repair | None:
    way_out = "To audit it as it is, pass its predictions for rows that it never saw to baho score."
    return Repair("refitted on each fold", way_out, unfreezes=True) if finding.serious else None


CHECK = Check("frozen_model", frozen_model, repair=_refitted, needs=("editing",), priority=5)
