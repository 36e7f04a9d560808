"""The checked table, on which all later figures are measured, and what its checks add to a report."""

from dataclasses import dataclass, replace

from msgspec.structs import replace as amend

from baho.checks.catalogue import own_checks
from baho.checks.context import CheckContext
from baho.checks.holdout import test_differs, test_overlap
from baho.checks.repair import Repair
from baho.checks.runner import run_checks
from baho.checks.suspicion import Suspicion, suspect_verdict
from baho.checks.trust import TableCheck
from baho.data.task import Task
from baho.errors import InputError
from baho.learners.learner import BaseLearner
from baho.report.builder import ReportBuilder
from baho.report.conclusions import Verdict
from baho.report.findings import Checked


@dataclass(frozen=True)
class CheckedTask:
    """The checks on the split as it was given, and again on a stricter one where groups or time turned up."""

    first: TableCheck
    last: TableCheck  # `first` itself, where the split stands

    @property
    def repaired(self) -> CheckContext:
        """With every defect repaired, and every question answered in the cautious way."""
        return self.last.repaired

    @property
    def suspicions(self) -> tuple[Suspicion, ...]:
        of_splits = (each for each in self.first.suspicions if each.repair.is_split)
        return (*(each for each in self.last.suspicions if not each.repair.is_split), *of_splits)

    @property
    def applied(self) -> list[Repair]:
        return [each.repair for each in self.suspicions if self._is_applied(each)]

    @property
    def checked(self) -> Checked:
        states = {each.code: each for each in self.first.others.results}
        states |= {each.code: each for each in self.last.others.results if each.status != "not_applicable"}
        states |= {
            each.finding.code: amend(states[each.finding.code], status="found", detail="")
            for each in self.suspicions
            if each.finding.code in states
        }
        warnings = tuple(each.as_warning() for each in self.suspicions)
        return Checked(warnings, tuple(states.values())) + Checked(self.last.others.findings)

    def with_own(self, model: BaseLearner) -> Checked:
        """Its findings, and those of the user's checks that repair nothing."""
        run = self.repaired.resampling.run
        plain = [check for check in own_checks(run.options["checks"]) if not check.repair]
        with run.clock.without_budget():
            return self.checked + run_checks(plain, replace(self.repaired, model=model), run.options["ignore"])

    def refuse_to_save(self) -> None:
        """Raises InputError while a question about a column is open, since either answer may be the wrong model."""
        if asked := [each for each in self.suspicions if each.is_about_columns]:
            raise InputError(
                "No model is saved while a question about a column is open. "
                + " ".join(each.as_warning().message for each in asked)
            )

    def add_to(self, report: ReportBuilder, test: Task | None = None) -> None:
        """Adds the questions, and the checks of any test rows, and puts `suspect` before the report's verdict.

        The report's scores must be there already. They were measured on the repaired table, and become `trusted`.
        """
        if self.applied:
            as_given = self.first.given.estimate(self.first.given.metric)
            report.scores = amend(report.scores, validation=as_given, trusted=report.scores.validation)
        is_unlike = any(each.code == "validation_differs" and each.serious for each in report.findings)
        if is_unlike and report.verdict and report.verdict.kind == "high_variance":
            message = f"{report.verdict.message} The tables differ, so that gap need not be variance."
            report.verdict, report.shortfall = Verdict("inconclusive", message), None
        if test is not None:
            self._check_test(report, test)
        if not self.suspicions:
            return
        cautious = self.repaired.estimate(self.repaired.metric)
        report.questions = tuple(
            each.as_question(cautious if self._is_applied(each) else None)
            for each in self.suspicions
            if each.repair.question
        )
        suspect = suspect_verdict(self.suspicions, self.applied, self.repaired, report.scores.validation)
        report.verdict = amend(suspect, after_repair=report.verdict if self.applied else None)

    def _is_applied(self, suspicion: Suspicion) -> bool:
        if suspicion.repair.is_split:
            return suspicion is self.first.stricter_split and self.last is not self.first
        return not suspicion.failure

    def _check_test(self, report: ReportBuilder, test: Task) -> None:
        """If the test rows disagree with the validation rows, no verdict on bias or variance is given."""
        context = test_differs.HoldoutContext(self.repaired.data, test, report.scores, self.repaired.metric)
        found = run_checks([test_differs.CHECK], context, self.repaired.resampling.run.options["ignore"])
        report.add_checks(found)
        if found.findings and report.verdict:
            message = "The test rows score far from the validation rows, so find out why first."
            report.verdict = Verdict("inconclusive", message)
        if any(map(test_overlap.is_unrepaired, report.findings)):
            message = "The test score cannot be believed, since the test rows are not new to the model."
            report.verdict = Verdict("suspect", message, causes=(test_overlap.CHECK.code,))
