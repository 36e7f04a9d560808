"""What the test score does to a report's findings and verdict."""

from msgspec.structs import replace

from baho.checks.catalogue import built_in
from baho.checks.holdout.test_differs import HoldoutContext
from baho.checks.runner import run_checks
from baho.checks.trust import Trust
from baho.data.task import Task
from baho.report.builder import ReportBuilder
from baho.report.conclusions import Verdict


def check_test(report: ReportBuilder, trust: Trust, test: Task) -> None:
    """Adds the checks of the test rows. If they find something, no verdict on bias or variance is given."""
    context = HoldoutContext(trust.repaired.data, test, report.scores, trust.given.metric)
    found = run_checks(built_in("holdout"), context, trust.given.resampling.run.options["ignore"])
    report.add_checks(found)
    if found.findings and (verdict := report.verdict):
        withdrawn = Verdict("inconclusive", "The test rows score far from the validation rows, so find out why first.")
        is_suspect = verdict.kind == "suspect"
        report.verdict = replace(verdict, after_repair=verdict.after_repair and withdrawn) if is_suspect else withdrawn
