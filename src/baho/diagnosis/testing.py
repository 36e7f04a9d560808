"""What the test score does to a report's findings and verdict."""

from collections.abc import Collection

from msgspec.structs import replace

from baho.checks.catalogue import built_in
from baho.checks.holdout.test_differs import HoldoutContext
from baho.checks.runner import Checked, run_checks
from baho.checks.trust import Trust
from baho.data.dataset import Dataset
from baho.report.diagnosis import Verdict
from baho.report.estimates import Scores
from baho.report.parts import JudgedPart


def judge_test(part: JudgedPart, trust: Trust, test: Dataset, scores: Scores, ignore: Collection[str]) -> None:
    """Adds the checks of the test rows to `part`. If they find something, its verdict no longer stands."""
    context = HoldoutContext(trust.repaired.data, test, scores, trust.given.metric)
    found = run_checks(built_in("holdout"), context, ignore)
    checked = Checked(part["findings"], part["checks"]) + found
    part["findings"], part["checks"] = checked.findings, checked.results
    if found.findings and (verdict := part["verdict"]):
        withdrawn = Verdict("inconclusive", "The test rows score far from the validation rows, so find out why first.")
        part["verdict"] = (
            replace(verdict, after_repair=verdict.after_repair and withdrawn)
            if verdict.kind == "suspect"
            else withdrawn
        )
